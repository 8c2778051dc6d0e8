"""Grows a node into a cluster on a fat tree."""

from collections.abc import Mapping
from dataclasses import replace

from designer.model.catalog import Catalog
from designer.model.design import Design
from designer.model.structure import MAX_GPUS, check_structure
from designer.model.units import counted
from designer.topologies.builder import BlockBuilder
from designer.topologies.cluster.assembly import Assembly
from designer.topologies.cluster.plan import FatTreePlan, Sizes, find_plan, links_to_each, plan_tree
from designer.topologies.cluster.rails import Plane, sort_into_planes
from designer.topologies.cluster.request import CLUSTER_PARAMETERS, Request
from designer.topologies.cluster.tree import TreeWriter
from designer.topologies.cluster.vacancy import vacate
from designer.topologies.parameters import cannot_wire, read_values, seeing


def cluster_of(node: Design, parameters: Mapping[str, object] | None = None) -> Design:
    """Return copies of a design on a fat tree. `parameters` are among `CLUSTER_PARAMETERS`."""
    request = Request(**read_values(seeing(Catalog(node), CLUSTER_PARAMETERS), parameters or {}))
    assembly = Assembly(node, request)
    gpus, bought = assembly.fitted.gpus, request.nodes
    if (request.build_for or bought) < bought:
        cause = f"{bought:,} nodes do not fit in a layout for {request.build_for:,}."
        raise cannot_wire(cause, build_for=bought)
    request = replace(request, nodes=request.build_for or bought)
    if gpus * request.nodes > MAX_GPUS:
        cause = f"{gpus * request.nodes:,} GPUs are past the limit of {MAX_GPUS:,} GPUs."
        raise cannot_wire(cause, nodes=MAX_GPUS // gpus)
    if request.nodes == 1:
        top = BlockBuilder()
        top.use("node", assembly.node_block, 1)
        return assembly.design(top, 1, "on no network")
    request, notes = _widen_radix(assembly, request)
    planes, sizes = _planes(assembly, request)
    plan = plan_tree(request, sizes)
    leaf = assembly.switch(request.switch, sizes.leaf_radix)
    spine = assembly.switch(request.spine_switch or request.switch, sizes.spine_radix)
    top = TreeWriter(assembly, request, plan, planes, leaf, spine).top_level()
    network = f"wired {request.wiring} in {counted(plan.tiers, 'switch tier')}"
    design = assembly.design(top, bought, network, notes + _rounding(request, plan, sizes))
    vacant = vacate(design, design.blocks, {"node": bought})
    design = design.model_copy(update={"patches": tuple(vacant)})
    check_structure(design)
    return design


def _planes(assembly: Assembly, request: Request) -> tuple[list[Plane], Sizes]:
    own = assembly.own_radix(request.switch)
    leaf = request.radix or own
    spine = assembly.own_radix(request.spine_switch) if request.spine_switch else leaf
    planes = sort_into_planes(assembly.fitted.ports, request, leaf // 2)
    longest = max(len(rail) for plane in planes for rail in plane)
    return planes, Sizes(len(planes[0]), longest, leaf, spine)


def _widen_radix(assembly: Assembly, request: Request) -> tuple[Request, list[str]]:
    """Double the radix where the usual switch is too small, and none was asked for."""
    sizes = _planes(assembly, request)[1]
    plain = replace(request, nodes_per_unit=None, units_per_pod=None, core_oversubscription=1)
    is_chosen = request.radix or request.switch or request.spine_switch
    if is_chosen or find_plan(request, sizes) or find_plan(replace(plain, tiers=None), sizes):
        return request, []
    wider = replace(request, radix=2 * sizes.leaf_radix)
    note = (
        f"Switches have {wider.radix} ports, since three tiers of {sizes.leaf_radix} are too few."
    )
    return wider, [note]


def _rounding(request: Request, plan: FatTreePlan, sizes: Sizes) -> list[str]:
    """Say where whole links could not give the taper that was asked for."""
    if plan.tiers == 1:
        return []
    down = plan.nodes_per_unit * sizes.rail_ports
    each = links_to_each(down, request.oversubscription, plan.spines)
    tiers = [("leaf", down, each * plan.spines, request.oversubscription)]
    if plan.tiers == 3:
        below, ratio = plan.units_per_pod * sizes.rails * each, request.core_oversubscription
        up = links_to_each(below, ratio, plan.cores_per_spine) * plan.cores_per_spine
        tiers.append(("spine", below, up, ratio))
    return [
        f"A {name} has {down} links down and {up} up: {down / up:.3g}:1, not {ratio:g}:1."
        for name, down, up, ratio in tiers
        if ratio > 1 and abs(down / up / ratio - 1) > 0.01
    ]

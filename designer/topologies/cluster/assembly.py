"""Puts nodes, switches and blocks together as one design."""

from collections.abc import Mapping
from dataclasses import replace

from designer.model.catalog import Catalog
from designer.model.design import Assumption, Block, Budgets, Design
from designer.model.errors import InputError
from designer.model.parts import Part, Pool
from designer.model.structure import MAX_GPUS, check_structure
from designer.topologies.capacity import pools_in, ports_at_full_rate, scaled
from designer.topologies.cluster.node import Fitted, fit, unused_name
from designer.topologies.cluster.plan import Plan, Sizes, find_plan, links_to_each, plan_tree
from designer.topologies.cluster.rails import Plane, sort_into_planes
from designer.topologies.cluster.request import CLUSTER_PARAMETERS, Request
from designer.topologies.cluster.tree import TreeWriter
from designer.topologies.parameters import cannot_wire, read_values
from designer.topologies.sketch import Sketch, counted


def cluster_of(node: Design, parameters: Mapping[str, object] | None = None) -> Design:
    """Return copies of a design on a fat tree. `parameters` are among `CLUSTER_PARAMETERS`."""
    request = Request(**read_values(CLUSTER_PARAMETERS, parameters or {}))
    fitted = fit(node, request)
    if fitted.gpus * request.nodes > MAX_GPUS:
        cause = f"{fitted.gpus * request.nodes:,} GPUs are past the limit of {MAX_GPUS:,} GPUs."
        raise cannot_wire(cause, nodes=MAX_GPUS // fitted.gpus)
    node_block = unused_name(node.template.name if node.template else "node", node.blocks)
    blocks = fitted.design.blocks | {node_block: fitted.design.as_block()}
    if request.nodes == 1:
        top = Sketch()
        top.use("node", node_block, 1)
        return _whole(fitted, top, blocks, request, "with no network")
    request, notes = _widened(fitted, request)
    planes, sizes = _planes(fitted, request)
    plan = plan_tree(request, sizes)
    parts = dict(fitted.design.parts)
    leaf = _switch(fitted, request.switch, sizes.leaf_radix, parts)
    spine = _switch(fitted, request.spine_switch or request.switch, sizes.spine_radix, parts)
    link_type = fitted.kit.link_type
    top = TreeWriter(request, plan, planes, link_type, leaf, spine, node_block, blocks).top_level()
    notes += _rounding(request, plan, sizes)
    link_name = Catalog(fitted.design).link_type(link_type).name or link_type
    network = (
        f"each with {len(fitted.ports)} × {link_name}, wired {request.wiring}"
        f" in {counted(plan.tiers, 'switch tier')}"
    )
    assumptions = (*fitted.design.assumptions, *(Assumption(text=text) for text in notes))
    design = _whole(fitted, top, blocks, request, network)
    design = design.model_copy(update={"parts": parts, "assumptions": assumptions})
    check_structure(design)
    return design


def _whole(
    fitted: Fitted, top: Sketch, blocks: dict[str, Block], request: Request, network: str
) -> Design:
    """Return the new top level, with the node's catalog entries and settings."""
    node = fitted.design
    gpus = counted(fitted.gpus * request.nodes, "GPU")
    block = top.block(description=f"{gpus} in {counted(request.nodes, 'node')}, {network}.")
    return node.model_copy(
        update={key: getattr(block, key) for key in Block.model_fields}
        | {
            "name": f"{request.nodes:,} × {node.name or 'node'}",
            "template": None,
            "hostname": None,
            "blocks": blocks,
            "budgets": Budgets(),
            "waivers": tuple(waiver for waiver in node.waivers if not waiver.where),
        }
    )


def _own_radix(fitted: Fitted, switch: str | None) -> int:
    """Return a switch's ports of the link type. The usual switch is redefined for a new type."""
    catalog, link_type = Catalog(fitted.design), fitted.kit.link_type
    ports = ports_at_full_rate(catalog, switch or fitted.kit.switch, link_type)
    if ports < 2 and switch is not None:
        cause = f'"{switch}" has no ports that run "{link_type}" at its full rate.'
        raise InputError(cause, f'Use "{fitted.kit.switch}", or change network or nic_gbps.')
    pool = pools_in(catalog, fitted.kit.switch, "scale-out")[0]
    return ports or pool.lanes // (pool.types[0].lanes or 1)


def _planes(fitted: Fitted, request: Request) -> tuple[list[Plane], Sizes]:
    leaf, spine = (_own_radix(fitted, s or request.switch) for s in (None, request.spine_switch))
    leaf = request.radix or leaf
    spine = spine if request.spine_switch else leaf
    planes = sort_into_planes(fitted.ports, request, leaf // 2)
    longest = max(len(rail) for plane in planes for rail in plane)
    return planes, Sizes(len(planes[0]), longest, leaf, spine)


def _widened(fitted: Fitted, request: Request) -> tuple[Request, list[str]]:
    """Double the radix where the usual switch is too small, and none was asked for."""
    sizes = _planes(fitted, request)[1]
    is_free = not (request.radix or request.switch or request.spine_switch or request.tiers)
    if is_free and find_plan(request, sizes) is None:
        wider = replace(request, radix=2 * sizes.leaf_radix)
        unshaped = replace(
            request, nodes_per_unit=None, units_per_pod=None, core_oversubscription=1
        )
        if not find_plan(unshaped, sizes) and find_plan(wider, _planes(fitted, wider)[1]):
            note = (
                f"Switches have {wider.radix} ports: three tiers of {sizes.leaf_radix} are too few."
            )
            return wider, [note]
    return request, []


def _switch(fitted: Fitted, chosen: str | None, radix: int, parts: dict[str, Part]) -> str:
    """Return the id of a switch with `radix` ports, adding it to `parts` if it is a new one."""
    catalog, link_type = Catalog(fitted.design), fitted.kit.link_type
    base = chosen or fitted.kit.switch
    if ports_at_full_rate(catalog, base, link_type) == radix:
        return base
    pool = pools_in(catalog, base, "scale-out")[0]
    base_gbps = 8 * (pool.types[0].bandwidth_GBps or 0) * pool.lanes / (pool.types[0].lanes or 1)
    gbps = fitted.kit.gbps(catalog)
    name = unused_name(f"switch-{radix}x{gbps:g}g", catalog.ids("parts"))
    parts[name] = scaled(
        catalog,
        base,
        radix * gbps / base_gbps,
        name=f"{radix} × {gbps:g}G switch",
        hypothetical=True,
        ports={"network": Pool(type=link_type, count=radix)},
    )
    return name


def _rounding(request: Request, plan: Plan, sizes: Sizes) -> list[str]:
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
        f"A {name} has {down} links down and {up} up: {down / up:.3g}:1, where {ratio:g}:1 was asked."
        for name, down, up, ratio in tiers
        if ratio > 1 and abs(down / up / ratio - 1) > 0.01
    ]

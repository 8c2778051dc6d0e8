"""The arithmetic of a fat tree: how many switches, and how many links between them."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from math import ceil

from designer.model.arithmetic import ceil_div
from designer.model.errors import InputError
from designer.model.units import counted
from designer.topologies.cluster.request import Request
from designer.topologies.parameters import cannot_wire


@dataclass(frozen=True)
class Sizes:
    """What one plane is made from."""

    rails: int
    rail_ports: int
    """A node's ports on its longest rail."""
    leaf_radix: int
    spine_radix: int


@dataclass(frozen=True)
class FatTreePlan:
    """One plane. A unit has a leaf for each rail; a pod is the units under one set of spines."""

    tiers: int
    nodes_per_unit: int
    units_per_pod: int
    spines: int = 0
    """In a pod."""
    cores_per_spine: int = 0
    """Spine j of every pod goes to the cores of set j."""


def links_to_each(down: int, oversubscription: float, switches: int) -> int:
    """Return a switch's links to each one above it. Unequal shares would lose bisection."""
    return ceil_div(_uplinks(down, oversubscription), switches)


def _uplinks(down: int, oversubscription: float) -> int:
    return max(1, ceil(down / oversubscription - 1e-9))


def plan_tree(request: Request, sizes: Sizes) -> FatTreePlan:
    """Return the tree with the fewest tiers, and then switches, that meets a request."""
    plan = find_plan(request, sizes)
    if plan is None:
        raise _why_not(request, sizes)
    return plan


def find_plan(request: Request, sizes: Sizes) -> FatTreePlan | None:
    """As `plan_tree`, with None where there is no such tree."""
    is_tapered = request.core_oversubscription > 1 or request.units_per_pod is not None
    usual = (3,) if is_tapered else (1, 2, 3) if request.oversubscription == 1 else (2, 3)
    planners = {1: _one_tier, 2: _two_tiers, 3: _three_tiers}
    plans = (
        planners[tiers](request, sizes) for tiers in ([request.tiers] if request.tiers else usual)
    )
    return next((plan for plan in plans if plan is not None), None)


def _one_tier(request: Request, sizes: Sizes) -> FatTreePlan | None:
    fits = request.nodes * sizes.rails * sizes.rail_ports <= sizes.leaf_radix
    is_one_unit = request.nodes <= (request.nodes_per_unit or request.nodes)
    is_untapered = request.oversubscription == request.core_oversubscription == 1
    return FatTreePlan(1, request.nodes, 1) if fits and is_one_unit and is_untapered else None


def _unit(request: Request, sizes: Sizes) -> tuple[int, int]:
    """Return the nodes in a unit, and how many units there are."""
    nodes = request.nodes_per_unit or max(1, sizes.leaf_radix // 2 // sizes.rail_ports)
    return min(nodes, request.nodes), ceil_div(request.nodes, nodes)


def _spreads(down: int, oversubscription: float, radix: int) -> list[tuple[int, int]]:
    """Return each way to share a switch's uplinks equally: switches above, links to each.

    Spare uplinks do a non-blocking tier no harm, but would undo a taper.
    """
    up = _uplinks(down, oversubscription)
    most = radix - down if oversubscription == 1 else min(up, radix - down)
    ways = ((switches, ceil_div(up, switches)) for switches in range(1, min(up, radix) + 1))
    return [(switches, each) for switches, each in ways if switches * each <= most]


def _two_tiers(request: Request, sizes: Sizes) -> FatTreePlan | None:
    if request.core_oversubscription > 1:
        return None
    nodes, units = _unit(request, sizes)
    down = nodes * sizes.rail_ports
    for spines, each in _spreads(down, request.oversubscription, sizes.leaf_radix):
        if units * sizes.rails * each <= sizes.spine_radix:
            return FatTreePlan(2, nodes, units, spines)
    return None


def _three_tiers(request: Request, sizes: Sizes) -> FatTreePlan | None:
    nodes, units = _unit(request, sizes)
    per_pod = min(units, request.units_per_pod or max(1, sizes.spine_radix // 2 // sizes.rails))
    pods = ceil_div(units, per_pod)
    if pods < 2:
        return None
    down = nodes * sizes.rail_ports
    for spines, each in _spreads(down, request.oversubscription, sizes.leaf_radix):
        below = per_pod * sizes.rails * each
        for cores, links in _spreads(below, request.core_oversubscription, sizes.spine_radix):
            if pods * links <= sizes.spine_radix:
                return FatTreePlan(3, nodes, per_pod, spines, cores)
    return None


def _why_not(request: Request, sizes: Sizes) -> InputError:
    """Blame the first setting whose default would do; else the node count."""
    wanted = f"{counted(request.nodes, 'node')} on switches of {sizes.leaf_radix} ports"
    if request.tiers and (plan := find_plan(replace(request, tiers=None), sizes)):
        cause = f"{wanted}, so tapered, do not make a tree of {counted(request.tiers, 'tier')}."
        if request.oversubscription == request.core_oversubscription == 1:
            cause = cause.replace(", so tapered,", "")
        return cannot_wire(cause, tiers=plan.tiers)
    free = replace(request, tiers=None)
    tiers = {"tiers": "auto"} if request.tiers else {}
    if request.nodes_per_unit:
        for nodes in range(min(request.nodes_per_unit, sizes.leaf_radix), 0, -1):
            if find_plan(replace(free, nodes_per_unit=nodes), sizes):
                cause = f"{wanted} cannot be wired in units of {request.nodes_per_unit:,}."
                return cannot_wire(cause, nodes_per_unit=nodes, **tiers)
    free = replace(free, nodes_per_unit=None, units_per_pod=None)
    reset = tiers | {k: "auto" for k in ("nodes_per_unit", "units_per_pod") if getattr(request, k)}
    if find_plan(free, sizes):
        return cannot_wire(f"{wanted} do not make two or more such pods that fit.", **reset)
    if find_plan(replace(free, core_oversubscription=1), sizes):
        cause = f"{wanted} make one pod, so there is no core to taper."
        return cannot_wire(cause, core_oversubscription=1, **reset)
    if request.core_oversubscription > 1:
        free, reset = replace(free, core_oversubscription=1), reset | {"core_oversubscription": "1"}
    fits = 1 + bisect_left(
        range(2, request.nodes), True, key=lambda n: not find_plan(replace(free, nodes=n), sizes)
    )
    cause = f"{wanted} need more than three tiers; a larger radix would hold them."
    return cannot_wire(cause, nodes=fits, **reset)

"""The arithmetic of a fat tree: how many switches, and how many links between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import isqrt

from designer.model.arithmetic import ceil_div
from designer.topologies.cluster.hardware import LinkRate, NetworkHardware, NodeGroup, SwitchModel
from designer.topologies.cluster.rails import Plane, railings
from designer.topologies.cluster.request import MeshRequest, Request, TierRequest
from designer.topologies.cluster.survey import is_rack


@dataclass(frozen=True)
class Subtree:
    """One plane of a unit, a pod, a zone or the whole tree: its top switches, and all below them.

    Every leaf of a pod goes to every spine. Higher up, switch j of each branch goes to set j.
    """

    level: int
    """0 for a unit."""
    nodes: int
    switch: SwitchModel
    width: int
    """How many top switches it has."""
    rate: LinkRate
    down: int
    """The links down from its busiest top switch."""
    branches: tuple["Branch", ...] = ()
    group: NodeGroup | None = None
    """The nodes of a unit."""
    suffix: str = ""
    """Follows the id of a unit and of its leaves."""
    uplinks: int | None = None
    """The links up from each leaf of a unit, where the tier's taper does not set them."""
    rail_groups: int = 1
    """A pod can have `width` spines for each rail, which go only to the leaves of that rail."""

    @property
    def down_gbps(self) -> float:
        return self.down * self.rate.gbps

    @property
    def switches(self) -> int:
        below = sum(branch.count * branch.tree.switches for branch in self.branches)
        return self.width * self.rail_groups + below


@dataclass(frozen=True)
class Branch:
    """Like subtrees, side by side."""

    tree: Subtree
    count: int
    is_last: bool = False
    """It holds what is left over after the full ones."""
    links: int = 0
    """From each of its top switches to each switch of the set above."""


@dataclass(frozen=True)
class TreeMesh:
    """Copies of the tree, whose top switches are each linked to the same one of every other."""

    request: MeshRequest
    rate: LinkRate
    links: int


@dataclass(frozen=True)
class FatTreePlan:
    """The tree of one building, and how buildings and sites are joined."""

    root: Subtree
    planes: dict[NodeGroup, list[Plane]]
    meshes: tuple[TreeMesh, ...] = ()

    @property
    def tiers(self) -> int:
        return self.root.level + 1


def find_plan(request: Request, hardware: NetworkHardware) -> FatTreePlan | None:
    """Return the tree with the fewest tiers, and then switches, that meets a request, if any."""
    for tiers in _tier_counts(request, len(hardware.groups)):
        planner = _Planner(request, hardware, tiers)
        plans = [plan for planes in planner.railings() if (plan := planner.plan(planes))]
        if plans:
            return min(plans, key=lambda plan: plan.root.switches)
    return None


def _tier_counts(request: Request, groups: int) -> Sequence[int]:
    """A taper needs its tier, and a pod or zone size calls for the tier above it."""
    upper = list(enumerate(request.upper_tiers, 2))
    least = max((n for n, tier in upper if tier.oversubscription > 1), default=1)
    needs_two_leaves = request.dual_homed and request.plane_count == 1
    if groups > 1 or request.meshes or (needs_two_leaves and not request.pair_links):
        least = max(least, 2)
    least = max(least, 2 if request.spines else 1, 3 if request.rail_groups else 1)
    if request.pair_links:
        return [1] if least == 1 and request.tiers in (None, 1) else []
    if request.tiers:
        return [request.tiers] if request.tiers >= least else []
    least = max([least, *(n + 1 for n, tier in upper if tier.branches)])
    return range(least, max(least, 3) + 1)


class _Planner:
    """Searches for a tree of so many tiers, from the leaves up."""

    def __init__(self, request: Request, hardware: NetworkHardware, tiers: int) -> None:
        self._request = request
        self._hardware = hardware
        self._tiers: Sequence[TierRequest] = request.upper_tiers[: tiers - 1]
        rate = hardware.uplink_rate(request)
        self._rates: list[LinkRate] = []
        asked: list[TierRequest | MeshRequest] = [*self._tiers, *request.meshes]
        for links in asked:
            rate = hardware.rate(rate, links.gbps, f"{links.name}_gbps")
            self._rates.append(rate)
        self._leaves = {
            group: hardware.switch(request, 0, [hardware.node_rate(group), *self._rates[:1]])
            for group in hardware.groups
        }
        switches = {
            level: hardware.switch(
                request, level, self._rates[level - 1 : level + 1 if level < tiers - 1 else None]
            )
            for level in range(1, tiers)
        }
        self._upper = UpperTiers(self._tiers, self._rates, switches, request.meshes)

    def railings(self) -> Iterator[dict[NodeGroup, list[Plane]]]:
        """Yield each way to give the nodes' ports to leaves."""
        groups = self._hardware.groups
        nodes = [(group.fitted.ports, self._leaf_ports(group)) for group in groups]
        for planes in railings(nodes, self._request):
            yield dict(zip(groups, planes, strict=True))

    def plan(self, planes: dict[NodeGroup, list[Plane]]) -> FatTreePlan | None:
        """Return the tree over these rails, if there is one."""
        if self._tiers:
            units = [unit for group, own in planes.items() for unit in self._units(group, own)]
            root = self._over(units)
        else:
            root = self._single_switch(*next(iter(planes.items())))
        return FatTreePlan(root, planes, self._upper.meshes_over(root)) if root else None

    def _over(self, units: list[Branch]) -> Subtree | None:
        """Pods of racks that each fill a unit are built in rail groups, as a GB200 SuperPOD is."""
        request, asked = self._request, self._request.rail_groups
        is_usual = request.tiers == 3 and request.wiring == "rail-optimised" and not request.spines
        is_usual &= all(u.tree.nodes == 1 for u in units)
        is_usual &= all(is_rack(group.fitted.design) for group in self._hardware.groups)
        root = None
        if (is_usual if asked is None else asked) and len({u.tree.width for u in units}) == 1:
            root = replace(self._upper, has_rail_groups=True).join(units)
        return root if root or asked else self._upper.join(units)

    def _leaf_ports(self, group: NodeGroup) -> int:
        rate = self._hardware.node_rate(group)
        return self._leaves[group].most_down(rate, self._rates[0] if self._rates else rate)

    def _single_switch(self, group: NodeGroup, planes: list[Plane]) -> Subtree | None:
        nodes, rate = self._request.nodes, self._hardware.node_rate(group)
        across = self._request.pair_links or 0
        ports, width = len(planes[0]) * _longest(planes), 2 if across else 1
        down = nodes * ceil_div(ports, width)
        is_one_unit = nodes <= (self._request.nodes_per_unit or nodes)
        if is_one_unit and ports >= width and self._leaves[group].holds([(rate, down + across)]):
            return Subtree(0, nodes, self._leaves[group], width, rate, down, group=group)
        return None

    def _units(self, group: NodeGroup, planes: list[Plane]) -> Iterator[Branch]:
        nodes = ceil_div(group.nodes or self._request.nodes, self._request.trees)
        ports, rate = _longest(planes), self._hardware.node_rate(group)
        size = min(nodes, self._request.nodes_per_unit or max(1, self._leaf_ports(group) // ports))
        leaf, width = self._leaves[group], len(planes[0])
        full = Subtree(0, size, leaf, width, rate, size * ports, (), group, group.suffix)
        yield Branch(full, nodes // size)
        if rest := nodes % size:
            yield Branch(replace(full, nodes=rest, down=rest * ports), 1, is_last=True)


@dataclass(frozen=True)
class UpperTiers:
    """Searches for the switches above some units, from the spines up."""

    tiers: Sequence[TierRequest]
    rates: Sequence[LinkRate]
    """The links up from each level; after the top one, those of each mesh."""
    switches: Mapping[int, SwitchModel]
    """By level."""
    meshes: Sequence[MeshRequest] = ()
    has_rail_groups: bool = False

    def join(self, branches: list[Branch], level: int = 1) -> Subtree | None:
        """Return the whole tree, with the fewest switches of this level that will do."""
        spreads = self._spreads(branches, level)
        if level == len(self.tiers):
            roots = (self._parent(linked, level, fan) for fan, linked in spreads)
            return next(filter(self._fits_at_top, roots), None)
        for size, (fan, linked) in product(self._sizes(branches, level), spreads):
            runs = _packed(linked, size)
            above = [Branch(self._parent(run, level, fan), count) for run, count in runs]
            if len(above) > 1 and above[-1].count == 1:
                above[-1] = replace(above[-1], is_last=True)
            if whole := self.join(above, level + 1):
                return whole
        return None

    def _spreads(self, branches: list[Branch], level: int) -> Iterator[tuple[int, list[Branch]]]:
        """Yield each way to share uplinks equally: the switches in a set above, and the links.

        Unequal shares would lose bisection. Spare uplinks do a non-blocking tier no harm, but would
        undo a taper. A smaller branch exchanges as much traffic with a full one as that does with
        it, so it gets the uplinks of a full one, or all that it can fill.
        """
        rate, ratio = self.rates[level - 1], self.tiers[level - 1].oversubscription
        fillable = [b.tree.uplinks or rate.links_for(b.tree.down_gbps) for b in branches]
        up = max(b.tree.uplinks or rate.links_for(b.tree.down_gbps / ratio) for b in branches)
        stated, least = self.tiers[level - 1].switches, self.tiers[level - 1].least_switches
        # For each count of links, only the fewest switches can be best.
        fewest = sorted({max(least, fan) for fan in _quotients(up)})
        for fan in [stated] if stated else fewest:
            if (ratio > 1 or self.has_rail_groups) and up % fan and not stated:
                continue
            linked = [
                Branch(b.tree, b.count, b.is_last, ceil_div(min(up, most), fan))
                for b, most in zip(branches, fillable, strict=True)
            ]
            if all(
                b.tree.switch.holds([(b.tree.rate, b.tree.down), (rate, fan * b.links)])
                for b in linked
            ):
                yield fan, linked

    def _sizes(self, branches: list[Branch], level: int) -> list[int]:
        """Return the units in a pod, or the pods in a zone, to try. There are two or more of it."""
        count, stated = sum(branch.count for branch in branches), self.tiers[level - 1].branches
        half = self.switches[level].most_down(self.rates[level - 1], self.rates[level])
        size = stated or max(1, half // max(_reaching(branch.tree) for branch in branches))
        if stated or not (size < count or self.meshes):
            return [size] if size < count else []
        # Meshes and unlike groups can take more ports than the usual size leaves.
        return [size >> halved for halved in range(size.bit_length()) if size >> halved < count]

    def _parent(self, branches: Sequence[Branch], level: int, fan: int) -> Subtree:
        groups = branches[0].tree.width if level == 1 and self.has_rail_groups else 1
        down = sum(branch.count * _reaching(branch.tree) * branch.links for branch in branches)
        return Subtree(
            level,
            nodes=sum(branch.count * branch.tree.nodes for branch in branches),
            switch=self.switches[level],
            width=fan * (1 if level == 1 else branches[0].tree.width),
            rate=self.rates[level - 1],
            down=down // groups,
            branches=tuple(branches),
            rail_groups=groups,
        )

    def _fits_at_top(self, root: Subtree) -> bool:
        """The top switches keep the ports that a part-filled branch would take when full."""
        links = max(branch.links for branch in root.branches)
        down = sum(
            branch.count * _reaching(branch.tree) * (branch.links if branch.tree.uplinks else links)
            for branch in root.branches
        )
        across = [(m.rate, m.links * (m.request.count - 1)) for m in self.meshes_over(root)]
        return root.switch.holds([(root.rate, down), *across])

    def meshes_over(self, root: Subtree) -> tuple[TreeMesh, ...]:
        meshes = []
        for mesh, rate in zip(self.meshes, self.rates[len(self.tiers) :], strict=True):
            out = rate.links_for(root.down_gbps / mesh.oversubscription)
            meshes.append(TreeMesh(mesh, rate, ceil_div(out, mesh.count - 1)))
        return tuple(meshes)


def _quotients(total: int) -> set[int]:
    """Return every value of `total` / n rounded up. The large ones are the n of the small."""
    small = range(1, isqrt(total) + 2)
    large = {ceil_div(total, n) for n in small}
    return large | {ceil_div(total, n) for n in large}


def _longest(planes: list[Plane]) -> int:
    return max(len(rail) for plane in planes for rail in plane)


def _reaching(tree: Subtree) -> int:
    """Return how many of a subtree's top switches go to any one switch above."""
    return tree.width if tree.level == 0 else tree.rail_groups


def _packed(branches: list[Branch], size: int) -> list[tuple[list[Branch], int]]:
    """Cut branches into runs of `size` subtrees. Return each unlike run, and how often it comes."""
    runs: list[tuple[list[Branch], int]] = []
    room = 0
    for branch in branches:
        if taken := min(room, branch.count):
            runs[-1][0].append(replace(branch, count=taken))
            room -= taken
        full, rest = divmod(branch.count - taken, size)
        if full:
            runs.append(([replace(branch, count=size)], full))
        if rest:
            runs.append(([replace(branch, count=rest)], 1))
            room = size - rest
    return runs

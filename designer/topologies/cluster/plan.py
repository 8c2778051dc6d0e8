"""The arithmetic of a fat tree: how many switches, and how many links between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from designer.model.arithmetic import ceil_div
from designer.topologies.cluster.hardware import LinkRate, NetworkHardware, NodeGroup, SwitchModel
from designer.topologies.cluster.rails import Plane, railings
from designer.topologies.cluster.request import MeshRequest, Request, TierRequest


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

    @property
    def down_gbps(self) -> float:
        return self.down * self.rate.gbps

    @property
    def switches(self) -> int:
        return self.width + sum(branch.count * branch.tree.switches for branch in self.branches)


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
    if groups > 1 or request.meshes or (request.dual_homed and request.plane_count == 1):
        least = max(least, 2)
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
        rate = hardware.node_rate(hardware.groups[0])
        # The links up from each level; after the top one, those of each mesh.
        self._rates: list[LinkRate] = []
        asked: list[TierRequest | MeshRequest] = [*self._tiers, *request.meshes]
        for links in asked:
            rate = hardware.rate(rate, links.gbps, f"{links.name}_gbps")
            self._rates.append(rate)
        self._leaves = {
            group: hardware.switch(request, 0, [hardware.node_rate(group), *self._rates[:1]])
            for group in hardware.groups
        }
        self._switches = {
            level: hardware.switch(
                request, level, self._rates[level - 1 : level + 1 if level < tiers - 1 else None]
            )
            for level in range(1, tiers)
        }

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
            root = self._join(units, 1)
        else:
            root = self._single_switch(*next(iter(planes.items())))
        return FatTreePlan(root, planes, self._meshes(root)) if root else None

    def _leaf_ports(self, group: NodeGroup) -> int:
        rate = self._hardware.node_rate(group)
        return self._leaves[group].most_down(rate, self._rates[0] if self._rates else rate)

    def _single_switch(self, group: NodeGroup, planes: list[Plane]) -> Subtree | None:
        nodes, rate = self._request.nodes, self._hardware.node_rate(group)
        down = nodes * len(planes[0]) * _longest(planes)
        is_one_unit = nodes <= (self._request.nodes_per_unit or nodes)
        if is_one_unit and self._leaves[group].holds([(rate, down)]):
            return Subtree(0, nodes, self._leaves[group], 1, rate, down, group=group)
        return None

    def _units(self, group: NodeGroup, planes: list[Plane]) -> Iterator[Branch]:
        nodes = ceil_div(group.nodes or self._request.nodes, self._request.trees)
        ports, rate = _longest(planes), self._hardware.node_rate(group)
        size = min(nodes, self._request.nodes_per_unit or max(1, self._leaf_ports(group) // ports))
        full = Subtree(0, size, self._leaves[group], len(planes[0]), rate, size * ports, (), group)
        yield Branch(full, nodes // size)
        if rest := nodes % size:
            yield Branch(replace(full, nodes=rest, down=rest * ports), 1, is_last=True)

    def _join(self, branches: list[Branch], level: int) -> Subtree | None:
        """Return the whole tree, with the fewest switches of this level that will do."""
        spreads = list(self._spreads(branches, level))
        if level == len(self._tiers):
            roots = (self._parent(linked, level, fan) for fan, linked in spreads)
            return next(filter(self._fits_at_top, roots), None)
        for size, (fan, linked) in product(self._sizes(branches, level), spreads):
            runs = _packed(linked, size)
            above = [Branch(self._parent(run, level, fan), count) for run, count in runs]
            if len(above) > 1 and above[-1].count == 1:
                above[-1] = replace(above[-1], is_last=True)
            if whole := self._join(above, level + 1):
                return whole
        return None

    def _spreads(self, branches: list[Branch], level: int) -> Iterator[tuple[int, list[Branch]]]:
        """Yield each way to share uplinks equally: the switches in a set above, and the links.

        Unequal shares would lose bisection. Spare uplinks do a non-blocking tier no harm, but would
        undo a taper. A smaller branch exchanges as much traffic with a full one as that does with
        it, so it gets the uplinks of a full one, or all that it can fill.
        """
        rate, ratio = self._rates[level - 1], self._tiers[level - 1].oversubscription
        up = rate.links_for(max(branch.tree.down_gbps for branch in branches) / ratio)
        fillable = [rate.links_for(branch.tree.down_gbps) for branch in branches]
        # For each count of links, only the fewest switches can be best.
        for fan in sorted({ceil_div(up, links) for links in range(1, up + 1)}):
            if ratio > 1 and up % fan:
                continue
            linked = [
                replace(branch, links=ceil_div(min(up, most), fan))
                for branch, most in zip(branches, fillable, strict=True)
            ]
            if all(
                b.tree.switch.holds([(b.tree.rate, b.tree.down), (rate, fan * b.links)])
                for b in linked
            ):
                yield fan, linked

    def _sizes(self, branches: list[Branch], level: int) -> list[int]:
        """Return the units in a pod, or the pods in a zone, to try. There are two or more of it."""
        count, stated = sum(branch.count for branch in branches), self._tiers[level - 1].branches
        half = self._switches[level].most_down(self._rates[level - 1], self._rates[level])
        size = stated or max(1, half // max(_reaching(branch.tree) for branch in branches))
        if stated or not (size < count or self._request.meshes):
            return [size] if size < count else []
        # Meshes and unlike groups can take more ports than the usual size leaves.
        return [size >> halved for halved in range(size.bit_length()) if size >> halved < count]

    def _parent(self, branches: Sequence[Branch], level: int, fan: int) -> Subtree:
        return Subtree(
            level,
            nodes=sum(branch.count * branch.tree.nodes for branch in branches),
            switch=self._switches[level],
            width=fan * (1 if level == 1 else branches[0].tree.width),
            rate=self._rates[level - 1],
            down=sum(branch.count * _reaching(branch.tree) * branch.links for branch in branches),
            branches=tuple(branches),
        )

    def _fits_at_top(self, root: Subtree) -> bool:
        """The top switches keep the ports that a part-filled branch would take when full."""
        links = max(branch.links for branch in root.branches)
        down = links * sum(branch.count * _reaching(branch.tree) for branch in root.branches)
        across = [(m.rate, m.links * (m.request.count - 1)) for m in self._meshes(root)]
        return root.switch.holds([(root.rate, down), *across])

    def _meshes(self, root: Subtree) -> tuple[TreeMesh, ...]:
        meshes = []
        for mesh, rate in zip(self._request.meshes, self._rates[len(self._tiers) :], strict=True):
            out = rate.links_for(root.down_gbps / mesh.oversubscription)
            meshes.append(TreeMesh(mesh, rate, ceil_div(out, mesh.count - 1)))
        return tuple(meshes)


def _longest(planes: list[Plane]) -> int:
    return max(len(rail) for plane in planes for rail in plane)


def _reaching(tree: Subtree) -> int:
    """Return how many of a subtree's top switches go to any one switch above."""
    return tree.width if tree.level == 0 else 1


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

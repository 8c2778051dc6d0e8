"""Writes a planned fat tree as blocks and wiring rules."""

from collections import Counter
from dataclasses import dataclass, field

from designer.model.units import counted
from designer.topologies.builder import BlockBuilder, span
from designer.topologies.cluster.assembly import Assembly
from designer.topologies.cluster.plan import FatTreePlan, links_to_each
from designer.topologies.cluster.rails import Plane, Rail
from designer.topologies.cluster.request import Request
from designer.topologies.cluster.survey import ranges

# Usual runs: within a rack, along a row, across a pod, and across a hall.
_IN_RACK_M, _TO_LEAF_M, _TO_SPINE_M, _TO_CORE_M = 2, 15, 30, 100
_MAX_NODES_IN_RACK = 4


@dataclass
class TreeWriter:
    """Builds the levels from the bottom up. A part-filled unit or pod gets a block of its own."""

    assembly: Assembly
    request: Request
    plan: FatTreePlan
    planes: list[Plane]
    leaf: str
    spine: str
    _defined: dict[tuple[str, int], str] = field(default_factory=dict)

    @property
    def leaves(self) -> int:
        """A unit's leaves in one plane."""
        return 1 if self.plan.tiers == 1 else len(self.planes[0])

    def top_level(self) -> BlockBuilder:
        """Return the top of the tree, defining the blocks that it uses."""
        nodes = self.request.nodes
        if self.plan.tiers == 1:
            return self._unit(nodes)
        return self._pod(nodes) if self.plan.tiers == 2 else self._hall(nodes)

    def _unit(self, nodes: int) -> BlockBuilder:
        sketch, total = BlockBuilder(), self.leaves * len(self.planes)
        sketch.use("node", self.assembly.node_block, nodes)
        sketch.add("leaf", self.leaf, total)
        is_racked = self.request.wiring == "top-of-rack" and nodes <= _MAX_NODES_IN_RACK
        cable = self.assembly.cable(_IN_RACK_M if is_racked else _TO_LEAF_M)
        for number, plane in enumerate(self.planes):
            rails = [[port for rail in plane for port in rail]] if self.plan.tiers == 1 else plane
            for index, rail in enumerate(rails, number * self.leaves):
                for count, sources in ranges_by_ports(rail).items():
                    sketch.wire("each-to-each", sources, f"leaf[{index}]", cable, count)
        return sketch

    def _pod(self, nodes: int) -> BlockBuilder:
        plan, planes = self.plan, len(self.planes)
        if nodes <= plan.nodes_per_unit and plan.tiers == 2:
            sketch, groups = self._unit(nodes), [("", nodes)]
        else:
            sketch = BlockBuilder()
            groups = self._fill(sketch, "su", nodes, plan.nodes_per_unit)
        sketch.add("spine", self.spine, plan.spines * planes)
        for prefix, size in groups:
            for plane in range(planes):
                leaves = prefix + _of_plane("leaf", self.leaves, plane, planes)
                spines = _of_plane("spine", plan.spines, plane, planes)
                sketch.wire(
                    "each-to-each",
                    leaves,
                    spines,
                    self.assembly.cable(_TO_SPINE_M),
                    self._leaf_to_spine(size),
                )
        return sketch

    def _leaf_to_spine(self, nodes: int) -> int:
        longest = max(len(rail) for plane in self.planes for rail in plane)
        return links_to_each(nodes * longest, self.request.oversubscription, self.plan.spines)

    def _hall(self, nodes: int) -> BlockBuilder:
        plan, sketch = self.plan, BlockBuilder()
        groups = self._fill(sketch, "pod", nodes, plan.nodes_per_unit * plan.units_per_pod)
        sets = plan.spines * len(self.planes)
        sketch.add("core", self.spine, sets * plan.cores_per_spine)
        for prefix, size in groups:
            units, rest = divmod(size, plan.nodes_per_unit)
            below = units * self._leaf_to_spine(plan.nodes_per_unit)
            below += self._leaf_to_spine(rest) if rest else 0
            ratio = self.request.core_oversubscription
            count = links_to_each(below * self.leaves, ratio, plan.cores_per_spine)
            # One rule for each pod keeps the spines in the order that `groups` pairs them in.
            pods = nodes // size if prefix == "pod[*]/" else 0
            for pod in [f"pod[{index}]/" for index in range(pods)] or [prefix]:
                sketch.wire(
                    "each-to-each",
                    f"{pod}spine[*]",
                    "core[*]",
                    self.assembly.cable(_TO_CORE_M),
                    count,
                    sets,
                )
        return sketch

    def _fill(
        self, sketch: BlockBuilder, name: str, nodes: int, each: int
    ) -> list[tuple[str, int]]:
        """Add full units or pods and a last, smaller one. Return each kind's path and nodes."""
        full, rest = divmod(nodes, each)
        groups = []
        if full:
            sketch.use(name, self._block(name, each, name), full)
            groups.append((f"{name}[*]/", each))
        if rest:
            sketch.use(f"last-{name}", self._block(name, rest, f"last-{name}"), None)
            groups.append((f"last-{name}/", rest))
        return groups

    def _block(self, level: str, nodes: int, name: str) -> str:
        if (level, nodes) not in self._defined:
            sketch = self._unit(nodes) if level == "su" else self._pod(nodes)
            what = "A scalable unit" if level == "su" else "A pod"
            block = sketch.block(description=f"{what} of {counted(nodes, 'node')}.")
            self._defined[level, nodes] = self.assembly.define(name, block)
        return self._defined[level, nodes]


def _of_plane(name: str, each: int, plane: int, planes: int) -> str:
    return span(name, range(plane * each, (plane + 1) * each), each * planes)


def ranges_by_ports(rail: Rail) -> dict[int, tuple[str, ...]]:
    """Return the ranges of a rail's devices on every node, by how many ports each gives it."""
    ports = Counter(device.path for device in rail)
    devices = {device.path: device for device in rail}
    return {
        count: tuple(
            f"node[*]/{text}" for text in ranges(d for p, d in devices.items() if ports[p] == count)
        )
        for count in sorted(set(ports.values()))
    }

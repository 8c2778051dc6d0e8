"""Writes a planned fat tree as blocks and wiring rules."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

from designer.model.units import counted
from designer.model.wiring import AUTO_MEDIUM
from designer.topologies.builder import BlockBuilder, CableSpec, span
from designer.topologies.cluster.assembly import Assembly
from designer.topologies.cluster.long_haul import long_haul_medium
from designer.topologies.cluster.plan import Branch, FatTreePlan, Subtree
from designer.topologies.cluster.rails import Rail
from designer.topologies.cluster.request import Request
from designer.topologies.cluster.survey import ranges

SWITCH_IDS = ("leaf", "spine", "core", "supercore")
_BLOCK_IDS = ("su", "pod", "zone")
_BLOCK_NOUNS = ("A scalable unit", "A pod", "A zone")
# Usual runs down from each tier: along a row, across a pod, a hall and a building.
_USUAL_M = (15, 30, 100, 300)
_IN_RACK_M = 2
_MAX_NODES_IN_RACK = 4


@dataclass
class TreeWriter:
    """Builds the levels from the bottom up. A part-filled unit or pod gets a block of its own."""

    assembly: Assembly
    request: Request
    plan: FatTreePlan
    _defined: dict[Subtree, str] = field(default_factory=dict)

    @property
    def _planes(self) -> int:
        return len(next(iter(self.plan.planes.values())))

    def tree(self) -> BlockBuilder:
        """Return the tree of one building, defining the blocks that it uses."""
        return self._level(self.plan.root)

    def joined(self, sketch: BlockBuilder) -> BlockBuilder:
        """Return the top level: the tree itself, or its copies in buildings and sites."""
        switches = f"{SWITCH_IDS[self.plan.root.level]}[*]"
        for mesh in self.plan.meshes:
            name, count = mesh.request.name, mesh.request.count
            block = self.assembly.define(name, sketch.block(description=f"A {name}."))
            sketch = BlockBuilder()
            sketch.use(name, block, count)
            optics = long_haul_medium(mesh.request.distance_m)
            medium = self.assembly.add_medium(*optics) if optics else AUTO_MEDIUM
            cable = CableSpec(mesh.rate.kit.link_type, medium, mesh.request.distance_m, None)
            for a, b in combinations(range(count), 2):
                near, far = f"{name}[{a}]/{switches}", f"{name}[{b}]/{switches}"
                sketch.wire("one-to-one", near, far, cable, mesh.links)
            switches = f"{name}[*]/{switches}"
        return sketch

    def _level(self, tree: Subtree) -> BlockBuilder:
        if tree.level == 0:
            return self._unit(tree)
        is_one_unit = self.plan.tiers == 2 and tree.nodes == tree.branches[0].tree.nodes
        if is_one_unit:
            sketch, names = self._unit(tree.branches[0].tree), [""]
        else:
            sketch, names = BlockBuilder(), _names(tree)
            for name, branch in zip(names, tree.branches, strict=True):
                block = self._block(branch.tree, name)
                sketch.use(name, block, None if branch.is_last else branch.count)
        self._add_switches(sketch, tree)
        for name, branch in zip(names, tree.branches, strict=True):
            if tree.level == 1:
                path = name and (f"{name}/" if branch.is_last else f"{name}[*]/")
                self._wire_leaves(sketch, tree, branch, path)
            else:
                self._wire_sets(sketch, tree, branch, name)
        return sketch

    def _unit(self, unit: Subtree) -> BlockBuilder:
        assert unit.group is not None
        sketch, node = BlockBuilder(), f"node{unit.group.suffix}"
        sketch.use(node, unit.group.block, unit.nodes)
        self._add_switches(sketch, unit)
        is_racked = self.request.wiring == "top-of-rack" and unit.nodes <= _MAX_NODES_IN_RACK
        cable = self._cable(unit, _IN_RACK_M if is_racked else None)
        for number, plane in enumerate(self.plan.planes[unit.group]):
            rails = [[port for rail in plane for port in rail]] if self.plan.tiers == 1 else plane
            for index, rail in enumerate(rails, number * unit.width):
                for count, sources in ranges_by_ports(rail, node).items():
                    sketch.wire("each-to-each", sources, f"{_top(unit)}[{index}]", cable, count)
        return sketch

    def _wire_leaves(self, sketch: BlockBuilder, pod: Subtree, units: Branch, path: str) -> None:
        for plane in range(self._planes):
            leaves = path + _of_plane(_top(units.tree), units.tree.width, plane, self._planes)
            spines = _of_plane(_top(pod), pod.width, plane, self._planes)
            sketch.wire("each-to-each", leaves, spines, self._cable(pod), units.links)

    def _wire_sets(self, sketch: BlockBuilder, tree: Subtree, branch: Branch, name: str) -> None:
        """One rule for each subtree keeps its switches in the order that `groups` pairs them in."""
        sets, above = branch.tree.width * self._planes, f"{_top(tree)}[*]"
        for path in [name] if branch.is_last else [f"{name}[{n}]" for n in range(branch.count)]:
            below = f"{path}/{_top(branch.tree)}[*]"
            sketch.wire("each-to-each", below, above, self._cable(tree), branch.links, sets)

    def _add_switches(self, sketch: BlockBuilder, tree: Subtree) -> None:
        part = self.assembly.switch(tree.switch.chosen, tree.switch.radix, tree.switch.kit)
        sketch.add(_top(tree), part, tree.width * self._planes)

    def _cable(self, tree: Subtree, usual_m: float | None = None) -> CableSpec:
        link_type, medium = tree.rate.kit.link_type, self.request.medium
        return CableSpec.unplaced(link_type, medium, usual_m or _USUAL_M[tree.level])

    def _block(self, tree: Subtree, name: str) -> str:
        if tree not in self._defined:
            description = f"{_BLOCK_NOUNS[tree.level]} of {counted(tree.nodes, 'node')}."
            block = self._level(tree).block(description=description)
            self._defined[tree] = self.assembly.define(name, block)
        return self._defined[tree]


def _top(tree: Subtree) -> str:
    return SWITCH_IDS[tree.level] + (tree.group.suffix if tree.group else "")


def _names(tree: Subtree) -> list[str]:
    """Return the ids of the branches. A unit's has its group's letter; unlike pods are numbered."""
    names = []
    for number, branch in enumerate(tree.branches, 1):
        name = _BLOCK_IDS[tree.level - 1] + (branch.tree.group.suffix if branch.tree.group else "")
        if branch.is_last:
            name = f"last-{name}"
        names.append(f"{name}-{number}" if name in names else name)
    return names


def _of_plane(name: str, each: int, plane: int, planes: int) -> str:
    return span(name, range(plane * each, (plane + 1) * each), each * planes)


def ranges_by_ports(rail: Rail, node: str = "node") -> dict[int, tuple[str, ...]]:
    """Return the ranges of a rail's devices on every node, by how many ports each gives it."""
    ports = Counter(device.path for device in rail)
    devices = {device.path: device for device in rail}
    return {
        count: tuple(
            f"{node}[*]/{text}"
            for text in ranges(d for p, d in devices.items() if ports[p] == count)
        )
        for count in sorted(set(ports.values()))
    }

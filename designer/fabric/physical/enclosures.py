"""Boxes: the things that have fans and supplies, and are mounted in racks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Content, Floats, Ints, first_rows, inverse_of, joint_labels
from designer.model.block_index import PREMISES, BlockIndex, Member
from designer.model.cache import remember
from designer.model.design import Scope
from designer.model.edits import KeyPath
from designer.model.placement import Enclosure

_PLAIN = Enclosure.model_construct()


@dataclass(frozen=True, eq=False)
class Enclosures:
    """Every component is in one box.

    A box is a chassis, a host or a lone board; or a part with rack units; or else whatever lies
    loose in a rack or in the design. A *frame* is an instance of a block that is a whole rack.
    """

    box: Ints
    """For each component. The other arrays have a row for each box."""
    instance: Ints
    """The block instance that it is, or NONE."""
    component: Ints
    """The part that it is, or NONE."""
    frame: Ints
    """The frame around it, or NONE."""
    is_loose: Bools
    """No real box: the loose parts of a frame or of the design."""
    is_complete: Bools
    """A part with rack units, whose power includes its own fans and supplies."""
    own: Ints
    """Index of `specs`."""
    outer: Ints
    """Index of `specs` for its frame."""
    specs: tuple[Enclosure, ...]
    """One for each block in use, and last a plain one, which NONE indexes."""
    is_frame: Bools
    """For each block instance."""
    box_around: Ints
    """For each block instance: the box of its parts that are none themselves, or NONE."""

    @property
    def size(self) -> int:
        return len(self.instance)

    def totals(self, by_component: Floats | Bools) -> Floats:
        """Sum a value of the components for each box."""
        return np.bincount(self.box, by_component, self.size).astype(float)

    def read_own_spec(self, read: Callable[[Enclosure], float | None]) -> Floats:
        """Return a spec of each box's own enclosure; NaN where it is not stated."""
        return np.array([read(e) for e in self.specs], float)[self.own]

    def read_spec(self, read: Callable[[Enclosure], float | None]) -> Floats:
        """Return a spec of each box's enclosure, else of its frame's; else NaN."""
        pairs, pair = self._pairs
        values = [read(outer) if (value := read(own)) is None else value for own, outer in pairs]
        return np.array(values, float).take(pair)

    def provider(self, states: Callable[[Enclosure], bool]) -> Ints:
        """Return for each box the instance that states something: itself, its frame or NONE."""
        pairs, pair = self._pairs
        is_own, is_outer = (np.array([states(both[n]) for both in pairs], bool) for n in (0, 1))
        return np.where(
            is_own.take(pair), self.instance, np.where(is_outer.take(pair), self.frame, NONE)
        )

    def states(self, read: Callable[[Enclosure], object]) -> bool:
        """Say whether any box's enclosure, or its frame's, states something."""
        return any(read(own) is not None for both in self._pairs[0] for own in both)

    @cached_property
    def _pairs(self) -> tuple[list[tuple[Enclosure, Enclosure]], Ints]:
        """The distinct pairs of a box's enclosure and its frame's, and each box's pair."""
        pair = joint_labels(self.own + 1, self.outer + 1)
        first = first_rows(pair).tolist()
        return [(self.specs[self.own[box]], self.specs[self.outer[box]]) for box in first], pair


def find_enclosures(fabric: FabricTables) -> Enclosures:
    """Put every component in its box. Cost: linear in the components, when they change."""
    specs = (*(block.enclosure or _PLAIN for block in fabric.blocks), _PLAIN)
    kinds = [block.enclosure.kind if block.enclosure else None for block in fabric.blocks]
    hosts = [
        block.host and kind != "rack" for block, kind in zip(fabric.blocks, kinds, strict=True)
    ]
    has_units = np.array([p.rack_units is not None for p in fabric.parts], bool)
    stated = specs, kinds, hosts, has_units, _is_network_switch(fabric)
    return remember(
        "enclosures", Content(fabric.parts_key, *stated), lambda: _enclose(fabric, *stated)
    )


def _enclose(
    fabric: FabricTables,
    specs: tuple[Enclosure, ...],
    kinds: Sequence[str | None],
    hosts: list[bool],
    has_units: Bools,
    is_switch: Bools,
) -> Enclosures:
    scope = fabric.netlist.instances.scope
    is_frame = np.array([kind == "rack" for kind in kinds])[scope]
    frame = fabric.enclosing(is_frame) if is_frame.any() else np.full(len(scope), NONE)
    holder = np.full(len(scope), NONE)
    for wanted in ([k == "chassis" for k in kinds], hosts, [k == "board" for k in kinds]):
        if any(wanted):
            holder = np.where(holder == NONE, fabric.enclosing(np.array(wanted)[scope]), holder)
    # Instances are numbered from the outside in, so the greater is the nearer.
    is_loose = holder < np.maximum(frame, 0)
    holder = np.where(is_loose, np.maximum(frame, 0), holder)
    around, part = fabric.components.instance, fabric.components.part
    maybe = np.flatnonzero((has_units | is_switch).take(part))
    alone = maybe[has_units[part[maybe]] | is_loose[around[maybe]]]
    held = np.bincount(around, minlength=len(scope))
    held -= np.bincount(around[alone], minlength=len(scope))
    holders = np.flatnonzero(np.bincount(holder, held))
    box_around = inverse_of(holders, len(scope))[holder]
    box = box_around.take(around)
    box[alone] = len(holders) + np.arange(len(alone))
    instance = np.concatenate([holders, np.full(len(alone), NONE)])
    component = np.concatenate([np.full(len(holders), NONE), alone])
    is_part = component != NONE
    box_frame = frame[np.where(is_part, around[component], instance)]
    return Enclosures(
        box=box,
        instance=instance,
        component=component,
        frame=box_frame,
        is_loose=~is_part & is_loose[instance],
        is_complete=is_part & has_units[part[component]],
        own=np.where(is_part, NONE, scope[instance]),
        outer=np.where(is_part | (box_frame == NONE), NONE, scope[box_frame]),
        specs=specs,
        is_frame=is_frame,
        box_around=box_around,
    )


def _is_network_switch(fabric: FabricTables) -> Bools:
    return np.array(
        [
            part.kind == "switch" and {pool.types[0].tier for pool in pools} == {"scale-out"}
            for part, pools in zip(fabric.parts, fabric.pools, strict=True)
        ],
        bool,
    )


def buildings(fabric: FabricTables) -> Ints:
    """Return the generated building or site that each component stands in, or NONE."""
    return instance_buildings(fabric).take(fabric.components.instance)


def instance_buildings(fabric: FabricTables) -> Ints:
    """As `buildings`, by block instance."""
    instances, specs = fabric.netlist.instances, fabric.netlist.specs.components
    is_named = np.array([spec.id in PREMISES for spec in specs] + [False])[instances.spec]
    is_building = is_named & (instances.parent != NONE) & (fabric.design.template is not None)
    return fabric.enclosing(is_building)


def with_descendants(parent: Ints, own: Floats) -> Floats:
    """Return, for each block instance, its own amount plus those of all the instances inside it."""
    total, rising = own.astype(float), own
    while rising[1:].any():
        rising = np.bincount(parent[1:], rising[1:], len(parent)).astype(float)
        total += rising
    return total


@dataclass(frozen=True)
class Uses:
    """All the instances of one block, with the first slot of each."""

    shape: BlockIndex
    instances: Ints
    first_slots: Ints

    def of_member(self, member: Member) -> "Uses":
        """Return every copy of a member in these instances. For a part, only the slots count."""
        index = np.arange(member.count or 1)
        first_instances = member.first_instance + index * member.instances_each
        instances = np.add.outer(self.instances, first_instances)
        slots = np.add.outer(self.first_slots, member.first_slot + index * member.slots_each)
        return Uses(member.inner or self.shape, instances.ravel(), slots.ravel())


def block_uses(fabric: FabricTables, scopes: list[Scope]) -> list[Uses]:
    """Return the uses of these blocks, each before any block that holds it."""
    found: dict[Scope, list[Uses]] = {scope: [] for scope in scopes}
    if scopes:
        start = np.zeros(1, np.int64)
        for uses in _walk(Uses(fabric.netlist.shape, start, start)):
            found.get(uses.shape.scope, []).append(uses)
    joined = [
        Uses(
            own[0].shape,
            np.concatenate([uses.instances for uses in own]),
            np.concatenate([uses.first_slots for uses in own]),
        )
        for own in found.values()
        if own
    ]
    return sorted(joined, key=lambda uses: uses.shape.instances)


def _walk(uses: Uses) -> Iterator[Uses]:
    yield uses
    for member in uses.shape.members.values():
        if member.inner is not None:
            yield from _walk(uses.of_member(member))


@dataclass(frozen=True)
class Misplacement:
    """A line of a placement that could not be followed."""

    path: KeyPath
    name: str
    cause: str
    choices: tuple[str, ...] = ()
    """Names that may have been meant."""

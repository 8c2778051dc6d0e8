"""Says which part and block instance of one design each of another's is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Ints
from designer.model.block_index import BlockIndex, Member, join_path
from designer.studies.regeneration.identity import Levels, Renaming, follow_in_place, role_of
from designer.studies.regeneration.recipe import find_node, recipe_of


class _Copy(NamedTuple):
    """One copy of a component, by its first slot. Only a block has an instance and an inside."""

    slot: int
    instance: int
    inner: BlockIndex | None


@dataclass(frozen=True, eq=False)
class Counterparts:
    """For each slot and each instance of one design, its number in another; else NONE."""

    slot: Ints
    instance: Ints


def match_designs(old: Fabric, new: Fabric) -> Counterparts:
    """Match by role and ordinal in the generated levels of both designs, and elsewhere by path."""
    before, after = _generated(old), _generated(new)
    if before is None or after is None:
        return _Matcher().by_path(old.netlist.shape, new.netlist.shape)
    # What goes to another building or rack is racked and cabled afresh there.
    return match_levels(before, after, follow_in_place)


def match_levels(
    before: Levels, after: Levels, follow: Callable[[Levels, Levels, str], list[int]]
) -> Counterparts:
    """Match the things of each role as `follow` says, and what is inside them by path."""
    matcher, found = _Matcher(), _unmatched(before.shape)
    for role in set(_roles(before, before.shape)):
        theirs = _copies(after, role)
        ordinals = zip(_copies(before, role), follow(before, after, role), strict=True)
        for own, other in ((own, theirs[ordinal]) for own, ordinal in ordinals if ordinal != NONE):
            if own.inner and other.inner and own.inner.scope in before.generated:
                found.instance[own.instance] = other.instance
            else:
                matcher.match(found, own, other)
    # A part that a patch adds to a node is a member of the top level, named by its path.
    for member in before.shape.members.values():
        if "/" in member.id and member.inner is None and member.count is None:
            slots = map(after.shape.slot_of, Renaming(before, after).one(member.id))
            found.slot[member.first_slot] = next((s for s in slots if s is not None), NONE)
    return found


def _generated(fabric: Fabric) -> Levels | None:
    """Return the generated levels around a design's boxes, if it has a recipe."""
    design = fabric.design
    use = recipe_of(design)
    if use is None:
        return None
    node = find_node(design, use)
    around_boxes = (
        name
        for name, block in design.blocks.items()
        if (block.enclosure.kind == "rack" if block.enclosure else not block.host)
    )
    return Levels(fabric.netlist.shape, node.levels if node else tuple(around_boxes))


def _roles(levels: Levels, shape: BlockIndex) -> Iterator[str]:
    for member in shape.members.values():
        yield role_of(member.id)
        if member.inner and member.inner.scope in levels.generated:
            yield from _roles(levels, member.inner)


def _copies(levels: Levels, role: str) -> list[_Copy]:
    """Return the things of a role, by ordinal."""
    found = filter(None, (levels.shape.select(join_path(h, m.id)) for h, m in levels.homes(role)))
    copies = [
        _Copy(slot, instance, own.inner)
        for own in found
        for slot, instance in zip(own.slots().tolist(), own.instances().tolist(), strict=True)
    ]
    return sorted(copies, key=lambda copy: copy[:2])


def _unmatched(shape: BlockIndex) -> Counterparts:
    instance = np.full(shape.instances, NONE)
    instance[0] = 0
    return Counterparts(np.full(shape.slots, NONE), instance)


class _Matcher:
    """Matches by path, working each pair of blocks out once."""

    def __init__(self) -> None:
        self._known: dict[tuple[str | None, str | None], Counterparts] = {}

    def by_path(self, old: BlockIndex, new: BlockIndex) -> Counterparts:
        if (old.scope, new.scope) not in self._known:
            found = self._known[old.scope, new.scope] = _unmatched(old)
            for name in old.members.keys() & new.members.keys():
                copies = (_copies_of(shape.members[name]) for shape in (old, new))
                for own, other in zip(*copies, strict=False):
                    self.match(found, own, other)
        return self._known[old.scope, new.scope]

    def match(self, found: Counterparts, own: _Copy, other: _Copy) -> None:
        """Note that two copies are the same, and so is all that has the same path inside them."""
        if own.inner is None and other.inner is None:
            found.slot[own.slot] = other.slot
        elif own.inner and other.inner:
            inside = self.by_path(own.inner, other.inner)
            _copy_in(found.slot, own.slot, inside.slot, other.slot)
            _copy_in(found.instance, own.instance, inside.instance, other.instance)


def _copies_of(member: Member) -> Iterator[_Copy]:
    for index in range(member.count or 1):
        slot = member.first_slot + index * member.slots_each
        yield _Copy(slot, member.first_instance + index * member.instances_each, member.inner)


def _copy_in(table: Ints, start: int, inside: Ints, offset: int) -> None:
    table[start : start + len(inside)] = np.where(inside == NONE, NONE, inside + offset)

"""Numbers everything inside a block, and finds it by name, without expanding the block.

Every part gets a *slot* and every block instance an *instance number*, both in expansion order.
Instance 0 is the block itself.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.model.design import Scope

_INDEXED = re.compile(r"(.+)\[([-0-9:,* ]{1,100000})\]", re.DOTALL)
# The id that generators give to the server or rack that a cluster repeats.
NODE = "node"
# And those of the blocks that stand a stated distance apart, from the outside in.
PREMISES = ("site", "building")

_NUMBERED_NODE = re.compile(rf"{NODE}\[([0-9]{{1,18}})\](?=/|$)")
_SLICE = re.compile(r"([0-9]{0,18}):([0-9]{0,18})(?::([1-9][0-9]{0,17}))?")


@dataclass(frozen=True)
class Member:
    """One entry of a block's component list."""

    id: str
    count: int | None
    first_slot: int
    first_instance: int
    inner: "BlockIndex | None" = None

    @property
    def slots_each(self) -> int:
        return 1 if self.inner is None else self.inner.slots

    @property
    def instances_each(self) -> int:
        return 0 if self.inner is None else self.inner.instances

    @property
    def nodes_each(self) -> int:
        return 0 if self.inner is None else 1 if self.id == NODE else self.inner.nodes

    def name(self, index: int) -> str:
        return self.id if self.count is None else f"{self.id}[{index}]"


@dataclass(frozen=True)
class ComponentRange:
    """What a name or a range stands for: the members on its path, and the indices of each."""

    steps: tuple[tuple[Member, Sequence[int]], ...]

    @property
    def inner(self) -> "BlockIndex | None":
        """The shape of what is selected, or None when that is a part."""
        return self.steps[-1][0].inner

    @property
    def size(self) -> int:
        return prod(len(indices) for _, indices in self.steps)

    def first_slot(self) -> int:
        return sum(m.first_slot + indices[0] * m.slots_each for m, indices in self.steps)

    def slots(self) -> NDArray[np.int64]:
        """Return each selected part's slot, or each selected instance's first slot."""
        return _outer_sum([(m.first_slot, m.slots_each, indices) for m, indices in self.steps])

    def instances(self) -> NDArray[np.int64]:
        """Return the number of each selected instance."""
        return _outer_sum([(m.first_instance, m.instances_each, i) for m, i in self.steps])


def _outer_sum(axes: list[tuple[int, int, Sequence[int]]]) -> NDArray[np.int64]:
    total = np.zeros(1, np.int64)
    for first, stride, indices in axes:
        total = np.add.outer(total, first + stride * np.asarray(indices, np.int64)).ravel()
    return total


@dataclass
class BlockIndex:
    """The members of one block, with their places in its numbering."""

    scope: Scope
    slots: int = 0
    instances: int = 1
    nodes: int = 0
    members: dict[str, Member] = field(default_factory=dict)
    _ordered: list[Member] = field(default_factory=list, repr=False)
    _ids_hold_slashes: bool = field(default=False, repr=False, compare=False)
    _selected: dict[str, tuple[int, "BlockIndex | None"] | None] = field(
        default_factory=dict, repr=False, compare=False
    )

    def add(self, member_id: str, count: int | None, inner: "BlockIndex | None") -> Member:
        """Append a member, while the shape is being built."""
        member = Member(member_id, count, self.slots, self.instances, inner)
        self.members[member_id] = member
        self._ordered.append(member)
        self._ids_hold_slashes |= "/" in member_id
        self._selected.clear()
        self.slots += member.slots_each * (count or 1)
        self.instances += member.instances_each * (count or 1)
        self.nodes += member.nodes_each * (count or 1)
        return member

    def select(self, text: str) -> ComponentRange | None:
        """Resolve a path such as `node[3]/gpu[0]`, or a range such as `node[0:8]/nic[*]`."""
        found = next(self.readings(text), None)
        return found or next(self.readings(self.full_path(text)), None)

    def full_path(self, text: str) -> str:
        """Spell out `node[37]` at the top of a cluster, where nodes count on from unit to unit."""
        match = _NUMBERED_NODE.match(text) if self.scope is None else None
        if match is None or next(self._steps(match[0]), None):
            return text
        path = self._node_path(int(match[1]))
        return path + text[match.end() :] if path else text

    def _node_path(self, number: int) -> str | None:
        for member in self._ordered:
            total = member.nodes_each * (member.count or 1)
            if number < total and member.inner is not None:
                index, rest = divmod(number, member.nodes_each)
                name = member.name(index)
                return name if member.id == NODE else f"{name}/{member.inner._node_path(rest)}"
            number -= total
        return None

    def readings(self, text: str) -> Iterator[ComponentRange]:
        """Yield each way to read a path. An id may hold `/` or `[`, so the literal one is first."""
        for step in self._steps(text):
            yield ComponentRange((step,))
        for slash in re.finditer("/", text):
            for member, indices in self._steps(text[: slash.start()]):
                if member.inner is not None:
                    for rest in member.inner.readings(text[slash.end() :]):
                        yield ComponentRange(((member, indices), *rest.steps))

    def _steps(self, text: str) -> Iterator[tuple[Member, Sequence[int]]]:
        member = self.members.get(text)
        if member is not None:
            yield member, range(member.count or 1)
        match = _INDEXED.fullmatch(text) if text.endswith("]") else None
        member = self.members.get(match[1]) if match else None
        if match and member is not None and member.count is not None:
            indices = _indices(match[2].replace(" ", ""), member.count)
            if indices is not None:
                yield member, indices

    def slot_of(self, name: str) -> int | None:
        """Return the slot of the one part that `name` stands for."""
        member = self.members.get(name)
        if member is not None and member.count is None and member.inner is None:
            return member.first_slot
        # Many thousands of written links share a few heads and tails, which are looked up once.
        head, slash, rest = name.partition("/")
        outer = self._one(head) if slash and not self._ids_hold_slashes else None
        if outer and outer[1] and (slot := outer[1].slot_of(rest)) is not None:
            return outer[0] + slot
        found = self._one(name)
        return found[0] if found and found[1] is None else None

    def _one(self, text: str) -> "tuple[int, BlockIndex | None] | None":
        """Return the first slot and the inside of the single thing that `text` stands for."""
        if text not in self._selected:
            found = self.select(text)
            self._selected[text] = (
                (found.first_slot(), found.inner) if found and found.size == 1 else None
            )
        return self._selected[text]

    def member_at(self, slot: int) -> tuple[Member, int, int]:
        """Return the member that holds a slot, the index in it, and the slot within that."""
        member = self._ordered[bisect_right(self._ordered, slot, key=lambda m: m.first_slot) - 1]
        return member, *divmod(slot - member.first_slot, member.slots_each)

    def member_around(self, instance: int) -> tuple[Member, int, int]:
        """As `member_at`, for an instance other than the block itself."""
        position = bisect_right(self._ordered, instance, key=lambda m: m.first_instance)
        member = self._ordered[position - 1]
        return member, *divmod(instance - member.first_instance, member.instances_each)

    def slot_name(self, slot: int) -> str:
        """Return the path of the part in a slot."""
        member, index, rest = self.member_at(slot)
        name = member.name(index)
        return name if member.inner is None else f"{name}/{member.inner.slot_name(rest)}"

    def slot_names(self, slots: NDArray[np.signedinteger[Any]]) -> list[str]:
        """Return the paths of many parts. What the copies of a block share is spelt once."""
        wanted, place = np.unique(slots, return_inverse=True)
        starts = np.searchsorted(wanted, [*(m.first_slot for m in self._ordered), self.slots])
        names: list[str] = []
        for number in np.flatnonzero(np.diff(starts)).tolist():
            member, own = self._ordered[number], wanted[starts[number] : starts[number + 1]]
            index, rest = np.divmod(own - member.first_slot, member.slots_each)
            heads = map(member.name, index.tolist())
            tails = [] if member.inner is None else [member.inner.slot_names(rest)]
            names += map("/".join, zip(heads, *tails, strict=True))
        return [names[at] for at in place.tolist()]

    def instance_name(self, instance: int) -> str:
        """Return the path of an instance; that of the block itself is empty."""
        if instance == 0:
            return ""
        member, index, rest = self.member_around(instance)
        inside = member.inner.instance_name(rest) if member.inner else ""
        return f"{member.name(index)}/{inside}" if inside else member.name(index)

    def nearby_names(self, text: str) -> Iterator[str]:
        """Yield valid paths that differ from `text` in as few steps as can be, for suggestions."""
        head, _, rest = text.partition("/")
        number = re.search(r"([0-9]{1,18})\]?$", head)
        exact = [member for member, _ in self._steps(head)]
        for member in exact or self._ordered:
            index = min(int(number[1]) if number else 0, (member.count or 1) - 1)
            name = head if exact and rest else member.name(index)
            if member.inner is None:
                yield name
            elif exact or member.inner.select(rest):
                yield from (f"{name}/{inner}" for inner in member.inner.nearby_names(rest))


def _indices(text: str, count: int) -> Sequence[int] | None:
    if text == "*":
        return range(count)
    if match := _SLICE.fullmatch(text):
        start, stop, step = (int(piece) if piece else None for piece in match.groups())
        return range(count)[start:stop:step]
    pieces = text.split(",")
    if all(piece.isdigit() and len(piece) < 19 and int(piece) < count for piece in pieces):
        return tuple(map(int, pieces))
    return None


def join_path(instance: str, name: str) -> str:
    """Return the path of `name` inside an instance, whose own path is empty at the top level."""
    return f"{instance}/{name}" if instance else name

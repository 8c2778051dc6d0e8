"""Follows a generated thing by its role and ordinal, such as the 38th node, as its path changes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

import numpy as np

from designer.editing.references import append_rest, link_ends
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Ints
from designer.model.block_index import NODE, PREMISES, BlockIndex, ComponentRange, Member, join_path
from designer.model.design import Scope
from designer.topologies.builder import span

TRAY = "tray"
# What things are counted within, from the outside in, since growth must not move them out of it.
HOUSINGS = (*PREMISES, "rack")
_TO_LEAF = re.compile(r"(^|/|--)leaf[^/]*(--|:)")


def role_of(name: str) -> str:
    """Return what a generated component or block is: a part-filled `last-su` is a `su` too."""
    return name.removeprefix("last-")


@dataclass(frozen=True)
class _Reference:
    """A path, cut after its last step in a generated level."""

    selection: ComponentRange
    holder: str
    """The steps before that one."""
    indices: str
    """Such as `[0:4]`; `[*]` for all."""
    rest: str

    @property
    def role(self) -> str:
        return role_of(self.selection.steps[-1][0].id)


@dataclass
class Levels:
    """The generated levels at and below one block."""

    shape: BlockIndex
    generated: Collection[Scope]
    _numbers: dict[str, Ints] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.generated = list(self._around_nodes(self.shape))

    def _around_nodes(self, shape: BlockIndex) -> Iterator[Scope]:
        """What is inside a tray or a node, such as `node-b`, is known by its path in it."""
        yield shape.scope
        for member in shape.members.values():
            is_box = member.id.partition("-")[0] == NODE or member.id.endswith(TRAY)
            if member.inner and member.inner.scope in self.generated and not is_box:
                yield from self._around_nodes(member.inner)

    def homes(self, role: str) -> list[tuple[str, Member]]:
        """Return each declaration of a role, after the range of the instances that hold it."""
        return list(self._homes(self.shape, role, ""))

    def _homes(self, shape: BlockIndex, role: str, holder: str) -> Iterator[tuple[str, Member]]:
        for member in shape.members.values():
            if role_of(member.id) == role:
                yield holder, member
            elif member.inner and member.inner.scope in self.generated:
                yield from self._homes(member.inner, role, join_path(holder, _step(member, "[*]")))

    def numbers(self, role: str) -> Ints:
        """Return the slot or the instance number of each thing of a role, by its ordinal."""
        if role not in self._numbers:
            found = (self.shape.select(join_path(h, m.id)) for h, m in self.homes(role))
            each = [_numbers_of(selection) for selection in found if selection]
            self._numbers[role] = np.sort(np.concatenate([np.empty(0, np.int64), *each]))
        return self._numbers[role]

    def places(self, role: str) -> list[tuple[int, ...]]:
        """Return the site, building and rack of each thing of a role, and its ordinal there."""
        is_block = any(member.inner for _, member in self.homes(role))
        counts: dict[tuple[int, ...], Iterator[int]] = defaultdict(count)
        housings = (self._housing_of(own, is_block) for own in self.numbers(role).tolist())
        return [(*housing, next(counts[housing])) for housing in housings]

    def _housing_of(self, number: int, is_block: bool) -> tuple[int, ...]:
        shape, indices = self.shape, []
        for name in HOUSINGS:
            member, index = shape.members.get(name), 0
            if member and member.inner and member.slots_each:
                first = member.first_instance if is_block else member.first_slot
                each = member.instances_each if is_block else member.slots_each
                if 0 <= number - first < each * (member.count or 1):
                    index, number = divmod(number - first, each)
                    shape = member.inner
            indices.append(index)
        return tuple(indices)

    def ordinals(self, reference: _Reference) -> list[int]:
        found = self.numbers(reference.role).searchsorted(_numbers_of(reference.selection))
        return list(found.tolist())

    def read(self, text: str) -> _Reference | None:
        """Cut a path after its last step in a generated level."""
        steps, found = self.shape.full_path(text).split("/"), None
        for depth in range(1, len(steps) + 1):
            selection = self.shape.select("/".join(steps[:depth]))
            if selection is None or len(selection.steps) != depth:
                break
            indices = steps[depth - 1].removeprefix(selection.steps[-1][0].id) or "[*]"
            holder, rest = "/".join(steps[: depth - 1]), "/".join(steps[depth:])
            found = _Reference(selection, holder, indices, rest)
            if selection.inner is None or selection.inner.scope not in self.generated:
                break
        return found

    def spell(self, role: str, ordinals: Sequence[int]) -> list[str]:
        """Return paths and ranges for those of the ordinals that exist."""
        numbers, homes = self.numbers(role), self.homes(role)
        name = self.shape.instance_name if homes and homes[0][1].inner else self.shape.slot_name
        paths = [name(int(numbers[ordinal])) for ordinal in ordinals if ordinal != NONE]
        ranges = []
        for stem, run in groupby(paths, lambda path: re.sub(r"\[\d+\]$", "", path)):
            indices = [int(path[len(stem) + 1 : -1]) for path in run if path != stem]
            # No count is given, so that a range of some never turns into one of all.
            ranges.append(span(stem, indices, 0) if indices else stem)
        return ranges


def follow_in_place(before: Levels, after: Levels, role: str) -> list[int]:
    """Return the new ordinal of each thing of a role that stays in its housing; else NONE."""
    ordinals = {place: ordinal for ordinal, place in enumerate(after.places(role))}
    return [ordinals.get(place, NONE) for place in before.places(role)]


def follow(before: Levels, after: Levels, role: str) -> list[int]:
    """As `follow_in_place`, where what a housing has no room for takes the free places in turn."""
    stayed = follow_in_place(before, after, role)
    free = iter(sorted(set(range(len(after.numbers(role)))).difference(stayed)))
    return [next(free, NONE) if ordinal == NONE else ordinal for ordinal in stayed]


def _step(member: Member, indices: str) -> str:
    return member.id if member.count is None else member.id + indices


def _numbers_of(selection: ComponentRange) -> Ints:
    return selection.slots() if selection.inner is None else selection.instances()


@dataclass(frozen=True)
class Renaming:
    """Respells what one block names, for its regenerated self."""

    before: Levels
    after: Levels
    expand_after: Callable[[], Fabric] | None = None
    """Gives the regenerated block with its cables, without which a link keeps its type and leaf."""
    _followed: dict[str, list[int]] = field(default_factory=dict, init=False)

    def _ordinals(self, own: _Reference) -> list[int]:
        """Return the new ordinal of each thing that a reference names, or NONE."""
        if own.role not in self._followed:
            self._followed[own.role] = follow(self.before, self.after, own.role)
        return [self._followed[own.role][ordinal] for ordinal in self.before.ordinals(own)]

    def paths(self, texts: Sequence[str]) -> list[str]:
        """Return what some ranges become. Those that together mean all of a role still do."""
        references = [self.before.read(text) for text in texts]
        spelt: list[str] = []
        done: set[int] = set()
        for index, (text, own) in enumerate(zip(texts, references, strict=True)):
            if own is None:
                spelt.append(text)
            elif index not in done:
                alike = {
                    position: other.holder + other.selection.steps[-1][0].id
                    for position, other in enumerate(references)
                    if other
                    and (other.role, other.indices, other.rest) == (own.role, own.indices, own.rest)
                }
                if everywhere := self._everywhere(own, list(alike.values())):
                    done |= alike.keys()
                    is_same = self._homes(self.before, own) == self._homes(self.after, own)
                    spelt += [texts[position] for position in alike] if is_same else everywhere
                else:
                    spelt += self._by_ordinal(text, own)
        return spelt

    @staticmethod
    def _homes(levels: Levels, own: _Reference) -> list[str]:
        return [join_path(holder, _step(m, own.indices)) for holder, m in levels.homes(own.role)]

    def _everywhere(self, own: _Reference, named: list[str]) -> list[str]:
        """Respell all of a role, or the same few in every unit; else return nothing."""
        old, new = self.before.homes(own.role), self.after.homes(own.role)
        if sorted(named) != sorted(holder + member.id for holder, member in old):
            return []
        if own.indices != "[*]" and not all(holder for holder, _ in (*old, *new)):
            return []
        paths = self._homes(self.after, own)
        return [append_rest(path, own.rest) for path in paths if self.after.shape.select(path)]

    def _by_ordinal(self, text: str, own: _Reference) -> list[str]:
        ordinals, same = self._ordinals(own), self.after.read(text)
        # `node[2]` finds the third node of any cluster, but only the user writes it so in units.
        is_full = self.after.shape.full_path(text) == text
        may_stay = is_full or self.before.shape.full_path(text) != text
        if may_stay and same and same.role == own.role and self.after.ordinals(same) == ordinals:
            return [text]
        return [append_rest(path, own.rest) for path in self.after.spell(own.role, ordinals)]

    def ids(self, texts: Sequence[str]) -> list[str]:
        """As `paths`, where some may be the ids of links."""
        spelt: list[str] = []
        for are_links, run in groupby(texts, lambda text: bool(link_ends(self.before.shape, text))):
            alike = list(run)
            spelt += (
                [i for own in alike for i in self._link(own)] if are_links else self.paths(alike)
            )
        return spelt

    def _link(self, text: str) -> list[str]:
        a, b, tail = link_ends(self.before.shape, text) or ("", "", "")
        ends = self.one(a), self.one(b)
        spelt = [f"{x}--{y}{tail}" for x in ends[0] for y in ends[1]]
        if self.expand_after is None:
            return spelt
        fabric = self.expand_after()
        if spelt and len(fabric.find_links(spelt[0])):
            return spelt
        links = fabric.links
        rows = (fabric.find_components(end[0]) if end else () for end in ends)
        touches = [np.isin(links.a, own) | np.isin(links.b, own) for own in rows]
        found = list(map(fabric.link_id, np.flatnonzero(touches[0] & touches[1]).tolist()))
        roles = [own.role.partition("-")[0] for own in map(self.before.read, (a, b)) if own]
        if not found and sorted(roles) == ["leaf", NODE]:
            # A NIC's cable is the same cable, whichever leaf it goes to.
            of_nic = np.flatnonzero(touches[roles.index(NODE)]).tolist()
            found = list(filter(_TO_LEAF.search, map(fabric.link_id, of_nic)))
        cable = tail[tail.rindex("#") :] if "#" in tail else ""
        return [found[0] + cable] if len(found) == 1 else spelt

    def one(self, text: str) -> list[str]:
        """Return the new name of one thing, or nothing if it is gone."""
        own = self.before.read(text)
        return self._by_ordinal(text, own) if own else [text]

    def is_gone(self, text: str) -> bool:
        """Say whether nothing is left of what an id names."""
        spelt = self.ids([text])
        return not any(
            map(self.after.shape.select, spelt) if self.before.shape.select(text) else spelt
        )

    def loses_some(self, texts: Sequence[str]) -> bool:
        """Say whether ranges pick, one by one, anything that is gone."""
        paths = (text for text in texts if not link_ends(self.before.shape, text))
        return any(
            "*" not in own.holder + own.indices and NONE in self._ordinals(own)
            for own in filter(None, map(self.before.read, paths))
        )

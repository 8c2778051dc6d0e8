"""Keeps each host's name, and numbers new hosts on from the last."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice
from typing import NamedTuple

import numpy as np

from designer.editing.level import with_block
from designer.model.block_index import BlockIndex, Member, join_path
from designer.model.design import Design, Scope
from designer.model.hostlist import expand_hosts
from designer.model.wiring import Component
from designer.studies.regeneration.identity import HOUSINGS, Levels, Renaming, follow, role_of
from designer.studies.regeneration.matching import match_levels
from designer.studies.regeneration.merging import Dropped

_NUMBERED = re.compile(r"(.*?)([0-9]{1,17})([^0-9]*)", re.DOTALL)

_Kinds = dict[str, set[str]]


class _Carrier(NamedTuple):
    """A component in its block, and the instances that its names go to in the whole design."""

    scope: Scope
    item: Component
    hosts: list[int]


def carry_hostnames(
    ours: Design, design: Design, renaming: Renaming, dropped: list[Dropped]
) -> Design:
    """Deal the names on generated components out to the regenerated ones, host by host."""
    before, after = renaming.before, renaming.after
    named = [
        (scope, role_of(item.id))
        for scope in before.generated
        for item in ours.block(scope).components
        if item.hostnames and item.block
    ]
    done: set[str] = set()
    # The outermost statement wins, so it is carried last.
    for scope, role in sorted(dict.fromkeys(named), key=lambda pair: pair[0] is None):
        roles = [role], [role]
        if scope is None:
            roles = _akin(_kinds_held(ours, before), _kinds_held(design, after), role)
        if role in done:
            continue
        done.update(roles[0])
        old = [own for name in roles[0] for own in _carriers(ours, before, name)]
        new = [own for name in roles[1] for own in _carriers(design, after, name)]
        sizes = [[len(own.hosts) for own in side] for side in (old, new)]
        if any(own.item.hostnames for own in new) and sizes[0] == sizes[1]:
            continue
        if not new:
            dropped.append(Dropped(role, "the host names", "Their hosts are gone."))
            continue
        for (holder, item, _), names in zip(new, _deal(old, new, renaming, dropped), strict=True):
            components = tuple(
                own.model_copy(update={"hostnames": names or None}) if own.id == item.id else own
                for own in design.block(holder).components
            )
            design = with_block(design, holder, components=components)
    return design


def _akin(old: _Kinds, new: _Kinds, role: str) -> tuple[list[str], list[str]]:
    """Return the roles at the top level, before and after, that hold the same kinds of host."""
    kinds = old[role].union(*(held for held in new.values() if held & old[role]))
    if not kinds:
        return [role], [role]
    return [r for r in old if old[r] & kinds], [r for r in new if new[r] & kinds]


def _kinds_held(design: Design, levels: Levels) -> _Kinds:
    """Return the kinds of node or tray that each role at the top level is, or holds."""
    has_hosts = bool(_hosts(design, levels.shape))

    def kinds(member: Member) -> set[str]:
        if member.inner is None or (has_hosts and not _hosts(design, member.inner)):
            return set()
        inside = member.inner.members.values() if member.inner.scope in levels.generated else ()
        return {kind for own in inside for kind in kinds(own)} or {member.id}

    return {role_of(own.id): kinds(own) for own in levels.shape.members.values()}


def _carriers(design: Design, levels: Levels, role: str) -> Iterator[_Carrier]:
    for holder, member in levels.homes(role):
        holders = levels.shape.select(holder) if holder else None
        scope = holders.inner.scope if holders and holders.inner else None
        item = next(own for own in design.block(scope).components if own.id == member.id)
        copies = levels.shape.select(join_path(holder, member.id))
        if copies and member.inner:
            inside = _hosts(design, member.inner) or [0]
            yield _Carrier(scope, item, np.add.outer(copies.instances(), inside).ravel().tolist())


def _hosts(design: Design, shape: BlockIndex) -> list[int]:
    """Return the instance number of each host in a block, which may itself be one."""
    hosts = [0] if design.block(shape.scope).host else []
    for member in shape.members.values():
        inside = _hosts(design, member.inner) if member.inner else []
        for index in range(member.count or 1) if inside else ():
            hosts += (member.first_instance + index * member.instances_each + n for n in inside)
    return hosts


def _listed(item: Component) -> list[str]:
    stated = item.hostnames or ()
    return expand_hosts(stated) if isinstance(stated, str) else list(stated)


def _deal(
    old: list[_Carrier], new: list[_Carrier], renaming: Renaming, dropped: list[Dropped]
) -> Iterator[str | tuple[str, ...]]:
    """Yield the names for each new carrier. Spare names wait on the last, for hosts to come."""
    same = match_levels(renaming.before, renaming.after, follow).instance.tolist()
    had = {h: n for own in old for h, n in zip(own.hosts, _listed(own.item), strict=False) if n}
    spare = [name for own in old for name in _listed(own.item)[len(own.hosts) :]]
    hosts = sorted(host for own in new for host in own.hosts)
    remaining = {same[host] for own in old for host in own.hosts}.intersection(hosts)
    names = {same[host]: name for host, name in had.items() if same[host] in remaining}
    waiting = deque([name for host, name in had.items() if same[host] not in remaining] + spare)
    # Each building or rack may have a series of its own.
    housings = {_count_housings(levels) for levels in (renaming.before, renaming.after)}
    allowed = {1, *housings} if len(housings) == 1 else {1}
    is_complete = len(had) == sum(len(own.hosts) for own in old)
    series = _series([*had.values(), *spare], allowed) if is_complete else {}
    last = next(iter(had.values()), "")
    for host in hosts:
        if host not in remaining and (waiting or series):
            names[host] = waiting.popleft() if waiting else next(series[_stem(last)])
        last = names.get(host, last)
    if is_complete and len(names) < len(hosts):
        reason = "They are not one numbered series, so new hosts have none."
        dropped.append(Dropped(old[0].item.id, f"host names after {last}", reason))
    if series and not spare and _series(list(names.values()), allowed):
        waiting.clear()  # Counting on gives them back.
    written = {tuple(_listed(own.item)): own.item.hostnames for own in old if own.item.hostnames}
    is_pattern = any(isinstance(stated, str) for stated in written.values())
    for own in new:
        listed = [names.get(host, "") for host in own.hosts]
        listed += waiting if own is new[-1] else ()
        while listed and not listed[-1]:
            listed.pop()
        plain = _pattern(listed) if is_pattern and all(listed) else tuple(listed)
        yield written.get(tuple(listed)) or plain


def _count_housings(levels: Levels) -> int:
    return max(1, *(len(levels.numbers(role)) for role in HOUSINGS))


def _stem(name: str) -> str:
    match = _NUMBERED.fullmatch(name)
    return f"{match[1]} {match[3]}" if match else name


def _count_from(name: str) -> Iterator[str]:
    """Yield a name and, if it has a number, those that follow it."""
    yield name
    if match := _NUMBERED.fullmatch(name):
        stem, first, end = match.groups()
        yield from (f"{stem}{number:0{len(first)}}{end}" for number in count(int(first) + 1))


def _series(names: list[str], allowed: set[int]) -> dict[str, Iterator[str]]:
    """Return the names to come for each stem, if these are an allowed number of whole series."""
    series = {}
    for stem, run in groupby(sorted(names, key=lambda n: (_stem(n), len(n), n)), _stem):
        alike = list(run)
        series[stem] = _count_from(alike[0])
        if not _NUMBERED.fullmatch(alike[0]) or alike != list(islice(series[stem], len(alike))):
            return {}
    return series if len(series) in allowed else {}


def _pattern(names: Sequence[str]) -> str:
    runs: list[list[str]] = []
    coming: Iterator[str] = iter(())
    for name in names:
        if name != next(coming, None):
            runs.append([])
            coming = islice(_count_from(name), 1, None)
        runs[-1].append(name)
    items = []
    for run in runs:
        first, last = _NUMBERED.fullmatch(run[0]), _NUMBERED.fullmatch(run[-1])
        items += (
            [f"{first[1]}[{first[2]}-{last[2]}]{first[3]}"] if first and last and run[1:] else run
        )
    return ",".join(items)

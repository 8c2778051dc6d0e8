"""Keeps each host's name, and numbers new hosts on from the last."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from designer.editing.level import with_block
from designer.model.block_index import join_path
from designer.model.design import Design, Scope
from designer.model.hostlist import expand_hosts
from designer.model.wiring import Component
from designer.studies.regeneration.identity import Levels, Renaming, role_of
from designer.studies.regeneration.merging import Dropped

_NUMBERED = re.compile(r"(.*?)([0-9]{1,17})([^0-9]*)", re.DOTALL)

# A component in its block, and how many hosts it stands for in the whole design.
_Carrier = tuple[Scope, Component, int]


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
            host = _host_role(ours, before, role)
            roles = _holders(before, host), _holders(after, host)
        if roles[0][0] in done:
            continue
        done.update(roles[0])
        old = [own for name in roles[0] for own in _carriers(ours, before, name)]
        new = [own for name in roles[1] for own in _carriers(design, after, name)]
        if any(own.hostnames for _, own, _ in new) and [c[2] for c in old] == [c[2] for c in new]:
            continue
        if not new:
            dropped.append(Dropped(role, "the host names", "Their hosts are gone."))
        for (holder, item, _), names in zip(new, _deal(old, new, dropped), strict=True):
            components = tuple(
                own.model_copy(update={"hostnames": names or None}) if own.id == item.id else own
                for own in design.block(holder).components
            )
            design = with_block(design, holder, components=components)
    return design


def _host_role(design: Design, levels: Levels, role: str) -> str:
    """Return the role of the nodes or trays that are inside `role`, or that it is."""
    item = next(_carriers(design, levels, role))[1]
    while item.block and item.block in levels.generated and not design.blocks[item.block].host:
        inside = [own for own in design.blocks[item.block].components if own.block]
        if not inside:
            break
        item = max(inside, key=lambda own: _hosts(design, own) > 0)
    return role_of(item.id)


def _holders(levels: Levels, role: str) -> list[str]:
    """Return the roles at the top level that are, or hold, things of a role."""
    paths = (join_path(holder, member.id) for holder, member in levels.homes(role))
    return list(dict.fromkeys(role_of(re.split(r"[/\[]", path)[0]) for path in paths))


def _carriers(design: Design, levels: Levels, role: str) -> Iterator[_Carrier]:
    for holder, member in levels.homes(role):
        holders = levels.shape.select(holder) if holder else None
        scope = holders.inner.scope if holders and holders.inner else None
        item = next(own for own in design.block(scope).components if own.id == member.id)
        yield (
            scope,
            item,
            (holders.size if holders else 1) * (_hosts(design, item) or item.count or 1),
        )


def _hosts(design: Design, item: Component) -> int:
    if item.block is None:
        return 0
    block = design.blocks[item.block]
    return (item.count or 1) * (block.host + sum(_hosts(design, own) for own in block.components))


def _listed(item: Component) -> list[str]:
    stated = item.hostnames or ()
    return expand_hosts(stated) if isinstance(stated, str) else list(stated)


def _deal(
    old: list[_Carrier], new: list[_Carrier], dropped: list[Dropped]
) -> Iterator[str | tuple[str, ...]]:
    """Yield the names for each new carrier. Spare names wait on the last, for hosts to come."""
    names: list[str] = []
    for index, (_, item, hosts) in enumerate(old):
        if item.hostnames and len(names) < sum(own[2] for own in old[:index]):
            reason = "Hosts before these have no names, so these cannot be dealt out in order."
            dropped.append(Dropped(item.id, "the host names", reason))
        else:
            names += _listed(item)[: hosts if index < len(old) - 1 else None]
    had, wanted = sum(own[2] for own in old), sum(own[2] for own in new)
    if had <= len(names) < wanted or len(names) == had:
        counted_on = _count_on(names, wanted)
        if counted_on is None and wanted > had:
            reason = "They are not one numbered series, so new hosts have none."
            dropped.append(Dropped(old[0][1].id, f"host names after {names[-1]}", reason))
        names = counted_on or names
    written = {tuple(_listed(item)): item.hostnames for _, item, _ in old if item.hostnames}
    is_pattern = any(isinstance(stated, str) for stated in written.values())
    for index, (_, _, hosts) in enumerate(new):
        own = tuple(names[: hosts if index < len(new) - 1 else None])
        names = names[hosts:]
        yield written.get(own) or (_pattern(own) if is_pattern else own)


def _count_on(names: list[str], count: int) -> list[str] | None:
    """Return the first `count` names of the numbered series that the names are, if they are one."""
    match = _NUMBERED.fullmatch(names[0]) if names else None
    if match is None:
        return None
    stem, first, end = match.groups()
    series = [f"{stem}{int(first) + n:0{len(first)}}{end}" for n in range(max(count, len(names)))]
    return series[:count] if series[: len(names)] == names else None


def _pattern(names: Sequence[str]) -> str:
    items = []
    for _, run in groupby(names, lambda name: _NUMBERED.sub(r"\1 \3", name)):
        alike = list(run)
        first, last = _NUMBERED.fullmatch(alike[0]), _NUMBERED.fullmatch(alike[-1])
        if first and last and len(alike) > 1 and _count_on(alike, 1):
            alike = [f"{first[1]}[{first[2]}-{last[2]}]{first[3]}"]
        items += alike
    return ",".join(items)

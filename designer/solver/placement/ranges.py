"""Turns the names in a placement into numbers, and numbers back into the fewest names.

An *item* is a block instance, by its number, or a part, by its slot and numbered after.
"""

from collections.abc import Iterable

from designer.graph.arrays import Ints, concatenate_rows
from designer.model.block_index import BlockIndex, Member

_Path = tuple[tuple[Member, range], ...]


def select_items(shape: BlockIndex, names: Iterable[str]) -> Ints:
    """Return the items that some names or ranges stand for, in order."""
    found = filter(None, map(shape.select, names))
    return concatenate_rows(
        own.instances() if own.inner else shape.instances + own.slots() for own in found
    )


def name_items(shape: BlockIndex, items: Ints) -> tuple[str, ...]:
    """Return ranges that select exactly these items, in this order."""
    paths = [_path_to(shape, item) for item in items.tolist()]
    for depth in reversed(range(max(map(len, paths), default=0))):
        joined: list[_Path] = []
        for path in paths:
            both = _join(joined[-1], path, depth) if joined else None
            joined[len(joined) - bool(both) :] = [both or path]
        paths = joined
    return tuple("/".join(_step_name(*step) for step in path) for path in paths)


def name_item(shape: BlockIndex, item: int) -> str:
    """Return the id of one item."""
    is_part = item >= shape.instances
    return shape.slot_name(item - shape.instances) if is_part else shape.instance_name(item)


def _path_to(shape: BlockIndex, item: int) -> _Path:
    is_part = item >= shape.instances
    member, index, rest = (
        shape.member_at(item - shape.instances) if is_part else shape.member_around(item)
    )
    step = member, range(index, index + 1)
    if member.inner is None or not (is_part or rest):
        return (step,)
    return step, *_path_to(member.inner, member.inner.instances + rest if is_part else rest)


def _join(first: _Path, second: _Path, depth: int) -> _Path | None:
    """Return one path for two that differ only in that one goes on from the other at `depth`."""
    if len(first) != len(second) or depth >= len(first):
        return None
    for at, ((member, own), (other, next_own)) in enumerate(zip(first, second, strict=True)):
        if member is not other or (own.stop != next_own.start if at == depth else own != next_own):
            return None
    member, own = first[depth]
    return (*first[:depth], (member, range(own.start, second[depth][1].stop)), *first[depth + 1 :])


def _step_name(member: Member, indices: range) -> str:
    if len(indices) == member.count:
        return f"{member.id}[*]"
    if len(indices) == 1:
        return member.name(indices.start)
    return f"{member.id}[{indices.start}:{indices.stop}]"

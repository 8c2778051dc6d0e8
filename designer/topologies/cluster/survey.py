"""Lists the parts of one node, with their paths and what they are linked by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from designer.model.base import Role
from designer.model.block_index import BlockIndex, ComponentRange, Member, join_path
from designer.model.design import Block, Design, Scope
from designer.model.errors import InputError
from designer.model.structure import check_structure, selections
from designer.model.wiring import Patch
from designer.topologies.builder import span

MAX_PARTS = 20_000

Step = tuple[Member, int]


@dataclass(frozen=True)
class NodeDevice:
    """One part of a node."""

    steps: tuple[Step, ...]
    part: str
    role: Role | None
    link_types: frozenset[str] = frozenset()
    host_depth: int = 0
    """How many of its steps lead to the host that it is in."""

    @property
    def path(self) -> str:
        return _path(self.steps)

    @property
    def host(self) -> str:
        return _path(self.steps[: self.host_depth])

    @property
    def path_in_host(self) -> str:
        return _path(self.steps[self.host_depth :])


def _path(steps: Iterable[Step]) -> str:
    return "/".join(member.name(index) for member, index in steps)


def survey(node: Design) -> list[NodeDevice]:
    """Return a node's parts in expansion order, as its patches leave them."""
    shapes = check_structure(node)
    if shapes[None].slots > MAX_PARTS:
        cause = f"the node has {shapes[None].slots:,} parts, past the limit of {MAX_PARTS:,}."
        raise InputError(cause, "Use one server or one rack as the node.", "node")
    return list(_devices(node, shapes, None).values())


def _devices(node: Design, shapes: dict[Scope, BlockIndex], scope: Scope) -> dict[int, NodeDevice]:
    block, shape = node.block(scope), shapes[scope]
    found: dict[int, NodeDevice] = {}
    for item in block.components:
        member = shape.members[item.id]
        inside = _devices(node, shapes, item.block) if item.block else {}
        if item.part:
            inside = {0: NodeDevice((), item.part, item.role)}
        is_host = item.block is not None and node.blocks[item.block].host
        for index in range(item.count or 1):
            for slot, device in inside.items():
                depth = device.host_depth + 1 if device.host_depth else int(is_host)
                found[member.first_slot + index * member.slots_each + slot] = replace(
                    device, steps=((member, index), *device.steps), host_depth=depth
                )
    for patch in block.patches:
        _apply(patch, shape, found)
    for slot, type_id in _link_ends(block, shape):
        if slot in found:
            found[slot] = replace(found[slot], link_types=found[slot].link_types | {type_id})
    return found


def _apply(patch: Patch, shape: BlockIndex, found: dict[int, NodeDevice]) -> None:
    for item in patch.add_components:
        member = shape.members.get(join_path(patch.target, item.id))
        if member is not None and item.part is not None:
            found[member.first_slot] = NodeDevice(((member, 0),), item.part, item.role)
    for slot in _slots(shape.select(patch.target)) & found.keys():
        if patch.remove:
            del found[slot]
        elif patch.set is not None:
            old = found[slot]
            found[slot] = replace(
                old, part=patch.set.part or old.part, role=patch.set.role or old.role
            )


def _slots(selection: ComponentRange | None) -> set[int]:
    if selection is None:
        return set()
    width = 1 if selection.inner is None else selection.inner.slots
    return {first + offset for first in selection.slots().tolist() for offset in range(width)}


def _link_ends(block: Block, shape: BlockIndex) -> Iterator[tuple[int, str]]:
    ends = [(end, r.type) for r in block.wiring for end in (r.sources, r.targets or ())]
    ends += [(link.between, link.type) for link in block.links]
    for selector, type_id in ends:
        for selection in selections(shape, selector):
            yield from ((slot, type_id) for slot in _slots(selection))
    for patch in block.patches:
        for link in patch.add_links:
            for end in link.between:
                slots = _slots(shape.select(join_path(patch.target, end)))
                yield from ((slot, link.type) for slot in slots)


def ranges(devices: Iterable[NodeDevice]) -> tuple[str, ...]:
    """Return a few ranges, such as `tray[*]/nic[0]`, that stand for exactly these devices."""
    return tuple(_ranges([device.steps for device in devices]))


def _ranges(paths: list[tuple[Step, ...]]) -> Iterator[str]:
    members = {path[0][0].id: path[0][0] for path in paths}
    tails: dict[tuple[str, int], list[tuple[Step, ...]]] = defaultdict(list)
    for (member, index), *tail in paths:
        tails[member.id, index].append(tuple(tail))
    alike: dict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
    for (name, index), inside in tails.items():
        alike[name, tuple(_ranges(inside)) if inside[0] else ()].append(index)
    for (name, inner), indices in alike.items():
        count = members[name].count
        head = name if count is None else span(name, indices, count)
        yield from ([f"{head}/{tail}" for tail in inner] or [head])

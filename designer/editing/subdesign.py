"""Separates some components from the rest of their block, for copying or for making a block."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from designer.editing.deleting import whole_members
from designer.editing.level import (
    EditScope,
    claim_ids,
    contents_of,
    with_block,
)
from designer.editing.references import append_rest, link_ends, respelt
from designer.fabric.expand import expand
from designer.fabric.netlist import Netlist
from designer.model.block_index import BlockIndex, Member
from designer.model.design import Block, Design, Scope
from designer.model.errors import InputError
from designer.model.hostlist import expand_hosts
from designer.model.wiring import Cabling, Component, Link, WiringRule, texts_of


@dataclass(frozen=True)
class Parted:
    """A block's contents, divided between some of its members and the rest."""

    design: Design
    """The same hardware, rewritten so that the division is clean."""
    inside: Block
    outside: Block
    """With the links that cross."""


def part_off(level: EditScope, ids: Sequence[str]) -> Parted:
    """Divide the block in view between the named components and the rest."""
    level = EditScope(level.fabric, level.instance)
    found = [pair for pair in map(level.member, ids) if pair]
    if not found:
        raise InputError("no component of this block is selected.", "Select some parts first.")
    design, chosen = level.design, set(whole_members(level, ids))
    for member_id in dict.fromkeys(member.id for member, _ in found if member.id not in chosen):
        design, singles = split_count(design, level.scope, member_id)
        chosen.update(singles[index] for member, index in found if member.id == member_id)
    netlist = expand(design, level.scope).netlist
    design = _with_mixed_rules_written_out(design, netlist, chosen)
    block, shape = design.block(level.scope), netlist.shape

    def within(texts: Iterable[str]) -> bool:
        return all(first_member(shape, text) in chosen for text in texts)

    own_ids = {link.id for link in block.links if link.id and within(link.between)}

    def is_inside(item: object) -> bool:
        if isinstance(item, Component):
            return item.id in chosen
        if isinstance(item, Link):
            return within(item.between)
        if isinstance(item, WiringRule):
            return within(texts_of(item.sources) + texts_of(item.targets))
        target = getattr(item, "target", "")
        ends = link_ends(shape, target)
        return target.partition("#")[0] in own_ids or within(ends[:2] if ends else [target])

    def half(inside: bool) -> Block:
        contents = contents_of(block).items()
        kept = {key: tuple(i for i in items if is_inside(i) == inside) for key, items in contents}
        return block.model_copy(update=kept)

    return Parted(design, half(inside=True), half(inside=False))


def first_member(shape: BlockIndex, text: str) -> str | None:
    """Return the id of the member of a shape that a path, or a link's own id, lies in."""
    instance = text.rpartition("/")[0]
    selection = (shape.select(instance) if instance else None) or shape.select(text)
    return selection.steps[0][0].id if selection else None


def split_count(design: Design, scope: Scope, member_id: str) -> tuple[Design, list[str]]:
    """Write a counted component as single ones, gpu0, gpu1, ..., and return their ids."""
    components = design.block(scope).components
    position = next(i for i, item in enumerate(components) if item.id == member_id)
    counted, taken = components[position], {item.id for item in components}
    ids = list(claim_ids(map(str, range(counted.count or 1)), taken, member_id).values())

    def spell(member: Member, indices: Sequence[int], rest: str) -> list[str] | None:
        return (
            [append_rest(ids[index], rest) for index in indices] if member.id == member_id else None
        )

    stated = counted.hostnames or ()
    names = expand_hosts(stated) if isinstance(stated, str) else list(stated)
    each = _hosts_in(design, counted) or 1
    hostnames = (tuple(names[i * each :][:each]) or None for i in range(len(ids)))
    singles = (
        counted.model_copy(update={"id": new_id, "count": None, "hostnames": own})
        for new_id, own in zip(ids, hostnames, strict=True)
    )
    components = (*components[:position], *singles, *components[position + 1 :])
    return with_block(respelt(design, scope, spell), scope, components=components), ids


def _hosts_in(design: Design, component: Component) -> int:
    if component.block is None:
        return 0
    block = design.blocks[component.block]
    return block.host + sum(
        (item.count or 1) * _hosts_in(design, item) for item in block.components
    )


def _with_mixed_rules_written_out(design: Design, netlist: Netlist, chosen: set[str]) -> Design:
    """Turn into plain links each rule that joins chosen parts to each other and also others."""
    shape, rows, block = netlist.shape, netlist.links, design.block(netlist.shape.scope)
    inside = np.zeros(shape.slots, bool)
    for member in map(shape.members.__getitem__, chosen):
        inside[member.first_slot :][: member.slots_each * (member.count or 1)] = True
    rules, links = [], []
    for index, origin in enumerate(netlist.specs.link_origins):
        if origin.scope != shape.scope or origin.keys[0] != "wiring":
            continue
        made = np.flatnonzero((rows.declared == index) & (rows.declared_count > 0))
        rule = block.wiring[int(origin.keys[1])]
        texts = texts_of(rule.sources) + texts_of(rule.targets)
        whole = all(first_member(shape, text) in chosen for text in texts)
        if not whole and (inside[rows.a[made]] & inside[rows.b[made]]).any():
            cabling = {key: getattr(rule, key) for key in Cabling.model_fields}
            for row in made.tolist():
                between = shape.slot_name(int(rows.a[row])), shape.slot_name(int(rows.b[row]))
                links.append(
                    Link(between=between, **cabling | {"count": int(rows.declared_count[row])})
                )
            rules.append(rule)
    wiring = tuple(rule for rule in block.wiring if not any(rule is done for done in rules))
    return with_block(design, shape.scope, wiring=wiring, links=(*links, *block.links))

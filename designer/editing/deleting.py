"""Deletes components and links so that nothing else is rewired."""

from collections.abc import Sequence

import numpy as np

from designer.editing.dangling import drop_dangling
from designer.editing.level import EditScope
from designer.editing.patches import with_patches
from designer.editing.port_assignment import with_ports_kept
from designer.graph.arrays import Bools
from designer.model.block_index import Member
from designer.model.design import Design, Scope
from designer.model.edits import Drop, Edit, KeyPath, apply_unchecked, difference
from designer.model.structure import check_structure
from designer.model.wiring import WiringRule, texts_of


def delete(level: EditScope, ids: Sequence[str]) -> Edit:
    """Delete components, block instances, links or cables.

    What is written in this block alone is struck out. One of a counted component, or one link of
    a rule, is removed by a patch.
    """
    fabric, links = level.fabric, level.fabric.links
    names = [i for i in ids if fabric.netlist.shape.select(i) is not None]
    gone = np.zeros(fabric.size, bool)
    for name in names:
        gone[fabric.find_components(name)] = True
    lost = gone[links.a] | gone[links.b]
    link_rows = {i: fabric.find_links(i) for i in ids if i not in names}
    link_rows = {i: rows for i, rows in link_rows.items() if len(rows) and not lost[rows].all()}
    struck, patched = _component_removals(level, names)
    for link_id, rows in link_rows.items():
        bundle = fabric.link_ids.bundle_of(links.row[rows[0]])
        lost[rows] |= fabric.link_ids.find(link_id) == (bundle, None)
    for link_id, rows in link_rows.items():
        here = level.for_link(rows[0])
        if _can_strike_link(here, int(rows[0]), lost):
            struck.add(fabric.link_origin(rows[0]).path)
        else:
            patched.append((here.scope, here.local(link_id)))
    # Later list items go first, so that the paths of earlier ones hold.
    drops = tuple(
        map(Drop, sorted(struck, key=lambda p: [(str(type(k)), k) for k in p], reverse=True))
    )
    design = apply_unchecked(level.design, drops)
    for scope in dict.fromkeys(scope for scope, _ in patched):
        removal = {"remove": True, "fail": False, "set": {}}
        design = with_patches(design, scope, {t: removal for s, t in patched if s == scope})
    design = drop_dangling(fabric, design) if struck else design
    changed = np.concatenate([np.flatnonzero(lost), *link_rows.values()])
    ends = np.union1d(links.a[changed], links.b[changed])
    design = with_ports_kept(fabric, design, fabric.component_ids(ends[~gone[ends]]))
    return difference(level.design, design, f"Delete {ids[0]}" if len(ids) == 1 else "Delete")


def whole_members(level: EditScope, names: Sequence[str]) -> dict[str, Member]:
    """Return the members of the block of which every remaining instance is named."""
    chosen: dict[str, tuple[Member, set[int]]] = {}
    for member, index in filter(None, map(level.member, names)):
        chosen.setdefault(member.id, (member, set()))[1].add(index)
    removed = {patch.target for patch in level.block.patches if patch.remove}
    return {
        member.id: member
        for member, indices in chosen.values()
        if all(i in indices or member.name(i) in removed for i in range(member.count or 1))
    }


def declaration_paths(level: EditScope) -> dict[str, KeyPath]:
    """Return where each member of the block is written, a patch's additions included."""
    paths = {item.id: level.path("components", i) for i, item in enumerate(level.block.components)}
    for number, patch in enumerate(level.block.patches):
        for index, item in enumerate(patch.add_components):
            paths[f"{patch.target}/{item.id}"] = level.path(
                "patches", number, "add_components", index
            )
    return paths


def _component_removals(
    level: EditScope, names: list[str]
) -> tuple[set[KeyPath], list[tuple[Scope, str]]]:
    whole = set(whole_members(level, names))
    while needed := _needed_by_rules(level.design, level.scope, whole):
        whole -= needed
    paths = declaration_paths(level)
    patched: list[tuple[Scope, str]] = []
    for name in names:
        found = level.member(name)
        if found is None or found[0].id not in whole:
            patched.append((level.scope, level.local(name)) if level.holds(name) else (None, name))
    return {paths[member_id] for member_id in whole}, patched


def _needed_by_rules(design: Design, changed: Scope, members: set[str]) -> set[str]:
    """Return the members whose absence would shift a rule's remaining links."""
    needed: set[str] = set()
    shapes = check_structure(design) if members else {}
    for scope, shape in shapes.items():
        for rule in design.block(scope).wiring:
            sides = []
            for selector in (rule.sources, rule.targets):
                through = []
                for text in texts_of(selector):
                    selection, holder, hit = shape.select(text), shape.scope, None
                    for member, _ in selection.steps if selection else ():
                        hit = member.id if holder == changed and member.id in members else hit
                        holder = member.inner.scope if member.inner else None
                    through.append(hit)
                sides.append(through)
            if not _survives_losing(rule, sides):
                needed.update(hit for side in sides for hit in side if hit)
    return needed


def _survives_losing(rule: WiringRule, sides: list[list[str | None]]) -> bool:
    order_is_irrelevant = rule.pattern in ("each-to-each", "mesh") and rule.groups == 1
    return order_is_irrelevant or any(side and all(side) for side in sides)


def _can_strike_link(level: EditScope, link: int, lost: Bools) -> bool:
    fabric, links = level.fabric, level.fabric.links
    origin = fabric.link_origin(link)
    if origin.scope != level.scope:
        return False
    declared = fabric.netlist.links.declared[links.row]
    siblings = (declared == declared[link]) & (links.owner == links.owner[link])
    # A later bundle of the same ends and type would take over this one's id.
    has_twin = fabric.link_ids.find(f"{fabric.link_id(link).partition('~')[0]}~2") is not None
    return bool(lost[siblings].all()) and not has_twin

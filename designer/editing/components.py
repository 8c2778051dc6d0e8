"""Adds, renames, counts, changes and swaps components."""

from collections.abc import Sequence
from typing import Any

from designer.editing.dangling import drop_dangling
from designer.editing.deleting import declaration_paths, whole_members
from designer.editing.level import EditScope, Made, fresh_id, steps_to_set
from designer.editing.links import retype_links
from designer.editing.patches import with_additions, with_patches
from designer.editing.references import append_rest, renaming, respelt
from designer.model.block_index import Member
from designer.model.design import scope_path
from designer.model.edits import (
    Edit,
    Extend,
    KeyPath,
    Put,
    Step,
    apply_edit,
    apply_unchecked,
    difference,
)
from designer.model.errors import InputError
from designer.model.wiring import Changes, Component

Point = tuple[float, float]


def add_part(level: EditScope, part_id: str, at: Point | None = None) -> Made:
    """Add one part to the block in view, named for its kind: gpu0, gpu1, ..."""
    part = level.fabric.catalog.part(part_id)
    stem = "part" if part.kind in (None, "other") else str(part.kind)
    name = fresh_id(stem, taken_ids(level), numbered=True)
    return _add(level, Component(id=name, part=part_id), at, f"Add {part.name or part_id}")


def add_block(level: EditScope, block: str, at: Point | None = None) -> Made:
    """Add one instance of a block that the design defines."""
    level.require_whole_block("hold another block")
    component = Component(id=fresh_id(block, taken_ids(level)), block=block)
    return _add(level, component, at, f"Add {block}")


def taken_ids(level: EditScope) -> set[str]:
    """Return the ids in use in the block in view, with those that patches add to instances."""
    patches = (patch for _, block in level.design.scopes() for patch in block.patches)
    added = (item.id for patch in patches for item in patch.add_components)
    links = (link.id for link in level.design.block(level.viewed.scope).links if link.id)
    return {*level.viewed.members, *added, *links}


def _add(level: EditScope, component: Component, at: Point | None, label: str) -> Made:
    if level.alone and level.instance:
        design = with_additions(level.design, level.instance, (component,))
        edit = difference(level.design, design, label)
    else:
        edit = Edit(label, (Extend(level.path("components"), (component,)),))
    if at is not None:
        edit = edit.then(
            Put((*scope_path(level.viewed.scope), "layout", "positions", component.id), at)
        )
    return Made(edit, (level.full(component.id),))


def _member_of(level: EditScope, full_id: str, action: str) -> tuple[Member, int]:
    found = level.member(full_id)
    if found is None:
        level.require_whole_block(action)
        raise InputError(f"{full_id} is not in the block in view.", "Enter its block first.")
    return found


def rename(level: EditScope, full_id: str, new_id: str) -> Made:
    """Rename a component, with all of its count, and everything that refers to it."""
    member, index = _member_of(level, full_id, "rename a part")
    new_id = new_id.strip()
    if member.count is not None:
        new_id = new_id.removesuffix(f"[{index}]")
    path = declaration_paths(level)[member.id]
    spelt = f"{member.id.rpartition('/')[0]}/{new_id}" if "add_components" in path else new_id
    if spelt != member.id and new_id in taken_ids(level):
        raise InputError(f'"{new_id}" is already used here.', "Choose another name.")
    design = respelt(level.design, level.scope, renaming({member.id: spelt}))
    design = apply_edit(design, Edit("", (Put((*path, "id"), new_id),)))
    name = new_id if member.count is None else f"{new_id}[{index}]"
    return Made(difference(level.design, design, f"Rename {member.id}"), (level.full(name),))


def set_count(level: EditScope, full_id: str, count: int) -> Made:
    """Set how many times a part or block is used. Wiring rules over all of them follow."""
    level.require_whole_block("change a count")
    member, _ = _member_of(level, full_id, "change a count")
    design = level.design
    if member.count is None:

        def spell(other: Member, _: Sequence[int], rest: str) -> list[str] | None:
            return [append_rest(f"{member.id}[0]", rest)] if other.id == member.id else None

        design = respelt(design, level.scope, spell)
    step = Put((*declaration_paths(level)[member.id], "count"), count)
    design = drop_dangling(level.fabric, apply_unchecked(design, (step,)))
    ids = tuple(level.full(f"{member.id}[{index}]") for index in range(count))
    return Made(difference(level.design, design, f"Use {member.id} {count} times"), ids)


def set_components(level: EditScope, ids: Sequence[str], **changes: Any) -> Edit:
    """Set keys of components (None for the default): where they are written if all of their count
    is chosen, otherwise by patches."""
    whole, paths = whole_members(level, ids), declaration_paths(level)
    steps: dict[KeyPath, Step] = {}
    patches: dict[Any, dict[str, Any]] = {}
    patched = {patch.target for patch in level.block.patches if patch.set}
    patchable = changes.keys() <= Changes.model_fields.keys()
    for full_id in ids:
        found = level.member(full_id)
        here = level if level.holds(full_id) else level.at_top()
        if found and (found[0].id in whole or not patchable):
            steps |= steps_to_set(paths[found[0].id], changes)
            if patchable and here.local(full_id) in patched:
                patches.setdefault(here.scope, {})[here.local(full_id)] = {
                    "set": dict.fromkeys(changes)
                }
        else:
            patches.setdefault(here.scope, {})[here.local(full_id)] = {"set": changes}
    design = apply_unchecked(level.design, tuple(steps.values()))
    for scope, by_target in patches.items():
        design = with_patches(design, scope, by_target)
    return difference(level.design, design, f"Change {ids[0]}" if len(ids) == 1 else "Change parts")


def swap_part(level: EditScope, ids: Sequence[str], part_id: str) -> Edit:
    """Replace parts with another, moving their links to the generation that both ends then share.

    A link that fits no longer stays as drawn, with a finding, until its other end is swapped too.
    """
    after = level.after(apply_edit(level.design, set_components(level, ids, part=part_id)))
    name = after.fabric.catalog.part(part_id).name or part_id
    return difference(level.design, retype_links(level.fabric, after), f"Swap for {name}")

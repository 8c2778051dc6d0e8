"""Writes patches, keeping one for each target."""

from collections.abc import Iterable, Mapping
from typing import Any

from designer.editing.level import Level, with_block
from designer.model.design import Design, Scope
from designer.model.edits import Edit, difference
from designer.model.validation import validate
from designer.model.wiring import Changes, Component, Patch


def with_patches(design: Design, scope: Scope, changes: Mapping[str, Mapping[str, Any]]) -> Design:
    """Merge patch keys, by target, into a block's patches, dropping any that then says nothing."""
    if not changes:
        return design
    patches = list(design.block(scope).patches)
    positions = {patch.target: index for index, patch in enumerate(patches)}
    for target, keys in changes.items():
        if target not in positions:
            positions[target] = len(patches)
            patches.append(Patch(target=target))
        old = patches[positions[target]]
        merged = dict(old) | dict(keys)
        if "set" in keys:
            values = {k: v for k, v in (dict(old.set or ()) | keys["set"]).items() if v is not None}
            merged["set"] = validate(Changes, values) if values else None
        patches[positions[target]] = validate(Patch, merged)
    kept = tuple(patch for patch in patches if patch != Patch(target=patch.target))
    return with_block(design, scope, patches=kept)


def with_additions(design: Design, instance: str, parts: tuple[Component, ...]) -> Design:
    """Add single parts to one block instance."""
    earlier = {patch.target: patch.add_components for patch in design.patches}.get(instance, ())
    return with_patches(design, None, {instance: {"add_components": earlier + parts}})


def set_failed(level: Level, ids: Iterable[str], failed: bool = True) -> Edit:
    """Fail or restore components, block instances, links or cables.

    A failure is always of the one thing named, even while all instances are being edited.
    """
    ids = list(ids)
    design = with_patches(level.design, None, {target: {"fail": failed} for target in ids})
    if not failed:
        design = with_patches(design, level.scope, {level.local(i): {"fail": False} for i in ids})
    return difference(level.design, design, "Fail" if failed else "Restore")

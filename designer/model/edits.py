"""Edits: the one way in which a design changes. An edit is data, so it can be sent and stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from designer.model.design import Design
from designer.model.errors import InputError, place_text, suggest
from designer.model.structure import check_structure
from designer.model.validation import validate

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Put:
    """Set the value (a record or JSON data) at a path such as `("links", 3, "count")`."""

    path: KeyPath
    value: Any


@dataclass(frozen=True)
class Drop:
    """Remove a list item or a named entry, or put a key back to its default."""

    path: KeyPath


@dataclass(frozen=True)
class Extend:
    """Add items to the end of a list."""

    path: KeyPath
    values: tuple[Any, ...]


Step = Put | Drop | Extend


@dataclass(frozen=True)
class Edit:
    """One undoable change, named as a menu would name it. Its steps apply in order."""

    label: str
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> "Edit":
        """Return this edit with more steps."""
        return Edit(self.label, (*self.steps, *steps))


def apply_edit(design: Design, edit: Edit) -> Design:
    """Return the edited design, which shares all that is unchanged with the old one.

    Raises InputError if the result could not be opened from a file.
    """
    design = apply_unchecked(design, edit.steps)
    if not all(is_layout_path(step.path) for step in edit.steps):
        check_structure(design)
    return design


def apply_unchecked(design: Design, steps: Sequence[Step]) -> Design:
    """Apply steps without checking that names still resolve, for an edit that is half built."""
    for step in steps:
        design = _apply_step(design, step, 0)
    return design


def is_layout_path(path: KeyPath) -> bool:
    """Say whether a path leads into a canvas layout, where no change can affect a metric."""
    inside = path[2:] if path[:1] == ("blocks",) else path
    return inside[:1] == ("layout",)


def value_at(design: Design, path: KeyPath) -> Any:
    """Return the value at a path."""
    value: Any = design
    for depth in range(len(path)):
        value = _child(value, path[: depth + 1])
    return value


def difference(before: Design, after: Design, label: str) -> Edit:
    """Return the edit that turns one design into another."""
    changed = (key for key in Design.model_fields if getattr(before, key) != getattr(after, key))
    return Edit(label, tuple(Put((key,), getattr(after, key)) for key in changed))


def _child(value: Any, path: KeyPath) -> Any:
    key = path[-1]
    keys: Sequence[str | int] = ()
    if isinstance(value, BaseModel):
        keys = list(type(value).model_fields)
        if key in keys:
            return getattr(value, str(key))
    elif isinstance(value, dict):
        if key in value:
            return value[key]
        keys = list(value)
    elif isinstance(value, tuple) and isinstance(key, int) and 0 <= key < len(value):
        return value[key]
    fix = suggest(str(key), map(str, keys))
    raise InputError("there is nothing at this place in the design.", fix, place_text(path))


def _apply_step(value: Any, step: Step, depth: int) -> Any:
    if depth == len(step.path):
        if isinstance(step, Extend):
            return (*(value or ()), *step.values)
        return step.value if isinstance(step, Put) else None
    key, is_last = step.path[depth], depth == len(step.path) - 1
    if value is None and isinstance(key, str):
        value = {}
    creates = isinstance(value, dict) and key not in value and not isinstance(step, Drop)
    child = None if creates else _child(value, step.path[: depth + 1])
    replacement = (
        {} if is_last and isinstance(step, Drop) else {key: _apply_step(child, step, depth + 1)}
    )
    if isinstance(value, tuple) and isinstance(key, int):
        return (*value[:key], *replacement.values(), *value[key + 1 :])
    if isinstance(value, BaseModel):
        fields = {name: getattr(value, name) for name in value.model_fields_set if name != key}
        return validate(type(value), fields | replacement, step.path[:depth])
    return value | replacement if replacement else {k: v for k, v in value.items() if k != key}

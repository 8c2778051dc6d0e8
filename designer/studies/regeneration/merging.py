"""Three-way merges of plain values.

Here and in the rest of the folder, `base` is what the recipe gives as it stands, `theirs` what it
gives with the changes, and `ours` the design. What the user did is ours less base.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

T = TypeVar("T")


@dataclass(frozen=True)
class Dropped:
    """Something that the user did, which does not apply to the regenerated hardware."""

    where: str
    what: str
    reason: str

    def __str__(self) -> str:
        return f"Dropped ({self.where}): {self.what}. {self.reason}"


def merge_values(base: Any, ours: Any, theirs: Any) -> Any:
    """Merge records key by key and lists item by item. Where both changed a value, ours wins."""
    if ours == base:
        return theirs
    if theirs == base:
        return ours
    if isinstance(ours, BaseModel) and type(ours) is type(base) is type(theirs):
        merged = {k: merge_values(getattr(base, k), v, getattr(theirs, k)) for k, v in ours}
        return ours.model_copy(update={k: v for k, v in merged.items() if v != getattr(ours, k)})
    if all(isinstance(value, dict) for value in (base, ours, theirs)):
        return merge_tables(base, ours, theirs)
    return ours


def merge_tables(
    base: Mapping[Any, T], ours: Mapping[Any, T], theirs: Mapping[Any, T]
) -> dict[Any, T]:
    """Merge by key, in our order. An entry of the generator's goes when the generator drops it."""
    keys = [key for key in ours if key in theirs or key not in base]
    position = 0
    for key in theirs:
        if key in ours:
            position = keys.index(key) + 1
        elif key not in base:
            keys.insert(position, key)
            position += 1
    return {
        key: merge_values(base.get(key), ours[key], theirs[key])
        if key in ours and key in theirs
        else (ours if key in ours else theirs)[key]
        for key in keys
    }


def merge_lists(base: Sequence[T], ours: Sequence[T], theirs: Sequence[T]) -> tuple[T, ...]:
    """Merge lists whose items are added or deleted whole."""
    tables = ({repr(item): item for item in items} for items in (base, ours, theirs))
    return tuple(merge_tables(*tables).values())

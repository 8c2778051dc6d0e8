"""The searches that several studies share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def pareto_front(items: Iterable[T], costs: Callable[[T], tuple[float, float]]) -> list[T]:
    """Return the items that no other beats on both of two costs, by rising first cost.

    Items that tie on both are all kept.
    """
    front: list[T] = []
    for item in sorted(items, key=costs):
        if not front or costs(item)[1] < costs(front[-1])[1] or costs(item) == costs(front[-1]):
            front.append(item)
    return front


def find_boundary(
    good: T, bad: T, between: Callable[[T, T], T | None], holds: Callable[[T], bool]
) -> tuple[T, T]:
    """Close in on where `holds` stops being true, until `between` has nothing more to try."""
    while (middle := between(good, bad)) is not None:
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good, bad

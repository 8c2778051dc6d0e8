"""The searches that several studies share."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from designer.graph.arrays import Floats, Ints

T = TypeVar("T")


def pareto_front(first: Floats, second: Floats, margin: float = 0.0) -> Ints:
    """Return the points that no other beats on both of two costs, by rising first cost.

    Of a tie, the first stays. A point must gain more than the share `margin` in its second cost.
    """
    order = np.lexsort((second, first))
    least = np.minimum.accumulate(second[order])[:-1]
    is_kept = np.ones(len(order), bool)
    is_kept[1:] = second[order[1:]] < least * (1 - margin * np.sign(least))
    front: Ints = order[is_kept]
    return front


def find_boundary(
    good: T, bad: T, between: Callable[[T, T], T | None], holds: Callable[[T], bool]
) -> tuple[T, T]:
    """Close in on where `holds` stops being true, until `between` has nothing more to try."""
    while (middle := between(good, bad)) is not None:
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good, bad

"""Array types and small array helpers."""

from collections.abc import Iterable
from hashlib import sha1
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

# Looking up every end costs about as much as comparing them all with this many.
_FEW_NODES = 6
# Many passes over few rows at a time stay in the processor's cache.
ROWS_IN_CACHE = 1 << 15
# Up to here, copying two arrays to compare them is quicker than calling numpy.
_FEW_BYTES = 1 << 15


def concatenate_rows(pieces: Iterable[Ints]) -> Ints:
    """Join arrays of rows, of which there may be none."""
    return np.concatenate([np.empty(0, np.int64), *pieces])


def concatenate_ranges(starts: Ints, sizes: Ints) -> Ints:
    """Return so many consecutive numbers from each start in turn."""
    numbers: Ints = (starts - sizes.cumsum() + sizes).repeat(sizes)
    numbers += np.arange(len(numbers))
    return numbers


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """Return the sorted distinct non-negative keys, and each key's position among them."""
    span = int(keys.max(initial=0)) + 1
    if span > _markable(keys):
        values, inverse = np.unique(keys, return_inverse=True)
        return values, inverse
    # Marking is several times quicker than sorting.
    keys, seen, position = (
        keys.astype(np.intp, copy=False),
        np.zeros(span, bool),
        np.empty(span, int),
    )
    seen[keys] = True
    values = seen.nonzero()[0]
    position[values] = np.arange(len(values))
    return values, position.take(keys)


def _markable(keys: Ints) -> int:
    return 8 * len(keys) + 4096


def joint_labels(first: Ints, *others: Ints | Bools) -> Ints:
    """Return labels 0, 1, 2, ... that are equal where every non-negative column is, in order."""
    if not others:
        return first
    span = int(first.max(initial=0)) + 1
    # Half the width is twice as quick. Labels that outgrow it are renumbered at the full one.
    label: Ints = first.astype(np.int32 if span <= _markable(first) < 2**31 else np.int64)
    for column in others:
        if not (most := int(column.max(initial=0))):
            continue
        if span * (most + 1) > _markable(label):
            values, label = distinct(label)
            span = len(values)
        label *= most + 1
        label += column
        span *= most + 1
    return distinct(label)[1]


def first_rows(labels: Ints, count: int | None = None) -> Ints:
    """Return the first row with each label, or the number of rows for one that none has."""
    first = np.full(labels.max(initial=-1) + 1 if count is None else count, len(labels))
    start, stop = 0, 4096 + 4 * len(first)
    # In a regular table, every label comes early.
    while start < len(labels) and (not start or first.max() == len(labels)):
        own = labels[start:stop]
        np.minimum.at(first, own, np.arange(start, start + len(own)))
        start, stop = stop, stop + min(stop, 1 << 16) + 4 * len(first)
    return first


def inverse_of(places: Ints, size: int) -> Ints:
    """Return which row is at each place, or -1."""
    inverse = np.full(size, -1, np.int32)
    inverse[places] = np.arange(len(places), dtype=np.int32)
    return inverse


def numbered_by_first(labels: Ints) -> Ints:
    """Renumber labels 0, 1, 2, ... in the order in which they first appear."""
    values, inverse = distinct(labels)
    return first_rows(inverse, len(values)).argsort().argsort().take(inverse)


def rows_by_label(labels: Ints, count: int) -> list[Ints]:
    """Return the rows that have each label from 0 to `count` - 1. Other rows are left out."""
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(count + 1)).tolist()
    return [order[bounds[label] : bounds[label + 1]] for label in range(count)]


def place_among_like(labels: Ints) -> Ints:
    """Return, for each row, the number of earlier rows with its label."""
    order, starts = runs_by_label(labels)
    place = np.empty(len(labels), np.int64)
    place[order] = np.arange(len(labels)) - np.repeat(starts[:-1], np.diff(starts))
    return place


def runs_by_label(labels: Ints) -> tuple[Ints, Ints]:
    """Return the rows by label, and where each label starts among them, and last their number.

    Cost: about linear where the labels are nearly in order.
    """
    order = np.argsort(labels, kind="stable")
    in_order, is_start = labels.take(order), np.ones(len(labels) + 1, bool)
    np.not_equal(in_order[1:], in_order[:-1], out=is_start[1:-1])
    return order, np.flatnonzero(is_start)


def rows_touching(a: Ints, b: Ints, nodes: Ints, size: int) -> Ints:
    """Return the edges that have an end among some of `size` nodes."""
    is_wanted, found = np.zeros(size, bool), []
    is_wanted[nodes] = True
    for start in range(0, len(a), ROWS_IN_CACHE):
        touches = np.zeros(len(a[start : start + ROWS_IN_CACHE]), bool)
        for end in (a[start : start + ROWS_IN_CACHE], b[start : start + ROWS_IN_CACHE]):
            if len(nodes) > _FEW_NODES:
                touches |= is_wanted.take(end)
            else:
                for node in nodes.tolist():
                    touches |= end == node
        found.append(start + np.flatnonzero(touches))
    return concatenate_rows(found)


class Content:
    """A cache key that holds arrays and other values, which must not change while it is kept.

    Comparing is many times quicker than a digest, and free for the same array.
    """

    def __init__(self, *parts: object) -> None:
        self._parts = parts
        self._hash = hash(tuple([part.shape for part in parts if type(part) is np.ndarray]))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Content) or len(self._parts) != len(other._parts):
            return False
        pairs = zip(self._parts, other._parts, strict=False)
        return all(one is own or _same(one, own) for one, own in pairs)


def _same(one: object, other: object) -> bool:
    if not isinstance(one, np.ndarray) or not isinstance(other, np.ndarray):
        return type(one) is type(other) and one == other
    if one.dtype != other.dtype or one.shape != other.shape:
        return False
    if one.nbytes < _FEW_BYTES:
        return one.tobytes() == other.tobytes()
    bits = f"u{one.itemsize}"  # So that NaN equals itself.
    return bool((one.view(bits) == other.view(bits)).all())


def digest(*contents: NDArray[Any] | str | bytes) -> bytes:
    """Return a short key for some content, which can be kept without it."""
    hasher = sha1(usedforsecurity=False)
    for content in contents:
        if isinstance(content, np.ndarray):
            hasher.update(np.ascontiguousarray(content).data)
        else:
            hasher.update(content.encode() if isinstance(content, str) else content)
        hasher.update(b"|%d|" % len(content))
    return hasher.digest()


def greatest_by(group: Ints, values: Floats, groups: int) -> Floats:
    """Return each group's greatest value, or NaN. Rows of group -1 are left out."""
    greatest = np.full(groups + 1, np.nan)
    np.fmax.at(greatest, group, values)
    return greatest[:-1]

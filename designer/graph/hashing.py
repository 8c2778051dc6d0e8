"""Finds nodes that are alike by 64-bit hashes: twins, and the classes of colour refinement."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.graph.arrays import (
    ROWS_IN_CACHE,
    Floats,
    Ints,
    distinct,
    first_rows,
    numbered_by_first,
)

Hashes = NDArray[np.uint64]
Columns = Sequence[NDArray[Any]]

_FACTORS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
# Python is quicker than numpy for so few.
_FEW_ROWS = 100
_FEW_CLASSES = 12
_ROUNDS = 64


def hash_rows(*columns: NDArray[Any]) -> Hashes:
    """Return a 64-bit hash of each row of some integer, boolean or float columns."""
    every = np.full(len(columns[0]), 0x9E3779B97F4A7C15, np.uint64)
    for start in range(0, len(every), ROWS_IN_CACHE):
        hashes = every[start : start + ROWS_IN_CACHE]
        for column in columns:
            own = column[start : start + ROWS_IN_CACHE]
            hashes ^= own.view(np.uint64) if own.itemsize == 8 else own.astype(np.uint64)
            for factor in _FACTORS:
                hashes ^= hashes >> 31
                hashes *= factor
        hashes ^= hashes >> 29
    return every


def alike_rows(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """Number the distinct rows as they first appear; return each row's number, and those firsts."""
    labels, first = np.zeros(len(columns[0]), np.intp), list[int]()
    if len(labels) < 2:
        return labels, labels
    if len(labels) <= _FEW_ROWS:
        seen: dict[tuple[int, ...], int] = {}
        rows = zip(*(own.view(f"u{own.itemsize}").tolist() for own in columns), strict=True)
        labels[:] = [seen.setdefault(row, len(seen)) for row in rows]
        return labels, first_rows(labels, len(seen))
    # There are mostly few, and a pass for each is then quicker than a hash.
    is_left = np.ones(len(labels), bool)
    while len(first) < _FEW_CLASSES:
        row = int(is_left.argmax())
        if not is_left[row]:
            return labels, np.array(first)
        is_same = reduce(np.logical_and, (own == own[row] for own in columns))
        if first:
            labels += is_same * len(first)
        is_left ^= is_same
        first.append(row)
    labels = numbered_by_first(label_values(hash_rows(*columns).view(float)))
    return labels, first_rows(labels)


def label_values(values: Floats) -> Ints:
    """Return small labels, in no order, that are equal exactly where the values' bits are.

    Method: a hash table, which is several times quicker than a sort. What collides is sorted.
    """
    bits, width = values.view(np.uint64), max(1, len(values).bit_length() - 1)
    slot = (bits * _FACTORS[0] >> np.uint64(64 - width)).view(np.int64)
    table = np.zeros(1 << width, np.uint64)
    table[slot] = bits
    collided = np.flatnonzero(table.take(slot) != bits)
    slot[collided] = len(table) + np.unique(bits[collided], return_inverse=True)[1]
    return distinct(slot)[1]


def factors_for(labels: Ints) -> Hashes:
    """Return an odd hash of each small label. Its product with another hash stands for both."""
    return (hash_rows(np.arange(labels.max(initial=0) + 1)) | np.uint64(1)).take(labels)


def hash_neighbours(size: int, a: Ints, b: Ints, edge_values: Floats) -> Hashes:
    """Return a hash for each node that twins share: nodes with like edges to the same nodes."""
    hashes = np.zeros(size, np.uint64)
    for near, far in ((a, b), (b, a)):
        np.add.at(hashes, near, hash_rows(far, edge_values))
    return hashes


def refine_colours(
    colours: Hashes, a: Ints, b: Ints, edge_colours: Hashes, rounds: int = _ROUNDS
) -> Hashes:
    """Split node colours until nodes of one colour see the same colours over the same edges.

    The hashes do not depend on how nodes are numbered, so two graphs can be compared by them.
    A difference spreads one hop a round, so one that is more than `rounds` away goes unseen.
    Cost: a pass over the edges and a sort of the nodes for each round.
    """
    factors = edge_colours | np.uint64(1)
    return _refine(colours, [(a, b, factors), (b, a, factors)], rounds, len(colours))


def hash_marked(
    colours: Hashes, a: Ints, b: Ints, edge_colours: Hashes, marks: Sequence[Ints]
) -> Iterator[int]:
    """Yield, for each set of nodes, the sum of the refined colours once it has a colour of its own.

    Method: the graph is refined with every set marked. Nodes that stay alike then are alike with
    any one set marked, so each set is refined on one node of each class, which gives the same.
    """
    marked = np.zeros(len(colours), np.uint64)
    for nodes, own in zip(marks, hash_rows(np.arange(len(marks))), strict=True):
        marked[nodes] += own
    finest = refine_colours(hash_rows(colours, marked), a, b, edge_colours)
    _, like, sizes = np.unique(finest, return_inverse=True, return_counts=True)
    first, stands_for_all = first_rows(like), np.zeros(len(colours), bool)
    stands_for_all[first] = True
    arcs = []
    for near, far in ((a, b), (b, a)):
        kept = np.flatnonzero(stands_for_all.take(near))
        arcs.append((like[near[kept]], like[far[kept]], edge_colours[kept] | np.uint64(1)))
    for nodes in marks:
        is_marked = np.zeros(len(first), bool)
        is_marked[like[nodes]] = True
        refined = _refine(hash_rows(colours[first], is_marked), arcs, _ROUNDS, len(colours))
        yield int((refined * sizes.astype(np.uint64)).sum())


def _refine(
    colours: Hashes, arcs: Sequence[tuple[Ints, Ints, Hashes]], rounds: int, most: int
) -> Hashes:
    """The first node of each arc sees the second. There can be `most` colours."""
    classes = _count_distinct(colours)
    for _ in range(rounds):
        seen = np.zeros(len(colours), np.uint64)
        for near, far, factors in arcs:
            np.add.at(seen, near, colours.take(far) * factors)
        colours = hash_rows(colours, seen)
        before, classes = classes, _count_distinct(colours)
        if classes in (before, most):
            break
    return colours


def _count_distinct(colours: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(colours)))) + min(1, len(colours))

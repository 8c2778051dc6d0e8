"""Tries every balanced split of a small graph."""

import numpy as np

from designer.fabric.arrays import Bools, Floats, Ints
from designer.model.progress import report_progress
from designer.solver.bisection.flow import place_free_nodes
from designer.solver.bisection.graph import CutGraph

_STAGE = "bisection: trying every split"
_ENTRIES_AT_ONCE = 1 << 17
_EDGES_AT_ONCE = 20_000


def subsets(size: int) -> Bools:
    """Return every subset of so many things, one to a row."""
    return np.asarray(np.arange(1 << size)[:, None] >> np.arange(size) & 1, bool)


def best_of_all_sides(graph: CutGraph, known_cut: float) -> Bools:
    """Return the least balanced cut, by trying every side for every node.

    Method: list the subsets of each half of the nodes; the cuts of all their pairs that hold the
    right number of GPUs are then matrix products.
    Cost: about 2^nodes / 10 sums; a second or two for 32 nodes.
    """
    # An edge above a known cut is in no better one, and clipping it keeps the sums precise.
    capacity = np.zeros((graph.size, graph.size))
    capacity[graph.a, graph.b] = np.minimum(graph.capacity, 2 * known_cut)
    capacity += capacity.T
    laplacian = np.diag(capacity.sum(axis=1)) - capacity
    split = (graph.size + 1) // 2
    first, second = subsets(split), subsets(graph.size - split)
    if 2 * graph.half == graph.gpus.sum():
        first = first[1::2]  # The two sides are interchangeable.
    left = np.column_stack(
        [
            first @ (2 * laplacian[:split, split:]),
            _quadratic(first, laplacian[:split, :split]),
            np.ones(len(first)),
        ]
    )
    right = np.column_stack(
        [second, np.ones(len(second)), _quadratic(second, laplacian[split:, split:])]
    )
    held, wanted = first @ graph.gpus[:split], graph.half - second @ graph.gpus[split:]
    best, done = (np.inf, 0, 0), 0
    for gpus in np.intersect1d(held, wanted).tolist():
        rows, columns = np.flatnonzero(held == gpus), np.flatnonzero(wanted == gpus)
        block = np.ascontiguousarray(right[columns].T)
        batch = max(16, _ENTRIES_AT_ONCE // len(columns))
        for start in range(0, len(rows), batch):
            report_progress(_STAGE, (done + start) / len(first))
            cuts = left[rows[start : start + batch]] @ block
            row, column = divmod(int(cuts.argmin()), len(columns))
            best = min(best, (cuts[row, column], rows[start + row], columns[column]))
        done += len(rows)
    return np.concatenate([first[best[1]], second[best[2]]])


def _quadratic(rows: Bools, matrix: Floats) -> Floats:
    return np.asarray(((rows @ matrix) * rows).sum(axis=1))


def balanced_splits(gpus: Ints, half: int) -> Bools:
    """Return every way to choose units that hold `half` GPUs, without mirror images."""
    choices = subsets(len(gpus))
    if 2 * half == gpus.sum():
        choices = choices[1::2]
    return choices[choices @ gpus == half]


def best_of_splits(graph: CutGraph, splits: Bools) -> Bools:
    """Return the least cut among some splits of the units, each settled by a maximum flow."""
    batch = max(1, _EDGES_AT_ONCE // max(1, len(graph.a)))
    best = []
    for start in range(0, len(splits), batch):
        report_progress(_STAGE, start / len(splits))
        sides = place_free_nodes(graph, splits[start : start + batch])
        cuts = (sides[:, graph.a] != sides[:, graph.b]) @ graph.capacity
        best.append(sides[cuts.argmin()])
    return min(best, key=graph.cut)

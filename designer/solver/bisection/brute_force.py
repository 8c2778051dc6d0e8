"""Tries every side for every node of a small graph, by matrix products."""

import math

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints
from designer.model.progress import report_progress
from designer.solver.bisection.enumeration import ENTRIES_AT_ONCE, STAGE, least_of, subsets
from designer.solver.bisection.graph import CutGraph

LISTED_NODES = 32
MAX_SPARE_NODES = 10
_NODES_AT_ONCE = 10


def brute_force_work(nodes: int) -> float:
    """Return the cost of `best_of_all_sides`, in sums."""
    return 2.0**nodes / 5


def best_of_all_sides(graph: CutGraph, known_cut: float, work: float = math.inf) -> Bools | None:
    """Return the least balanced cut, or None if the spare nodes take more sums than `work`.

    Method: list the subsets of each half of the first 32 nodes; the cuts of all their pairs that
    hold the right number of GPUs are then matrix products. Any further, spare, nodes must be free.
    Their sides are tried only for the pairs that a bound leaves a chance.
    Cost: exponential; a second or two for 32 nodes.
    """
    if graph.size <= _NODES_AT_ONCE:
        sides = subsets(graph.size)
        return least_of(graph, sides[sides @ graph.gpus == graph.half])
    search = _Search(graph, known_cut, work)
    first, second = search.halves
    held, wanted = first.gpus, graph.half - second.gpus
    done = 0
    for gpus in np.intersect1d(held, wanted).tolist():
        rows = np.flatnonzero(held == gpus)
        search.pair_up(rows, np.flatnonzero(wanted == gpus), done)
        if search.work < 0:
            return None
        done += len(rows)
    return search.side


def _cut_within(sides: Bools, capacity: Floats) -> Floats:
    return np.asarray(((sides @ capacity) * ~sides).sum(axis=1))


class _Half:
    """Every way to put some of the nodes on the two sides."""

    def __init__(self, graph: CutGraph, capacity: Floats, nodes: slice, sides: Bools) -> None:
        self.sides, self.gpus = sides, sides @ graph.gpus[nodes]
        self.cut = _cut_within(sides, capacity[nodes, nodes])
        self._to_spares = capacity[nodes, LISTED_NODES:]

    def cut_to_spares(self, rows: Ints, spares: Bools) -> Floats:
        """Return the cut between the half and the spare nodes, by the way that each is placed."""
        staying = self._to_spares @ spares.T
        moving = self._to_spares.sum(axis=1)[:, None] - 2 * staying
        return np.asarray(self.sides[rows] @ moving + staying.sum(axis=0))


class _Search:
    def __init__(self, graph: CutGraph, known_cut: float, work: float) -> None:
        # An edge above a known cut is in no better one, and clipping it keeps the sums precise.
        capacity = np.zeros((graph.size, graph.size))
        capacity[graph.a, graph.b] = np.minimum(graph.capacity, 2 * known_cut)
        capacity += capacity.T
        listed = min(graph.size, LISTED_NODES)
        split = (listed + 1) // 2
        # With equal sides, the first node need only be tried on one.
        has_mirror = int(2 * graph.half == graph.gpus.sum())
        first = _Half(graph, capacity, slice(split), subsets(split)[has_mirror :: 1 + has_mirror])
        second = _Half(graph, capacity, slice(split, listed), subsets(listed - split))
        self.halves = first, second
        self._across = capacity[:split, split:listed]
        self._spares = subsets(graph.size - listed)
        self._spare_cut = _cut_within(self._spares, capacity[listed:, listed:])
        self._least, self.work = known_cut * (1 + 1e-9), work
        self.side: Bools | None = None

    def pair_up(self, rows: Ints, columns: Ints, done: int) -> None:
        """Try these subsets of the first half with these of the second."""
        first, second = self.halves
        by_row = first.cut_to_spares(rows, self._spares) + self._spare_cut
        by_column = second.cut_to_spares(columns, self._spares)
        row_bound = (by_row + by_column.min(axis=0)).min(axis=1)
        column_bound = (by_column + by_row.min(axis=0)).min(axis=1)
        left, right = self._factors(rows, columns, row_bound)
        batch = max(16, ENTRIES_AT_ONCE // len(columns))
        for start in range(0, len(rows), batch):
            report_progress(STAGE, (done + start) / len(first.sides))
            bounds = (left[start : start + batch] @ right).ravel()
            hopeful = np.flatnonzero(bounds < self._least)
            row, column = np.divmod(hopeful + start * len(columns), len(columns))
            listed_cut = bounds[hopeful] - row_bound[row]
            kept = np.flatnonzero(listed_cut + column_bound[column] < self._least)
            self.work -= 30 * len(hopeful) + 3 * len(kept) * len(self._spares)
            if self.work < 0:
                return
            at_once = max(1, ENTRIES_AT_ONCE // len(self._spares))
            for some in (kept[at : at + at_once] for at in range(0, len(kept), at_once)):
                cuts = by_row[row[some]] + by_column[column[some]] + listed_cut[some, None]
                best, spare = divmod(int(cuts.argmin()), len(self._spares))
                if cuts[best, spare] < self._least:
                    self._least = cuts[best, spare]
                    self._keep(rows[row[some[best]]], columns[column[some[best]]], spare)

    def _factors(self, rows: Ints, columns: Ints, added: Floats) -> tuple[Floats, Floats]:
        """Return two matrices whose product is the cut among the listed nodes, plus `added`."""
        (first, second), across = self.halves, self._across
        ours, theirs = first.sides[rows], second.sides[columns]
        our_cut = first.cut[rows] + ours @ across.sum(axis=1) + added
        their_cut = second.cut[columns] + theirs @ across.sum(axis=0)
        left = np.column_stack([ours @ (-2 * across), our_cut, np.ones(len(rows))])
        return left, np.vstack([theirs.T, np.ones(len(columns)), their_cut])

    def _keep(self, row: int, column: int, spare: int) -> None:
        first, second = self.halves
        self.side = np.concatenate([first.sides[row], second.sides[column], self._spares[spare]])

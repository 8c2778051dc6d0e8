"""Tries every balanced split of a few units, or every side for a few switches."""

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints, place_among_like
from designer.graph.hashing import hash_neighbours
from designer.model.progress import batches
from designer.solver.bisection.graph import CutGraph, place_free_nodes

STAGE = "bisection: trying every split"
ENTRIES_AT_ONCE = 1 << 17
_EDGES_AT_ONCE = 20_000
_MAX_UNITS = 18
_MAX_KINDS = 12
_MAX_TWINS = 1024


def subsets(size: int) -> Bools:
    """Return every subset of so many things, one to a row."""
    return np.asarray(np.arange(1 << size)[:, None] >> np.arange(size) & 1, bool)


def least_of(graph: CutGraph, sides: Bools) -> Bools:
    """Return the row of `sides` whose cut is least."""
    side: Bools = sides[((sides[:, graph.a] != sides[:, graph.b]) @ graph.capacity).argmin()]
    return side


def splits_to_try(graph: CutGraph) -> Bools | None:
    """Return splits of the units among which is a best one, unless there would be too many."""
    gpus, half = graph.gpus[graph.units], graph.half
    has_mirror = 2 * half == gpus.sum()
    if can_sort_units(graph):
        wiring = hash_neighbours(graph.size, graph.a, graph.b, graph.capacity)
        kind = np.unique(wiring[graph.units], return_inverse=True)[1]
        if kind.max() < min(_MAX_KINDS, len(gpus) - 4) and len(gpus) <= _MAX_TWINS:
            return _splits_of_twins(kind, half // int(gpus[0]))
    if len(gpus) > _MAX_UNITS:
        return None
    choices = subsets(len(gpus))[int(has_mirror) :: 1 + int(has_mirror)]
    return choices.compress(choices @ gpus == half, axis=0)


def _splits_of_twins(kind: Ints, count: int) -> Bools:
    """Return the ways to choose so many units that divide at most one kind of twins.

    The least cut is concave in how many of each kind are chosen, so it is least at such a corner.
    """
    sizes = np.bincount(kind)
    whole = subsets(len(sizes))
    missing = count - whole @ sizes
    row, divided = np.nonzero(~whole & (missing[:, None] > 0) & (missing[:, None] < sizes))
    taken = whole[row] * sizes
    taken[np.arange(len(row)), divided] = missing[row]
    taken = np.vstack([whole[missing == 0] * sizes, taken])
    return np.asarray(place_among_like(kind) < taken[:, kind])


def splits_work(graph: CutGraph, splits: Bools) -> int:
    """Return the cost of `best_of_splits`, in sums: a flow takes about 300 for each edge."""
    return 300 * len(graph.a) * len(splits)


def best_of_splits(graph: CutGraph, splits: Bools) -> Bools:
    """Return the least cut among some splits of the units, each settled by a maximum flow."""
    runs = batches(len(splits), _EDGES_AT_ONCE // max(1, len(graph.a)), STAGE)
    best = [least_of(graph, place_free_nodes(graph, splits[some])) for some in runs]
    return least_of(graph, np.array(best))


def can_sort_units(graph: CutGraph) -> bool:
    """Say whether the units are equal and no edge joins two of them."""
    touching = (graph.gpus[graph.a] > 0) & (graph.gpus[graph.b] > 0)
    return bool(np.ptp(graph.gpus[graph.units]) == 0 and not touching.any())


def switch_sides_work(graph: CutGraph) -> int:
    """Return the cost of `best_of_switch_sides`, in sums, capped far beyond any effort."""
    return 8 * graph.size * (1 << min(graph.size - len(graph.units), 60))


def best_of_switch_sides(graph: CutGraph, known_cut: float) -> Floats:
    """Try every side for every free node; the units that cost least to move then go first.

    It needs `can_sort_units`, and returns the units' scores in the best cut.
    """
    free, units = np.flatnonzero(graph.gpus == 0), graph.units
    rows = np.minimum(graph.matrix[free].toarray(), 2 * known_cut)
    among, to_units = rows[:, free], rows[:, units]
    count = graph.half // int(graph.gpus[units[0]])
    total = 1 << (len(free) - (2 * count == len(units)))
    least, best = np.inf, np.zeros(len(units))
    for some in batches(total, ENTRIES_AT_ONCE // graph.size, STAGE):
        numbers = np.arange(some.start, some.stop)
        sides = (numbers[:, None] >> np.arange(len(free)) & 1).astype(float)
        staying = sides @ to_units
        moving = to_units.sum(axis=0) - 2 * staying
        cuts = ((sides @ among) * (1 - sides)).sum(axis=1) + staying.sum(axis=1)
        cuts += np.sort(moving, axis=1)[:, :count].sum(axis=1)
        if cuts.min() < least:
            least, best = cuts.min(), moving[cuts.argmin()]
    return best

"""Hashes flows onto shortest paths, one hop at a time, as switches do."""

import numpy as np

from designer.graph.arrays import Floats, Ints, distinct
from designer.graph.sparse import coo_array, dijkstra
from designer.model.progress import batches

MIN_DRAWS = 16
# In all the draws together.
MAX_FOLLOWED_FLOWS = 1 << 21
_CELLS_AT_ONCE = 1 << 22


def hash_flows(
    arcs: tuple[Ints, Ints],
    flows: tuple[Ints, Ints],
    amounts: Floats,
    draws: int,
    rng: np.random.Generator,
) -> Floats:
    """Return, by draw and arc, the sum of the amounts of the flows that take it.

    Definition: at each node a flow takes one of the arcs that lead nearer to its target, each with
    the same chance. Arcs and flows are given by their two ends; every arc has a reverse.
    Cost: O(T A) for T targets and A arcs, then one step for each hop of each flow in each draw.
    """
    order = np.argsort(arcs[0], kind="stable")
    nodes, numbers = distinct(np.concatenate([arcs[0][order], arcs[1][order], *flows]))
    size, count = len(nodes), len(order)
    tail, head, sources, targets = np.split(numbers, np.cumsum([count, count, len(amounts)]))
    matrix = coo_array((np.ones(count), (tail, head)), (size, size)).tocsr()
    ends, end = distinct(targets)
    carried = np.zeros(draws * count)
    for rows in batches(len(ends), max(1, _CELLS_AT_ONCE // count), "hashing flows"):
        hops = dijkstra(matrix, indices=ends[rows], unweighted=True)
        hops = np.where(np.isfinite(hops), hops, 0).astype(np.int16)
        towards, onward = np.nonzero(hops[:, head] < hops[:, tail])
        choices = np.bincount(towards * size + tail[onward], minlength=hops.size)
        first = np.cumsum(choices) - choices
        own = np.flatnonzero((end >= rows.start) & (end < rows.stop))
        flow, draw = np.tile(own, draws), np.repeat(np.arange(draws), len(own))
        node = sources[flow]
        while len(flow):
            cell = (end[flow] - rows.start) * size + node
            moves = choices[cell] > 0
            flow, draw, cell = flow[moves], draw[moves], cell[moves]
            arc = onward[first[cell] + rng.integers(choices[cell])]
            np.add.at(carried, draw * count + order[arc], amounts[flow])
            node = head[arc]
    return carried.reshape(draws, count)

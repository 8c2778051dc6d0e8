"""Minimum cuts for real-valued capacities."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from designer.fabric.arrays import Bools
from designer.solver.bisection.graph import CutGraph

# scipy adds an edge's flow to its capacity in 32 bits.
_BITS = 29
_UNROUTED_SHARE = 1e-14


def source_side(capacity: csr_array, source: int, sink: int) -> Bools:
    """Return the source's side of a minimum cut; `capacity` is symmetric.

    Method: scipy's maximum flow takes only 32-bit integers, so route what rounding down allows,
    then route the remainder at a finer scale, until what is left across the cut is rounding noise.
    Cost: one flow for round figures, and two or three for others.
    """
    left = capacity.copy()
    tails = np.repeat(np.arange(left.shape[0]), np.diff(left.indptr))
    side: Bools = np.arange(left.shape[0]) == source
    unrouted, routed = float(left.data[tails == source].sum()), 0.0
    while unrouted > _UNROUTED_SHARE * routed:
        # No edge can carry more than all that is left, and a clipped edge must never fill.
        clipped = np.minimum(left.data, 2 * unrouted)
        scale = 2.0 ** (_BITS - np.frexp(clipped.max())[1])
        whole = (clipped * scale).astype(np.int32)
        result = maximum_flow(
            csr_array((whole, left.indices, left.indptr), shape=left.shape), source, sink
        )
        flow = result.flow.data
        side = _reachable(left, whole > flow, source)
        left.data -= flow / scale
        routed += float(flow[tails == source].sum(dtype=np.int64)) / scale
        unrouted = float(left.data[side[tails] & ~side[left.indices]].sum())
    return side


def _reachable(pattern: csr_array, is_open: Bools, source: int) -> Bools:
    starts = np.concatenate([[0], np.cumsum(is_open)])[pattern.indptr].astype(np.int32)
    heads = pattern.indices[is_open]
    graph = csr_array((np.ones(len(heads)), heads, starts), shape=pattern.shape)
    reached = np.zeros(pattern.shape[0], bool)
    reached[breadth_first_order(graph, source, return_predecessors=False)] = True
    return reached


def place_free_nodes(graph: CutGraph, chosen: Bools) -> Bools:
    """Return the least cut for each row of `chosen`, which marks the units of one side.

    Several rows are solved in one flow, on as many copies of the free nodes.
    """
    free = np.flatnonzero(graph.gpus == 0)
    copies = len(chosen)
    node = np.empty((copies, graph.size), np.int64)
    node[:, graph.units] = np.where(chosen, 0, 1)
    node[:, free] = 2 + np.arange(copies * len(free)).reshape(copies, len(free))
    if len(free) == 0:
        return np.asarray(node == 0)
    edges = np.flatnonzero((graph.gpus[graph.a] == 0) | (graph.gpus[graph.b] == 0))
    joint = CutGraph(
        np.zeros(2 + copies * len(free), np.int64),
        node[:, graph.a[edges]].ravel(),
        node[:, graph.b[edges]].ravel(),
        np.tile(graph.capacity[edges], copies),
    )
    return source_side(joint.matrix, 0, 1)[node]

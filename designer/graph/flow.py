"""Maximum flows and minimum cuts, for real-valued capacities."""

import math
from typing import NamedTuple

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.matrices import capacity_matrix
from designer.graph.sparse import breadth_first_order, csr_array, maximum_flow

# scipy adds an edge's flow to its capacity in 32 bits.
_BITS = 29
_UNROUTED_SHARE = 1e-14
_MAX_EDGES_IN_PYTHON = 250


class MaxFlow(NamedTuple):
    """A maximum flow, with the minimum cut that it fills."""

    value: float
    source_side: Bools
    """Marks the nodes of the smallest side that a minimum cut can have round the source."""
    flow: csr_array
    """The net flow from each node (rows) to each other."""


def max_flow(size: int, a: Ints, b: Ints, capacity: Floats, source: int, sink: int) -> MaxFlow:
    """Return a maximum flow over undirected edges.

    Method: scipy's maximum flow takes only 32-bit integers, so route what rounding down allows,
    then route the remainder at a finer scale, until what is left across the cut is rounding noise.
    Cost: one flow for round numbers, and two or three for others.
    """
    left = capacity_matrix(size, a, b, capacity)
    at_first = left.data.copy()
    tails = np.repeat(np.arange(size), np.diff(left.indptr))
    side: Bools = np.arange(size) == source
    unrouted, routed = float(left.data[tails == source].sum()), 0.0
    while unrouted > _UNROUTED_SHARE * routed:
        # No edge can carry more than all that is left, and a clipped edge must never fill.
        clipped = np.minimum(left.data, 2 * unrouted)
        scale = 2.0 ** (_BITS - math.frexp(clipped.max())[1])
        whole = (clipped * scale).astype(np.int32)
        result = maximum_flow(
            csr_array((whole, left.indices, left.indptr), shape=left.shape), source, sink
        )
        flow = result.flow.data
        side = _reachable(left, whole > flow, source)
        left.data -= flow / scale
        routed += float(flow[tails == source].sum(dtype=np.int64)) / scale
        unrouted = float(left.data[side[tails] & ~side[left.indices]].sum())
    left.data = at_first - left.data
    return MaxFlow(routed, side, left)


def min_cut(
    size: int, a: Ints, b: Ints, capacity: Floats, source: int, sink: int
) -> tuple[float, Bools]:
    """Return the `value` and the `source_side` of a maximum flow.

    Method: a small graph is filled by Dinic's algorithm, in less time than scipy needs to start.
    """
    if len(a) > _MAX_EDGES_IN_PYTHON:
        return max_flow(size, a, b, capacity, source, sink)[:2]
    left: list[dict[int, float]] = [{} for _ in range(size)]
    for one, other, amount in zip(a.tolist(), b.tolist(), capacity.tolist(), strict=True):
        left[one][other] = left[other][one] = left[one].get(other, 0.0) + amount
    routed = 0.0
    while True:
        hops, queue, noise = {source: 0}, [source], _UNROUTED_SHARE * routed
        onward: dict[int, list[int]] = {}
        for tail in queue:
            heads = onward[tail] = []
            further = hops[tail] + 1
            for head, amount in left[tail].items():
                if amount <= noise:
                    continue
                if head not in hops and head != sink:
                    hops[head] = further
                    queue.append(head)
                if head == sink or hops[head] == further:
                    heads.append(head)
        if not any(left[node].get(sink, 0) > noise for node in queue):
            side = np.zeros(size, bool)
            side[queue] = True
            return routed, side
        routed += _push(left, onward, source, math.inf)


def _push(
    left: list[dict[int, float]], onward: dict[int, list[int]], tail: int, most: float
) -> float:
    """Send up to `most` to the one node that has no `onward`. Arcs that take no more drop out."""
    own, heads, sent = left[tail], onward[tail], 0.0
    while heads:
        head, wanted = heads[-1], most - sent
        taken = min(wanted, own[head])
        if head in onward:
            taken = _push(left, onward, head, taken) if taken > 0 else 0.0
        own[head] -= taken
        left[head][tail] += taken
        if taken >= wanted:
            return most
        sent += taken
        heads.pop()
    return sent


def _reachable(pattern: csr_array, is_open: Bools, source: int) -> Bools:
    starts = np.concatenate([[0], np.cumsum(is_open)])[pattern.indptr].astype(np.int32)
    heads = pattern.indices[is_open]
    graph = csr_array((np.ones(len(heads)), heads, starts), shape=pattern.shape)
    reached = np.zeros(pattern.shape[0], bool)
    reached[breadth_first_order(graph, source, return_predecessors=False)] = True
    return reached

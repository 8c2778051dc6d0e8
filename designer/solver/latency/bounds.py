"""Bounds the latency of all pairs without visiting each: by their best hub, or across a mesh."""

import numpy as np

from designer.graph.arrays import Floats, Ints, distinct, greatest_by
from designer.graph.hashing import hash_rows
from designer.solver.latency.delays import Delays

_SUMS_AT_ONCE = 200_000
_DELAYS_AT_ONCE = 200_000


def bounds_by_best_hub(hub_ns: Floats, unit: Ints, enough_ns: float, work: int) -> Floats:
    """Return, for each end, a bound on those of its pairs that may be slower than `enough_ns`.

    `hub_ns` has a row for each hub. An end with no such pair gets minus infinity.
    Method: put ends with like delays in nested boxes. The largest delays in two boxes bound all
    their pairs, so open only the pairs of boxes that exceed `enough_ns`, while `work` sums last.
    """
    _, first, kind = np.unique(hash_rows(*hub_ns), return_index=True, return_inverse=True)
    # Ends that no hub tells apart count once, and pair with themselves if their units differ.
    is_mixed = np.bincount(kind, unit != unit[first][kind]) > 0
    order = _boxed_order(np.nan_to_num(hub_ns[:, first].T, posinf=0))
    levels = [np.ascontiguousarray(hub_ns[:, first[order]].T)]
    while len(levels[-1]) > 1:
        levels.append(np.maximum(levels[-1][::2], levels[-1][1::2]))
    left: Ints = np.zeros(1, np.int64)
    right = left
    while True:
        largest = levels.pop()
        ns = _best_sums(largest, left, right)
        if not levels:
            a, b = order[left], order[right]
            ns[(unit[first[a]] == unit[first[b]]) & ~is_mixed[a] & ~is_mixed[b]] = -np.inf
        is_open = ns > enough_ns
        left, right, ns = left[is_open], right[is_open], ns[is_open]
        if not levels or not 0 < 4 * len(ns) * len(hub_ns) <= work:
            break
        left, right = _halves(left, right)
    by_box, by_kind = np.full(len(largest), -np.inf), np.full(len(first), -np.inf)
    np.maximum.at(by_box, np.concatenate([left, right]), np.tile(ns, 2))
    np.maximum.at(by_kind, order, np.repeat(by_box, len(order) // len(by_box)))
    return by_kind[kind]


def _halves(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Return the pairs of the halves of some pairs of boxes, each once."""
    first = (2 * left[:, None] + np.array([0, 0, 1, 1])).ravel()
    second = (2 * right[:, None] + np.array([0, 1, 0, 1])).ravel()
    return first[first <= second], second[first <= second]


def _boxed_order(points: Floats) -> Ints:
    """Order points so that each half, quarter and so on is compact; some repeat to fill it."""
    size = 1 << (len(points) - 1).bit_length()
    order: Ints = np.arange(size) * len(points) // size
    while size > 2:
        boxes = order.reshape(-1, size)
        sample = points[boxes[:, :: max(1, size // 32)]]
        widest = np.ptp(sample, axis=1).argmax(axis=1)
        ranks = np.argsort(points[boxes, widest[:, None]], axis=1, kind="stable")
        order, size = np.take_along_axis(boxes, ranks, axis=1).ravel(), size // 2
    return order


def _best_sums(largest: Floats, left: Ints, right: Ints) -> Floats:
    ns, batch = np.empty(len(left)), max(1, _SUMS_AT_ONCE // largest.shape[1])
    for start in range(0, len(left), batch):
        some = slice(start, start + batch)
        ns[some] = (largest[left[some]] + largest[right[some]]).min(axis=1)
    return ns


def bounds_across_mesh(delays: Delays, ends: Ints) -> Floats:
    """Return, for each end, a bound on all its pairs; infinite where no mesh gives one.

    Method: no pair is slower than the way into the mesh, over one arc of it, and out again.
    Cost: a pass over the arcs.
    """
    arcs, degree = delays.arcs.matrix, np.diff(delays.arcs.starts).astype(np.int64)
    if 4 * degree.max() ** 2 < arcs.nnz:
        return np.full(len(ends), np.inf)
    entries, access_ns = _entries(delays, ends, degree)
    nodes, node = distinct(entries)
    farthest_ns, across_ns = greatest_by(node, access_ns, len(nodes)), np.full(len(nodes), np.inf)
    meshed = np.flatnonzero(degree[nodes] >= len(nodes) - 1)
    batch = max(1, _DELAYS_AT_ONCE // len(degree))
    for start in range(0, len(meshed), batch):
        some = meshed[start : start + batch]
        rows, own = arcs[nodes[some]], np.arange(len(some))
        ns = np.full(rows.shape, np.inf)
        # Of parallel arcs, the quickest counts.
        cells = np.repeat(own * len(degree), np.diff(rows.indptr)) + rows.indices
        np.minimum.at(ns.ravel(), cells, rows.data)
        ns = ns[:, delays.arrival[nodes]]
        ns[own, some] = 0
        across_ns[some] = (ns + farthest_ns).max(axis=1)
    bounds_ns: Floats = access_ns + across_ns[node]
    return bounds_ns


def _entries(delays: Delays, ends: Ints, degree: Ints) -> tuple[Ints, Floats]:
    """Return where each end joins the mesh (itself, or a far busier neighbour), and how soon."""
    entries, access_ns = ends.copy(), delays.end_ns[ends]
    rows = delays.arcs.matrix[ends]
    end = np.repeat(np.arange(len(ends)), np.diff(rows.indptr))
    ways = np.flatnonzero((degree * delays.relays)[rows.indices] > 2 * degree[ends][end])
    ways = ways[np.lexsort((rows.data[ways], end[ways]))]
    ways = ways[np.diff(end[ways], prepend=-1) > 0]
    entries[end[ways]] = rows.indices[ways]
    access_ns[end[ways]] += rows.data[ways]
    return entries, access_ns

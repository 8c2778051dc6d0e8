"""Bounds latency across a full mesh, where a search is slow and any hub is a detour."""

import numpy as np

from designer.graph.arrays import Floats, Ints, distinct, greatest_by
from designer.solver.latency.delays import Delays

_DELAYS_AT_ONCE = 200_000


def bounds_across_mesh(delays: Delays, ends: Ints) -> Floats:
    """Return, for each end, a bound on all its pairs; infinite where no mesh gives one.

    Method: no pair is slower than the way into the mesh, over one arc of it, and out again.
    Cost: a pass over the arcs.
    """
    arcs, degree = delays.arcs, np.diff(delays.arcs.indptr).astype(np.int64)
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
    rows = delays.arcs[ends]
    end = np.repeat(np.arange(len(ends)), np.diff(rows.indptr))
    ways = np.flatnonzero((degree * delays.relays)[rows.indices] > 2 * degree[ends][end])
    ways = ways[np.lexsort((rows.data[ways], end[ways]))]
    ways = ways[np.diff(end[ways], prepend=-1) > 0]
    entries[end[ways]] = rows.indices[ways]
    access_ns[end[ways]] += rows.data[ways]
    return entries, access_ns

"""Finds the slowest pair of GPUs in a piece, working on its network alone where it can."""

import numpy as np

from designer.graph.arcs import Arcs
from designer.graph.arrays import Floats, Ints
from designer.graph.orbits import find_orbits
from designer.graph.sparse import dijkstra
from designer.model.progress import batches
from designer.solver.latency.delays import Delays
from designer.solver.latency.pruning import Pair, SlowestPair

_LEAVES_AT_ONCE = 32
_FEW_SEARCHES = 300


def worst_pair(delays: Delays, gpus: Ints, unit: Ints) -> Pair:
    """Return the slowest pair of GPUs that are in different units; exact.

    Method: Dijkstra from only those GPUs that upper bounds cannot rule out. The first bound sends
    each GPU by its nearest leaf switch and stays in the network, which is a far smaller graph.
    Cost: two searches of the whole graph on a fat tree; one from every GPU at worst.
    """
    pairs = SlowestPair(delays, gpus, unit)
    leaves = _Leaves.find(delays, gpus) if pairs.is_worth_bounding else None
    if leaves is not None:
        bound_ns, index = leaves.worst_bound()
        pairs.search_from(index)
        pairs.limit(bound_ns)
    pairs.bound_by_hubs()
    if leaves is not None and pairs.is_worth_bounding:
        pairs.limit(leaves.bounds_ns(np.searchsorted(gpus, pairs.ends)))
    if leaves is None and len(pairs.ends) > _FEW_SEARCHES:
        _drop_images(pairs, delays, gpus, unit)
    return pairs.finish()


def _drop_images(pairs: SlowestPair, delays: Delays, gpus: Ints, unit: Ints) -> None:
    """Drop the GPUs that a symmetry exchanges with one that is in no slower pair."""
    if not delays.relays.all() or len(np.unique(unit)) < len(unit):
        return
    arcs = delays.arcs.matrix.tocoo()
    once = arcs.row < arcs.col
    end_ns = np.full(arcs.shape[0], np.inf)
    end_ns[gpus] = delays.end_ns[gpus]
    orbit = find_orbits(end_ns, arcs.row[once], arcs.col[once], arcs.data[once]).node
    is_open = np.ones(orbit.max() + 1, bool)
    is_open[orbit[np.setdiff1d(gpus, pairs.ends)]] = False
    pairs.limit(np.where(is_open[orbit[pairs.ends]], np.inf, -np.inf))


class _Leaves:
    """The network without its islands, in which each leaf stands for its farthest GPU."""

    def __init__(self, delays: Delays, nearest: Ints, access_ns: Floats) -> None:
        place = np.cumsum(delays.in_network) - 1
        size = int(place[-1]) + 1
        self._leaf, self._access_ns = place[nearest], access_ns
        self._leaves = np.flatnonzero(np.bincount(self._leaf))
        farthest_ns = np.full(size, -np.inf)
        np.maximum.at(farthest_ns, self._leaf, access_ns)
        rows = delays.arcs.matrix[np.flatnonzero(delays.in_network)]
        tails = np.repeat(np.arange(size), np.diff(rows.indptr))
        kept = delays.in_network[rows.indices]
        arcs = Arcs.of(size, tails[kept], place[rows.indices[kept]], rows.data[kept])
        everywhere = np.ones(size, bool)
        levels = max(0, delays.thinned_levels - 1)
        self._network = Delays(arcs, np.arange(size), farthest_ns, everywhere, everywhere, levels)

    @classmethod
    def find(cls, delays: Delays, gpus: Ints) -> "_Leaves | None":
        """Return the leaves, if every GPU has one."""
        switches = np.flatnonzero(delays.in_network)
        if len(switches) == 0:
            return None
        ns, _, nearest = dijkstra(
            delays.arcs.matrix, indices=switches, min_only=True, return_predecessors=True
        )
        access_ns = delays.ending_at(ns, gpus)
        leaf = nearest[delays.arrival[gpus]]
        return cls(delays, leaf, access_ns) if access_ns.max() < np.inf else None

    def worst_bound(self) -> tuple[float, int]:
        """Return a bound on every pair of GPUs, and the index of a GPU that may reach it."""
        pairs = SlowestPair(self._network, self._leaves, self._leaves)
        pairs.bound_by_hubs()
        apart = pairs.finish()
        order = np.lexsort((self._access_ns, self._leaf))
        leaf, ns = self._leaf[order], self._access_ns[order]
        together_ns = np.where(leaf[1:] == leaf[:-1], ns[1:] + ns[:-1], -np.inf)
        if together_ns.max() > apart.ns:
            return float(together_ns.max()), int(order[1 + together_ns.argmax()])
        return apart.ns, int(order[np.searchsorted(leaf, apart.source, side="right") - 1])

    def bounds_ns(self, indices: Ints) -> Floats:
        """Return a bound for each of some GPUs, by a search from each of their leaves."""
        leaves, leaf = np.unique(self._leaf[indices], return_inverse=True)
        farthest_ns = []
        for some in batches(len(leaves), _LEAVES_AT_ONCE, "latency: bounding the worst pair"):
            ns = self._network.arcs.distances(leaves[some])
            farthest_ns.append(self._network.ending_at(ns, leaves).max(axis=1))
        bounds_ns: Floats = self._access_ns[indices] + np.concatenate(farthest_ns)[leaf]
        return bounds_ns

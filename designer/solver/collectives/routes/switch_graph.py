"""The network's switches and the links between them, and how leaf-to-leaf traffic takes those."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.components import connected_labels
from designer.graph.demands import ListedDemand, ProductDemand
from designer.graph.folding import FoldedGraph
from designer.graph.matrices import capacity_matrix
from designer.graph.routing import Router
from designer.graph.sparse import diags_array, dijkstra
from designer.model.progress import report_progress

LeafDemand = ListedDemand | ProductDemand

_DETOUR_SHARES = np.linspace(0, 1, 21)
_MAX_DETOURED_PAIRS = 32  # For each leaf.


@dataclass(frozen=True, eq=False)
class SwitchGraph:
    """Switches, counted from 0, and the trunks between them. Loads are by direction and trunk."""

    size: int
    a: Ints
    b: Ints
    width: Floats
    """What traffic is shared by: a trunk's capacity, or for a hash its cables."""
    leaves: Ints

    @cached_property
    def plane(self) -> Ints:
        """By switch."""
        return connected_labels(self.size, self.a, self.b)

    @cached_property
    def level(self) -> Floats:
        """By switch: the hops to the nearest leaf, or inf."""
        own = self._folded
        matrix = capacity_matrix(own.size, own.a, own.b, own.capacity)
        hops: Floats = dijkstra(matrix, indices=own.terminals, unweighted=True, min_only=True)
        return hops[own.node]

    @cached_property
    def _folded(self) -> FoldedGraph:
        return FoldedGraph(self.size, self.a, self.b, self.width, self.leaves)

    @cached_property
    def _router(self) -> Router:
        own = self._folded
        return Router(own.a, own.b, own.capacity, np.ones(own.size, bool), own.terminals)

    def route(self, demand: LeafDemand) -> Floats:
        """Return the loads on shortest paths."""
        return self._folded.unfold(self._router.route(demand))

    def leaf_rates(self, leaves: Ints, rates: Floats) -> Floats:
        """Return the rate between each two of some leaves, alone on trunks of these rates."""
        return self._router.pair_rates(leaves, self._folded.fold_rates(rates))

    @cached_property
    def joins_leaves(self) -> bool:
        """Whether leaves are joined to leaves, as in a dragonfly. In a tree no detour can help."""
        own = self._folded
        return bool((np.minimum(own.a, own.b) >= own.terminals[0]).any())

    def with_detours(self, demand: LeafDemand, direct: Floats, ports_busy: float) -> Floats:
        """Spread part of the traffic over longer paths too, where that helps.

        Where every leaf sends to every other, the links are all in use anyway.
        """
        if (direct / self.width).max() <= ports_busy * (1 + 1e-9):
            return direct
        if demand.has_more_pairs_than(_MAX_DETOURED_PAIRS * len(self.leaves)):
            return direct
        change = self._as_currents(demand) - direct
        busiest = np.array([((direct + s * change) / self.width).max() for s in _DETOUR_SHARES])
        enough = max(busiest.min(), ports_busy) * (1 + 1e-9)
        mixed: Floats = direct + _DETOUR_SHARES[np.argmax(busiest <= enough)] * change
        return mixed

    def _as_currents(self, demand: LeafDemand) -> Floats:
        """Return the loads when each flow takes every path, as a current does through resistors."""
        from scipy.sparse.linalg import splu

        graph = capacity_matrix(self.size, self.a, self.b, self.width)
        grounded = np.zeros(self.size)
        grounded[np.unique(self.plane, return_index=True)[1]] = self.width.mean()
        factors = splu((diags_array(graph.sum(axis=0) + grounded) - graph).tocsc())
        pairs = demand.pairs.tocoo()
        sources, targets = self.leaves[pairs.row], self.leaves[pairs.col]
        loads = np.zeros((2, len(self.width)))
        for batch in np.array_split(np.arange(len(sources)), len(sources) // 64 + 1):
            report_progress("routing detours", batch[0] / len(sources))
            fed = np.zeros((self.size, len(batch)))
            fed[sources[batch], np.arange(len(batch))] = pairs.data[batch]
            fed[targets[batch], np.arange(len(batch))] = -pairs.data[batch]
            potential = factors.solve(fed)
            current = (potential[self.a] - potential[self.b]) * self.width[:, None]
            loads += [np.maximum(current, 0).sum(axis=1), np.maximum(-current, 0).sum(axis=1)]
        return loads.round(13)

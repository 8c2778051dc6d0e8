"""Finds real symmetries of a graph, so that a large torus is searched from one GPU, not all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from designer.fabric.arrays import Floats, Ints
from designer.fabric.symmetry import hashed, refine
from designer.fabric.tiers import joined
from designer.model.progress import report_progress

_ATTEMPTS = 12
_MOST_FAILURES = 4
_MOST_PINS = 24
# Distances from the pins tell apart what refinement would take a round a hop to reach.
_REFINING_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Orbits:
    """A label for each node and each edge, shared by those that a symmetry exchanges."""

    node: Ints
    edge: Ints


def find_orbits(node_values: NDArray[Any], a: Ints, b: Ints, edge_values: Floats) -> Orbits:
    """Return the orbits under the symmetries that a short search finds; there may be more.

    Method: pin like nodes in two copies of the graph and refine colours until every node has its
    own. That proposes a mapping, which is kept only if it preserves every edge and every value.
    """
    finder = _Finder(node_values, a, b, edge_values)
    orbits, failures = Orbits(np.arange(len(node_values)), np.arange(len(a))), 0
    fewest = len(np.unique(finder.colours))
    for attempt in range(_ATTEMPTS):
        if orbits.node.max() + 1 == fewest or failures == _MOST_FAILURES:
            break
        report_progress("looking for symmetry", attempt / _ATTEMPTS)
        image = finder.proposal()
        edge_image = None if image is None else finder.checked(image)
        if image is None or edge_image is None:
            failures += 1
        else:
            orbits = Orbits(
                joined(orbits.node, np.arange(len(image)), image),
                joined(orbits.edge, np.arange(len(a)), edge_image),
            )
    return orbits


class _Finder:
    def __init__(self, node_values: NDArray[Any], a: Ints, b: Ints, edge_values: Floats) -> None:
        self._node_values, self._a, self._b, self._edge_values = node_values, a, b, edge_values
        self._wires, self._random = hashed(edge_values), np.random.default_rng(0)
        ends = np.concatenate([a, b]), np.concatenate([b, a])
        self._matrix = csr_array((np.ones(2 * len(a)), ends), shape=(len(node_values),) * 2)
        self.colours = refine(hashed(node_values), a, b, self._wires)

    def proposal(self) -> Ints | None:
        """Return where a random mapping that may be a symmetry takes each node."""
        copies = [self.colours, self.colours]
        for _ in range(_MOST_PINS):
            orders = [np.argsort(copy) for copy in copies]
            ranked = copies[0][orders[0]]
            if not np.array_equal(ranked, copies[1][orders[1]]):
                return None
            shared = ranked[1:][ranked[1:] == ranked[:-1]]
            if len(shared) == 0:
                return orders[1][np.argsort(orders[0])]
            colour = self._random.choice(shared)
            for index, copy in enumerate(copies):
                pin = self._random.choice(np.flatnonzero(copy == colour))
                hops = dijkstra(self._matrix, indices=pin, unweighted=True)
                pinned = hashed(copy, hops)
                copies[index] = refine(pinned, self._a, self._b, self._wires, _REFINING_ROUNDS)
        return None

    def checked(self, image: Ints) -> Ints | None:
        """Return where a mapping takes each edge, if it is a symmetry."""
        values, listings, orders = self._edge_values, [], []
        for a, b in ((self._a, self._b), (image[self._a], image[self._b])):
            pairs = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
            orders.append(np.lexsort((values, pairs)))
            listings.append((pairs[orders[-1]], values[orders[-1]]))
        keeps_nodes = np.array_equal(self._node_values[image], self._node_values)
        if keeps_nodes and all(map(np.array_equal, *listings)):
            return orders[0][np.argsort(orders[1])]
        return None

"""Finds real symmetries of a graph, so that a large torus is searched from one node, not all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.graph.arrays import Floats, Ints, digest, greatest_by, numbered_by_first
from designer.graph.components import merge_labels
from designer.graph.hashing import hash_neighbours, hash_rows, refine_colours
from designer.graph.matrices import capacity_matrix
from designer.graph.sparse import dijkstra
from designer.model.cache import remember
from designer.model.progress import report_progress

_MAX_ATTEMPTS = 12
_MAX_FAILURES = 4
_MAX_PINS = 24
# Distances from the pins mostly tell apart what refinement would take a round a hop to reach.
_QUICK_ROUNDS = 6
_THOROUGH_ROUNDS = 64


@dataclass(frozen=True, eq=False)
class Orbits:
    """A label for each node and each edge, shared by those that a symmetry exchanges."""

    node: Ints
    edge: Ints


def find_orbits(node_values: NDArray[Any], a: Ints, b: Ints, edge_values: Floats) -> Orbits:
    """Return the orbits under the symmetries that a short search finds; there may be more.

    Method: twins, which have the same neighbours, are passed round in a cycle. With one of each
    left, pin like nodes in two copies of the graph and refine colours until every node has its own.
    Both only propose a mapping, which is kept if it preserves every edge and every value.
    """
    # Only which values are equal matters, so analyses that weigh a graph differently share this.
    nodes, edges = (np.unique(own, return_inverse=True)[1] for own in (node_values, edge_values))
    graph = _Graph(nodes, a.astype(np.int64), b.astype(np.int64), edges.astype(float) + 1)
    return remember("orbits", digest(nodes, graph.a, graph.b, edges), lambda: _search(graph), 2)


def _search(graph: "_Graph") -> Orbits:
    orbits, failures = Orbits(np.arange(len(graph.node_values)), np.arange(len(graph.a))), 0
    twins = _Twins(graph)
    if twins.sizes.max() > 1:
        orbits = graph.with_symmetry(orbits, twins.cycle()) or orbits
    finder = _Finder(twins.one_of_each)
    fewest = len(np.unique(finder.colours))
    for attempt in range(_MAX_ATTEMPTS):
        if orbits.node.max() + 1 == fewest or failures == _MAX_FAILURES:
            break
        report_progress("looking for symmetry", attempt / _MAX_ATTEMPTS)
        image = finder.propose(_THOROUGH_ROUNDS if failures else _QUICK_ROUNDS)
        fewer = None if image is None else graph.with_symmetry(orbits, twins.lift(image))
        orbits, failures = fewer or orbits, failures + (fewer is None)
    return orbits


@dataclass(frozen=True, eq=False)
class _Graph:
    node_values: NDArray[Any]
    a: Ints
    b: Ints
    edge_values: Floats

    def with_symmetry(self, orbits: Orbits, image: Ints) -> Orbits | None:
        """Join the orbits that a mapping of the nodes exchanges, if it is a symmetry."""
        values, listings, orders = self.edge_values, [], []
        for a, b in ((self.a, self.b), (image[self.a], image[self.b])):
            pairs = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
            orders.append(np.lexsort((values, pairs)))
            listings.append((pairs[orders[-1]], values[orders[-1]]))
        keeps_nodes = np.array_equal(self.node_values[image], self.node_values)
        if not (keeps_nodes and all(map(np.array_equal, *listings))):
            return None
        nodes = merge_labels(orbits.node, np.arange(len(image)), image)
        return Orbits(nodes, merge_labels(orbits.edge, orders[0], orders[1]))


class _Twins:
    """Classes of nodes that seem to have the same value and the same edges, or form a mesh."""

    def __init__(self, graph: _Graph) -> None:
        marks = hash_rows(graph.node_values)
        marks += hash_neighbours(len(marks), graph.a, graph.b, graph.edge_values)
        # With a loop on each, the members of a full mesh have the same edges too.
        loops = greatest_by(np.r_[graph.a, graph.b], np.tile(graph.edge_values, 2), len(marks))
        looped = marks + hash_rows(np.arange(len(marks)), loops)
        _, mesh, sizes = np.unique(looped, return_inverse=True, return_counts=True)
        is_meshed = sizes[mesh] > 1
        marks = np.where(is_meshed, looped, marks)
        self._class = numbered_by_first(np.unique(marks, return_inverse=True)[1])
        self.sizes = np.bincount(self._class)
        self._members = np.argsort(self._class, kind="stable")
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._place = np.argsort(self._members) - self._starts[self._class]
        kept = (self._place[graph.a] == 0) & (self._place[graph.b] == 0)
        firsts = self._members[self._starts]
        self.one_of_each = _Graph(
            hash_rows(graph.node_values[firsts], self.sizes, is_meshed[firsts]),
            self._class[graph.a[kept]],
            self._class[graph.b[kept]],
            graph.edge_values[kept],
        )

    def cycle(self) -> Ints:
        """Return the mapping of each node to the next of its class."""
        return self._member(self._class, (self._place + 1) % self.sizes[self._class])

    def lift(self, image: Ints) -> Ints:
        """Turn a mapping between classes of equal sizes into one of their nodes."""
        return self._member(image[self._class], self._place)

    def _member(self, classes: Ints, places: Ints) -> Ints:
        members: Ints = self._members[self._starts[classes] + places]
        return members


class _Finder:
    def __init__(self, graph: _Graph) -> None:
        self._a, self._b = a, b = graph.a, graph.b
        self._wires, self._random = hash_rows(graph.edge_values), np.random.default_rng(0)
        self._matrix = capacity_matrix(len(graph.node_values), a, b, np.ones(len(a)))
        self.colours = refine_colours(graph.node_values, a, b, self._wires)

    def propose(self, rounds: int) -> Ints | None:
        """Return where a random mapping that may be a symmetry takes each node."""
        copies = [self.colours, self.colours]
        for _ in range(_MAX_PINS):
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
                pinned = hash_rows(copy, hops)
                copies[index] = refine_colours(pinned, self._a, self._b, self._wires, rounds)
        return None

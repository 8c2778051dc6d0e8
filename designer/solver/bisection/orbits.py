"""Finds real symmetries of a graph, so that a large torus is routed from one GPU, not from all."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

from designer.fabric.arrays import Ints
from designer.fabric.symmetry import Hashes, hashed, refine
from designer.model.progress import report_progress
from designer.solver.bisection.graph import CutGraph

_ATTEMPTS = 12
_MOST_FAILURES = 4
_MOST_PINS = 24


@dataclass(frozen=True, eq=False)
class Orbits:
    """What some checked symmetries of a graph carry into each other."""

    sources: Ints
    """One unit of each orbit."""
    sizes: Ints
    """The units in each of those orbits."""
    edge: Ints
    """Each edge's orbit."""

    def sample(self, count: int) -> "Orbits":
        """Return at most so many of the units' orbits."""
        if count >= len(self.sources):
            return self
        chosen = np.random.default_rng(0).permutation(len(self.sources))[:count]
        return Orbits(self.sources[chosen], self.sizes[chosen], self.edge)


def no_orbits(graph: CutGraph) -> Orbits:
    """Return the orbits under no symmetry at all."""
    return Orbits(graph.units, np.ones_like(graph.units), np.arange(len(graph.a)))


def find_orbits(graph: CutGraph) -> Orbits:
    """Return the orbits under the symmetries that a short search finds.

    Method: pin like nodes in two copies of the graph and refine colours until every node has its
    own. That proposes a mapping, which is kept only if it preserves every edge and capacity.
    """
    wires = hashed(graph.capacity)
    colours = refine(hashed(graph.gpus), graph.a, graph.b, wires)
    random = np.random.default_rng(0)
    node_orbit: Ints = np.arange(graph.size)
    edge_orbit: Ints = np.arange(len(graph.a))
    least_orbits = len(np.unique(colours[graph.units]))
    failures = 0
    for attempt in range(_ATTEMPTS):
        report_progress("bisection: looking for symmetry", attempt / _ATTEMPTS)
        if len(np.unique(node_orbit[graph.units])) == least_orbits or failures == _MOST_FAILURES:
            break
        image = _proposed_mapping(graph, colours, wires, random)
        edge_image = None if image is None else _mapped_edges(graph, image)
        if image is None or edge_image is None:
            failures += 1
        else:
            node_orbit, edge_orbit = _joined(node_orbit, image), _joined(edge_orbit, edge_image)
    _, first, sizes = np.unique(node_orbit[graph.units], return_index=True, return_counts=True)
    return Orbits(graph.units[first], sizes, edge_orbit)


def _proposed_mapping(
    graph: CutGraph, colours: Hashes, wires: Hashes, random: np.random.Generator
) -> Ints | None:
    copies = [colours, colours]
    for _ in range(_MOST_PINS):
        orders = [np.argsort(copy) for copy in copies]
        ranked = copies[0][orders[0]]
        if not np.array_equal(ranked, copies[1][orders[1]]):
            return None
        shared = ranked[1:][ranked[1:] == ranked[:-1]]
        if len(shared) == 0:
            return orders[1][np.argsort(orders[0])]
        colour = random.choice(shared)
        for index, copy in enumerate(copies):
            pin = random.choice(np.flatnonzero(copy == colour))
            hops = dijkstra(graph.matrix, indices=pin, unweighted=True)
            copies[index] = refine(hashed(copy, hops), graph.a, graph.b, wires)
    return None


def _mapped_edges(graph: CutGraph, image: Ints) -> Ints | None:
    """Return each edge's image, if the mapping is a symmetry. Edges are sorted by their ends."""
    keys = graph.a * graph.size + graph.b
    a, b = image[graph.a], image[graph.b]
    wanted = np.minimum(a, b) * graph.size + np.maximum(a, b)
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    kept = ((keys[found], wanted), (graph.capacity[found], graph.capacity))
    is_symmetry = all(np.array_equal(*pair) for pair in (*kept, (graph.gpus[image], graph.gpus)))
    return found if is_symmetry else None


def _joined(orbit: Ints, image: Ints) -> Ints:
    size = int(orbit.max()) + 1
    moves = coo_array((np.ones(len(orbit)), (orbit, orbit[image])), shape=(size, size))
    joined: Ints = connected_components(moves, directed=False)[1][orbit]
    return joined

"""Quickest paths in a directed graph whose delays are the same both ways."""

from dataclasses import dataclass

from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from designer.graph.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Search:
    """The quickest paths from one node."""

    ns: Floats
    before: Ints

    def nodes_to(self, node: int) -> list[int]:
        """Return the path to a node that was reached, from the start."""
        nodes = [node]
        while self.before[nodes[-1]] >= 0:
            nodes.append(int(self.before[nodes[-1]]))
        return nodes[::-1]


@dataclass(frozen=True, eq=False)
class Delays:
    """A graph, and what it costs to start or end a path at each node."""

    arcs: csr_array
    arrival: Ints
    """The node at which a path to each node ends."""
    end_ns: Floats
    relays: Bools
    """Marks the nodes that pass anything on, so that two paths can be joined there."""
    in_network: Bools
    """Marks those of them that belong to no island."""

    def search(self, source: int) -> Search:
        return Search(*dijkstra(self.arcs, indices=source, return_predecessors=True))

    def ending_at(self, ns: Floats, ends: Ints) -> Floats:
        """Turn delays to all nodes (the last axis) into those of paths that end at some."""
        return ns[..., self.arrival[ends]] + self.end_ns[ends]

    def between(self, sources: Ints, ends: Ints) -> Floats:
        """Return the latency from each source (rows) to each end."""
        ns = self.ending_at(dijkstra(self.arcs, indices=sources), ends)
        return ns + self.end_ns[sources, None]

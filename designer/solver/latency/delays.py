"""One piece of a fabric as a directed graph of delays, and the quickest paths in it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.forwarding import ForwardingGraph
from designer.fabric.netlist import NONE
from designer.graph.arcs import Arcs
from designer.graph.arrays import Bools, Floats, Ints, inverse_of
from designer.graph.hashing import Hashes, hash_rows
from designer.graph.sparse import dijkstra
from designer.graph.subgraphs import Subgraph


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

    arcs: Arcs
    arrival: Ints
    """The node at which a path to each node ends."""
    end_ns: Floats
    relays: Bools
    """Marks the nodes that pass anything on, so that two paths can be joined there."""
    in_network: Bools
    """Marks those of them that belong to no island."""
    thinned_levels: int = 0
    """See `Thinned`."""

    def search(self, source: int) -> Search:
        return Search(*self.arcs.search(source))

    @cached_property
    def wiring(self) -> Hashes:
        """A hash for each node that twins share: nodes with like arcs to the very same nodes."""
        arcs, hashes = self.arcs, hash_rows(self.relays.astype(np.int64))
        np.add.at(hashes, arcs.tails, hash_rows(arcs.heads, arcs.lengths))
        return hashes

    def ending_at(self, ns: Floats, ends: Ints) -> Floats:
        """Turn delays to all nodes (the last axis) into those of paths that end at some."""
        return ns[..., self.arrival[ends]] + self.end_ns[ends]

    def between(self, sources: Ints, ends: Ints) -> Floats:
        """Return the latency from each source (rows) to each end."""
        ns = self.ending_at(self.arcs.distances(sources), ends)
        return ns + self.end_ns[sources, None]


class PieceGraph:
    """Nodes are the piece's components; an arc costs its link and half of each end's relay.

    Where a component may not pass everything on, arcs arrive at a second node for it: one that a
    NIC can leave only towards its host, and that a GPU which does not forward cannot leave.
    """

    def __init__(
        self,
        fabric: Fabric,
        piece: Subgraph,
        network: Ints | None = None,
        every_gpu_relays: bool = False,
        thinned_levels: int = 0,
    ) -> None:
        """Take some inner edges with their components, and any rows of `graph.outer` among them."""
        self.nodes, self._inner = piece.nodes, piece.edges
        self._outer = piece.edges[:0] if network is None else network
        members, size = piece.nodes, len(piece.nodes)
        self._a, self._b, self._link_ns = piece.a, piece.b, fabric.inner_latency_ns[piece.edges]
        has_networks = np.zeros(size, bool)
        if network is not None:
            outer, place = fabric.graph.outer, inverse_of(members, fabric.size)
            a, b = (place.take(end.take(network)) for end in (outer.a, outer.b))
            has_networks = np.bincount(a, minlength=size) + np.bincount(b, minlength=size) > 1
            self._a, self._b = np.concatenate([piece.a, a]), np.concatenate([piece.b, b])
            self._link_ns = np.concatenate([self._link_ns, fabric.outer_latency_ns.take(network)])
        self._is_network = np.arange(len(self._a)) >= len(self._inner)
        part = fabric.components.part.take(members)
        self._half_ns = fabric.part_through_ns.take(part) / 2
        self._is_gate = fabric.graph.ends_network[members] & has_networks
        is_stop = fabric.graph.only_ends[members] & (not every_gpu_relays)
        doubled = np.flatnonzero(self._is_gate | is_stop)
        self._member = np.concatenate([np.arange(size), doubled])
        self._second = np.arange(size, dtype=np.int32)
        self._second[doubled] = size + np.arange(len(doubled))
        arrival = np.where(is_stop, self._second, np.arange(size, dtype=np.int32))
        relays = ~(self._is_gate | is_stop)[self._member]
        self.delays = Delays(
            arcs=self._arcs(arrival),
            arrival=arrival,
            end_ns=fabric.part_endpoint_ns.take(part) - self._half_ns,
            relays=relays,
            in_network=relays
            & (has_networks & (fabric.tiers.island[members] == NONE))[self._member],
            thinned_levels=thinned_levels,
        )

    def _arcs(self, arrival: Ints) -> Arcs:
        a, b = self._a, self._b
        tails, heads = np.concatenate([a, b]), np.concatenate([b, a])
        ns = np.tile(self._link_ns + self._half_ns.take(a) + self._half_ns.take(b), 2)
        if len(self._member) > len(arrival):
            is_network = np.tile(self._is_network, 2)
            heads = np.where(is_network & self._is_gate[heads], self._second[heads], arrival[heads])
            inward = np.flatnonzero(~is_network & self._is_gate[tails])
            tails = np.concatenate([tails, self._second[tails[inward]]])
            heads, ns = np.concatenate([heads, heads[inward]]), np.concatenate([ns, ns[inward]])
        return Arcs.of(len(self._member), tails, heads, ns)

    def fewest_hops(self, source: int, target: int) -> tuple[Ints, int]:
        """Return the edges on all paths of the fewest hops, and how many those are."""
        arcs, end = self.delays.arcs.matrix, int(self.delays.arrival[target])
        ahead = dijkstra(arcs, indices=source, unweighted=True)
        behind = dijkstra(arcs.T, indices=end, unweighted=True)
        if np.isinf(ahead[end]):
            return self._inner[:0], 0
        tails, heads = arcs.tocoo().coords
        is_used = ahead[tails] + 1 + behind[heads] == ahead[end]
        tails, heads, paths = tails[is_used], heads[is_used], np.zeros(len(ahead))
        paths[source] = 1
        for hop in range(int(ahead[end])):
            own = ahead[tails] == hop
            np.add.at(paths, heads[own], paths[tails[own]])
        a, b, size = self._a, self._b, np.int64(len(self.nodes))
        pairs = self._member[tails] * size + self._member[heads]
        is_on = np.isin(a * size + b, pairs) | np.isin(b * size + a, pairs)
        return np.flatnonzero(is_on), int(paths[end])

    def route(self, search: Search, target: int) -> tuple[Ints, Ints]:
        """Return the fabric's components, and the edges, along the searched path to a GPU."""
        nodes = search.nodes_to(int(self.delays.arrival[target]))
        members, a, b = self._member[nodes], self._a, self._b
        on_path = np.zeros(len(self.nodes), bool)
        on_path[members] = True
        near = np.flatnonzero(on_path.take(a) & on_path.take(b))
        between, links = defaultdict(list), []
        for link in near[np.argsort(self._link_ns[near], kind="stable")].tolist():
            between[frozenset((a[link], b[link]))].append(link)
        for step, (tail, head) in enumerate(pairwise(members.tolist())):
            joins = between[frozenset((tail, head))]
            if self._is_gate[head]:
                by_network = nodes[step + 1] != head
                joins = [link for link in joins if self._is_network[link] == by_network]
            if nodes[step] != tail:
                joins = [link for link in joins if not self._is_network[link]]
            links.append(joins[0])
        return self.nodes[members], np.array(links, np.int64)

    def rows_in(self, graph: ForwardingGraph, edges: Ints) -> Ints:
        """Return the rows that some of these edges have in a graph with the same inner edges."""
        rows, is_network = edges.copy(), self._is_network[edges]
        rows[~is_network] = graph.edges_of_inner(self._inner[edges[~is_network]])
        if is_network.any():
            rows[is_network] = graph.outer_edges[self._outer[edges[is_network] - len(self._inner)]]
        return rows

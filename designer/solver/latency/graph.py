"""One piece of a fabric as a directed graph of delays."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from designer.fabric.arrays import Floats, Ints
from designer.fabric.fabric import Fabric
from designer.fabric.symmetry import Piece
from designer.fabric.tiers import SCALE_OUT


class DelayGraph:
    """Nodes are the piece's components; an arc costs its link and half of each end's relay.

    Where a component may not pass everything on, arcs arrive at a second node for it: one that a
    NIC can leave only towards its host, and that a GPU which does not forward cannot leave.
    """

    def __init__(self, fabric: Fabric, piece: Piece) -> None:
        self.piece = piece
        members, size = piece.components, len(piece.components)
        self._link_ns = fabric.link_latency_ns[piece.links]
        self._is_network = fabric.links.tier[piece.links] == SCALE_OUT
        network_ends = np.concatenate([piece.a[self._is_network], piece.b[self._is_network]])
        self._is_gate = fabric.is_kind("nic")[members] & (
            np.bincount(network_ends, minlength=size) > 1
        )
        is_stop = (fabric.components.carries & ~fabric.components.forwards)[members]
        doubled = np.flatnonzero(self._is_gate | is_stop)
        self.member: Ints = np.concatenate([np.arange(size), doubled])
        """Each node's index in the piece's components."""
        self._second = np.arange(size)
        self._second[doubled] = size + np.arange(len(doubled))
        self.arrival: Ints = np.where(is_stop, self._second, np.arange(size))
        """The node at which a path to each GPU ends."""
        self._half_ns = fabric.through_ns[members] / 2
        self.end_ns: Floats = fabric.endpoint_ns[members] - self._half_ns
        """What to add for each end of a path."""
        self.arcs = self._arcs()

    def _arcs(self) -> csr_array:
        a, b = self.piece.a, self.piece.b
        tails, heads = (np.concatenate(ends, dtype=np.int32) for ends in ((a, b), (b, a)))
        ns = np.tile(self._link_ns + self._half_ns[a] + self._half_ns[b], 2)
        size = len(self.member)
        if size > len(self.arrival):
            is_network = np.tile(self._is_network, 2)
            entering = is_network & self._is_gate[heads]
            heads = np.where(entering, self._second[heads], self.arrival[heads])
            inward = np.flatnonzero(~is_network & self._is_gate[tails])
            tails = np.concatenate([tails, self._second[tails[inward]]], dtype=np.int32)
            heads = np.concatenate([heads, heads[inward]], dtype=np.int32)
            ns = np.concatenate([ns, ns[inward]])
        # Built by rows, since scipy would add up the delays of parallel links.
        order = np.argsort(tails, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(tails, minlength=size))])
        return csr_array((ns[order], heads[order], starts.astype(np.int32)), shape=(size, size))

    def reach_ns(self, nodes: Ints, gpus: Ints) -> Floats:
        """Return the delay from each node (rows) to each GPU, with that GPU's endpoint."""
        delays: Floats = dijkstra(self.arcs, indices=nodes)[:, self.arrival[gpus]]
        return delays + self.end_ns[gpus]

    def search(self, source: int, gpus: Ints) -> tuple[Floats, Ints]:
        """Return the latency from one GPU to each of some, and every node's predecessor."""
        delays, before = dijkstra(self.arcs, indices=source, return_predecessors=True)
        return delays[self.arrival[gpus]] + self.end_ns[gpus] + self.end_ns[source], before

    def nodes_to(self, target: int, before: Ints) -> list[int]:
        """Return the nodes of the searched path to a GPU that was reached, from its source."""
        nodes = [int(self.arrival[target])]
        while before[nodes[-1]] >= 0:
            nodes.append(int(before[nodes[-1]]))
        return nodes[::-1]

    def route(self, nodes: list[int]) -> tuple[Ints, Ints]:
        """Return the fabric's components and links along a path of nodes."""
        members, piece = self.member[nodes], self.piece
        on_path = np.zeros(len(self.arrival), bool)
        on_path[members] = True
        near = np.flatnonzero(on_path[piece.a] & on_path[piece.b])
        a, b, links = piece.a[near], piece.b[near], []
        for step in range(len(nodes) - 1):
            tail, head = members[step : step + 2]
            joins = ((a == tail) & (b == head)) | ((a == head) & (b == tail))
            if self._is_gate[head]:
                joins &= self._is_network[near] == (nodes[step + 1] != head)
            if nodes[step] != tail:
                joins &= ~self._is_network[near]
            links.append(near[joins][self._link_ns[near[joins]].argmin()])
        return piece.components[members], piece.links[links]

"""The scale-out network: the islands' ports on it, its planes, and the routes between them."""

from functools import cached_property

import numpy as np
from scipy.sparse import diags_array

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats, Ints, distinct
from designer.graph.components import connected_labels
from designer.graph.concurrent_flow import FlowGraph, can_balance
from designer.graph.demands import ListedDemand, ProductDemand
from designer.graph.folding import FoldedGraph
from designer.graph.matrices import capacity_matrix
from designer.graph.routing import Router
from designer.model.progress import report_progress
from designer.solver.collectives.routes.planes import balance_planes

LeafDemand = ListedDemand | ProductDemand

# The share of a link between switches that each mode gets at best, from published rates: 377 Gb/s
# of 400 for the slowest flows of adaptive routing, and 770 of 800 with spraying.
TRUNK_EFFICIENCY = {"adaptive": 0.95, "ecmp": 0.95, "spray": 770 / 800, "planes": 770 / 800}
_DETOUR_SHARES = np.linspace(0, 1, 21)
_MAX_DETOURED_PAIRS = 32  # For each leaf.


class NetworkRouter:
    """Everything outside the islands.

    A port is a link that leaves an island. A plane is a set of ports that reach each other with
    no help from an island: one for a fat tree, one for each rail of a rail-only design, and one
    for each cable that joins two islands back to back. Ports are sorted by island.
    """

    def __init__(self, fabric: Fabric, island: Ints, usable_GBps: Floats | None = None) -> None:
        edges = fabric.graph
        self._fabric, self._usable_GBps = fabric, usable_GBps
        self.has_detours = False
        switches = (island == NONE) & ~edges.ends_network
        self.trunks = np.flatnonzero(edges.carries & switches[edges.a] & switches[edges.b])
        """The links between switches."""
        leaving = np.flatnonzero(edges.carries & (island[edges.a] != island[edges.b]))
        link, side = np.tile(leaving, 2), np.repeat([0, 1], len(leaving))
        near = np.concatenate([edges.a[leaving], edges.b[leaving]])
        far = np.concatenate([edges.b[leaving], edges.a[leaving]])
        kept = np.flatnonzero((island[near] != NONE) & (switches[far] | (island[far] != NONE)))
        order = self._switch_order(island[near[kept]], link[kept], far[kept])
        kept = kept[np.lexsort((order, island[near[kept]]))]
        self.link, self.side, self.gateway = link[kept], side[kept], near[kept]
        """For each port: its link, the direction of that link which leads out, and its owner."""
        self._far, self.switched = far[kept], switches[far[kept]]
        ends = np.concatenate([edges.a[self.trunks], edges.b[self.trunks]])
        self.switches, numbers = distinct(np.concatenate([ends, self._far[self.switched]]))
        self._a, self._b = numbers[: len(ends)].reshape(2, -1)
        self._leaves, leaf = distinct(numbers[len(ends) :])
        self.leaf = np.zeros(len(kept), np.int64)
        """For each port, the row of a demand matrix. Back-to-back ports need none, and get 0."""
        self.leaf[self.switched] = leaf
        self.leaves = max(1, len(self._leaves))
        self.leaf_switches: Ints = self.switches[self._leaves]
        self.plane = self._planes()

    def _switch_order(self, island: Ints, link: Ints, far: Ints) -> Ints:
        """Order the ports' switches by what is attached, so that the file's order barely counts."""
        if not len(far):
            return far
        edges = self._fabric.graph
        switches, switch = distinct(far)
        first = np.full(len(switches), island.max())
        np.minimum.at(first, switch, island)
        attached = np.bincount(switch, np.sqrt(island + np.pi) * edges.capacity_GBps[link])
        ends = np.concatenate([edges.a[self.trunks], edges.b[self.trunks]])
        uplinks = np.bincount(ends, np.tile(edges.capacity_GBps[self.trunks], 2), self._fabric.size)
        order = np.lexsort((uplinks[switches].round(6), attached.round(6), first))
        return np.argsort(order)[switch]

    def _planes(self) -> Ints:
        size = len(self.switches)
        planes = size + self.link.astype(np.int64)
        if size:
            piece = connected_labels(size, self._a, self._b)
            planes[self.switched] = piece[self._leaves[self.leaf[self.switched]]]
        return planes

    @cached_property
    def efficiency(self) -> Floats:
        """By link: the share of its rate that the routing mode gets at best."""
        shares = np.ones(len(self._fabric.graph.a))
        shares[self.trunks] = TRUNK_EFFICIENCY[self._fabric.design.traffic.routing]
        return shares

    @cached_property
    def _folded(self) -> FoldedGraph:
        graph = self._fabric.graph
        # A hash counts cables, and ignores their speed.
        is_hashed = self._fabric.design.traffic.routing == "ecmp"
        capacity = (graph.count.astype(float) if is_hashed else graph.capacity_GBps)[self.trunks]
        return FoldedGraph(len(self.switches), self._a, self._b, capacity, self._leaves)

    @cached_property
    def _router(self) -> Router:
        own = self._folded
        return Router(own.a, own.b, own.capacity, np.ones(own.size, bool), own.terminals)

    def leaf_rates(self, leaves: Ints, rates: Floats) -> Floats:
        """Return the rate between each two of some leaves; 0 with no path, and inf to itself."""
        found = np.zeros((len(leaves), len(leaves)))
        if len(self.trunks) and self.switched.any() and len(leaves):
            found = self._router.pair_rates(leaves, self._folded.fold_rates(rates[self.trunks]))
        np.fill_diagonal(found, np.inf)
        return found

    def demand_of(self, sources: Ints, targets: Ints, amounts: Floats) -> ListedDemand:
        """Return what some flows from port to port send between leaves."""
        return ListedDemand(self.leaves, self.leaf[sources], self.leaf[targets], amounts)

    def connections(self, demand: LeafDemand, flow_size: float) -> tuple[Ints, Ints, Floats] | None:
        """Return the pairs of leaf switches, and the connections of each, if they are hashed."""
        if self._fabric.design.traffic.routing != "ecmp" or not flow_size:
            return None
        pairs, switches = demand.pairs.tocoo(), self.leaf_switches
        return switches[pairs.row], switches[pairs.col], pairs.data / flow_size

    def carry(self, sent: Floats, received: Floats, demand: LeafDemand) -> Floats:
        """Return the loads of what each port sends and receives, and of a leaf-to-leaf demand."""
        loads = np.zeros((2, len(self._fabric.graph.a)))
        loads[self.side, self.link] = sent
        switched = self.switched
        loads[1 - self.side[switched], self.link[switched]] = received[switched]
        if senders := demand.count_senders():
            direct = self._folded.unfold(self._router.route(demand))
            ports_busy = (loads[:, self.link] / self._fabric.graph.capacity_GBps[self.link]).max()
            loads[:, self.trunks] = self._with_detours(demand, direct, ports_busy)
            if can_balance(senders, len(self.trunks)):
                loads[:, self.trunks] = self._balance(demand, loads)
        if self._fabric.design.traffic.routing == "planes":
            ports = self.link[switched], self.gateway[switched], self._far[switched]
            balance_planes(self._fabric, self.trunks, ports, loads)
        return loads

    def _balance(self, demand: LeafDemand, loads: Floats) -> Floats:
        """Return the trunks' loads, spread by adaptive routing until the ports limit instead."""
        rates, on_trunks = self._usable_GBps, loads[:, self.trunks]
        if rates is None or self._fabric.design.traffic.routing != "adaptive":
            return on_trunks
        rows, relays = np.arange(len(self.trunks)), np.ones(len(self.switches), bool)
        delay_ns = self._fabric.edge_latency_ns[self.trunks] + 1
        usable = rates[self.trunks] * TRUNK_EFFICIENCY["adaptive"]
        graph = FlowGraph(self._a, self._b, rows, usable, delay_ns, relays, self._leaves)
        ports_busy = (loads[:, self.link] / rates[self.link]).max()
        balanced = graph.balance(demand.pairs.toarray(), on_trunks, ports_busy)
        self.has_detours |= balanced is not on_trunks
        return balanced

    def _with_detours(self, demand: LeafDemand, direct: Floats, ports_busy: float) -> Floats:
        """Spread part of the traffic over longer paths too, where that helps.

        Adaptive routing does this where leaves are joined to leaves, as in a dragonfly; in a tree
        no detour can help. Where every leaf sends to every other, the links are all in use anyway.
        """
        capacity = self._fabric.graph.capacity_GBps[self.trunks]
        is_leaf = np.zeros(len(self.switches), bool)
        is_leaf[self._leaves] = True
        if (
            self._fabric.design.traffic.routing != "adaptive"
            or not (is_leaf[self._a] & is_leaf[self._b]).any()
            or (direct / capacity).max() <= ports_busy * (1 + 1e-9)
            or demand.pairs.nnz > _MAX_DETOURED_PAIRS * self.leaves
        ):
            return direct
        change = self._as_currents(demand, capacity) - direct
        busiest = np.array([((direct + s * change) / capacity).max() for s in _DETOUR_SHARES])
        enough = max(busiest.min(), ports_busy) * (1 + 1e-9)
        mixed: Floats = direct + _DETOUR_SHARES[np.argmax(busiest <= enough)] * change
        return mixed

    def _as_currents(self, demand: LeafDemand, capacity: Floats) -> Floats:
        """Return the loads when each flow takes every path, as a current does through resistors."""
        from scipy.sparse.linalg import splu

        size = len(self.switches)
        graph = capacity_matrix(size, self._a, self._b, capacity)
        piece = connected_labels(size, self._a, self._b)
        grounded = np.zeros(size)
        grounded[np.unique(piece, return_index=True)[1]] = capacity.mean()
        factors = splu((diags_array(graph.sum(axis=0) + grounded) - graph).tocsc())
        pairs = demand.pairs.tocoo()
        sources, targets = pairs.coords
        loads = np.zeros((2, len(capacity)))
        for batch in np.array_split(np.arange(len(sources)), len(sources) // 64 + 1):
            report_progress("routing detours", batch[0] / len(sources))
            fed, amounts = np.zeros((size, len(batch))), pairs.data[batch]
            fed[self._leaves[sources[batch]], np.arange(len(batch))] = amounts
            fed[self._leaves[targets[batch]], np.arange(len(batch))] = -amounts
            potential = factors.solve(fed)
            current = (potential[self._a] - potential[self._b]) * capacity[:, None]
            loads += [np.maximum(current, 0).sum(axis=1), np.maximum(-current, 0).sum(axis=1)]
        return loads.round(13)

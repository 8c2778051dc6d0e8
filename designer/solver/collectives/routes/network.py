"""The scale-out network: the islands' ports on it, its planes, and the routes between them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Content, Floats, Ints, distinct
from designer.graph.concurrent_flow import FlowGraph, can_balance
from designer.graph.demands import ListedDemand, ProductDemand
from designer.graph.ecmp import MAX_FOLLOWED_FLOWS, MIN_DRAWS
from designer.model.cache import remember
from designer.solver.collectives.routes.planes import plane_scales
from designer.solver.collectives.routes.switch_graph import LeafDemand, SwitchGraph

# The share of a link between switches that each mode gets at best, from published rates: 377 Gb/s
# of 400 for the slowest flows of adaptive routing, and 770 of 800 with spraying.
TRUNK_EFFICIENCY = {"adaptive": 0.95, "ecmp": 0.95, "spray": 770 / 800, "planes": 770 / 800}


class Runs(NamedTuple):
    """Stretches of like links. They are long, so the greatest load in each is quick to find."""

    starts: Ints
    sizes: Ints
    like: Ints
    is_trunk: Bools


class NetworkRouter:
    """Everything outside the islands. Loads are by direction and column, one for each of `edges`.

    A port is a link that leaves an island. A plane is a set of ports that reach each other with
    no help from an island: one for a fat tree, one for each rail of a rail-only design, and one
    for each cable that joins two islands back to back. Ports are sorted by island.
    """

    def __init__(
        self, fabric: Fabric, island: Ints, inner_trunks: Ints, usable_GBps: Floats | None = None
    ) -> None:
        """`inner_trunks` are rows of `graph.inner`, and `usable_GBps` is by class of links."""
        self._fabric, self._usable_GBps = fabric, usable_GBps
        self._routing = fabric.design.traffic.routing
        self.has_detours = False
        self.trunk_efficiency = TRUNK_EFFICIENCY[self._routing]
        self.inner_trunks, graph = inner_trunks, fabric.graph
        self.edges, self.table = graph.outer_edges, graph.outer
        """The graph's outer edges, and then the inner trunks: their rows, and their table."""
        if len(inner_trunks):
            self.edges = np.append(self.edges, graph.edges_of_inner(inner_trunks))
            self.table = graph.take(self.edges)
        table, is_switch = self.table, (island == NONE) & ~fabric.graph.ends_network
        at_switch = is_switch.take(table.a), is_switch.take(table.b)
        self.is_trunk: Bools = table.carries & at_switch[0] & at_switch[1]
        """By column: marks the links between switches."""
        column, side, near, far = _find_ports(table, island, at_switch)
        ends, end = distinct(far)
        is_leaf = is_switch[ends]
        self.leaf_switches: Ints = ends[is_leaf]
        self.switch_graph = self._find_switch_graph(self.leaf_switches)
        order = self._port_order(island.take(near), column, end, is_leaf)
        self.column, self.side, self.gateway = column[order], side[order], near[order]
        """For each port: its link's column, the direction which leads out, and its owner."""
        end, self.leaves = end[order], max(1, len(self.leaf_switches))
        self.switched: Bools = is_leaf.take(end)
        self.leaf: Ints = ((np.cumsum(is_leaf) - 1) * is_leaf).take(end)
        """For each port, its terminal in a demand. Back-to-back ports need none, and get 0."""

    def _find_switch_graph(self, leaves: Ints) -> SwitchGraph:
        table = self.table
        a, b, like = (own[self.is_trunk] for own in (table.a, table.b, table.like))
        # A hash counts cables, and ignores their speed.
        widths = table.classes.count if self._routing == "ecmp" else table.classes.capacity_GBps
        width, size = widths.astype(float).take(like), self._fabric.size

        def number() -> tuple[Ints, SwitchGraph]:
            ends, is_used = (a.astype(np.intp), b.astype(np.intp)), np.zeros(size, bool)
            is_used[leaves] = is_used[ends[0]] = is_used[ends[1]] = True
            switches, place = np.flatnonzero(is_used), np.empty(size, np.intp)
            place[switches] = np.arange(len(switches))
            own_a, own_b = map(place.take, ends)
            return switches, SwitchGraph(len(switches), own_a, own_b, width, place[leaves])

        self.switches, trunks = remember("switch graphs", Content(a, b, width, leaves), number, 2)
        return trunks

    def _port_order(self, island: Ints, column: Ints, end: Ints, is_leaf: Bools) -> Ints:
        """Sort by island, then by what each switch has attached: the file's order barely counts."""
        if not len(column):
            return column
        trunks, capacity_GBps, last = self.switch_graph, self.table.capacity_GBps, island.max()
        first, uplinks = np.full(len(is_leaf), last), np.zeros(len(is_leaf))
        np.minimum.at(first, end, island)
        marks = np.sqrt(np.arange(last + 1) + np.pi).take(island)
        attached = np.bincount(end, marks * capacity_GBps.take(column))
        trunk_GBps = capacity_GBps[self.is_trunk]
        for own in (trunks.a, trunks.b):
            uplinks[is_leaf] += np.bincount(own, trunk_GBps, trunks.size)[trunks.leaves]
        order = np.lexsort((uplinks.round(6), attached.round(6), first))
        return np.argsort(order.argsort().take(end) + np.int64(len(order)) * island, kind="stable")

    @cached_property
    def port_classes(self) -> Ints:
        """For each port, the class of its link."""
        return self.table.like.take(self.column)

    @cached_property
    def trunks(self) -> Ints:
        """The graph's edges between switches."""
        return self.edges[self.is_trunk]

    @cached_property
    def plane(self) -> Ints:
        """By port."""
        trunks = self.switch_graph
        if not len(trunks.leaves):
            return trunks.size + self.column
        planes = trunks.plane[trunks.leaves].take(self.leaf)
        planes[~self.switched] = trunks.size + self.column[~self.switched]
        return planes

    @cached_property
    def runs(self) -> Runs:
        """The rows of `graph.outer`, cut where the class changes or trunks begin or end."""
        like = self._fabric.graph.outer.like
        is_trunk, is_start = self.is_trunk[: len(like)], np.ones(len(like), bool)
        is_start[1:] = (like[1:] != like[:-1]) | (is_trunk[1:] != is_trunk[:-1])
        starts = np.flatnonzero(is_start)
        return Runs(starts, np.diff(starts, append=len(like)), like[starts], is_trunk[starts])

    def leaf_rates(self, leaves: Ints, rates: Floats) -> Floats:
        """Return the rate between each two of some leaves; 0 with no path, and inf to itself."""
        found = np.zeros((len(leaves), len(leaves)))
        if len(self.trunks) and self.switched.any() and len(leaves):
            found = self.switch_graph.leaf_rates(leaves, rates[self.table.like[self.is_trunk]])
        np.fill_diagonal(found, np.inf)
        return found

    def demand_of(self, sources: Ints, targets: Ints, amounts: Floats) -> ListedDemand:
        """Return what some flows from port to port send between leaves."""
        return ListedDemand(self.leaves, self.leaf.take(sources), self.leaf.take(targets), amounts)

    def connections(self, demand: LeafDemand, flow_size: float) -> tuple[Ints, Ints, Floats] | None:
        """Return the pairs of leaf switches, and the connections of each, if they are hashed."""
        if self._routing != "ecmp" or not flow_size:
            return None
        if (
            isinstance(demand, ProductDemand)
            and demand.least_pairs * MIN_DRAWS > MAX_FOLLOWED_FLOWS
        ):
            return None  # They are too many to be followed, and slow to list.
        pairs, switches = demand.pairs.tocoo(), self.leaf_switches
        return switches[pairs.row], switches[pairs.col], pairs.data / flow_size

    @cached_property
    def _port_cells(self) -> tuple[Ints, Ints]:
        """In flattened loads: where each port sends, and where each switched one receives."""
        columns = len(self.edges)
        out = self.side * columns + self.column
        return out, (2 * self.column + columns - out)[self.switched]

    def carry(self, sent: Floats, received: Floats, demand: LeafDemand) -> Floats:
        """Return the loads of what each port sends and receives, and of a leaf-to-leaf demand."""
        loads, (out, back) = np.zeros((2, len(self.edges))), self._port_cells
        loads.ravel()[out], loads.ravel()[back] = sent, received[self.switched]
        if not demand.is_empty:
            on_trunks = self.switch_graph.route(demand)
            if self._routing == "adaptive":
                on_trunks = self._adapt(demand, on_trunks, loads)
            for direction in (0, 1):
                loads[direction][self.is_trunk] = on_trunks[direction]
        if self._routing == "planes":
            self._balance_planes(loads)
        return loads

    def _adapt(self, demand: LeafDemand, on_trunks: Floats, at_ports: Floats) -> Floats:
        """Return the trunks' loads, spread by adaptive routing until the ports limit instead."""
        trunks, rates = self.switch_graph, self._usable_GBps

        def ports_busy(port_GBps: Floats) -> float:
            return float((at_ports.take(self.column, axis=1) / port_GBps).max())

        if trunks.joins_leaves:
            enough = ports_busy(self.table.capacity_GBps[self.column])
            on_trunks = trunks.with_detours(demand, on_trunks, enough)
        count = len(trunks.a)
        if rates is None or not can_balance(max(1, demand.least_senders), count):
            return on_trunks
        if not can_balance(demand.senders, count):
            return on_trunks
        rows, relays = np.arange(count), np.ones(trunks.size, bool)
        delay_ns = self._fabric.edge_latency_ns[self.trunks] + 1
        rates = rates[self.table.like]
        usable = rates[self.is_trunk] * TRUNK_EFFICIENCY["adaptive"]
        graph = FlowGraph(trunks.a, trunks.b, rows, usable, delay_ns, relays, trunks.leaves)
        balanced = graph.balance(demand.pairs.toarray(), on_trunks, ports_busy(rates[self.column]))
        self.has_detours |= balanced is not on_trunks
        return balanced

    @cached_property
    def _plane_of_column(self) -> tuple[Ints, int]:
        """Planes of switches count from 1, and the other columns get 0. Also their number."""
        trunks, found = self.switch_graph, np.zeros(len(self.edges), np.intp)
        found[self.is_trunk] = (1 + trunks.plane).take(trunks.a)
        found[self.column[self.switched]] = 1 + self.plane[self.switched]
        return found, int(trunks.plane.max(initial=NONE)) + 2

    def _balance_planes(self, loads: Floats) -> None:
        (plane, planes), capacity_GBps = self._plane_of_column, self.table.capacity_GBps
        busy, time = np.maximum(*loads), np.zeros(planes)
        np.maximum.at(time, plane, np.divide(busy, capacity_GBps, out=busy, where=busy > 0))
        carried = np.add(*loads).take(self.column)
        used = self.switched & (carried > 0)
        ports = self.gateway[used], plane.take(self.column[used]), carried[used]
        loads *= plane_scales(time, *ports).take(plane)


def _find_ports(
    table: Bundles, island: Ints, at_switch: tuple[Bools, Bools]
) -> tuple[Ints, Ints, Ints, Ints]:
    """Return each port's row, the side of it that is in the island, and its near and far ends."""
    ends, found = (table.a, table.b), []
    islands = island.take(table.a), island.take(table.b)
    leaves = table.carries & (islands[0] != islands[1])
    for near, far in ((0, 1), (1, 0)):
        is_port = leaves & (islands[near] != NONE) & (at_switch[far] | (islands[far] != NONE))
        rows = np.flatnonzero(is_port)
        found.append((rows, np.full(len(rows), near), ends[near][is_port], ends[far][is_port]))
    rows, side, nears, fars = map(np.concatenate, zip(*found, strict=True))
    return rows, side, nears, fars

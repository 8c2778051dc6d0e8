"""The patterns of traffic that collectives are made of, routed onto the links.

Every load is in bytes for each byte of the collective's size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from designer.fabric.tiers import SCALE_UP
from designer.graph.arrays import Floats, Ints, distinct
from designer.graph.hashing import Columns, alike_rows, hash_rows
from designer.graph.orbits import find_orbits
from designer.graph.routing import Router
from designer.model.progress import report_progress
from designer.solver.collectives.loads import Loads
from designer.solver.collectives.local_groups import LocalGroup, NicAssignment
from designer.solver.collectives.placement import Rails, RankPlacement
from designer.solver.collectives.routes.inside import Interior
from designer.solver.collectives.routes.islands import Islands
from designer.solver.collectives.routes.rail_demand import rail_demand

# Below this, looking for symmetry takes longer than it saves.
MIN_SYMMETRIC_GPUS = 256


@dataclass(frozen=True, eq=False)
class Flows:
    """Routed traffic."""

    sampled: Loads
    sent: float
    """All that its sources send, so that a sum over its loads can be made a mean over paths."""
    flow_size: float = 0.0
    """What a typical connection across the network carries."""
    connections: tuple[Ints, Ints, Floats] | None = None
    """For a hash to place: pairs of leaf switches, and the connections from one to the other."""
    long_flow_size: float = 0.0
    """What a connection over a long link carries, if that is not `flow_size`."""

    @property
    def loads(self) -> Floats:
        """By direction and edge of the graph."""
        return self.sampled.by_edge()

    def with_long_haul(self, far: "Flows") -> "Flows":
        """Return this traffic with more, which crosses long links on connections of its own."""
        pairs = self.connections
        if pairs and (more := far.connections):
            ends = np.append(pairs[0], more[0]), np.append(pairs[1], more[1])
            pairs = *ends, np.append(pairs[2], more[2])
        loads, sent = self.sampled + far.sampled, self.sent + far.sent
        return Flows(loads, sent, self.flow_size, pairs, far.flow_size)

    def on_channels(self, ratio: float) -> "Flows":
        """Return the same traffic on `ratio` times as many connections."""
        pairs = self.connections and (*self.connections[:2], self.connections[2] * ratio)
        return replace(self, flow_size=self.flow_size / ratio, connections=pairs)


class _Traffic:
    """What is sent inside one island: a demand to be routed, and loads that need no routing."""

    def __init__(self, interior: Interior) -> None:
        self._interior, self._sent = interior, 0.0
        self._loads: Floats | None = None

    @cached_property
    def demand(self) -> Floats:
        return self._interior.blank()

    def add_loads(self, loads: Floats, sent: float) -> None:
        self._loads = loads if self._loads is None else self._loads + loads
        self._sent += sent

    def route(self) -> tuple[Floats | None, float]:
        """Return the loads, if any, and all that is sent."""
        if "demand" in vars(self):
            sent = float(self.demand.sum() - self.demand.trace())
            self.add_loads(self._interior.route(self.demand), sent)
        return self._loads, self._sent


def route_inside(
    islands: Islands, island: Ints, traits: Columns, send: Callable[[_Traffic, int], object]
) -> Flows:
    """Route what some senders send, each in its island.

    Senders with the same `traits` must send the same. Islands of one shape with such senders are
    routed once.
    """
    marks = np.zeros(islands.count, np.uint64)
    if islands.count > 1:
        trait, distinct_traits = alike_rows(*traits)
        np.add.at(marks, island, hash_rows(distinct_traits).take(trait))
    like, examples = alike_rows(islands.shape, marks)
    senders: list[list[int]] = [[] for _ in examples]
    for sender in np.flatnonzero(examples.take(like).take(island) == island).tolist():
        senders[like[island[sender]]].append(sender)
    found: list[Floats | None] = [None] * len(examples)
    sent = np.zeros(len(examples))
    for number, own in enumerate(senders):
        if number:
            report_progress("routing inside nodes", number / len(examples))
        if own:
            traffic = _Traffic(islands.interior(int(islands.shape[examples[number]])))
            for sender in own:
                send(traffic, sender)
            found[number], sent[number] = traffic.route()
    return Flows(islands.loads_inside(like, found), float(sent @ np.bincount(like)))


def cycles(
    placement: RankPlacement, volumes: Floats, form: Literal["loop", "ring", "chain"]
) -> Flows:
    """Route each node's volume round its rings.

    A loop is whole. A ring lacks the step at which it leaves for the network and comes back. A
    chain always lacks one step, and is run both ways.
    """

    def hops(local: LocalGroup, nics: NicAssignment | None, volume: float) -> Floats:
        """Return what goes forward along each hop of the rings."""
        source, target, share = local.rings.source, local.rings.target, local.rings.share
        if form == "chain" or (form == "ring" and nics is not None):
            gaps = np.full(local.size, 1 / local.size) if nics is None else nics.heads @ nics.shares
            gaps = gaps / np.bincount(source, share, local.size)
            share = share * (1 - np.minimum(gaps[source], gaps[target]))
        return volume * share

    def send(traffic: _Traffic, node: int) -> None:
        local = placement.local_group(node)
        if local.size == 1:
            return
        rings, amounts = local.rings, hops(local, rails.of(node), volumes[node])
        if rings.links is not None:
            # Hops that are links need no routing, nor its matrix over all of a large island's GPUs.
            loads = (rings.links @ amounts).reshape(2, -1)
            loads = loads + loads[::-1] if form == "chain" else loads
            traffic.add_loads(loads, float(loads.sum()))
            return
        source, target = local.members[rings.source], local.members[rings.target]
        traffic.demand[source, target] += amounts
        if form == "chain":
            traffic.demand[target, source] += amounts

    rails, volumes = placement.pooled_rails, _by_node(placement, volumes)
    traits = placement.like, rails.like, volumes
    return route_inside(placement.islands, placement.island, traits, send)


def _by_node(placement: RankPlacement, volumes: Floats) -> Floats:
    if np.shape(volumes) != placement.island.shape:
        raise ValueError(f"volumes must have one entry for each of {len(placement.island)} nodes")
    return np.asarray(volumes, float)


def _add_port_demand(demand: Floats, nics: NicAssignment, out: Floats, back: Floats) -> None:
    """Add members-by-ports matrices of what goes out to the ports and comes back from them."""
    members = nics.local.members[:, None]
    terminals = nics.local.interior.port_terminals[nics.ports]
    np.add.at(demand, (members, terminals), out)
    np.add.at(demand, (terminals, members), back)


def between_nodes(
    placement: RankPlacement, rails: Rails, sources: Ints, targets: Ints, volumes: Floats
) -> Flows:
    """Route flows from node to node: from the heads to their ports, across, and in again."""

    def send(traffic: _Traffic, node: int) -> None:
        if (nics := rails.of(node)) is not None:
            spread = nics.heads * nics.shares
            _add_port_demand(traffic.demand, nics, out[node] * spread, back[node] * spread)

    islands, network = placement.islands, placement.islands.network
    totals = [np.bincount(ends, volumes, len(placement.island)) for ends in (sources, targets)]
    out, back = (own.round(12) for own in totals)
    inside = route_inside(islands, placement.island, (rails.like, out, back), send)
    sent = rails.by_port(totals[0])
    received = sent if np.array_equal(*totals) else rails.by_port(totals[1])
    # Most neighbours share their leaves, and so send nothing between them.
    apart = np.flatnonzero(rails.leaf_marks[sources] != rails.leaf_marks[targets])
    ends = (rails.ports[own[apart]].ravel() for own in (sources, targets))
    demand = network.demand_of(*ends, np.outer(volumes[apart], rails.widths).ravel())
    across = islands.loads_across(network.carry(sent, received, demand))
    flow_size = _connection_size(rails, volumes)
    connections = network.connections(demand, flow_size)
    return Flows(across + inside.sampled, float(volumes.sum()), flow_size, connections)


def _connection_size(rails: Rails, volumes: Floats) -> float:
    """NCCL runs two channels on each port."""
    ports = max(len(nics.ports) for nics in rails.assignments if nics is not None)
    return float(volumes.max()) / (2 * ports)


def ring_edges(placement: RankPlacement, distance: int = 1) -> tuple[Ints, Ints]:
    """Return each node, and the one `distance` after it, in the groups that are that long."""
    sources = np.flatnonzero(placement.peers > distance)
    return sources, placement.node_at(placement.position + distance)[sources]


def tree_edges(placement: RankPlacement) -> tuple[Ints, Ints]:
    """Return both directions of the edges of two binary trees; few nodes are inner in both."""
    position, peers = placement.position, placement.peers
    is_even = peers % 2 == 0
    second = np.where(is_even, peers - 1 - position, (position - 1) % peers)
    above = _tree_parent(second, peers)
    parents = _tree_parent(position, peers), np.where(is_even, peers - 1 - above, above + 1)
    children = [np.flatnonzero(position > 0), np.flatnonzero(second > 0)]
    ups = [placement.node_at(up)[child] for up, child in zip(parents, children, strict=True)]
    return np.concatenate(children + ups), np.concatenate(ups + children)


def _tree_parent(position: Ints, count: Ints) -> Ints:
    lowest_bit = position & -position
    parent = (position ^ lowest_bit) | (lowest_bit << 1)
    return np.where(parent < count, parent, position ^ lowest_bit)


def all_pairs_inside(placement: RankPlacement, volumes: Floats) -> Flows:
    """Route each node's volume from every member to every other."""

    def send(traffic: _Traffic, node: int) -> None:
        local, volume = placement.local_group(node), float(volumes[node])
        if (loads := known[local]) is not None:
            traffic.add_loads(volume * loads, volume * local.size * (local.size - 1))
            return
        members = local.members
        is_run = members[-1] - members[0] == local.size - 1
        run = slice(members[0], members[-1] + 1)
        traffic.demand[(run, run) if is_run else np.ix_(members, members)] += volume

    known = {local: all_pairs_by_symmetry(local) for local in placement.distinct_local_groups}
    volumes = _by_node(placement, volumes)
    return route_inside(placement.islands, placement.island, (placement.like, volumes), send)


def all_pairs_across(
    placement: RankPlacement,
    way: Literal["pxn", "own ports", "own rail"] = "pxn",
    scale: float = 1,
) -> Flows:
    """Route scale/n from every rank to every rank of its group in another island.

    With PXN, or where the planes leave no choice, data first moves to the GPU on the destination's
    rail and stays on that rail. Otherwise every port sends to every port of its plane. By
    its own rail, data gets only as far as the GPU on that rail in the destination's island.
    """
    rails, network = placement.own_rails, placement.islands.network
    relayed = way == "pxn" and all(local.can_relay for local in placement.distinct_local_groups)

    def send(traffic: _Traffic, node: int) -> None:
        if (nics := rails.of(node)) is None:
            return
        demand, volume = traffic.demand, volumes[node]
        members, out = nics.local.members, nics.owners
        if relayed or (way != "own rail" and not _is_even_over_planes(nics)):
            out = nics.heads * nics.shares * nics.local.forwards[:, None]
            demand[np.ix_(members, members)] += volume * out.sum(axis=1) / len(members)
            # Where a port's GPU does not forward, each sender goes to that port itself.
            out = out + ~nics.local.forwards @ nics.heads * nics.shares / len(members)
        _add_port_demand(demand, nics, volume * out, volume * nics.owners)

    ranks, sizes = placement.groups.sizes[placement.group], placement.local_sizes
    volumes = scale * sizes * (ranks - sizes) / ranks
    inside = route_inside(placement.islands, placement.island, (rails.like, volumes), send)
    nodes = np.flatnonzero(placement.peers > 1)
    ports, each = rails.ports[nodes], rails.by_port(volumes)
    weights, railed = (sizes * np.sqrt(scale / ranks))[nodes], relayed or way == "own rail"
    demand = rail_demand(network, ports, rails.widths, placement.group[nodes], weights, railed)
    across = placement.islands.loads_across(network.carry(each, each, demand))
    flow_size = scale / float((placement.peers if way == "own rail" else ranks).max())
    connections = network.connections(demand, flow_size)
    return Flows(across + inside.sampled, float(volumes.sum()), flow_size, connections)


def _is_even_over_planes(nics: NicAssignment) -> bool:
    planes = nics.local.interior.port_planes[nics.ports]
    by_plane = nics.owners @ (planes[:, None] == np.unique(planes))
    return bool(np.ptp(by_plane, axis=0).max() < 1e-9)


def pairs_inside(islands: Islands, sources: Ints, targets: Ints) -> Flows:
    """Route one unit from each source GPU to its target in the same island."""

    def send(traffic: _Traffic, pair: int) -> None:
        traffic.demand[places[0][pair], places[1][pair]] += 1

    places = islands.place[sources], islands.place[targets]
    return route_inside(islands, islands.of_component[sources], places, send)


def all_pairs_by_symmetry(local: LocalGroup) -> Floats | None:
    """Return the loads of one unit between each two GPUs, if they are a whole direct network.

    Method: a symmetry of the links takes the routes to one GPU to those to another. So route to
    one GPU of each orbit, weighted by the orbit's size, and average over link orbits. Exact.
    Cost: O(K L) for K orbits and L links, where K is 1 for a healthy torus.
    """
    interior, count = local.interior, local.size
    if count < MIN_SYMMETRIC_GPUS or count < interior.gpus or not local.is_one_domain:
        return None
    links = np.flatnonzero(interior.tier == SCALE_UP)
    a, b, capacity = interior.a[links], interior.b[links], interior.capacity_GBps[links]
    parts = interior.fabric.components.part[interior.components[:count]]
    only_ends = interior.fabric.graph.only_ends[interior.components[:count]]
    if max(a.max(), b.max()) >= count or (parts != parts[0]).any() or only_ends.any():
        return None
    pairs, _ = distinct(np.minimum(a, b) * count + np.maximum(a, b))
    if len(pairs) == count * (count - 1) // 2:
        return None  # In a full mesh every route is one link, which needs no search.
    orbits = find_orbits(np.zeros(count, np.int64), a, b, capacity)
    _, examples, sizes = np.unique(orbits.node, return_index=True, return_counts=True)
    router = Router(a, b, capacity, np.ones(count, bool), np.arange(count))
    # Each pair sends both ways, so a link's two directions carry the same.
    each_way = router.gather(examples, sizes.astype(float)).mean(axis=0)
    loads = np.zeros((2, len(interior.a)))
    totals, members = np.bincount(orbits.edge, each_way), np.bincount(orbits.edge)
    loads[:, links] = totals[orbits.edge] / members[orbits.edge]
    return loads

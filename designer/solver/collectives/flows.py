"""The patterns of traffic that collectives are made of, routed onto the links.

Every load is in bytes for each byte of the collective's size.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.solver.collectives.island_traffic import (
    Send,
    route_inside,
    send_by_ports,
    send_one,
    send_round,
    send_to_all,
    send_to_remote,
)
from designer.solver.collectives.loads import Loads
from designer.solver.collectives.placement import Rails, RankPlacement
from designer.solver.collectives.routes.islands import Islands
from designer.solver.collectives.routes.rail_demand import rail_demand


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


def cycles(
    placement: RankPlacement, volumes: Floats, form: Literal["loop", "ring", "chain"]
) -> Flows:
    """Route each node's volume round its rings.

    A loop is whole. A ring lacks the step at which it leaves for the network and comes back. A
    chain always lacks one step, and is run both ways.
    """

    def send_of(node: int) -> Send:
        nics = rails.of(node)
        if form == "loop" or (form == "ring" and nics is None):
            return send_round, placement.local_group(node), None, shares[node], "loop"
        return send_round, placement.local_group(node), nics, shares[node], form

    rails, volumes = placement.pooled_rails, _by_node(placement, volumes)
    # Algorithms that differ only in how much they send then share their routes.
    most = float(volumes.max()) or 1.0
    shares = volumes / most
    traits = placement.like, rails.like, shares
    loads, sent = route_inside(placement.islands, placement.island, traits, send_of)
    return Flows(loads * most, sent * most)


def _by_node(placement: RankPlacement, volumes: Floats) -> Floats:
    if np.shape(volumes) != placement.island.shape:
        raise ValueError(f"volumes must have one entry for each of {len(placement.island)} nodes")
    return np.asarray(volumes, float)


def between_nodes(
    placement: RankPlacement, rails: Rails, sources: Ints, targets: Ints, volumes: Floats
) -> Flows:
    """Route flows from node to node: from the heads to their ports, across, and in again."""

    def send_of(node: int) -> Send:
        return send_by_ports, rails.of(node), out[node], back[node]

    islands, network = placement.islands, placement.islands.network
    nodes = len(placement.island)
    leaving, arriving = (
        np.bincount(own, volumes, nodes).astype(float) for own in (sources, targets)
    )
    out, back = leaving.round(12), arriving.round(12)
    inside, _ = route_inside(islands, placement.island, (rails.like, out, back), send_of)
    sent = rails.by_port(leaving)
    received = sent if (leaving == arriving).all() else rails.by_port(arriving)
    # Most neighbours share their leaves, and so send nothing between them.
    apart = np.flatnonzero(rails.leaf_marks[sources] != rails.leaf_marks[targets])
    near, far = (rails.ports.take(own[apart], axis=0).ravel() for own in (sources, targets))
    demand = network.demand_of(near, far, np.outer(volumes[apart], rails.widths).ravel())
    across = islands.loads_across(network.carry(sent, received, demand))
    flow_size = _connection_size(rails, volumes)
    connections = network.connections(demand, flow_size)
    return Flows(across + inside, float(volumes.sum()), flow_size, connections)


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

    def send_of(node: int) -> Send:
        return send_to_all, placement.local_group(node), volumes[node]

    volumes = _by_node(placement, volumes)
    traits = placement.like, volumes
    return Flows(*route_inside(placement.islands, placement.island, traits, send_of))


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

    def send_of(node: int) -> Send:
        return send_to_remote, rails.of(node), volumes[node], relayed, way == "own rail"

    ranks, sizes = placement.groups.sizes[placement.group], placement.local_sizes
    volumes = scale * sizes * (ranks - sizes) / ranks
    inside, _ = route_inside(placement.islands, placement.island, (rails.like, volumes), send_of)
    nodes = np.flatnonzero(placement.peers > 1)
    ports, each = rails.ports[nodes], rails.by_port(volumes)
    weights, railed = (sizes * np.sqrt(scale / ranks))[nodes], relayed or way == "own rail"
    demand = rail_demand(network, ports, rails.widths, placement.group[nodes], weights, railed)
    across = placement.islands.loads_across(network.carry(each, each, demand))
    flow_size = scale / float((placement.peers if way == "own rail" else ranks).max())
    connections = network.connections(demand, flow_size)
    return Flows(across + inside, float(volumes.sum()), flow_size, connections)


def pairs_inside(islands: Islands, sources: Ints, targets: Ints) -> Flows:
    """Route one unit from each source GPU to its target in the same island."""

    def send_of(pair: int) -> Send:
        return send_one, int(places[0][pair]), int(places[1][pair])

    places = islands.place[sources], islands.place[targets]
    return Flows(*route_inside(islands, islands.of_component[sources], places, send_of))

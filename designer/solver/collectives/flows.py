"""The patterns of traffic that collectives are made of, routed onto the links.

Every load is in bytes for each byte of the collective's size.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from designer.fabric.tiers import SCALE_UP
from designer.graph.arrays import Floats, Ints, distinct
from designer.graph.orbits import find_orbits
from designer.graph.routing import Router
from designer.model.progress import report_progress
from designer.solver.collectives.local_groups import LocalGroup, NicAssignment
from designer.solver.collectives.placement import Rails, RankPlacement
from designer.solver.collectives.routes.islands import Islands
from designer.solver.collectives.routes.rail_demand import rail_demand

PieceT = TypeVar("PieceT", bound=Hashable)
# Below this, looking for symmetry takes longer than it saves.
MIN_SYMMETRIC_GPUS = 256


@dataclass(frozen=True, eq=False)
class Flows:
    """Routed traffic."""

    loads: Floats
    sent: float
    """All that its sources send, so that a sum over `loads` can be made a mean over paths."""
    flow_size: float = 0.0
    """What a typical connection across the network carries."""
    connections: tuple[Ints, Ints, Floats] | None = None
    """For a hash to place: pairs of leaf switches, and the connections from one to the other."""
    long_flow_size: float = 0.0
    """What a connection over a long link carries, if that is not `flow_size`."""

    def with_long_haul(self, far: "Flows") -> "Flows":
        """Return this traffic with more, which crosses long links on connections of its own."""
        pairs = self.connections
        if pairs and (more := far.connections):
            ends = np.append(pairs[0], more[0]), np.append(pairs[1], more[1])
            pairs = *ends, np.append(pairs[2], more[2])
        loads, sent = self.loads + far.loads, self.sent + far.sent
        return Flows(loads, sent, self.flow_size, pairs, far.flow_size)

    def on_channels(self, ratio: float) -> "Flows":
        """Return the same traffic on `ratio` times as many connections."""
        pairs = self.connections and (*self.connections[:2], self.connections[2] * ratio)
        return replace(self, flow_size=self.flow_size / ratio, connections=pairs)


def route_inside(
    islands: Islands,
    island: Ints,
    pieces: Iterable[PieceT | None],
    add_demand: Callable[[Floats, PieceT], object],
) -> Flows:
    """Route pieces of demand, each in its island. Alike islands with alike pieces route once."""
    held = defaultdict(list)
    for number, piece in zip(island.tolist(), pieces, strict=True):
        if piece is not None:
            held[number].append(piece)
    alike, shapes = defaultdict(list), islands.shape.tolist()
    for number, own in held.items():
        alike[shapes[number], tuple(own)].append(number)
    loads, sent = np.zeros((2, len(islands.fabric.graph.a))), 0.0
    for done, ((shape, kept), numbers) in enumerate(alike.items()):
        if done:
            report_progress("routing inside nodes", done / len(alike))
        interior = islands.interior(shape)
        demand = interior.blank()
        for piece in kept:
            add_demand(demand, piece)
        sent += float(demand.sum() - demand.trace()) * len(numbers)
        islands.add_loads(loads, np.array(numbers), interior.route(demand))
    return Flows(loads, sent)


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

    def add(demand: Floats, piece: tuple[LocalGroup, NicAssignment | None, float]) -> None:
        local, amounts = piece[0], hops(*piece)
        source, target = local.members[local.rings.source], local.members[local.rings.target]
        demand[source, target] += amounts
        if form == "chain":
            demand[target, source] += amounts

    assignments = placement.pooled_rails.assignments
    nodes = list(zip(placement.local_groups, assignments, volumes.tolist(), strict=True))
    pieces = (node if node[0].size > 1 and node[0].rings.links is None else None for node in nodes)
    routed = route_inside(placement.islands, placement.island, pieces, add)
    sent = routed.sent
    # Hops that are links need no routing, nor its matrix over all of a large island's GPUs.
    for number, node in enumerate(nodes):
        if node[0].size > 1 and (links := node[0].rings.links) is not None:
            loads = (links @ hops(*node)).reshape(2, -1)
            loads = loads + loads[::-1] if form == "chain" else loads
            placement.islands.add_loads(routed.loads, placement.island[[number]], loads)
            sent += float(loads.sum())
    return Flows(routed.loads, sent)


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

    def add(demand: Floats, piece: tuple[NicAssignment, float, float]) -> None:
        nics, out, back = piece
        spread = nics.heads * nics.shares
        _add_port_demand(demand, nics, out * spread, back * spread)

    nodes = len(placement.island)
    out = np.bincount(sources, volumes, nodes).round(12).tolist()
    back = np.bincount(targets, volumes, nodes).round(12).tolist()
    pieces = (
        None if nics is None else (nics, sent, received)
        for nics, sent, received in zip(rails.assignments, out, back, strict=True)
    )
    inside = route_inside(placement.islands, placement.island, pieces, add)
    amounts = np.outer(volumes, rails.widths).ravel()
    network = placement.islands.network
    ends = rails.ports[sources].ravel(), rails.ports[targets].ravel()
    sent, received = (np.bincount(own, amounts, len(network.link)).astype(float) for own in ends)
    demand, flow_size = network.demand_of(*ends, amounts), _connection_size(rails, volumes)
    across, connections = (
        network.carry(sent, received, demand),
        network.connections(demand, flow_size),
    )
    return Flows(
        network.spread(across) + inside.loads, float(volumes.sum()), flow_size, connections
    )


def _connection_size(rails: Rails, volumes: Floats) -> float:
    """NCCL runs two channels on each port."""
    ports = max(len(nics.ports) for nics in set(rails.assignments) if nics is not None)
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

    def add(demand: Floats, piece: tuple[LocalGroup, float]) -> None:
        local, volume = piece
        members = local.members
        is_run = members[-1] - members[0] == local.size - 1
        run = slice(members[0], members[-1] + 1)
        demand[(run, run) if is_run else np.ix_(members, members)] += volume

    known = {local: all_pairs_by_symmetry(local) for local in placement.distinct_local_groups}
    nodes = list(zip(placement.local_groups, volumes.tolist(), strict=True))
    pieces = (node if known[node[0]] is None else None for node in nodes)
    routed = route_inside(placement.islands, placement.island, pieces, add)
    sent = routed.sent
    for node, (local, volume) in enumerate(nodes):
        if (loads := known[local]) is not None:
            placement.islands.add_loads(routed.loads, placement.island[[node]], volume * loads)
            sent += volume * local.size * (local.size - 1)
    return Flows(routed.loads, sent)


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

    def add(demand: Floats, piece: tuple[NicAssignment, float]) -> None:
        nics, volume = piece
        members, out = nics.local.members, nics.owners
        if relayed or (way != "own rail" and not _is_even_over_planes(nics)):
            out = nics.heads * nics.shares * nics.local.forwards[:, None]
            demand[np.ix_(members, members)] += volume * out.sum(axis=1) / len(members)
            # Where a port's GPU does not forward, each sender goes to that port itself.
            out = out + ~nics.local.forwards @ nics.heads * nics.shares / len(members)
        _add_port_demand(demand, nics, volume * out, volume * nics.owners)

    ranks, sizes = placement.groups.sizes[placement.group], placement.local_sizes
    volumes = scale * sizes * (ranks - sizes) / ranks
    pieces = (
        None if nics is None else (nics, volume)
        for nics, volume in zip(rails.assignments, volumes.tolist(), strict=True)
    )
    inside = route_inside(placement.islands, placement.island, pieces, add)
    nodes = np.flatnonzero(placement.peers > 1)
    ports = rails.ports[nodes]
    amounts = np.outer(volumes[nodes], rails.widths)
    each = np.bincount(ports.ravel(), amounts.ravel(), len(network.link)).astype(float)
    weights, railed = (sizes * np.sqrt(scale / ranks))[nodes], relayed or way == "own rail"
    demand = rail_demand(network, ports, rails.widths, placement.group[nodes], weights, railed)
    across = network.carry(each, each, demand)
    flow_size = scale / float((placement.peers if way == "own rail" else ranks).max())
    connections = network.connections(demand, flow_size)
    return Flows(
        network.spread(across) + inside.loads, float(volumes.sum()), flow_size, connections
    )


def _is_even_over_planes(nics: NicAssignment) -> bool:
    planes = nics.local.interior.port_planes[nics.ports]
    by_plane = nics.owners @ (planes[:, None] == np.unique(planes))
    return bool(np.ptp(by_plane, axis=0).max() < 1e-9)


def pairs_inside(islands: Islands, sources: Ints, targets: Ints) -> Flows:
    """Route one unit from each source GPU to its target in the same island."""

    def add(demand: Floats, pair: tuple[int, int]) -> None:
        demand[pair] += 1

    pairs = zip(islands.place[sources].tolist(), islands.place[targets].tolist(), strict=True)
    return route_inside(islands, islands.of_component[sources], pairs, add)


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
    loads = np.zeros((2, len(interior.links)))
    totals, members = np.bincount(orbits.edge, each_way), np.bincount(orbits.edge)
    loads[:, links] = totals[orbits.edge] / members[orbits.edge]
    return loads

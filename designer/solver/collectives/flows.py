"""The patterns of traffic that collectives are made of, routed onto the links.

Every load is in bytes for each byte of the collective's size.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
from scipy.sparse import coo_array

from designer.fabric.arrays import Floats, Ints
from designer.fabric.routes.islands import Islands
from designer.model.progress import report_progress
from designer.solver.collectives.local_groups import LocalGroup, NicAssignment
from designer.solver.collectives.placement import Rails, RankPlacement
from designer.solver.collectives.symmetric import all_pairs_by_symmetry

PieceT = TypeVar("PieceT", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Flows:
    """Routed traffic."""

    loads: Floats
    sent: float
    """All that its sources send, so that a sum over `loads` can be made a mean over paths."""
    flow_size: float = 0.0
    """What a typical connection across the network carries."""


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
    loads, sent = np.zeros((2, len(islands.fabric.links.a))), 0.0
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
    """Route each seat's volume round its rings.

    A loop is whole. A ring lacks the step at which it leaves for the network and comes back. A
    chain always lacks one step, and is run both ways.
    """

    def add(demand: Floats, piece: tuple[LocalGroup, NicAssignment | None, float]) -> None:
        team, access, volume = piece
        source, target, share = team.rings.source, team.rings.target, team.rings.share
        if form == "chain" or (form == "ring" and access is not None):
            gaps = (
                np.full(team.size, 1 / team.size)
                if access is None
                else access.heads @ access.shares
            )
            gaps = gaps / np.bincount(source, share, team.size)
            share = share * (1 - np.minimum(gaps[source], gaps[target]))
        demand[team.members[source], team.members[target]] += volume * share
        if form == "chain":
            demand[team.members[target], team.members[source]] += volume * share

    seats = zip(placement.teams, placement.pooled_rails.accesses, volumes.tolist(), strict=True)
    pieces = (seat if seat[0].size > 1 else None for seat in seats)
    return route_inside(placement.islands, placement.island, pieces, add)


def _add_port_demand(demand: Floats, access: NicAssignment, out: Floats, back: Floats) -> None:
    """Add members-by-ports matrices of what goes out to the ports and comes back from them."""
    members = access.team.members[:, None]
    terminals = access.team.interior.port_terminals[access.ports]
    np.add.at(demand, (members, terminals), out)
    np.add.at(demand, (terminals, members), back)


def between_seats(
    placement: RankPlacement, rails: Rails, sources: Ints, targets: Ints, volumes: Floats
) -> Flows:
    """Route flows from seat to seat: from the heads to their ports, across, and in again."""

    def add(demand: Floats, piece: tuple[NicAssignment, float, float]) -> None:
        access, out, back = piece
        spread = access.heads * access.shares
        _add_port_demand(demand, access, out * spread, back * spread)

    seats = len(placement.island)
    out, back = (
        np.bincount(ends, volumes, seats).round(12).tolist() for ends in (sources, targets)
    )
    pieces = (
        None if access is None else (access, sent, received)
        for access, sent, received in zip(rails.accesses, out, back, strict=True)
    )
    inside = route_inside(placement.islands, placement.island, pieces, add)
    amounts = np.outer(volumes, rails.widths).ravel()
    network = placement.islands.network
    across = network.send(rails.ports[sources].ravel(), rails.ports[targets].ravel(), amounts)
    return Flows(across + inside.loads, float(volumes.sum()), _connection_size(rails, volumes))


def _connection_size(rails: Rails, volumes: Floats) -> float:
    """A library runs two channels on each port."""
    ports = max(len(access.ports) for access in set(rails.accesses) if access is not None)
    return float(volumes.max()) / (2 * ports)


def ring_edges(placement: RankPlacement, distance: int = 1) -> tuple[Ints, Ints]:
    """Return each seat, and the one `distance` after it, in the groups that are that long."""
    sources = np.flatnonzero(placement.peers > distance)
    return sources, placement.seat_at(placement.position + distance)[sources]


def tree_edges(placement: RankPlacement) -> tuple[Ints, Ints]:
    """Return both directions of the edges of two binary trees; few seats are inner in both."""
    position, peers = placement.position, placement.peers
    is_even = peers % 2 == 0
    second = np.where(is_even, peers - 1 - position, (position - 1) % peers)
    above = _tree_parent(second, peers)
    parents = _tree_parent(position, peers), np.where(is_even, peers - 1 - above, above + 1)
    children = [np.flatnonzero(position > 0), np.flatnonzero(second > 0)]
    ups = [placement.seat_at(up)[child] for up, child in zip(parents, children, strict=True)]
    return np.concatenate(children + ups), np.concatenate(ups + children)


def _tree_parent(position: Ints, count: Ints) -> Ints:
    lowest_bit = position & -position
    parent = (position ^ lowest_bit) | (lowest_bit << 1)
    return np.where(parent < count, parent, position ^ lowest_bit)


def all_pairs_inside(placement: RankPlacement, volumes: Floats) -> Flows:
    """Route each seat's volume from every member to every other."""

    def add(demand: Floats, piece: tuple[LocalGroup, float]) -> None:
        team, volume = piece
        members = team.members
        is_run = members[-1] - members[0] == team.size - 1
        run = slice(members[0], members[-1] + 1)
        demand[(run, run) if is_run else np.ix_(members, members)] += volume

    known = {team: all_pairs_by_symmetry(team) for team in placement.distinct_teams}
    seats = list(zip(placement.teams, volumes.tolist(), strict=True))
    pieces = (seat if known[seat[0]] is None else None for seat in seats)
    routed = route_inside(placement.islands, placement.island, pieces, add)
    sent = routed.sent
    for seat, (team, volume) in enumerate(seats):
        if (loads := known[team]) is not None:
            placement.islands.add_loads(routed.loads, placement.island[[seat]], volume * loads)
            sent += volume * team.size * (team.size - 1)
    return Flows(routed.loads, sent)


def all_pairs_across(placement: RankPlacement) -> Flows:
    """Route 1/n from every rank to every rank of its group in another island.

    With PXN, or where the planes leave no choice, data first moves to the GPU on the destination's
    rail and stays on that rail. Otherwise every port sends to every port of its plane.
    """
    rails, network = placement.own_rails, placement.islands.network
    railed = all(team.can_relay for team in placement.distinct_teams)

    def add(demand: Floats, piece: tuple[NicAssignment, float]) -> None:
        access, volume = piece
        members, out = access.team.members, access.owners
        if railed or not _is_even_over_planes(access):
            out = access.heads * access.shares
            demand[np.ix_(members, members)] += volume * out.sum(axis=1) / len(members)
        _add_port_demand(demand, access, volume * out, volume * access.owners)

    ranks, sizes = placement.groups.sizes[placement.group], placement.team_sizes
    volumes = sizes * (ranks - sizes) / ranks
    pieces = (
        None if access is None else (access, volume)
        for access, volume in zip(rails.accesses, volumes.tolist(), strict=True)
    )
    inside = route_inside(placement.islands, placement.island, pieces, add)
    seats = np.flatnonzero(placement.peers > 1)
    ports = rails.ports[seats]
    each = np.bincount(
        ports.ravel(), np.outer(volumes[seats], rails.widths).ravel(), len(network.link)
    )
    demand = _leaf_demand(placement, seats, railed)
    across = network.carry(each.astype(float), each.astype(float), demand)
    return Flows(across + inside.loads, float(volumes.sum()), 1 / float(ranks.max()))


def _is_even_over_planes(access: NicAssignment) -> bool:
    planes = access.team.interior.port_planes[access.ports]
    by_plane = access.owners @ (planes[:, None] == np.unique(planes))
    return bool(np.ptp(by_plane, axis=0).max() < 1e-9)


def _leaf_demand(placement: RankPlacement, seats: Ints, railed: bool) -> Floats:
    """Sum the demand by leaf without listing pairs: within a rail it is a product of weights."""
    rails, network = placement.own_rails, placement.islands.network
    ports, group = rails.ports[seats], placement.group[seats, None]
    slices = len(rails.widths)
    if railed:
        rail, rail_width = np.broadcast_to(np.arange(slices), ports.shape), rails.widths
    else:
        # A plane's slices are consecutive, and the same for all seats of a group.
        plane = network.plane[ports]
        rail = np.cumsum(np.diff(plane, axis=1, prepend=plane[:, :1]) != 0, axis=1)
        cells = np.arange(len(seats))[:, None] * slices + rail
        rail_width = np.bincount(cells.ravel(), np.tile(rails.widths, len(seats)))[cells]
    scale = rails.widths / np.sqrt(rail_width * placement.groups.sizes[group])
    weights, leaves = (
        (placement.team_sizes[seats, None] * scale).ravel(),
        network.leaf[ports].ravel(),
    )

    def products(owner: Ints) -> Floats:
        rows = (owner * slices + rail).ravel()
        matrix = coo_array((weights, (rows, leaves)), (rows.max() + 1, network.leaves)).tocsr()
        dense: Floats = (matrix.T @ matrix).toarray()
        return dense

    everyone = products(group)
    demand = everyone - products(seats[:, None])
    demand[demand < 1e-12 * everyone] = 0
    return demand


def pairs_inside(islands: Islands, sources: Ints, targets: Ints) -> Flows:
    """Route one unit from each source GPU to its target in the same island."""

    def add(demand: Floats, pair: tuple[int, int]) -> None:
        demand[pair] += 1

    pairs = zip(islands.place[sources].tolist(), islands.place[targets].tolist(), strict=True)
    return route_inside(islands, islands.of_component[sources], pairs, add)

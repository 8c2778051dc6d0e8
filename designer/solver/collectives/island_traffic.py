"""What is sent inside an island, routed once for all the islands in which it is the same."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from designer.fabric.tiers import SCALE_UP
from designer.graph.arrays import Floats, Ints, distinct
from designer.graph.hashing import Columns, alike_rows, hash_rows
from designer.graph.orbits import find_orbits
from designer.graph.routing import Router
from designer.model.progress import report_progress
from designer.solver.collectives.loads import Loads
from designer.solver.collectives.local_groups import LocalGroup, NicAssignment
from designer.solver.collectives.routes.inside import Interior
from designer.solver.collectives.routes.islands import Islands

Send = tuple[Any, ...]
"""A function that adds to an `IslandTraffic`, and then its other arguments."""

# Below this, looking for symmetry takes longer than it saves.
MIN_SYMMETRIC_GPUS = 256


class IslandTraffic:
    """A demand to be routed, and loads that need no routing."""

    def __init__(self, interior: Interior) -> None:
        self._interior, self.sent = interior, 0.0
        self.loads: Floats | None = None

    @cached_property
    def demand(self) -> Floats:
        return self._interior.blank()

    def add_loads(self, loads: Floats, sent: float) -> None:
        self.loads = loads if self.loads is None else self.loads + loads
        self.sent += sent


def _route(interior: Interior, sends: list[Send]) -> tuple[Floats | None, float, bool]:
    """Return the loads, if any, all that is sent, and whether any of it takes a detour."""
    traffic, has_detours = IslandTraffic(interior), False
    for send, *arguments in sends:
        send(traffic, *arguments)
    if "demand" in vars(traffic):
        sent = float(traffic.demand.sum() - traffic.demand.trace())
        loads, has_detours = interior.route(traffic.demand)
        traffic.add_loads(loads, sent)
    return traffic.loads, traffic.sent, has_detours


def route_inside(
    islands: Islands, island: Ints, traits: Columns, send_of: Callable[[int], Send]
) -> tuple[Loads, float]:
    """Return the loads of some senders, each in its island, and all that they send.

    Senders with the same `traits`, in islands of one shape, must send the same.
    """
    like, examples = _alike_islands(islands, island, traits)
    sends: list[list[Send]] = [[] for _ in examples]
    for sender in np.flatnonzero(examples.take(like).take(island) == island).tolist():
        sends[like[island[sender]]].append(send_of(sender))
    found: list[Floats | None] = [None] * len(examples)
    sent = np.zeros(len(examples))
    for number, own in enumerate(sends):
        if number:
            report_progress("routing inside nodes", number / len(examples))
        if own:
            interior = islands.interior(int(islands.shape[examples[number]]))
            routed = interior.keep("loads", tuple(own), partial(_route, interior, own))
            found[number], sent[number], has_detours = routed
            islands.has_inner_detours |= has_detours
    return islands.loads_inside(like, found), float(sent @ np.bincount(like))


def _alike_islands(islands: Islands, island: Ints, traits: Columns) -> tuple[Ints, Ints]:
    """Sort the islands by their shapes and senders, as `alike_rows` does."""
    if len(island) == islands.count and (island[1:] > island[:-1]).all():
        return alike_rows(islands.shape, *traits)
    marks = np.zeros(islands.count, np.uint64)
    np.add.at(marks, island, hash_rows(*traits))
    return alike_rows(islands.shape, marks)


def send_round(
    traffic: IslandTraffic, local: LocalGroup, nics: NicAssignment | None, volume: float, form: str
) -> None:
    """Send a volume round a node's rings. See `flows.cycles`."""
    if local.size == 1:
        return
    rings = local.rings
    share = rings.share
    if form == "chain" or (form == "ring" and nics is not None):
        gaps = np.full(local.size, 1 / local.size) if nics is None else nics.heads @ nics.shares
        gaps = gaps / np.bincount(rings.source, share, local.size)
        share = share * (1 - np.minimum(gaps[rings.source], gaps[rings.target]))
    amounts = volume * share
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


def send_to_all(traffic: IslandTraffic, local: LocalGroup, volume: float) -> None:
    """Send a volume from every member to every other."""
    if (loads := all_pairs_by_symmetry(local)) is not None:
        traffic.add_loads(volume * loads, float(volume) * local.size * (local.size - 1))
        return
    members = local.members
    is_run = members[-1] - members[0] == local.size - 1
    run = slice(members[0], members[-1] + 1)
    traffic.demand[(run, run) if is_run else np.ix_(members, members)] += volume


def send_one(traffic: IslandTraffic, source: int, target: int) -> None:
    traffic.demand[source, target] += 1


def send_by_ports(
    traffic: IslandTraffic, nics: NicAssignment | None, out: float, back: float
) -> None:
    """Send from the heads to their ports, and receive the other way."""
    if nics is not None:
        spread = nics.heads * nics.shares
        _add_port_demand(traffic.demand, nics, out * spread, back * spread)


def send_to_remote(
    traffic: IslandTraffic, nics: NicAssignment | None, volume: float, relayed: bool, on_rail: bool
) -> None:
    """Send and receive a node's part of an all-to-all. See `flows.all_pairs_across`."""
    if nics is None:
        return
    members, out = nics.members, nics.owners
    if relayed or not (on_rail or _is_even_over_planes(nics)):
        forwards = ~nics.interior.graph.only_ends[members]
        out = nics.heads * nics.shares * forwards[:, None]
        traffic.demand[np.ix_(members, members)] += volume * out.sum(axis=1) / len(members)
        # Where a port's GPU does not forward, each sender goes to that port itself.
        out = out + ~forwards @ nics.heads * nics.shares / len(members)
    _add_port_demand(traffic.demand, nics, volume * out, volume * nics.owners)


def _add_port_demand(demand: Floats, nics: NicAssignment, out: Floats, back: Floats) -> None:
    """Add members-by-ports matrices of what goes out to the ports and comes back from them."""
    members, terminals = nics.members[:, None], nics.interior.port_terminals[nics.ports]
    np.add.at(demand, (members, terminals), out)
    np.add.at(demand, (terminals, members), back)


def _is_even_over_planes(nics: NicAssignment) -> bool:
    planes = nics.interior.port_planes[nics.ports]
    by_plane = nics.owners @ (planes[:, None] == np.unique(planes))
    return bool(np.ptp(by_plane, axis=0).max() < 1e-9)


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
    a, b, capacity = interior.a[links], interior.b[links], interior.graph.capacity_GBps[links]
    parts = interior.graph.part[:count]
    only_ends = interior.graph.only_ends[:count]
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

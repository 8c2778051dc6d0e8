"""Packs rings onto the links inside one island."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.tiers import SCALE_UP
from designer.graph.arrays import Content, Floats, Ints, digest
from designer.graph.global_cut import smallest_cut
from designer.graph.sparse import csr_array
from designer.model.cache import remember
from designer.solver.collectives.routes.inside import LAYER_DISTANCE, Interior, IslandLayer

MAX_SEARCHED = 16
_MAX_ORDERED = 1024
_UNUSABLE = 1e3
_MAX_KEPT = 256
_BEAM, _RINGS_A_ROUND, _ROUNDS = 720, 48, 24


@dataclass(frozen=True, eq=False)
class Rings:
    """A mixture of rings, as the share of the data that each member sends to each other one."""

    source: Ints
    """Index of the members."""
    target: Ints
    share: Floats
    off_scale_up: float = 0.0
    """The share of the steps that leave the scale-up links."""
    on_network: float = 0.0
    """The share of the steps that cross a network inside a merged island."""
    links: "csr_array | None" = None
    """If every hop is between neighbours: its share on each direction of the interior's links."""


def pack_rings(interior: Interior, members: Ints, usable_GBps: Floats) -> Rings:
    """Return the rings through some GPUs of an island that load its busiest link least.

    Method: where switches join the GPUs, one ring that goes to the nearest GPU next, run both ways.
    Where GPUs are linked directly, the best mixture of rings by a linear programme; above
    MAX_SEARCHED GPUs, the rate of the smallest cut, which rings reach on tori and hypercubes and
    spanning trees reach on any graph (Edmonds).
    """
    count = len(members)
    if count == 1:
        return Rings(members[:0], members[:0], np.empty(0))
    a, b, capacity, on_scale_up = _direct_links(interior, members, usable_GBps)
    if count > MAX_SEARCHED and len(a) >= count - 1 and _is_switchless(interior, len(a)):
        rate, side = smallest_cut(count, a, b, capacity)
        if rate > 0:
            # All links are equally busy; a hair more on the cut makes it the one that is named.
            share = np.tile(capacity / rate * (1 + 1e-7 * (side[a] != side[b])), 2)
            elsewhere = 0.0 if on_scale_up else 1.0
            source, target = np.concatenate([a, b]), np.concatenate([b, a])
            links = None
            if on_scale_up:
                links = _links_of_hops(interior, members[source], members[target], usable_GBps)
            return Rings(source, target, share, elsewhere, links=links)
    distance = interior.distance(members, members)
    if not (len(a) and 2 < count <= MAX_SEARCHED):
        if count > _MAX_ORDERED:
            return _one_ring(distance)
        # Most failures of a cable leave the distances as they are.
        return remember("single ring", Content(distance), lambda: _one_ring(distance))
    if len(a) == count * (count - 1) // 2 and np.ptp(capacity) == 0 and on_scale_up:
        return _rings_of((1 - np.eye(count)) / (count - 1), distance)
    start = _nearest_next(distance)
    return _rings_of(_best_mixture(interior, members, usable_GBps, start), distance)


def _one_ring(distance: Floats) -> Rings:
    order = _nearest_next(distance) if len(distance) <= _MAX_ORDERED else np.arange(len(distance))
    return _rings_of(_mixture(np.stack([order, order[::-1]]), np.array([0.5, 0.5])), distance)


def _rings_of(shares: Floats, distance: Floats) -> Rings:
    source, target = np.nonzero(shares)
    share, layer = shares[source, target], distance[source, target] // LAYER_DISTANCE
    outside, network = (
        share @ (layer >= at) / len(shares) for at in (IslandLayer.PEER, IslandLayer.NETWORK)
    )
    return Rings(source, target, share, float(outside), float(network))


def _links_of_hops(
    interior: Interior, sources: Ints, targets: Ints, usable_GBps: Floats
) -> csr_array:
    """Share each hop among the scale-up links between its two GPUs, by their rates."""
    size = len(interior.kind)
    hops = csr_array((np.arange(len(sources)) + 1, (sources, targets)), (size, size))
    hop = hops[np.append(interior.a, interior.b), np.append(interior.b, interior.a)] - 1
    rows = np.flatnonzero((hop >= 0) & np.tile(interior.tier == SCALE_UP, 2))
    rates = np.tile(usable_GBps, 2)[rows]
    shares = rates / np.bincount(hop[rows], rates)[hop[rows]]
    return csr_array((shares, (rows, hop[rows])), (len(hop), len(sources)))


def _is_switchless(interior: Interior, direct_pairs: int) -> bool:
    to_others = (interior.a < interior.gpus) != (interior.b < interior.gpus)
    return direct_pairs > 0 and not (to_others & (interior.tier == SCALE_UP)).any()


def _direct_links(
    interior: Interior, members: Ints, usable_GBps: Floats
) -> tuple[Ints, Ints, Floats, bool]:
    """Return the pairs of members that links of the innermost such tier join, and their rates."""
    place = np.full(len(interior.kind), -1)
    place[members] = np.arange(len(members))
    a, b = place[interior.a], place[interior.b]
    direct = (a >= 0) & (b >= 0)
    if not direct.any():
        return a[:0], b[:0], np.empty(0), False
    tier = interior.tier[direct].min()
    direct &= interior.tier == tier
    keys = np.minimum(a, b)[direct] * len(members) + np.maximum(a, b)[direct]
    pairs, pair = np.unique(keys, return_inverse=True)
    low, high = np.divmod(pairs, len(members))
    return low, high, np.bincount(pair, usable_GBps[direct]).astype(float), tier == SCALE_UP


def _nearest_next(distance: Floats) -> Ints:
    left, order = distance.copy(), [0]
    for _ in range(len(distance) - 1):
        left[:, order[-1]] = np.inf
        order.append(int(left[order[-1]].argmin()))
    return np.array(order)


def _mixture(rings: Ints, weights: Floats) -> Floats:
    count = rings.shape[1]
    cells = rings * count + np.roll(rings, -1, axis=1)
    summed = np.bincount(cells.ravel(), np.repeat(weights, count), count * count)
    return summed.reshape(count, count).astype(float)


def _best_mixture(interior: Interior, members: Ints, usable_GBps: Floats, start: Ints) -> Floats:
    """Groups that lie alike, as most do in a torus, share one answer."""
    busy = _busy_by_pair(interior, members, usable_GBps)
    return remember("mixtures", digest(busy, start), lambda: _weigh_rings(busy, start), _MAX_KEPT)


def _weigh_rings(busy: Floats, start: Ints) -> Floats:
    """Column generation: weigh the rings at hand, price the links, look for cheaper rings."""
    from scipy.optimize import linprog

    count = len(start)
    rings, prices = np.stack([start, np.roll(start[::-1], 1)]), np.ones(len(busy))
    weights = np.ones(2)
    for round_ in range(_ROUNDS):
        found, costs = _cheapest_rings((prices @ busy).reshape(count, count))
        if round_ and costs[0] > 1 - 1e-7:
            break
        rings = np.unique(np.vstack([rings, found]), axis=0)
        needs = busy[:, rings * count + np.roll(rings, -1, axis=1)].sum(axis=2)
        # Of equally fast mixtures, take the one that uses the links least.
        gains = 1 - 1e-6 * needs.sum(axis=0) / needs.sum(axis=0).max()
        solved = linprog(-gains, needs, np.ones(len(needs)), method="highs-ds")
        if not solved.success:
            return _mixture(start[None], np.ones(1))
        weights, prices = solved.x, -solved.ineqlin.marginals * (1 + 2e-6)
        prices = prices + 1e-9
    weights = np.where(weights > 1e-9 * weights.max(), weights, 0)
    shares = _mixture(rings, weights / weights.sum())
    # Run both ways, the rings load the links no more, and ask less of each pair.
    return (shares + shares.T) / 2


def _busy_by_pair(interior: Interior, members: Ints, usable_GBps: Floats) -> Floats:
    """Return, by link direction and pair, the time that one byte takes, in a canonical order."""
    count = len(members)
    source, target = np.nonzero(~np.eye(count, dtype=bool))
    cells = source * count + target
    pair, arc, load = interior.pair_loads(members[source], members[target])
    arcs, row = np.unique(arc, return_inverse=True)
    rows = np.zeros((len(arcs) + 1, count * count))
    np.add.at(rows, (row, cells[pair]), load / usable_GBps[arc % len(usable_GBps)])
    rows[:, np.delete(cells, pair)] = _UNUSABLE / usable_GBps.min()
    rows = rows[rows.any(axis=1)]
    typical = np.median(rows[rows > 0])
    return np.unique((rows / typical).round(9), axis=0)


def _cheapest_rings(cost: Floats) -> tuple[Ints, Floats]:
    """Return cheap rings and their costs, by a beam search that is exhaustive up to 7 GPUs."""
    count = len(cost)
    paths, totals = np.zeros((1, 1), np.int64), np.zeros(1)
    # Every step costs at least the cheapest way into its GPU; the rest is what ranks the paths.
    entry = (cost + np.diag(np.full(count, np.inf))).min(axis=0)
    extra = cost - entry
    for step in range(1, count):
        longer = totals[:, None] + extra[paths[:, -1]]
        if step == count - 1:
            longer += extra[:, 0]
        np.put_along_axis(longer, paths, np.inf, axis=1)
        kept = np.argsort(longer.round(12), axis=None, kind="stable")
        kept = kept[: min(_BEAM, len(paths) * (count - step))]
        paths, totals = np.column_stack([paths[kept // count], kept % count]), longer.ravel()[kept]
    return paths[:_RINGS_A_ROUND], totals[:_RINGS_A_ROUND] + entry.sum()

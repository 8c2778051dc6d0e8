"""Gives each link end a pool of lanes, and works out the rate that the link then runs at."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats, Ints, distinct
from designer.model import defaults
from designer.model.parts import LinkType
from designer.model.pools import LanePool, pools_for, running_as


@dataclass(frozen=True)
class Negotiated:
    """What each link settles on."""

    pools: Ints
    """Two rows, one for each end."""
    runs_as: Ints
    lanes: Ints
    bandwidth_GBps: Floats


def negotiate(
    part_of: Ints,
    pools: tuple[tuple[LanePool, ...], ...],
    types: dict[str, LinkType],
    ends: Ints,
    link_type: Ints,
    count: Ints,
    narrowed_to: Ints,
) -> Negotiated:
    """Settle every link. `ends` has a row of components for each end; `narrowed_to` is 0 or lanes.

    The work is done once for each distinct pair of pools and link type.
    """
    type_list = list(types.values())
    end_parts = part_of[ends]
    chosen = _choose_pools(end_parts, pools, type_list, ends, link_type, count)
    # Number every pool of every part, with 0 for none, to make one key of both ends.
    every_pool: list[LanePool | None] = [None, *(pool for own in pools for pool in own)]
    first_pool = np.cumsum([1, *map(len, pools)])
    numbers = np.where(chosen == NONE, 0, first_pool[end_parts] + chosen)
    keys, inverse = distinct((numbers[0] * len(every_pool) + numbers[1]) * len(types) + link_type)
    settled = np.empty((2, len(keys)), np.int32)
    for index, key in enumerate(keys.tolist()):
        pair, drawn = divmod(key, len(types))
        at_ends = [pool for n in divmod(pair, len(every_pool)) if (pool := every_pool[n])]
        slowest, width = running_as(type_list[drawn], at_ends)
        settled[:, index] = next(i for i, t in enumerate(type_list) if t is slowest), width
    runs_as, lanes = settled[0][inverse], settled[1][inverse]
    lanes = np.where(narrowed_to > 0, np.minimum(lanes, narrowed_to), lanes)
    full_GBps = np.array([t.bandwidth_GBps for t in type_list], float)[runs_as]
    full_lanes = np.array([defaults.lanes_of(t) for t in type_list], np.int32)[runs_as]
    return Negotiated(chosen, runs_as, lanes, full_GBps * (lanes / full_lanes))


def _choose_pools(
    end_parts: Ints,
    pools: tuple[tuple[LanePool, ...], ...],
    types: list[LinkType],
    ends: Ints,
    link_type: Ints,
    count: Ints,
) -> Ints:
    keys, inverse = distinct((end_parts.astype(np.int64) * len(types) + link_type).ravel())
    options = [
        pools_for(pools[key // len(types)], types[key % len(types)]) for key in keys.tolist()
    ]
    inverse = inverse.reshape(ends.shape)
    chosen = np.array([choices[0] if choices else NONE for choices in options], np.int16)[inverse]
    has_choice = np.array([len(choices) > 1 for choices in options], bool)
    if not has_choice.any():
        return chosen
    # A part with several pools of one family fills the best first, then spills to the next.
    free: dict[tuple[int, int], int] = {}
    for link, end in zip(*np.nonzero(has_choice[inverse].T), strict=True):
        own, drawn = pools[end_parts[end, link]], types[link_type[link]]
        for index in options[inverse[end, link]]:
            pool, key = own[index], (int(ends[end, link]), index)
            needed = int(count[link]) * pool.lanes_taken(pool.width(drawn))
            if free.setdefault(key, pool.lanes) >= needed:
                free[key] -= needed
                chosen[end, link] = index
                break
    return chosen

"""The pools that a link plugs into, and the rate and width that its two ends settle on."""

import numpy as np

from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Content, Floats, Ints, distinct
from designer.model import defaults
from designer.model.cache import remember
from designer.model.parts import LinkType
from designer.model.pools import LanePool, pools_for, running_as

Pools = tuple[tuple[LanePool, ...], ...]
"""By part."""


def best_pools(
    pools: Pools, types: list[LinkType], end_parts: Ints, link_type: Ints
) -> tuple[Ints, Bools]:
    """Return the best pool at each end of some links, or NONE, and whether either has others.

    The pools and `end_parts` have a row for each end.
    """
    options, option = _options(pools, types, end_parts, link_type)
    best = np.array([choices[0] if choices else NONE for choices in options], np.int16)
    has_choice = np.array([len(choices) > 1 for choices in options], bool)[option]
    return best[option], has_choice[0] | has_choice[1]


def fill_pools(
    pools: Pools, types: list[LinkType], part: Ints, ends: Ints, link_type: Ints, count: Ints
) -> Ints:
    """Return the pool at each end, where a part fills its best first and spills to the next."""
    end_parts = part[ends]
    chosen = best_pools(pools, types, end_parts, link_type)[0]
    options, option = _options(pools, types, end_parts, link_type)
    has_choice = np.array([len(choices) > 1 for choices in options], bool)[option]
    free: dict[tuple[int, int], int] = {}
    for link, end in zip(*np.nonzero(has_choice.T), strict=True):
        own, drawn = pools[end_parts[end, link]], types[link_type[link]]
        for index in options[option[end, link]]:
            pool, key = own[index], (int(ends[end, link]), index)
            needed = int(count[link]) * pool.lanes_taken(pool.width(drawn))
            if free.setdefault(key, pool.lanes) >= needed:
                free[key] -= needed
                chosen[end, link] = index
                break
    return chosen


def _options(
    pools: Pools, types: list[LinkType], end_parts: Ints, link_type: Ints
) -> tuple[list[list[int]], Ints]:
    """Return the pools that suit each distinct part and type, and which of those each end is."""
    keys, inverse = distinct((end_parts.astype(np.int64) * len(types) + link_type).ravel())
    pairs = [divmod(key, len(types)) for key in keys.tolist()]
    suited = remember(
        "pools that suit",
        Content(pools, types, pairs),
        lambda: [pools_for(pools[part], types[drawn]) for part, drawn in pairs],
    )
    return suited, inverse.reshape(end_parts.shape)


def settle(
    pools: Pools,
    types: list[LinkType],
    end_parts: Ints,
    chosen: Ints,
    link_type: Ints,
    narrowed_to: Ints,
) -> tuple[Ints, Ints, Floats]:
    """Return the type that each link runs as, its lanes and its rate. `narrowed_to` is 0 or lanes.

    The work is done once for each distinct pair of pools and link type.
    """
    # Number every pool of every part, with 0 for none, to make one key of both ends.
    every_pool: list[LanePool | None] = [None, *(pool for own in pools for pool in own)]
    first_pool = np.cumsum([1, *map(len, pools)])
    numbers = np.where(chosen == NONE, 0, first_pool[end_parts] + chosen)
    keys, inverse = distinct((numbers[0] * len(every_pool) + numbers[1]) * len(types) + link_type)

    def settle_each() -> Ints:
        settled = np.empty((2, len(keys)), np.int32)
        for index, key in enumerate(keys.tolist()):
            pair, drawn = divmod(key, len(types))
            at_ends = [pool for n in divmod(pair, len(every_pool)) if (pool := every_pool[n])]
            slowest, width = running_as(types[drawn], at_ends)
            settled[:, index] = next(i for i, t in enumerate(types) if t is slowest), width
        return settled

    settled = remember("settled pools", Content(pools, types, keys), settle_each)
    runs_as, lanes = settled[0][inverse], settled[1][inverse]
    lanes = np.where(narrowed_to > 0, np.minimum(lanes, narrowed_to), lanes)
    full_GBps = np.array([t.bandwidth_GBps for t in types], float)[runs_as]
    full_lanes = np.array([defaults.lanes_of(t) for t in types], np.int32)[runs_as]
    return runs_as, lanes, full_GBps * (lanes / full_lanes)

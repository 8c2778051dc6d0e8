"""Keeps two switches that stand in for each other out of one rack, whose loss would take both."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import distinct, joint_labels
from designer.model.arithmetic import ceil_div
from designer.solver.placement.inventory import Series
from designer.solver.placement.ranges import name_items
from designer.solver.placement.stock import Stock


def twins_apart(stock: Stock, series: Series, per_rack: int) -> tuple[Series, int]:
    """Return switches that fill several racks, in an order that parts the twins among them.

    Method: one that shares a rack with its twin changes places with the nearest that can.
    """
    is_whole = len(series.present) == len(series.things) > per_rack
    if not (series.level == 1 or series.is_side) or series.are_frames or not is_whole:
        return series, per_rack
    twins = _find_twins(stock.fabric, series)
    if not twins:
        return series, per_rack
    per_rack = min(per_rack, ceil_div(len(series.things), 2))
    order = _parted(series.things.tolist(), twins, per_rack)
    things = series.things[order]
    if np.array_equal(things, series.things):
        return series, per_rack
    return replace(
        series, things=things, names=name_items(stock.shape, stock.item[things])
    ), per_rack


def _parted(things: list[int], twins: dict[int, set[int]], per_rack: int) -> list[int]:
    """Return the order in which to rack things. Within a rack it is theirs, for short names."""
    rank, size = {thing: place for place, thing in enumerate(things)}, len(things)

    def rack_at(place: int) -> list[int]:
        first = place - place % per_rack
        return things[first : first + per_rack]

    def can_replace(thing: int, place: int) -> bool:
        return (twins[thing] - {things[place]}).isdisjoint(rack_at(place))

    for place in reversed(range(size)):
        if can_replace(own := things[place], place):
            continue
        for there in (place + way * step for step in range(1, size) for way in (-1, 1)):
            is_elsewhere = 0 <= there < size and there // per_rack != place // per_rack
            if is_elsewhere and can_replace(own, there) and can_replace(things[there], place):
                things[place], things[there] = things[there], own
                break
    racks = map(rack_at, range(0, size, per_rack))
    return [place for rack in racks for place in sorted(rank[thing] for thing in rack)]


def _find_twins(fabric: Fabric, series: Series) -> dict[int, set[int]]:
    """Return each switch's twins: a NIC's first two leaves, or on a side network a box's."""
    links, box, examples = fabric.links, fabric.enclosures.box, fabric.links.examples
    network = fabric.link_network[links.example]
    chosen = links.take(
        ((examples.tier == SCALE_OUT) & ((network > 0) == series.is_side))[links.like]
    )
    near, far = np.concatenate([chosen.a, chosen.b]), np.concatenate([chosen.b, chosen.a])
    is_port = (np.isin(box, series.things) & fabric.is_kind("switch")).take(far)
    if series.is_side:
        user = joint_labels(box[near], np.tile(network[chosen.like], 2))
    else:
        user, is_port = near, is_port & fabric.is_kind("nic").take(near)
    pairs = user[is_port].astype(np.int64) * fabric.size + box[far[is_port]]
    user, switch = np.divmod(distinct(pairs)[0], fabric.size)
    first = np.unique(user, return_index=True)[1]
    first = first[np.append(user[1:], -1)[first] == user[first]]
    twins: dict[int, set[int]] = defaultdict(set)
    for a, b in set(zip(switch[first].tolist(), switch[first + 1].tolist(), strict=True)):
        twins[a].add(b)
        twins[b].add(a)
    return twins

"""How far apart the ends of each link are, by the way that a trace or a cable goes."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.floor import METRES_PER_UNIT, Floor
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.hashing import label_values
from designer.model.placement import Site

# Escape from under both packages, and the wiggles that match a pair's lengths.
TRACE_SLACK_M = 0.02


class Span(IntEnum):
    """What a link's two ends have in common."""

    BOX = 0
    LOOSE = 1
    """Neither is in a box, so they may be on one board or far apart."""
    FRAME = 2
    NOTHING = 3


def spans(links: Bundles, enclosures: Enclosures) -> Ints:
    """Return each link's Span."""
    a, b = enclosures.box[links.a], enclosures.box[links.b]
    is_loose, frame = enclosures.is_loose[a], enclosures.frame[a]
    is_apart = (a != b) | (is_loose & (links.tier == SCALE_OUT))
    in_frame = (frame == enclosures.frame[b]) & (frame != NONE)
    apart = np.where(in_frame, Span.FRAME.value, Span.NOTHING.value)
    return np.where(is_apart, apart, np.where(is_loose, Span.LOOSE.value, Span.BOX.value))


def routed_m(
    links: Bundles, enclosures: Enclosures, boards: Boards, floor: Floor, site: Site
) -> Floats:
    """Return each link's routed length with its slack; NaN unless both ends are placed.

    Definition: on a board, the Manhattan distance between centres. In one rack, or through the
    side into the next, the differences in height and place. Otherwise up to the cable tray,
    Manhattan distance across the floor, and down again.
    Cost: linear in the links.
    """
    a, b = enclosures.box[links.a], enclosures.box[links.b]
    length_m = np.full(len(a), np.nan)
    if floor.size:
        length_m = np.where(a != b, _cable_m(floor, site, a, b), length_m)
    if boards.boards:
        board = boards.instance[links.a]
        is_shared = (board != NONE) & (board == boards.instance[links.b])
        mm = abs(boards.spot_mm[boards.spot[links.a]] - boards.spot_mm[boards.spot[links.b]])
        length_m = np.where(is_shared, mm.sum(axis=1) / 1000 + TRACE_SLACK_M, length_m)
    return length_m


def way_labels(
    links: Bundles, enclosures: Enclosures, boards: Boards, floor: Floor, site: Site
) -> Iterator[Ints | Bools]:
    """Yield labels such that links of one class with equal ones have one span, length and leads."""
    ends = links.a.astype(np.intp), links.b.astype(np.intp)
    a, b = map(enclosures.box.take, ends)
    is_apart = a != b
    yield is_apart
    if enclosures.is_loose.any():
        yield enclosures.is_loose.take(a)
    if boards.boards:
        yield from (spots := list(map(boards.spot.take, ends)))
        if np.logical_and(*spots).any():
            yield np.equal(*map(boards.instance.take, ends))
    if enclosures.is_frame.any():
        frame = enclosures.frame.take(a)
        yield (frame == enclosures.frame.take(b)) & (frame != NONE)
    if floor.size and is_apart.any():
        length = np.zeros(len(a), np.int32)
        length[is_apart] = label_values(_cable_m(floor, site, a[is_apart], b[is_apart]))
        yield length


def _cable_m(floor: Floor, site: Site, a: Ints, b: Ints) -> Floats:
    # NaN for a box in no rack, which carries through to the length.
    height = (floor.box_unit - 1 + floor.box_units / 2) * METRES_PER_UNIT
    x_m, y_m = floor.x_m[floor.box_rack], floor.y_m[floor.box_rack]
    a, b = a.astype(np.intp), b.astype(np.intp)
    along, across = abs(x_m.take(a) - x_m.take(b)), abs(y_m.take(a) - y_m.take(b))
    to_tray = abs(site.cable_tray_height_m - height)
    length_m: Floats = along + across + (to_tray.take(a) + to_tray.take(b))
    in_rack = floor.box_rack.take(a) == floor.box_rack.take(b)
    are_neighbours = (along <= site.rack_pitch_m * 1.01) & (across < site.rack_pitch_m / 2)
    near = np.flatnonzero(are_neighbours | in_rack)
    a, b = a[near], b[near]
    rise, is_mounted = abs(height[a] - height[b]), floor.box_is_mounted[a] & floor.box_is_mounted[b]
    sideways_m = along[near] + across[near] + rise
    length_m[near] = np.where(in_rack[near], np.where(is_mounted, rise, np.nan), sideways_m)
    return length_m + site.cable_slack_m

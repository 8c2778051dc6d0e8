"""How far apart the ends of each link are, by the way that a trace or a cable goes."""

from enum import IntEnum

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.floor import METRES_PER_UNIT, Floor
from designer.graph.arrays import Floats, Ints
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


def spans(a: Ints, b: Ints, enclosures: Enclosures, is_network: bool) -> Ints:
    """Return the Span of a link between each pair of components."""
    a, b = enclosures.box[a], enclosures.box[b]
    is_loose, frame = enclosures.is_loose[a], enclosures.frame[a]
    in_frame = (frame == enclosures.frame[b]) & (frame != NONE)
    apart = np.where(in_frame, Span.FRAME.value, Span.NOTHING.value)
    together = np.where(is_loose, Span.LOOSE.value, Span.BOX.value)
    return np.where((a != b) | (is_loose & is_network), apart, together)


def routed_m(
    a: Ints, b: Ints, enclosures: Enclosures, boards: Boards, floor: Floor, site: Site
) -> Floats:
    """Return the routed length between components, with its slack; NaN unless both are placed.

    Definition: on a board, the Manhattan distance between centres. In one rack, or through the
    side into the next, the differences in height and place. Otherwise up to the cable tray,
    Manhattan distance across the floor, and down again.
    Cost: linear in the links.
    """
    box_a, box_b = enclosures.box[a], enclosures.box[b]
    length_m = np.full(len(a), np.nan)
    if floor.size:
        length_m = np.where(box_a != box_b, cable_m(floor, site, box_a, box_b), length_m)
    if boards.boards:
        is_shared = (boards.instance[a] != NONE) & (boards.instance[a] == boards.instance[b])
        mm = abs(boards.spot_mm[boards.spot[a]] - boards.spot_mm[boards.spot[b]])
        length_m = np.where(is_shared, mm.sum(axis=1) / 1000 + TRACE_SLACK_M, length_m)
    return length_m


def cable_m(floor: Floor, site: Site, a: Ints, b: Ints) -> Floats:
    """Return the length of a cable between each pair of boxes."""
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

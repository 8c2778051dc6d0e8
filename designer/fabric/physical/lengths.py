"""How far apart the ends of each link are, by the way that a trace or a cable goes."""

from enum import IntEnum

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.floor import METRES_PER_UNIT, Floor
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import SCALE_OUT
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


def spans(fabric: FabricTables, enclosures: Enclosures) -> Ints:
    """Return each link's Span."""
    links = fabric.links
    a, b = enclosures.box[links.a], enclosures.box[links.b]
    span = np.where(enclosures.is_loose, Span.LOOSE, Span.BOX).astype(np.int8)[a]
    apart = np.flatnonzero((a != b) | ((span == Span.LOOSE) & (links.tier == SCALE_OUT)))
    frame_a, frame_b = enclosures.frame[a[apart]], enclosures.frame[b[apart]]
    span[apart] = np.where((frame_a == frame_b) & (frame_a != NONE), Span.FRAME, Span.NOTHING)
    return span


def routed_m(fabric: FabricTables, enclosures: Enclosures, boards: Boards, floor: Floor) -> Floats:
    """Return each link's routed length with its slack; NaN unless both ends are placed.

    Definition: on a board, the Manhattan distance between centres. In one rack, or through the
    side into the next, the differences in height and place. Otherwise up to the cable tray,
    Manhattan distance across the floor, and down again.
    Cost: linear in the links.
    """
    links, box = fabric.links, enclosures.box
    length_m = np.full(len(links.a), np.nan)
    if floor.size:
        apart = np.flatnonzero(box[links.a] != box[links.b])
        length_m[apart] = _cable_m(
            floor, fabric.design.site, box[links.a[apart]], box[links.b[apart]]
        )
    if boards.boards:
        board = boards.instance[links.a]
        shared = np.flatnonzero((board != NONE) & (board == boards.instance[links.b]))
        a, b = links.a[shared], links.b[shared]
        mm = abs(boards.x_mm[a] - boards.x_mm[b]) + abs(boards.y_mm[a] - boards.y_mm[b])
        length_m[shared] = mm / 1000 + TRACE_SLACK_M
    return length_m


def _cable_m(floor: Floor, site: Site, a: Ints, b: Ints) -> Floats:
    # NaN for a box in no rack, which carries through to the length.
    height = (floor.box_unit - 1 + floor.box_units / 2) * METRES_PER_UNIT
    x_m, y_m = floor.x_m[floor.box_rack], floor.y_m[floor.box_rack]
    along, across = abs(x_m[a] - x_m[b]), abs(y_m[a] - y_m[b])
    rise, to_tray = abs(height[a] - height[b]), abs(site.cable_tray_height_m - height)
    are_neighbours = (along <= site.rack_pitch_m * 1.01) & (across < site.rack_pitch_m / 2)
    length_m = along + across + np.where(are_neighbours, rise, to_tray[a] + to_tray[b])
    in_rack = np.where(floor.box_is_mounted[a] & floor.box_is_mounted[b], rise, np.nan)
    return np.where(floor.box_rack[a] == floor.box_rack[b], in_rack, length_m) + site.cable_slack_m

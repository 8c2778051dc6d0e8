"""The way that each link takes between its ends, which no failure or lost cable changes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.floor import Floor
from designer.fabric.physical.leads import Leads
from designer.fabric.physical.lengths import cable_m, routed_m, spans
from designer.fabric.tables import FabricTables
from designer.graph.arrays import (
    ROWS_IN_CACHE,
    Bools,
    Content,
    Floats,
    Ints,
    distinct,
    first_rows,
    joint_labels,
)
from designer.graph.hashing import label_values
from designer.model.cache import remember


@dataclass(frozen=True, eq=False)
class Ways:
    """Links of one way were declared together, and have one span, routed length and leads."""

    of_row: Ints
    """For each row of the netlist, but for the last few that are split from their bundles."""
    span: Ints
    """For each way: a row for a scale-up or host link, and one for a network link."""
    routed_m: Floats

    def of_links(self, fabric: FabricTables, links: Ints | Bools) -> Ints:
        """Return the ways of some links."""
        if len(fabric.links.row) == len(fabric.netlist.links.a) == len(self.of_row):
            return self.of_row[links]
        rows, split_from = fabric.links.row[links], fabric.netlist.split_from
        split = np.flatnonzero(rows >= len(self.of_row))
        rows[split] = [split_from[row] for row in rows[split].tolist()]
        return self.of_row.take(rows)


def find_ways(
    fabric: FabricTables, enclosures: Enclosures, boards: Boards, floor: Floor, leads: Leads
) -> Ways:
    """Sort the netlist's rows by their ways. Cost: linear in them, if ends or places changed."""
    netlist, site = fabric.netlist, fabric.design.site
    rows, unpatched = netlist.links, netlist.unpatched_links or netlist.links
    drawn = len(rows.a)
    while drawn - 1 in netlist.split_from:
        drawn -= 1
    added = (own[len(unpatched.a) : drawn].copy() for own in (rows.a, rows.b, rows.declared))
    mounts = floor.box_rack, floor.box_unit, floor.box_units, floor.box_is_mounted
    hall = floor.x_m, floor.y_m, site.rack_pitch_m, site.cable_tray_height_m, site.cable_slack_m
    key = Content(leads, *mounts, *hall, unpatched.a, unpatched.b, unpatched.declared, *added)
    return remember("ways", key, partial(_sort, fabric, drawn, enclosures, boards, floor, leads))


def _sort(
    fabric: FabricTables,
    drawn: int,
    enclosures: Enclosures,
    boards: Boards,
    floor: Floor,
    leads: Leads,
) -> Ways:
    rows, site, at_slot = fabric.netlist.links, fabric.design.site, fabric.component_at_slot
    drawn *= bool(fabric.size)
    # A row at a part that was removed is no link, so that any way will do.
    a, b = rows.a[:drawn], rows.b[:drawn]
    if (at_slot != np.arange(len(at_slot), dtype=np.int32)).any():
        a, b = at_slot.take(a), at_slot.take(b)
    traits = np.empty((3, drawn), np.int16 if len(boards.spot_mm) < 2**15 else np.int32)
    for start in range(0, drawn, ROWS_IN_CACHE):
        own = slice(start, start + ROWS_IN_CACHE)
        ends = a[own].astype(np.intp), b[own].astype(np.intp)
        traits[0, own] = _in_common(*ends, enclosures, boards, leads)
        traits[1, own], traits[2, own] = map(boards.spot.take, ends)
    way = joint_labels(rows.declared[:drawn], *traits)
    if floor.size and len(apart := np.flatnonzero((traits[0] & 1) == 0)):
        length_m = cable_m(
            floor, site, enclosures.box.take(a[apart]), enclosures.box.take(b[apart])
        )
        # Pairs of two such labels are too many to mark, and hashing them is quicker than sorting.
        pair = way[apart] << 32 | label_values(length_m)
        way[apart] = way.max() + 1 + label_values(pair.view(float))
        way = distinct(way)[1]
    first = first_rows(way)
    a, b = a[first], b[first]
    return Ways(
        way.astype(np.int32),
        np.array([spans(a, b, enclosures, is_network) for is_network in (False, True)]),
        routed_m(a, b, enclosures, boards, floor, site),
    )


def _in_common(a: Ints, b: Ints, enclosures: Enclosures, boards: Boards, leads: Leads) -> Ints:
    """Return a bit for each thing that two components can have in common. The lowest is a box."""
    box_a, box_b = enclosures.box.take(a), enclosures.box.take(b)
    marks = []
    if enclosures.is_loose.any():
        marks.append(enclosures.is_loose.take(box_a))
    if enclosures.is_frame.any():
        frame = enclosures.frame.take(box_a)
        marks.append((frame == enclosures.frame.take(box_b)) & (frame != NONE))
    if leads.card is not None:
        marks.append(leads.card.take(a) == leads.card.take(b))
    if boards.boards:
        marks.append(boards.instance.take(a) == boards.instance.take(b))
    bits = np.zeros(len(a), np.int8)
    for mark in (*marks, box_a == box_b):
        bits += bits + mark
    return bits

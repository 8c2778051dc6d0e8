"""The way that each link takes between its ends, which no failure or lost cable changes."""

from collections.abc import Iterator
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
from designer.graph.arrays import Bools, Content, Floats, Ints, first_rows, joint_labels
from designer.graph.hashing import label_values
from designer.model.cache import remember
from designer.model.placement import Site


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
    a, b = rows.a[:drawn].astype(np.intp), rows.b[:drawn].astype(np.intp)
    if (at_slot != np.arange(len(at_slot), dtype=np.int32)).any():
        a, b = at_slot.astype(np.intp).take(a), at_slot.astype(np.intp).take(b)
    way = joint_labels(
        rows.declared[:drawn], *_traits(a, b, enclosures, boards, floor, leads, site)
    )
    first = first_rows(way)
    a, b = a[first], b[first]
    return Ways(
        way.astype(np.int32),
        np.array([spans(a, b, enclosures, is_network) for is_network in (False, True)]),
        routed_m(a, b, enclosures, boards, floor, site),
    )


def _traits(
    a: Ints, b: Ints, enclosures: Enclosures, boards: Boards, floor: Floor, leads: Leads, site: Site
) -> Iterator[Ints | Bools]:
    """Yield the labels that settle the way between two components."""
    box_a, box_b = enclosures.box.take(a), enclosures.box.take(b)
    is_apart = box_a != box_b
    yield is_apart
    if enclosures.is_loose.any():
        yield enclosures.is_loose.take(box_a)
    if enclosures.is_frame.any():
        frame = enclosures.frame.take(box_a)
        yield (frame == enclosures.frame.take(box_b)) & (frame != NONE)
    if leads.card is not None:
        yield leads.card.take(a) == leads.card.take(b)
    if boards.boards:
        yield boards.instance.take(a) == boards.instance.take(b)
        yield from (boards.spot.take(a), boards.spot.take(b))
    if floor.size and is_apart.any():
        length = np.zeros(len(a), np.int32)
        length[is_apart] = label_values(cable_m(floor, site, box_a[is_apart], box_b[is_apart]))
        yield length

"""The cable schedule: every cable, with both ends, their ports, its length and its medium."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache
from itertools import groupby
from math import isfinite
from operator import attrgetter, itemgetter

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.ports import SingleCables, check_listable, split_bundles
from designer.graph.arrays import Bools, Ints
from designer.model.progress import report_progress
from designer.model.wiring import PortName


@dataclass(frozen=True, slots=True)
class Cable:
    """One line of the schedule."""

    id: str
    type: str
    a: str
    a_port: PortName
    a_rack: str | None
    a_unit: float | None
    b: str
    b_port: PortName
    b_rack: str | None
    b_unit: float | None
    medium: str | None
    length_m: float | None
    length_source: str
    """`typed`, `routed` or `default`."""
    margin_dB: float | None

    def row(self) -> tuple[object, ...]:
        """Return its values under `CABLE_COLUMNS`."""
        return _values(self)


CABLE_COLUMNS = tuple(field.name for field in fields(Cable))
_values = attrgetter(*CABLE_COLUMNS)


def _is_cabled(fabric: Fabric) -> Bools:
    """Mark the classes of runs that someone plugs in: all but traces, and bare links in a box."""
    links, medium, enclosures = fabric.runs.examples, fabric.runs.classes.medium, fabric.enclosures
    is_trace = np.array([own.form == "trace" for own in fabric.runs.media] + [False])[medium]
    a, b = enclosures.box[links.a], enclosures.box[links.b]
    marked: Bools = ~is_trace & ~((medium == NONE) & (a == b) & ~enclosures.is_loose[a])
    return marked


def cabled_links(fabric: Fabric) -> Ints:
    """Return the links that someone plugs in."""
    return np.flatnonzero(_is_cabled(fabric).take(fabric.runs.like))


def cable_count(fabric: Fabric) -> int:
    return int((fabric.runs.class_sizes * fabric.runs.examples.count)[_is_cabled(fabric)].sum())


@dataclass(frozen=True)
class CableTotal:
    """All the cables of one link type and medium."""

    type: str
    medium: str | None
    cables: int
    shortest_m: float
    longest_m: float
    total_m: float
    estimated: bool
    """Some of the lengths are defaults."""


def cable_totals(fabric: Fabric) -> Iterator[CableTotal]:
    runs, cabled = fabric.runs.classes, np.flatnonzero(_is_cabled(fabric))
    kinds = np.column_stack([runs.links.type[cabled], runs.medium[cabled]])
    for link_type, medium in np.unique(kinds, axis=0).tolist():
        own = cabled[(kinds == (link_type, medium)).all(axis=1)]
        length_m, count = runs.length_m[own], fabric.runs.class_sizes[own] * runs.links.count[own]
        yield CableTotal(
            type=fabric.link_type_ids[link_type],
            medium=None if medium == NONE else fabric.runs.medium_ids[medium],
            cables=int(count.sum()),
            shortest_m=float(length_m.min()),
            longest_m=float(length_m.max()),
            total_m=float(length_m @ count),
            estimated=bool(runs.length_is_default[own].any()),
        )


def single_cables(fabric: Fabric) -> SingleCables:
    """Split the cabled links into single cables. Cost: linear in the cables."""
    check_listable(fabric, cable_count(fabric))
    return split_bundles(fabric, cabled_links(fabric))


def cable_schedule(fabric: Fabric) -> Iterator[Cable]:
    """Yield a line for each single cable, or each leg of a breakout. Cost: linear in the cables."""
    return describe_cables(fabric, single_cables(fabric))


def describe_cables(fabric: Fabric, cables: SingleCables) -> Iterator[Cable]:
    """Yield the schedule's lines for some cables."""
    links, runs, floor = fabric.links, fabric.runs, fabric.floor
    rack_name = cache(lambda rack: None if rack == NONE else fabric.rack_id(rack) or None)

    @cache
    def end(component: int) -> tuple[str, str | None, float | None]:
        box = fabric.enclosures.box[component]
        unit = float(floor.box_unit[box]) if floor.box_is_mounted[box] else None
        return fabric.component_id(component), rack_name(int(floor.box_rack[box])), unit

    bundles = fabric.link_ids.bundle_ids(links.row[cables.link])
    rows = zip(
        cables.link.tolist(), bundles, cables.number.tolist(), *cables.ports.tolist(), strict=True
    )
    for done, (link, own) in enumerate(groupby(rows, itemgetter(0))):
        if done % 1000 == 0:
            report_progress("cable schedule", min(1, done / len(cables.link)))
        a, a_rack, a_unit = end(int(links.a[link]))
        b, b_rack, b_unit = end(int(links.b[link]))
        medium = runs.medium_ids[runs.medium[link]] if runs.medium[link] != NONE else None
        untyped = "default" if runs.length_is_default[link] else "routed"
        source = "typed" if runs.length_is_typed[link] else untyped
        is_known = source != "default" or runs.length_m[link] > 0
        margin_dB = float(runs.margin_dB[link])
        for _, bundle, number, a_port, b_port in own:
            yield Cable(
                f"{bundle}#{number}",
                fabric.link_type_ids[links.type[link]],
                a,
                a_port,
                a_rack,
                a_unit,
                b,
                b_port,
                b_rack,
                b_unit,
                medium,
                round(float(runs.length_m[link]), 3) if is_known else None,
                source,
                round(margin_dB, 2) + 0.0 if isfinite(margin_dB) else None,
            )

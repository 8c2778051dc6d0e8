"""The cable schedule: totals and its first lines, with all of it in the workbook."""

from itertools import islice

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.model import quantities, units
from designer.model.errors import InputError
from designer.model.quantities import Cell
from designer.present.document import Block, Listing, Paragraph, Row, Section, Table
from designer.report.subject import Subject
from designer.solver.cables import CABLE_COLUMNS, Cable, cable_count, cable_schedule, cabled_links

_MAX_KINDS, _MAX_SHOWN_WHOLE, _SAMPLE = 15, 40, 8


def cables_section(subject: Subject) -> Section:
    fabric, total = subject.fabric, cable_count(subject.fabric)
    if not total:
        text = "There are no cables to plug in: any link runs on a board or inside a box."
        return Section("Cable schedule", [Paragraph(text)])
    try:
        schedule = cable_schedule(fabric)
    except InputError as error:
        return Section("Cable schedule", [Paragraph(error.cause), _totals(fabric)])
    shown = total if total <= _MAX_SHOWN_WHOLE else _SAMPLE
    text = f"{units.counted(total, 'cable')}, counting each leg of a breakout or backplane as one."
    text += f" The first {shown} are listed here, and all in the workbook." * (shown < total)
    rows = list(map(_row, islice(schedule, shown)))
    blocks: list[Block] = [
        Paragraph(text),
        _totals(fabric),
        Table("Cables", ("From", "To", "Type", "Medium", "Length"), rows),
        Listing("Every cable", CABLE_COLUMNS, lambda: map(Cable.row, cable_schedule(fabric))),
    ]
    return Section("Cable schedule", blocks)


def _totals(fabric: Fabric) -> Table:
    links, runs, cabled = fabric.links, fabric.runs, cabled_links(fabric)
    kinds = np.column_stack([links.type[cabled], runs.medium[cabled]])
    rows = []
    for link_type, medium in np.unique(kinds, axis=0).tolist():
        own = cabled[(kinds == (link_type, medium)).all(axis=1)]
        length_m, count = runs.length_m[own], links.count[own]
        is_assumed = bool(runs.length_is_default[own].any())
        lengths = (length_m.min(), length_m.max(), length_m @ count)
        rows.append(
            (
                fabric.link_type_ids[link_type],
                units.MISSING if medium == NONE else runs.medium_ids[medium],
                quantities.number(count.sum()),
                *(quantities.metres(metres or None, is_assumed) for metres in lengths),
            )
        )
    headings = ("Type", "Medium", "Cables", "Shortest", "Longest", "Total length")
    return Table("Cables by kind", headings, rows, _MAX_KINDS)


def _row(cable: Cable) -> Row:
    return (
        _end(cable.a, cable.a_port, cable.a_rack, cable.a_unit),
        _end(cable.b, cable.b_port, cable.b_rack, cable.b_unit),
        cable.type,
        cable.medium or units.MISSING,
        quantities.metres(cable.length_m, cable.length_source == "default"),
    )


def _end(component: str, port: object, rack: str | None, unit: float | None) -> Cell:
    place = (f"port {port}", rack, unit and f"U{unit:g}")
    return Cell(component, note=", ".join(str(part) for part in place if part))

"""Rack elevations, the floor, and each rack's load."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from designer.drawing.physical import FloorScene, Look, PhysicalScene, RackScene
from designer.fabric.arrays import Floats
from designer.fabric.floor import rack_id
from designer.model import units
from designer.report import cells
from designer.report.document import Block, Figure, Figures, Listing, Paragraph, Section, Table
from designer.report.subject import Subject
from designer.solver.placement.limits import rack_power_limit_w

_SIDE_BY_SIDE, _MOST_DRAWN, _MOST_ROWS = 4, 8, 12
_LOADS = ("GPUs", "Units used", "Weight (kg)", "Peak power (W)", "Power limit (W)")


def racks_section(subject: Subject) -> Section:
    if not subject.fabric.floor.size:
        text = "Nothing is placed in a rack. The place command fills racks, and sets cable lengths."
        return Section("Racks", [Paragraph(text)])
    return Section("Racks", list(_blocks(subject)))


def _blocks(subject: Subject) -> Iterator[Block]:
    fabric, power = subject.fabric, subject.solution.power
    loads, look = _loads(subject), Look(colouring="power", power=power)
    _, firsts, counts = np.unique(loads.round(), axis=0, return_index=True, return_counts=True)
    order = np.lexsort((firsts, -counts))
    firsts, counts = firsts[order], counts[order]
    yield Paragraph(
        f"{units.counted(fabric.floor.size, 'rack')}, of {units.counted(len(firsts), 'kind')}. The "
        f"busiest draws {'about ' * power.estimated}{units.power_text(power.busiest_rack_w)} at peak."
    )
    yield _kinds(subject, firsts.tolist(), counts.tolist(), loads)
    for start in range(0, min(len(firsts), _MOST_DRAWN), _SIDE_BY_SIDE):
        scene = RackScene(fabric, firsts[start : start + _SIDE_BY_SIDE], look)
        yield _figure(scene, "Rack elevations from the front, the commonest kinds first.")
    if fabric.floor.size > 1:
        yield _figure(FloorScene(fabric, look), "The floor from above.")
    yield Listing(
        "Every rack",
        ("Rack", *_LOADS),
        lambda: ((_name(subject, rack), *own) for rack, own in enumerate(loads.tolist())),
    )


def _loads(subject: Subject) -> Floats:
    """Return a row for each rack, under `_LOADS`."""
    fabric, floor, housing = subject.fabric, subject.fabric.floor, subject.fabric.housing
    gpus = np.bincount(housing.box, fabric.is_kind("gpu"), housing.size).astype(float)
    by_box = (gpus, floor.box_units, floor.box_kg, subject.solution.power.box_peak_w)
    return np.column_stack([*map(floor.totals, by_box), rack_power_limit_w(fabric)])


def _name(subject: Subject, rack: int) -> str:
    return rack_id(subject.fabric, rack) or subject.name


def _kinds(subject: Subject, firsts: list[int], counts: list[int], loads: Floats) -> Table:
    rows = []
    for rack, count in zip(firsts, counts, strict=True):
        gpus, used, kg, peak_w, limit_w = loads[rack].tolist()
        rows.append(
            (
                *(_name(subject, rack), *map(cells.number, (count, gpus, used))),
                cells.measured_in("kg")(kg, estimated=True),
                *(cells.watts(peak_w, subject.solution.power.estimated), cells.watts(limit_w)),
            )
        )
    headings = ("Such as", "Racks", "GPUs", "Units used", "Weight", "Peak power", "Power limit")
    return Table("Kinds of rack", headings, rows, _MOST_ROWS)


def _figure(scene: PhysicalScene, caption: str) -> Figures:
    return Figures([Figure(replace(scene.drawing, background=None), caption)])

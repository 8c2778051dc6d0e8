"""Work for the worker process, which imports no Qt."""

from itertools import islice
from pathlib import Path

from designer.formats.tables import csv_text
from designer.gui.work.process import fabric_of
from designer.model.design import Design
from designer.model.edits import Edit
from designer.model.files import write_atomically
from designer.solver.cables import CABLE_COLUMNS, cable_count, cable_schedule
from designer.solver.cost import solve_cost
from designer.solver.link_figures import link_figures
from designer.solver.placement.racks import place_racks
from designer.solver.power import solve_power
from designer.solver.power.rollup import roll_up

Rows = list[tuple[object, ...]]

MAX_CABLES_SHOWN = 20_000


def racks_edit(design: Design) -> Edit:
    return place_racks(fabric_of(design))


def first_cables(design: Design) -> tuple[Rows, int]:
    """Return the start of the cable schedule, and the number of all cables."""
    fabric = fabric_of(design)
    return [c.row() for c in islice(cable_schedule(fabric), MAX_CABLES_SHOWN)], cable_count(fabric)


def write_cables(design: Design, path: Path) -> Path:
    rows = (cable.row() for cable in cable_schedule(fabric_of(design)))
    write_atomically(path, csv_text(CABLE_COLUMNS, rows))
    return path


def link_rows(design: Design) -> Rows:
    fabric = fabric_of(design)
    power = solve_power(fabric)
    figures = link_figures(fabric, power, solve_cost(fabric, power))
    return [row.cells() for row in (*figures.by_kind, *figures.by_tier)]


def power_rows(design: Design) -> Rows:
    fabric = fabric_of(design)
    return [row.cells() for row in roll_up(fabric, solve_power(fabric))]

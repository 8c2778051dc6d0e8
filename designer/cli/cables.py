"""`cables`: the cable schedule."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, note, print_json, progress, write
from designer.fabric.expand import expand
from designer.formats.tables import csv_text
from designer.model.files import write_atomically
from designer.model.units import counted
from designer.solver.cables import CABLE_COLUMNS, cable_schedule


def command(
    file: DesignArgument,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write it to this file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print every cable as CSV: both ends with port, rack and unit, its medium and its length."""
    with progress():
        cables = list(cable_schedule(expand(designer.load(file))))
    rows = (cable.row() for cable in cables)
    if out is not None:
        write_atomically(out, csv_text(CABLE_COLUMNS, rows))
        note(f"Wrote {counted(len(cables), 'cable')} to {out}.")
    if as_json:
        print_json({"cables": cables})
    elif out is None:
        write(csv_text(CABLE_COLUMNS, rows))

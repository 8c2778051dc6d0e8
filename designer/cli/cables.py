"""`cables`: the cable schedule."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    DesignArgument,
    JsonOption,
    note,
    print_json,
    progress,
    write,
)
from designer.model.units import counted


def command(
    file: DesignArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write it to this file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print every cable as CSV: both ends with port, rack and unit, its medium and its length."""
    with progress():
        schedule = designer.cables(file, output=output)
    if output is not None:
        note(f"Wrote {counted(len(schedule.cables), 'cable')} to {output}.")
    if as_json:
        print_json(schedule.to_dict())
    elif output is None:
        write(schedule.to_csv())

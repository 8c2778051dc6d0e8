"""`hall`: how many GPUs fit in a hall."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    DesignArgument,
    JsonOption,
    RackKwOption,
    RackUnitsOption,
    note,
    progress,
)
from designer.cli.terminal import print_result


def command(
    file: DesignArgument,
    mw: Annotated[
        float | None, typer.Option("--mw", help="Power for equipment, at the wall.")
    ] = None,
    facility_mw: Annotated[
        float | None, typer.Option("--facility-mw", help="Power with cooling included.")
    ] = None,
    positions: Annotated[int | None, typer.Option("--positions", help="Rack positions.")] = None,
    air_mw: Annotated[float | None, typer.Option("--air-mw", help="Air cooling.")] = None,
    liquid_mw: Annotated[float | None, typer.Option("--liquid-mw", help="Liquid cooling.")] = None,
    rack_kw: RackKwOption = None,
    rack_units: RackUnitsOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Write the cluster that fits, placed."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say how many GPUs fit in a hall, network included, and which limit binds.

    Options replace the limits under "site" in the design.
    """
    with progress():
        fit = designer.hall(
            file,
            mw=mw,
            facility_mw=facility_mw,
            positions=positions,
            air_mw=air_mw,
            liquid_mw=liquid_mw,
            rack_kw=rack_kw,
            rack_units=rack_units,
            output=output,
        )
    print_result(fit, as_json)
    if output is not None:
        note(f"Wrote {output}.")

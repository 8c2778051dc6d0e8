"""`hall`: how many GPUs fit in a hall."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, note, print_json, progress, show, table
from designer.cli.site import RackKwOption, RackUnitsOption, with_site
from designer.model.errors import InputError
from designer.model.placement import Hall
from designer.studies.hall import fit_hall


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
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Write the cluster that fits, placed."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say how many GPUs fit in a hall, network included, and which limit binds.

    Options replace the limits under "site" in the design.
    """
    design = with_site(
        designer.load(file),
        mw=mw,
        facility_mw=facility_mw,
        positions=positions,
        air_mw=air_mw,
        liquid_mw=liquid_mw,
        rack_kw=rack_kw,
        rack_units=rack_units,
    )
    if design.site.hall == Hall():
        fix = "Give --mw, --facility-mw, --positions, --air-mw or --liquid-mw."
        raise InputError("the hall has no limits.", fix, file=str(file))
    with progress():
        fit = fit_hall(design)
    if as_json:
        print_json(fit)
    else:
        show(
            *fit.explanation,
            table(("Limit", "Used (estimate)", "Available", "Share"), fit.rows(), right=(1, 2, 3)),
        )
    if out is not None:
        if fit.design is None:
            raise InputError("there is no cluster to write.", "Leave out -o.", file=str(out))
        designer.save(fit.design, out)
        note(f"Wrote {out}.")

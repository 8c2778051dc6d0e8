"""`sweep`: many variants of a design."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, note, progress
from designer.cli.terminal import print_result


def command(
    file: DesignArgument,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            "--vary", metavar="KEY=VALUES", help="Such as nodes=4..64:x2 or part:h100-sxm=h200-sxm."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change the design first."),
    ] = None,
    workload: Annotated[
        str | None,
        typer.Option(
            "--workload", metavar="JOB", help="Time this workload file, saved workload or preset."
        ),
    ] = None,
    collective: Annotated[
        str, typer.Option("--collective", metavar="KIND", help="With no workload, time this.")
    ] = "all_reduce",
    size: Annotated[
        str, typer.Option("--size", metavar="SIZE", help="The collective's size.")
    ] = "1GiB",
    limit: Annotated[
        bool, typer.Option("--limit", help="Find where the first rule or budget breaks.")
    ] = False,
    propose: Annotated[
        bool, typer.Option("--propose", help="Find the cheapest clusters that pass.")
    ] = False,
    upgrades: Annotated[
        bool, typer.Option("--upgrades", help="Rank upgrades by gain per dollar.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUT.csv", help="Write every point.")
    ] = None,
    designs: Annotated[
        Path | None,
        typer.Option("--designs", metavar="FOLDER", help="Save the designs of the Pareto fronts."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option("--workers", metavar="N", help="Processes; else all cores."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Vary a design and compare cost and power with time. Run it again to resume after Ctrl-C."""
    try:
        with progress():
            result = designer.sweep(
                file,
                vary or (),
                set=settings or (),
                workload=workload,
                collective=collective,
                size=size,
                limit=limit,
                propose=propose,
                upgrades=upgrades,
                output=output,
                designs=designs,
                workers=workers,
                scheduler=scheduler,
            )
    except KeyboardInterrupt:
        note("Stopped. Run the same command again to go on from here.")
        raise
    print_result(result, as_json)
    for path in result.front_files(designs) if designs else ():
        note(f"Wrote {path}")

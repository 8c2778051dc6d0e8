"""`place`: automatic placement in racks and on the floor."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    DesignArgument,
    JsonOption,
    RackKwOption,
    RackUnitsOption,
    progress,
)
from designer.cli.terminal import print_result


def command(
    file: DesignArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The design file to write.")
    ],
    rack_kw: RackKwOption = None,
    rack_units: RackUnitsOption = None,
    auto_media: Annotated[
        bool,
        typer.Option(
            "--auto-media",
            help="Give each cable between boxes its routed length and the cheapest medium.",
        ),
    ] = False,
    board: Annotated[
        str | None,
        typer.Option(
            "--board",
            metavar="BLOCK",
            help='Lay out this block\'s board instead; "." is the top level.',
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Put boxes in racks and racks in rows, within units, power and weight, with short cables."""
    with progress():
        placed = designer.place(
            file,
            output=output,
            rack_kw=rack_kw,
            rack_units=rack_units,
            auto_media=auto_media,
            board=board,
        )
    print_result(placed, as_json)

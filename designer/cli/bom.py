"""`bom`: the bill of materials, and what the design costs to own."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, note
from designer.cli.terminal import print_result


def command(
    file: DesignArgument,
    prices: Annotated[
        Path | None, typer.Option("--prices", metavar="LIST", help="Use a price list, CSV or XLSX.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Also write it as CSV.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the bill of materials, capital cost by category and the cost of ownership."""
    print_result(designer.bom(file, prices=prices, output=output), as_json)
    if output is not None:
        note(f"Wrote {output}.")

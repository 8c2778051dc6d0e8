"""`prices`: stores a price list in a design."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    DesignArgument,
    JsonOption,
)
from designer.cli.terminal import print_result


def command(
    file: DesignArgument,
    price_list: Annotated[Path, typer.Argument(metavar="LIST", help="A price list, CSV or XLSX.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The design file to write.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Store a price list in a design, in place of our estimates."""
    print_result(designer.prices(file, price_list, output=output), as_json)

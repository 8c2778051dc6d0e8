"""`new`: writes a design file from a template."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    JsonOption,
)
from designer.cli.terminal import print_result


def command(
    template: Annotated[
        str, typer.Argument(metavar="TEMPLATE", help="`catalog templates` lists them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The new file.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter of the template."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a design file from a template."""
    print_result(designer.new(template, output=output, set=settings), as_json)

"""`new`: writes a design file from a template."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.api.arguments import parse_pairs
from designer.cli.console import (
    JsonOption,
)
from designer.cli.terminal import print_result
from designer.model.errors import InputError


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
    print_result(designer.new(template, output=output, **parse_settings(settings or [])), as_json)


def parse_settings(settings: list[str]) -> dict[str, str]:
    """Return the values of `--set` options as keywords. The last of a repeated key wins."""
    values = parse_pairs(settings)
    if "output" in values:
        raise InputError('"output" cannot be set.', "Use -o.", "--set")
    return values

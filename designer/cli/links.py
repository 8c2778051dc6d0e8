"""`links`: the watts, dollars and signal margin of each kind of link."""

from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption
from designer.cli.terminal import print_result


def command(
    file: DesignArgument,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            "--compare", metavar="TYPE", help="One link of this type over each medium that reaches."
        ),
    ] = None,
    length_m: Annotated[float, typer.Option("--length-m", help="The length to compare at.")] = 1.0,
    as_json: JsonOption = False,
) -> None:
    """Print watts, pJ/bit and dollars per lane, link, tier and GB/s, with reach and loss margin."""
    print_result(designer.links(file, compare=compare, length_m=length_m), as_json)

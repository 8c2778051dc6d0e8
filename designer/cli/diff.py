"""`diff`: what changed between two designs, in the hardware and in the metrics."""

from typing import Annotated

import typer

import designer
from designer.cli.console import JsonOption, progress
from designer.cli.terminal import print_result


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A design file or template.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Another.")],
    as_json: JsonOption = False,
) -> None:
    """Show what changed in the hardware and in the metrics. Canvas moves are ignored."""
    with progress():
        result = designer.diff(old, new)
    print_result(result, as_json)

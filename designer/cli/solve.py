"""`solve`: all metrics and findings of one design."""

from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, progress
from designer.cli.terminal import print_result


def command(
    file: DesignArgument,
    fail: Annotated[
        list[str] | None,
        typer.Option("--fail", metavar="ID", help="Fail a part, block, link, cable or LINK@lane."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say how each metric was found.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print bisection, latency, power, heat, cost, collective times and findings."""
    with progress():
        solution = designer.solve(file, fail or (), explain=explain)
    print_result(solution, as_json)

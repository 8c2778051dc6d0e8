"""`links`: the watts, dollars and signal margin of each kind of link."""

from math import isfinite
from typing import Annotated, Any

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, print_json, show, styled, table
from designer.fabric.expand import expand
from designer.model.errors import InputError
from designer.model.results import to_json_data
from designer.solver.cost import solve_cost
from designer.solver.link_figures import (
    LINK_HEADINGS,
    LINK_NOTE,
    LinkRow,
    compare_media,
    link_figures,
)
from designer.solver.power import solve_power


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
    design = designer.load(file)
    if not isfinite(length_m) or length_m < 0:
        raise InputError(f"{length_m:g} is not a length.", "Use 0 or more.", "--length-m")
    if compare:
        groups = {
            "compared": tuple(
                row for name in compare for row in compare_media(design, name, length_m)
            )
        }
    else:
        fabric = expand(design)
        power = solve_power(fabric)
        figures = link_figures(fabric, power, solve_cost(fabric, power))
        groups = {"by_kind": figures.by_kind, "by_tier": figures.by_tier}
    if as_json:
        print_json({name: [_data(row) for row in rows] for name, rows in groups.items()})
        return
    cells = [row.cells() for rows in groups.values() for row in rows]
    show(
        table(LINK_HEADINGS, cells, right=range(3, len(LINK_HEADINGS) - 1)),
        styled(LINK_NOTE, "dim"),
    )


def _data(row: LinkRow) -> dict[str, Any]:
    data: dict[str, Any] = to_json_data(row)
    return data | row.rates()

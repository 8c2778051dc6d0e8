"""`prices`: stores a price list in a design."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, note, show
from designer.fabric.expand import expand
from designer.formats.price_list import match_price_list
from designer.model.design import Design
from designer.model.edits import apply_edit
from designer.model.units import money_text
from designer.solver.cost import solve_cost
from designer.solver.power import solve_power


def command(
    file: DesignArgument,
    price_list: Annotated[Path, typer.Argument(metavar="LIST", help="A price list, CSV or XLSX.")],
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The design file to write.")
    ],
) -> None:
    """Store a price list in a design, in place of our estimates."""
    design = priced(designer.load(file), price_list)
    designer.save(design, out)
    fabric = expand(design)
    cost = solve_cost(fabric, solve_power(fabric))
    show(
        f"Wrote {out}. Capital cost is {money_text(cost.capex_usd)}, of which "
        f"{money_text(cost.estimated_usd)} ({cost.estimated_share or 0:.0%}) is still estimated."
    )


def priced(design: Design, path: Path) -> Design:
    """Return the design with a price list applied, and tell the user of lines that are not."""
    match = match_price_list(design, path)
    for remark in match.remarks():
        note(f"{path}: {remark}")
    return apply_edit(design, match.edit())

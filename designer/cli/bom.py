"""`bom`: the bill of materials, and what the design costs to own."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, note, print_json, show, styled, table
from designer.cli.prices import priced
from designer.fabric.expand import expand
from designer.formats.price_list import bill_csv
from designer.model.files import write_atomically
from designer.model.results import to_json_data
from designer.model.units import money_text, number_text
from designer.solver.cost import solve_cost
from designer.solver.cost.result import CATEGORIES, ITEM_HEADINGS
from designer.solver.power import solve_power


def command(
    file: DesignArgument,
    prices: Annotated[
        Path | None, typer.Option("--prices", metavar="LIST", help="Use a price list, CSV or XLSX.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Also write it as CSV.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the bill of materials, capital cost by category and the cost of ownership."""
    design = designer.load(file)
    fabric = expand(design if prices is None else priced(design, prices))
    cost = solve_cost(fabric, solve_power(fabric))
    if out is not None:
        write_atomically(out, bill_csv(cost))
        note(f"Wrote {out}.")
    if as_json:
        print_json({"items": cost.items, "cost": to_json_data(cost)})
        return
    by_category = [
        (CATEGORIES[c], money_text(usd)) for c, usd in cost.capex_usd_by_category.items()
    ]
    totals = [
        ("Capital cost", money_text(cost.capex_usd)),
        ("  of which estimated", money_text(cost.estimated_usd)),
        (
            f"  of which interconnect ({cost.interconnect_share or 0:.1%})",
            money_text(cost.interconnect_usd),
        ),
        (f"Ownership for {number_text(cost.years)} years", money_text(cost.tco_usd)),
        ("Per GPU-hour", money_text(cost.usd_per_gpu_hour)),
    ]
    show(
        table(ITEM_HEADINGS, (item.cells() for item in cost.items), right=(3, 4, 5)),
        "",
        table(("", ""), [*by_category, *totals], right=[1]),
        *(styled(sentence, "dim") for sentence in cost.explanation[1:]),
    )

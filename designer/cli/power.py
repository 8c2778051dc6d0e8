"""`power`: power from chips to the hall, and the heat that it makes."""

import designer
from designer.cli.console import DesignArgument, JsonOption, print_json, show, styled, table
from designer.fabric.expand import expand
from designer.solver.power import solve_power
from designer.solver.power.rollup import ROLLUP_HEADINGS, ROLLUP_NOTE, roll_up
from designer.solver.thermal import solve_thermal


def command(file: DesignArgument, as_json: JsonOption = False) -> None:
    """Print idle, typical and peak power by part, box and rack, with flows and temperatures."""
    fabric = expand(designer.load(file))
    power = solve_power(fabric)
    rows, thermal = roll_up(fabric, power), solve_thermal(fabric, power)
    if as_json:
        print_json({"rows": rows, "power": power, "thermal": thermal})
        return
    cells = (row.cells() for row in rows)
    show(
        table(ROLLUP_HEADINGS, cells, right=range(2, len(ROLLUP_HEADINGS))),
        styled(ROLLUP_NOTE, "dim"),
        *("", *power.explanation, "", *thermal.explanation),
    )

"""`place`: automatic placement in racks and on the floor."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, progress, show, table
from designer.cli.site import RackKwOption, RackUnitsOption, with_site
from designer.fabric.expand import expand
from designer.model.edits import apply_edit
from designer.model.errors import InputError, suggest
from designer.model.units import counted, number_text, power_text
from designer.solver.cables import cabled_links
from designer.solver.placement.board import place_board
from designer.solver.placement.changes import follow_placement
from designer.solver.placement.racks import place_racks
from designer.solver.power import solve_power


def command(
    file: DesignArgument,
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The design file to write.")
    ],
    rack_kw: RackKwOption = None,
    rack_units: RackUnitsOption = None,
    auto_media: Annotated[
        bool,
        typer.Option(
            "--auto-media",
            help="Give each cable between boxes its routed length and the cheapest medium.",
        ),
    ] = False,
    board: Annotated[
        str | None,
        typer.Option(
            "--board",
            metavar="BLOCK",
            help='Lay out this block\'s board instead; "." is the top level.',
        ),
    ] = None,
) -> None:
    """Put boxes in racks and racks in rows, within units, power and weight, with short cables."""
    design = with_site(designer.load(file), rack_kw=rack_kw, rack_units=rack_units)
    if board is not None:
        if board != "." and board not in design.blocks:
            raise InputError(
                f'no block is named "{board}".', suggest(board, design.blocks, 'use "."'), "--board"
            )
        designer.save(apply_edit(design, place_board(design, None if board == "." else board)), out)
        show(f"Wrote {out}.")
        return
    with progress():
        if auto_media:
            design = apply_edit(design, follow_placement(expand(design)))
        design = apply_edit(design, place_racks(expand(design)))
        designer.save(design, out)
        fabric = expand(design)
        power, runs, cabled = solve_power(fabric), fabric.runs, cabled_links(fabric)
    rows = []
    for number, medium_id in enumerate(runs.medium_ids):
        if len(own := cabled[runs.medium[cabled] == number]):
            count, length_m = fabric.links.count[own], runs.length_m[own]
            lengths = (count @ length_m / count.sum(), length_m.max())
            rows.append((medium_id, f"{count.sum():,}", *(f"{number_text(m)} m" for m in lengths)))
    show(
        f"Wrote {out}: {counted(power.racks, 'rack')}, "
        f"the busiest at {power_text(power.busiest_rack_w)}.",
        *(
            [table(("Medium", "Links", "Mean length", "Longest"), rows, right=(1, 2, 3))]
            if rows
            else []
        ),
    )

"""`diff`: what changed between two designs, in the hardware and in the figures."""

from typing import TYPE_CHECKING, Annotated

import typer

import designer
from designer.cli.console import JsonOption, print_json, progress, show, styled, table
from designer.fabric.expand import expand
from designer.session import Session
from designer.studies.figure_diff import FigureChange, compare
from designer.studies.hardware_diff import Difference, differences, quantity_changes

if TYPE_CHECKING:
    from rich.console import RenderableType

_MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}
_MAX_LINES = 200


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A design file or template.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Another.")],
    as_json: JsonOption = False,
) -> None:
    """Show what changed in the hardware and in the figures. Canvas moves are ignored."""
    fabrics = expand(designer.load(old)), expand(designer.load(new))
    solver = Session()
    with progress():
        figures = compare(*map(solver.solve_fabric, fabrics))
    written, quantities = differences(*fabrics), quantity_changes(*fabrics)
    changed = bool(written or quantities) or any(figure.changed for figure in figures)
    if as_json:
        numbers = [
            {"item": item, "old": was, "new": now} for item, (was, now) in quantities.items()
        ]
        print_json(
            {"changed": changed, "hardware": written, "quantities": numbers, "figures": figures}
        )
    elif not changed:
        show("No difference in the hardware or the figures.")
    else:
        show(*_hardware(written, quantities), *_figures(figures))


def _hardware(
    written: list[Difference], quantities: dict[str, tuple[int, int]]
) -> list["RenderableType"]:
    lines: list[RenderableType] = [styled("Design", "bold")]
    for difference in written[:_MAX_LINES]:
        mark, colour = _MARKS[difference.change]
        lines.append(styled(f"{mark} {difference.place}", colour) + styled(f": {difference.text}"))
    if len(written) > _MAX_LINES:
        lines.append(f"And {len(written) - _MAX_LINES:,} more; --json lists them all.")
    if quantities:
        rows = (
            (item, f"{was:,}", f"{now:,}", f"{now - was:+,}")
            for item, (was, now) in quantities.items()
        )
        lines += ["", table(("Quantity", "Old", "New", "Change"), rows, right=(1, 2, 3))]
    return lines


def _figures(figures: list[FigureChange]) -> list["RenderableType"]:
    rows = [
        (
            change.title + (" (estimate)" if change.estimated else ""),
            change.figure.write(change.old),
            change.figure.write(change.new),
            change.change_text,
            styled("worse", "red") if change.worse else "",
        )
        for change in figures
        if change.changed
    ]
    return [
        "",
        table(("Figure", "Old", "New", "Change", ""), rows, (1, 2, 3))
        if rows
        else "No figure changed.",
    ]

"""`export`: writes a design in another tool's format."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, note, print_json, progress, show, write
from designer.formats.exporting import WRITERS, export, export_to


def command(
    file: DesignArgument,
    to: Annotated[str, typer.Option("--to", metavar="FORMAT", help=f"{', '.join(WRITERS)}.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The file to write, or -.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Write a design for another tool. What the format cannot express goes to standard error."""
    with progress():
        design = designer.load(file)
        if output == Path("-"):
            exported = export(design, to)
            write(exported.text)
            losses = exported.losses
        else:
            losses = export_to(design, to, output)
    for loss in losses:
        note(f"Not expressed: {loss}")
    if output != Path("-") and as_json:
        print_json({"file": str(output), "format": to, "not_expressed": losses})
    elif output != Path("-"):
        show(f"Wrote {output}")

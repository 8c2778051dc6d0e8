"""`report`: a design, or a comparison of several, as a PDF, a web page, Markdown or a workbook."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    JsonOption,
    note,
    print_json,
    progress,
)
from designer.cli.terminal import print_notes


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Designs or templates.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="A .pdf, .html, .md or .xlsx file."),
    ],
    as_json: JsonOption = False,
) -> None:
    """Write a report for a design review. Two or more designs give a comparison."""
    with progress():
        written = designer.write_report(files, output=output)
    print_notes(written)
    note(f"Wrote {output}.")
    if as_json:
        print_json(written.to_dict())

"""`report`: a design, or a comparison of several, as a PDF, a web page, Markdown or a workbook."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import note, progress


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Designs or templates.")],
    out: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="A .pdf, .html, .md or .xlsx file."),
    ],
) -> None:
    """Write a report for a design review. Two or more designs give a comparison."""
    from designer.report.publishing import check_file_type, publish

    check_file_type(out)
    designs = [(Path(file).name, designer.load(file)) for file in files]
    with progress():
        warnings = publish(designs, out)
    for line in (*warnings, f"Wrote {out}."):
        note(line)

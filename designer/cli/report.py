"""`report`: a design, or a comparison of several, as a PDF, a web page, Markdown or a workbook."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Designs or templates.")],
    out: Annotated[Path, typer.Option("-o", "--out", help="A .pdf, .html, .md or .xlsx file.")],
) -> None:
    """Write a report for a design review. Two or more designs give a comparison."""
    from designer.report.publishing import publish

    publish(files, out)

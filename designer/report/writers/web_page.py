"""Writes a report as one HTML page that needs no other file, and runs no script."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from designer.bundled import resource_root
from designer.present.document import Report
from designer.report.writers import Written
from designer.report.writers.pages import page_data


def write(report: Report, stem: str) -> Written:
    """Fill the template, which escapes all but the drawings: they escape their own text."""
    templates = Environment(
        loader=FileSystemLoader(resource_root() / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return Written(templates.get_template("report.html").render(page_data(report)))

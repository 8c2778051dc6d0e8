"""One module for each file type, each with `write(report, stem) -> Written`."""

from dataclasses import dataclass, field

# A writer is imported only when it is used, since each brings a library of its own.
WRITERS = {".pdf": "pdf", ".html": "web_page", ".md": "markdown", ".xlsx": "workbook"}


@dataclass(frozen=True)
class Written:
    """A report's file."""

    content: bytes | str
    companions: dict[str, str] = field(default_factory=dict)
    """Files that it refers to, by their paths from its folder."""
    warnings: tuple[str, ...] = ()

"""What the writers share. Each file type has a module, with `write(report, stem) -> Written`."""

import re
from dataclasses import dataclass, field

# A writer is imported only when it is used, since each brings a library of its own.
WRITERS = {".pdf": "pdf", ".html": "web_page", ".md": "markdown", ".xlsx": "workbook"}
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_BREAKS = re.compile("[ \t-\r\u2028\u2029]+")


@dataclass(frozen=True)
class Written:
    """A report's file."""

    content: bytes | str
    companions: dict[str, str] = field(default_factory=dict)
    """Files that it refers to, by their paths from its folder."""
    warnings: tuple[str, ...] = ()


def printable(text: str) -> str:
    """Return text that every file type can hold: one line, with control characters marked."""
    return _UNPRINTABLE.sub("\ufffd", _BREAKS.sub(" ", text))

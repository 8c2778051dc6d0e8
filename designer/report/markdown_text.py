"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

# Whatever could start markup, a mention, an issue link or maths on a code host.
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!@]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape(text: str) -> str:
    """Return text that renders as itself, on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> str:
    """Return a table of plain text, with the columns in `right` aligned as numbers."""
    numeric = set(right)
    rule = ["---:" if index in numeric else "---" for index in range(len(headings))]
    lines = [map(escape, headings), rule, *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

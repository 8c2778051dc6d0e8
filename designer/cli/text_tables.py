"""Fits a table to the terminal. Through a pipe it is whole, and a row is a line."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from designer.cli.console import styled, table
from designer.model.text_table import TextTable

if TYPE_CHECKING:
    from rich.console import RenderableType

_GAP = 3
# Words are wrapped to this width before any column is left out. The first column holds names,
# which are copied whole, so it may take half of the line.
_WRAPPED = 18


def fitted(source: TextTable) -> Iterator["RenderableType"]:
    """Yield the table for `show`, and a line that names any columns for which there is no room."""
    if not sys.stdout.isatty():
        yield table(source.headings, source.rows, source.numeric)
        return
    room, headings = shutil.get_terminal_size().columns + _GAP, source.narrow_headings()
    natural = [
        max(map(len, (*heading.split("\n"), *(row[n] for row in source.rows))))
        for n, heading in enumerate(headings)
    ]
    widths = [
        _GAP + (width if n in source.numeric else min(width, _WRAPPED if n else room * 5 // 9))
        for n, width in enumerate(natural)
    ]
    shown = source.columns_within(widths, room)
    for n in shown:
        widths[n] += max(
            0, min(_GAP + natural[n] - widths[n], room - sum(widths[m] for m in shown))
        )
    rows = ([_wrapped(row[n], widths[n] - _GAP) for n in shown] for row in source.rows)
    right = [place for place, n in enumerate(shown) if n in source.numeric]
    yield table([headings[n] for n in shown], rows, right)
    if hidden := [heading for n, heading in enumerate(source.headings) if n not in shown]:
        yield styled(f"A wider terminal, or a pipe, also shows: {'; '.join(hidden)}.", "dim")


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, max(1, width), break_on_hyphens=False)

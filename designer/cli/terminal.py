"""Renders blocks on the terminal. Through a pipe a table is whole, and a row is a line."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells

from designer.cli.console import Line, note, print_json, printable, show, styled
from designer.present.document import Block, Heading, Paragraph, Table

if TYPE_CHECKING:
    from designer.api.result import Result

_STYLES = {"plain": "", "muted": "dim", "good": "green", "warning": "yellow", "error": "bold red"}
_GAP = 3
# Words are wrapped to this width before any column is left out. The first column holds names,
# which are copied whole, so it may take half of the line.
_WRAPPED = 18
# If the line is too long even so, they are wrapped further, and then left out.
_NARROWEST = 6


def print_result(result: "Result", as_json: bool) -> None:
    print_notes(result)
    if as_json:
        print_json(result.to_dict())
    else:
        print_blocks(result._blocks())


def print_notes(result: "Result") -> None:
    for line in result._notes():
        note(line)


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print headings, paragraphs and tables, with a blank line above each heading and table."""
    lines: list[Line] = []
    previous = None
    for block in blocks:
        is_apart = isinstance(block, Heading | Table) or isinstance(previous, Table)
        if lines and is_apart and (isinstance(block, Heading) or not isinstance(previous, Heading)):
            lines.append([])
        lines += _lines(block)
        previous = block
    show(*lines)


def _lines(block: Block) -> Iterator[Line]:
    match block:
        case Heading():
            yield styled(block.text, "bold")
        case Paragraph():
            yield styled(block.text, "dim" if block.is_note else _STYLES[block.tone])
        case Table():
            if block.title:
                yield styled(block.title, "bold")
            if block.rows:
                yield from _table(block)
            if block.remainder:
                yield styled(block.remainder)


def _table(source: Table) -> Iterator[Line]:
    texts, numeric = source.text_rows, source.numeric_columns
    headings = source.narrow_headings() if sys.stdout.isatty() else source.headings
    widths = [
        max(map(cell_len, (*heading.split("\n"), *(row[n] for row in texts if n < len(row)))))
        for n, heading in enumerate(headings)
    ]
    fitted = _fit(source, widths) if sys.stdout.isatty() else dict(enumerate(widths))
    rows = [
        [
            (printable(_wrap(row[n], width)), _STYLES[cells[n].tone]) if n < len(row) else ("", "")
            for n, width in fitted.items()
        ]
        for row, cells in zip(texts, source.shown_rows, strict=True)
    ]
    top = [printable(_wrap(headings[n], width)) for n, width in fitted.items()]
    yield from _grid(top, rows, [n in numeric for n in fitted])
    if hidden := [heading for n, heading in enumerate(source.headings) if n not in fitted]:
        yield styled(f"A wider terminal, or a pipe, also shows: {'; '.join(hidden)}.", "dim")


def _grid(headings: list[str], rows: list[Line], is_numeric: list[bool]) -> Iterator[Line]:
    """Set cells in columns, with numbers to the right and any headings on a rule."""
    height = max(heading.count("\n") for heading in headings)
    top = [("\n" * (height - heading.count("\n")) + heading, "bold") for heading in headings]
    widths = [
        max(cell_len(line) for text, _ in column for line in text.split("\n"))
        for column in zip(top, *rows, strict=True)
    ]
    if any(headings):
        yield from _row(top, widths, is_numeric)
        rule = "─" if (sys.stdout.encoding or "utf-8").lower().startswith("utf") else "-"
        yield styled(rule * (sum(widths) + _GAP * (len(widths) - 1)))
    for row in rows:
        yield from _row(row, widths, is_numeric)


def _row(cells: Line, widths: list[int], is_numeric: list[bool]) -> Iterator[Line]:
    for texts in zip_longest(*(text.split("\n") for text, _ in cells), fillvalue=""):
        line, gap = [], 0
        for text, (_, style), width, is_right in zip(texts, cells, widths, is_numeric, strict=True):
            spare = width - cell_len(text)
            line += [(" " * (gap + spare * is_right), ""), (text, style)]
            gap = _GAP + spare * (not is_right)
        yield line


def _fit(source: Table, natural: list[int]) -> dict[int, int]:
    """Return the width of each column for which the terminal has room."""
    room, numeric = shutil.get_terminal_size().columns + _GAP, source.numeric_columns
    widths = [
        _GAP + (width if n in numeric else min(width, _WRAPPED if n else room * 5 // 9))
        for n, width in enumerate(natural)
    ]
    shown = source.columns_within(widths, room)
    words = [n for n in shown if n not in numeric]
    least = [w if n in numeric else min(w, _GAP + _NARROWEST) for n, w in enumerate(widths)]
    filled = {n for row in source.text_rows for n, text in enumerate(row) if text}
    for n in sorted(words, key=lambda n: (n in filled, -n))[:-1]:
        if sum(least[m] for m in shown) > room:
            shown.remove(n)
            words.remove(n)
    for _ in range(sum(widths[n] for n in shown) - room if words else 0):
        widest = max(words, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _GAP + _NARROWEST
    for n in shown:
        spare = room - sum(widths[m] for m in shown)
        widths[n] += max(0, min(_GAP + natural[n] - widths[n], spare))
    return {n: widths[n] - _GAP for n in shown}


def _wrap(text: str, width: int) -> str:
    if all(cell_len(line) <= width for line in text.split("\n")):
        return text
    # textwrap counts characters, and a Chinese one is two cells wide.
    per_line = width * len(text) // max(cell_len(text), len(text))
    lines = textwrap.wrap(text, per_line or 1, break_on_hyphens=False)
    return "\n".join(piece for line in lines for piece in chop_cells(line, max(width, 2)))

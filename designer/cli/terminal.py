"""Renders blocks on the terminal. Through a pipe a table is whole, and a row is a line."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from designer.cli.console import note, print_json, show, styled
from designer.present.document import Block, Heading, Paragraph, Table

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

    from designer.api.result import Result

_STYLES = {"plain": "", "muted": "dim", "good": "green", "warning": "yellow", "error": "bold red"}
_GAP = 3
# Words are wrapped to this width before any column is left out. The first column holds names,
# which are copied whole, so it may take half of the line.
_WRAPPED = 18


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
    lines: list[RenderableType] = []
    previous = None
    for block in blocks:
        is_apart = isinstance(block, Heading | Table) or isinstance(previous, Table)
        if lines and is_apart and (isinstance(block, Heading) or not isinstance(previous, Heading)):
            lines.append("")
        lines += _lines(block)
        previous = block
    show(*lines)


def _lines(block: Block) -> Iterator["RenderableType"]:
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
                yield block.remainder


def _table(source: Table) -> Iterator["RenderableType"]:
    texts, numeric = source.text_rows, source.numeric_columns
    headings = source.narrow_headings() if sys.stdout.isatty() else source.headings
    widths = [
        max(map(len, (*heading.split("\n"), *(row[n] for row in texts if n < len(row)))))
        for n, heading in enumerate(headings)
    ]
    fitted = _fit(source, widths) if sys.stdout.isatty() else dict(enumerate(widths))
    rows = (
        [
            styled(_wrap(row[n], width), _STYLES[cells[n].tone])
            for n, width in fitted.items()
            if n < len(row)
        ]
        for row, cells in zip(texts, source.shown_rows, strict=True)
    )
    right = [place for place, n in enumerate(fitted) if n in numeric]
    yield _rich_table([headings[n] for n in fitted], rows, right)
    if hidden := [heading for n, heading in enumerate(source.headings) if n not in fitted]:
        yield styled(f"A wider terminal, or a pipe, also shows: {'; '.join(hidden)}.", "dim")


def _rich_table(
    headings: list[str], rows: Iterable[list["Text"]], numeric: list[int]
) -> "RenderableType":
    from rich import box, table

    result = table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headings)
    )
    for n, heading in enumerate(headings):
        result.add_column(
            styled(heading),
            justify="right" if n in numeric else "left",
            overflow="fold",
            no_wrap=n in numeric,
        )
    for row in rows:
        result.add_row(*row)
    return result


def _fit(source: Table, natural: list[int]) -> dict[int, int]:
    """Return the width of each column for which the terminal has room."""
    room, numeric = shutil.get_terminal_size().columns + _GAP, source.numeric_columns
    widths = [
        _GAP + (width if n in numeric else min(width, _WRAPPED if n else room * 5 // 9))
        for n, width in enumerate(natural)
    ]
    shown = source.columns_within(widths, room)
    for n in shown:
        spare = room - sum(widths[m] for m in shown)
        widths[n] += max(0, min(_GAP + natural[n] - widths[n], spare))
    return {n: widths[n] - _GAP for n in shown}


def _wrap(text: str, width: int) -> str:
    return text if len(text) <= width else textwrap.fill(text, width or 1, break_on_hyphens=False)

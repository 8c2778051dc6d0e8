"""The blocks that every front end renders. All of their text is plain, and never markup."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeGuard

from designer.model.quantities import Cell, Tone

if TYPE_CHECKING:
    from designer.drawing.shapes import Drawing

Row = Sequence[Cell | str]


def as_cell(content: Cell | str) -> Cell:
    return Cell(content) if isinstance(content, str) else content


@dataclass(frozen=True)
class Heading:
    """The title of a part of a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str
    is_note: bool = False
    tone: Tone = "plain"


@dataclass(frozen=True)
class Point:
    """One thing to know, under a short title."""

    title: str
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Banner:
    """The conclusion, set apart."""

    point: Point


@dataclass(frozen=True)
class Points:
    """A numbered list."""

    points: Sequence[Point]


@dataclass(frozen=True)
class Card:
    """A headline metric, and how it stands against its budget."""

    title: str
    value: Cell
    standings: Sequence[Cell]


@dataclass(frozen=True)
class Cards:
    """Metrics side by side."""

    cards: Sequence[Card]


@dataclass(frozen=True)
class Table:
    """Rows under headings. A row of one cell is the title of the rows that follow it."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    max_rows: int | None = None
    """Makes it a list: pages show only so many rows, and the workbook gives it a sheet."""
    spare: Sequence[int] = ()
    """The columns that give way where room is short, the least useful first."""
    rest_hint: str = "The workbook has them all."
    """Where to find the rows past `max_rows`."""

    @property
    def shown_rows(self) -> list[list[Cell]]:
        return [list(map(as_cell, row)) for row in self.rows[: self.max_rows]]

    @property
    def text_rows(self) -> list[list[str]]:
        return [[cell.marked_text for cell in row] for row in self.shown_rows]

    @property
    def numeric_columns(self) -> list[int]:
        rows = self.shown_rows
        cells = (pair for row in rows for pair in enumerate(row))
        return sorted({column for column, cell in cells if cell.unit or cell.value is not None})

    @property
    def remainder(self) -> str:
        """Says what a page leaves out."""
        shown = len(self.rows[: self.max_rows])
        if shown == len(self.rows):
            return ""
        return f"The first {shown:,} of {len(self.rows):,} rows. {self.rest_hint}"

    def select(self, *headings: str) -> "Table":
        """Return the table with only these columns."""
        columns = [self.headings.index(heading) for heading in headings]
        rows = [[row[column] for column in columns] for row in self.rows]
        return replace(self, headings=headings, rows=rows, spare=())

    def narrow_headings(self) -> list[str]:
        """Return the headings, on two lines where they are wider than their cells."""
        rows = [row for row in self.text_rows if len(row) == len(self.headings)]
        return [
            _halve(heading) if all(len(row[n]) < len(heading) for row in rows) else heading
            for n, heading in enumerate(self.headings)
        ]

    def columns_within(self, widths: Sequence[int], room: int) -> list[int]:
        """Return the columns to show, having left out as few spare ones as makes them fit."""
        shown = list(range(len(self.headings)))
        for column in self.spare:
            if sum(widths[n] for n in shown) > room:
                shown.remove(column)
        return shown


def _halve(text: str) -> str:
    spaces = [n for n, character in enumerate(text) if character == " "]
    middle = min(spaces, key=lambda n: abs(2 * n + 1 - len(text)), default=None)
    return text if middle is None else f"{text[:middle]}\n{text[middle + 1 :]}"


@dataclass(frozen=True)
class Listing:
    """A full list that only the workbook holds, and that is made only when it is written."""

    title: str
    headings: Sequence[str]
    rows: Callable[[], Iterable[Sequence[object]]]


@dataclass(frozen=True)
class Figure:
    """A drawing with its caption."""

    drawing: "Drawing"
    caption: str


@dataclass(frozen=True)
class Figures:
    """One drawing, or a few side by side."""

    figures: Sequence[Figure]


PageBlock = Heading | Paragraph | Banner | Points | Cards | Table | Figures
Block = PageBlock | Listing


def is_on_pages(block: Block) -> TypeGuard[PageBlock]:
    """Say whether pages show a block. A listing, or a table cut to no rows, is the workbook's."""
    return not (isinstance(block, Listing) or (isinstance(block, Table) and block.max_rows == 0))


@dataclass(frozen=True)
class Section:
    """A numbered part of the report, and a sheet of the workbook."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """A first page that stands alone, and the sections behind it."""

    kind: str
    title: str
    subtitle: str
    stamp: str
    """Names the program's version and what was reported on."""
    opening: Sequence[Block]
    sections: Sequence[Section]

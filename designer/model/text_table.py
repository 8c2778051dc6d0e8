"""A table of finished text, which the terminal and the window both show."""

from collections.abc import Sequence
from typing import NamedTuple


class TextTable(NamedTuple):
    """Rows of text. The columns in `numeric` align right."""

    title: str
    headings: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    numeric: Sequence[int] = ()
    spare: Sequence[int] = ()
    """The columns that give way where room is short, the least useful first."""

    def narrow_headings(self) -> list[str]:
        """Return the headings, on two lines where they are wider than their cells."""
        return [
            _halved(heading) if all(len(row[n]) < len(heading) for row in self.rows) else heading
            for n, heading in enumerate(self.headings)
        ]

    def columns_within(self, widths: Sequence[int], room: int) -> list[int]:
        """Return the columns to show, having left out as few spare ones as makes them fit."""
        shown = list(range(len(self.headings)))
        for column in self.spare:
            if sum(widths[n] for n in shown) > room:
                shown.remove(column)
        return shown


def _halved(text: str) -> str:
    spaces = [n for n, character in enumerate(text) if character == " "]
    middle = min(spaces, key=lambda n: abs(2 * n + 1 - len(text)), default=None)
    return text if middle is None else f"{text[:middle]}\n{text[middle + 1 :]}"

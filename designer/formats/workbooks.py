"""Reads the cells of an XLSX workbook as text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from designer.model.errors import InputError
from designer.model.files import MAX_FILE_BYTES

MAX_WORKBOOK_CELLS = 20_000_000
_MAX_SHEET_ROWS = 1_048_576

# Formatting a column to its end stores a blank cell for each row, and parsing those takes minutes.
_BLANK_CELL = re.compile(
    rb'<(?:\w+:)?c (?:\w+="\w*+" )*?r="[^<>/]*+'
    rb"(?:/>|>(?:<f[^<>/]*+(?:/>|>[^<]*+</f>))?(?:<v ?/>|<v></v>)?</(?:\w+:)?c>)"
)
_BLANK_ROW = re.compile(rb'<(?:\w+:)?row r="[^<>/]*+(?:/>|>\s*+</(?:\w+:)?row>)')


class NumberCell(str):
    """The text of a cell that holds a number, and so reads only one way."""

    __slots__ = ("number_format",)
    number_format: str


SheetRows = list[tuple[int, list[str]]]


def is_workbook(content: bytes) -> bool:
    """Say whether content is a ZIP archive, as an XLSX file is."""
    return content.startswith(b"PK\x03\x04")


def read_sheets(content: bytes) -> dict[str, SheetRows]:
    """Return each sheet's rows that are not blank, with their numbers."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(_without_blanks(content), read_only=True, data_only=True)
            sheets: dict[str, SheetRows] = {sheet.title: [] for sheet in book.worksheets}
            for name, number, cells in _filled_rows(book):
                sheets[name].append((number, list(map(_cell_text, cells))))
            return sheets
    except InputError:
        raise
    except Exception:  # A damaged workbook fails in any of the library's layers.
        cause = "this is not an XLSX workbook, or it is damaged or cut short."
        raise InputError(cause, "Save it again as .xlsx or as CSV.") from None


def _without_blanks(content: bytes) -> io.BytesIO:
    trimmed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(trimmed, "w") as new:
        if sum(member.file_size for member in old.infolist()) > MAX_FILE_BYTES:
            fix = "Delete the unused rows and columns, split it, or save it as CSV."
            raise InputError("unpacked, it is past the size limit of 256 MB.", fix)
        for name in old.namelist():
            part = old.read(name)
            if b"sheetData" in part:
                part = _BLANK_ROW.sub(b"", _BLANK_CELL.sub(b"", part))
            new.writestr(name, part)
    return trimmed


def _filled_rows(book: Any) -> Iterator[tuple[str, int, Any]]:
    count = 0
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some writers state a wrong extent.
        for number, cells in enumerate(sheet.iter_rows(max_row=_MAX_SHEET_ROWS), 1):
            count += len(cells)
            if count > MAX_WORKBOOK_CELLS:
                cause = f"the rows span more than the limit of {MAX_WORKBOOK_CELLS:,} cells."
                fix = "Delete what lies far to the right of the table."
                raise InputError(cause, fix, f'sheet "{sheet.title}", row {number}')
            if cells:
                yield sheet.title, number, cells


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if type(value) not in (int, float):
        return str(value)
    text = NumberCell(int(value) if float(value).is_integer() else value)
    text.number_format = cell.number_format or ""
    return text

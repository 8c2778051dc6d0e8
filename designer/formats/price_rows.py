"""Reads the rows of a price list: what each is called, and its price, supplier and lead time."""

import re
from dataclasses import dataclass
from pathlib import Path

from designer.formats.price_columns import NAMING_COLUMNS, price_list_columns
from designer.formats.price_sheet import NO_FIGURE, PriceSheet
from designer.formats.tables import Row, Sheet, find_tables, fold_heading, parse_number
from designer.model.economics import Price
from designer.model.errors import InputError
from designer.model.files import read_bytes
from designer.model.validation import validate

_WEEKS_IN = {
    r"(business|working) days?": 1 / 5,
    r"days?|d": 1 / 7,
    r"weeks?|wks?|w": 1.0,
    r"months?|mos?": 52 / 12,
}
_LEAD_TIME = re.compile(r"[a-z~≈< ]*(?:[\d.,]+ ?(?:[-–]|to) ?)?(\d[\d.,]*)\+? ?([a-z .]*)")
_TOTALS = ("total", "subtotal", "grandtotal", "sum")


@dataclass(frozen=True)
class PriceRow:
    """One line. Its figures are read on demand, so a line for something else can hold anything."""

    row: Row
    sheet: PriceSheet
    weeks_each: float

    @property
    def names(self) -> list[str]:
        return [self.row[column] for column in NAMING_COLUMNS if self.row[column]]

    @property
    def is_estimate(self) -> bool:
        return fold_heading(self.row["estimated"]) in ("yes", "true", "1")

    @property
    def has_price(self) -> bool:
        return self.sheet.has_price(self.row)

    def price(self, expected_usd: float | None) -> Price:
        """Return what the line states. A price that is marked as estimated is left out."""
        is_quoted = self.has_price and not self.is_estimate
        stated = {
            "price_usd": self.sheet.price_usd(self.row, expected_usd) if is_quoted else None,
            "supplier": self.row["supplier"] or None,
            "lead_time_weeks": self._weeks(),
            "export_flags": self.row["export_flags"] or None,
        }
        try:
            return validate(Price, {k: value for k, value in stated.items() if value is not None})
        except InputError as error:
            raise self.row.error(f"{error.place}: {error.cause}", error.fix) from None

    def _weeks(self) -> float | None:
        """Read a lead time such as 12, 90 days or 8-12 weeks. Of a range, the longer is taken."""
        text = self.row["lead_time_weeks"].casefold()
        if fold_heading(text) in NO_FIGURE:
            return None
        if fold_heading(text) in ("stock", "instock"):
            return 0.0
        if found := _LEAD_TIME.fullmatch(text):
            number = parse_number(found[1], self.row.decimal_comma)
            weeks_each = _weeks_in(found[2]) if found[2] else self.weeks_each
            if number is not None and weeks_each is not None:
                return round(number * weeks_each, 2)
        raise self.row.error(
            f'"{text[:40]}" is no lead time.', "Write it as in 12 weeks or 90 days."
        )


def read_price_rows(path: Path) -> list[PriceRow]:
    """Return the lines of a price list that name something, without its totals."""
    try:
        tables = find_tables(read_bytes(path), price_list_columns)
        if not tables:
            cause = "no row near the top is a header with an item and its price for one."
            fix = 'Head the columns "Item" and "Unit price". A line total is never taken.'
            raise InputError(cause, fix, "line 1")
        rows = [row for table in tables for row in _price_rows(table)]
    except InputError as error:
        raise error.in_file(path) from None
    named = [row for row in rows if row.names and fold_heading(row.names[0]) not in _TOTALS]
    if not named:
        cause = "no lines below the header name an item."
        raise InputError(cause, "Add a line for each item.", file=str(path))
    return named


def _price_rows(table: Sheet) -> list[PriceRow]:
    weeks_each = _weeks_in(table.headings.get("lead_time_weeks", "")) or 1.0
    sheet = PriceSheet(table)
    return [PriceRow(row, sheet, weeks_each) for row in table.rows]


def _weeks_in(text: str) -> float | None:
    """Return the weeks in the unit of time that a text names."""
    words = text.casefold().replace("_", " ")
    return next((n for unit, n in _WEEKS_IN.items() if re.search(rf"\b({unit})\b", words)), None)

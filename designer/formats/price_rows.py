"""Reads the rows of a price list: what each is called, and its price, supplier and lead time."""

import re
from dataclasses import dataclass
from pathlib import Path

from designer.formats.tables import Row, fold_heading, parse_number, read_table
from designer.model.economics import Price
from designer.model.errors import InputError
from designer.model.validation import validate

_NAMES = (
    "item", "item id", "id", "part", "part id", "part number", "sku", "model", "product",
    "component", "name", "item name", "part name", "product name", "description",
    "item description", "product description",
)  # fmt: skip
_PRICES = (
    "unit_usd", "unit price", "unit price usd", "price", "unit cost", "cost usd", "price each",
    "price per unit", "net price", "each", "cost", "usd", "list price",
)  # fmt: skip
# A quote often has a line number, a supplier's code and a description; any may name the item.
_NAMING_COLUMNS = ("item", "second name", "third name")
_HEADINGS = dict.fromkeys(_NAMING_COLUMNS, _NAMES) | {
    "price_usd": _PRICES,
    "supplier": ("vendor", "seller", "reseller"),
    "lead_time_weeks": ("lead time", "lead time days", "lead weeks", "lead days", "weeks", "days"),
    "export_flags": ("export flag", "export control", "export", "eccn"),
    "currency": (),
    "estimated": (),
}
_DOLLARS = ("", "usd", "us", "usdollar", "usdollars")
_OTHER_CURRENCY = re.compile(
    r"[€£¥₹₩₪]|(?<![a-z])(euros?|eur|gbp|jpy|cny|rmb|chf|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|krw"
    r"|twd|sgd|hkd|brl|mxn|ils|aed|sar|zar)(?![a-z])|(?<![a-z])(c|ca|a|au|nz|s|hk|nt|r)\$",
    re.IGNORECASE,
)
_SCALES = {1e3: r"k|000s?|(in)?thousands?", 1e6: r"m|mn|(in)?millions?"}
_NO_FIGURE = (
    "", "na", "tbd", "tbc", "poa", "rfq", "none", "null", "call", "callforprice", "onrequest",
)  # fmt: skip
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
    usd_each: float
    """What 1 in the price column stands for."""
    weeks_each: float

    @property
    def names(self) -> list[str]:
        return [self.row[column] for column in _NAMING_COLUMNS if self.row[column]]

    @property
    def is_estimate(self) -> bool:
        return fold_heading(self.row["estimated"]) in ("yes", "true", "1")

    @property
    def has_price(self) -> bool:
        return fold_heading(self.row["price_usd"]) not in _NO_FIGURE

    def price(self) -> Price:
        """Return what the line states. A price that is marked as estimated is left out."""
        stated = {
            "price_usd": self._usd() if self.has_price and not self.is_estimate else None,
            "supplier": self.row["supplier"] or None,
            "lead_time_weeks": self._weeks(),
            "export_flags": self.row["export_flags"] or None,
        }
        try:
            return validate(Price, {k: value for k, value in stated.items() if value is not None})
        except InputError as error:
            raise self.row.error(f"{error.place}: {error.cause}", error.fix) from None

    def _usd(self) -> float:
        row = self.row
        is_foreign = _OTHER_CURRENCY.search(f"{row['price_usd']} {row['currency']}")
        if is_foreign or fold_heading(row["currency"]) not in _DOLLARS:
            raise row.error("the price is not in US dollars.", "Convert it.")
        return round((row.number("price_usd") or 0) * self.usd_each, 6)

    def _weeks(self) -> float | None:
        """Read a lead time such as 12, 90 days or 8-12 weeks. Of a range, the longer is taken."""
        text = self.row["lead_time_weeks"].casefold()
        if fold_heading(text) in _NO_FIGURE:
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
    table = read_table(path, _HEADINGS, ("item", "price_usd"))
    heading = table.headings["price_usd"]
    if _OTHER_CURRENCY.search(heading):
        cause = f'"{heading}" is not in US dollars.'
        raise InputError(cause, "Convert the prices.", file=str(path))
    weeks_each = _weeks_in(table.headings.get("lead_time_weeks", "")) or 1.0
    rows = (PriceRow(row, _usd_in(heading), weeks_each) for row in table.rows)
    named = [row for row in rows if row.names and fold_heading(row.names[0]) not in _TOTALS]
    if not named:
        cause = "no lines below the header name an item."
        raise InputError(cause, "Add a line for each item.", file=str(path))
    return named


def _usd_in(heading: str) -> float:
    """Return the dollars in one unit of a column: 1,000 under `Price ($k)`."""
    unit = fold_heading("".join(re.findall(r"[(\[].*", heading))).replace("usd", "")
    return next((usd for usd, words in _SCALES.items() if re.fullmatch(words, unit)), 1.0)


def _weeks_in(text: str) -> float | None:
    """Return the weeks in the unit of time that a text names."""
    words = text.casefold().replace("_", " ")
    return next((n for unit, n in _WEEKS_IN.items() if re.search(rf"\b({unit})\b", words)), None)

"""Tells a price list's columns apart: names, unit prices, list prices, totals and quantities."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from designer.formats.price_units import FOREIGN_CURRENCY
from designer.formats.tables import Columns, match_headings

_NAMES = (
    "item", "item id", "id", "part", "part id", "part number", "sku", "model", "product",
    "component", "name", "item name", "part name", "product name", "description",
    "item description", "product description",
)  # fmt: skip
# A quote often has a line number, a supplier's code and a description; any may name the item.
NAMING_COLUMNS = ("item", "second name", "third name")
_HEADINGS = dict.fromkeys(NAMING_COLUMNS, _NAMES) | {
    "supplier": ("vendor", "seller", "reseller"),
    "lead_time_weeks": ("lead time", "lead time days", "lead weeks", "lead days", "weeks", "days"),
    "export_flags": ("export flag", "export control", "export", "eccn"),
    "currency": ("curr", "cur", "ccy", "currency code"),
    "estimated": (),
    "quantity": (
        "qty", "quantity ordered", "order qty", "qty ordered", "units", "count", "pcs", "pieces",
        "no of units", "number of units", "qnty", "quant",
    ),
    "pack": (
        "pack size", "pack qty", "pack quantity", "per", "price per", "price unit",
        "units per pack", "qty per pack", "per pack", "uom", "unit of measure", "unit",
    ),
}  # fmt: skip

_MONEY = {"price", "prices", "cost", "each", "usd", "net", "list", "msrp", "rrp"}
_EACH = {"unit", "each", "ea", "piece", "item"}
_TOTAL = {"total", "totals", "subtotal", "extended", "ext", "amount", "line", "sum"}
_LIST = {"list", "msrp", "rrp", "retail", "gross", "catalog", "catalogue", "before", "old", "incl"}
_NET = {
    "net", "discounted", "after", "your", "our", "quoted", "quote", "offer", "final", "special",
    "negotiated", "contract", "customer", "partner", "sale",
}  # fmt: skip
_OTHER_WORDS = {
    "per", "in", "us", "dollars", "k", "kusd", "m", "thousands", "millions", "discount", "excl",
    "ex", "vat", "tax", "pack", "box", "of",
}  # fmt: skip
_ADJUSTMENTS = {"tax", "vat", "discount"}
_KNOWN_WORDS = _MONEY | _EACH | _TOTAL | _LIST | _NET | _OTHER_WORDS
_OTHER_CHARGE = re.compile(r"[(\[](?:shipping|freight|support|tax|vat|kg|lbs?)[)\]]", re.IGNORECASE)
_RUN_TOGETHER = re.compile(f"({'|'.join(sorted(_KNOWN_WORDS, key=len, reverse=True))})")


@dataclass(frozen=True)
class MoneyColumn:
    """A column of prices or of line totals."""

    index: int
    heading: str
    words: frozenset[str]

    @property
    def is_total(self) -> bool:
        return bool(self.words & _TOTAL) and not self.is_each

    @property
    def is_each(self) -> bool:
        """Whether the heading says that the price is for one. So does the key `price_usd`."""
        return bool(self.words & (_EACH - {"item"})) or self.is_key or {"per", "item"} <= self.words

    @property
    def is_key(self) -> bool:
        return self.heading.casefold() in ("price_usd", "unit_usd")

    @property
    def is_list(self) -> bool:
        return bool(self.words & _LIST)

    @property
    def is_net(self) -> bool:
        return bool(self.words & _NET) and not self.is_list

    @property
    def is_foreign(self) -> bool:
        return FOREIGN_CURRENCY.search(self.heading) is not None


def money_columns(header: Sequence[str]) -> list[MoneyColumn]:
    """Return the columns whose heading, outside its brackets, is made of words for a price."""
    columns = []
    for index, heading in enumerate(header):
        bare = _words(FOREIGN_CURRENCY.sub(" ", re.sub(r"[(\[].*", "", heading[:200])))
        is_adjustment = bare & _ADJUSTMENTS and bare <= _ADJUSTMENTS | _TOTAL | _EACH | {"usd"}
        if is_adjustment or _OTHER_CHARGE.search(heading):
            continue
        if bare <= _KNOWN_WORDS and bare & (_MONEY | _TOTAL - {"line"}):
            columns.append(MoneyColumn(index, heading, _words(heading[:200])))
    # Beside a price, a bare "Net" may as well be a weight or a network.
    sure = [column for column in columns if column.words & (_MONEY - {"net"})]
    if any(not (column.is_list or column.is_total) for column in sure):
        return [column for column in columns if column in sure or column.words & (_TOTAL | _EACH)]
    return columns


def price_list_columns(cells: Sequence[str]) -> Columns | None:
    """Return the columns of a row that is the header of a price list."""
    columns = match_headings(cells, _HEADINGS)
    if "item" not in columns:
        return None
    prices = {column.index for column in money_columns(cells) if not column.is_total}
    return columns if prices.difference(columns.values()) else None


def _words(heading: str) -> frozenset[str]:
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+", heading.casefold()):
        parts = _RUN_TOGETHER.findall(word)
        words += parts if "".join(parts) == word else [word]
    return frozenset(words)

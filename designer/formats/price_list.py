"""Reads a price list from CSV or XLSX, and writes the bill of materials as one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from designer.fabric.expand import expand
from designer.formats.tables import Row, csv_text, fold_heading, parse_number, read_table
from designer.model.design import Design
from designer.model.economics import Price
from designer.model.edits import Edit, Put
from designer.model.errors import InputError, nearest
from designer.model.units import listed
from designer.model.validation import validate
from designer.solver.cost import solve_cost
from designer.solver.cost.hardware import block_item_id
from designer.solver.cost.media import RETIMER
from designer.solver.cost.result import CATEGORIES, Cost
from designer.solver.cost.solve import COOLANT_UNIT_ID, RACK
from designer.solver.power import solve_power

_HEADINGS = {
    "item": [
        "item id",
        "id",
        "part",
        "part id",
        "part number",
        "sku",
        "model",
        "product",
        "component",
    ],
    "price_usd": [
        "unit_usd",
        "unit price",
        "unit price usd",
        "price",
        "unit cost",
        "cost usd",
        "price each",
        "net price",
        "cost",
        "usd",
    ],
    "supplier": ["vendor", "seller", "reseller"],
    "lead_time_weeks": ["lead time", "lead weeks", "weeks"],
    "lead_time_days": ["lead days", "days"],
    "export_flags": ["export flag", "export control", "export", "eccn"],
    "currency": [],
    "estimated": [],
}
_OTHER_CURRENCIES = ("€", "£", "¥", "EUR", "GBP", "JPY", "CNY", "CHF", "INR", "CAD", "AUD")
_NO_FIGURE = ("", "na", "tbd", "tbc", "poa", "none", "null")
_WEEKS_IN = {"week": 1, "wk": 1, "w": 1, "day": 1 / 7, "d": 1 / 7, "month": 52 / 12}
_MOST_REMARKS = 10
_TOTALS = ("total", "subtotal", "grandtotal", "sum")
BILL_COLUMNS = (
    "item", "name", "category", "quantity", "price_usd", "total_usd", "estimated", "supplier",
    "lead_time_weeks", "export_flags",
)  # fmt: skip


@dataclass(frozen=True)
class PriceMatch:
    """A price list set against a design."""

    prices: dict[str, Price]
    """By the id of an item, a part, a medium or a block."""
    unknown: dict[str, str | None]
    """Lines that name nothing known, each with the nearest item."""

    estimates: tuple[str, ...]
    """Items whose line is marked as estimated, and whose price is so not taken."""

    def remarks(self) -> list[str]:
        """Say which lines were not used."""
        remarks = [
            f'"{name}" is no item here, and is left out.' + (f' Is it "{near}"?' if near else "")
            for name, near in list(self.unknown.items())[:_MOST_REMARKS]
        ]
        if len(self.unknown) > _MOST_REMARKS:
            remarks.append(f"{len(self.unknown) - _MOST_REMARKS:,} more lines name no item here.")
        if self.estimates:
            remarks.append(
                f'The price of {listed(self.estimates)} is left out: "estimated" is yes.'
            )
        return remarks

    def edit(self) -> Edit:
        """Return the edit that stores the prices in the design, over any that it has."""
        steps = (Put(("economics", "prices", item), price) for item, price in self.prices.items())
        return Edit("Apply the price list", tuple(steps))


def read_price_list(path: Path) -> tuple[dict[str, Price], tuple[str, ...]]:
    """Return a price list by item as written, and the items whose price is marked as estimated."""
    table = read_table(path, _HEADINGS, ("item", "price_usd"))
    prices: dict[str, Price] = {}
    try:
        if not table.rows:
            raise InputError("there are no lines below the header.", "Add a line for each item.")
        heading = table.headings["price_usd"]
        if any(currency in heading.upper() for currency in _OTHER_CURRENCIES):
            raise InputError(f'"{heading}" is not in US dollars.', "Convert the prices.")
        in_days = "day" in table.headings.get("lead_time_weeks", "").casefold()
        for row in table.rows:
            if row["item"] and fold_heading(row["item"]) not in _TOTALS:
                _add(prices, row, _price(row, in_days))
    except InputError as error:
        raise error.in_file(path) from None
    return prices, tuple(dict.fromkeys(row["item"] for row in table.rows if _is_estimate(row)))


def _is_estimate(row: Row) -> bool:
    return fold_heading(row["estimated"]) in ("yes", "true", "1")


def _add(prices: dict[str, Price], row: Row, price: Price) -> None:
    if price != Price() and prices.setdefault(row["item"], price) != price:
        raise row.error(f'"{row["item"]}" is listed twice, differently.', "Keep one line for it.")


def _price(row: Row, in_days: bool) -> Price:
    foreign = fold_heading(row["currency"]) not in ("", "usd", "us", "usdollar", "usdollars")
    if foreign or any(
        c in f"{row['price_usd']} {row['currency']}".upper() for c in _OTHER_CURRENCIES
    ):
        raise row.error("the price is not in US dollars.", "Convert it.")
    has_price = not _is_estimate(row) and fold_heading(row["price_usd"]) not in _NO_FIGURE
    stated = {
        "price_usd": row.number("price_usd") if has_price else None,
        "supplier": row["supplier"] or None,
        "lead_time_weeks": _weeks(row, "lead_time_weeks", 1 / 7 if in_days else 1)
        if row["lead_time_weeks"]
        else _weeks(row, "lead_time_days", 1 / 7),
        "export_flags": row["export_flags"] or None,
    }
    try:
        return validate(Price, {key: value for key, value in stated.items() if value is not None})
    except InputError as error:
        raise row.error(f"{error.place}: {error.cause}", error.fix) from None


def _weeks(row: Row, column: str, weeks_each: float) -> float | None:
    """Read a lead time, which may carry its own unit: 12, 12 weeks or 90 days."""
    text = row[column].casefold()
    if fold_heading(text) in _NO_FIGURE:
        return None
    if fold_heading(text) in ("stock", "instock"):
        return 0.0
    for unit, weeks in _WEEKS_IN.items():
        bare = text.rstrip("s.").removesuffix(unit)
        if (
            bare != text.rstrip("s.")
            and (number := parse_number(bare, row.decimal_comma)) is not None
        ):
            return round(number * weeks, 2)
    return round((row.number(column) or 0) * weeks_each, 2)


def match_price_list(design: Design, path: Path) -> PriceMatch:
    """Read a price list, and find what each line is for: by id or name, in any letter case."""
    (prices, estimates), fabric = read_price_list(path), expand(design)
    cost, catalog = solve_cost(fabric, solve_power(fabric)), fabric.catalog
    blocks = [block_item_id(fabric, scope) for scope in fabric.netlist.specs.scopes]
    ids = [
        *(item.id for item in cost.items),
        *blocks,
        RACK.id,
        COOLANT_UNIT_ID,
        *catalog.ids("parts"),
        *catalog.ids("media"),
    ]
    names = [(item.name, item.id) for item in cost.items]
    names += [
        (part.name or "", part_id)
        for part_id, part in zip(fabric.part_ids, fabric.parts, strict=True)
    ]
    by_folded = {
        fold_heading(name): item for name, item in reversed([*zip(ids, ids, strict=True), *names])
    }
    by_folded.pop("", None)
    # A module that the design does not use yet may come into use when a rack is moved.
    stems = "|".join(map(re.escape, (RETIMER, *catalog.ids("media"))))
    is_module = re.compile(rf"({stems})-([0-9]+x)?[0-9]+g(-to-[0-9.]+x[0-9]+g)?").fullmatch
    matched: dict[str, Price] = {}
    unknown: dict[str, str | None] = {}
    for written, price in prices.items():
        is_exact = written in ids or is_module(written)
        item = written if is_exact else by_folded.get(fold_heading(written))
        if item is None:
            is_told = len(unknown) < _MOST_REMARKS
            unknown[written] = nearest(written, [i.id for i in cost.items]) if is_told else None
        elif matched.setdefault(item, price) != price:
            cause = f'"{item}" is listed twice, differently.'
            raise InputError(cause, "Keep one line for it.", file=str(path))
    return PriceMatch(matched, unknown, estimates)


def bill_rows(cost: Cost) -> Iterable[tuple[object, ...]]:
    """Yield the bill of materials under `BILL_COLUMNS`."""
    for i in cost.items:
        yield (
            *(i.id, i.name, CATEGORIES[i.category], i.quantity, i.unit_usd, i.total_usd),
            *("yes" if i.estimated else "no", i.supplier, i.lead_time_weeks, i.export_flags),
        )


def bill_csv(cost: Cost) -> str:
    """Return the bill of materials as CSV, which reads back as a price list."""
    return csv_text(BILL_COLUMNS, bill_rows(cost))

"""Reads what one of an item costs in US dollars, and refuses whatever could mean something else."""

import math
import re
from collections.abc import Iterator

from designer.formats.price_columns import (
    FOREIGN_CURRENCY,
    FOREIGN_PRICES,
    OTHER_DOLLAR,
    PACK,
    US_DOLLAR,
    MoneyColumn,
    currency_in,
    money_columns,
    price_list_columns,
    shown,
    states_a_scale,
    usd_in,
)
from designer.formats.tables import Row, Sheet, fold_heading, parse_number
from designer.formats.workbooks import NumberCell

NO_VALUE = (
    "", "na", "tbd", "tbc", "poa", "rfq", "none", "null", "call", "callforprice", "onrequest",
)  # fmt: skip
# A price this many times off the design's own is more likely a slip of units than a quote.
FAR_RATIO = 100

_DOLLARS = ("", "usd", "us", "usdollar", "usdollars")
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NOT_FOR_ONE = re.compile(
    r"\bper (?!(?:unit|each|ea|item|piece|pc|gpu|1)\b)\w+|\b(?:pack|box|monthly|yearly|annual)\b"
    r"|/ ?(?:10+|month|mo|year|yr|hour|hr)\b",
    re.IGNORECASE,
)
_PACKAGING = re.compile(r"\b(?:pack|pk|box|bx|case|pair|dozen|carton|tray|reel)s?\b", re.IGNORECASE)
_CONVERT = "Convert the prices to US dollars."
_NAME_ONE = 'Keep one column of prices, headed "Unit price", with what you pay for one.'


class PriceSheet:
    """A table of prices, with all that its headings, title and notes say about them."""

    def __init__(self, table: Sheet) -> None:
        self._header = table.header
        named = set(table.headings.values())
        self._money = [c for c in money_columns(table.header.line) if c.heading not in named]
        self._totals = [column for column in self._money if column.is_total]
        prices = [column for column in self._money if not column.is_total]
        self._prices = [column for column in prices if not column.is_foreign]
        if not self._prices:
            raise self._header.error(f'"{prices[0].heading}" is not in US dollars.', _CONVERT)
        self._prices = [column for column in self._prices if not column.is_list] or self._prices
        notes = [*table.surroundings, *filter(self._is_note, table.rows)]
        self._check_notes(notes)
        self._mentions = list(_currencies_in((*table.surroundings, table.header, *table.rows)))
        cells = (_cell(row, column) for row in table.rows for column in self._money)
        self._marks = set(map(_decimal_mark, cells))

    def has_price(self, row: Row) -> bool:
        return any(fold_heading(_cell(row, column)) not in NO_VALUE for column in self._prices)

    def price_usd(self, row: Row, expected_usd: float | None) -> float:
        """Return a line's price for one. `expected_usd` is what the design has for the item."""
        quantity = _leading_number(row["quantity"]) or 1.0
        column, usd = self._unit_price(row, quantity)
        if usd_in(column.heading) == 1 and usd_in(row["pack"]) != 1:
            cause = f'"{row["pack"][:40]}" may mean that the price is not in whole dollars.'
            raise row.error(cause, 'Head the column "Price ($k)" if it is in thousands.')
        self._check_cut_at_comma(row, column, usd, expected_usd)
        totals = [] if column.is_key else self._line_totals(row)
        if not any(math.isclose(total, usd * quantity, rel_tol=0.005) for total in totals):
            self._check_not_a_total(row, column, usd, quantity, expected_usd)
            self._check_no_discount(row, column)
            if row["quantity"] and totals and 0 < max(totals) < usd * quantity:
                cause = f"{_quoted(row, column)} times {quantity:g} is more than the line's total."
                raise row.error(cause, "Give the price that you pay for one, or mend the total.")
        self._check_not_a_pack(row, column)
        return round(usd, 6)

    def _is_note(self, row: Row) -> bool:
        return all(parse_number(_cell(row, column)) is None for column in self._prices)

    def _check_notes(self, notes: list[Row]) -> None:
        is_scaled = all(usd_in(column.heading) != 1 for column in self._prices)
        for note in notes:
            text = " ".join(filter(None, note.line))
            if note.cells and price_list_columns(note.line) is not None:
                raise note.error("a second, different header.", "Give it a sheet of its own.")
            if FOREIGN_PRICES.search(text) and not US_DOLLAR.search(text):
                cause = f'"{text[:60]}": the prices are not in US dollars.'
                raise note.error(cause, "Convert them, and then remove these words.")
            if not is_scaled and states_a_scale(text):
                cause = f'"{text[:60]}" may mean that the prices are not in whole dollars.'
                fix = 'Head the column "Price ($k)" if it is in thousands; else remove these words.'
                raise note.error(cause, fix)
            if re.search("price", text, re.IGNORECASE) and PACK.search(text):
                cause = f'"{text[:60]}": the prices are not for one of each.'
                raise note.error(cause, "Give the price of one, and then remove these words.")

    def _unit_price(self, row: Row, quantity: float) -> tuple[MoneyColumn, float]:
        """Of several prices on a line, a net one goes first, and then one that says it is each."""
        usd = {
            column: self._usd(row, column)
            for column in self._prices
            if fold_heading(_cell(row, column)) not in NO_VALUE
        }
        lowest = min(usd.values())
        units = [
            column
            for column, own in usd.items()
            if column.is_each or own == lowest or not math.isclose(own, lowest * quantity)
        ]
        best = max(units, key=lambda column: (column.is_net, column.is_each))
        for other in units:
            is_equal_rank = (other.is_net, other.is_each) == (best.is_net, best.is_each)
            if usd[other] != usd[best] and (
                is_equal_rank or (best.is_net and usd[other] < usd[best])
            ):
                cause = f"{_quoted(row, best)} and {_quoted(row, other)} could each be the price."
                raise row.error(cause, _NAME_ONE)
        return best, usd[best]

    def _usd(self, row: Row, column: MoneyColumn) -> float:
        self._check_currency(row, column)
        cell, usd_each = _cell(row, column), usd_in(column.heading)
        if not isinstance(cell, NumberCell):
            cell = self._one_way(row, column)
        number = parse_number(re.sub(r"(?i)u\.?s\.? ?dollars?", "", shown(cell)))
        if number is None:
            cause = f"{_quoted(row, column)} is not a number of US dollars."
            raise row.error(
                cause, "Write it plainly, as in 24500 or 2.5, with no unit in its format."
            )
        return number * usd_each

    def _one_way(self, row: Row, column: MoneyColumn) -> str:
        """Settle 24.500 and 24,500 by the decimal mark that the sheet's other prices show."""
        cell = _cell(row, column)
        two_ways = _TWO_WAYS.fullmatch(_digits(cell))
        if two_ways is None:
            return cell
        mark, other = two_ways[1], ".,".replace(two_ways[1], "")
        is_scaled = usd_in(column.heading) > 1
        is_english = not row.decimal_comma and "," not in self._marks
        if mark not in self._marks and (
            other in self._marks or (mark == "," and is_english and not is_scaled)
        ):
            return cell.replace(mark, "")
        # Three decimals are usual in thousands of dollars, and in the bill that we write.
        is_decimal = mark in self._marks or (mark == "." and is_english)
        if is_decimal and other not in self._marks and (is_scaled or "estimated" in row.cells):
            return cell.replace(mark, ".")
        whole, fraction = two_ways[0].split(mark)
        decimal = f"{whole}.{fraction[:2] if fraction.endswith('0') else fraction + '0'}"
        cause = f"{_quoted(row, column)} reads two ways: its mark may part thousands or decimals."
        raise row.error(cause, f"Write {whole}{fraction} or {decimal}.")

    def _check_currency(self, row: Row, column: MoneyColumn) -> None:
        cell = shown(_cell(row, column))
        if FOREIGN_CURRENCY.search(cell):
            raise row.error(f"{_quoted(row, column)} is not in US dollars.", _CONVERT)
        stated = row["currency"]
        if FOREIGN_CURRENCY.search(stated) or fold_heading(stated) not in _DOLLARS:
            raise row.error(f'the price is in "{stated[:40]}", not in US dollars.', _CONVERT)
        own = f"{column.heading} {cell} {stated}"
        for place, currency, text in () if US_DOLLAR.search(own) else self._mentions:
            if "$" not in own or OTHER_DOLLAR.search(currency):
                cause = f'{_quoted(row, column)} may not be in US dollars: {place} says "{text}".'
                raise row.error(cause, f'{_CONVERT} Then head them "Unit price (USD)".')

    def _line_totals(self, row: Row) -> list[float]:
        totals = []
        for column in self._totals:
            cell = _cell(row, column)
            if not isinstance(cell, NumberCell) and _TWO_WAYS.fullmatch(_digits(cell)):
                cell = re.sub("[.,]", "", cell) if usd_in(column.heading) == 1 else cell
            if (number := parse_number(cell)) is not None and not column.is_foreign:
                totals.append(number * usd_in(column.heading))
        return totals

    def _check_cut_at_comma(
        self, row: Row, column: MoneyColumn, usd: float, expected_usd: float | None
    ) -> None:
        cell, rest = _cell(row, column), "".join(row.line[column.index + 1 : column.index + 2])
        is_off = len(row.line) > len(self._header.line) or usd * FAR_RATIO < (expected_usd or 0)
        is_text = not isinstance(cell, NumberCell)
        if is_off and is_text and re.fullmatch(r"\$?\d{1,3},\d{3}(\.\d+)?", f"{cell},{rest}"):
            cause = f'"{cell}" and "{rest}" may be one price, parted at its comma.'
            raise row.error(cause, f"Write {cell}{rest}, or else {cell}.00.")

    def _check_not_a_total(
        self, row: Row, column: MoneyColumn, usd: float, quantity: float, expected_usd: float | None
    ) -> None:
        if column.is_each or quantity <= 1 or usd <= 0:
            return
        # Past the geometric mean of the price of one and of all, it is nearer to a total.
        is_nearer_total = not expected_usd or usd > expected_usd * math.sqrt(quantity)
        others = (parse_number(cell) or 0 for cell in row.line if cell != row["quantity"])
        if is_nearer_total or any(math.isclose(other * quantity, usd) for other in others):
            cause = f"{_quoted(row, column)} may be the price of one, or of all {quantity:g}."
            raise row.error(cause, _NAME_ONE)

    def _check_no_discount(self, row: Row, column: MoneyColumn) -> None:
        if column.is_net or column.is_key:
            return
        known = {own.index for own in self._money if not own.is_net}
        pattern = r"\bdisc(?!ont|r)|rebate|% ?off|^net$" + (
            r"|price|\bnet\b" if column.is_list else ""
        )
        for index, (heading, cell) in enumerate(zip(self._header.line, row.line, strict=False)):
            is_discount = index not in known and re.search(pattern, heading, re.IGNORECASE)
            if is_discount and _leading_number(cell):
                cause = f'{_quoted(row, column)} may not be what you pay: "{heading}" is "{cell}".'
                raise row.error(cause, 'Put what you pay for one under "Net unit price".')

    def _check_not_a_pack(self, row: Row, column: MoneyColumn) -> None:
        pack = row["pack"]
        size = _leading_number(pack)
        is_price = size is not None and size == parse_number(_cell(row, column))
        signs = [cell for cell in row.line if PACK.search(cell)]
        if _PACKAGING.search(pack) or ((size or 1) > 1 and not is_price):
            signs.append(pack)
        if {"per", "piece"} <= column.words or "each" in column.words:
            signs.clear()
        if _NOT_FOR_ONE.search(column.heading):
            signs.append(column.heading)
        if signs:
            cause = f'{_quoted(row, column)} may not be the price of one: see "{signs[0][:40]}".'
            raise row.error(cause, 'Put the price of a single one under "Price each".')


def _cell(row: Row, column: MoneyColumn) -> str:
    return row.line[column.index] if column.index < len(row.line) else ""


def _quoted(row: Row, column: MoneyColumn) -> str:
    return f'"{shown(_cell(row, column))[:40]}" under "{column.heading[:40]}"'


def _digits(cell: str) -> str:
    return re.sub(r"[^\d.,eE+-]", "", cell)


def _leading_number(cell: str) -> float | None:
    found = re.match(r"[x×$ -]*(\d(?:[\d.,]*\d)?)", cell)
    return parse_number(found[1]) if found else None


def _decimal_mark(cell: str) -> str | None:
    """Return the decimal mark that a price in text shows, or implies by its other mark."""
    digits = _digits(cell)
    if isinstance(cell, NumberCell) or _TWO_WAYS.fullmatch(digits) or parse_number(cell) is None:
        return None
    marks = re.findall("[.,]", digits)
    if not marks:
        return None
    return str(marks[-1]) if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")


def _currencies_in(rows: tuple[Row, ...]) -> Iterator[tuple[str, str, str]]:
    """Yield the place, name and cell of each currency but ours, where it is first named."""
    seen = set()
    for row in rows:
        for text in (shown(cell) for cell in row.line if cell and cell != row["supplier"]):
            if (currency := currency_in(text)) and currency not in seen:
                seen.add(currency)
                yield row.place, currency, text[:60]

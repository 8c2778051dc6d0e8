"""What a price list's words say: which column is which, and the currency and unit of prices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from designer.formats.tables import Columns, match_headings
from designer.formats.workbooks import NumberCell

_SIGNS = r"[¢£¥֏৳฿៛₠-⃀﷼￠￡￥￦円元]"
_COMMON_CODES = (
    "eur|gbp|jpy|cny|rmb|chf|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|krw|twd|sgd|hkd|brl|mxn|ils|aed|sar"
    "|zar"
)
# Of ISO 4217, without the codes that are also words or makers, such as ALL, TOP and AMD.
_OTHER_CODES = (
    "AFN|AOA|ARS|AZN|BAM|BBD|BDT|BGN|BHD|BMD|BND|BWP|BYN|CLP|CNH|COP|CRC|DOP|DZD|EGP|ETB|FJD|GEL"
    "|GHS|GTQ|HNL|HRK|HUF|IDR|IQD|IRR|ISK|JMD|JOD|KES|KGS|KHR|KWD|KZT|LBP|LKR|MAD|MDL|MKD|MMK|MNT"
    "|MOP|MUR|MYR|NGN|NIS|NPR|NTD|OMR|PEN|PHP|PKR|PYG|QAR|RON|RSD|RUB|RWF|THB|TND|TRY|TTD|TZS|UAH"
    "|UGX|UYU|UZS|VES|VND|XAF|XCD|XOF|XPF|ZMW"
)
_CURRENCY_NAMES = (
    "euros?|sterling|pounds|yen|yuan|renminbi|francs?|rupees?|rupiah|kron[aeo]r?|kr|z[lł]otys?|zł"
    "|korun[ay]|kč|forints?|ro?ubles?|shekels?|dirhams?|riyals?|dinars?|ringgit|baht|lira|reais"
    "|pesos?|lakhs?|crores?|(?:korean|(?<=in)) won|(?:african|(?<=in)) rand"
    "|(?:canadian|australian|zealand|singapore|kong|taiwan|cdn|nz|hk) (?:dollars?|\\$)"
)
_FOREIGN = (
    rf"{_SIGNS}|(?<![a-z])(?:[kmt]?(?:{_COMMON_CODES})|(?-i:{_OTHER_CODES})|{_CURRENCY_NAMES})(?![a-z])"
    r"|(?<![a-z])(?:c|ca|can|cdn|a|au|nz|s|sg|hk|nt|r|mx|mex)\$"
)
FOREIGN_CURRENCY = re.compile(_FOREIGN, re.IGNORECASE)
FOREIGN_PRICES = re.compile(
    rf"\b(?:prices?|amounts?|figures|values|costs?|quoted)\b[a-z ]{{0,30}} in (?:{_FOREIGN})"
    rf"|\bcurrency\W+(?:{_FOREIGN}|(?-i:[A-Z]{{3}})$)",
    re.IGNORECASE,
)
OTHER_DOLLAR = re.compile(
    r"\$|dollar|peso|reais|cad|aud|nzd|sgd|hkd|twd|ntd|mxn|brl|ars|clp|cop", re.IGNORECASE
)
US_DOLLAR = re.compile(r"(?<![a-z])[km]?(?:usd|u\.?s\.? ?(?:\$|dollar))", re.IGNORECASE)
PACK = re.compile(
    r"\b(?:(?:pack|box|case|set|kit|tray|lot|bundle) of \d+|\d+[- ]?(?:pack|pk)"
    r"|per (?:pack|box|pair|dozen|hundred|thousand|10+)s?)\b",
    re.IGNORECASE,
)

# "TRY AND BUY", "for CAD", "Euro power cord" and "400GBASE-KR" name no currency.
_ALSO_A_WORD = re.compile("try|cad|crc|pen|mad|gel|php|ron|rub|cop|mop|nis|sar|kr|euro|sterling")
_ABOUT_MONEY = re.compile(
    r"\$|\b(?:pric|cost|quot|pay|paid|bill|invoic|curr|amount|total|net\b|vat|tax|each|per\b|in\b)"
)

_DOLLAR = r"(?:usd|us\$|\$)"
_SCALES = {
    1e3: (
        "k|t|000s?",
        r"thousands?|(?<![\d.,-])(?<!\d[ '\u2019])000(?:'?s)?|(?:x|×|in) ?1[,. ]?000",
    ),
    1e6: ("m|mm|mn|mio", "millions?"),
    0.01: ("cents?", "cents"),
}
# The language codes of Windows under which a format's $ is the US dollar.
_US_LOCALES = ("", "409", "en-us", "540a", "es-us")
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


def currency_in(text: str) -> str | None:
    """Return the first currency but ours that a text names, as opposed to a word spelt like one."""
    about_money = _ABOUT_MONEY.search(text.casefold())
    for found in FOREIGN_CURRENCY.finditer(text):
        before, after = text[: found.start()][-2:].casefold(), text[found.end() :][:4].casefold()
        is_in_prose = re.fullmatch("[a-z][ -]", before) or re.match("[ -][a-z]", after)
        has_amount = re.search(r"\d ?$", before) or re.match(r" ?\d[\d.,]{2}", after)
        is_word = is_in_prose and _ALSO_A_WORD.fullmatch(found[0].casefold())
        if not is_word or has_amount or about_money:
            return found[0]
    return None


def usd_in(text: str) -> float:
    """Return the dollars in one unit of a heading: 1,000 for `Price ($k)` or `in thousands`."""
    for usd, (letters, words) in _SCALES.items():
        marked = rf"(?<![a-z\d])(?:{letters}) ?{_DOLLAR}|{_DOLLAR} ?(?:{letters})\b"
        spelt = rf"[(\[](?:{letters})[)\]]|(?<![a-z])(?:{words})(?![a-z\d])"
        if re.search(f"{marked}|{spelt}", text.casefold().replace("_", " ")):
            return usd
    return 1.0


def states_a_scale(text: str) -> bool:
    """Say whether a title or a note puts the prices in thousands, millions or cents."""
    about_money = re.search(
        r"\$|usd|dollar|price|cost|amount|figure|value|\bin\b|^\W*000", text, re.I
    )
    return about_money is not None and usd_in(text) != 1


def shown(cell: str) -> str:
    """Return a cell with the words and signs that its number format shows beside it."""
    if not isinstance(cell, NumberCell):
        return cell
    positive = re.sub(r"[_*].", "", cell.number_format.split(";")[0])
    pieces = []
    for sign, locale, quoted, bare in re.findall(
        r'\[\$([^\]-]*)-?([^\]]*)\]|\[[^\]]*\]|"([^"]*)"|General|E[+-]|\\?([^\d#?.,%@\\])', positive
    ):
        is_other_dollar = sign == "$" and locale.lower().lstrip("0") not in _US_LOCALES
        pieces.append(f"$ of locale {locale}" if is_other_dollar else sign + quoted + bare)
    words = "".join(pieces).strip(" ()+-")
    if re.search(r"[0#],+(?![0#,])", positive):  # The format itself divides, for its k or M.
        words = re.sub(r"\b[kKmM]\b", "", words).strip()
    return f"{cell} {words}" if words else cell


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

"""Reads and writes quantities for people. Terminal, window and reports all use these."""

import math
import re
from collections.abc import Sequence

from designer.model.errors import InputError

MISSING = "–"

_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]*)?(?:e[0-9]{1,2})?)\s*(?:([kmgt])(i?))?(b?)", re.I)
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3}|\.000)")


def parse_size_bytes(text: str) -> int:
    """Read `1GiB`, `1G` (binary, as nccl-tests has it), `1GB` (decimal) or bare bytes."""
    match = _SIZE.fullmatch(text.strip())
    if match is not None:
        number, prefix, binary, byte = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        size = round(float(number) * (1000 if byte and not binary else 1024) ** power)
        if 1 <= size <= 2**50:
            return int(size)
    raise InputError(
        f'"{text}" is not a size from 1 byte to 1,024 TiB.', "Write it as 4096, 64KiB or 1GiB."
    )


def check_separators(text: str, place: str = "") -> None:
    """Refuse a number such as `8.000` or `8,192`, which is thousands in some countries only."""
    if _AMBIGUOUS.fullmatch(text):
        large, small = re.sub("[.,]", "", text), float(text.replace(",", "."))
        cause = f'"{text}" could mean {large} or {small:g}.'
        raise InputError(cause, "Write the one that you mean, with no thousands separator.", place)


def number_text(value: float | None, digits: int = 3) -> str:
    """Write at least `digits` significant digits, with thousands separators and no exponent."""
    if value is None or not math.isfinite(value):
        return MISSING
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value:,.{min(decimals, 9)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _with_unit(
    value: float | None, units: tuple[str, ...], step: int = 1000, digits: int = 3
) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    power = 0
    while abs(value) >= step and power < len(units) - 1:
        value, power = value / step, power + 1
    return f"{number_text(value, digits)} {units[power]}"


def size_text(size_bytes: float | None) -> str:
    return _with_unit(size_bytes, ("B", "KiB", "MiB", "GiB", "TiB"), step=1024)


def bandwidth_text(GBps: float | None) -> str:
    return _with_unit(GBps, ("GB/s",), digits=5 if GBps and GBps >= 1000 else 4)


def time_text(us: float | None) -> str:
    return _with_unit(us, ("µs", "ms", "s"))


def power_text(watts: float | None) -> str:
    return _with_unit(watts, ("W", "kW", "MW", "GW"))


def temperature_text(celsius: float | None) -> str:
    return MISSING if celsius is None else f"{celsius:,.1f} °C"


def money_text(usd: float | None) -> str:
    if usd is None or not math.isfinite(usd):
        return MISSING
    amount = f"{abs(usd):,.2f}" if 0 < abs(usd) < 100 else f"{abs(usd):,.0f}"
    return f"-${amount}" if usd < 0 else f"${amount}"


def short_money_text(usd: float) -> str:
    """Write `$787 million`, since no total of this size is known to the dollar."""
    for word, size in (("billion", 1e9), ("million", 1e6)):
        if abs(usd) >= size:
            return f"${number_text(usd / size, 3)} {word}"
    return money_text(usd)


def percent_text(share: float | None) -> str:
    """Write a share to three significant digits, so that a small one is not taken for none."""
    if share is None:
        return MISSING
    return "<0.01%" if 0 < share < 1e-4 else f"{number_text(100 * share)}%"


def collective_title(kind: str) -> str:
    """Return `All-reduce` for `all_reduce`."""
    return "Send/recv" if kind == "sendrecv" else kind.replace("_", "-").capitalize()


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write `1 GPU`, `1,024 GPUs` or `2 switches`."""
    plural = plural or noun + ("es" if noun.endswith("ch") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def listed(names: Sequence[str], max_named: int = 5) -> str:
    """Write `a, b and c`, counting those past the first few."""
    shown = list(names[:max_named])
    if len(names) > max_named:
        shown.append(f"{len(names) - max_named:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))

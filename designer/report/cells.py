"""Makes cells of quantities, each written for people and kept as a number in one unit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import isfinite

from designer.model import units
from designer.report.document import SHARE, Cell, Paragraph


@dataclass(frozen=True)
class Quantity:
    """A unit and its way of being written. Call it with a value to get a cell."""

    unit: str
    write: Callable[[float], str]

    def __call__(self, value: float | None, estimated: bool = False, note: str = "") -> Cell:
        if value is None or not isfinite(value):
            return Cell(units.MISSING, unit=self.unit, note=note)
        return Cell(self.write(value), float(value), self.unit, bool(estimated and value), note)


def measured_in(unit: str, digits: int = 3) -> Quantity:
    """Return a quantity that is always written in one unit."""
    return Quantity(unit, lambda value: f"{units.number_text(value, digits)} {unit}".strip())


def rough(value: float) -> float:
    """Keep three digits, so that an estimate claims no more than it knows."""
    return float(f"{value:.3g}")


def short_money_text(usd: float) -> str:
    """Write `$787 million`, since no total of this size is known to the dollar."""
    for word, size in (("billion", 1e9), ("million", 1e6)):
        if abs(usd) >= size:
            return f"${units.number_text(usd / size, 4)} {word}"
    return units.money_text(usd)


number = measured_in("")
metres = measured_in("m")
share = Quantity(SHARE, units.percent_text)
bandwidth = Quantity("GB/s", units.bandwidth_text)
latency = Quantity("ns", units.latency_text)
duration = Quantity("µs", units.time_text)
size = Quantity("B", units.size_text)
watts = Quantity("W", units.power_text)
celsius = Quantity("°C", units.temperature_text)
dollars = Quantity("USD", units.money_text)
round_dollars = Quantity("USD", short_money_text)

_BY_ENDING = {
    "GBps": bandwidth,
    "ns": latency,
    "us": duration,
    "w": watts,
    "c": celsius,
    "usd": dollars,
}


def quantity_of(key: str) -> Quantity:
    """Return the quantity that a key such as `max_power_w` or `bisection.GBps` ends in."""
    return _BY_ENDING.get(key.replace(".", "_").rpartition("_")[2], number)


def part_of(value: float, total: float) -> Cell:
    return share(value / total if total else None)


def explained(sentences: Iterable[str]) -> Paragraph:
    """Return a solver's account of a figure as one paragraph."""
    return Paragraph(" ".join(dict.fromkeys(sentences)))


def shortened(text: str, most: int) -> str:
    """Cut text that must share a page with other things."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def flattened(data: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Yield each value in JSON data under its dotted path."""
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from flattened(value, f"{path}.{key}" if path else str(key))
    elif data is not None:
        yield path, str(data).lower() if isinstance(data, bool) else data

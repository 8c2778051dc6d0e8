"""What each kind of link draws and costs, and its signal margin."""

from collections.abc import Iterable

from designer.model.quantities import (
    Cell,
    Quantity,
    dollars,
    latency,
    measured_in,
    metres,
    number,
    red_if_negative,
    watts,
)
from designer.model.units import MISSING
from designer.present.document import Table
from designer.solver.link_groups import LinkRow

LINK_NOTE = (
    "Watts are lanes and media at both ends, and dollars are media. GB/s is one direction; "
    "energy is per payload bit, sent and received."
)
# Adding zero turns -0.0 into 0.0.
decibels = Quantity("dB", lambda dB: f"{round(dB, 1) + 0.0:.1f} dB")
# For each heading: the key of a row, its quantity, and whether it rests on the row's estimates.
_NUMBERS = {
    "Links": ("links", number, False),
    "Power": ("watts", watts, True),
    "W per lane": ("w_per_lane", watts, True),
    "W per link": ("w_per_link", watts, True),
    "W per GB/s": ("w_per_GBps", watts, True),
    "Energy": ("pJ_per_bit", measured_in("pJ/bit"), True),
    "$ per lane": ("usd_per_lane", dollars, True),
    "$ per link": ("usd_per_link", dollars, True),
    "$ per GB/s": ("usd_per_GBps", dollars, True),
    "Longest": ("longest_m", metres, False),
    "Reach": ("reach_m", metres, False),
    "Margin": ("margin_dB", decibels, True),
    "Latency": ("latency_ns", latency, False),
}
_HEADINGS = ("Tier", "Type", "Medium", *_NUMBERS, "Notes")
_SPARE = (
    "W per lane", "$ per lane", "W per GB/s", "$ per GB/s", "Latency", "Longest", "Reach",
    "Energy", "Power", "Notes",
)  # fmt: skip


def link_table(rows: Iterable[LinkRow]) -> Table:
    return Table(
        "Links", _HEADINGS, list(map(_row, rows)), spare=list(map(_HEADINGS.index, _SPARE))
    )


def _row(row: LinkRow) -> list[Cell | str]:
    numbers = (
        red_if_negative(quantity(getattr(row, key), row.estimated and is_affected))
        for key, quantity, is_affected in _NUMBERS.values()
    )
    notes = "hypothetical" if row.hypothetical else ""
    return [row.tier, row.type or "all", row.medium or MISSING, *numbers, notes]

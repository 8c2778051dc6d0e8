"""The cable schedule, and its totals."""

from collections.abc import Iterable

from designer.model.quantities import metres, number, red_if_negative
from designer.model.units import MISSING, counted
from designer.present.document import Row, Table
from designer.present.links import decibels
from designer.solver.cables import Cable, CableTotal

_HEADINGS = (
    "Cable", "Type", "From", "From port", "To", "To port", "Medium", "Length", "Length is", "Margin"
)  # fmt: skip


def cable_table(cables: Iterable[Cable]) -> Table:
    return Table("Cables", _HEADINGS, list(map(_cable_row, cables)), spare=(0, 8, 9))


def cable_count_text(total: int, shown: int, where_all_are: str) -> str:
    text = f"{counted(total, 'cable')}, counting each leg of a breakout or backplane as one."
    if shown < total:
        text += f" The first {shown:,} are listed here, and all in {where_all_are}."
    return text


def _cable_row(cable: Cable) -> Row:
    return (
        cable.id,
        cable.type,
        cable.a,
        _port_text(cable.a_port, cable.a_rack, cable.a_unit),
        cable.b,
        _port_text(cable.b_port, cable.b_rack, cable.b_unit),
        cable.medium or MISSING,
        metres(cable.length_m, cable.length_source == "default"),
        cable.length_source,
        red_if_negative(decibels(cable.margin_dB)),
    )


def _port_text(port: object, rack: str | None, unit: float | None) -> str:
    place = " ".join(filter(None, (rack, f"U{unit:g}" if unit else None)))
    return f"{port}, in {place}" if place else str(port)


def cable_totals_table(totals: Iterable[CableTotal]) -> Table:
    def row(total: CableTotal) -> Row:
        lengths_m = (total.shortest_m, total.longest_m, total.total_m)
        cells = (metres(length_m or None, total.estimated) for length_m in lengths_m)
        return (total.type, total.medium or MISSING, number(total.cables), *cells)

    headings = ("Type", "Medium", "Cables", "Shortest", "Longest", "Total length")
    return Table("Cables by kind", headings, list(map(row, totals)))

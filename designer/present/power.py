"""Power from chips to the hall, and the heat that it becomes."""

from collections.abc import Iterable

from designer.model.quantities import celsius, kelvin, measured_in, number, watts
from designer.present.document import Row, Table
from designer.solver.power import Power
from designer.solver.power.rollup import PowerRow
from designer.solver.thermal import Thermal

ROLLUP_NOTE = (
    "Parts and overheads add up to the power at the wall, and so do boxes. Racks leave out boxes "
    "that are in none."
)
_DRAWS = {
    "parts_w": "Parts, with their lanes",
    "media_w": "Optics and active cables",
    "fans_w": "Fans",
    "conversion_loss_w": "Conversion loss",
    "wall_w": "At the wall",
    "facility_w": "With the facility's cooling",
}


def rollup_table(rows: Iterable[PowerRow]) -> Table:
    headings = ("Level", "What", "Count", "Idle", "Typical", "Peak", "Largest at peak")
    return Table("Power roll-up", headings, list(map(_rollup_row, rows)), spare=(6, 3, 4))


def _rollup_row(row: PowerRow) -> Row:
    return (
        row.level,
        row.name,
        number(row.count) if row.count else "",
        watts(row.idle_w, estimated=True),
        watts(row.typical_w, estimated=True),
        watts(row.peak_w, row.estimated),
        watts(row.largest_w, row.estimated) if row.count else "",
    )


def load_table(power: Power) -> Table:
    def row(key: str, title: str) -> Row:
        cells = (
            watts(getattr(draw, key), power.estimated or load != "peak")
            for load, draw in power.by_load.items()
        )
        return (title, *cells)

    headings = ("Drawn by", *map(str.capitalize, power.by_load))
    return Table("Power by load", headings, [row(key, title) for key, title in _DRAWS.items()])


def cooling_table(power: Power, thermal: Thermal) -> Table:
    air = (
        "Air",
        watts(power.air_heat_w, power.estimated),
        celsius(thermal.inlet_air_c),
        measured_in("CFM")(thermal.airflow_cfm, thermal.estimated),
        kelvin(thermal.air_rise_K, thermal.estimated),
    )
    liquid = (
        "Liquid",
        watts(power.liquid_heat_w, power.estimated),
        celsius(thermal.coolant_c),
        measured_in("L/min")(thermal.coolant_L_per_min, thermal.estimated),
        kelvin(thermal.coolant_rise_K, thermal.estimated),
    )
    rows = [row for row in (air, liquid) if row[1].value]
    return Table("Cooling at peak", ("Stream", "Heat", "Inlet", "Flow", "Rise"), rows)

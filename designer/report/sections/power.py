"""Power from the lanes to the facility, and the heat that it becomes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from designer.drawing.physical import BoardScene, Look, board_instances
from designer.model import quantities, units
from designer.model.quantities import Cell
from designer.present import prose
from designer.present.document import (
    Block,
    Figure,
    Figures,
    Heading,
    Paragraph,
    Row,
    Section,
    Table,
)
from designer.report.plots import ranked_bars
from designer.report.sections.racks import scene_figure
from designer.report.subject import Subject
from designer.solver.cost.result import CATEGORIES
from designer.solver.link_figures import LINK_NOTE, link_figures
from designer.solver.power.result import Power
from designer.solver.thermal.result import Thermal

_DRAWS = {
    "parts_w": "Parts, with their lanes",
    "media_w": "Optics and active cables",
    "fans_w": "Fans",
    "conversion_loss_w": "Conversion loss",
    "wall_w": "At the wall",
    "facility_w": "With the facility's cooling",
}
_MAX_BARS, _MAX_ROWS = 8, 12
_kelvin = quantities.Quantity("K", lambda K: f"{K:,.1f} K")


def power_section(subject: Subject) -> Section:
    power, thermal = subject.solution.power, subject.solution.thermal
    if not power.wall_w:
        return Section("Power and heat", [Paragraph("No working part states a power.")])
    blocks = [prose.explained(power.explanation), _draws(power), _charts(power), *_links(subject)]
    blocks += [Heading("Heat"), prose.explained(thermal.explanation), _cooling(power, thermal)]
    return Section("Power and heat", [*blocks, *_temperatures(subject), *_board(subject)])


def _draws(power: Power) -> Table:
    rows: list[Row] = [
        (
            title,
            *(quantities.watts(getattr(d, key), power.estimated) for d in power.by_load.values()),
        )
        for key, title in _DRAWS.items()
    ]
    return Table("Power by load", ("Drawn by", *map(str.capitalize, power.by_load)), rows)


def power_chart(power: Power, max_bars: int = _MAX_BARS) -> list[Figure]:
    """Chart where peak power goes, if any does."""
    peak = power.by_load["peak"]
    uses = {CATEGORIES[kind]: w for kind, w in power.parts_w_by_kind.items()}
    uses |= {"Optics and cables": peak.media_w, "Fans": peak.fans_w}
    uses["Conversion loss"] = peak.conversion_loss_w
    caption = "Peak power at the wall" + ", estimated" * power.estimated
    return ranked_bars("Where the power goes", caption, uses, units.power_text, max_bars)


def _charts(power: Power) -> Figures:
    caption = "By link type, at both ends" + ", estimated" * power.estimated
    lanes = ranked_bars("Lane power", caption, power.lane_w_by_type, units.power_text, _MAX_BARS)
    return Figures(power_chart(power) + lanes)


def _links(subject: Subject) -> Iterator[Block]:
    solution, rows = subject.solution, []
    for kind in link_figures(subject.fabric, solution.power, solution.cost).by_kind:
        rates = kind.rates()
        rows.append(
            (
                *(kind.type or "", kind.medium or units.MISSING, quantities.number(kind.links)),
                quantities.watts(kind.watts, kind.estimated),
                quantities.watts(rates["w_per_link"], kind.estimated),
                quantities.measured_in("pJ/bit")(rates["pJ_per_bit"], kind.estimated),
                quantities.dollars(rates["usd_per_link"], kind.estimated),
                _red_if_negative(quantities.measured_in("dB", 2)(kind.margin_dB, kind.estimated)),
            )
        )
    if rows:
        headings = (
            "Type",
            "Medium",
            "Links",
            "Power",
            "Per link",
            "Energy",
            "Price each",
            "Margin",
        )
        yield Table("Links", headings, rows, _MAX_ROWS)
        yield Paragraph(LINK_NOTE, is_note=True)


def _red_if_negative(margin: Cell) -> Cell:
    return replace(margin, tone="error") if (margin.value or 0) < 0 else margin


def _cooling(power: Power, thermal: Thermal) -> Table:
    air_flow, liquid_flow = quantities.measured_in("CFM"), quantities.measured_in("L/min")
    streams = (
        (
            "Air",
            power.air_heat_w,
            thermal.inlet_air_c,
            air_flow,
            thermal.airflow_cfm,
            thermal.air_rise_K,
        ),
        (
            "Liquid",
            power.liquid_heat_w,
            thermal.coolant_c,
            liquid_flow,
            thermal.coolant_L_per_min,
            thermal.coolant_rise_K,
        ),
    )
    rows = [
        (
            *(name, quantities.watts(heat_w, power.estimated), quantities.celsius(inlet_c)),
            *(flow_of(flow, thermal.estimated), _kelvin(rise_K, thermal.estimated)),
        )
        for name, heat_w, inlet_c, flow_of, flow, rise_K in streams
        if heat_w
    ]
    return Table("Cooling at peak", ("Stream", "Heat", "Inlet", "Flow", "Rise"), rows)


def _temperatures(subject: Subject) -> Iterator[Block]:
    fabric, thermal, rows = subject.fabric, subject.solution.thermal, list[Row]()
    margin_K = thermal.component_limit_c - thermal.component_c
    order = np.flatnonzero(~np.isnan(margin_K))
    order = order[np.argsort(margin_K[order], kind="stable")]
    for row in order[np.sort(np.unique(fabric.components.part[order], return_index=True)[1])]:
        rows.append(
            (
                *(fabric.part_ids[fabric.components.part[row]], fabric.component_id(row)),
                quantities.celsius(thermal.component_c[row], thermal.estimated),
                quantities.celsius(thermal.component_limit_c[row]),
                _red_if_negative(_kelvin(margin_K[row], thermal.estimated)),
            )
        )
    if rows:
        headings = ("Part", "Nearest to its limit", "At peak", "Limit", "Margin")
        yield Table("Temperatures", headings, rows, _MAX_ROWS)


def _board(subject: Subject) -> Iterator[Block]:
    fabric, solution = subject.fabric, subject.solution
    placed = np.unique(fabric.boards.instance)
    for instance in [i for i in board_instances(fabric) if i in placed][:1]:
        look = Look(power=solution.power, thermal=solution.thermal, is_printed=True)
        scene = BoardScene(fabric, instance, look)
        caption = f"The board of {scene.title or subject.name} from above, at peak power."
        yield scene_figure(scene, caption)

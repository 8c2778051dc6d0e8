"""Temperatures at peak power: of each box's air and coolant, and of each chip and module."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical.samples import BoxSample
from designer.graph.arrays import Bools, Content, Floats
from designer.graph.spreading import Compact, Spread
from designer.model import quantities
from designer.model.base import KINDS
from designer.model.cache import remember
from designer.model.results import NOT_IN_JSON
from designer.model.units import counted, listed, number_text, power_text, temperature_text
from designer.solver.power import Power, power_key
from designer.solver.power.flows import CFM_PER_KW, L_PER_MIN_PER_KW
from designer.solver.stand_ins import estimate_notes, stand_in_notes
from designer.solver.thermal.balances import Balance, all_balances, tightest_boxes
from designer.solver.thermal.modules import NO_MODULES, Modules, warm_modules
from designer.solver.thermal.streams import (
    Stream,
    Warming,
    air_stream,
    alike_in_heat,
    liquid_stream,
    warm,
)

# A part that states no resistance is taken to have a cooler sized for it, which gives this rise.
ASSUMED_AIR_RISE_K, ASSUMED_LIQUID_RISE_K = 48.0, 21.0
USUAL_LIMIT_C = 85.0


class PartHeat(NamedTuple):
    """A row for each component of a sample of the boxes."""

    w: Floats
    on_liquid: Bools
    c: Floats
    """NaN for a component with no temperature."""
    limit_c: Floats
    inlet_c: Floats
    """Of the air or coolant that reaches it, warmed by what lies upstream."""
    is_assumed: Bools


@dataclass(frozen=True, eq=False)
class Thermal(Compact):
    """Temperatures at peak power."""

    hottest_c: float | None
    hottest: str | None
    margin_c: float | None
    least_margin: str | None
    """The id of the part that is nearest to its own limit."""
    assumed: bool
    """The hottest part, or that with the least margin, states no resistance."""
    hottest_module_c: float | None
    module_margin_c: float | None
    inlet_air_c: float
    airflow_cfm: float
    air_rise_K: float | None
    coolant_c: float | None
    coolant_L_per_min: float
    coolant_rise_K: float | None
    lanes: tuple[Balance, ...]
    """Of air, in the box of each kind that has the least margin."""
    loops: tuple[Balance, ...]
    """Of coolant, in the same boxes."""
    estimated: bool
    explanation: tuple[str, ...]
    classes: PartHeat = field(metadata=NOT_IN_JSON)
    modules: Modules = field(metadata=NOT_IN_JSON)
    warming: Warming = field(metadata=NOT_IN_JSON)
    air: Stream = field(metadata=NOT_IN_JSON)
    liquid: Stream = field(metadata=NOT_IN_JSON)

    component_c = Spread[Floats]("classes.c", "sample.like")
    component_limit_c = Spread[Floats]("classes.limit_c", "sample.like")
    component_inlet_c = Spread[Floats]("classes.inlet_c", "sample.like")
    component_is_assumed = Spread[Bools]("classes.is_assumed", "sample.like")
    link_module_limit_c = Spread[Floats]("modules.limit_c", "modules.links.like")

    @property
    def sample(self) -> BoxSample:
        return self.warming.sample

    @property
    def link_module_c(self) -> Floats:
        """The warmer of its modules; NaN for a link with none."""
        return self.modules.link_c


def solve_thermal(fabric: Fabric, power: Power) -> Thermal:
    """Return temperatures at peak power.

    Definition: local inlet temperature plus the part's resistance times its power, where the
    local inlet is the site's, warmed by the parts upstream in its lanes or its loop. A part of kind
    `other` that states neither a resistance nor a limit is no chip, and has no temperature.
    Cost: linear in the boxes and the network's links; parts are solved in one box of each class.
    """
    sample = alike_in_heat(fabric, power)
    part_w = power.classes.w[power.sample.like_of(sample.components)]
    heat = sample, part_w, power.box_air_w, power.box_liquid_w, power.estimated
    key = Content(fabric.boards, fabric.parts, fabric.design.site, *heat)
    thermal = remember("heat of parts", key, lambda: _without_modules(fabric, power))
    modules = warm_modules(fabric, power, thermal.air, thermal.warming)
    return replace(
        thermal,
        hottest_module_c=modules.hottest_c,
        module_margin_c=modules.margin_c,
        modules=modules,
    )


def _without_modules(fabric: Fabric, power: Power) -> Thermal:
    air, liquid = air_stream(fabric, power), liquid_stream(fabric, power)
    warming = warm(fabric, power, air, liquid)
    sample, own = warming.sample, _part_heat(fabric, power, warming, air, liquid)
    boxes = tightest_boxes(fabric, sample, own.c - own.limit_c)
    hottest, tightest = _greatest(sample, own.c), _greatest(sample, own.c - own.limit_c)
    told = {row: int(sample.components[row]) for row in (hottest, tightest) if row is not None}
    guesses = list(_guesses(fabric, own, told, air, liquid))
    sentences = [
        _part_sentence(fabric.component_id(part), own, row, (air, liquid), bool(guesses))
        for row, part in told.items()
    ]
    return Thermal(
        hottest_c=None if hottest is None else float(own.c[hottest]),
        hottest=None if hottest is None else fabric.component_id(told[hottest]),
        margin_c=None if tightest is None else float(own.limit_c[tightest] - own.c[tightest]),
        least_margin=None if tightest is None else fabric.component_id(told[tightest]),
        assumed=bool(own.is_assumed[list(told)].any()),
        hottest_module_c=None,
        module_margin_c=None,
        inlet_air_c=air.inlet_c,
        airflow_cfm=float(air.flow.sum()),
        air_rise_K=air.mixed_rise_K,
        coolant_c=liquid.inlet_c if power.liquid_heat_w else None,
        coolant_L_per_min=float(liquid.flow.sum()),
        coolant_rise_K=liquid.mixed_rise_K,
        lanes=all_balances(fabric, power, air, boxes),
        loops=all_balances(fabric, power, liquid, boxes),
        estimated=bool(guesses),
        explanation=(
            *sentences,
            *_stream_sentences(air, liquid, power.estimated),
            *_layout_sentences(warming, ~np.isnan(own.c)),
            *estimate_notes(guesses),
            *stand_in_notes(fabric),
        ),
        classes=own,
        modules=NO_MODULES,
        warming=warming,
        air=air,
        liquid=liquid,
    )


def resistance_key(on_liquid: bool) -> str:
    """Return the key of the resistance that applies to a part."""
    return "liquid_resistance_K_per_W" if on_liquid else "air_resistance_K_per_W"


def _part_heat(
    fabric: Fabric, power: Power, warming: Warming, air: Stream, liquid: Stream
) -> PartHeat:
    parts = warming.sample.components
    row, read = power.sample.like_of(parts), partial(fabric.read_part_spec, components=parts)
    watts, wet = power.classes.w[row], power.classes.on_liquid[row]
    resistance = np.where(wet, read(resistance_key(True)), read(resistance_key(False)))
    limit_c, is_unstated = read("max_temperature_c"), np.isnan(resistance)
    is_other = fabric.components.kind[parts] == KINDS.index("other")
    is_chip = ~(is_other & is_unstated & np.isnan(limit_c)) & (watts > 0)
    assumed_K = np.where(wet, ASSUMED_LIQUID_RISE_K, ASSUMED_AIR_RISE_K)
    rise_K = np.where(is_chip, np.where(is_unstated, assumed_K, resistance * watts), np.nan)
    limit_c[np.isnan(limit_c)] = USUAL_LIMIT_C
    inlet_c = np.where(wet, liquid.inlet_c, air.inlet_c) + warming.classes.inlet_K
    return PartHeat(watts, wet, inlet_c + rise_K, limit_c, inlet_c, is_chip & is_unstated)


def _greatest(sample: BoxSample, values: Floats) -> int | None:
    """Return the row of the first component that is the greatest but for rounding; NaN is none."""
    rows = np.flatnonzero(values >= np.fmax.reduce(values, initial=-np.inf) - 1e-9)
    return int(rows[sample.components[rows].argmin()]) if len(rows) else None


def _part_sentence(
    name: str, own: PartHeat, row: int, streams: tuple[Stream, Stream], estimated: bool
) -> str:
    inlet_c, celsius, watts = own.inlet_c[row], own.c[row], float(own.w[row])
    is_wet = bool(own.on_liquid[row])
    fluid, site_c = "coolant" if is_wet else "air", streams[is_wet].inlet_c
    upstream = f" + {inlet_c - site_c:.1f} K from parts upstream" if inlet_c - site_c > 0.05 else ""
    assumed = "an assumed " if own.is_assumed[row] else ""
    resistance = f"{assumed}{number_text((celsius - inlet_c) / watts)} K/W"
    return (
        f"{name} runs at {quantities.celsius(celsius, estimated)} "
        f"against a limit of {temperature_text(own.limit_c[row])}: "
        f"{temperature_text(site_c)} {fluid}{upstream} + {resistance} × {power_text(watts)}."
    )


def _stream_sentences(air: Stream, liquid: Stream, heat_is_estimate: bool) -> Iterator[str]:
    for stream, fluid in ((air, "CFM of air"), (liquid, "L/min of coolant")):
        if stream.mixed_rise_K is not None:
            flow_is_estimate = bool(stream.heat_w[~stream.is_stated].any())
            rise = quantities.kelvin(stream.mixed_rise_K, flow_is_estimate or heat_is_estimate)
            yield (
                f"{quantities.number(stream.flow.sum(), flow_is_estimate)} {fluid} takes away "
                f"{quantities.watts(stream.heat_w.sum(), heat_is_estimate)} and warms by {rise}."
            )


def _layout_sentences(warming: Warming, is_chip: Bools) -> Iterator[str]:
    own, copies = warming.classes, warming.sample.class_sizes
    is_open = is_chip & (own.worst_inlet_K > own.inlet_K + 0.05)
    if unplaced := int(copies[is_open & ~own.is_routed].sum()):
        yield (
            f"With no place in a lane or a loop, the inlet temperature is assumed for "
            f"{counted(unplaced, 'chip')}."
        )
    if discounted := int(copies[is_open & own.is_routed].sum()):
        yield (
            f"Only a share of the heat upstream is counted for {counted(discounted, 'chip')}, "
            'because of a "preheat_share" or of boards with no place in their box.'
        )


def _guesses(
    fabric: Fabric, own: PartHeat, told: dict[int, int], air: Stream, liquid: Stream
) -> Iterator[str]:
    """Yield each estimate or default that the temperatures rest on."""
    by_noun: dict[str, dict[str, None]] = {"resistance": {}, "limit": {}, "power": {}}
    for row, component in told.items():
        part, name = fabric.part_of(component), fabric.part_ids[fabric.components.part[component]]
        keys = (
            resistance_key(own.on_liquid[row]),
            "max_temperature_c",
            power_key(part),
        )
        for noun, key in zip(by_noun, keys, strict=True):
            if part.is_estimate(key):
                by_noun[noun][name] = None
    yield from (f"the {noun} of {listed(list(names))}" for noun, names in by_noun.items() if names)
    if air.heat_w[~air.is_stated].any():
        yield f"airflow of {CFM_PER_KW:g} CFM per kW"
    if liquid.heat_w[~liquid.is_stated].any():
        yield f"coolant flow of {L_PER_MIN_PER_KW:g} L/min per kW"

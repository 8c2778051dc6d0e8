"""The temperature of each chip and optical module against its limit."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical.media_choice import Build
from designer.graph.arrays import Bools, Floats
from designer.model import quantities
from designer.model.units import listed, number_text, power_text, temperature_text
from designer.solver.power.result import Power
from designer.solver.stand_ins import stand_in_notes
from designer.solver.thermal import streams
from designer.solver.thermal.result import Stream, Thermal

# A part that states no resistance is taken to have a cooler sized for it, which gives this rise.
ASSUMED_AIR_RISE_K, ASSUMED_LIQUID_RISE_K = 48.0, 21.0
USUAL_LIMIT_C = 85.0
# A faster link spreads its heat over several modules.
_FASTEST_MODULE_GBPS = 1600


def solve_thermal(fabric: Fabric, power: Power) -> Thermal:
    """Return temperatures at peak power.

    Definition: local inlet temperature plus the part's resistance times its power, where the
    local inlet is the site's, warmed by the parts upstream on its board. A part of kind `other`
    that states neither a resistance nor a limit is no chip, and has no temperature.
    Cost: linear in the components and links.
    """
    air, liquid = streams.air_stream(fabric, power), streams.liquid_stream(fabric, power)
    wet = power.component_on_liquid
    inlet_c = np.where(wet, liquid.inlet_c, air.inlet_c) + streams.preheat_K(
        fabric, power, air, liquid
    )
    rise_K, limit_c, is_assumed = _rise_and_limit(fabric, power)
    celsius, (module_c, module_limit_c) = inlet_c + rise_K, _modules(fabric, air)
    hottest, tightest = _greatest(celsius), _greatest(celsius - limit_c)
    warmest, nearest = _greatest(module_c), _greatest(module_c - module_limit_c)
    told = [part for part in dict.fromkeys((hottest, tightest)) if part is not None]
    guesses = list(_guesses(fabric, power, told, air, liquid))
    return Thermal(
        hottest_c=None if hottest is None else float(celsius[hottest]),
        hottest=None if hottest is None else fabric.component_id(hottest),
        margin_c=None if tightest is None else float(limit_c[tightest] - celsius[tightest]),
        least_margin=None if tightest is None else fabric.component_id(tightest),
        assumed=bool(is_assumed[told].any()),
        hottest_module_c=None if warmest is None else float(module_c[warmest]),
        module_margin_c=None
        if nearest is None
        else float(module_limit_c[nearest] - module_c[nearest]),
        inlet_air_c=air.inlet_c,
        airflow_cfm=float(air.flow.sum()),
        air_rise_K=air.mixed_rise_K,
        coolant_c=liquid.inlet_c if power.liquid_heat_w else None,
        coolant_L_per_min=float(liquid.flow.sum()),
        coolant_rise_K=liquid.mixed_rise_K,
        estimated=bool(guesses),
        explanation=(
            *(
                _part_sentence(
                    fabric,
                    power,
                    p,
                    inlet_c[p],
                    celsius[p],
                    limit_c[p],
                    is_assumed[p],
                    bool(guesses),
                )
                for p in told
            ),
            *_stream_sentences(air, liquid, power.estimated),
            *([f"Estimated: {'; '.join(guesses)}."] if guesses else []),
            *stand_in_notes(fabric),
        ),
        component_c=celsius,
        component_limit_c=limit_c,
        component_inlet_c=inlet_c,
        component_is_assumed=is_assumed,
        link_module_c=module_c,
        link_module_limit_c=module_limit_c,
        air=air,
        liquid=liquid,
    )


def resistance_key(on_liquid: bool) -> str:
    """Return the key of the resistance that applies to a part."""
    return "liquid_resistance_K_per_W" if on_liquid else "air_resistance_K_per_W"


def _rise_and_limit(fabric: Fabric, power: Power) -> tuple[Floats, Floats, Bools]:
    wet = power.component_on_liquid
    resistance = np.where(wet, *(fabric.read_part_spec(resistance_key(w)) for w in (True, False)))
    limit_c, is_unstated = fabric.read_part_spec("max_temperature_c"), np.isnan(resistance)
    is_chip = ~(fabric.is_kind("other") & is_unstated & np.isnan(limit_c)) & (power.component_w > 0)
    assumed_K = np.where(wet, ASSUMED_LIQUID_RISE_K, ASSUMED_AIR_RISE_K)
    rise_K = np.where(is_unstated, assumed_K, resistance * power.component_w)
    limit_c[np.isnan(limit_c)] = USUAL_LIMIT_C
    return np.where(is_chip, rise_K, np.nan), limit_c, is_chip & is_unstated


def _modules(fabric: Fabric, air: Stream) -> tuple[Floats, Floats]:
    """Return each link's warmer module and its limit. Modules sit in half-warmed air."""
    links, runs = fabric.links, fabric.runs
    table = np.array([_module_specs(build) for build in runs.builds], float).reshape(-1, 3)
    celsius, limit_c = np.full(len(links.a), np.nan), table[:, 2][runs.build]
    rows = np.flatnonzero(~np.isnan(limit_c) & ~links.failed)
    around_c, box = air.inlet_c + air.rise_K / 2, fabric.housing.box
    at_ends = [
        around_c[box[ends[rows]]] + table[runs.build[rows], n]
        for n, ends in enumerate((links.a, links.b))
    ]
    celsius[rows] = np.maximum(*at_ends)
    return celsius, limit_c


def _module_specs(build: Build) -> tuple[float, float, float]:
    """Return the rise of the module at each end, and their limit."""
    medium = build.medium
    if medium is None or medium.max_temperature_c is None:
        return np.nan, np.nan, np.nan
    modules = ceil(build.demand.Gbps / _FASTEST_MODULE_GBPS)
    resistance = (medium.air_resistance_K_per_W or 0.0) / modules
    return resistance * build.module_w(0), resistance * build.module_w(1), medium.max_temperature_c


def _greatest(values: Floats) -> int | None:
    """Return the index of the first value that is the greatest but for rounding; NaN is none."""
    top = np.fmax.reduce(values, initial=-np.inf)
    return int((values >= top - 1e-9).argmax()) if top > -np.inf else None


def _part_sentence(
    fabric: Fabric,
    power: Power,
    part: int,
    inlet_c: float,
    celsius: float,
    limit_c: float,
    is_assumed: bool,
    estimated: bool,
) -> str:
    site, watts = fabric.design.site, float(power.component_w[part])
    fluid, site_c = (
        ("coolant", site.coolant_c)
        if power.component_on_liquid[part]
        else ("air", site.inlet_air_c)
    )
    upstream = f" + {inlet_c - site_c:.1f} K from parts upstream" if inlet_c - site_c > 0.05 else ""
    resistance = (
        f"{'an assumed ' if is_assumed else ''}{number_text((celsius - inlet_c) / watts)} K/W"
    )
    return (
        f"{fabric.component_id(part)} runs at {quantities.celsius(celsius, estimated)} "
        f"against a limit of {temperature_text(limit_c)}: "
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


def _guesses(
    fabric: Fabric, power: Power, told: list[int], air: Stream, liquid: Stream
) -> Iterator[str]:
    """Yield each estimate or default that the temperatures rest on."""
    by_noun: dict[str, dict[str, None]] = {"resistance": {}, "limit": {}, "power": {}}
    for component in told:
        part, name = fabric.part_of(component), fabric.part_ids[fabric.components.part[component]]
        keys = (
            resistance_key(power.component_on_liquid[component]),
            "max_temperature_c",
            "power_w" if part.core_power_w is None else "core_power_w",
        )
        for noun, key in zip(by_noun, keys, strict=True):
            if part.is_estimate(key):
                by_noun[noun][name] = None
    yield from (f"the {noun} of {listed(list(names))}" for noun, names in by_noun.items() if names)
    if air.heat_w[~air.is_stated].any():
        yield f"airflow of {streams.CFM_PER_KW:g} CFM per kW"
    if liquid.heat_w[~liquid.is_stated].any():
        yield f"coolant flow of {streams.L_PER_MIN_PER_KW:g} L/min per kW"

"""Parts that run too hot or draw less than their lanes, and inlets that are too warm."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from math import ceil, floor

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical.builds import Build
from designer.fabric.physical.media_choice import usual_media
from designer.graph.arrays import Bools, Floats
from designer.model import defaults, quantities
from designer.model.catalog import Catalog
from designer.model.edits import Edit, Put
from designer.model.placement import AirClass, WaterClass
from designer.model.units import number_text, power_text, temperature_text
from designer.rules.cooling import ROUNDING_K, like_parts, unjudged_inlets
from designer.rules.missing import assume_spec, assume_specs, set_part_spec
from designer.rules.registry import (
    Issue,
    Unchecked,
    alike,
    as_drawn,
    component_issue,
    link_issue,
    rows_in,
    rule,
)
from designer.rules.rooms import places_issue
from designer.solver.power import Power
from designer.solver.solution import Solution
from designer.solver.thermal import PartHeat, resistance_key
from designer.solver.thermal.streams import air_stream, liquid_stream, warm

# No class of hall supplies anything colder.
_COLDEST_INLET_C = 5
# ASHRAE's lowest and highest inlet in °C, and the metres that take 1 K off the highest.
_AIR_CLASSES: dict[AirClass, tuple[float, float, float]] = {
    "recommended": (18, 27, 300),
    "A1": (15, 32, 300),
    "A2": (10, 35, 300),
    "A3": (5, 40, 175),
    "A4": (5, 45, 125),
    "H1": (5, 25, 500),
}
_DERATED_ABOVE_M = 900
_WARMEST_WATER_C: dict[WaterClass, float] = {"W17": 17, "W27": 27, "W32": 32, "W40": 40, "W45": 45}
# A coolant unit leaves the rack loop this much warmer than the facility's water.
_APPROACH_K = 4
# A plug that draws no more than this needs no heat sink.
_COOL_MODULE_W = 1.5
# Allows for supplies and fans, whose loss does not fall quite in step with a cap.
_CAP_SAFETY = 1.05
_MODULE_KEYS = ("max_temperature_c", "air_resistance_K_per_W")


def _cooling(fluid: str, celsius: float) -> list[str]:
    """Return the advice to cool an inlet, rounded down so that it is enough, if a hall can."""
    advice = f"cool the inlet {fluid} to {temperature_text(floor(10 * celsius) / 10)}"
    return [advice] if celsius >= _COLDEST_INLET_C else []


def _either(cures: list[str]) -> str:
    text = ", or ".join(cures)
    return f"{text[0].upper()}{text[1:]}."


def _capped(power: Power, is_capped: Bools, cap_w: float) -> Power:
    """Return the heat that there would be if some classes drew no more than a cap."""
    own, totals = power.classes, power.sample.totals
    watts = np.where(is_capped, np.minimum(own.w, cap_w), own.w)
    before_w = np.maximum(totals(own.w + own.media_w), 1e-9)
    return replace(
        power,
        classes=own._replace(w=watts),
        box_wall_w=power.box_wall_w * totals(watts + own.media_w) / before_w,
        box_liquid_w=totals(watts * own.on_liquid),
    )


def _cap(fabric: Fabric, solution: Solution, component: int) -> tuple[int, Edit] | None:
    """Return the most watts at which a part stays inside its limit, and the edit that sets them."""
    # Imported here, so that a design with no hot part does not wait for it.
    from scipy.optimize import brentq

    thermal, power, part = solution.thermal, solution.power, fabric.components.part
    own, row = thermal.classes, thermal.sample.like[component]
    watts, is_wet = own.w[row], own.on_liquid[row]
    lane_w = power.classes.lane_w[power.sample.like_of(np.array([component]))[0]]
    K_per_W = (own.c[row] - own.inlet_c[row]) / watts
    is_capped = part[power.sample.components] == part[component]
    is_like = is_capped & (power.classes.on_liquid == is_wet)
    site_c = (thermal.liquid if is_wet else thermal.air).inlet_c

    @cache
    def excess_K(cap_w: float) -> float:
        # The cap also lowers the heat upstream, and any flow that follows the heat.
        capped = _capped(power, is_capped, cap_w)
        warming = warm(fabric, capped, air_stream(fabric, capped), liquid_stream(fabric, capped))
        upstream_K = warming.classes.inlet_K[
            is_like[power.sample.like_of(warming.sample.components)]
        ]
        return float(site_c + upstream_K.max() * _CAP_SAFETY + K_per_W * cap_w - own.limit_c[row])

    if lane_w + 1 >= watts or excess_K(lane_w + 1) > 0:
        return None
    cap_w = brentq(excess_K, lane_w + 1, watts, xtol=1e-6) + 1e-6
    has_core = fabric.part_of(component).core_power_w is not None
    key, value = ("core_power_w", cap_w - lane_w) if has_core else ("power_w", cap_w)
    return floor(cap_w), set_part_spec(fabric, component, "Cap the power", key, floor(value))


def _cures(fabric: Fabric, solution: Solution, component: int) -> tuple[str, Edit | None]:
    thermal, own = solution.thermal, solution.thermal.classes
    is_wet = own.on_liquid[row := thermal.sample.like[component]]
    stream, fluid = (thermal.liquid, "coolant") if is_wet else (thermal.air, "air")
    excess_K = own.c[row] - own.limit_c[row]
    cap = _cap(fabric, solution, component)
    cures = [f"cap it at {cap[0]:,} W"] if cap else []
    cures += _cooling(fluid, stream.inlet_c - excess_K)
    # The resistance is the part's own, so more flow takes away only what comes from upstream.
    upstream_K = own.inlet_c[row] - stream.inlet_c
    if upstream_K > excess_K:
        flow = stream.flow[fabric.enclosures.box[component]] * upstream_K / (upstream_K - excess_K)
        cures.append("pipe it earlier in its loop" if is_wet else "move it into cooler air")
        cures.append(f"raise the {fluid} through its box to {ceil(flow * 10) / 10:,} {stream.unit}")
        return _either(cures), cap[1] if cap else None
    if (needed := _needed_K_per_W(own)[row]) > 0:
        cures.append(f"fit a cooler of under {number_text(needed)} K/W")
    text = _either(cures or ["raise its limit, or cool it another way"])
    return f"{text} No flow of {fluid} is enough with this cooler.", cap[1] if cap else None


def _needed_K_per_W(own: PartHeat) -> Floats:
    """Return the resistance at which each part would reach its limit."""
    return (own.limit_c - own.inlet_c) / np.maximum(own.w, 1e-9)


def _over_limit(celsius: float, limit_c: float, estimated: bool) -> str:
    """Keep the tenths, without which a part just over its limit would seem to be at it."""
    text = quantities.mark_estimate(temperature_text(celsius), estimated)
    return f"{text}, over its limit of {temperature_text(limit_c)}"


@rule("part-too-hot", "error")
def hot_parts(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A part is over its temperature limit at peak power. The fix gives the power cap, the inlet
    temperature and the flow that would each cure it."""
    thermal, own, sample = solution.thermal, solution.thermal.classes, solution.thermal.sample
    is_over = (own.c > own.limit_c + ROUNDING_K) & ~own.is_assumed
    for parts, row in like_parts(fabric, sample, is_over, worst=own.c.round(6)):
        predicate = f"runs at {_over_limit(own.c[row], own.limit_c[row], thermal.estimated)}"
        yield component_issue(fabric, parts, predicate, *_cures(fabric, solution, int(parts[0])))
    for parts, row in like_parts(fabric, sample, own.is_assumed, own.on_liquid, worst=0 * own.w):
        predicate = "states no thermal resistance, so its temperature is not known"
        like = sample.like[parts]
        K_per_W = float(f"{((own.c - own.inlet_c)[like] / own.w[like]).min():.2g}")
        label, key = f"Assume {K_per_W:g} K/W", resistance_key(own.on_liquid[row])
        edit = assume_spec(fabric, int(parts[0]), label, key, K_per_W)
        fix = _resistance_fix(fabric, int(parts[0]), key)
        yield Unchecked.of(component_issue(fabric, parts, predicate, fix, edit))
    yield from unjudged_inlets(fabric, solution)


def _resistance_fix(fabric: Fabric, component: int, key: str) -> str:
    return f'Give "{fabric.part_ids[fabric.components.part[component]]}" its cooler\'s "{key}".'


@rule("assumed-resistance", "warning")
def assumed_resistances(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A part states no thermal resistance for its cooling, so its temperature is assumed."""
    own, sample = solution.thermal.classes, solution.thermal.sample
    if not own.is_assumed.any():
        return
    needed = _needed_K_per_W(own)
    for parts, row in like_parts(fabric, sample, own.is_assumed, own.on_liquid, worst=-needed):
        need = (
            f"it needs {number_text(needed[row])} K/W or less"
            if needed[row] > 0
            else "no cooler is enough"
        )
        predicate = (
            f"states no thermal resistance, so its {quantities.celsius(own.c[row], True)} is "
            f"assumed; to stay under {temperature_text(own.limit_c[row])} at "
            f"{power_text(own.w[row])} {need}"
        )
        fix = _resistance_fix(fabric, int(parts[0]), resistance_key(own.on_liquid[row]))
        yield component_issue(fabric, parts, predicate, fix)


@rule("module-too-hot", "error")
def hot_modules(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """An optical or active module is over its case limit."""
    margin_K = solution.thermal.module_margin_c
    if margin_K is not None and not margin_K >= 0:
        yield from _modules_over_limit(fabric, solution)
    yield from _unjudged_modules(fabric)


def _modules_over_limit(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    thermal = solution.thermal
    excess_K = thermal.link_module_c - thermal.link_module_limit_c
    for group in alike(np.flatnonzero(excess_K > ROUNDING_K), fabric.runs.medium):
        links = group[np.argsort(-excess_K[group], kind="stable")]
        celsius, limit_c = thermal.link_module_c[links[0]], thermal.link_module_limit_c[links[0]]
        predicate = f"has a module at {_over_limit(celsius, limit_c, thermal.estimated)}"
        cures = _cooling("air", thermal.inlet_air_c - excess_K[links[0]])
        yield link_issue(
            fabric, links, predicate, _either([*cures, "use a medium that draws less"])
        )


def _unjudged_modules(fabric: Fabric) -> Iterator[Unchecked]:
    runs, own = fabric.runs, fabric.runs.classes
    for number, (name, medium) in enumerate(zip(runs.medium_ids, runs.media, strict=True)):
        # Co-packaged optics are under their chip's cooler, and have no case.
        if medium is None or medium.form == "co-packaged":
            continue
        missing = [key for key in _MODULE_KEYS if getattr(medium, key) is None]
        if missing and any(_is_warm(build) for build in runs.builds if build.medium_id == name):
            is_warm = own.read_spec(_is_warm) > 0
            used = (own.medium == number) & is_warm & ~own.links.failed
            if used.any():
                keys = [f'"{key}"' for key in missing]
                predicate = f'has modules of "{name}", which states no {" or ".join(keys)}'
                fix = f'Give "{name}" its {" and ".join(keys)}.'
                usual = {key: _usual_module_spec(key) for key in missing}
                edit = assume_specs(fabric, "media", name, "Assume a usual module", usual)
                yield Unchecked.of(link_issue(fabric, rows_in(runs, used), predicate, fix, edit))


def _is_warm(build: Build) -> bool:
    return max(build.module_w(0), build.module_w(1)) > _COOL_MODULE_W


def _usual_module_spec(key: str) -> float:
    values = (getattr(medium, key) for medium in usual_media(Catalog()).values())
    return float(np.median([value for value in values if value is not None]))


def _assumption(fabric: Fabric, component: int) -> str:
    """Return the words to add where a part's lane power rests on the default energy per bit."""
    links = fabric.links
    own = np.unique(links.take((links.a == component) | (links.b == component)).runs_as)
    is_assumed = any(fabric.link_types[number].pJ_per_bit is None for number in own.tolist())
    return f" at an assumed {defaults.PJ_PER_BIT:g} pJ/bit" if is_assumed else ""


@rule("lanes-exceed-power", "error")
def hungry_lanes(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A part's lanes draw more than its `power_w`, which is meant to include them."""
    sample, lane_w = solution.power.sample, solution.power.classes.lane_w
    is_over = lane_w > fabric.read_part_spec("power_w", components=sample.components) * (1 + 1e-9)
    for parts, row in like_parts(fabric, sample, is_over, worst=lane_w):
        stated = power_text(fabric.part_of(parts[0]).power_w)
        predicate = (
            f"has lanes that draw {power_text(lane_w[row])}{_assumption(fabric, parts[0])}, "
            f"more than the {stated} of the whole chip"
        )
        fix = 'Raise its "power_w", give "core_power_w" so that lanes are added, or use fewer.'
        yield component_issue(fabric, parts, predicate, fix)


@as_drawn
@rule("inlet-over-rating", "error")
def warm_inlets(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """The site's air or coolant is warmer than an enclosure is rated for."""
    site = fabric.design.site
    for number, enclosure in enumerate(fabric.enclosures.specs):
        for key, fluid, rated_c in (
            ("inlet_air_c", "air", enclosure.max_inlet_c),
            ("coolant_c", "coolant", enclosure.max_coolant_c),
        ):
            if rated_c is not None and getattr(site, key) > rated_c:
                predicate = (
                    f"is rated for {fluid} up to {temperature_text(rated_c)}, and the site's is at "
                    f"{temperature_text(getattr(site, key))}"
                )
                instances = np.flatnonzero(fabric.netlist.instances.scope == number)
                edit = Edit(f"Cool the {fluid}", (Put(("site", key), rated_c),))
                fix, path = f"Lower site.{key}.", ("site", key)
                yield places_issue(fabric.instance_id, instances, predicate, fix, path, edit)


@rule("inlet-outside-class", "error")
def inlet_class(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """The site's air, derated for altitude, or its water is outside the ASHRAE class it states."""
    site = fabric.design.site
    if site.air_class is not None:
        lowest_c, highest_c, metres_per_K = _AIR_CLASSES[site.air_class]
        highest_c -= max(0, site.altitude_m - _DERATED_ABOVE_M) / metres_per_K
        if not lowest_c <= site.inlet_air_c <= highest_c:
            message = (
                f"The inlet air is at {temperature_text(site.inlet_air_c)}, and "
                f"class {site.air_class} "
                f"allows {lowest_c:g} to {temperature_text(highest_c)} at {site.altitude_m:,.0f} m."
            )
            yield Issue(
                (), message, "Change site.inlet_air_c, or the class.", ("site", "air_class")
            )
    if site.water_class in _WARMEST_WATER_C:
        warmest_c = _WARMEST_WATER_C[site.water_class] + _APPROACH_K
        if site.coolant_c > warmest_c:
            message = (
                f"The coolant is at {temperature_text(site.coolant_c)}, and "
                f"class {site.water_class} "
                f"water gives at most {temperature_text(warmest_c)} after the coolant unit."
            )
            yield Issue(
                (), message, "Change site.coolant_c, or the class.", ("site", "water_class")
            )

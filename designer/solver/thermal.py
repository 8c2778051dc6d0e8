"""Temperatures at peak power: of each box's air and coolant, and of each chip and module."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import ceil
from operator import attrgetter

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Board, board_size_mm
from designer.fabric.physical.media_choice import Build
from designer.graph.arrays import Bools, Floats
from designer.model import quantities
from designer.model.placement import Coolant, Direction, Enclosure
from designer.model.results import NOT_IN_JSON
from designer.model.units import listed, number_text, power_text, temperature_text
from designer.solver.power import Power, power_key
from designer.solver.stand_ins import estimate_notes, stand_in_notes

CFM_PER_KW, L_PER_MIN_PER_KW = 108.0, 1.5
_M3_PER_S_PER_CFM, _M3_PER_S_PER_L_PER_MIN = 4.719e-4, 1e-3 / 60
_AIR_KG_PER_M3, _AIR_J_PER_KG_K, _DENSITY_PER_KM = 1.20, 1005.0, 0.89
_COOLANT_J_PER_M3_K: dict[Coolant, float] = {"water": 997 * 4180, "glycol-25": 1018 * 3970}
# The axis that a stream runs along, and its sense.
HEADINGS: dict[Direction, tuple[int, int]] = {
    "front-to-rear": (1, 1),
    "rear-to-front": (1, -1),
    "left-to-right": (0, 1),
    "right-to-left": (0, -1),
}
# Manifolds are at the back of a rack.
COOLANT_DIRECTION: Direction = "rear-to-front"
# A part that states no resistance is taken to have a cooler sized for it, which gives this rise.
ASSUMED_AIR_RISE_K, ASSUMED_LIQUID_RISE_K = 48.0, 21.0
USUAL_LIMIT_C = 85.0
# A faster link spreads its heat over several modules.
_FASTEST_MODULE_GBPS = 1600


@dataclass(frozen=True, eq=False)
class Stream:
    """The air or the coolant that takes heat from each box of `Fabric.enclosures`."""

    inlet_c: float
    heat_w: Floats
    flow: Floats
    """CFM of air, or L/min of coolant."""
    rise_K: Floats
    is_stated: Bools
    """Its flow is the enclosure's, and not our rule of thumb."""
    W_per_K_per_flow: float

    @property
    def mixed_rise_K(self) -> float | None:
        """The rise of all boxes' exhaust, mixed; None where nothing flows."""
        flow = float(self.flow.sum())
        return float(self.heat_w.sum()) / (flow * self.W_per_K_per_flow) if flow else None


@dataclass(frozen=True, eq=False)
class Thermal:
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
    estimated: bool
    explanation: tuple[str, ...]
    component_c: Floats = field(metadata=NOT_IN_JSON)
    """NaN for a component with no temperature."""
    component_limit_c: Floats = field(metadata=NOT_IN_JSON)
    component_inlet_c: Floats = field(metadata=NOT_IN_JSON)
    """Of the air or coolant that reaches it, warmed by what lies upstream."""
    component_is_assumed: Bools = field(metadata=NOT_IN_JSON)
    link_module_c: Floats = field(metadata=NOT_IN_JSON)
    """The warmer of its modules; NaN for a link with none."""
    link_module_limit_c: Floats = field(metadata=NOT_IN_JSON)
    air: Stream = field(metadata=NOT_IN_JSON)
    liquid: Stream = field(metadata=NOT_IN_JSON)


def air_stream(fabric: Fabric, power: Power) -> Stream:
    """Return the air through each box, which takes all the heat that no cold plate does."""
    site = fabric.design.site
    density = _AIR_KG_PER_M3 * _DENSITY_PER_KM ** (site.altitude_m / 1000)
    capacity = density * _AIR_J_PER_KG_K * _M3_PER_S_PER_CFM
    stated = attrgetter("airflow_cfm")
    return _stream(fabric, site.inlet_air_c, power.box_air_w, stated, CFM_PER_KW, capacity)


def liquid_stream(fabric: Fabric, power: Power) -> Stream:
    """Return the coolant through each box."""
    site = fabric.design.site
    capacity = _COOLANT_J_PER_M3_K[site.coolant] * _M3_PER_S_PER_L_PER_MIN
    stated = attrgetter("coolant_L_per_min")
    return _stream(fabric, site.coolant_c, power.box_liquid_w, stated, L_PER_MIN_PER_KW, capacity)


def _stream(
    fabric: Fabric,
    inlet_c: float,
    heat_w: Floats,
    read: Callable[[Enclosure], float | None],
    usual_per_kW: float,
    W_per_K_per_flow: float,
) -> Stream:
    """Rise is heat ÷ (density × cp × flow). A rack's boxes share its flow by their heat."""
    stated = fabric.enclosures.read_spec(read)
    is_stated, flow = ~np.isnan(stated), heat_w * (usual_per_kW / 1000)
    if is_stated.any():
        source = fabric.enclosures.provider(lambda enclosure: read(enclosure) is not None) + 1
        shared_w = np.bincount(source, heat_w)[source]
        flow = np.where(is_stated, stated * heat_w / np.maximum(shared_w, 1e-30), flow)
    rise_K = heat_w / np.maximum(flow * W_per_K_per_flow, 1e-30)
    return Stream(float(inlet_c), heat_w, flow, rise_K, is_stated, W_per_K_per_flow)


def preheat_K(fabric: Fabric, power: Power, air: Stream, liquid: Stream) -> Floats:
    """Return how much warmer than the inlet each component's own air or coolant is.

    Definition: the stream is even across the board and does not mix sideways. A part's heat goes
    into the strip that it covers, and reaches the parts downstream as far as they overlap it.
    Cost: the square of one board's parts, times its instances.
    """
    preheat = np.zeros(fabric.size)
    for board in fabric.boards.boards:
        enclosure = fabric.design.block(board.scope).enclosure
        present = board.components != NONE
        wet, box = (
            power.component_on_liquid[board.components],
            fabric.enclosures.box[board.components],
        )
        direction = enclosure.airflow if enclosure else "front-to-rear"
        streams: tuple[tuple[Stream, Bools, Direction], ...] = (
            (air, present & ~wet, direction),
            (liquid, present & wet, COOLANT_DIRECTION),
        )
        for stream, cooled, heading in streams:
            if cooled.any():
                heat_w = power.component_w[board.components] * cooled
                W_per_K = np.maximum(stream.flow * stream.W_per_K_per_flow, 1e-30)[box]
                warming_K = (heat_w / W_per_K) @ _shadows(board, enclosure, heading, stream is air)
                preheat[board.components[cooled]] = warming_K[cooled]
    return preheat


def _shadows(
    board: Board, enclosure: Enclosure | None, direction: Direction, is_air: bool
) -> Floats:
    """Return how much each part (a row) warms each other (a column), where 1 is fully mixed."""
    along, sense = HEADINGS[direction]
    depth = sense * board.centre_mm[:, along]
    centre, width = board.centre_mm[:, 1 - along], board.size_mm[:, 1 - along]
    left, right = centre - width / 2, centre + width / 2
    # Air fills the board's width; coolant flows only where there are cold plates.
    whole_mm = max(board_size_mm(enclosure)[1 - along] * is_air, right.max() - left.min())
    overlap = np.maximum(np.minimum.outer(right, right) - np.maximum.outer(left, left), 0)
    share = enclosure.preheat_share if enclosure else 1.0
    shadows: Floats = np.less.outer(depth, depth) * overlap * whole_mm / np.outer(width, width)
    return shadows * share


def solve_thermal(fabric: Fabric, power: Power) -> Thermal:
    """Return temperatures at peak power.

    Definition: local inlet temperature plus the part's resistance times its power, where the
    local inlet is the site's, warmed by the parts upstream on its board. A part of kind `other`
    that states neither a resistance nor a limit is no chip, and has no temperature.
    Cost: linear in the components and links.
    """
    air, liquid = air_stream(fabric, power), liquid_stream(fabric, power)
    site_c = np.where(power.component_on_liquid, liquid.inlet_c, air.inlet_c)
    inlet_c = site_c + preheat_K(fabric, power, air, liquid)
    rise_K, limit_c, is_assumed = _rise_and_limit(fabric, power)
    celsius, (module_c, module_limit_c) = inlet_c + rise_K, _modules(fabric, air)
    hottest, tightest = _greatest(celsius), _greatest(celsius - limit_c)
    spare_K = module_limit_c - module_c
    warmest, nearest = _greatest(module_c), _greatest(-spare_K)
    told = [part for part in dict.fromkeys((hottest, tightest)) if part is not None]
    guesses = list(_guesses(fabric, power, told, air, liquid))
    thermal = Thermal(
        hottest_c=None if hottest is None else float(celsius[hottest]),
        hottest=None if hottest is None else fabric.component_id(hottest),
        margin_c=None if tightest is None else float(limit_c[tightest] - celsius[tightest]),
        least_margin=None if tightest is None else fabric.component_id(tightest),
        assumed=bool(is_assumed[told].any()),
        hottest_module_c=None if warmest is None else float(module_c[warmest]),
        module_margin_c=None if nearest is None else float(spare_K[nearest]),
        inlet_air_c=air.inlet_c,
        airflow_cfm=float(air.flow.sum()),
        air_rise_K=air.mixed_rise_K,
        coolant_c=liquid.inlet_c if power.liquid_heat_w else None,
        coolant_L_per_min=float(liquid.flow.sum()),
        coolant_rise_K=liquid.mixed_rise_K,
        estimated=bool(guesses),
        explanation=(
            *_stream_sentences(air, liquid, power.estimated),
            *estimate_notes(guesses),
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
    sentences = (_part_sentence(fabric, power, thermal, part) for part in told)
    return replace(thermal, explanation=(*sentences, *thermal.explanation))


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
    around_c, box = air.inlet_c + air.rise_K / 2, fabric.enclosures.box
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


def _part_sentence(fabric: Fabric, power: Power, thermal: Thermal, part: int) -> str:
    inlet_c, celsius = thermal.component_inlet_c[part], thermal.component_c[part]
    is_wet, watts = power.component_on_liquid[part], float(power.component_w[part])
    fluid, site_c = ("coolant", thermal.liquid.inlet_c) if is_wet else ("air", thermal.air.inlet_c)
    upstream = f" + {inlet_c - site_c:.1f} K from parts upstream" if inlet_c - site_c > 0.05 else ""
    assumed = "an assumed " if thermal.component_is_assumed[part] else ""
    resistance = f"{assumed}{number_text((celsius - inlet_c) / watts)} K/W"
    return (
        f"{fabric.component_id(part)} runs at {quantities.celsius(celsius, thermal.estimated)} "
        f"against a limit of {temperature_text(thermal.component_limit_c[part])}: "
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

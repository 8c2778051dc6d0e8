"""Rolls power up from lanes and chips to boxes, racks and the facility."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical import signals
from designer.fabric.physical.samples import BoxSample
from designer.fabric.physical.sorting import LinkLabels
from designer.graph.arrays import Bools, Content, Floats, Ints
from designer.graph.spreading import Compact, Spread
from designer.model.base import KINDS, TIERS
from designer.model.cache import remember
from designer.model.parts import Part
from designer.model.quantities import Cell, number, watts
from designer.model.results import NOT_IN_JSON
from designer.model.units import listed
from designer.solver.power import flows
from designer.solver.power.boxes import SUPPLY_EFFICIENCY, efficiency, mark_on_liquid
from designer.solver.power.links import at_components, lane_end_w, media_end_w, media_w_by_spec
from designer.solver.stand_ins import estimate_notes, stand_in_notes

LOADS = ("idle", "typical", "peak")
AIR_PUE, LIQUID_PUE = 1.4, 1.15
IDLE_SHARE = 0.15


@dataclass(frozen=True)
class Draw:
    """The whole design at one load. Parts, media, fans and conversion loss make `wall_w`."""

    parts_w: float
    media_w: float
    fans_w: float
    conversion_loss_w: float
    wall_w: float
    facility_w: float


class PartPower(NamedTuple):
    """A row for each component of a sample of the boxes."""

    w: Floats
    idle_w: Floats
    lane_w: Floats
    media_w: Floats
    on_liquid: Bools


@dataclass(frozen=True, eq=False)
class Power(Compact):
    """Peak power, from the lanes to the facility. What has failed draws nothing."""

    lane_w: float
    media_w: float
    parts_w: float
    wall_w: float
    facility_w: float
    pue: float
    pumps_w: float
    """What moves the coolant: a share of the facility's power, and none of the wall's."""
    air_heat_w: float
    liquid_heat_w: float
    by_load: dict[str, Draw]
    """For each of `LOADS`."""
    lane_w_by_type: dict[str, float]
    lane_w_by_tier: dict[str, float]
    parts_w_by_kind: dict[str, float]
    racks: int
    busiest_rack_w: float | None
    estimated: bool
    explanation: tuple[str, ...]
    wall_w_by_source: dict[str, float] = field(metadata=NOT_IN_JSON)
    """By the spec that it rests on: a part's, a medium's, or those of fans and supplies."""
    sample: BoxSample = field(metadata=NOT_IN_JSON)
    classes: PartPower = field(metadata=NOT_IN_JSON)
    links: LinkLabels = field(metadata=NOT_IN_JSON)
    run_lane_w: Floats = field(metadata=NOT_IN_JSON)
    """Both ends of a whole bundle, for each class of `Fabric.runs`."""
    run_media_w: Floats = field(metadata=NOT_IN_JSON)
    box_wall_w: Floats = field(metadata=NOT_IN_JSON)
    """A row for each of `LOADS`, and a column for each box of `Fabric.enclosures`."""
    box_supplied_w: Floats = field(metadata=NOT_IN_JSON)
    """What its supplies deliver at peak."""
    box_liquid_w: Floats = field(metadata=NOT_IN_JSON)

    component_w = Spread[Floats]("classes.w", "sample.like")
    component_idle_w = Spread[Floats]("classes.idle_w", "sample.like")
    component_lane_w = Spread[Floats]("classes.lane_w", "sample.like")
    component_media_w = Spread[Floats]("classes.media_w", "sample.like")
    component_on_liquid = Spread[Bools]("classes.on_liquid", "sample.like")
    link_lane_w = Spread[Floats]("run_lane_w", "links.like")
    link_media_w = Spread[Floats]("run_media_w", "links.like")

    @cached_property
    def component_wall_w(self) -> Floats:
        """With its media, and its share of its box's fans and conversion loss."""
        own, sample = self.classes, self.sample
        load_w = sample.totals(own.w) + sample.totals(own.media_w)
        overhead = self.box_peak_w / np.maximum(load_w, 1e-9)
        watts: Floats = (own.w + own.media_w).take(sample.like) * overhead.take(sample.box)
        return watts

    @property
    def box_peak_w(self) -> Floats:
        peak: Floats = self.box_wall_w[-1]
        return peak

    @property
    def box_air_w(self) -> Floats:
        return self.box_peak_w - self.box_liquid_w


def solve_power(fabric: Fabric) -> Power:
    """Return the power at idle, typical and peak load.

    Definition: a lane draws rate × pJ/bit at each end, as a share of its chip's `power_w` or on
    top of its `core_power_w`. Media are extra. Wall power is (parts + media + fans) ÷ supply
    efficiency for each box; facility power is that times the PUE.
    Cost: linear in the boxes and the network's links; parts are solved in one box of each class.
    """
    runs, site = fabric.runs, fabric.design.site
    end_w, medium_w = lane_end_w(fabric), media_end_w(fabric)
    sample, (lane_w, media_w) = at_components(fabric, np.stack([end_w, medium_w]))
    parts, copies = sample.components, sample.class_sizes
    idle_w, peak_w = _part_w(fabric, parts, lane_w)
    on_liquid = mark_on_liquid(fabric, parts)
    box_idle_w, box_peak_w, box_media_w, box_liquid_w = (
        sample.totals(watts) for watts in (idle_w, peak_w, media_w, peak_w * on_liquid)
    )
    shares = np.array([[0], [site.typical_load], [1]])
    parts_w = box_idle_w + shares * (box_peak_w - box_idle_w)
    load_w = parts_w + box_media_w
    fans_w, pumps_w = remember(
        "fans and pumps",
        Content(fabric.enclosures, load_w[-1], box_liquid_w),
        lambda: (
            flows.fans_w(fabric, load_w[-1], box_liquid_w),
            float(flows.pumps_w(fabric, box_liquid_w).sum()),
        ),
    )
    supplied_w = load_w * (1 + fans_w / np.maximum(load_w[-1], 1e-9))
    wall_w = supplied_w / efficiency(fabric, supplied_w)
    pue = site.pue or _usual_pue(box_liquid_w, pumps_w, float(wall_w[-1].sum()))
    by_load = _draws(parts_w, float(box_media_w.sum()), supplied_w, wall_w, pue)
    stated = Content(fabric.enclosures, fabric.parts, runs.builds, site.pue)
    peak, guesses = by_load["peak"], remember("power guesses", stated, lambda: [*_guesses(fabric)])
    class_lane_w = end_w.sum(axis=0) * runs.class_sizes
    part_w = np.bincount(fabric.components.part[parts], peak_w * copies, len(fabric.parts))
    return Power(
        lane_w=float(class_lane_w.sum()),
        media_w=peak.media_w,
        parts_w=peak.parts_w,
        wall_w=peak.wall_w,
        facility_w=peak.facility_w,
        pue=pue,
        pumps_w=pumps_w,
        air_heat_w=peak.wall_w - float(box_liquid_w.sum()),
        liquid_heat_w=float(box_liquid_w.sum()),
        by_load=by_load,
        lane_w_by_type=_named_sums(fabric.link_type_ids, runs.examples.type, class_lane_w),
        lane_w_by_tier=_named_sums(TIERS, runs.examples.tier, class_lane_w),
        parts_w_by_kind=_named_sums(KINDS, fabric.components.kind[parts], peak_w * copies),
        racks=fabric.floor.size,
        busiest_rack_w=float(fabric.floor.totals(wall_w[-1]).max()) if fabric.floor.size else None,
        estimated=bool(guesses),
        explanation=(
            *_explanation(fabric, float(class_lane_w.sum()), by_load, pue, bool(guesses)),
            *_pump_sentences(fabric, pumps_w),
            *estimate_notes(guesses),
            *stand_in_notes(fabric),
        ),
        wall_w_by_source=_by_source(fabric, part_w.tolist(), medium_w, peak.wall_w),
        sample=sample,
        classes=PartPower(peak_w, idle_w, lane_w, media_w, on_liquid),
        links=runs.sorting.labels,
        run_lane_w=end_w.sum(axis=0),
        run_media_w=medium_w.sum(axis=0),
        box_wall_w=wall_w,
        box_supplied_w=supplied_w[-1],
        box_liquid_w=box_liquid_w,
    )


def _by_source(
    fabric: Fabric, part_w: list[float], medium_w: Floats, wall_w: float
) -> dict[str, float]:
    names = (f"{own} at {getattr(part, power_key(part))} W" for own, part in _parts(fabric))
    watts = {name: total for name, total in zip(names, part_w, strict=True) if total}
    watts |= media_w_by_spec(fabric, medium_w)
    return watts | {"fans and supplies": max(wall_w - sum(watts.values()), 0.0)}


def power_key(part: Part) -> str:
    """Return the key of the spec that gives a part's peak power."""
    return "power_w" if part.core_power_w is None else "core_power_w"


def _part_w(fabric: Fabric, parts: Ints, lane_w: Floats) -> tuple[Floats, Floats]:
    """Return some components' idle and peak power. Lanes draw the same when idle."""
    read = partial(fabric.read_part_spec, components=parts)
    core_w, stated_w = read("core_power_w"), read("idle_power_w")
    peak_w = np.where(np.isnan(core_w), read("power_w", 0.0), core_w + lane_w)
    peak_w *= ~fabric.components.failed[parts]
    idle_w = np.where(np.isnan(stated_w), lane_w + IDLE_SHARE * (peak_w - lane_w), stated_w)
    return np.minimum(idle_w, peak_w), peak_w


def _usual_pue(box_liquid_w: Floats, pumps_w: float, wall_w: float) -> float:
    """Return the PUE, which allows for pumps at the usual flow and moves with what they draw."""
    if not (liquid_w := float(box_liquid_w.sum())):
        return AIR_PUE
    more_w = pumps_w - float(flows.usual_pumps_w(box_liquid_w).sum())
    return AIR_PUE + ((LIQUID_PUE - AIR_PUE) * liquid_w + more_w) / wall_w


def _draws(
    parts_w: Floats, media_w: float, supplied_w: Floats, wall_w: Floats, pue: float
) -> dict[str, Draw]:
    totals = (w.sum(axis=1).tolist() for w in (parts_w, supplied_w, wall_w))
    draws = {}
    for load, parts, supplied, wall in zip(LOADS, *totals, strict=True):
        fans, loss = _less(supplied, parts + media_w), _less(wall, supplied)
        draws[load] = Draw(parts, media_w, fans, loss, wall, wall * pue)
    return draws


def _less(whole: float, part: float) -> float:
    """Subtract, leaving 0 where only rounding parts the two."""
    return whole - part if whole - part > 1e-12 * whole else 0.0


def _named_sums(names: Sequence[str], index: Ints, watts: Floats) -> dict[str, float]:
    sums = np.bincount(index, watts, len(names)).tolist()
    return {name: total for name, total in zip(names, sums, strict=True) if total}


def _explanation(
    fabric: Fabric, lane_w: float, by_load: dict[str, Draw], pue: float, estimated: bool
) -> Iterator[str]:
    def power(value_w: float) -> Cell:
        return watts(value_w, estimated)

    peak = by_load["peak"]
    yield (
        f"At peak, parts draw {power(peak.parts_w)}, "
        f"of which {power(lane_w)} is in lanes "
        "(lanes × lane rate × pJ/bit, at each end of each link)."
    )
    yield (
        f"Media add {power(peak.media_w)}, fans {power(peak.fans_w)} and conversion loss "
        f"{power(peak.conversion_loss_w)}, making {power(peak.wall_w)} at the wall, and "
        f"{power(peak.facility_w)} for the facility at a PUE of "
        f"{number(pue, estimated=fabric.design.site.pue is None)}."
    )
    yield (
        f"At the wall it idles at {watts(by_load['idle'].wall_w, estimated=True)} "
        "and typically draws "
        f"{watts(by_load['typical'].wall_w, estimated=True)}, "
        f"{fabric.design.site.typical_load:.0%} of the way "
        f"to peak. A part with no idle spec idles at its lanes plus {IDLE_SHARE:.0%} of the rest."
    )
    silent = [
        name for name, part in _parts(fabric) if part.power_w is None and part.core_power_w is None
    ]
    if silent:
        yield f"No power is stated for {listed(silent)}, so none is counted."


def _pump_sentences(fabric: Fabric, pumps_w: float) -> Iterator[str]:
    if pumps_w:
        is_rated = any(enclosure.pumps for enclosure in fabric.enclosures.specs)
        law = "by the cube of the flow where they are rated, and else " if is_rated else ""
        yield (
            f"Pumps draw {watts(pumps_w, estimated=True)} of the facility's power, {law}"
            f"at {flows.PUMP_W_PER_L_PER_MIN:.1f} W for each L/min."
        )


def _parts(fabric: Fabric) -> Iterator[tuple[str, Part]]:
    return zip(fabric.part_ids, fabric.parts, strict=True)


def _guesses(fabric: Fabric) -> Iterator[str]:
    """Yield each estimate or default that the totals rest on."""
    enclosures, runs = fabric.enclosures, fabric.runs
    demands = [build.demand for build in runs.builds]
    if parts := [name for name, part in _parts(fabric) if part.is_estimate(power_key(part))]:
        yield f"the power of {listed(parts)}"
    if any(d.link_type.is_estimate(key) for d in demands for key in ("pJ_per_bit", "lane_Gbps")):
        yield "energy per bit"
    if any(d.link_type.reach_classes and d.link_type.is_estimate("reach_classes") for d in demands):
        yield "what shorter channels save"
    media = zip(runs.medium_ids, runs.media, strict=True)
    if names := [name for name, medium in media if signals.spec_is_estimate(medium, "power_w")]:
        yield f"the power of {listed(names)}"
    if any(d.retimers and d.link_type.is_estimate("retimer_power_w") for d in demands):
        yield "retimers' power"
    open_boxes = ~enclosures.is_complete
    if np.isnan(enclosures.read_spec(lambda e: 1 if e.fans else e.fan_share)[open_boxes]).any():
        yield (
            f"fans at {flows.AIR_FAN_SHARE:.0%} on air and {flows.LIQUID_FAN_SHARE:.0%} on liquid, "
            "at the usual flow"
        )
    if np.isnan(
        enclosures.read_spec(lambda e: 1 if e.supply_efficiency else None)[open_boxes]
    ).any():
        yield f"supplies {SUPPLY_EFFICIENCY:.0%} efficient"
    if fabric.design.site.pue is None and fabric.size:
        yield f"a PUE of {AIR_PUE} for heat given to air and {LIQUID_PUE} for liquid"

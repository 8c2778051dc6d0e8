"""The air and the coolant of each box, and how they warm on their way past its parts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.samples import BoxSample
from designer.graph.arrays import Bools, Floats
from designer.graph.hashing import alike_rows
from designer.graph.spreading import Compact, Spread
from designer.model.placement import Coolant
from designer.solver.power import Power, flows
from designer.solver.thermal.courses import Course, find_courses

_M3_PER_S_PER_CFM, _M3_PER_S_PER_L_PER_MIN = 4.719e-4, 1e-3 / 60
_AIR_KG_PER_M3, _AIR_J_PER_KG_K, _DENSITY_PER_KM = 1.20, 1005.0, 0.89
_COOLANT_J_PER_M3_K: dict[Coolant, float] = {"water": 997 * 4180, "glycol-25": 1018 * 3970}


@dataclass(frozen=True, eq=False)
class Stream:
    """The air or the coolant that takes heat from each box of `Fabric.enclosures`."""

    inlet_c: float
    heat_w: Floats
    flow: Floats
    unit: str
    """Of the flow: CFM of air, or L/min of coolant."""
    rise_K: Floats
    is_stated: Bools
    """Its flow is the enclosure's, and not our rule of thumb."""
    W_per_K_per_flow: float
    courses: tuple[Course, ...]
    course_count: Floats
    """How many boards, or blocks with loops, share each box's flow evenly."""

    @property
    def mixed_rise_K(self) -> float | None:
        """The rise of all boxes' exhaust, mixed; None where nothing flows."""
        flow = float(self.flow.sum())
        return float(self.heat_w.sum()) / (flow * self.W_per_K_per_flow) if flow else None

    @property
    def W_per_K(self) -> Floats:
        return np.maximum(self.flow * self.W_per_K_per_flow, 1e-30)


class PartWarming(NamedTuple):
    """How much warmer than the site's the air or coolant is at each component of a sample."""

    inlet_K: Floats
    worst_inlet_K: Floats
    """What it could be, where the design leaves that open."""
    own_K: Floats
    """What the component adds to the fluid in its stated lane or loop, or else in its box."""
    worst_own_K: Floats
    """The same in the lane or loop that is only assumed for it."""
    is_routed: Bools
    """It has a place in a lane or a loop."""


@dataclass(frozen=True, eq=False)
class Warming(Compact):
    """The warming at every component. A column of `classes` is spread when first read."""

    sample: BoxSample
    classes: PartWarming

    inlet_K = Spread[Floats]("classes.inlet_K", "sample.like")
    worst_inlet_K = Spread[Floats]("classes.worst_inlet_K", "sample.like")
    own_K = Spread[Floats]("classes.own_K", "sample.like")
    worst_own_K = Spread[Floats]("classes.worst_own_K", "sample.like")
    is_routed = Spread[Bools]("classes.is_routed", "sample.like")


def air_stream(fabric: Fabric, power: Power) -> Stream:
    """Return the air through each box, which takes all the heat that no cold plate does."""
    site, heat_w = fabric.design.site, power.box_air_w
    density = _AIR_KG_PER_M3 * _DENSITY_PER_KM ** (site.altitude_m / 1000)
    return _stream(
        site.inlet_air_c,
        heat_w,
        flows.share_out(fabric, flows.stated_cfm, heat_w),
        flows.CFM_PER_KW,
        "CFM",
        density * _AIR_J_PER_KG_K * _M3_PER_S_PER_CFM,
        find_courses(fabric)[0],
    )


def liquid_stream(fabric: Fabric, power: Power) -> Stream:
    """Return the coolant through each box."""
    site, heat_w = fabric.design.site, power.box_liquid_w
    return _stream(
        site.coolant_c,
        heat_w,
        flows.share_out(fabric, flows.stated_L_per_min, heat_w),
        flows.L_PER_MIN_PER_KW,
        "L/min",
        _COOLANT_J_PER_M3_K[site.coolant] * _M3_PER_S_PER_L_PER_MIN,
        find_courses(fabric)[1],
    )


def _stream(
    inlet_c: float,
    heat_w: Floats,
    stated: Floats,
    usual_per_kW: float,
    unit: str,
    W_per_K_per_flow: float,
    courses: tuple[Course, ...],
) -> Stream:
    """Rise is heat ÷ (density × cp × flow)."""
    is_stated = ~np.isnan(stated)
    flow = np.where(is_stated, stated, heat_w * (usual_per_kW / 1000))
    rise_K = heat_w / np.maximum(flow * W_per_K_per_flow, 1e-30)
    count = np.zeros(len(heat_w))
    for course in courses:
        count += np.bincount(course.box, minlength=len(heat_w))
    return Stream(
        float(inlet_c), heat_w, flow, unit, rise_K, is_stated, W_per_K_per_flow, courses, count
    )


def alike_in_heat(fabric: Fabric, power: Power) -> BoxSample:
    """Return a sample whose classes are alike in their parts' peak power. Links seldom move it."""
    follows_lanes = any(part.core_power_w is not None for part in fabric.parts)
    return power.sample if follows_lanes else fabric.contents.sample


def warm(fabric: Fabric, power: Power, air: Stream, liquid: Stream) -> Warming:
    """Return the warming at every component.

    Definition: a part's heat goes into the passages that it lies in, and reaches the parts
    downstream in them. A part in none gets the inlet; at worst it is behind all the rest, mixed.
    Cost: linear in the boxes, plus parts² × passages for each distinct one.
    """
    air_W_per_K, liquid_W_per_K = air.W_per_K, liquid.W_per_K
    sample = fabric.contents.split(alike_in_heat(fabric, power), air_W_per_K, liquid_W_per_K)
    row, box = power.sample.like_of(sample.components), sample.boxes[sample.owner]
    wet, watts = power.classes.on_liquid[row], power.classes.w[row]
    W_per_K = np.where(wet, liquid_W_per_K[box], air_W_per_K[box])
    box_w = np.where(wet, power.box_liquid_w[box], sample.totals(watts * ~wet)[box])
    inlet_K, is_routed = np.zeros(len(row)), np.zeros(len(row), bool)
    worst_K, own_K = np.maximum(box_w - watts, 0) / W_per_K, watts / W_per_K
    worst_own_K = own_K.copy()
    for stream in (air, liquid):
        for course in stream.courses:
            components = course.components[sample.has_boxes(course.box)]
            present, places = components != NONE, sample.like_of(components)
            parts = places[present]
            upstream_w, own_w = _per_whole_flow_w(course, watts[places] * present)
            count = stream.course_count[box[parts]]
            worst_K[parts] = upstream_w[present] * count / W_per_K[parts]
            # Boards with no place in their box may as well lie behind as beside each other.
            counted = course.preheat_share / (1 if course.is_stated else count)
            inlet_K[parts] = worst_K[parts] * counted
            worst_own_K[parts] = own_w[present] * count / W_per_K[parts]
            if course.is_stated:
                own_K[parts] = worst_own_K[parts]
            is_routed[parts] = True
    return Warming(sample, PartWarming(inlet_K, worst_K, own_K, worst_own_K, is_routed))


def _per_whole_flow_w(course: Course, heat_w: Floats) -> tuple[Floats, Floats]:
    """Return the heat upstream of each part, and that abreast, each ÷ its share of the flow."""
    kind, firsts = alike_rows(*heat_w.T) if len(heat_w) > 1 else np.zeros((2, 1), int)
    is_upstream = np.less.outer(course.order, course.order)
    # Plates in parallel share their loop's flow, and leave it mixed.
    is_abreast = np.equal.outer(course.order, course.order)
    upstream_w, own_w = np.empty((2, len(firsts), heat_w.shape[1]))
    for row, shares in enumerate(course.flow_shares(heat_w[firsts])):
        reaches = (course.cover / np.maximum(shares, 1e-30)) @ course.cover.T
        upstream_w[row] = heat_w[firsts[row]] @ (reaches * is_upstream)
        own_w[row] = heat_w[firsts[row]] @ (reaches * is_abreast)
    return upstream_w[kind], own_w[kind]

"""Lanes and loops that carry too little, name what is not there, or leave a chip's inlet open."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints
from designer.model import quantities
from designer.model.design import scope_path
from designer.model.edits import Drop, Edit, KeyPath, Put
from designer.model.errors import suggest
from designer.model.units import temperature_text
from designer.rules.registry import Issue, Unchecked, alike, as_drawn, component_issue, rule
from designer.solver.placement.board import place_board
from designer.solver.solution import Solution
from designer.solver.thermal.courses import loop_plates, looped_blocks

ROUNDING_K = 1e-6
# Laying out a larger board takes too long to do in every solve.
_MAX_OFFERED_PARTS = 64


def unjudged_inlets(fabric: Fabric, solution: Solution) -> Iterator[Unchecked]:
    """Yield the chips that pass at the inlet assumed for them, and would fail at the worst."""
    thermal, warming, enclosures = solution.thermal, solution.thermal.warming, fabric.enclosures
    worst_c = thermal.component_c + warming.worst_inlet_K - warming.inlet_K
    limit_c = thermal.component_limit_c + ROUNDING_K
    is_open = (thermal.component_c <= limit_c) & (worst_c > limit_c) & ~thermal.component_is_assumed
    keys = (fabric.components.part, enclosures.own[enclosures.box], warming.is_routed.view(np.int8))
    for group in alike(np.flatnonzero(is_open), *keys):
        parts = group[np.argsort(-worst_c[group].round(6), kind="stable")]
        cause, fix, edit = _open_inlet(fabric, solution, int(parts[0]))
        predicate = (
            f"{cause}; it could reach {quantities.celsius(worst_c[parts[0]], True)}, "
            f"over its limit of {temperature_text(thermal.component_limit_c[parts[0]])}"
        )
        yield Unchecked.of(component_issue(fabric, parts, predicate, fix, edit))


def _open_inlet(fabric: Fabric, solution: Solution, part: int) -> tuple[str, str, Edit | None]:
    """Return why a part's inlet is not known, how to settle it, and the edit that does."""
    thermal, is_wet = solution.thermal, solution.power.component_on_liquid[part]
    box = fabric.enclosures.box[part]
    courses = [c for c in (thermal.liquid if is_wet else thermal.air).courses if box in c.box]
    if own := next((course for course in courses if part in course.components), None):
        if own.preheat_share < 1:
            path = (*scope_path(own.scope), "enclosure", "preheat_share")
            return (
                f"passes only because {own.preheat_share:.0%} of the heat upstream is counted",
                'Replace "preheat_share" with the chassis\'s "decks".',
                Edit("Count all the heat upstream", (Drop(path),)),
            )
        cause = "is on one of several boards that share a box's flow and have no place in it"
        return cause, "Place the boards in their box.", None
    if is_wet and any(course.is_stated for course in courses):
        return "is on none of its box's loops", 'Add it to one of the enclosure\'s "loops".', None
    return "has no place on a board", "Place it on its board.", _layout_edit(fabric, part)


def _layout_edit(fabric: Fabric, part: int) -> Edit | None:
    """Return the edit that lays out a small box in which nothing has a place yet."""
    enclosures = fabric.enclosures
    instance = int(enclosures.instance[enclosures.box[part]])
    parts = enclosures.box == enclosures.box[part]
    is_bare = (fabric.boards.instance[parts] == NONE).all() and not fabric.is_kind("other")[part]
    is_small = (fabric.size if instance == 0 else parts.sum()) <= _MAX_OFFERED_PARTS
    if not (is_bare and is_small):
        return None
    return place_board(fabric.design, fabric.instance_scope(instance))


def _fluid(solution: Solution, parts: Ints) -> str:
    return "coolant" if solution.power.component_on_liquid[parts[0]] else "air"


@rule("too-little-flow", "warning")
def starved_parts(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """So little air or coolant passes a part that it would leave hotter than the part may be,
    whatever the cooler."""
    thermal, warming = solution.thermal, solution.thermal.warming
    limit_c = thermal.component_limit_c + ROUNDING_K
    passes = thermal.component_c <= limit_c
    outlet_c = thermal.component_inlet_c + warming.own_K
    for parts, leaves in _leaving(fabric, solution, outlet_c, passes & (outlet_c > limit_c)):
        fluid = _fluid(solution, parts)
        fix = f"Raise the {fluid} through its box, or its share of that flow."
        yield component_issue(fabric, parts, f"gets so little {fluid} that it leaves {leaves}", fix)
    worst_c = thermal.component_inlet_c + warming.worst_own_K
    is_open = passes & (outlet_c <= limit_c) & (worst_c > limit_c)
    for parts, leaves in _leaving(fabric, solution, worst_c, is_open):
        fluid = _fluid(solution, parts)
        predicate = f"has no stated share of its box's {fluid}, and an even share leaves {leaves}"
        fix = f'State the "{"decks" if fluid == "air" else "loops"}" that lead more {fluid} to it.'
        edit = _more_flow(fabric, solution, int(parts[0]), worst_c[parts[0]])
        yield Unchecked.of(component_issue(fabric, parts, predicate, fix, edit))


def _leaving(
    fabric: Fabric, solution: Solution, outlet_c: Floats, among: Bools
) -> Iterator[tuple[Ints, str]]:
    """Yield like parts, the worst first, and the words for how hot its air or coolant leaves."""
    thermal, wet = solution.thermal, solution.power.component_on_liquid
    for group in alike(np.flatnonzero(among), fabric.components.part, wet.view(np.int8)):
        parts = group[np.argsort(-outlet_c[group].round(6), kind="stable")]
        outlet = quantities.celsius(outlet_c[parts[0]], thermal.estimated)
        limit = temperature_text(thermal.component_limit_c[parts[0]])
        yield parts, f"at {outlet}, over the part's limit of {limit}"


def _more_flow(fabric: Fabric, solution: Solution, part: int, outlet_c: float) -> Edit | None:
    """Return the edit that gives a part's box the flow at which its outlet is within its limit."""
    thermal, is_wet = solution.thermal, solution.power.component_on_liquid[part]
    stream, box = thermal.liquid if is_wet else thermal.air, fabric.enclosures.box[part]
    room_K = thermal.component_limit_c[part] - stream.inlet_c
    if room_K <= 0 or fabric.enclosures.is_loose[box]:
        return None
    flow = ceil(stream.flow[box] * (outlet_c - stream.inlet_c) / room_K)
    scope = fabric.instance_scope(int(fabric.enclosures.instance[box]))
    path = (*scope_path(scope), "enclosure", "coolant_L_per_min" if is_wet else "airflow_cfm")
    return Edit(f"Give its box {flow:,} {stream.unit}", (Put(path, flow),))


@as_drawn
@rule("stale-loop", "warning")
def stale_loops(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A loop of coolant names a part that is not there, names one twice, or passes no cold plate
    of its own box."""
    courses = solution.thermal.liquid.courses
    piped = {course.scope: course for course in courses if course.is_stated}
    for uses, loops in looped_blocks(fabric):
        faults = loop_plates(uses, loops)[1]
        for fault in faults:
            fix = suggest(fault.name, fault.choices, "take it out of the loop")
            yield Issue((), f'In a loop, "{fault.name}" {fault.cause}.', fix, fault.path)
        course = piped.get(uses.shape.scope)
        for number, loop in enumerate(() if faults else loops):
            if course is None or (course.components[:, course.cover[:, number] > 0] == NONE).all():
                path: KeyPath = (*scope_path(uses.shape.scope), "enclosure", "loops", number)
                message = f'The loop "{loop.id}" passes no cold plate of its own box.'
                fix = 'State it on the box that holds the plates, with "cooling": "liquid".'
                yield Issue((), message, fix, path, Edit("Delete the loop", (Drop(path),)))

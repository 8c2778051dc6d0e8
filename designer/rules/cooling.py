"""Lanes and loops that carry too little, name what is not there, or leave a chip's inlet open."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.samples import BoxSample
from designer.graph.arrays import Bools, Floats, Ints
from designer.model import quantities
from designer.model.design import scope_path
from designer.model.edits import Drop, Edit, KeyPath, Put
from designer.model.errors import suggest
from designer.model.units import temperature_text
from designer.rules.registry import (
    Issue,
    Unchecked,
    alike,
    alike_by_class,
    as_drawn,
    component_issue,
    rows_in,
    rule,
)
from designer.solver.placement.board import place_board
from designer.solver.solution import Solution
from designer.solver.thermal.courses import loop_plates, looped_blocks

ROUNDING_K = 1e-6
# Laying out a larger board takes too long to do in every solve.
_MAX_OFFERED_PARTS = 64


def like_parts(
    fabric: Fabric, sample: BoxSample, marked: Bools, *keys: Ints | Bools, worst: Floats
) -> Iterator[tuple[Ints, int]]:
    """Yield the components that the marked rows of a sample stand for, by part and other keys.

    Those with the greatest `worst` come first, and the row of the very first comes with them.
    """
    if marked.any():
        part = fabric.components.part[sample.components]
        for group in alike_by_class(sample, marked, part, *keys):
            parts = group[np.argsort(-worst.take(sample.like[group]), kind="stable")]
            yield parts, int(sample.like[parts[0]])


def unjudged_inlets(fabric: Fabric, solution: Solution) -> Iterator[Unchecked]:
    """Yield the chips that pass at the inlet assumed for them, and would fail at the worst."""
    thermal, enclosures = solution.thermal, fabric.enclosures
    own, warming, sample = thermal.classes, thermal.warming.classes, thermal.sample
    worst_c = own.c + warming.worst_inlet_K - warming.inlet_K
    limit_c = own.limit_c + ROUNDING_K
    is_open = (own.c <= limit_c) & (worst_c > limit_c) & ~own.is_assumed
    if not is_open.any():
        return
    for parts in alike(
        rows_in(sample, is_open),
        fabric.components.part,
        enclosures.own[enclosures.box],
        thermal.warming.is_routed,
    ):
        parts = parts[np.argsort(-worst_c.round(6).take(sample.like[parts]), kind="stable")]
        row = sample.like[parts[0]]
        cause, fix, edit = _open_inlet(fabric, solution, int(parts[0]))
        predicate = (
            f"{cause}; it could reach {quantities.celsius(worst_c[row], True)}, "
            f"over its limit of {temperature_text(own.limit_c[row])}"
        )
        yield Unchecked.of(component_issue(fabric, parts, predicate, fix, edit))


def _open_inlet(fabric: Fabric, solution: Solution, part: int) -> tuple[str, str, Edit | None]:
    """Return why a part's inlet is not known, how to settle it, and the edit that does."""
    thermal, box = solution.thermal, fabric.enclosures.box[part]
    is_wet = thermal.classes.on_liquid[thermal.sample.like[part]]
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


@rule("too-little-flow", "warning")
def starved_parts(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """So little air or coolant passes a part that it would leave hotter than the part may be,
    whatever the cooler."""
    own, warming = solution.thermal.classes, solution.thermal.warming.classes
    limit_c = own.limit_c + ROUNDING_K
    passes = own.c <= limit_c
    outlet_c = own.inlet_c + warming.own_K
    for parts, fluid, leaves in _leaving(fabric, solution, outlet_c, passes & (outlet_c > limit_c)):
        fix = f"Raise the {fluid} through its box, or its share of that flow."
        yield component_issue(fabric, parts, f"gets so little {fluid} that it leaves {leaves}", fix)
    worst_c = own.inlet_c + warming.worst_own_K
    is_open = passes & (outlet_c <= limit_c) & (worst_c > limit_c)
    for parts, fluid, leaves in _leaving(fabric, solution, worst_c, is_open):
        predicate = f"has no stated share of its box's {fluid}, and an even share leaves {leaves}"
        fix = f'State the "{"decks" if fluid == "air" else "loops"}" that lead more {fluid} to it.'
        edit = _more_flow(fabric, solution, int(parts[0]), worst_c)
        yield Unchecked.of(component_issue(fabric, parts, predicate, fix, edit))


def _leaving(
    fabric: Fabric, solution: Solution, outlet_c: Floats, among: Bools
) -> Iterator[tuple[Ints, str, str]]:
    """Yield like parts, the worst first, with what cools them and the words for how it leaves."""
    thermal, own = solution.thermal, solution.thermal.classes
    worst = outlet_c.round(6)
    for parts, row in like_parts(fabric, thermal.sample, among, own.on_liquid, worst=worst):
        outlet = quantities.celsius(outlet_c[row], thermal.estimated)
        words = f"at {outlet}, over the part's limit of {temperature_text(own.limit_c[row])}"
        yield parts, "coolant" if own.on_liquid[row] else "air", words


def _more_flow(fabric: Fabric, solution: Solution, part: int, outlet_c: Floats) -> Edit | None:
    """Return the edit that gives a part's box the flow at which its outlet is within its limit."""
    thermal, row = solution.thermal, solution.thermal.sample.like[part]
    is_wet = thermal.classes.on_liquid[row]
    stream, box = thermal.liquid if is_wet else thermal.air, fabric.enclosures.box[part]
    room_K = thermal.classes.limit_c[row] - stream.inlet_c
    if room_K <= 0 or fabric.enclosures.is_loose[box]:
        return None
    flow = ceil(stream.flow[box] * (outlet_c[row] - stream.inlet_c) / room_K)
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

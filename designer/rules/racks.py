"""Racks that are too full, too heavy or too hungry, and placements that cannot be followed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.floor import RACK_DEPTH_M
from designer.fabric.tables import Ids
from designer.graph.arrays import Content, Floats, Ints, greatest_by
from designer.metrics.metric import Summed, limited_by_blocks
from designer.model.cache import remember
from designer.model.edits import Drop, Edit, KeyPath
from designer.model.errors import suggest
from designer.model.quantities import mark_estimate
from designer.model.units import number_text, power_text
from designer.rules.missing import unjudged_limit
from designer.rules.registry import Issue, Unchecked, alike, as_drawn, rule
from designer.rules.rooms import ONE_MACHINE_FIX, over_budget_text, places_issue, worst_first
from designer.rules.unjudged.boxes import unjudged_heights, unjudged_weights
from designer.solver.analysis import input_key
from designer.solver.placement.limits import feeds_w, floor_limit, rack_limit, rack_units, top_units
from designer.solver.solution import Solution

# The densest racks on cold plates.
MAX_RACK_W = 230_000
# About 12 kPa, for which data halls are commonly built.
USUAL_FLOOR_KG_PER_M2 = 1200.0


def _placed_afresh(fabric: Fabric, solution: Solution) -> Edit:
    """Return the automatic placement, which several findings may offer as their fix."""
    from designer.solver.placement.racks import place_racks

    key = input_key(fabric, "design")
    return remember("placement", key, lambda: place_racks(fabric, solution.power))


def _path(fabric: Fabric, rack: int) -> KeyPath:
    group = int(fabric.floor.group[rack])
    return ("site", "rack") if group == NONE else ("placement", "racks", group)


def _racks_issue(
    fabric: Fabric, racks: Ints, predicate: str, fix: str, path: KeyPath, edit: Edit | None = None
) -> Issue:
    """Word an issue about like racks. A plain rack is no component, so its boxes stand for it."""
    issue = places_issue(fabric.rack_id, racks, predicate, fix, path, edit)
    if (fabric.floor.frame[racks] != NONE).all():
        return issue
    boxes = np.flatnonzero(np.isin(fabric.floor.box_rack, racks))
    return replace(issue, where=Ids(fabric.box_id, boxes))


def _spreading(fabric: Fabric, solution: Solution, rack: int, key: str) -> tuple[str, Edit | None]:
    from designer.solver.placement.changes import spread_frames

    floor = fabric.floor
    if floor.frame[rack] != NONE:
        edit = spread_frames(fabric, int(floor.frame[rack]))
        stuck = (
            ONE_MACHINE_FIX
            if key in ("max_power_w", "feeds")
            else f"It is one machine: raise {key}."
        )
    else:
        edit = _placed_afresh(fabric, solution) if (floor.box_rack == rack).sum() > 1 else None
        stuck = f"It holds one box: raise {key}, or use a smaller box."
    return (f"Spread its boxes over more racks, or raise {key}.", edit) if edit else (stuck, None)


def _limits(fabric: Fabric, key: str) -> Floats | None:
    """Return a limit of each rack, unless none has it."""
    floor, site = fabric.floor, fabric.design.site

    def read() -> Floats | None:
        limits = rack_limit(fabric, feeds_w if key == "feeds" else attrgetter(key))
        return limits if np.isfinite(limits).any() else None

    return remember(
        f"racks' {key}", Content(floor.groups, floor.group, floor.frame, site.rack), read
    )


def _overloads(
    fabric: Fabric,
    solution: Solution,
    load_of_racks: Callable[[], Floats],
    key: str,
    words: str,
    text: Callable[[float], str] = power_text,
    limits: Floats | None = None,
) -> Iterator[Issue | Unchecked]:
    """Yield an issue for each group's racks that are over; `words` has a {} for load and limit."""
    limits = _limits(fabric, key) if limits is None else limits
    if limits is None:
        return
    floor, loads = fabric.floor, load_of_racks()
    over = worst_first(loads, limits)
    for racks in alike(over, floor.group, _scopes(fabric)) if len(over) else ():
        rack = int(racks[0])
        # Not rounded further, or a rack just over its limit would seem to be at it.
        load = mark_estimate(text(loads[rack]), text is power_text and solution.power.estimated)
        predicate = words.format(load, text(limits[rack]))
        fix, edit = _spreading(fabric, solution, rack, key)
        yield _racks_issue(fabric, racks, predicate, fix, _path(fabric, rack), edit)
    if text is power_text:
        yield from _unjudged(fabric, solution, "power", key, limits)


def _scopes(fabric: Fabric) -> Ints:
    frame = fabric.floor.frame
    return np.where(frame == NONE, NONE, fabric.netlist.instances.scope[frame])


def _unjudged(
    fabric: Fabric, solution: Solution, what: Summed | None, key: str, limits: Floats
) -> Iterator[Unchecked]:
    """Yield a limit of the racks, if one that has it holds something that adds nothing to it."""
    if np.isfinite(limits).any():
        is_limited = np.append(np.isfinite(limits), False)[fabric.floor.box_rack]
        among = partial(is_limited.take, fabric.enclosures.box)
        yield from unjudged_limit(fabric, solution, what, f"A rack's {key}", (), among)


@rule("rack-over-power", "error")
def rack_power(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A rack draws more at the wall than its `max_power_w`, by default 40.8 kW.

    The fix spreads its boxes over more racks, but never splits a rack-scale system.
    """
    words = "draws {} at peak, and its power limit is {}"
    loads = partial(fabric.floor.totals, solution.power.box_peak_w)
    return _overloads(fabric, solution, loads, "max_power_w", words)


@rule("rack-over-feeds", "error")
def rack_feeds(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A rack draws more than its feeds give with the redundant ones lost."""
    words = "draws {} at peak, and its feeds give {} with the redundant ones lost"
    loads = partial(fabric.floor.totals, solution.power.box_peak_w)
    return _overloads(fabric, solution, loads, "feeds", words)


@rule("rack-over-strips", "warning")
def rack_strips(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """In a design with power strips, a rack draws more than those in it give."""
    floor = fabric.floor
    if not (floor.groups and any(part.outlets_w for part in fabric.parts)):
        return
    if (outlets_w := fabric.read_part_spec("outlets_w", 0)).any():
        limits = floor.totals(fabric.enclosures.totals(outlets_w))
        loads = floor.totals(solution.power.box_peak_w)
        for racks in alike(np.flatnonzero((loads > limits) & (floor.frame == NONE)), floor.group):
            load = mark_estimate(power_text(loads[racks[0]]), solution.power.estimated)
            predicate = f"draws {load} at peak, and its strips give {power_text(limits[racks[0]])}"
            fix = "Add power strips; a generated cluster takes their number as power_strips."
            yield _racks_issue(fabric, racks, predicate, fix, _path(fabric, int(racks[0])))


@rule("rack-over-cooling", "error")
def rack_cooling(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A rack gives the air more heat than its `max_air_heat_w`."""
    words = "gives {} to the air, and its cooling takes {}"
    loads = partial(fabric.floor.totals, solution.power.box_air_w)
    return _overloads(fabric, solution, loads, "max_air_heat_w", words)


@rule("rack-over-weight", "error")
def rack_weight(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A rack holds more than its `max_weight_kg`, by default 1,200.

    A block that is its own rack counts its cabinet, shelves, busbar, manifolds and cartridges too.
    """
    words = f"holds {mark_estimate('{} kg')}, and its limit is {{}} kg"
    floor, site = fabric.floor, fabric.design.site
    yield from _overloads(fabric, solution, lambda: floor.rack_kg, "max_weight_kg", words, _whole)
    is_stated = [group.limits.max_weight_kg is not None for group in floor.groups]
    is_everywhere = (site.rack.max_weight_kg, site.max_floor_kg_per_m2) != (None, None)
    if is_everywhere or any(is_stated):
        is_limited = np.array([*is_stated, False])[floor.group] | is_everywhere
        yield from unjudged_weights(fabric, is_limited)


def _whole(amount: float) -> str:
    return number_text(amount, 4)


def _over_floor(
    fabric: Fabric, solution: Solution, limits: Floats, floor: str
) -> Iterator[Issue | Unchecked]:
    words = f"puts {mark_estimate('{} kg/m²')} on the floor, and {floor} bears {{}}"
    loads = partial(fabric.floor.kg_per_m2, fabric.design.site)
    return _overloads(fabric, solution, loads, "max_floor_kg_per_m2", words, _whole, limits)


@rule("floor-overloaded", "error")
def floor_overloaded(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A rack's weight, over its share of the floor, is more than `site.max_floor_kg_per_m2`."""
    if fabric.design.site.max_floor_kg_per_m2 is not None:
        yield from _over_floor(fabric, solution, floor_limit(fabric), "this one")


@rule("floor-load-high", "warning")
def floor_load_high(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """The site does not say what its floor bears, and a rack puts over 1,200 kg/m² on it."""
    if fabric.design.site.max_floor_kg_per_m2 is None:
        limits = np.full(fabric.floor.size, USUAL_FLOOR_KG_PER_M2)
        for issue in _over_floor(fabric, solution, limits, "a usual one"):
            yield replace(issue, fix="State site.max_floor_kg_per_m2.", edit=None)


@as_drawn
@rule("rack-overfull", "error")
def rack_height(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A box is mounted above the top of its rack, which by default has 48 units."""
    words = "is filled up to unit {}, and has {}"
    loads, limits = partial(top_units, fabric), rack_units(fabric)
    yield from _overloads(fabric, solution, loads, "rack_units", words, number_text, limits)
    yield from unjudged_heights(fabric)


@rule("budget-rack", "error")
def rack_budgets(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A rack is over the budget on lane power, temperature or cost among its limits."""
    floor = fabric.floor
    layers = (fabric.design.site.rack, *(group.limits for group in floor.groups))
    for metric, budget, by_component in limited_by_blocks() if floor.size else ():
        key = budget.key
        if key == "max_power_w" or all(getattr(r, key, None) is None for r in layers):
            continue
        result, limits = metric.result_in(solution), rack_limit(fabric, attrgetter(key))
        yield from _unjudged(fabric, solution, budget.rests_on, key, limits)
        rack, values = floor.box_rack[fabric.enclosures.box], by_component(result)
        if budget.by_instance:
            values = _rack_totals(fabric, values, budget.by_instance(result))
        elif metric.adds_up:
            values = np.bincount(rack + 1, values, floor.size + 1)[1:].astype(float)
        else:
            values = greatest_by(rack, values, floor.size)
        for racks in alike(worst_first(values, limits), floor.group):
            first = int(racks[0])
            predicate = (
                f"{over_budget_text(metric, solution, values[first], limits[first])}, "
                f"and its budget is {metric.quantity(limits[first])}"
            )
            fix = f"Change what is in it, or its {key}."
            yield _racks_issue(fabric, racks, predicate, fix, _path(fabric, first))


def _rack_totals(fabric: Fabric, by_component: Floats, by_instance: Floats) -> Floats:
    """Return the sum over each rack's boxes, or the value of its frame, with all inside them."""
    enclosures, floor = fabric.enclosures, fabric.floor
    is_part = enclosures.component != NONE
    by_box = np.where(is_part, by_component[enclosures.component], by_instance[enclosures.instance])
    of_frames = np.where(floor.frame == NONE, 0, by_instance[floor.frame])
    return of_frames + floor.totals(np.where(enclosures.frame == NONE, by_box, 0))


@as_drawn
@rule("boxes-overlap", "error")
def overlapping_boxes(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """Two boxes are mounted in the same rack unit."""
    floor = fabric.floor
    lower, upper = floor.overlaps()
    if len(upper):
        below, unit = fabric.box_id(lower[0]), floor.box_unit[upper[0]]
        predicate = f"overlaps {below} at unit {unit:g}"
        name = fabric.box_id
        yield places_issue(name, upper, predicate, "Move one to free units.", ("placement",))


@as_drawn
@rule("racks-overlap", "error")
def overlapping_racks(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """Two racks stand on the same floor."""
    floor, site = fabric.floor, fabric.design.site
    racks = np.flatnonzero(~np.isnan(floor.x_m))
    if len(racks) > 1:
        depth_m = min(RACK_DEPTH_M, site.row_pitch_m)
        pairs = _close_pairs(floor.x_m[racks] / site.rack_pitch_m, floor.y_m[racks] / depth_m)
        if len(pairs):
            first, second = racks[pairs.T]
            predicate = f"stands on the same floor as {fabric.rack_id(first[0])}"
            yield _racks_issue(
                fabric, second, predicate, "Move one to a free position.", ("placement",)
            )


def _close_pairs(x: Floats, y: Floats) -> Ints:
    """Return pairs of unit squares that overlap: at least one, if there is any."""
    # Any two that overlap share a band in one of two sets of bands, each two squares deep.
    for shift in (0, 1):
        band = np.floor((y + shift) / 2)
        order = np.lexsort((x, band))
        for step in (1, 2, 3):
            a, b = order[:-step], order[step:]
            close = np.maximum(abs(x[a] - x[b]), abs(y[a] - y[b])) < 1 - 1e-6
            if close.any():
                return np.stack([a[close], b[close]], axis=1)
    return np.empty((0, 2), np.int64)


@as_drawn
@rule("stale-placement", "warning")
def stale_placements(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A line of a placement names something that is not there, or cannot be followed."""
    for fault in (*fabric.boards.misplacements, *fabric.floor.misplacements):
        otherwise = "correct or delete this line of the placement"
        fix = suggest(fault.name, fault.choices, otherwise)
        # A filling may name other boxes too, which deleting it would leave unplaced.
        edit = (
            None
            if "racks" in fault.path[-4:-1]
            else Edit("Delete the placement", (Drop(fault.path),))
        )
        yield Issue((), f'In the placement, "{fault.name}" {fault.cause}.', fix, fault.path, edit)


@rule("parts-not-boxed", "info")
def unboxed_parts(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """Parts that are in no chassis or rack draw more than any rack takes, 230 kW."""
    enclosures, power = fabric.enclosures, solution.power
    load_w = float(power.box_peak_w[enclosures.is_loose & (enclosures.frame == NONE)].sum())
    if load_w > MAX_RACK_W:
        load = mark_estimate(power_text(load_w), power.estimated)
        message = f"Parts that draw {load} are taken as one box, which no rack could feed or cool."
        fix = 'Give their blocks an "enclosure", or generate trays and racks with "new rack".'
        yield Issue((), message, fix)


@as_drawn
@rule("box-not-placed", "info")
def unplaced_boxes(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """The design has racks, and a box is in none of them, so its cables have default lengths."""
    floor, enclosures = fabric.floor, fabric.enclosures
    if floor.groups and not enclosures.is_frame[0]:
        is_afloat = np.isnan(np.append(floor.x_m, np.nan))[floor.box_rack]
        boxes = np.flatnonzero(is_afloat & ~enclosures.is_loose & (enclosures.instance != 0))
        if len(boxes):
            predicate = "has no place on the floor, so its cables have default lengths"
            edit, name = _placed_afresh(fabric, solution), fabric.box_id
            issue = places_issue(
                name, boxes, predicate, "Place the design again.", ("placement",), edit
            )
            yield issue
            reason = f"{issue.where[0]} has no place, so its room, feed and cable runs are unknown."
            yield replace(Unchecked.of(issue), reason=reason)

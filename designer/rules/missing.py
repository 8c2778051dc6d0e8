"""Parts, media and boxes that state no power or no price, and the limits unjudged for that."""

from collections.abc import Callable, Iterator
from functools import cache
from math import ceil
from typing import Any

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.media_choice import cheapest_that_reaches, usual_media
from designer.fabric.physical.signals import end_power_w, is_bare_copper, link_price_usd
from designer.fabric.tables import Ids
from designer.graph.arrays import Bools, Content, Ints
from designer.metrics.metric import Summed
from designer.model import quantities
from designer.model.cache import remember
from designer.model.catalog import Catalog, Section
from designer.model.design import scope_path
from designer.model.edits import Edit, KeyPath, Put, value_at
from designer.model.parts import Medium, Part
from designer.model.units import listed
from designer.model.wiring import AUTO_MEDIUM
from designer.rules.registry import (
    MAX_LISTED_PLACES,
    Unchecked,
    alike,
    component_issue,
    link_issue,
    rows_in,
    rule,
)
from designer.solver.cost.hardware import boxes_without_margin
from designer.solver.solution import Solution

# Marks the components that a limit covers. It is called only once something is known to be missing.
Among = Callable[[], Bools]

_KEYS: dict[Summed, str] = {"power": "power_w", "price": "price_usd"}
# Of the price of a box's parts: near the median of the templates whose margin is above 0.
_USUAL_MARGIN_SHARE = 0.25
_QUANTITIES = {"power": quantities.watts, "price": quantities.dollars}


def _set_spec(fabric: Fabric, section: Section, entry_id: str, key: str, value: object) -> Put:
    """Return the step that changes one spec of a catalog entry, for this design only."""
    if entry_id in getattr(fabric.design, section):
        return Put((section, entry_id, key), value)
    return Put((section, entry_id), {"like": entry_id, key: value})


def set_part_spec(fabric: Fabric, component: int, label: str, key: str, value: object) -> Edit:
    """Return the edit that changes one spec of a component's part, for this design only."""
    part_id = fabric.part_ids[fabric.components.part[component]]
    return Edit(label, (_set_spec(fabric, "parts", part_id, key, value),))


def assume_specs(
    fabric: Fabric, section: Section, entry_id: str, label: str, specs: dict[str, float]
) -> Edit:
    """Return the edit that gives a catalog entry some specs, marked as estimates."""
    marked = tuple(
        dict.fromkeys((*(fabric.catalog.entry(section, entry_id).estimates or ()), *specs))
    )
    steps = (Put((section, entry_id, key), value) for key, value in specs.items())
    return Edit(label, (_set_spec(fabric, section, entry_id, "estimates", marked), *steps))


def assume_spec(fabric: Fabric, component: int, label: str, key: str, value: float) -> Edit:
    """Return the edit that gives a component's part a spec, marked as an estimate."""
    part_id = fabric.part_ids[fabric.components.part[component]]
    return assume_specs(fabric, "parts", part_id, label, {key: value})


def choose_media(fabric: Fabric, links: Ints) -> Edit:
    """Return the edit that puts links on `auto` where they are written, a step for each list."""
    specs = fabric.netlist.specs
    declared = np.flatnonzero(
        np.bincount(fabric.netlist.links.declared.take(fabric.links.row[links]))
    )
    lists: dict[KeyPath, list[Any]] = {}
    for spec in declared.tolist():
        path = specs.link_origins[spec].path
        if path[:-1] not in lists:
            lists[path[:-1]] = list(value_at(fabric.design, path[:-1]))
        written, index = lists[path[:-1]], int(path[-1])
        written[index] = written[index].model_copy(update={"medium": AUTO_MEDIUM})
    steps = tuple(Put(path, tuple(written)) for path, written in lists.items())
    return Edit("Choose the medium by length", steps)


def _free_items(solution: Solution) -> list[str]:
    """Return the ids of what is bought for nothing. A quote or a price list has priced the rest."""
    return [item.id for item in solution.cost.items if item.estimated and not item.unit_usd]


def _part_lacks(part_id: str, part: Part, what: Summed, solution: Solution) -> bool:
    if what == "power":
        return part.power_w is None and part.core_power_w is None
    return part.price_usd is None and part_id in _free_items(solution)


def _medium_lacks(medium_id: str, medium: Medium, what: Summed, solution: Solution) -> bool:
    if what == "power":
        is_stated = medium.power_w is not None or medium.power_w_by_port_Gbps
        return not is_stated and not is_bare_copper(medium)
    is_stated = medium.price_usd is not None or medium.price_usd_by_port_Gbps
    return not is_stated and any(own.startswith(medium_id) for own in _free_items(solution))


def _usual_spec(fabric: Fabric, solution: Solution, parts: Ints, what: Summed) -> Edit | None:
    """Return the edit that assumes the median of the catalog's parts of the same kind."""
    part, key = fabric.part_of(parts[0]), _KEYS[what]
    values = [
        getattr(other, key)
        for other in map(fabric.catalog.part, fabric.catalog.ids("parts"))
        if (other.kind, other.rack_units is None) == (part.kind, part.rack_units is None)
        and getattr(other, key)
    ]
    if not values:
        return None
    power = solution.power
    least = power.classes.lane_w.take(power.sample.like[parts]).max() if what == "power" else 0
    value = ceil(max(float(np.median(values)), least))
    label = f"Assume {_QUANTITIES[what](value, True)}, as is usual for its kind"
    return assume_spec(fabric, int(parts[0]), label, key, value)


def _usual_medium_spec(fabric: Fabric, links: Ints, what: Summed) -> Edit | None:
    """Return the edit that assumes what the medium has that `auto` would pick for the longest."""
    runs, like = fabric.runs.classes, fabric.runs.like.take(links)
    link = like[runs.signal_m.take(like).argmax()]
    build = runs.builds[runs.build[link]]
    media = usual_media(Catalog())
    usual = cheapest_that_reaches(fabric.design, build.demand, media, runs.signal_m[link])
    if usual.medium is None:
        return None
    read = end_power_w if what == "power" else link_price_usd
    value = round(read(usual.medium, build.demand.Gbps), 2)
    label = f"Assume {_QUANTITIES[what](value, True)}, as for {usual.medium_id}"
    return assume_specs(fabric, "media", build.medium_id or "", label, {_KEYS[what]: value})


def _lacking_margins(fabric: Fabric, solution: Solution, among: Among) -> Iterator[Unchecked]:
    """Yield the boxes around some components that are priced at their parts alone."""
    design, scope = fabric.design, fabric.netlist.instances.scope
    quoted = design.blocks, design.enclosure, design.price_usd, design.part_number, design.economics
    key = Content(fabric.parts_key, *quoted, design.name, fabric.runs.medium_ids)
    boxes = remember("boxes without margin", key, lambda: boxes_without_margin(fabric))
    if not len(boxes):
        return
    box_around = fabric.enclosing(np.isin(np.arange(len(scope)), boxes))
    is_covered = np.zeros(len(scope) + 1, bool)
    is_covered[box_around.take(fabric.components.instance[among()])] = True
    for rows in alike(boxes[is_covered[boxes]], scope):
        block = fabric.instance_scope(rows[0])
        path = (*scope_path(block), "enclosure")
        usd = round(_USUAL_MARGIN_SHARE * float(solution.cost.instance_usd[rows].max()))
        label = f"Assume {quantities.dollars(usd, True)}, a usual share of its parts"
        yield Unchecked(
            Ids(fabric.instance_id, rows) if block else ("enclosure",),
            f"{block or 'The design'} states no builder's margin, so it costs only its parts.",
            'Give its enclosure a "builder_margin_usd", or 0 if it has none, or quote the block.',
            Edit(label, (Put((*path, "builder_margin_usd"), usd),)),
            path,
        )


def _lacking(
    fabric: Fabric, solution: Solution, what: Summed, among: Among | None = None
) -> Iterator[Unchecked]:
    """Yield each part, medium and margin that adds nothing to a sum, among some components."""
    key, runs = _KEYS[what], fabric.runs
    marked = among or (lambda: np.ones(fabric.size, bool))
    lost = "its power and heat count as none" if what == "power" else "it counts as free"
    for index, (part_id, part) in enumerate(zip(fabric.part_ids, fabric.parts, strict=True)):
        if _part_lacks(part_id, part, what, solution):
            rows = np.flatnonzero((fabric.components.part == index) & marked())
            if len(rows):
                fix = f'Give "{part_id}" its "{key}", or 0 if it has none.'
                edit = _usual_spec(fabric, solution, rows, what)
                predicate = f"states no {what}, so {lost}"
                yield Unchecked.of(component_issue(fabric, rows, predicate, fix, edit))
    for index, (medium_id, medium) in enumerate(zip(runs.medium_ids, runs.media, strict=True)):
        if _medium_lacks(medium_id, medium, what, solution):
            rows = _ending_among(fabric, rows_in(runs, runs.classes.medium == index), among)
            if len(rows):
                fix = f'Give "{medium_id}" its "{key}", or 0 if it has none.'
                edit = _usual_medium_spec(fabric, rows, what)
                predicate = f"runs over {medium_id}, which states no {what}, so {lost}"
                yield Unchecked.of(link_issue(fabric, rows, predicate, fix, edit))
    if what == "price":
        yield from _lacking_margins(fabric, solution, marked)


def _ending_among(fabric: Fabric, links: Ints, among: Among | None) -> Ints:
    if among is None or not len(links):
        return links
    return links[among().take(fabric.links.a[links]) | among().take(fabric.links.b[links])]


@rule("no-power", "warning")
def no_power(fabric: Fabric, solution: Solution) -> Iterator[Unchecked]:
    """Lists as not checked each part or medium that states no power."""
    return _lacking(fabric, solution, "power")


@rule("no-price", "warning")
def no_price(fabric: Fabric, solution: Solution) -> Iterator[Unchecked]:
    """Lists as not checked each part or medium with no price, and each box with no builder's
    margin, unless a price list or a quote covers it.
    """
    return _lacking(fabric, solution, "price")


def unjudged_limit(
    fabric: Fabric,
    solution: Solution,
    what: Summed | None,
    limit: str,
    path: KeyPath,
    among: Among | None = None,
) -> Iterator[Unchecked]:
    """Yield a limit on a sum, if something among the components that it covers is left out."""
    if what is None:
        return
    among, runs = among and cache(among), fabric.runs
    gaps = list(_lacking(fabric, solution, what, among))
    if len(rows := _ending_among(fabric, rows_in(runs, runs.classes.medium == NONE), among)):
        fix = f'Give each link a medium, or "{AUTO_MEDIUM}".'
        gaps.append(Unchecked(Ids(fabric.link_id, rows), "", fix, choose_media(fabric, rows)))
    if gaps:
        where = [place for gap in gaps for place in gap.where[:MAX_LISTED_PLACES]]
        reason = f"{limit} is judged without the {what} of {listed([g.where[0] for g in gaps], 3)}."
        steps = tuple(step for gap in gaps if gap.edit for step in gap.edit.steps)
        edit = Edit(f"Estimate the missing {what}", steps) if steps else None
        yield Unchecked(where, reason, gaps[0].fix, edit, path)

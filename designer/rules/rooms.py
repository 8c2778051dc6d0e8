"""Budgets and supplies of a block, such as a chassis or a rack, and the limits of the hall."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from designer.fabric.arrays import Floats, Ints, greatest_by
from designer.fabric.fabric import Fabric
from designer.fabric.ids import Ids
from designer.fabric.physical.enclosures import with_descendants
from designer.model.design import scope_path
from designer.model.edits import Edit, KeyPath
from designer.model.units import counted, money_text, power_text, temperature_text
from designer.rules.registry import Issue, rule
from designer.solver.placement.changes import spread_frames
from designer.solver.placement.hall import HALL_LIMITS, hall_use
from designer.solver.power.boxes import supplier
from designer.solver.solution import Solution

ROUNDING = 1 + 1e-9
THE_DESIGN = "The design"
ONE_MACHINE_FIX = "It is one machine and is not split: give it a larger feed, or cap its chips."


def places_issue(
    name: Callable[[int], str],
    rows: Ints,
    predicate: str,
    fix: str,
    path: KeyPath,
    edit: Edit | None = None,
) -> Issue:
    """Word an issue about like boxes, racks or block instances, of which the first is told."""
    names = Ids(name, rows)
    others = f" The same goes for {counted(len(rows) - 1, 'other')}." if len(rows) > 1 else ""
    message = f"{names[0] or THE_DESIGN} {predicate}.{others}"
    return Issue(names, message, fix, path, edit)


def instances_issue(
    fabric: Fabric,
    instances: Ints,
    predicate: str,
    fix: str,
    path: KeyPath,
    edit: Edit | None = None,
) -> Issue:
    """Word an issue about like block instances."""
    return places_issue(fabric.instance_id, instances, predicate, fix, path, edit)


def worst_first(values: Floats, limits: Floats | float, among: Ints | None = None) -> Ints:
    """Return the rows whose value is over their limit, the furthest over first."""
    excess = values - limits - 1e-9 * np.abs(values)
    over = np.flatnonzero(excess > 0) if among is None else among[excess[among] > 0]
    return over[np.argsort(-excess[over].astype(np.float32), kind="stable")]


@dataclass(frozen=True)
class Budgeted:
    """A figure that a block or a rack can have a budget on."""

    key: str
    title: str
    text: Callable[[float | None], str]
    of_components: Callable[[Solution], Floats]

    @property
    def is_sum(self) -> bool:
        return self.key != "max_temperature_c"


BUDGETED = (
    Budgeted("max_lane_power_w", "a lane power", power_text, lambda f: f.power.component_lane_w),
    Budgeted("max_power_w", "a wall power", power_text, lambda f: f.power.component_wall_w),
    Budgeted(
        "max_temperature_c", "a hottest chip", temperature_text, lambda f: f.thermal.component_c
    ),
    Budgeted("max_cost_usd", "a capital cost", money_text, lambda f: f.cost.component_usd),
)


def _of_instances(fabric: Fabric, figures: Solution, budgeted: Budgeted, scope: int) -> Floats:
    around, scopes = fabric.components.instance, fabric.netlist.instances.scope
    if budgeted.key == "max_cost_usd":
        return figures.cost.instance_usd
    if budgeted.is_sum:
        own = np.bincount(around, budgeted.of_components(figures), len(scopes))
        return with_descendants(fabric, own.astype(float))
    return greatest_by(
        fabric.enclosing(scopes == scope)[around], budgeted.of_components(figures), len(scopes)
    )


@rule("budget-block", "error")
def block_budgets(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """An instance of a block, such as a chassis or a rack, is over one of the block's budgets."""
    scopes = fabric.netlist.instances.scope
    for number, (scope, block) in enumerate(
        zip(fabric.netlist.specs.scopes, fabric.blocks, strict=True)
    ):
        for budgeted in BUDGETED if scope is not None else ():
            if (limit := getattr(block.budgets, budgeted.key)) is None:
                continue
            values = _of_instances(fabric, figures, budgeted, number)
            over = worst_first(values, limit, np.flatnonzero(scopes == number))
            if len(over):
                predicate = (
                    f"has {budgeted.title} of {budgeted.text(values[over[0]])}, and the budget of "
                    f'block "{scope}" is {budgeted.text(limit)}'
                )
                fix, edit = f"Change what is in the block, or its {budgeted.key}.", None
                if budgeted.key == "max_power_w" and fabric.housing.is_frame[over[0]]:
                    edit = spread_frames(fabric, int(over[0]))
                    fix = "Spread its boxes over more racks." if edit else ONE_MACHINE_FIX
                path = (*scope_path(scope), "budgets", budgeted.key)
                yield instances_issue(fabric, over, predicate, fix, path, edit)


def _supply_issues(fabric: Fabric, figures: Solution, past_all: bool) -> Iterator[Issue]:
    scopes, enclosures = fabric.netlist.instances.scope, fabric.housing.enclosures
    fitted = {number: own.supplies for number, own in enumerate(enclosures) if own.supplies}
    if not fitted:
        return
    by_source = np.bincount(supplier(fabric) + 1, figures.power.box_supplied_w, len(scopes) + 1)
    load_w = by_source[1:].astype(float)
    for number, supplies in fitted.items():
        all_w = supplies.count * supplies.each_w
        own = np.flatnonzero((scopes == number) & ((load_w > all_w * ROUNDING) == past_all))
        over = worst_first(load_w, supplies.usable_w, own)
        if len(over):
            spares = "" if past_all else f" with {supplies.redundancy} redundancy"
            predicate = (
                f"needs {power_text(load_w[over[0]])} from {supplies.count} × "
                f"{power_text(supplies.each_w)} of supplies, which give "
                f"{power_text(all_w if past_all else supplies.usable_w)}{spares}"
            )
            path = (*scope_path(fabric.netlist.specs.scopes[number]), "enclosure", "supplies")
            yield instances_issue(
                fabric, over, predicate, "Fit more or larger supplies, or cap its chips.", path
            )


@rule("supplies-overloaded", "error")
def overloaded_supplies(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """An enclosure draws more at peak than all of its supplies together give."""
    return _supply_issues(fabric, figures, past_all=True)


@rule("supplies-not-redundant", "warning")
def supplies_without_spares(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """An enclosure needs its spare supplies at peak, so its stated redundancy does not hold."""
    return _supply_issues(fabric, figures, past_all=False)


@rule("hall-over-limit", "error")
def hall_limits(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """The design needs more power, cooling or rack positions than `site.hall` has."""
    for key, used in hall_use(fabric, figures.power).items():
        limit, (title, text) = getattr(fabric.design.site.hall, key), HALL_LIMITS[key]
        if limit is not None and used > limit * ROUNDING:
            message = f"The design needs {text(used)} of {title}, and the hall has {text(limit)}."
            fix = 'Make it smaller (the "hall" command says how many GPUs fit), or raise the limit.'
            yield Issue((), message, fix, ("site", "hall", key))

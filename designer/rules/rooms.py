"""Budgets and supplies of a block, such as a chassis or a rack, and the limits of the hall."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.enclosures import with_descendants
from designer.fabric.tables import Ids
from designer.graph.arrays import Bools, Floats, Ints, greatest_by
from designer.metrics.budgets import cell_against
from designer.metrics.metric import Metric, limited_by_blocks
from designer.model.design import scope_path
from designer.model.edits import Edit, KeyPath
from designer.model.quantities import mark_estimate, watts
from designer.model.units import counted, power_text
from designer.rules.missing import unjudged_limit
from designer.rules.registry import Issue, Unchecked, rule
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


def worst_first(values: Floats, limits: Floats | float, among: Ints | None = None) -> Ints:
    """Return the rows whose value is over their limit, the furthest over first."""
    excess = values - limits - 1e-9 * np.abs(values)
    over = np.flatnonzero(excess > 0) if among is None else among[excess[among] > 0]
    return over[np.argsort(-excess[over].astype(np.float32), kind="stable")] if len(over) else over


def over_budget_text(metric: Metric, solution: Solution, value: float, limit: float) -> str:
    """Word the value that a block or a rack has, as sure as that of the whole design."""
    cell = cell_against(metric, replace(metric.measure(solution), value=value), limit)
    return f"has a {metric.title.lower()} of {cell}"


def _of_instances(fabric: Fabric, metric: Metric, values: Floats, scope: int) -> Floats:
    around, scopes = fabric.components.instance, fabric.netlist.instances.scope
    if metric.adds_up:
        return with_descendants(
            fabric.netlist.instances.parent, np.bincount(around, values, len(scopes)).astype(float)
        )
    return greatest_by(fabric.enclosing(scopes == scope)[around], values, len(scopes))


def _inside_block(fabric: Fabric, scope: int) -> Bools:
    is_inside: Bools = fabric.enclosing(fabric.netlist.instances.scope == scope) != NONE
    return is_inside.take(fabric.components.instance)


@rule("budget-block", "error")
def block_budgets(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """An instance of a block, such as a chassis or a rack, is over one of the block's budgets."""
    scopes, limited = fabric.netlist.instances.scope, limited_by_blocks()
    for number, scope in enumerate(fabric.netlist.specs.scopes):
        for metric, budget, by_component in limited if scope is not None else ():
            if (limit := getattr(fabric.design.block(scope).budgets, budget.key, None)) is None:
                continue
            key, result = budget.key, metric.result_in(solution)
            if budget.by_instance:
                values = budget.by_instance(result)
            else:
                values = _of_instances(fabric, metric, by_component(result), number)
            over = worst_first(values, limit, np.flatnonzero(scopes == number))
            path = (*scope_path(scope), "budgets", key)
            if not len(over):
                inside = partial(_inside_block, fabric, number)
                subject = f'The {key} of block "{scope}"'
                yield from unjudged_limit(fabric, solution, budget.rests_on, subject, path, inside)
            else:
                has = over_budget_text(metric, solution, values[over[0]], limit)
                predicate = f'{has}, and the budget of block "{scope}" is {metric.quantity(limit)}'
                fix, edit = f"Change what is in the block, or its {key}.", None
                if key == "max_power_w" and fabric.enclosures.is_frame[over[0]]:
                    from designer.solver.placement.changes import spread_frames

                    edit = spread_frames(fabric, int(over[0]))
                    fix = "Spread its boxes over more racks." if edit else ONE_MACHINE_FIX
                yield places_issue(fabric.instance_id, over, predicate, fix, path, edit)


def _supply_issues(fabric: Fabric, solution: Solution, past_all: bool) -> Iterator[Issue]:
    scopes, specs = fabric.netlist.instances.scope, fabric.enclosures.specs
    fitted = {number: own.supplies for number, own in enumerate(specs) if own.supplies}
    if not fitted:
        return
    by_source = np.bincount(supplier(fabric) + 1, solution.power.box_supplied_w, len(scopes) + 1)
    load_w = by_source[1:].astype(float)
    for number, supplies in fitted.items():
        all_w = supplies.count * supplies.each_w
        if load_w.max() <= supplies.usable_w:
            continue
        own = np.flatnonzero((scopes == number) & ((load_w > all_w * ROUNDING) == past_all))
        over = worst_first(load_w, supplies.usable_w, own)
        if len(over):
            spares = "" if past_all else f" with {supplies.redundancy} redundancy"
            load = mark_estimate(power_text(load_w[over[0]]), solution.power.estimated)
            predicate = (
                f"needs {load} from {supplies.count} × "
                f"{power_text(supplies.each_w)} of supplies, which give "
                f"{power_text(all_w if past_all else supplies.usable_w)}{spares}"
            )
            path = (*scope_path(fabric.netlist.specs.scopes[number]), "enclosure", "supplies")
            fix = "Fit more or larger supplies, or cap its chips."
            yield places_issue(fabric.instance_id, over, predicate, fix, path)


@rule("supplies-overloaded", "error")
def overloaded_supplies(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """An enclosure draws more at peak than all of its supplies together give."""
    yield from _supply_issues(fabric, solution, past_all=True)
    if any(enclosure.supplies for enclosure in fabric.enclosures.specs):
        among = partial(_on_supplies, fabric)
        yield from unjudged_limit(fabric, solution, "power", "The load on the supplies", (), among)


def _on_supplies(fabric: Fabric) -> Bools:
    is_fed: Bools = fabric.enclosures.provider(lambda enclosure: bool(enclosure.supplies)) != NONE
    return is_fed.take(fabric.enclosures.box)


@rule("supplies-not-redundant", "warning")
def supplies_without_spares(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """An enclosure needs its spare supplies at peak, so its stated redundancy does not hold."""
    return _supply_issues(fabric, solution, past_all=False)


@rule("hall-over-limit", "error")
def hall_limits(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """The design needs more power, cooling or rack positions than `site.hall` has."""
    for key, used in hall_use(fabric, solution.power).items():
        limit, (title, text) = getattr(fabric.design.site.hall, key), HALL_LIMITS[key]
        if limit is not None and used > limit * ROUNDING:
            needed = mark_estimate(str(text(used)), text is watts and solution.power.estimated)
            message = f"The design needs {needed} of {title}, and the hall has {text(limit)}."
            fix = 'Make it smaller (the "hall" command says how many GPUs fit), or raise the limit.'
            yield Issue((), message, fix, ("site", "hall", key))
        elif limit is not None and text is watts:
            subject = f"The hall's limit on {title}"
            yield from unjudged_limit(fabric, solution, "power", subject, ("site", "hall", key))

"""Rules about the workloads that a design holds. A design with none pays nothing for them."""

from collections.abc import Iterator
from math import isfinite
from typing import TYPE_CHECKING

from designer.fabric.fabric import Fabric
from designer.model.edits import Drop, Edit
from designer.model.errors import InputError
from designer.model.quantities import mark_estimate
from designer.model.units import number_text
from designer.rules.missing import unjudged_limit
from designer.rules.registry import Issue, Unchecked, rule
from designer.solver.solution import Solution

if TYPE_CHECKING:
    from designer.solver.workloads.result import Estimate


@rule("workload-cannot-run", "error")
def workloads_that_cannot_run(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A saved workload needs more GPUs than the design has, or paths that it lacks, or its
    settings contradict each other."""
    for name, outcome in _estimates(solution).items():
        path = ("workloads", name)
        if isinstance(outcome, InputError):
            cause = f"{outcome.place}: {outcome.cause}" if outcome.place else outcome.cause
            yield Issue((), f'Workload "{name}" cannot run: {cause}', outcome.fix, path)
        elif not all(isfinite(row.time_us) for row in outcome.traffic):
            message = f'Workload "{name}" cannot run: some of its GPUs have no path between them.'
            yield Issue((), message, "Link them, or make the job smaller.", path)


@rule("workload-memory", "error")
def workloads_that_do_not_fit(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A saved workload needs more memory than its GPUs have."""
    for name, outcome in _estimates(solution).items():
        if not isinstance(outcome, InputError) and outcome.memory and not outcome.fits:
            message = (
                f'Workload "{name}" needs an estimated {number_text(outcome.memory_GB)} GB on a '
                f"GPU that has {number_text(outcome.memory.capacity_GB)} GB."
            )
            fix = "Shard it further or make its batch smaller; `workload --search` finds what fits."
            yield Issue((), message, fix, ("workloads", name))


@rule("workload-overloaded", "warning")
def overloaded_workloads(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A saved serving job's requests arrive faster than it can finish them."""
    for name, outcome in _estimates(solution).items():
        # Imported here, so that a design with no workload never loads their solver.
        from designer.solver.workloads.result import InferenceEstimate

        if isinstance(outcome, InferenceEstimate) and outcome.overloaded and outcome.tokens_per_s:
            most = mark_estimate(number_text(outcome.max_requests_per_s))
            message = (
                f'Workload "{name}" finishes at most {most} requests a second, fewer than '
                "arrive, so its queue grows without end."
            )
            fix = "Give it more replicas; `workload --search` finds how many."
            yield Issue((), message, fix, ("workloads", name, "requests_per_s"))


@rule("budget-workload", "error")
def broken_workload_budgets(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A saved workload's estimate breaks one of its budgets."""
    for name, outcome in _estimates(solution).items():
        if isinstance(outcome, InputError):
            continue
        yield from _unjudged_budgets(fabric, solution, name, outcome)
        budgets = fabric.design.workloads[name].budgets
        for key, value, limit in budgets.broken_by(outcome):
            limits = budgets.limits_of(key)
            estimate = mark_estimate(number_text(value, 4))
            side = "under" if limits.is_minimum else "over"
            message = (
                f'Workload "{name}" has a {limits.metric} of {estimate}, '
                f"{side} its budget of {number_text(limit, 4)}."
            )
            fix = "Try `workload --search`, improve the design, or relax the budget."
            yield Issue((), message, fix, ("workloads", name, "budgets", key))


def _unjudged_budgets(
    fabric: Fabric, solution: Solution, name: str, outcome: "Estimate"
) -> Iterator[Unchecked]:
    budgets = fabric.design.workloads[name].budgets
    for key, limit in budgets:
        if limit is None:
            continue
        limits, path = budgets.limits_of(key), ("workloads", name, "budgets", key)
        if (value := getattr(outcome, limits.metric, None)) is None:
            reason = f'Workload "{name}" has no {limits.metric}, so its {key} is not judged.'
            edit = Edit("Remove the budget", (Drop(path),))
            yield Unchecked((), reason, "Remove the budget.", edit, path)
        elif not limits.is_broken(value, limit):
            for what in limits.rests_on:
                subject = f'The {key} of workload "{name}"'
                yield from unjudged_limit(fabric, solution, what, subject, path)


def _estimates(solution: Solution) -> "dict[str, Estimate | InputError]":
    return solution.extras["workloads"] or {}

"""Different jobs at once, on links that they share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.result import CollectiveEstimate
from designer.solver.collectives.timing import TimeModel


def project_together(jobs: Sequence[tuple[CollectivePlan, int]]) -> tuple[CollectiveEstimate, ...]:
    """Return the projection of each (plan, size) when all start together, on one fabric.

    Definition: jobs share each link equally while they use it. So on a link a job waits for its
    own bytes and, of every other job's, for as many as its own or all, whichever is fewer.
    Each keeps the algorithm that it would pick alone, since NCCL does not see its neighbours.
    """
    busy = {
        number: plan.busy_us(plan.best_schedule(size)) * size
        for number, (plan, size) in enumerate(jobs)
        if plan.candidates
    }
    results = []
    for number, (plan, size) in enumerate(jobs):
        if number not in busy:
            results.append(plan.project(size))
            continue
        shared = np.sum([np.minimum(busy[number], other) for other in busy.values()], axis=0) / size
        is_chosen = np.arange(len(plan.candidates)) == plan.best_candidate(size)
        slowed = plan.tier_terms(shared)
        terms = plan.model.terms._replace(**{k: np.full(len(is_chosen), slowed[k]) for k in slowed})
        curve = TimeModel(terms, plan.model.factors).curve(plan.constants)
        curve = curve._replace(fixed_us=np.where(is_chosen, curve.fixed_us, np.inf))
        result = plan.describe(size, terms, curve, plan.busiest_by_tier(shared))
        factor = (result.time_us or 0) / plan.time_us(size)
        note = f"The other jobs make it take {factor:.2f} times as long as alone."
        note += " No published run shares its links." if len(busy) > 1 else ""
        measured = result.measured and len(busy) == 1
        explanation = (*result.explanation, note)
        results.append(replace(result, runners_up=(), measured=measured, explanation=explanation))
    return tuple(results)

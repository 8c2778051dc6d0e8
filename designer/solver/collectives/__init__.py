"""Collective times, projected from the graph."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints
from designer.model.cache import remember
from designer.model.quantities import number
from designer.solver.collectives.algorithms import find_algorithm
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.copies import CopyMatrix, copies_between
from designer.solver.collectives.kinds import COLLECTIVES, GATHERS, PROTOCOLS, known_name
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranks import GroupsLike, as_groups
from designer.solver.collectives.result import CollectiveEstimate
from designer.solver.collectives.routes.inside import IslandTooLargeError
from designer.solver.collectives.timing import TimeModel

_DEFAULT_COLLECTIVES = ("all_reduce", "all_to_all")
_DEFAULT_SIZES_BYTES = (2**16, 2**30)
# A plan holds a few arrays over the links, so fewer are kept for a larger fabric.
_LINKS_KEPT = 1 << 20
MATRIX_GPUS = 128


def _prepared(fabric: Fabric) -> tuple[RoutingContext, dict[tuple[object, ...], CollectivePlan]]:
    return remember("plans", fabric, lambda: (RoutingContext(fabric), {}), keep=2)


def plan_collective(
    fabric: Fabric,
    collective: str,
    groups: GroupsLike = None,
    algorithm: str | None = None,
    protocol: str | None = None,
) -> CollectivePlan:
    """Route a collective on all GPUs, on one group of ranks, or on several that run together."""
    collective = known_name(collective, COLLECTIVES, "collective")
    algorithm = None if algorithm is None else find_algorithm(algorithm).name
    protocol = None if protocol is None else known_name(protocol, PROTOCOLS, "protocol")
    chosen, (context, plans) = as_groups(fabric, groups), _prepared(fabric)
    key = collective, chosen.key, algorithm, protocol
    # All-gather and reduce-scatter put the same loads on the links, and come in pairs.
    mirrors = (plans.get((other, *key[1:])) for other in GATHERS if collective in GATHERS)
    mirror = next(filter(None, mirrors), None)
    plan = plans.pop(key, None) or (mirror and mirror.renamed(collective))
    plan = plan or CollectivePlan(context, collective, chosen, algorithm, protocol)
    while plans and len(plans) * max(len(fabric.links.a), 4096) > _LINKS_KEPT:
        del plans[next(iter(plans))]
    plans[key] = plan
    return plan


def copy_matrix(fabric: Fabric, ranks: Ints | Sequence[int] | None = None) -> CopyMatrix:
    """Return the path and copy rate between each two of some GPUs; by default the first 128."""
    chosen = np.arange(min(len(fabric.gpus), MATRIX_GPUS)) if ranks is None else ranks
    if len(chosen):
        as_groups(fabric, chosen)
    return copies_between(_prepared(fabric)[0], np.asarray(chosen, np.int64))


def default_collectives(fabric: Fabric) -> tuple[CollectiveEstimate, ...]:
    """Return all-reduce and all-to-all over all GPUs, at a small size and a large one."""
    if len(fabric.gpus) < 2:
        return ()
    context, groups = RoutingContext(fabric), as_groups(fabric, None)
    plans = (CollectivePlan(context, collective, groups) for collective in _DEFAULT_COLLECTIVES)
    try:
        return tuple(plan.project(size) for plan in plans for size in _DEFAULT_SIZES_BYTES)
    except IslandTooLargeError as error:
        cause = (error.cause[0].upper() + error.cause[1:],)
        pairs = product(_DEFAULT_COLLECTIVES, _DEFAULT_SIZES_BYTES)
        return tuple(
            CollectiveEstimate(*pair, len(fabric.gpus), explanation=cause) for pair in pairs
        )


def project_together(jobs: Sequence[tuple[CollectivePlan, int]]) -> tuple[CollectiveEstimate, ...]:
    """Return the projection of each (plan, size) when all start together, on one fabric.

    Definition: jobs share each link equally while they use it. So on a link a job waits for its
    own bytes and, of every other job's, for as many as its own or all, whichever is fewer.
    Each keeps the algorithm that it would pick alone, since NCCL does not see its neighbours.
    """
    busy = {
        job: plan.busy_us(plan.best_schedule(size)) * size
        for job, (plan, size) in enumerate(jobs)
        if plan.candidates
    }
    results = []
    for job, (plan, size) in enumerate(jobs):
        if job not in busy:
            results.append(plan.project(size))
            continue
        shared = np.sum([np.minimum(busy[job], other) for other in busy.values()], axis=0) / size
        is_chosen = np.arange(len(plan.candidates)) == plan.best_candidate(size)
        slowed = plan.tier_terms(shared)
        terms = plan.model.terms._replace(**{k: np.full(len(is_chosen), slowed[k]) for k in slowed})
        curve = TimeModel(terms, plan.model.factors).curve(plan.constants)
        curve = curve._replace(fixed_us=np.where(is_chosen, curve.fixed_us, np.inf))
        result = plan.describe(size, terms, curve, plan.busiest_by_tier(shared))
        factor = (result.time_us or 0) / plan.time_us(size)
        note = (
            f"The other jobs make it take {number(factor, estimated=True)} times as long as alone."
        )
        note += " No published run shares its links." if len(busy) > 1 else ""
        measured = result.measured and len(busy) == 1
        explanation = (*result.explanation, note)
        results.append(replace(result, runners_up=(), measured=measured, explanation=explanation))
    return tuple(results)

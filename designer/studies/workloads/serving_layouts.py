"""The ways to lay out a serving job, and their times at any size and load.

Method: one worker of each pool is routed, and more are taken to run as it does. That ranks
thousands of layouts at once; those that may win are then routed whole.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints
from designer.model.progress import report_progress
from designer.model.workload import Inference, WorkloadBudgets
from designer.solver.workloads.choices import Choices, divisors, require
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.serving.choices import plan_serving, variants
from designer.solver.workloads.serving.estimate import serving_constants
from designer.solver.workloads.serving.plan import ServingPlan
from designer.solver.workloads.serving.queues import ServingTimes, serving_times
from designer.solver.workloads.serving.work import ServingWork, serving_work
from designer.studies.search import pareto_front

LAYOUT_KEYS = (
    *("gpus", "tp", "pp", "ep", "attention_dp", "replicas"),
    *("prefill_replicas", "prefill_tp", "prefill_attention_dp", "prefill_ep"),
)
OTHER_SEARCHED_KEYS = ("batch", "concurrency", "requests_per_s", "draft_tokens", "overlap")
# Four to each doubling, to 4,096.
BATCHES = np.unique(np.round(2 ** (np.arange(12 * 4 + 1) / 4))).astype(int)
_FIRST_TOKEN_LIMITS = ("max_ttft_ms", "max_ttft_p99_ms")
_PIPELINES = (1, 2, 4, 8)
_WIDEST_TP_BESIDE_DP = 8
# Longer than this, a time stands for a missing path.
_NEVER_S = 1e9


@dataclass(frozen=True, eq=False)
class ServingLayout:
    """A plan, and the work of one that differs from it at most in its numbers of workers."""

    plan: ServingPlan
    work: ServingWork

    @property
    def is_routed(self) -> bool:
        """Whether the work is that of the plan's own GPUs."""
        routed = (self.work.decode.replicas[0], self.work.prefill.replicas[0])
        return routed == (self.plan.replicas, self.plan.prefill_replicas or self.plan.replicas)

    def with_workers(self, decoding: int, prefilling: int) -> "ServingLayout":
        replicas = decoding * self.plan.attention_dp
        prefill_replicas = prefilling * self.plan.prefill_attention_dp
        plan = replace(self.plan, replicas=replicas, prefill_replicas=prefill_replicas)
        return ServingLayout(plan, self.work)


class ServingSpace:
    """A job on a machine, and the GPUs that a search may give it."""

    def __init__(self, machine: Machine, job: Inference) -> None:
        cause, fix = "prefill alone has no speed for each user to search.", 'Leave out "phase".'
        require(job.phase != "prefill", "phase", cause, fix)
        self.machine = machine
        self.gpus = len(machine.first(job.gpus or machine.size))
        self.job = job.model_copy(update=dict.fromkeys((*LAYOUT_KEYS, *OTHER_SEARCHED_KEYS)))
        keys = {"gpus": 1, "offload": None, "requests_per_s": job.requests_per_s}
        single = self.job.model_copy(update=keys)
        plan = plan_serving(machine, single, Choices(single))
        self.base = replace(
            plan,
            device=machine.device(self.gpus, job, Choices(job), plan.weights.precision),
            expert_dispatch=job.expert_dispatch or "per-island",
        )
        self.constants = serving_constants(job, self.base)
        keys_of_limits = ["max_tpot_ms", *(() if job.phase == "decode" else _FIRST_TOKEN_LIMITS)]
        self.limits = WorkloadBudgets(**{key: getattr(job.budgets, key) for key in keys_of_limits})

    def most_batch(self, room: Floats) -> Ints:
        """Return the requests that fill as much of a replica's room as an engine does."""
        batch: Ints = np.maximum(room * self.constants["cache_share"], 1).astype(int)
        return batch

    def routed(self, plan: ServingPlan) -> ServingLayout:
        return ServingLayout(plan, serving_work(self.machine, plan))

    def most_workers(self, plan: ServingPlan) -> int:
        """Return how many can decode, without any that a domain's edge would cut in two."""
        whole = len(self.machine.whole_groups(self.machine.ranks, plan.worker_gpus))
        return min(whole or self.gpus, self.gpus) // (plan.worker_gpus * plan.pp)


class Layouts:
    """Layouts that are timed together. Arrays have them on their last axis."""

    def __init__(self, space: ServingSpace, layouts: Sequence[ServingLayout]) -> None:
        self.space, plans = space, [layout.plan for layout in layouts]
        self.work = ServingWork.stack([layout.work for layout in layouts])
        self.gpus: Ints = np.array([plan.gpus for plan in plans])
        self.workers: Ints = np.array([p.replicas // p.attention_dp for p in plans])
        self.prefill_workers: Ints = np.array(
            [p.prefill_replicas // p.prefill_attention_dp for p in plans]
        )
        self.most_batch: Ints = np.minimum(space.most_batch(self.work.room), BATCHES[-1])

    def at_batch(self, batch: Ints) -> ServingTimes:
        """Return the times in a closed loop, with `batch` requests on each replica."""
        work = self._sized(self.workers, self.prefill_workers)
        none = np.zeros(1)
        work = replace(
            work, concurrency=batch * work.decode.replicas, requests_per_s=none, may_queue=none
        )
        return serving_times(work, self.space.constants)

    def at_rate(self, requests_per_s: Floats, workers: Ints, prefill_workers: Ints) -> ServingTimes:
        """Return the times under arrivals at a rate, with these numbers of workers."""
        work, one = self._sized(workers, prefill_workers), np.ones(1)
        work = replace(work, concurrency=one, requests_per_s=requests_per_s, may_queue=one)
        return serving_times(work, self.space.constants)

    def keep_limits(self, times: ServingTimes) -> Bools:
        is_quick = is_within(times.token_s, self.space.limits.max_tpot_ms)
        kept: Bools = is_quick & self.start_in_time(times) & ~times.is_overloaded
        return kept

    def start_in_time(self, times: ServingTimes) -> Bools:
        limits = self.space.limits
        is_prompt = is_within(times.first_token_s, limits.max_ttft_ms)
        return is_prompt & is_within(times.tail_first_token_s, limits.max_ttft_p99_ms)

    def _sized(self, workers: Ints, prefill_workers: Ints) -> ServingWork:
        decode, prefill = self.work.decode, self.work.prefill
        prefilling = np.where(self.work.is_apart, prefill_workers, workers)
        return replace(
            self.work,
            decode=replace(decode, replicas=workers * decode.attention_dp),
            prefill=replace(prefill, replicas=prefilling * prefill.attention_dp),
        )


def is_within(seconds: Floats, limit_ms: float | None) -> Bools:
    return seconds <= (_NEVER_S if limit_ms is None else limit_ms / 1e3)


def last_holding(holds: Callable[[Ints], Bools], good: Ints, bad: Ints) -> Ints:
    """Bisect every row at once, from `good` towards `bad`. Neither end is tested."""
    while (is_open := np.abs(bad - good) > 1).any():
        middle = np.where(is_open, (good + bad) // 2, np.maximum(good, 1))
        is_good = holds(middle)
        good = np.where(is_open & is_good, middle, good)
        bad = np.where(is_open & ~is_good, middle, bad)
    return good


def on_front(speeds: Floats, yields: Floats) -> Ints:
    """Return the points that no other beats on both, slowest first. Of a tie, the first stays."""
    front = pareto_front(-speeds, -yields, margin=1e-9)[::-1]
    return np.compress(yields[front] > 0, front)


def unit_layouts(space: ServingSpace) -> list[ServingLayout]:
    """Return the layouts, each with one worker in each of its pools.

    They leave an engine its reserve of memory if any can, and otherwise just fit.
    """
    workers = [*_workers(space, ServingPlan.leaves_reserve)] or [*_workers(space, ServingPlan.fits)]
    joint = _routed(space, "serving workers", workers)
    if not joint or space.base.phase != "both":
        return joint
    prefillers = {pp: _prefillers(space, joint, pp) for pp in {own.plan.pp for own in joint}}
    pairs = [
        replace(
            decoder,
            prefill_replicas=prefiller.replicas,
            prefill_tp=prefiller.tp,
            prefill_attention_dp=prefiller.attention_dp,
            prefill_ep=prefiller.ep,
        )
        for decoder in _decoders(space, joint)
        for prefiller in prefillers[decoder.pp]
        if decoder.gpus + prefiller.gpus <= space.gpus
    ]
    return joint + _routed(space, "serving pools", [plan for plan in pairs if plan.fits()])


def _routed(space: ServingSpace, step: str, plans: list[ServingPlan]) -> list[ServingLayout]:
    layouts = []
    for done, plan in enumerate(plans):
        report_progress(step, done / len(plans))
        layouts.append(space.routed(plan))
    return layouts


def _workers(space: ServingSpace, fits: Callable[[ServingPlan], bool]) -> Iterator[ServingPlan]:
    """Yield each worker that fits, with each draft length and overlap."""
    base, job, domain = space.base, space.job, space.machine.domain_size
    model = base.model
    offered = ["none", "mtp"] if model.mtp_layers else ["none"]
    ways = [job.speculative] if job.speculative else offered
    widths = {*divisors(max(model.experts, 1)), *divisors(domain), 2 * domain}
    spreads = sorted(ep for ep in widths if ep <= model.experts)
    degrees = []
    for tp in divisors(model.heads):
        if tp <= 2 * max(domain, 4):
            degrees += [(tp, ep) for ep in sorted({1, tp}) if ep <= max(model.experts, 1)]
        if tp <= _WIDEST_TP_BESIDE_DP:
            degrees += [(tp, ep) for ep in spreads if ep > tp and ep % tp == 0]
    for (tp, ep), way in product(degrees, ways):
        together, drafts = max(1, ep // tp), int(way == "mtp")
        plan = replace(base, tp=tp, ep=ep, attention_dp=together, draft_tokens=drafts)
        plan = replace(plan, replicas=together, prefill_tp=tp, may_queue=True)
        staged = (replace(plan, pp=pp) for pp in _PIPELINES if pp <= model.layers)
        fitting = [own for own in staged if own.gpus <= space.gpus and fits(own)]
        # Wide experts already spread the weights, so they take a pipeline only in order to fit.
        for own in fitting[: 1 if together > 1 else None]:
            yield from variants(space.machine, job.model_copy(update={"speculative": way}), own)


def _decoders(space: ServingSpace, joint: list[ServingLayout]) -> list[ServingPlan]:
    """Return the workers that, decoding alone, reach the front of all that are no larger."""
    table = Layouts(space, joint)
    table.work = replace(table.work, has_prefill=np.zeros(1))
    times = table.at_batch(np.minimum(BATCHES[:, None], table.most_batch))
    speeds, yields = 1 / times.token_s, times.requests_per_s / table.gpus
    kept: set[int] = set()
    for gpus in np.unique(table.gpus):
        rows = np.flatnonzero(table.gpus <= gpus)
        front = on_front(speeds[:, rows].ravel(), yields[:, rows].ravel())
        kept |= set(rows[front % len(rows)].tolist())
    return [joint[row].plan for row in sorted(kept)]


def _prefillers(space: ServingSpace, joint: list[ServingLayout], pp: int) -> list[ServingPlan]:
    """Return the workers that prefill most for each GPU: of the smallest, of the small, and of all.

    If some take under half of the first token's limit, only those count.
    """
    # A pair takes its drafts and overlap from the worker that decodes.
    shapes = groupby(joint, lambda own: (own.plan.pp, own.plan.tp, own.plan.ep))
    layouts = [next(group) for (stages, _, _), group in shapes if stages == pp]
    table = Layouts(space, layouts)
    times = table.at_batch(np.ones(1, int))
    is_quick = is_within(2 * times.prefill_s, space.limits.max_ttft_ms)
    is_quick &= is_within(2 * times.prefill_s, space.limits.max_ttft_p99_ms)
    is_quick |= times.prefill_s == times.prefill_s.min()
    yields, fewest = times.max_prefill_per_s / table.gpus, table.gpus[is_quick].min()
    sizes = (fewest, max(fewest, space.gpus // 4), space.gpus - 1)
    rows = {int(np.argmax(yields * (is_quick & (table.gpus <= gpus)))) for gpus in sizes}
    return [layouts[row].plan for row in sorted(rows)]

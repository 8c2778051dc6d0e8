"""A plan: one collective on some groups, routed once and then timed at any size."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from designer.graph.arrays import Content, Floats
from designer.model.cache import remember
from designer.model.progress import report_progress
from designer.model.tuning import LinkTuning, PartTuning
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.algorithms import ALGORITHMS, collective_constants
from designer.solver.collectives.candidates import (
    Candidate,
    find_supported,
    list_candidates,
    offered_for,
    schedule_of,
)
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.constants import values_for
from designer.solver.collectives.contention import Contention, OfferedLoad, contend
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.gating import Gating
from designer.solver.collectives.kinds import bus_factor
from designer.solver.collectives.ranges import Coverage, coverage_of
from designer.solver.collectives.ranks import Groups
from designer.solver.collectives.result import (
    CollectiveEstimate,
    RunnerUp,
    explain,
    explain_routes,
)
from designer.solver.collectives.routes.inside import NoPathError
from designer.solver.collectives.terms import (
    step_terms,
    tier_terms,
    transfer,
    unlucky_time_us,
)
from designer.solver.collectives.timing import Terms, TimeCurve, TimeModel

Sizes = Sequence[float] | Floats

_RUNNERS_UP = 3


class CollectivePlan:
    """One collective on some groups that run together. Times are those of the slowest group.

    Definition: the least time, over the algorithms and protocols that may be used, of the
    steps' latency and the transfer over the busiest link.
    Method: each algorithm's flows are routed once; a size then costs one formula.
    Cost: linear in the links, plus routing between the classes of leaves.
    """

    def __init__(
        self,
        context: RoutingContext,
        collective: str,
        groups: Groups,
        algorithm: str | None = None,
        protocol: str | None = None,
        tenants: Sequence[OfferedLoad] = (),
        gating: Gating | None = None,
    ) -> None:
        """`algorithm` may name several, with commas between them."""
        self.gating = gating or Gating()
        self.tenants = tenants
        self.context, self.collective, self.groups = context, collective, groups
        self.fabric = context.fabric
        self.ranks = int(groups.sizes.max(initial=1))
        self.reachable = True
        if self.fabric.tiers.groups > 1:
            joined = self.fabric.tiers.group[self.fabric.gpus[groups.ranks]]
            self.reachable = bool((joined == joined[groups.next]).all())
        self.candidates: list[Candidate] = []
        """There are none if nothing is sent, or nothing can be."""
        self.alternatives: list[CollectivePlan] = []
        """The same on other routes. Times, ranges and loads are those of the quickest."""
        self.shortest: CollectivePlan | None = None
        """The plan on all the links' shortest paths, if this is not it. It gives the bound."""
        self.basic_algorithm = offered_for(collective)[0]
        """The one that runs on anything."""
        self._contended: dict[Schedule, Contention] = {}
        if self.reachable and self.ranks > 1:
            report_progress(f"routing {collective}")
            try:
                self.candidates = list_candidates(self.communicator, algorithm, protocol)
            except NoPathError:
                self.reachable = False

    def renamed(self, collective: str) -> "CollectivePlan | None":
        """Return this plan as that of a collective with the same flows, if it has no others."""
        if offered_for(self.collective) != offered_for(collective):
            return None
        other = copy(self)
        other.collective = collective
        other.alternatives = [own.renamed(collective) or own for own in self.alternatives]
        return other

    def quickest_at(self, size_bytes: float) -> "CollectivePlan":
        """Return this plan, or the alternative that beats it at a size."""
        if not self.alternatives:
            return self
        return min(self, *self.alternatives, key=lambda own: own.own_time_us(size_bytes))

    def own_time_us(self, size_bytes: float) -> float:
        """Return the time on this plan's routes, whatever its alternatives take."""
        return float(self.curve.time_us(size_bytes).min())

    @cached_property
    def communicator(self) -> Communicator:
        return Communicator(self.context, self.collective, self.groups, self.gating)

    @cached_property
    def algorithms(self) -> tuple[str, ...]:
        """The algorithms that this hardware can run."""
        return (
            tuple(own.name for own in find_supported(self.communicator)) if self.candidates else ()
        )

    def schedule_of(self, algorithm: Algorithm) -> Schedule:
        return schedule_of(self.communicator, algorithm)

    @property
    def coverage(self) -> Coverage:
        """The kind of system that this is, and where it goes beyond the published runs."""
        return self._coverages[self.candidates[0].algorithm.runs]

    @cached_property
    def _coverages(self) -> dict[str, Coverage]:
        schedule = self.candidates[0].schedule
        found = self.contention(schedule)
        return {
            runs: coverage_of(self.communicator, schedule.outer, found, *self.tunings, runs)
            for runs in {own.algorithm.runs for own in self.candidates}
        }

    def _coverage_with(self, algorithm: Algorithm) -> Coverage:
        coverage = self._coverages[algorithm.runs]
        if algorithm.is_calibrated:
            return coverage
        return Coverage(coverage.kind, (*coverage.departures, f"the algorithm {algorithm.name}"))

    @cached_property
    def tunings(self) -> tuple[list[PartTuning], list[LinkTuning]]:
        context = self.context
        parts, types = context.entries_in_use(self.groups, self.candidates[0].schedule.sampled)
        return [context.gpu_tunings[p] for p in parts], [context.link_tunings[t] for t in types]

    @cached_property
    def constants(self) -> dict[str, float]:
        key = Content(*self.tunings, [*ALGORITHMS.values()])
        return remember("constants", key, lambda: values_for(collective_constants(), *self.tunings))

    def contention(self, schedule: Schedule) -> Contention:
        """Return the time for which one byte of size keeps each link busy."""
        if schedule not in self._contended:
            own = OfferedLoad(self.context, self.communicator.network, schedule)
            self._contended[schedule] = contend(own, self.tenants)
        return self._contended[schedule]

    def offered_load(self, size_bytes: float, is_endless: bool = False) -> OfferedLoad:
        """Return the traffic of the quickest candidate at a size, as other jobs meet it."""
        if (quickest := self.quickest_at(size_bytes)) is not self:
            return quickest.offered_load(size_bytes, is_endless)
        best = self.best_candidate(size_bytes)
        return OfferedLoad(
            self.context,
            self.communicator.network,
            self.candidates[best].schedule,
            np.inf if is_endless else size_bytes,
            float(self.curve.kernel_us[best]),
        )

    @cached_property
    def model(self) -> TimeModel:
        """One entry for each of `candidates`."""
        schedules = [own.schedule for own in self.candidates]
        shared = {
            schedule: tier_terms(self.constants, self.contention(schedule))
            | step_terms(self.communicator, schedule, self.ranks, self._least_latency_us)
            for schedule in dict.fromkeys(schedules)
        }
        rows = [
            shared[schedule] | {"is_ll": protocol == "ll", "is_ll128": protocol == "ll128"}
            for schedule, protocol, _ in self.candidates
        ]
        terms = Terms(*np.array([[row[key] for row in rows] for key in Terms._fields], float))
        for schedule, _, algorithm in self.candidates:
            # A plugin's factors are tried alone, so that a failure names it.
            if ALGORITHMS.plugin_of(algorithm.name):
                with ALGORITHMS.blaming(algorithm.name):
                    TimeModel(terms, [schedule.factors] * len(rows)).curve(self.constants)
        return TimeModel(terms, [schedule.factors for schedule in schedules])

    @cached_property
    def curve(self) -> TimeCurve:
        return self.model.curve(self.constants)

    @cached_property
    def _least_latency_us(self) -> float:
        return self.context.cuts.latency_us(self.collective, self.groups)

    @cached_property
    def _least_us_per_byte(self) -> float:
        if self.shortest is not None:
            return self.shortest._least_us_per_byte
        loads = self.schedule_of(self.basic_algorithm).sampled
        gating = self.communicator.gating
        return self.context.cuts.us_per_byte(self.collective, self.groups, loads, gating)

    def times_us(self, sizes_bytes: Sizes) -> Floats:
        """Return the time at each size; inf where there is no path."""
        sizes = np.asarray(sizes_bytes, float)
        if not self.candidates:
            return np.full(sizes.shape, 0.0 if self.reachable else np.inf)
        times: Floats = self.curve.time_us(sizes[..., None]).min(axis=-1)
        for other in self.alternatives:
            times = np.minimum(times, other.times_us(sizes))
        return times

    def time_us(self, size_bytes: float) -> float:
        return float(self.times_us([size_bytes])[0])

    def busbw_GBps(self, size_bytes: float) -> float | None:
        """Return what `project` gives, without the work of its bound and its explanation."""
        if not self.candidates:
            return None
        algbw_GBps = size_bytes / self.time_us(size_bytes) / 1000
        return algbw_GBps * bus_factor(self.collective, float(self.ranks))

    def bounds_us(self, sizes_bytes: Sizes) -> Floats:
        """Return the lower bound for any algorithm at each size."""
        if not self.candidates:
            return self.times_us(sizes_bytes)
        sizes: Floats = np.asarray(sizes_bytes, float)
        return np.maximum(self._least_us_per_byte * sizes, self._least_latency_us)

    def range_us(self, sizes_bytes: Sizes) -> tuple[Floats, Floats]:
        """Return the times between which four measurements in five fell, on systems like this."""
        times = self.times_us(sizes_bytes)
        if not self.candidates:
            return times, times
        sizes = np.asarray(sizes_bytes, float)
        best = self.curve.time_us(sizes[..., None]).argmin(axis=-1)
        factors = np.array(
            [self._coverage_with(own.algorithm).factors(sizes) for own in self.candidates]
        )
        low, high = np.take_along_axis(factors, best[None, None], axis=0)[0]
        low, high = times * low, np.maximum(times * high, self._plain_library_us(sizes))
        for other in self.alternatives:
            low, high = np.where(other.times_us(sizes) == times, other.range_us(sizes), (low, high))
        return np.maximum(low, self.bounds_us(sizes_bytes)), high

    def _plain_library_us(self, sizes_bytes: float | Floats) -> Floats:
        """Return the time without special kernels, which an unmeasured GPU may lack; else 0."""
        sizes = np.asarray(sizes_bytes, float)
        is_plain = [not own.algorithm.runs for own in self.candidates]
        if not any(is_plain) or all(tuning.measured for tuning in self.tunings[0]):
            return np.zeros(sizes.shape)
        times: Floats = self.curve.time_us(sizes[..., None])[..., is_plain].min(axis=-1)
        return times

    def best_candidate(self, size_bytes: float) -> int:
        """Return the index of the quickest of `candidates`."""
        return int(self.curve.time_us(size_bytes).argmin())

    def best_schedule(self, size_bytes: float) -> Schedule:
        return self.candidates[self.best_candidate(size_bytes)].schedule

    def link_bytes(self, size_bytes: float) -> Floats:
        """Return, for each link, the bytes that go from `a` to `b` and back."""
        return self.fabric.graph.bytes_by_link(self.edge_bytes(size_bytes))

    def edge_bytes(self, size_bytes: float) -> Floats:
        """Return the same for each edge of the forwarding graph."""
        if not self.candidates:
            return np.zeros((len(self.fabric.graph.a), 2))
        return self.quickest_at(size_bytes).best_schedule(size_bytes).loads.T * size_bytes

    def link_load(self, size_bytes: float) -> Floats:
        """Return, for each link, the share of the time for which its busier direction is busy."""
        if not self.candidates:
            return np.zeros(len(self.fabric.links.a))
        plan = self.quickest_at(size_bytes)
        busy = plan.contention(plan.best_schedule(size_bytes)).by_edge()
        return self.fabric.graph.load_by_link(busy * size_bytes / self.time_us(size_bytes))

    def project(self, size_bytes: int) -> CollectiveEstimate:
        """Return the time at one size, with all that explains it."""
        if not self.reachable:
            cause = ("Some of these GPUs have no path between them.",)
            return CollectiveEstimate(self.collective, size_bytes, self.ranks, explanation=cause)
        if not self.candidates:
            cause = ("One rank has nothing to send.",)
            return CollectiveEstimate(
                self.collective, size_bytes, 1, 0.0, bound_us=0.0, explanation=cause
            )
        if (quickest := self.quickest_at(size_bytes)) is not self:
            return quickest.project(size_bytes)
        result = self._describe(size_bytes, self.model, self.curve)
        if self.shortest is None or not self.shortest.candidates:
            return result
        return explain_routes(result, self.context, self.shortest.own_time_us(size_bytes))

    def project_beside(self, size_bytes: int, others: Sequence[OfferedLoad]) -> CollectiveEstimate:
        """As `project`, when other jobs start with it. NCCL does not see them as it chooses."""
        if (quickest := self.quickest_at(size_bytes)) is not self:
            return quickest.project_beside(size_bytes, others)
        shared = contend(self.offered_load(size_bytes), [*self.tenants, *others])
        is_chosen = np.arange(len(self.candidates)) == self.best_candidate(size_bytes)
        slowed = tier_terms(self.constants, shared)
        terms = self.model.terms._replace(**{k: np.full(len(is_chosen), slowed[k]) for k in slowed})
        model = TimeModel(terms, self.model.factors)
        curve = model.curve(self.constants)
        curve = curve._replace(fixed_us=np.where(is_chosen, curve.fixed_us, np.inf))
        return self._describe(size_bytes, model, curve, shared)

    def _describe(
        self, size_bytes: int, model: TimeModel, curve: TimeCurve, causes: Contention | None = None
    ) -> CollectiveEstimate:
        """Describe the best candidate by a curve: the plan's own, unless other jobs slow it."""
        times = curve.time_us(size_bytes).tolist()
        order = sorted(range(len(times)), key=times.__getitem__)
        best, *others = (
            RunnerUp(self.candidates[i].algorithm.name, self.candidates[i].protocol, times[i])
            for i in order[: 1 + _RUNNERS_UP]
        )
        transfer_us, limit, tier = transfer(
            self.constants, size_bytes, model.terms, curve, order[0]
        )
        bound_us = float(self.bounds_us([size_bytes])[0])
        schedule, _, algorithm = self.candidates[order[0]]
        causes, coverage = causes or self.contention(schedule), self._coverage_with(algorithm)
        low, high = coverage.factors(size_bytes)
        algbw_GBps = size_bytes / best.time_us / 1000
        tail_us = unlucky_time_us(model, self.constants, size_bytes, causes.tail_us, order[0])
        link = causes.busiest(tier)
        result = CollectiveEstimate(
            self.collective,
            size_bytes,
            self.ranks,
            time_us=best.time_us,
            algbw_GBps=algbw_GBps,
            busbw_GBps=algbw_GBps * bus_factor(self.collective, float(self.ranks)),
            bound_us=bound_us,
            algorithm=best.algorithm,
            bottleneck=self.context.edge_id(link),
            protocol=best.protocol,
            latency_us=best.time_us - transfer_us,
            transfer_us=transfer_us,
            limit=limit if 2 * transfer_us >= best.time_us else "latency",
            low_us=max(best.time_us * float(low), bound_us),
            high_us=max(best.time_us * float(high), float(self._plain_library_us(size_bytes))),
            tail_us=max(best.time_us, tail_us),
            measured=not coverage.beyond(size_bytes),
            groups=len(self.groups.sizes),
            runners_up=tuple(others),
        )
        return explain(result, self.context, schedule, link, coverage, causes, self.gating)

"""Scores the model and two simpler ones on published runs, each publisher left out of its fit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from designer.graph.arrays import Bools, Floats
from designer.model.progress import report_progress
from designer.solver.collectives import plan_collective
from designer.solver.collectives.algorithms import collective_constants
from designer.solver.collectives.constants import shared_constants
from designer.solver.collectives.kinds import EXCHANGES
from designer.solver.collectives.nccl_model import NcclModel
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranges import band_of
from designer.solver.collectives.timing import PCIE_CONSTANTS
from designer.studies.calibration.collective_fit import CollectiveFit
from designer.studies.calibration.published import Run

BAND_NAMES = ("under 1 MiB", "1 to 256 MiB", "from 256 MiB")

# A publisher with fewer points than this in a table's row counts for less in the fit.
_FULL_SAY_POINTS = 12


@dataclass(frozen=True)
class Score:
    """Errors as shares: the mean over a publisher's points, then the mean over publishers."""

    name: str
    publishers: int
    points: int
    left_out: float
    """With each publisher left out of its own fit."""
    shipped: float
    """With the catalog's constants, which were fitted to all of these runs."""
    nccl_formulas: float
    textbook_ring: float
    between_publishers: float | None
    """One publisher's times taken as a projection of another's, where both ran the same thing."""


@dataclass(frozen=True)
class Accuracy:
    """The error tables."""

    overall: tuple[Score, ...]
    by_system: tuple[Score, ...]
    by_collective: tuple[Score, ...]
    by_size: tuple[Score, ...]


class Trial:
    """Published runs as flat arrays, one entry for each point."""

    stiffness = 3e-4

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        names = self.fitted_names()
        constants = {name: own for name, own in collective_constants().items() if name in names}
        self.points = CollectiveFit(runs, constants)
        self.measured_us, self.sizes_bytes = self.points.measured_us, self.points.sizes_bytes
        self.run = self.points.run
        _, publisher_of_run = np.unique([run.publisher for run in runs], return_inverse=True)
        self.publisher = publisher_of_run[self.run]
        self.spans_nodes = np.array([run.spans_nodes for run in runs])[self.run]
        self.band = band_of(self.sizes_bytes)

    def fitted_names(self) -> set[str]:
        """Return the constants that these runs fit. The rest keep their shipped values."""
        return self.names_of_algorithms() | (shared_constants().keys() - set(PCIE_CONSTANTS))

    def names_of_algorithms(self) -> set[str]:
        used = {own.algorithm for run in self.runs for own in run.plan.candidates}
        return {name for algorithm in used for name in algorithm.constants}

    def headlines(self) -> dict[str, Bools]:
        return {
            f"{where}, {sizes}": (self.spans_nodes == spans) & (self.band >= band)
            for where, spans in (("one node", False), ("across nodes", True))
            for sizes, band in ((BAND_NAMES[-1], 2), ("all sizes", 0))
        }

    @cached_property
    def weights(self) -> Floats:
        """Each point's weight in a fit: its share of the headline errors."""
        weights = np.zeros(len(self.run))
        for chosen in self.headlines().values():
            points = np.bincount(self.publisher, chosen)[self.publisher]
            weights += chosen / np.sqrt(
                np.maximum(points, 1) * np.maximum(points, _FULL_SAY_POINTS)
            )
        return weights

    @cached_property
    def left_out_us(self) -> Floats:
        """Each point as projected by a fit, from the priors, that never saw its publisher."""
        times, publishers = np.zeros(len(self.run)), int(self.publisher.max()) + 1
        for publisher in range(publishers):
            report_progress("leaving out each publisher", publisher / publishers)
            own = self.publisher == publisher
            times[own] = self.points.times_us(self.points.fitter.values(self.fit(~own)))[own]
        return times

    def fit(self, chosen: Bools | bool = True) -> Floats:
        """Return the fitter's shifts for some of the points."""
        return self.points.fit(self.weights * chosen, self.stiffness)

    @cached_property
    def _other_times(self) -> list[Floats]:
        predictors = (lambda plan, sizes: plan.times_us(sizes), nccl_formulas_us, textbook_ring_us)
        return [np.concatenate([f(r.plan, r.sizes_bytes) for r in self.runs]) for f in predictors]

    @cached_property
    def _disagreement(self) -> Floats:
        """For each point, the mean error of other publishers' times for it; NaN if none has one."""
        alike = defaultdict(list)
        for point, (run, size) in enumerate(zip(self.run.tolist(), self.sizes_bytes, strict=True)):
            alike[self.runs[run].setup, size].append(point)
        total, count = np.zeros((2, len(self.run)))
        for points in alike.values():
            for own, other in permutations(points, 2):
                if self.publisher[own] != self.publisher[other]:
                    total[own] += abs(self.measured_us[other] / self.measured_us[own] - 1)
                    count[own] += 1
        mean: Floats = total / np.where(count, count, np.nan)
        return mean

    def _mean(self, errors: Floats, chosen: Bools) -> float:
        points = np.bincount(self.publisher[chosen])
        sums = np.bincount(self.publisher[chosen], errors[chosen])
        return float((sums[points > 0] / points[points > 0]).mean())

    def error(self, times_us: Floats, chosen: Bools) -> float:
        return self._mean(np.abs(times_us / self.measured_us - 1), chosen)

    def scores(self, rows: Mapping[str, Bools]) -> tuple[Score, ...]:
        scores = []
        for name, chosen in rows.items():
            if chosen.any():
                ours, shipped, nccl, ring = (
                    self.error(t, chosen) for t in (self.left_out_us, *self._other_times)
                )
                shared = chosen & ~np.isnan(self._disagreement)
                spread = self._mean(self._disagreement, shared) if shared.any() else None
                counts = len(np.unique(self.publisher[chosen])), int(chosen.sum())
                scores.append(Score(name, *counts, ours, shipped, nccl, ring, spread))
        return tuple(scores)

    def _by(self, labels: Sequence[str]) -> dict[str, Bools]:
        of_point = np.array(labels)[self.run]
        return {label: of_point == label for label in sorted(set(labels))}

    def accuracy(self) -> Accuracy:
        """Return the errors overall, by system, by collective and by size."""
        by_size = {
            f"{where}, {name}": (self.spans_nodes == spans) & (self.band == band)
            for where, spans in (("one node", False), ("across nodes", True))
            for band, name in enumerate(BAND_NAMES)
        }
        return Accuracy(
            self.scores(self.headlines()),
            self.scores(self._by([run.system for run in self.runs])),
            self.scores(self._by([run.plan.collective for run in self.runs])),
            self.scores(by_size),
        )


def _nominal_GBps(plan: CollectivePlan) -> tuple[float, float]:
    """Return the algorithm bandwidth of the basic schedule, inside nodes and between them."""
    loads = plan.schedule_of(plan.basic_algorithm).loads.max(axis=0)
    busy = loads / np.maximum(plan.fabric.graph.capacity_GBps, 1e-300)
    scale_up, host, network = (
        busy[plan.fabric.graph.tier == own].max(initial=1e-12) for own in range(3)
    )
    return 1 / scale_up, 1 / max(host, network)


def textbook_ring_us(plan: CollectivePlan, sizes_bytes: Floats) -> Floats:
    """Return 8 µs, 1 µs for each step, and the transfer at nominal rates."""
    steps = {"all_reduce": 2 * (plan.ranks - 1), "sendrecv": 1}.get(plan.collective, plan.ranks - 1)
    return 8 + steps + sizes_bytes / (1000 * min(_nominal_GBps(plan)))


def nccl_formulas_us(plan: CollectivePlan, sizes_bytes: Floats) -> Floats:
    """Return the least time by NCCL's own cost model; what NCCL lacks counts as the basic one."""
    if plan.collective in EXCHANGES:
        plan = plan_collective(plan.fabric, "all_to_all", plan.groups.ranks)
    generation = plan.tunings[0][0].generation
    model = NcclModel(plan.communicator, generation, _nominal_GBps(plan), sizes_bytes)
    formulas = {
        own.algorithm.nccl_cost or plan.basic_algorithm.nccl_cost for own in plan.candidates
    }
    costs = [cost for formula in formulas if formula for cost in formula(model)]
    least: Floats = np.min([us + sizes_bytes / (1000 * GBps) for us, GBps in costs], axis=0)
    return least

"""Fits the serving model to published runs, and scores it with each system left out.

Each run's traffic is routed once. A fit then times all runs, under all its trials, in one call.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from designer.graph.arrays import Bools, Floats
from designer.model.progress import report_progress
from designer.model.storage import json_text
from designer.model.tuning import Constant, Constants
from designer.solver.workloads.regimes import Regime
from designer.solver.workloads.serving.queues import serving_times
from designer.solver.workloads.serving.regimes import regime_of
from designer.solver.workloads.serving.work import ServingWork
from designer.solver.workloads.serving_constants import (
    serving_calibration,
    serving_calibration_path,
)
from designer.studies.calibration.constants_files import rounded, write_resource
from designer.studies.calibration.fitting import Fitter
from designer.studies.calibration.serving_runs import METRICS, ServingRun
from designer.studies.calibration.workload_fit import student_loss

# How far, in logarithms, a run is expected to lie from the model, for each of `METRICS`.
_SPREADS = np.array([[0.12], [0.16], [0.6]])
# Runs of one series share their errors, so each counts for less than a run of its own would.
_WEIGHT = 0.4
_BY_ARCHITECTURE = "parts"


@dataclass(frozen=True)
class ServingScore:
    """Mean errors over some runs, with each system left out of its own fit."""

    name: str
    runs: int
    tpot: float | None
    throughput: float | None
    ttft_within_twofold: float | None
    """The share of first-token times that are within a factor of two."""
    shipped_tpot: float | None
    shipped_throughput: float | None
    not_fitting: int
    """Runs that are said not to fit in memory, though they ran."""


class ServingTrial:
    """The runs, and estimate over measurement for each, by metric."""

    def __init__(self, runs: Sequence[ServingRun]) -> None:
        self.runs = runs
        self.constants: Mapping[str, Constant] = serving_calibration().constants
        self.scored: Bools = np.array([run.is_scored for run in runs])
        self._work = ServingWork.stack([run.work for run in runs])
        self._measured = np.array([run.measured for run in runs]).T
        self._kinds: dict[str | None, list[str]] = {
            _BY_ARCHITECTURE: [run.plan.device.architecture for run in runs],
            None: [run.job.engine or "" for run in runs],
        }

    def ratios(self, values: Constants) -> Floats:
        """Return a row for each of `METRICS` and a column for each run, for each trial."""
        times = serving_times(self._work, values)
        found = np.broadcast_arrays(times.token_s, times.requests_per_s, times.first_token_s)
        ratios: Floats = np.stack(found, axis=-2) / self._measured
        return ratios

    def _by_run(self, value_of: Callable[[str, str], float]) -> Constants:
        return {
            name: np.array([value_of(name, kind) for kind in self._kinds[constant.section]])
            for name, constant in self.constants.items()
        }

    @cached_property
    def shipped(self) -> Floats:
        own = [
            serving_calibration().values(*kinds)
            for kinds in zip(*self._kinds.values(), strict=True)
        ]
        return self.ratios({name: np.array([run[name] for run in own]) for name in self.constants})

    def fit(self, used: Bools) -> Callable[[str, str], float]:
        """Fit to some runs. The result gives a constant's value on an architecture or an engine."""
        metric, run = np.nonzero(np.isfinite(self._measured) & used)
        count = int(run.max()) + 1
        kinds = {
            section: np.where(used, own, "")[:count].tolist()
            for section, own in self._kinds.items()
        }
        fitter = Fitter(self.constants, run.tolist(), kinds)

        def errors_near(trials: Sequence[Constants]) -> Floats:
            values: dict[str, Any] = {name: own.value for name, own in self.constants.items()}
            for name in fitter.constants:
                rows = np.array([np.atleast_1d(trial[name]) for trial in trials])
                spare = len(self.runs) - count if rows.shape[1] > 1 else 0
                values[name] = np.pad(rows, ((0, 0), (0, spare)), "edge")
            errors: Floats = (np.log(self.ratios(values)) / _SPREADS)[:, metric, run]
            return errors

        shifts = fitter.fit(
            lambda values: errors_near([values])[0],
            lambda errors: _WEIGHT * student_loss(errors),
            errors_near,
        )

        def value_of(name: str, kind: str) -> float:
            is_free = name in fitter.constants
            return fitter.value(shifts, name, kind) if is_free else self.constants[name].value

        return value_of

    @cached_property
    def left_out(self) -> Floats:
        systems = np.array([run.job.system for run in self.runs])
        ratios = np.full(self._measured.shape, np.nan)
        for done, system in enumerate(names := np.unique(systems)):
            report_progress("fitting the serving model", done / len(names))
            own = systems == system
            if (others := self.scored & ~own).any():
                ratios[:, own] = self.ratios(self._by_run(self.fit(others)))[:, own]
        return ratios

    def scores(self) -> tuple[ServingScore, ...]:
        """Return the errors of the scored runs by file, regime and system, then of the others."""
        groups = {
            **self._groups(lambda run: run.file),
            **self._groups(lambda run: regime_of(run.plan)),
            **self._groups(lambda run: run.job.system or ""),
            "not scored": np.flatnonzero(~self.scored).tolist(),
        }
        return tuple(self._score(name, own) for name, own in groups.items() if own)

    def _groups(self, name_of: Callable[[ServingRun], str]) -> dict[str, list[int]]:
        groups = defaultdict(list)
        for index in np.flatnonzero(self.scored).tolist():
            groups[name_of(self.runs[index])].append(index)
        return dict(sorted(groups.items()))

    def _score(self, name: str, own: list[int]) -> ServingScore:
        def error(ratios: Floats) -> float | None:
            known = ratios[own][np.isfinite(ratios[own])]
            return float(np.abs(known - 1).mean()) if len(known) else None

        tpot, throughput, ttft = self.left_out
        first = ttft[own][np.isfinite(ttft[own])]
        return ServingScore(
            name=name,
            runs=len(own),
            tpot=error(tpot),
            throughput=error(throughput),
            ttft_within_twofold=float((abs(np.log2(first)) <= 1).mean()) if len(first) else None,
            shipped_tpot=error(self.shipped[0]),
            shipped_throughput=error(self.shipped[1]),
            not_fitting=sum(not self.runs[n].plan.fits() for n in own),
        )

    def write_constants(self, resources: Path) -> None:
        """Write the constants fitted to all scored runs, and what answers quote of their errors."""
        data, value_of = json.loads(serving_calibration_path().read_bytes()), self.fit(self.scored)
        for name, entry in data["constants"].items():
            entry["value"] = rounded(value_of(name, ""))
        for key, section in (("by_architecture", _BY_ARCHITECTURE), ("by_engine", None)):
            varying = [
                n for n, c in self.constants.items() if c.generation_spread and c.section == section
            ]
            kinds = sorted(set(np.array(self._kinds[section])[self.scored].tolist()) - {""})
            data[key] = {kind: {n: rounded(value_of(n, kind)) for n in varying} for kind in kinds}
        regimes = self._groups(lambda run: regime_of(run.plan))
        data["regimes"] = {
            metric: self._regimes(regimes, ratios)
            for metric, ratios in zip(METRICS, self.left_out, strict=True)
        }
        plans = {name: [self.runs[n].plan for n in own] for name, own in regimes.items()}
        data["longest"] = {name: max(p.full_len for p in own) for name, own in plans.items()}
        data["widest"] = {name: max(p.worker_gpus for p in own) for name, own in plans.items()}
        write_resource(serving_calibration_path(), resources, json_text(data))

    def _regimes(self, groups: dict[str, list[int]], ratios: Floats) -> dict[str, object]:
        known = {name: [n for n in own if np.isfinite(ratios[n])] for name, own in groups.items()}
        return {
            name: Regime.of(
                (ratios[own] - 1).tolist(), [self.runs[n].job.publisher or "" for n in own]
            ).model_dump()
            for name, own in known.items()
            if own
        }

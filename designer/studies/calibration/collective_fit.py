"""Measured collectives as a problem for the fitter."""

from collections.abc import Mapping, Sequence

import numpy as np

from designer.graph.arrays import Floats, Ints, distinct
from designer.model.tuning import Constant, Constants
from designer.solver.collectives.timing import Terms, TimeCurve, TimeModel
from designer.studies.calibration.fitting import Fitter
from designer.studies.calibration.published import Run

# Errors well below the first count as squares; those far above the second, as faults, for less.
_SMALL_ERROR, _GROSS_ERROR = 0.02, 0.4


class CollectiveFit:
    """The points of some runs, one run after another, timed at any constants.

    Each run's plan gives its terms once; a trial only evaluates the formula, for all together.
    """

    def __init__(self, runs: Sequence[Run], constants: Mapping[str, Constant]) -> None:
        models = [run.plan.model for run in runs]
        self._terms = np.hstack([np.array(model.terms) for model in models])
        self._factors = [own for model in models for own in model.factors]
        counts = np.array([len(model.factors) for model in models])
        self._run_of_candidate = np.repeat(np.arange(len(runs)), counts)
        self.run = np.repeat(np.arange(len(runs)), [len(run.sizes_bytes) for run in runs])
        self.sizes_bytes = np.concatenate([run.sizes_bytes for run in runs])
        self.measured_us = np.concatenate([run.measured_us for run in runs])
        # Every point gets as many candidates as the run with the most, by repeating its last.
        padded = np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        self._candidates = ((np.cumsum(counts) - counts)[:, None] + padded)[self.run]
        self._shipped = {
            name: np.array([run.plan.constants[name] for run in runs])
            for name in runs[0].plan.constants
        }
        gpus, networks = zip(*map(_generations, runs), strict=True)
        publishers = [run.publisher for run in runs]
        self.fitter = Fitter(
            constants, self.run.tolist(), {"parts": gpus, "link_types": networks}, publishers
        )

    def fit(self, weights: Floats, stiffness: float) -> Floats:
        """Return the fitter's shifts. `stiffness` weighs the priors against the mean error."""
        scale = 2 * weights / weights.sum() / stiffness

        def loss(errors: Floats) -> Floats:
            excess = errors**2 / (np.hypot(errors, _SMALL_ERROR) + _SMALL_ERROR)
            cost: Floats = scale * _GROSS_ERROR * np.log1p(excess / (_GROSS_ERROR + _SMALL_ERROR))
            return cost

        return self.fitter.fit(
            lambda values: self.times_us(values) / self.measured_us - 1, loss, self._errors_near
        )

    def times_us(self, values: Constants) -> Floats:
        """Return each point's projection."""
        least: Floats = self._times_us([values], self._candidates)[0].min(axis=1)
        return least

    def _errors_near(self, trials: Sequence[Constants]) -> Floats:
        """A nudge does not change which candidate is quickest, so time only that one."""
        quickest = self._times_us(trials[:1], self._candidates)[0].argmin(axis=1, keepdims=True)
        best = np.take_along_axis(self._candidates, quickest, axis=1)
        return self._times_us(trials, best)[..., 0] / self.measured_us - 1

    def _times_us(self, trials: Sequence[Constants], candidates: Ints) -> Floats:
        """Return times by trial, point and candidate. The formula runs once for all the trials."""
        used, place = distinct(candidates.ravel())
        place, run = place.reshape(candidates.shape), self._run_of_candidate[used]
        constants = {}
        for name, shipped in self._shipped.items():
            by_run = np.array([trial.get(name, shipped) for trial in trials])
            constants[name] = by_run[:, run] if by_run.ndim > 1 else by_run[:, None]
        model = TimeModel(Terms(*self._terms[:, used]), [self._factors[row] for row in used])
        curve = TimeCurve(*(part.take(place, axis=-1) for part in model.curve(constants)))
        return curve.time_us(self.sizes_bytes[:, None])


def _generations(run: Run) -> tuple[str, str]:
    """Return the generation of a run's GPUs, and of its slowest network if it has one."""
    gpus, networks = run.plan.tunings
    slowest = max(networks, key=lambda tuning: tuning.step_us or 0, default=None)
    return gpus[0].generation or "unnamed", (slowest.generation or "unnamed") if slowest else ""

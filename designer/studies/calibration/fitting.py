"""Fits the constants of the time formulas to measured runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from designer.fabric.arrays import Floats, Ints
from designer.solver.collectives.constants import GPU_CONSTANTS
from designer.solver.collectives.timing import Terms, TimeCurve, curve_of
from designer.studies.calibration.published import Run

_NUDGE = 1e-4
_ROUNDS = 25
# Reweighted steps fall short of the least absolute error, so each goes a little further.
_OVERSHOOT = 1.5
_SETTLED = 1e-3
# Errors well below the first count as squares; those far above the second, as faults, for less.
_SMALL_ERROR, _GROSS_ERROR = 0.02, 0.4
_AT_MOST_ONE = ("_efficiency", "_share")


@dataclass(frozen=True)
class Prior:
    """What is believed of a constant beforehand. Spreads are in natural logarithms."""

    value: float
    shared_spread: float
    """How far it may move for all generations together."""
    own_spread: float = 0.0
    """How far one generation may stray from the rest."""
    by_generation: Mapping[str, float] | None = None
    site_spread: float = 0.0
    """How far one publisher's machine may stray. That is fitted, and then thrown away, so that a
    badly tuned cluster does not bend the constants of its hardware."""


@dataclass(frozen=True)
class _Unknown:
    name: str
    spread: float
    applies: list[bool]
    """By run."""
    generation: str | None = None
    is_of_one_site: bool = False


def _unknowns_of(
    name: str, prior: Prior, generations: list[str], publishers: list[str]
) -> Iterator[_Unknown]:
    yield _Unknown(name, prior.shared_spread, [True] * len(generations))
    for own in sorted(set(generations) - {""}) if prior.own_spread else ():
        yield _Unknown(name, prior.own_spread, [used == own for used in generations], own)
    sites = {site for site, used in zip(publishers, generations, strict=True) if used}
    for own in sorted(sites) if prior.site_spread else ():
        applies = [site == own for site in publishers]
        yield _Unknown(name, prior.site_spread, applies, is_of_one_site=True)


def generation_of(run: Run, constant: str) -> str:
    """Return the generation whose value of a constant a run uses; "" if it is the library's."""
    gpus, networks = run.plan.tunings
    if constant in GPU_CONSTANTS:
        return gpus[0].generation or "unnamed"
    if not constant.startswith("network_") or not networks:
        return ""
    return max(networks, key=lambda tuning: tuning.step_us or 0).generation or "unnamed"


class Fitter:
    """Finds the constants with the least weighted error, held near their priors.

    Method: Levenberg-Marquardt on reweighted relative errors, in the constants' logarithms. Each
    run's plan gives its terms once; a trial only evaluates the formulas, for all runs together.
    """

    def __init__(self, runs: Sequence[Run], priors: Mapping[str, Prior], stiffness: float) -> None:
        self._priors, self._stiffness = priors, stiffness
        ways = np.array([len(run.plan.candidates) for run in runs])
        self._terms = Terms(*np.hstack([np.array(run.plan.terms) for run in runs]))
        self._run_of_way = np.repeat(np.arange(len(runs)), ways)
        self._run_of_point = np.repeat(np.arange(len(runs)), [len(r.sizes_bytes) for r in runs])
        self.sizes_bytes = np.concatenate([run.sizes_bytes for run in runs])
        self.measured_us = np.concatenate([run.measured_us for run in runs])
        # Every point gets as many ways as the run with the most, by repeating its last.
        padded = np.minimum(np.arange(ways.max()), ways[:, None] - 1)
        self._ways_of_point = ((np.cumsum(ways) - ways)[:, None] + padded)[self._run_of_point]
        self._fixed = {
            name: np.array([run.plan.constants[name] for run in runs])[self._run_of_way]
            for name in runs[0].plan.constants
        }
        generations = {name: [generation_of(run, name) for run in runs] for name in priors}
        publishers = [run.publisher for run in runs]
        self._unknowns = [
            unknown
            for name, prior in priors.items()
            for unknown in _unknowns_of(name, prior, generations[name], publishers)
        ]
        self._spreads = np.array([unknown.spread for unknown in self._unknowns])
        self._applies = np.array([unknown.applies for unknown in self._unknowns])
        self._is_kept = np.array([not unknown.is_of_one_site for unknown in self._unknowns])
        self._rows = {n: np.flatnonzero([u.name == n for u in self._unknowns]) for n in priors}
        self._starts = {n: np.array([self._start(n, g) for g in generations[n]]) for n in priors}

    def _start(self, name: str, generation: str) -> float:
        prior = self._priors[name]
        return (prior.by_generation or {}).get(generation, prior.value)

    def value(self, shifts: Floats, name: str, generation: str = "") -> float:
        """Return a constant as a fit has it, also for a generation that no run used."""
        rows = [
            row for row in self._rows[name] if self._unknowns[row].generation in (None, generation)
        ]
        return float(limited(name, self._start(name, generation) * np.exp(shifts[rows].sum())))

    def _constants(self, shifts: Floats) -> dict[str, Floats]:
        moved = {
            name: self._starts[name] * np.exp(shifts[rows] @ self._applies[rows])
            for name, rows in self._rows.items()
        }
        return self._fixed | {n: limited(n, value)[self._run_of_way] for n, value in moved.items()}

    def _times_us(self, constants: Mapping[str, Floats], ways: Ints, sizes: Floats) -> Floats:
        return TimeCurve(*(part[ways] for part in curve_of(self._terms, constants))).time_us(sizes)

    def _best(self, shifts: Floats) -> tuple[Floats, Ints]:
        ways = self._ways_of_point
        times = self._times_us(self._constants(shifts), ways, self.sizes_bytes[:, None])
        return times.min(axis=1), ways[np.arange(len(ways)), times.argmin(axis=1)]

    def times_us(self, shifts: Floats) -> Floats:
        """Return the projection of every point, run after run."""
        return self._best(shifts)[0]

    def _slopes(self, shifts: Floats, times_us: Floats, ways: Ints) -> Floats:
        """Return how each point's error changes with each unknown, one nudge for each constant."""
        constants, slopes = self._constants(shifts), np.zeros((len(shifts), len(ways)))
        for name, rows in self._rows.items():
            nudged = constants | {name: constants[name] * (1 + _NUDGE)}
            change = self._times_us(nudged, ways, self.sizes_bytes) - times_us
            slopes[rows] = self._applies[rows][:, self._run_of_point] * change
        return slopes / (_NUDGE * self.measured_us)

    def _loss(self, shifts: Floats, times_us: Floats, weights: Floats) -> float:
        error = np.hypot(times_us / self.measured_us - 1, _SMALL_ERROR)
        strain = self._stiffness * float(((shifts / self._spreads) ** 2).sum()) / 2
        return float(weights @ np.log1p(error / _GROSS_ERROR)) * _GROSS_ERROR + strain

    def fit(self, weights: Floats) -> Floats:
        """Return the unknowns that suit the points with these weights, starting from the priors."""
        weights, shifts, damping = weights / weights.sum(), np.zeros(len(self._spreads)), 1.0
        stiffness = self._stiffness / self._spreads**2
        times_us, ways = self._best(shifts)
        loss, calm = self._loss(shifts, times_us, weights), 0
        for _ in range(_ROUNDS):
            errors = times_us / self.measured_us - 1
            size = np.hypot(errors, _SMALL_ERROR)
            slopes = self._slopes(shifts, times_us, ways)
            weighted = slopes * (weights / (size * (1 + size / _GROSS_ERROR)))
            curvature, pull = weighted @ slopes.T, weighted @ errors + stiffness * shifts
            while damping < 1e4:
                step = np.linalg.solve(curvature + np.diag(stiffness * (1 + damping)), pull)
                trial = self._within_limits(shifts - _OVERSHOOT * step)
                found = self._best(trial)
                if (trial_loss := self._loss(trial, found[0], weights)) < loss:
                    break
                damping = damping * 8 + 1
            else:
                break
            gain, loss, shifts, (times_us, ways) = loss - trial_loss, trial_loss, trial, found
            damping /= 4
            calm = calm + 1 if gain < _SETTLED * loss else 0
            if calm == 2:
                break
        kept: Floats = shifts * self._is_kept
        return kept

    def _within_limits(self, shifts: Floats) -> Floats:
        """Pull back a library constant that has gone past its limit, where it has no slope."""
        for name, rows in self._rows.items():
            if len(rows) == 1:
                start = self._priors[name].value
                shifts[rows] = np.log(limited(name, start * np.exp(shifts[rows])) / start)
        return shifts


def limited(name: str, values: Floats) -> Floats:
    """Keep a constant where the formulas need it for the lower bound to hold."""
    if name == "overlap":
        return np.maximum(values, 1)
    return np.clip(values, 1e-3, 1) if name.endswith(_AT_MOST_ONE) else values

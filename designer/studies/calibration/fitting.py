"""Fits a model's constants to measurements. It serves collectives and workloads alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from designer.graph.arrays import Floats
from designer.model.tuning import Constant, Constants

ErrorsOf = Callable[[Constants], Floats]
"""Gives each point's error. A constant that differs between points comes as an array, by run."""
Loss = Callable[[Floats], Floats]
"""Gives what each point's error costs: 0 for none, and rising as its square while it is small."""

_NUDGE = 1e-6
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class _Unknown:
    """A shift of one constant's logarithm, for some of the runs."""

    name: str
    spread: float
    applies: Floats
    generation: str | None = None
    is_of_one_site: bool = False


class Fitter:
    """Finds the constants at which the errors cost least, held near their priors.

    Definition: with x the shifts of the constants' logarithms from their priors, it minimises
    Σ loss(error) + Σ (x / spread)², within each constant's limits. A hardware constant has a
    shift for all runs, one for each generation, and perhaps one for each site.
    Method: scipy's trust-region least squares. It finds a local minimum.
    Cost: for each step, one call of the model for each constant.
    """

    def __init__(
        self,
        constants: Mapping[str, Constant],
        run_of_point: Sequence[int],
        generations: Mapping[str | None, Sequence[str]] | None = None,
        sites: Sequence[str] = (),
    ) -> None:
        """`generations` has each run's by a constant's section; "" where it has no such entry."""
        self.constants = {name: own for name, own in constants.items() if own.spread}
        self._run_of_point = np.array(run_of_point)
        self._runs = max(run_of_point) + 1
        used = {name: (generations or {}).get(own.section, ()) for name, own in constants.items()}
        self._unknowns = [u for n in self.constants for u in self._list_unknowns(n, used[n], sites)]
        self._applies = np.array([unknown.applies for unknown in self._unknowns])
        names = np.array([unknown.name for unknown in self._unknowns])
        self._rows = {name: np.flatnonzero(names == name) for name in self.constants}
        self._priors = {
            name: np.array([self._prior(name, own) for own in used[name]])
            for name in self.constants
            if len(self._rows[name]) > 1
        }

    def _list_unknowns(
        self, name: str, generations: Sequence[str], sites: Sequence[str]
    ) -> Iterator[_Unknown]:
        constant = self.constants[name]
        yield _Unknown(name, constant.spread, np.ones(self._runs))
        if spread := constant.generation_spread:
            for own in sorted(set(generations) - {""}):
                yield _Unknown(name, spread, np.equal(generations, own), generation=own)
        if spread := constant.site_spread:
            for own in sorted({s for s, used in zip(sites, generations, strict=True) if used}):
                yield _Unknown(name, spread, np.equal(sites, own), is_of_one_site=True)

    def _prior(self, name: str, generation: str = "") -> float:
        constant = self.constants[name]
        return constant.generation_priors.get(generation, constant.prior or constant.value)

    def value(self, shifts: Floats, name: str, generation: str = "") -> float:
        """Return a constant as a fit has it, also for a generation that no run used."""
        rows = [r for r in self._rows[name] if self._unknowns[r].generation in (None, generation)]
        moved = self._prior(name, generation) * np.exp(shifts[rows].sum())
        return float(np.clip(moved, *self.constants[name].limits))

    def values(self, shifts: Floats) -> Constants:
        """Return the constants as the model takes them."""
        by_run = {}
        for name, priors in self._priors.items():
            rows = self._rows[name]
            moved = priors * np.exp(shifts[rows] @ self._applies[rows])
            by_run[name] = moved.clip(*self.constants[name].limits)
        return {n: by_run[n] if n in by_run else self.value(shifts, n) for n in self.constants}

    def fit(
        self,
        errors_of: ErrorsOf,
        loss: Loss,
        errors_near: Callable[[Sequence[Constants]], Floats] | None = None,
    ) -> Floats:
        """Return the best shifts. `errors_near` may do nearly equal trials at once, in rows."""
        from scipy.optimize import least_squares

        spreads = np.array([unknown.spread for unknown in self._unknowns])
        # scipy's first step is as long as its starting point, so the origin is moved to suit.
        origin = np.full(len(spreads), len(spreads) ** -0.5)
        applies = np.ascontiguousarray(self._applies[:, self._run_of_point])

        def root_loss(errors: Floats) -> Floats:
            return np.copysign(np.sqrt(loss(errors)), errors)

        # A step depends only on the Gram matrix of the residuals and their slopes. So scipy gets
        # the columns of its Cholesky factor, which have a row for each unknown, not each point.
        def residuals(x: Floats) -> Floats:
            shifts = x - origin
            own = np.concatenate([root_loss(errors_of(self.values(shifts))), shifts / spreads])
            return np.append(np.linalg.norm(own), np.zeros(len(x)))

        def jacobian(x: Floats) -> Floats:
            values = self.values(x - origin)
            trials = [values, *({**values, n: values[n] * (1 + _NUDGE)} for n in self._rows)]
            errors = errors_near(trials) if errors_near else np.array(list(map(errors_of, trials)))
            here, *nudged = root_loss(errors)
            points = np.vstack([here, applies])
            for rows, there in zip(self._rows.values(), nudged, strict=True):
                points[1 + rows] *= (there - here) / _NUDGE
            priors = np.vstack([x - origin, np.eye(len(x))]) / spreads
            gram = points @ points.T + priors @ priors.T
            gram[0, 0] += _NUDGE**2 * (1 + gram[0, 0])  # An exact fit would leave it singular.
            return np.linalg.cholesky(gram)[1:].T

        bounds = origin + self._bounds()
        shifts = least_squares(residuals, origin, jacobian, bounds, ftol=_TOLERANCE).x - origin
        return np.where([unknown.is_of_one_site for unknown in self._unknowns], 0, shifts)

    def _bounds(self) -> Floats:
        """Return each shift's least and most. A constant that has several is clipped instead."""
        bounds = np.repeat([[-np.inf], [np.inf]], len(self._unknowns), axis=1)
        for name in self.constants.keys() - self._priors.keys():
            with np.errstate(divide="ignore"):
                limits = np.log(np.divide(self.constants[name].limits, self._prior(name)))
            bounds[:, self._rows[name][0]] = limits
        return bounds

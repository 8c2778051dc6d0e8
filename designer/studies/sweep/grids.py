"""The plain sweep, and the search for the value at which a design breaks."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from designer.model.errors import InputError
from designer.model.units import counted
from designer.studies.search import find_boundary
from designer.studies.sweep.axes import Axis, Value, grid
from designer.studies.sweep.outcome import Outcome
from designer.studies.sweep.points import SweepPoint
from designer.studies.sweep.runner import Runner
from designer.studies.sweep.variants import check_key

_FIRST_LOOKS = 9
_RELATIVE_PRECISION = 1e-3


def sweep(runner: Runner, axes: Sequence[Axis]) -> Outcome:
    """Solve every combination of the axes' values."""
    _check_axes(runner, axes)
    points = runner.solve(grid(axes))
    tally = Counter[str](point.status for point in points)
    words = {"passed": "pass the check", "failed": "fail it", "error": "could not be solved"}
    counts = ", ".join(
        f"{tally[status]:,} {text}" for status, text in words.items() if tally[status]
    )
    return Outcome(runner.study, points, [f"{counted(len(points), 'design')}: {counts}."])


def find_limit(runner: Runner, axes: Sequence[Axis]) -> Outcome:
    """Find the first value of one axis at which a rule or budget breaks.

    Method: a few values across the range, then bisection between the last that passes and the first
    that does not. So a break that heals again between two of those first values is not seen.
    """
    if len(axes) != 1:
        raise InputError("a limit is found along one key.", "Vary one, and set the others.")
    _check_axes(runner, axes)
    key, values = axes[0].key, axes[0].values
    if all(map(_is_number, values)):
        looks = np.linspace(0, len(values) - 1, min(len(values), _FIRST_LOOKS)).round().astype(int)
        values = tuple(values[index] for index in looks)
    points = runner.solve([{key: value} for value in values])
    first = next((index for index, point in enumerate(points) if point.status != "passed"), None)
    good: SweepPoint | None = points[-1] if first is None else points[first - 1] if first else None
    bad = None if first is None else points[first]
    if good and bad:
        good, bad = _close_in(runner, points, good, bad, Axis(key, values))
    limit = {
        "key": key,
        "last_good": good and good.variant[key],
        "first_broken": bad and bad.variant[key],
        "broken": bad.broken if bad else (),
    }
    return Outcome(runner.study, points, [_limit_sentence(key, good, bad)], limit)


def _close_in(
    runner: Runner, points: list[SweepPoint], good: SweepPoint, bad: SweepPoint, axis: Axis
) -> tuple[SweepPoint, SweepPoint]:
    """Bisect between two points, and put each new one in its place among `points`."""

    def solve_between(good: SweepPoint, bad: SweepPoint) -> SweepPoint | None:
        middle = _between(good.variant[axis.key], bad.variant[axis.key], axis.values)
        if middle is None:
            return None
        (point,) = runner.solve([{axis.key: middle}])
        points.insert(points.index(bad), point)
        return point

    return find_boundary(good, bad, solve_between, lambda point: point.status == "passed")


def _check_axes(runner: Runner, axes: Sequence[Axis]) -> None:
    design = runner.study.design
    if not axes:
        raise InputError(
            "there is nothing to vary.", "Give a key and its values, such as nodes=8,16,32."
        )
    for axis in axes:
        check_key(design, axis.key)


def _is_number(value: Value) -> bool:
    return not isinstance(value, bool | str)


def _between(good: Value, bad: Value, values: Sequence[Value]) -> Value | None:
    if not all(map(_is_number, values)):
        return None
    a, b = float(good), float(bad)
    if all(isinstance(value, int) for value in values):
        return int((a + b) // 2) if abs(a - b) > 1 else None
    span = abs(float(values[-1]) - float(values[0]))
    close = abs(a - b) <= _RELATIVE_PRECISION * max(abs(a), abs(b), _RELATIVE_PRECISION * span)
    return None if close else float(f"{(a + b) / 2:.6g}")


def _limit_sentence(key: str, good: SweepPoint | None, bad: SweepPoint | None) -> str:
    if bad is None:
        return f"Nothing breaks, up to {key}={good.variant[key] if good else ''}."
    what = f"breaks {', '.join(bad.broken)}" if bad.broken else "cannot be built"
    holds = f"It holds at {key}={good.variant[key]}, and at" if good else "Already at"
    return f"{holds} {key}={bad.variant[key]} it {what}. {bad.message}"

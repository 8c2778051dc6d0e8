"""Cost or power against time, with the Pareto front."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg

from designer.gui.theme import current_theme
from designer.gui.widgets.labels import plain_tooltip
from designer.gui.widgets.plot import ThemedPlot
from designer.metrics.metric import METRICS
from designer.model.quantities import mark_estimate
from designer.studies.sweep.outcome import Outcome, point_text

_UNITS = {
    "capex_usd": ((1e6, "$M"), (1e3, "$k")),
    "wall_w": ((1e6, "MW"), (1e3, "kW")),
    "time_s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs")),
}


class ParetoPlot(ThemedPlot):
    """Dots pass the check, crosses do not, and a line joins those that nothing beats."""

    def __init__(self, cost: str) -> None:
        super().__init__()
        self._cost = cost
        self._outcome: Outcome | None = None
        self._current = -1
        self.setAccessibleName(f"{METRICS[cost].title} against time")

    def show_outcome(self, outcome: Outcome | None, current: int = -1) -> None:
        self._outcome, self._current = outcome, current
        self.redraw()

    def redraw(self) -> None:
        self.clear()
        if (outcome := self._outcome) is None:
            return
        theme, front = current_theme(), outcome.fronts[self._cost]
        times, costs = (
            [p.figures.get(key) for p in outcome.points] for key in ("time_s", self._cost)
        )
        (per_s, time_unit), (per_cost, cost_unit) = _unit("time_s", times), _unit(self._cost, costs)
        places = {
            index: (time_s / per_s, cost / per_cost)
            for index, (time_s, cost) in enumerate(zip(times, costs, strict=True))
            if time_s is not None and cost is not None
        }
        self.setLabel("bottom", mark_estimate(f"{outcome.time} ({time_unit})"))
        estimated = any(self._cost in point.estimated for point in outcome.points)
        title = f"{METRICS[self._cost].title} ({cost_unit})"
        self.setLabel("left", mark_estimate(title, estimated))
        xs, ys = ([places[index][axis] for index in front] for axis in (0, 1))
        self.plot(xs, ys, pen=pg.mkPen(theme.series[0], width=2))
        spots: list[dict[str, Any]] = [
            {
                "pos": place,
                "data": index,
                "symbol": "o" if outcome.points[index].status == "passed" else "x",
                "pen": pg.mkPen(theme.text, width=2) if index == self._current else None,
                "size": 13 if index == self._current else 9,
                "brush": theme.series[0] if index in front else theme.muted,
            }
            for index, place in places.items()
        ]
        self.add_points(spots, self._tip)

    def _tip(self, data: int, **position: float) -> str:
        said = point_text(self._outcome.points[data]) if self._outcome else ""
        return plain_tooltip(f"{said}\nClick to open it.")


def _unit(key: str, values: Sequence[float | None]) -> tuple[float, str]:
    largest = max(filter(None, values), default=0.0)
    return next((unit for unit in _UNITS[key] if largest >= unit[0]), _UNITS[key][-1])

"""The Sweep view: a question, its answer as plots and a table, and each design a click away."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from designer.gui.dialogs.file_choice import choose_csv_path
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.panels.sweep.form import SweepForm
from designer.gui.theme import current_theme
from designer.gui.widgets.building import button, column, holder, row
from designer.gui.widgets.labels import ElidedLabel, label, plain_tooltip
from designer.gui.widgets.plot import ThemedPlot
from designer.gui.widgets.progress import TaskProgress
from designer.gui.widgets.text_tables import RowsView
from designer.gui.work.tasks import Task
from designer.metrics.metric import METRICS
from designer.model.files import write_atomically
from designer.model.quantities import mark_estimate
from designer.present.sweep import points_table
from designer.studies.sweep.outcome import COSTS, Outcome, point_text, variant_text
from designer.studies.sweep.questions import answer

_UNITS = {
    "capex_usd": ((1e6, "$M"), (1e3, "$k")),
    "wall_w": ((1e6, "MW"), (1e3, "kW")),
    "time_s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs")),
}
_LEGEND = "A line joins the Pareto front; × fails the check. Click a point to open it."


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


class SweepView(DocumentPanel):
    """Runs only when asked, and says so when the design has changed since."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed, delay_ms=200)
        self.outcome: Outcome | None = None
        self._asked_of: object = None
        self.task, self.form = Task(self), SweepForm()
        self.task.finished.connect(self._show)
        self.form.submitted.connect(self._run)
        self.form.question.currentIndexChanged.connect(self._mark)
        self.run_button = button("Run", self._run, primary=True)
        self.open_button = button("Open design", lambda: self._open(self.rows.current_row))
        self.export_button = button("Export CSV…", self._export)
        self.form.top_row.addWidget(self.run_button)
        self.invitation, self.detail = label("", "muted", wrap=True), ElidedLabel(role="muted")
        self.invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.summary, self.rows = label(wrap=True), RowsView("Designs")
        self.rows.currentItemChanged.connect(self._mark)
        self.rows.itemActivated.connect(self.open_button.click)
        self.plots = [ParetoPlot(cost) for cost in COSTS]
        for plot in self.plots:
            plot.picked.connect(self._open)
        self.results = self._build_results()
        layout = column(
            self.form, TaskProgress(self.task), self.invitation, self.results, margin=10
        )
        for filling in (self.invitation, self.results):
            layout.setStretchFactor(filling, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.form.question)
        self._mark()

    def _build_results(self) -> QWidget:
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        halves.addWidget(holder(row(*self.plots)))
        halves.addWidget(self.rows)
        halves.setSizes([600, 400])
        actions = row(self.detail, self.open_button, self.export_button, wide=self.detail)
        return holder(column(self.summary, halves, actions, tall=halves))

    def refresh(self) -> None:
        self.form.offer(self.document.design)
        self._summarise()

    def _run(self) -> None:
        with self.document.notices.refusing():
            self.task.start(answer, *self.form.request(self.document.design))
            self._asked_of = self.document.fabric.links

    def _show(self, outcome: Outcome) -> None:
        self.rows.clear()
        self.outcome = outcome
        self.rows.show_table(points_table(outcome))
        self._summarise()
        self._mark()

    def _summarise(self) -> None:
        if self.outcome is not None:
            is_stale = self._asked_of is not self.document.fabric.links
            stale = ["The design has changed since this was run."] if is_stale else []
            self.summary.setText(" ".join([*stale, *self.outcome.conclusions]))

    def _mark(self) -> None:
        outcome, index = self.outcome, self.rows.current_row
        self.invitation.setText(self.form.hint)
        self.invitation.setVisible(outcome is None)
        self.results.setVisible(outcome is not None)
        for plot in self.plots:
            plot.show_outcome(outcome, index)
        self.open_button.setEnabled(index >= 0)
        detail = point_text(outcome.points[index]) if outcome and index >= 0 else _LEGEND
        self.detail.setText(detail)
        self.detail.setToolTip(plain_tooltip(detail))

    def _open(self, index: int) -> None:
        if self.outcome is None or index < 0:
            return
        with self.document.notices.refusing():
            design = self.outcome.design_at(index)
            name = f"{design.name} ({variant_text(self.outcome.points[index].variant)})"
            self.design_made.emit(design.model_copy(update={"name": name}))

    def _export(self) -> None:
        path = choose_csv_path(self, "Export Points", "sweep.csv")
        if path and self.outcome is not None:
            with self.document.notices.refusing():
                write_atomically(path, self.outcome.csv())

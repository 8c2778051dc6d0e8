"""The six figures against their budgets, the last edit and the baseline."""

from functools import partial

from PySide6.QtCore import QTimer

from designer.gui.document import Document
from designer.gui.figures.row import FigureRow
from designer.gui.figures.summaries import FIGURES, Figure, Line, Summary, marked
from designer.gui.panels.base import DocumentPanel
from designer.gui.widgets.building import column, holder, link_button, row, scrolling
from designer.gui.widgets.labels import ElidedLabel, label, restyle
from designer.model.units import bandwidth_text, counted, latency_text
from designer.rules.budgets import judge_budgets
from designer.solver.solution import Solution

# Most solves end sooner than this, and greying the figures for them would only flicker.
_STALE_AFTER_MS = 150


class ResultsPanel(DocumentPanel):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.results.changed, document.view.overlay_changed)
        self.rows = {figure.name: FigureRow(figure) for figure in FIGURES}
        for figure_row in self.rows.values():
            figure_row.clicked.connect(partial(self._show_cause, figure_row.figure))
        self.largest_group = label(role="warning", wrap=True)
        self.largest_group.setMargin(10)
        self._baseline = ElidedLabel(role="muted")
        self.pin_button = link_button("", self._pin_or_clear)
        footer = row(self._baseline, None, self.pin_button)
        footer.setContentsMargins(10, 2, 6, 2)
        content = column(*self.rows.values(), self.largest_group, footer, None, spacing=0)
        self.setLayout(column(scrolling(holder(content))))
        self.setFocusProxy(self.rows["bisection"])
        self._grace = QTimer(self, singleShot=True, interval=_STALE_AFTER_MS)
        self._grace.timeout.connect(self.refresh_soon)
        document.fabric_changed.connect(self._grace.start)

    def refresh(self) -> None:
        document, solution = self.document, self.document.results.solution
        if document.results.is_stale and self._grace.isActive():
            return
        # While a solve runs, the last whole solution is the one from before the edit.
        earlier = solution if document.results.is_stale else document.results.previous_solution
        verdicts = judge_budgets(document.design.budgets, solution) if solution else []
        for figure in FIGURES:
            figure_row, fresh = self.rows[figure.name], document.results.fresh(figure.name)
            value = getattr(solution, figure.name, None) if fresh is None else fresh
            summary = Summary(None, "Not solved yet") if value is None else figure.summarise(value)
            figure_row.show_verdicts(
                [v for v in verdicts if v.budget in figure.budgets], document.results.is_stale
            )
            figure_row.show_summary(summary, is_stale=fresh is None and value is not None)
            now = None if fresh is None else summary.value
            figure_row.show_changes(
                now, _value(figure, earlier), _value(figure, document.results.baseline)
            )
            restyle(figure_row, "active", document.view.overlay == figure.overlay)
        self._show_largest_group()
        baseline = document.results.baseline
        self._baseline.setText(f"Baseline: {baseline.name or 'as pinned'}" if baseline else "")
        self.pin_button.setText("Clear" if baseline else "Pin as baseline")

    def _show_largest_group(self) -> None:
        group = self.document.results.fresh("largest_group")
        self.largest_group.setVisible(group is not None and group.gpus > 1)
        if group is not None:
            bisection = marked(bandwidth_text(group.bisection.GBps), group.bisection.estimated)
            latency = marked(latency_text(group.latency.worst_ns), group.latency.estimated)
            self.largest_group.setText(
                f"Cut off: {counted(group.gpus_lost, 'GPU')}. The largest connected group, of "
                f"{group.gpus:,}, has a bisection of {bisection} and "
                f"a worst latency of {latency}."
            )

    def _pin_or_clear(self) -> None:
        if self.document.results.baseline is None:
            self.document.pin_baseline()
        else:
            self.document.results.set_baseline(None)

    def _show_cause(self, figure: Figure, line: Line | None) -> None:
        document, tier = self.document, line.tier if line else None
        if (
            line is None
            and document.view.overlay == figure.overlay
            and document.view.overlay_tier is None
        ):
            document.view.show_overlay("family")
            return
        document.view.show_overlay(figure.overlay, tier)
        thermal = document.results.fresh("thermal")
        if line is not None and line.place:
            document.view.show_places([line.place], line.cells[0])
        elif figure.name == "thermal" and thermal is not None and thermal.hottest:
            document.view.show_places([thermal.hottest], "Hottest chip")
        document.view.bring_forward()


def _value(figure: Figure, solution: Solution | None) -> float | None:
    return None if solution is None else figure.summarise(getattr(solution, figure.name)).value

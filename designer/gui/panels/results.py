"""The headline metrics against their budgets, the last edit and the baseline."""

from functools import partial

from PySide6.QtCore import QTimer

from designer.gui.document import Document
from designer.gui.figures.row import MetricRow
from designer.gui.panels.base import DocumentPanel
from designer.gui.widgets.building import column, holder, link_button, row, scrolling
from designer.gui.widgets.labels import ElidedLabel, label, restyle
from designer.metrics.budgets import judge
from designer.metrics.metric import headline_metrics
from designer.model.base import Tier
from designer.present.solution import largest_group_text

# Most solves end sooner than this, and greying the metrics for them would only flicker.
_STALE_AFTER_MS = 150


class ResultsPanel(DocumentPanel):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.results.changed, document.view.overlay_changed)
        self.rows = {metric.name: MetricRow(metric) for metric in headline_metrics()}
        for metric_row in self.rows.values():
            metric_row.clicked.connect(partial(self._show_cause, metric_row))
        self.largest_group = label(role="warning", wrap=True)
        self.largest_group.setMargin(10)
        self._baseline = ElidedLabel(role="muted")
        self.pin_button = link_button("", self._pin_or_clear)
        footer = row(self._baseline, None, self.pin_button)
        footer.setContentsMargins(10, 2, 6, 2)
        content = column(*self.rows.values(), self.largest_group, footer, None, spacing=0)
        self.setLayout(column(scrolling(holder(content))))
        self.setFocusProxy(next(iter(self.rows.values())))
        self._grace = QTimer(self, singleShot=True, interval=_STALE_AFTER_MS)
        self._grace.timeout.connect(self.refresh_soon)
        document.fabric_changed.connect(self._grace.start)

    def refresh(self) -> None:
        design, view, results = self.document.design, self.document.view, self.document.results
        solution, baseline = results.solution, results.baseline
        if results.is_stale and self._grace.isActive():
            return
        # While a solve runs, the last whole solution is the one from before the edit.
        earlier = solution if results.is_stale else results.previous_solution
        for metric_row in self.rows.values():
            metric = metric_row.shown
            fresh = results.fresh(metric.analysis)
            last = metric.result_in(solution) if solution else None
            is_stale = fresh is None and last is not None
            verdicts = judge(metric, design.budgets, solution) if solution else []
            metric_row.show_verdicts(verdicts, results.is_stale)
            metric_row.show_result(last if is_stale else fresh, is_stale)
            metric_row.show_changes(*((None, None) if is_stale else (earlier, baseline)))
            restyle(metric_row, "active", view.overlay == metric.overlay)
        group = results.fresh("largest_group")
        self.largest_group.setVisible(group is not None and group.gpus > 1)
        self.largest_group.setText(largest_group_text(group) if group else "")
        self._baseline.setText(f"Baseline: {baseline.name or 'as pinned'}" if baseline else "")
        self.pin_button.setText("Clear" if baseline else "Pin as baseline")

    def _pin_or_clear(self) -> None:
        if self.document.results.baseline is None:
            self.document.pin_baseline()
        else:
            self.document.results.set_baseline(None)

    def _show_cause(self, metric_row: MetricRow, tier: Tier | None, place: str | None) -> None:
        view, metric = self.document.view, metric_row.shown
        if metric.overlay is None:
            metric_row.toggle.click()
        elif not (tier or place) and (view.overlay, view.overlay_tier) == (metric.overlay, None):
            view.show_overlay("family")
        else:
            view.show_overlay(metric.overlay, tier)
            if (place := place or metric_row.reading.place) and metric_row.value.isEnabled():
                view.show_places([place], metric.title)
            view.bring_forward()

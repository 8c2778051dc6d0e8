"""One metric in the results panel."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel

from designer.gui.figures.lines import Lines
from designer.gui.icons import icon, set_icon
from designer.gui.widgets.building import column, holder, icon_button, row
from designer.gui.widgets.labels import ElidedLabel, label, restyle
from designer.metrics.budgets import Verdict
from designer.metrics.metric import Metric, Reading
from designer.model.units import MISSING
from designer.present.details import NO_DETAIL, details_of
from designer.present.findings import STANDINGS
from designer.present.solution import change_cell
from designer.solver.solution import Solution

_VERDICT_MARKS = {"met": "✓", "broken": "✕", "unproved": "?", "skipped": "–"}
_ESTIMATE_TIP = "It rests on an estimated or default spec. Open it to see which."


class MetricRow(QFrame):
    """Click or Enter shows its cause; the arrow opens how it was computed."""

    clicked = Signal(object, object)
    """The tier and the place of the line that was clicked; both None for the metric as a whole."""

    def __init__(self, metric: Metric) -> None:
        super().__init__()
        self.shown = metric
        self.reading = Reading(None)
        self._by_tier = self._breakdown = NO_DETAIL
        self.setProperty("role", "row")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(metric.title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._icon = QLabel()
        self.value, self.mark = label(MISSING, "figure"), label(role="muted")
        self.toggle = icon_button("collapsed", "How it was computed", self._show_working)
        self.toggle.setCheckable(True)
        self.toggle.setProperty("role", "toggle")
        self.note = label(role="muted", wrap=True)
        self.table, self.breakdown = Lines(), Lines()
        self.table.clicked.connect(self._click_tier)
        self.breakdown.clicked.connect(self._click_place)
        self.since_edit, self.since_baseline = ElidedLabel(), ElidedLabel()
        self.verdicts: list[QLabel] = []
        self._verdict_column = column(spacing=1)
        self.explanation = label(role="muted", wrap=True)
        self._working = holder(column(self.breakdown, self.explanation))
        self._working.setContentsMargins(0, 4, 0, 4)
        self._lay_out()
        self._working.hide()

    def _lay_out(self) -> None:
        changes = (self.since_edit, self.since_baseline)
        below = (self.note, self.table, *changes, self._verdict_column, self._working)
        details = holder(column(*below, spacing=1))
        details.setContentsMargins(22, 0, 8, 0)
        title = label(self.shown.title, "heading")
        top = row(self._icon, title, None, self.mark, self.value, self.toggle)
        self.setLayout(column(top, details, spacing=0))
        self.setContentsMargins(10, 1, 3, 4)

    def _show_working(self) -> None:
        set_icon(self.toggle, "expanded" if self.toggle.isChecked() else "collapsed")
        self._working.setVisible(self.toggle.isChecked())
        self._show_tiers()

    def _show_tiers(self) -> None:
        is_in_sight = self.toggle.isChecked() or not self._by_tier.is_working
        self.table.show_table((self._by_tier if is_in_sight else NO_DETAIL).table)

    def _click_tier(self, number: int) -> None:
        self.clicked.emit(self._by_tier.tiers[number], None)

    def _click_place(self, number: int) -> None:
        places = self._breakdown.places
        self.clicked.emit(None, places[number] if places else None)

    def show_result(self, result: Any, is_stale: bool) -> None:
        """Show the metric of an analysis's result, or that there is none yet."""
        metric = self.shown
        self.reading = reading = metric.measure_result(result)
        details = details_of(metric, result, is_compact=True)
        self._by_tier = next((own for own in details if own.tiers), NO_DETAIL)
        self._breakdown = next((own for own in details if not own.tiers), NO_DETAIL)
        self._icon.setPixmap(icon(metric.icon).pixmap(16))
        self.value.setText(str(metric.cell(reading)))
        self.value.setToolTip(_ESTIMATE_TIP if reading.estimated else "")
        self.mark.setText("stale" if is_stale else "")
        self.note.setText(reading.note)
        self.note.setVisible(bool(reading.note))
        self._show_tiers()
        self.breakdown.show_table(self._breakdown.table)
        sentences = dict.fromkeys(reading.explanation)
        self.explanation.setText("\n".join(f"• {sentence}" for sentence in sentences))
        self.setAccessibleDescription(f"{self.value.text()} {self.mark.text()}. {reading.note}")
        for widget in (self.value, self.note, self.table, self.breakdown):
            widget.setEnabled(not is_stale)

    def show_changes(self, before_edit: Solution | None, baseline: Solution | None) -> None:
        for line, then, since in (
            (self.since_edit, before_edit, "with the last edit"),
            (self.since_baseline, baseline, "against the baseline"),
        ):
            change = (
                change_cell(self.shown, self.reading, self.shown.measure(then)) if then else None
            )
            line.setVisible(change is not None)
            if change is not None:
                line.setText(f"{change} {since}")
                restyle(line, "role", change.tone)

    def show_verdicts(self, verdicts: Sequence[Verdict], is_stale: bool) -> None:
        restyle(self.value, "fails", any(verdict.fails for verdict in verdicts))
        while len(self.verdicts) < len(verdicts):
            self.verdicts.append(label(wrap=True))
            self._verdict_column.addWidget(self.verdicts[-1])
        for number, line in enumerate(self.verdicts):
            line.setVisible(number < len(verdicts))
            line.setEnabled(not is_stale)
        for line, verdict in zip(self.verdicts, verdicts, strict=False):
            mark, status = _VERDICT_MARKS[verdict.status], verdict.status
            line.setText(f"{mark} {verdict.title} {verdict.limit_cell}: {status}")
            restyle(line, "role", STANDINGS[status].tone)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit(None, None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.clicked.emit(None, None)
        else:
            super().keyPressEvent(event)

"""One metric in two lines: its value, then its budget or a note, and how it has changed."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel

from designer.gui.theme import icon, set_icon
from designer.gui.widgets.budget_bar import BudgetBar
from designer.gui.widgets.building import ENTER_KEYS, column, holder, icon_button, row
from designer.gui.widgets.labels import ElidedLabel, label, plain_tooltip, restyle
from designer.gui.widgets.text_tables import Lines
from designer.metrics.budgets import Verdict, tightest
from designer.metrics.metric import Metric, Reading
from designer.model.units import MISSING
from designer.present.details import NO_DETAIL, details_of
from designer.present.findings import headroom_cell
from designer.present.solution import change_cell
from designer.solver.solution import Solution

_ESTIMATE_TIP = "It rests on an estimated or default spec. Open it to see which."
_MARGIN_PX, _INDENT_PX, _ICON_PX, _GAP_PX = 10, 22, 16, 8


class MetricCard(QFrame):
    """Click or Enter shows its cause; the arrow opens how it was computed."""

    clicked = Signal(object, object)
    """The tier and the place of the line that was clicked; both None for the metric as a whole."""

    def __init__(self, metric: Metric) -> None:
        super().__init__()
        self.shown = metric
        self.reading = Reading(None)
        self._by_tier = self._breakdown = NO_DETAIL
        self._verdicts: Sequence[Verdict] = ()
        self._changes: list[tuple[QLabel, str, str]] = []
        """Each change in sight, in full and in brief."""
        self._has_room_for_line, self._has_room_for_tiers = True, False
        self.setProperty("role", "row")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(metric.title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._icon = QLabel(pixmap=icon(metric.icon).pixmap(_ICON_PX))
        self.value, self.mark = label(MISSING, "large"), label(role="muted")
        self.toggle = icon_button("collapsed", "How it was computed", self._arrange)
        self.toggle.setCheckable(True)
        self.toggle.setProperty("role", "toggle")
        self.bar = BudgetBar(self)
        self.note = ElidedLabel(role="muted")
        """How it stands against its tightest budget, or else the reading's note."""
        self.since_edit, self.since_baseline = label(), label()
        self.table, self.breakdown = Lines(), Lines()
        self.table.clicked.connect(self._click_tier)
        self.breakdown.clicked.connect(self._click_place)
        self.explanation = label(role="muted", wrap=True)
        self._lay_out()

    def _lay_out(self) -> None:
        changes = (self.since_edit, self.since_baseline)
        self._second_line = holder(row(self.note, *changes, wide=self.note))
        self._working = holder(column(self.breakdown, self.explanation))
        self._working.setContentsMargins(0, 4, 0, 4)
        details = column(self._second_line, self.table, self._working, spacing=0)
        details.setContentsMargins(_INDENT_PX, 0, _GAP_PX, 0)
        title = ElidedLabel(self.shown.title, "heading")
        top = row(self._icon, title, self.mark, self.value, self.toggle, wide=title)
        self.setLayout(column(top, details, spacing=0))
        self.setContentsMargins(_MARGIN_PX, 0, 3, self.bar.height())
        self.value.ensurePolished()
        self._large_px = self.value.fontMetrics().height()
        for widget in (self.bar, self._working, *changes):
            widget.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The bar lies in the bottom margin, so that a budget costs no height."""
        left, height = _MARGIN_PX + _INDENT_PX + 1, self.bar.height()
        self.bar.setGeometry(left, self.height() - height - 1, self.width() - left - 12, height)
        self._word_changes()

    def first_line_height(self, is_large: bool) -> int:
        margins = self.contentsMargins()
        return self._value_height(is_large) + margins.top() + margins.bottom()

    def _value_height(self, is_large: bool) -> int:
        return self._large_px if is_large else max(_ICON_PX, self.fontMetrics().height())

    @property
    def second_line_height(self) -> int:
        return self.fontMetrics().height() if self.note.text() or self._has_changed else 0

    @property
    def urgency(self) -> tuple[bool, bool, bool]:
        """Orders the cards' second lines, where not all of them fit."""
        is_unmet = any(verdict.status != "met" for verdict in self._verdicts)
        return is_unmet, self._has_changed, bool(self._verdicts)

    @property
    def tiers_height(self) -> int:
        return 0 if self._by_tier.is_working else len(self.table.lines) * self.table.line_height

    @property
    def _has_changed(self) -> bool:
        return bool(self.since_edit.text() or self.since_baseline.text())

    def allow(self, large_value: bool, second_line: bool, tiers: bool) -> None:
        """Say what the panel has room for, while the card is closed."""
        restyle(self.value, "role", "large" if large_value else "heading")
        self.toggle.setFixedHeight(self._value_height(large_value))
        self._has_room_for_line, self._has_room_for_tiers = second_line, tiers
        self._arrange()

    def _arrange(self) -> None:
        is_open = self.toggle.isChecked()
        set_icon(self.toggle, "expanded" if is_open else "collapsed")
        self._second_line.setVisible(bool(self.second_line_height) and self._has_room_for_line)
        self.table.setVisible(bool(self.table.lines) and (is_open or self._has_room_for_tiers))
        self._working.setVisible(is_open)

    def _click_tier(self, number: int) -> None:
        self.clicked.emit(self._by_tier.tiers[number], None)

    def _click_place(self, number: int) -> None:
        places = self._breakdown.places
        self.clicked.emit(None, places[number] if places else None)

    def show_result(self, result: Any, verdicts: Sequence[Verdict], is_stale: bool) -> None:
        """Show the metric of an analysis's result, or that there is none yet."""
        metric, self._verdicts = self.shown, verdicts
        self.reading = reading = metric.measure_result(result)
        details = details_of(metric, result, is_compact=True)
        self._by_tier = next((own for own in details if own.tiers), NO_DETAIL)
        self._breakdown = next((own for own in details if not own.tiers), NO_DETAIL)
        self._icon.setPixmap(icon(metric.icon).pixmap(_ICON_PX))
        self.value.setText(str(metric.cell(reading)))
        self.value.setToolTip(_ESTIMATE_TIP if reading.estimated else "")
        restyle(self.value, "fails", any(verdict.fails for verdict in verdicts))
        self.mark.setText("stale" if is_stale else "")
        self.table.show_table(self._by_tier.table)
        self.breakdown.show_table(self._breakdown.table)
        self._show_standing()
        standings = (f"{own.title}: {headroom_cell(own)}" for own in verdicts)
        summary = list(filter(None, (reading.note, *standings)))
        sentences = dict.fromkeys((*summary, *reading.explanation))
        self.explanation.setText("\n".join(f"• {sentence}" for sentence in sentences))
        self.setToolTip(plain_tooltip("\n".join(summary)))
        self.setAccessibleDescription(". ".join((self.value.text(), self.mark.text(), *summary)))
        for widget in (self.value, self.bar, self.note, self.table, self.breakdown):
            widget.setEnabled(not is_stale)

    def _show_standing(self) -> None:
        verdict = tightest(self._verdicts)
        self.bar.setVisible(verdict is not None)
        if verdict is None:
            self.note.setText(self.reading.note)
            restyle(self.note, "role", "muted")
        else:
            self.bar.show_verdict(verdict)
            standing = headroom_cell(verdict)
            self.note.setText(f"{standing} ({verdict.tier})" if verdict.tier else str(standing))
            restyle(self.note, "role", standing.tone)

    def show_changes(self, before_edit: Solution | None, baseline: Solution | None) -> None:
        metric, self._changes = self.shown, []
        with_edit, against_baseline = (
            change_cell(metric, self.reading, metric.measure(then)) if then else None
            for then in (before_edit, baseline)
        )
        if with_edit == against_baseline:
            with_edit = None
        for line, change, since, ending in (
            (self.since_edit, with_edit, "with the last edit", ""),
            (self.since_baseline, against_baseline, "against the baseline", " vs base"),
        ):
            line.setVisible(change is not None)
            line.clear()
            if change is not None:
                self._changes.append((line, f"{change}{ending}", f"{change.note}{ending}"))
                line.setToolTip(plain_tooltip(f"{change} {since}"))
                restyle(line, "role", change.tone)
        self._word_changes()

    def _word_changes(self) -> None:
        """Write the changes in brief where in full they would cut the note short."""
        texts = [self.note.text(), *(full for _, full, _ in self._changes)]
        wanted_px = sum(self.fontMetrics().horizontalAdvance(text) + _GAP_PX for text in texts)
        fits = wanted_px <= self.contentsRect().width() - _INDENT_PX - _GAP_PX
        for line, full, brief in self._changes:
            line.setText(full if fits else brief)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit(None, None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Space):
            self.clicked.emit(None, None)
        else:
            super().keyPressEvent(event)

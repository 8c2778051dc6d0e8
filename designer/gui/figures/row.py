"""One figure in the results panel."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel

from designer.gui.figures.lines import Lines
from designer.gui.figures.summaries import Figure, Summary, change_of
from designer.gui.icons import icon, set_icon
from designer.gui.widgets.building import column, holder, icon_button, row
from designer.gui.widgets.labels import ElidedLabel, label, restyle
from designer.model.units import MISSING
from designer.rules.budgets import Verdict

_VERDICT_MARKS = {"met": "✓", "broken": "✕", "unproved": "?", "skipped": "–"}


class FigureRow(QFrame):
    """Click or Enter shows its cause; the arrow opens how it was computed."""

    clicked = Signal(object)
    """The Line that was clicked, or None for the figure as a whole."""

    def __init__(self, figure: Figure) -> None:
        super().__init__()
        self.figure = figure
        self.setProperty("role", "row")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(figure.title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._icon = QLabel()
        self.value = label(MISSING, "figure")
        self.mark = label(role="muted")
        self.mark.setToolTip("It rests on an estimated or default figure. Open it to see which.")
        self.toggle = icon_button("collapsed", "How it was computed", self._show_working)
        self.toggle.setCheckable(True)
        self.toggle.setProperty("role", "toggle")
        self.note = label(role="muted", wrap=True)
        self.table, self.breakdown = Lines(has_headings=True), Lines()
        self.since_edit, self.since_baseline = ElidedLabel(), ElidedLabel()
        self.verdicts: list[QLabel] = []
        self._verdict_column = column(spacing=1)
        self.explanation = label(role="muted", wrap=True)
        self._working = holder(column(self.breakdown, self.explanation))
        self._working.setContentsMargins(0, 4, 0, 4)
        self._lay_out()
        self._working.hide()
        for lines in (self.table, self.breakdown):
            lines.clicked.connect(self.clicked)

    def _lay_out(self) -> None:
        changes = (self.since_edit, self.since_baseline)
        below = (self.note, self.table, *changes, self._verdict_column, self._working)
        details = holder(column(*below, spacing=1))
        details.setContentsMargins(22, 0, 8, 0)
        title = label(self.figure.title, "heading")
        top = row(self._icon, title, None, self.mark, self.value, self.toggle)
        self.setLayout(column(top, details, spacing=0))
        self.setContentsMargins(10, 1, 3, 4)

    def _show_working(self) -> None:
        set_icon(self.toggle, "expanded" if self.toggle.isChecked() else "collapsed")
        self._working.setVisible(self.toggle.isChecked())

    def show_summary(self, summary: Summary, is_stale: bool) -> None:
        self._icon.setPixmap(icon(self.figure.name).pixmap(16))
        self.value.setText(self.figure.text(summary.value))
        self.mark.setText("stale" if is_stale else "est." if summary.estimated else "")
        self.note.setText(summary.note)
        self.table.show_lines(summary.table)
        self.breakdown.show_lines(summary.breakdown)
        self.explanation.setText("\n".join(f"• {each}" for each in summary.explanation))
        self.setAccessibleDescription(f"{self.value.text()} {self.mark.text()}. {summary.note}")
        for widget in (self.value, self.note, self.table, self.breakdown):
            widget.setEnabled(not is_stale)

    def show_changes(
        self, now: float | None, before_edit: float | None, baseline: float | None
    ) -> None:
        for line, then, since in (
            (self.since_edit, before_edit, "with the last edit"),
            (self.since_baseline, baseline, "against the baseline"),
        ):
            change = change_of(self.figure, now, then)
            line.setVisible(change is not None)
            if change is not None:
                line.setText(f"{change[0]} {since}")
                restyle(line, "role", "good" if change[1] else "warning")

    def show_verdicts(self, verdicts: Sequence[Verdict], is_stale: bool) -> None:
        on_value = (verdict for verdict in verdicts if verdict.budget == self.figure.budgets[0])
        restyle(self.value, "fails", any(verdict.fails for verdict in on_value))
        while len(self.verdicts) < len(verdicts):
            self.verdicts.append(label(wrap=True))
            self._verdict_column.addWidget(self.verdicts[-1])
        for number, line in enumerate(self.verdicts):
            line.setVisible(number < len(verdicts))
            line.setEnabled(not is_stale)
        for line, verdict in zip(self.verdicts, verdicts, strict=False):
            mark, status = _VERDICT_MARKS[verdict.status], verdict.status
            line.setText(f"{mark} {verdict.title} {verdict.limit_text}: {status}")
            restyle(line, "role", {"met": "good", "skipped": "muted"}.get(status, "error"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.clicked.emit(None)
        else:
            super().keyPressEvent(event)

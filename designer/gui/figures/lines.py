"""A few rows of figures, aligned in columns."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from designer.gui.figures.summaries import Line
from designer.gui.theme import current_theme
from designer.gui.widgets.labels import plain_tooltip

_GAP_PX = 9


class Lines(QWidget):
    """Painted rather than built from labels, since it changes with every edit."""

    clicked = Signal(object)

    def __init__(self, has_headings: bool = False) -> None:
        super().__init__()
        self._has_headings = has_headings
        self.lines: Sequence[Line] = ()

    @property
    def line_height(self) -> int:
        return self.fontMetrics().height() + 2

    def show_lines(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.setFixedHeight(len(lines) * self.line_height)
        self.setVisible(bool(lines))
        self.setAccessibleDescription("; ".join(" ".join(line.cells) for line in lines))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, metrics = current_theme(), self.fontMetrics()
        columns = list(zip(*(line.cells for line in self.lines), strict=True))[1:]
        widths = [max(map(metrics.horizontalAdvance, cells)) + _GAP_PX for cells in columns]
        widths.insert(0, max(0, self.width() - sum(widths)))
        with QPainter(self) as painter:
            for number, line in enumerate(self.lines):
                is_muted = (self._has_headings and number == 0) or not self.isEnabled()
                painter.setPen(QColor(theme.muted if is_muted else theme.text))
                left = 0
                for place, (cell, width) in enumerate(zip(line.cells, widths, strict=True)):
                    side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
                    area = QRect(left, number * self.line_height, width, self.line_height)
                    text = metrics.elidedText(cell, Qt.TextElideMode.ElideMiddle, width)
                    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter, text)
                    left += width

    def _line_at(self, y: float) -> Line:
        return self.lines[min(max(0, int(y) // self.line_height), len(self.lines) - 1)]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        line = self._line_at(event.position().y())
        if line.tier or line.place:
            self.clicked.emit(line)
        else:
            event.ignore()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.lines and not self._has_headings:
            text = ": ".join(self._line_at(event.pos().y()).cells)
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().event(event)

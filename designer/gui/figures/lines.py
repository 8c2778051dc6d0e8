"""A small table, painted rather than built from labels, since it changes with every edit."""

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from designer.gui.theme import current_theme
from designer.gui.widgets.labels import plain_tooltip
from designer.present.document import Table

_GAP_PX = 9
# The first column is cut short to this width before any other is left out.
_NAME_PX = 150


class Lines(QWidget):
    """Shows the columns for which it has room. A row's tooltip has them all."""

    clicked = Signal(int)
    """The number of the row."""

    def __init__(self) -> None:
        super().__init__()
        self.table = Table("", (), [])
        self.lines: list[list[str]] = []
        """The headings, if the table has any, then its rows."""

    @property
    def line_height(self) -> int:
        return self.fontMetrics().height() + 2

    @property
    def _first_row(self) -> int:
        return int(any(self.table.headings))

    def show_table(self, table: Table) -> None:
        self.table, self.lines = table, table.text_rows
        if self._first_row and self.lines:
            self.lines.insert(0, list(table.headings))
        self.setFixedHeight(len(self.lines) * self.line_height)
        self.setVisible(bool(self.lines))
        self.setAccessibleDescription("; ".join(map(" ".join, self.lines)))
        self.update()

    def _column_widths(self) -> dict[int, int]:
        advance = self.fontMetrics().horizontalAdvance
        first, *others = (max(map(advance, cells)) for cells in zip(*self.lines, strict=True))
        widths = [min(first, _NAME_PX), *(width + _GAP_PX for width in others)]
        shown = {n: widths[n] for n in self.table.columns_within(widths, self.width())[1:]}
        return {0: max(0, self.width() - sum(shown.values()))} | shown

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, metrics = current_theme(), self.fontMetrics()
        widths = self._column_widths() if self.lines else {}
        with QPainter(self) as painter:
            for number, line in enumerate(self.lines):
                is_muted = number < self._first_row or not self.isEnabled()
                painter.setPen(QColor(theme.muted if is_muted else theme.text))
                left = 0
                for place, width in widths.items():
                    side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
                    area = QRect(left, number * self.line_height, width, self.line_height)
                    text = metrics.elidedText(line[place], Qt.TextElideMode.ElideMiddle, width + 1)
                    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter, text)
                    left += width

    def _line_at(self, y: float) -> int:
        return min(max(0, int(y) // self.line_height), len(self.lines) - 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (row := self._line_at(event.position().y()) - self._first_row) >= 0:
            self.clicked.emit(row)
        else:
            event.ignore()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.lines:
            line = self.lines[max(self._first_row, self._line_at(event.pos().y()))]
            named = zip(self.table.headings, line, strict=True)
            text = "\n".join(map(": ".join, named)) if self._first_row else ": ".join(line)
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().event(event)

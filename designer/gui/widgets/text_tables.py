"""Shows a Table: as rows to choose from, as names and values, or as a few painted lines."""

from collections.abc import Collection

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QIcon,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QGridLayout, QToolTip, QTreeWidget, QTreeWidgetItem, QWidget

from designer.gui.theme import current_theme, icon
from designer.gui.widgets.building import clear_layout
from designer.gui.widgets.labels import label, plain_tooltip
from designer.model.quantities import Cell
from designer.present.document import Table

# A wider column is cut short, so that one long id or message does not push the numbers out.
_MAX_COLUMN_PX = 270
_NO_TABLE = Table("", (), [])
_FLAG = Qt.AlignmentFlag
_GAP_PX = 9
# The first column is cut short to this width before any other is left out.
_NAME_PX = 150


class RowsView(QTreeWidget):
    """A table with headings, whose rows can be chosen. A row's tooltip has all of its cells."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.setHeaderHidden(True)
        self._table, self._widths = _NO_TABLE, list[int]()

    @property
    def current_row(self) -> int:
        return self.currentIndex().row()

    def choose_row(self, row: int) -> None:
        self.setCurrentIndex(self.model().index(row, 0))

    def show_table(self, table: Table, flagged: Collection[int] = ()) -> None:
        """Show a table, with a warning sign on the rows in `flagged`."""
        numeric = table.numeric_columns
        self._table, self._widths = _NO_TABLE, []
        self.clear()
        self.setHeaderHidden(not table.rows)
        self.setColumnCount(len(table.headings))
        self.setHeaderLabels(table.narrow_headings())
        items = [_item(table, cells, numeric) for cells in table.shown_rows]
        for index, item in enumerate(items if flagged else ()):
            item.setIcon(0, icon("warning", "warning") if index in flagged else _blank_icon())
        self.addTopLevelItems(items)
        widths = []
        for place in range(len(table.headings)):
            side = _FLAG.AlignRight if place in numeric else _FLAG.AlignLeft
            self.headerItem().setTextAlignment(place, side | _FLAG.AlignBottom)
            self.showColumn(place)
            self.resizeColumnToContents(place)
            widths.append(min(self.columnWidth(place), _MAX_COLUMN_PX))
        # Each step above can resize the view, which must not meet a half-measured table.
        self._table, self._widths = table, widths
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        # Room is kept for a scroll bar, so that its coming and going changes no column.
        room = self.contentsRect().width() - self.verticalScrollBar().sizeHint().width()
        shown = self._table.columns_within(self._widths, room)
        for place, width in enumerate(self._widths):
            self.setColumnHidden(place, place not in shown)
            self.setColumnWidth(place, width)


def _blank_icon() -> QIcon:
    """Keeps the text of unflagged rows in line with the others'."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    return QIcon(pixmap)


def _item(table: Table, cells: list[Cell], numeric: list[int]) -> QTreeWidgetItem:
    item = QTreeWidgetItem([cell.marked_text for cell in cells])
    lines = (
        f"{name}: {cell} ({cell.note})" if cell.note else f"{name}: {cell}"
        for name, cell in zip(table.headings, cells, strict=False)
        if name and cell.text
    )
    tip = plain_tooltip("\n".join(lines))
    for place, cell in enumerate(cells):
        item.setToolTip(place, tip)
        if place in numeric:
            item.setTextAlignment(place, _FLAG.AlignRight | _FLAG.AlignVCenter)
        if cell.tone != "plain":
            item.setForeground(place, QColor(getattr(current_theme(), cell.tone)))
    return item


class PairsView(QWidget):
    """A table of names and values, which can be copied. A third column says what each rests on."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, str] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setHorizontalSpacing(14)

    def show_table(self, table: Table) -> None:
        clear_layout(self._grid)
        rows = table.text_rows
        self.values = {texts[0]: texts[1] for texts in rows}
        for line, (name, text, *bases) in enumerate(rows):
            value = label(text, "heading" if bases else "", wrap=not bases)
            value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self._grid.addWidget(label(name, "muted"), line, 0, _FLAG.AlignTop)
            self._grid.addWidget(value, line, 1, _FLAG.AlignTop)
            for basis in bases:
                self._grid.addWidget(label(basis, "muted", wrap=True), line, 2, _FLAG.AlignTop)
        has_bases = len(table.headings) > 2
        self._grid.setColumnStretch(1, not has_bases)
        self._grid.setColumnStretch(2, has_bases)


class Lines(QWidget):
    """A small table, painted rather than built from labels, since it changes with every edit.

    It shows the columns for which it has room. A row's tooltip has them all.
    """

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

"""Shows a TextTable: as rows to choose from, or as names and values."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QTreeWidget, QTreeWidgetItem, QWidget

from designer.gui.widgets.building import clear_layout
from designer.gui.widgets.labels import label, plain_tooltip
from designer.model.text_table import TextTable

# A wider column is cut short, so that one long id or message does not push the figures out.
_WIDEST_PX = 250
_FLAG = Qt.AlignmentFlag


class RowsView(QTreeWidget):
    """A table with headings, whose rows can be chosen. A row's tooltip has all of its cells."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.show_table(TextTable("", (), []))

    @property
    def current_row(self) -> int:
        return self.currentIndex().row()

    def choose_row(self, row: int) -> None:
        self.setCurrentIndex(self.model().index(row, 0))

    def show_table(self, table: TextTable) -> None:
        self._table, self._widths = table, list[int]()
        self.clear()
        self.setHeaderHidden(not table.rows)
        self.setColumnCount(len(table.headings))
        self.setHeaderLabels(table.narrow_headings())
        self.addTopLevelItems([self._item(cells) for cells in table.rows])
        for place in range(len(table.headings)):
            side = _FLAG.AlignRight if place in table.numeric else _FLAG.AlignLeft
            self.headerItem().setTextAlignment(place, side | _FLAG.AlignBottom)
            self.showColumn(place)
            self.resizeColumnToContents(place)
            self._widths.append(min(self.columnWidth(place), _WIDEST_PX))
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _item(self, cells: tuple[str, ...]) -> QTreeWidgetItem:
        item, named = QTreeWidgetItem(list(cells)), zip(self._table.headings, cells, strict=True)
        tip = plain_tooltip("\n".join(f"{name}: {cell}" for name, cell in named if name and cell))
        for place in range(len(cells)):
            item.setToolTip(place, tip)
        for place in self._table.numeric:
            item.setTextAlignment(place, _FLAG.AlignRight | _FLAG.AlignVCenter)
        return item

    def _fit_columns(self) -> None:
        # Room is kept for a scroll bar, so that its coming and going changes no column.
        room = self.contentsRect().width() - self.verticalScrollBar().sizeHint().width()
        shown = self._table.columns_within(self._widths, room)
        for place, width in enumerate(self._widths):
            self.setColumnHidden(place, place not in shown)
            self.setColumnWidth(place, width)


class PairsView(QWidget):
    """A table of names and values, which can be copied. A third column says what each rests on."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, str] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setHorizontalSpacing(14)

    def show_table(self, table: TextTable) -> None:
        clear_layout(self._grid)
        self.values = {cells[0]: cells[1] for cells in table.rows}
        for line, (name, text, *bases) in enumerate(table.rows):
            value = label(text, "heading" if bases else "", wrap=not bases)
            value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self._grid.addWidget(label(name, "muted"), line, 0, _FLAG.AlignTop)
            self._grid.addWidget(value, line, 1, _FLAG.AlignTop)
            for basis in bases:
                self._grid.addWidget(label(basis, "muted", wrap=True), line, 2, _FLAG.AlignTop)
        has_bases = len(table.headings) > 2
        self._grid.setColumnStretch(1, not has_bases)
        self._grid.setColumnStretch(2, has_bases)

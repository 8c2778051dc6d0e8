"""Shows the tables of `studies.workload_tables`."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QTreeWidget, QTreeWidgetItem, QWidget

from designer.gui.widgets.building import clear_layout
from designer.gui.widgets.labels import label
from designer.studies.workload_tables import Table


class RowsView(QTreeWidget):
    """A table with headings, whose rows can be chosen."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.header().setStretchLastSection(False)

    @property
    def current_row(self) -> int:
        return self.currentIndex().row()

    def choose_row(self, row: int) -> None:
        self.setCurrentIndex(self.model().index(row, 0))

    def show_table(self, table: Table) -> None:
        self.clear()
        self.setColumnCount(len(table.headings))
        self.setHeaderLabels(list(table.headings))
        items = [QTreeWidgetItem(list(cells)) for cells in table.rows]
        self.addTopLevelItems(items)
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for item in (self.headerItem(), *items):
            for place in table.numeric:
                item.setTextAlignment(place, right)
        for place in range(len(table.headings)):
            self.resizeColumnToContents(place)


class PairsView(QWidget):
    """A table of names and values, which wrap and can be copied."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, str] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setHorizontalSpacing(14)
        self._grid.setColumnStretch(1, 1)

    def show_table(self, table: Table) -> None:
        clear_layout(self._grid)
        self.values = {cells[0]: cells[1] for cells in table.rows}
        for line, (name, text) in enumerate(table.rows):
            value = label(text, wrap=True)
            value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self._grid.addWidget(label(name, "muted"), line, 0, Qt.AlignmentFlag.AlignTop)
            self._grid.addWidget(value, line, 1)

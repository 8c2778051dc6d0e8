"""Runs any menu item by typing part of its name."""

from collections.abc import Iterable

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from designer.gui.widgets.building import LIST_KEYS, as_list, column, matches, search_field

_SIZE_PX = (600, 380)


class CommandPalette(QDialog):
    def __init__(self, window: QWidget, actions: Iterable[tuple[str, QAction]]) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("role", "popup")
        self._all = [(_name(action), trail, action) for trail, action in actions]
        self._listed: list[QAction] = []
        self.search = search_field("Type a command")
        self.list = as_list(QTreeWidget(columnCount=3), "Commands")
        self.list.setRootIsDecorated(False)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setLayout(column(self.search, self.list, margin=8))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._run)
        self.list.itemClicked.connect(self._run)
        self._filter("")
        self.resize(*_SIZE_PX)
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 70)))
        self.search.setFocus()

    def _filter(self, query: str) -> None:
        found = [entry for entry in self._all if matches(query, f"{entry[0]} {entry[1]}")]
        start = query.casefold().strip()
        found.sort(key=lambda e: (not e[0].casefold().startswith(start), not matches(query, e[0])))
        self._listed = [action for _, _, action in found]
        self.list.clear()
        for name, trail, action in found:
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            item = QTreeWidgetItem(self.list, [name, trail, keys])
            for place in (1, 2):
                item.setForeground(place, self.palette().placeholderText())
        self.list.setCurrentIndex(self.list.model().index(0, 0))

    def _run(self) -> None:
        line = self.list.currentIndex().row()
        if line >= 0:
            self.accept()
            self._listed[line].trigger()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in LIST_KEYS:
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)


def _name(action: QAction) -> str:
    return "&".join(piece.replace("&", "") for piece in action.text().split("&&"))

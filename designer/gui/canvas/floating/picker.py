"""A search field with a list under it, for adding, finding and swapping by typing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QListWidget, QListWidgetItem, QWidget

from designer.gui.canvas.floating.card import HoverCard
from designer.gui.icons import icon
from designer.gui.widgets.building import column, search_field
from designer.gui.widgets.labels import label

_MAX_CHOICES, _ROWS_SHOWN = 60, 8
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


@dataclass(frozen=True)
class PickerItem:
    text: str
    icon: str
    take: Callable[[], object]


def closeness(query: str, entry_id: str, text: str) -> int | None:
    """Rank a match from 0, the best; None if some word of the query is not in the id or text."""
    words, entry_id = query.casefold().split(), entry_id.casefold()
    if not all(word in f"{entry_id} {text.casefold()}" for word in words):
        return None
    typed = "-".join(words)
    return 0 if entry_id == typed else 1 if entry_id.startswith(typed) else 2


class Picker(HoverCard):
    """Enter takes the marked choice. Escape, or a click elsewhere, closes it."""

    def __init__(
        self,
        canvas: QWidget,
        near: QPoint,
        prompt: str,
        choices_for: Callable[[str], Iterable[PickerItem]],
        text: str = "",
    ) -> None:
        super().__init__(canvas)
        self._choices_for = choices_for
        self._is_open = True
        self.choices: list[PickerItem] = []
        self.field = search_field(prompt)
        self.list = QListWidget()
        self._nothing = label("Nothing matches.", "muted")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setIconSize(QSize(16, 16))
        self.list.itemClicked.connect(self._take)
        self.setLayout(column(self.field, self.list, self._nothing, margin=8))
        self.setFixedWidth(340)
        self.field.setText(text)
        self.field.textChanged.connect(self._search)
        self.field.installEventFilter(self)
        self._search(text)
        self.show_at(near.x() - self.width() // 2, near.y() - 24)
        self.field.setFocus()
        self.field.deselect()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.lostFocus():
            if event.reason() != Qt.FocusReason.PopupFocusReason:
                self._close()
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() in _LIST_KEYS:
                QApplication.sendEvent(self.list, event)
            elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self._take()
            elif event.key() == Qt.Key.Key_Escape:
                self._close()
            else:
                return False
            return True
        return False

    def _search(self, query: str) -> None:
        self.choices = list(islice(self._choices_for(query), _MAX_CHOICES))
        self.list.clear()
        for choice in self.choices:
            self.list.addItem(QListWidgetItem(icon(choice.icon), choice.text))
        self.list.setCurrentRow(0)
        rows = min(len(self.choices), _ROWS_SHOWN)
        self.list.setFixedHeight(max(self.list.sizeHintForRow(0), 0) * rows + 6)
        self.list.setVisible(bool(self.choices))
        self._nothing.setVisible(not self.choices)
        self.adjustSize()

    def _take(self) -> None:
        if self.choices and self._is_open:
            self._close()
            self.choices[self.list.currentRow()].take()

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.dismiss()

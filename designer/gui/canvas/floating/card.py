"""Cards that float over the canvas, to type a value or to search a list where it applies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QWidget,
)

from designer.drawing.shapes import Rect
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.theme import current_theme, icon
from designer.gui.widgets.building import ENTER_KEYS, LIST_KEYS, column, matches, search_field
from designer.gui.widgets.labels import label, restyle
from designer.gui.widgets.messages import error_text
from designer.gui.widgets.painter import paint_shapes
from designer.gui.work.background import delete_in_turn, derive
from designer.model.errors import InputError

_INPUT_EVENTS = (
    QEvent.Type.KeyPress,
    QEvent.Type.ToolTip,
    QEvent.Type.MouseButtonPress,
    QEvent.Type.MouseButtonRelease,
    QEvent.Type.MouseMove,
    QEvent.Type.MouseButtonDblClick,
    QEvent.Type.ContextMenu,
    QEvent.Type.Wheel,
)
_PASSING = (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)
_MAX_CHOICES, _ROWS_SHOWN = 60, 8


class HoverCard(QWidget):
    """No click or key on it reaches the canvas behind."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.canvas = canvas
        self.is_dismissed = False
        self.setCursor(Qt.CursorShape.ArrowCursor)

    def show_at(self, x: int, y: int) -> None:
        """Show it from its top left corner, or as near there as keeps it inside the canvas."""
        self.adjustSize()
        room = self.canvas.size() - self.size()
        self.move(max(0, min(x, room.width() - 4)), max(0, min(y, room.height() - 4)))
        self.show()
        self.raise_()

    def dismiss(self) -> None:
        """Remove it for good, handing the keyboard back to the canvas if it has it."""
        if self.is_dismissed:
            return
        self.is_dismissed = True
        if self.isAncestorOf(self.window().focusWidget() or self.canvas):
            self.canvas.setFocus()
        self.hide()
        delete_in_turn(self)

    def event(self, event: QEvent) -> bool:
        handled = super().event(event)
        if event.type() in _INPUT_EVENTS:
            event.accept()
            return True
        return handled

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, size = current_theme(), (self.width() - 1, self.height() - 1)
        with QPainter(self) as painter:
            paint_shapes(painter, [Rect(0.5, 0.5, *size, theme.surface, theme.border, radius=8)])


class Prompt(HoverCard):
    """Enter accepts and Escape cancels. If `accept` raises InputError, it stays and says why."""

    def __init__(
        self,
        canvas: QWidget,
        centre: QPoint,
        caption: str,
        text: str,
        accept: Callable[[str], object],
        lines: bool = False,
    ) -> None:
        super().__init__(canvas)
        self._accept = accept
        self._first_text = text
        self._is_open = True
        self.field = QPlainTextEdit(text) if lines else QLineEdit(text)
        self.field.setAccessibleName(caption)
        self.field.installEventFilter(self)
        self.field.selectAll()
        if lines:
            self.field.setFixedHeight(84)
        self.caption = label(caption, "muted", wrap=True)
        self.setLayout(column(self.field, self.caption, margin=6, spacing=3))
        self.setFixedWidth(300 if lines else 200)
        self.show_at(centre.x() - self.width() // 2, centre.y() - 20)
        self.field.setFocus()

    @property
    def text(self) -> str:
        return self.field.text() if isinstance(self.field, QLineEdit) else self.field.toPlainText()

    def cancel(self) -> None:
        self._finish(accepted=False, may_stay=False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.lostFocus():
            if self._is_open and event.reason() not in _PASSING:
                self._finish(accepted=self.text != self._first_text, may_stay=False)
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            is_enter = event.key() in ENTER_KEYS
            is_enter &= not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            if is_enter or event.key() == Qt.Key.Key_Escape:
                self._finish(accepted=is_enter, may_stay=True)
                return True
        return False

    def _finish(self, accepted: bool, may_stay: bool) -> None:
        self._is_open = False
        try:
            if accepted:
                self._accept(self.text)
        except InputError as error:
            if may_stay:
                self._is_open = True
                self.caption.setText(error_text(error, with_place=False))
                restyle(self.caption, "role", "error")
                self.show_at(self.x(), self.y())
                return
        self.dismiss()


def whole_number(text: str, maximum: int) -> int:
    """Read a count as people type it."""
    digits = text.strip().lstrip("×x").strip().replace(",", "").replace("_", "")
    is_number = digits.isascii() and digits.isdigit() and len(digits) < 12
    if not (is_number and 1 <= int(digits) <= maximum):
        raise InputError(f'"{text}" is not a count.', f"Type a whole number from 1 to {maximum:,}.")
    return int(digits)


@dataclass(frozen=True)
class PickerItem:
    text: str
    icon: str
    take: Callable[[], object]


def closeness(query: str, entry_id: str, text: str) -> int | None:
    """Rank a match from 0, the best; None if some word of the query is not in the id or text."""
    if not matches(query, f"{entry_id} {text}"):
        return None
    typed, entry_id = "-".join(query.casefold().split()), entry_id.casefold()
    return 0 if entry_id == typed else 1 if entry_id.startswith(typed) else 2


class Picker(HoverCard):
    """Enter takes the marked choice. Escape, or a click elsewhere, closes it."""

    def __init__(
        self,
        canvas: SchematicViewport,
        near: QPoint,
        prompt: str,
        choices_for: Callable[[str], Iterable[PickerItem]],
        text: str = "",
    ) -> None:
        super().__init__(canvas)
        self._document, self._choices_for = canvas.document, choices_for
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
                self.dismiss()
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() in LIST_KEYS:
                QApplication.sendEvent(self.list, event)
            elif event.key() in ENTER_KEYS:
                self._take()
            elif event.key() == Qt.Key.Key_Escape:
                self.dismiss()
            else:
                return False
            return True
        return False

    def _search(self, query: str) -> None:
        found = islice(self._choices_for(query), _MAX_CHOICES)
        self.choices = derive(self._document.fabric, list, found)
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
        if self.choices and not self.is_dismissed:
            self.dismiss()
            self.choices[self.list.currentRow()].take()

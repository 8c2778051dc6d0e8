"""A text field on the canvas: for a name, a number or a note, typed where it applies."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from designer.gui.canvas.floating.card import HoverCard
from designer.gui.widgets.building import column
from designer.gui.widgets.labels import label, restyle
from designer.gui.widgets.messages import error_text
from designer.model.errors import InputError

_PASSING = (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)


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
            is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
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
    if not (
        digits.isascii() and digits.isdigit() and len(digits) < 12 and 1 <= int(digits) <= maximum
    ):
        raise InputError(f'"{text}" is not a count.', f"Type a whole number from 1 to {maximum:,}.")
    return int(digits)

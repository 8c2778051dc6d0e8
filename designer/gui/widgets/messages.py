"""Errors, questions and notices that do not interrupt, always as plain text."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMessageBox, QWidget

from designer.gui.theme import icon
from designer.gui.widgets.building import button, clear_layout, icon_button, row, single_shot
from designer.gui.widgets.labels import label, restyle, sentence
from designer.model.errors import InputError

APPLICATION_NAME = "Fabric Designer"
_TOAST_MS = 9000
_TOAST_WIDTH_PX = 520


def error_text(error: BaseException, with_place: bool = True) -> str:
    """Word an error in a line or two."""
    if not isinstance(error, InputError):
        last_line = str(error).strip().rpartition("\n")[2] or type(error).__name__
        return f"Something unexpected went wrong: {last_line}"
    if with_place and (error.file or error.place):
        return str(error)
    return f"{sentence(error.cause)} {error.fix}".strip()


def show_error(parent: QWidget | None, error: BaseException, details: str = "") -> QMessageBox:
    """Show an error without waiting for it to be dismissed."""
    box = _box(parent, "error", error_text(error))
    if not isinstance(error, InputError):
        box.setInformativeText("Your design is unharmed. Help › Show Log has the details.")
        box.setDetailedText(details or str(error))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box


def ask(parent: QWidget, question: str, *answers: str) -> str | None:
    """Return the answer chosen, the first being the default; or None for Cancel."""
    box = _box(parent, "warning", question)
    roles = (QMessageBox.ButtonRole.AcceptRole, QMessageBox.ButtonRole.DestructiveRole)
    buttons = [box.addButton(answer, roles[number > 0]) for number, answer in enumerate(answers)]
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(buttons[0])
    restyle(buttons[0], "primary", True)
    box.exec()
    box.deleteLater()
    clicked = box.clickedButton()
    return next((a for a, b in zip(answers, buttons, strict=True) if b is clicked), None)


def _box(parent: QWidget | None, kind: str, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle(APPLICATION_NAME)
    box.setIconPixmap(icon(kind, kind).pixmap(32))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


class NoticeBar(QFrame):
    """Stays until it is answered or closed."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.text = label(wrap=True)
        self._answers = row()
        dismiss = icon_button("close", "Dismiss", self.hide)
        self.text.setIndent(6)
        self.setLayout(row(self.text, self._answers, dismiss, margin=6, wide=self.text))
        self.hide()

    def offer(self, text: str, answers: Mapping[str, Callable[[], object]]) -> None:
        self.text.setText(text)
        clear_layout(self._answers)
        for name, action in answers.items():
            self._answers.addWidget(button(name, partial(self._answer, action)))
        self.show()

    def _answer(self, action: Callable[[], object]) -> None:
        self.hide()
        action()


class Toast(QFrame):
    """Floats over the bottom of its parent, so that nothing moves under the pointer."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._area = parent
        self.setProperty("role", "toast")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.text = label(wrap=True)
        self.setLayout(row(self.text, margin=10))
        self._timer = single_shot(self, _TOAST_MS, self.hide)
        self.hide()

    def tell(self, text: str) -> None:
        self.text.setText(text)
        wanted = self.fontMetrics().horizontalAdvance(text) + 30
        width = min(wanted, _TOAST_WIDTH_PX, self._area.width() - 20)
        self.resize(width, self.heightForWidth(width))
        self.move((self._area.width() - width) // 2, self._area.height() - self.height() - 20)
        self.show()
        self.raise_()
        self._timer.start()

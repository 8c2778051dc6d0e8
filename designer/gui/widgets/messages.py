"""Errors and questions, always as plain text."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from designer.gui.icons import icon
from designer.gui.widgets.labels import restyle, sentence
from designer.model.errors import InputError

APPLICATION_NAME = "Fabric Designer"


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

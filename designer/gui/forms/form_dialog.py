"""A dialog with fields, an OK button and a place for the reason when they are refused."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from designer.gui.forms.editors import Editor
from designer.gui.widgets.building import Dialog, button, column, row
from designer.gui.widgets.labels import label
from designer.gui.widgets.messages import error_text
from designer.model.errors import InputError


class FormDialog(Dialog):
    """Stays open, with the reason and all that was typed, until `finish` succeeds."""

    def __init__(self, parent: QWidget | None, title: str, verb: str = "OK") -> None:
        super().__init__(parent, title)
        self.body = column(spacing=8)
        self.error = label(role="error", wrap=True)
        self.ok_button = button(verb, self.accept, primary=True)
        self.ok_button.setDefault(True)
        self.buttons = row(None, button("Cancel", self.reject), self.ok_button)
        self.setLayout(column(self.body, self.error, self.buttons, margin=14, spacing=10))
        self.error.hide()

    def finish(self) -> None:
        """Do what the dialog is for, or raise InputError."""
        raise NotImplementedError

    def attempt(self, action: Callable[[], None]) -> bool:
        self.ok_button.setFocus()  # A field commits when it loses the focus.
        try:
            for editor in self.findChildren(Editor):
                if editor.error.isVisibleTo(self):
                    raise InputError(f"{editor.slot.name}: {editor.error.text()}")
            action()
        except InputError as error:
            self.error.setText(error_text(error))
            self.error.show()
            return False
        return True

    def accept(self) -> None:
        if self.attempt(self.finish):
            super().accept()

"""A dialog that drafts a whole record, for those that are not valid one key at a time."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from designer.gui.dialogs.messages import error_text
from designer.gui.forms.editors import Editor, Suggestions
from designer.gui.forms.fields import stated, with_key
from designer.gui.forms.record_form import RecordForm
from designer.gui.widgets.building import (
    Chooser,
    button,
    clear_layout,
    column,
    holder,
    row,
    scrolling,
)
from designer.gui.widgets.labels import label
from designer.model.errors import InputError
from designer.model.validation import validate


class FormDialog(QDialog):
    """Stays open, with the reason and all that was typed, until `finish` succeeds."""

    def __init__(self, parent: QWidget | None, title: str, verb: str = "OK") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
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


class RecordDialog(FormDialog):
    """Edits one of `models`, and its name too unless that is None."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        models: Sequence[type[BaseModel]],
        value: Any,
        commit: Callable[[str, BaseModel], None],
        suggest: Suggestions,
        name: str | None = None,
    ) -> None:
        super().__init__(parent, title)
        self._models, self._commit, self._suggest = models, commit, suggest
        self._draft = stated(value)
        self.name_field = QLineEdit(name or "", placeholderText="Name")
        self._kind = Chooser("Kind", ((model.__name__, None) for model in models))
        self._kind.setCurrentIndex(models.index(type(value)) if type(value) in models else 0)
        self._kind.activated.connect(self._build_form)
        self._forms = column()
        self.body.addLayout(row(self.name_field, self._kind))
        self.body.addWidget(scrolling(holder(column(self._forms, None))))
        self.name_field.setVisible(name is not None)
        self._kind.setVisible(len(models) > 1)
        self._build_form()
        self.resize(480, min(600, self.form.sizeHint().height() + 150))

    @property
    def _model(self) -> type[BaseModel]:
        return self._models[self._kind.currentIndex()]

    def _build_form(self) -> None:
        clear_layout(self._forms)
        self._draft = {k: v for k, v in self._draft.items() if k in self._model.model_fields}
        self.form = RecordForm(self._model, self._change, suggest=self._suggest)
        self.form.show_values(self._draft)
        self._forms.addWidget(self.form)

    def _change(self, key: str, value: Any) -> None:
        self._draft = with_key(self._draft, key, value)
        self.form.show_values(self._draft)

    def finish(self) -> None:
        name = self.name_field.text().strip()
        if self.name_field.isVisibleTo(self) and not name:
            raise InputError("it has no name.", "Type one at the top.")
        self._commit(name, validate(self._model, self._draft))

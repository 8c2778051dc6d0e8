"""A form for any record, built from its fields, so that a new key appears by itself."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from designer.gui.forms.editors import Editor, Slot, Suggestions
from designer.gui.forms.fields import accepted_by, defaults_of, heading_of, name_and_unit, stated
from designer.gui.widgets.building import column, holder
from designer.gui.widgets.labels import label, plain_tooltip
from designer.gui.widgets.section import Disclosure


class RecordForm(QWidget):
    """Shows a record's keys, and passes each change on; it keeps no values of its own.

    `commit(key, value)` may raise InputError, which is shown beside the field. A value of None
    means the default. `keys` picks and orders the fields.
    """

    edited = Signal(object, object)
    """The key as a path of one step, and its new value."""

    def __init__(
        self,
        model: type[BaseModel],
        commit: Callable[[str, Any], None] = lambda key, value: None,
        keys: Sequence[str] | None = None,
        suggest: Suggestions = lambda key: (),
    ) -> None:
        super().__init__()
        self._model, self._commit, self._suggest = model, commit, suggest
        self.editors: dict[str, Editor] = {}
        self.sections: dict[str, Disclosure] = {}
        self._values: dict[str, Any] = {}
        self._fallbacks: dict[str, Any] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(0, 4)
        self._grid.setColumnStretch(1, 6)
        fields = model.model_fields
        rows_first = sorted(fields, key=lambda key: self._slot(key).needs_section)
        for key in rows_first if keys is None else keys:
            self._add(key)

    def show_values(self, record: Any, inherited: Any = None) -> None:
        """Show a record, or a dict of its keys. `inherited` applies where it is silent."""
        self._values, self._fallbacks = stated(record), stated(inherited)
        for key in self.editors:
            self._show(key)
        for key, section in self.sections.items():
            value = self._values.get(key)
            size = f"  ({len(value):,})" if isinstance(value, tuple | dict) and value else ""
            is_record = bool(self._slot(key).accepts.records)
            section.set_title(heading_of(key) + ("" if is_record else size))

    def _show(self, key: str) -> None:
        default = defaults_of(self._model).get(key)
        self.editors[key].show_value(self._values.get(key), self._fallbacks.get(key, default))

    def _slot(self, key: str) -> Slot:
        field, commit = self._model.model_fields[key], partial(self._change, key)
        accepts, hint = accepted_by(self._model, key), (field.description or "").removesuffix(".")
        return Slot(key, *name_and_unit(key), accepts, commit, self._suggest, hint)

    def _change(self, key: str, value: Any) -> None:
        self._commit(key, value)
        self.edited.emit((key,), value)

    def _add(self, key: str) -> None:
        slot, line = self._slot(key), self._grid.rowCount()
        description = self._model.model_fields[key].description or ""
        tip = plain_tooltip(f"{description}\nIn the file: {key}".strip())
        if slot.needs_section:
            self.sections[key] = Disclosure(slot.name, partial(self._section_content, key))
            self.sections[key].heading.setToolTip(tip)
            self._grid.addWidget(self.sections[key], line, 0, 1, 2)
            return
        name, editor = label(slot.name, "muted", wrap=True), self._editor(key)
        name.setContentsMargins(0, 4, 0, 0)
        name.setAlignment(Qt.AlignmentFlag.AlignTop)
        for place, widget in enumerate((name, editor)):
            widget.setToolTip(tip)
            widget.setMinimumWidth(40)
            self._grid.addWidget(widget, line, place)

    def _editor(self, key: str) -> Editor:
        # Imported here because compound editors hold forms in their turn.
        from designer.gui.forms.compound import editor_for

        self.editors[key] = editor_for(self._slot(key))
        self._show(key)
        return self.editors[key]

    def _section_content(self, key: str) -> QWidget:
        description = self._model.model_fields[key].description
        notes = [label(description, "muted", wrap=True)] if description else []
        return holder(column(*notes, self._editor(key)))

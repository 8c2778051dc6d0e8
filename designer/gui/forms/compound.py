"""Editors for values with parts: records, lists of them, mappings and pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QGridLayout, QListView

from designer.gui.forms.editors import Editor, Slot, simple_editor, suggesting_chooser
from designer.gui.forms.fields import Accepts, stated, value_text, with_key
from designer.gui.forms.record_dialog import RecordDialog
from designer.gui.forms.record_form import RecordForm
from designer.gui.widgets.building import clear_layout, icon_button, link_button, row
from designer.gui.widgets.labels import ElidedLabel, label
from designer.model.errors import InputError

_LIST_HEIGHT_PX = 130
# Of a mapping. Any other key is brought up by typing it.
_MAX_ROWS = 100


def editor_for(slot: Slot) -> Editor:
    """Return the editor that suits a slot's type."""
    accepts = slot.accepts
    if accepts.is_simple:
        return simple_editor(slot)
    if accepts.scalars or accepts.choices:
        return EitherEditor(slot)
    if accepts.fixed:
        return PairEditor(slot)
    if accepts.records:
        fields = accepts.records[0].model_fields.values()
        in_place = len(accepts.records) == 1 and not any(field.is_required() for field in fields)
        return NestedEditor(slot) if in_place else WholeRecordEditor(slot)
    inner = Accepts.of(accepts.entry[1] if accepts.entry else accepts.item)
    if inner.records and not inner.scalars:
        return RecordListEditor(slot, inner.records)
    return MappingEditor(slot) if accepts.entry else RowsEditor(slot)


class NestedEditor(Editor):
    """A record whose keys are all optional, edited in place."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.form = RecordForm(slot.accepts.records[0], self._change, suggest=slot.suggest)
        self.body.addWidget(self.form)

    def _change(self, key: str, value: Any) -> None:
        self.slot.commit(with_key(self.value, key, value) or None)

    def refresh(self) -> None:
        self.form.show_values(self.value, self.fallback)


class WholeRecordEditor(Editor):
    """A record with keys that it cannot do without, edited in a dialog."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self._summary = label(role="muted", wrap=True)
        clear = link_button("Clear", lambda: self.offer(lambda: None))
        self.body.addWidget(self._summary)
        self.body.addLayout(row(link_button("Edit…", self.edit), clear, None))

    def edit(self) -> None:
        slot, value = self.slot, self.value or self.fallback
        RecordDialog(
            self, slot.name, slot.accepts.records, value, lambda _, r: slot.commit(r), slot.suggest
        ).open()

    def refresh(self) -> None:
        self._summary.setText(value_text(self.value or self.fallback)[:400] or "Not set")


class RecordListEditor(Editor):
    """A list of records, or records by name."""

    def __init__(self, slot: Slot, models: tuple[type[BaseModel], ...]) -> None:
        super().__init__(slot)
        self._models, self._is_named = models, bool(slot.accepts.entry)
        self._lines = QStringListModel(self)
        self._listed: Any = None
        self.list = QListView(uniformItemSizes=True)
        self.list.setModel(self._lines)
        self.list.setProperty("role", "boxed")
        self.list.setAccessibleName(slot.name)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFixedHeight(_LIST_HEIGHT_PX)
        self.list.doubleClicked.connect(self._edit_current)
        self.add_button = link_button("Add…", lambda: self.edit(len(self._items())))
        self._for_current = (
            link_button("Edit…", self._edit_current),
            link_button("Remove", lambda: self.offer(self._without_current)),
        )
        self.body.addWidget(self.list)
        self.body.addLayout(row(self.add_button, *self._for_current, None))

    def _items(self) -> list[tuple[str, Any]]:
        value = self.value or self.fallback or ()
        return list(value.items()) if isinstance(value, Mapping) else [("", v) for v in value]

    def _packed(self, items: list[tuple[str, Any]]) -> Any:
        return dict(items) if self._is_named else tuple(record for _, record in items)

    def refresh(self) -> None:
        items = self._items()
        if self._listed is not (self.value or self.fallback):
            self._listed, current = self.value or self.fallback, self.list.currentIndex().row()
            lines = (f"{name}: " * bool(name) + value_text(record) for name, record in items)
            self._lines.setStringList([line[:300] for line in lines])
            self.list.setCurrentIndex(self._lines.index(max(0, min(current, len(items) - 1))))
        for widget in (self.list, *self._for_current):
            widget.setVisible(bool(items))

    def _edit_current(self) -> None:
        self.edit(self.list.currentIndex().row())

    def edit(self, position: int) -> RecordDialog:
        """Open the record at a position, or a new one for the position past the end."""
        name, record = [*self._items(), ("", None)][position]
        store, shown_name = partial(self._store, position), name if self._is_named else None
        dialog = RecordDialog(
            self, self.slot.name, self._models, record, store, self._suggest, shown_name
        )
        dialog.open()
        return dialog

    def _suggest(self, key: str) -> Sequence[str]:
        return self.slot.suggest(f"{self.slot.key}.{key}") or self.slot.suggest(key)

    def _store(self, position: int, name: str, record: BaseModel) -> None:
        items = self._items()
        items[position : position + 1] = [(name, record)]
        if self._is_named and len(dict(items)) < len(items):
            raise InputError(f'"{name}" is taken.', "Choose another name.")
        self.slot.commit(self._packed(items))

    def _without_current(self) -> Any:
        items = self._items()
        del items[self.list.currentIndex().row()]
        return self._packed(items) or None


class MappingEditor(Editor):
    """Values by key. Clearing a value removes its key."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self._fixed_keys = Accepts.of(slot.accepts.entry[0]).choices
        self._drafted: list[str] = []
        self.editors: dict[str, Editor] = {}
        self._grid = QGridLayout()
        self._grid.setColumnStretch(0, 4)
        self._grid.setColumnStretch(1, 6)
        self.body.addLayout(self._grid)
        if not self._fixed_keys:
            self.new_key = suggesting_chooser("New key", slot.suggest(f"{slot.key}.*"))
            self.add_button = icon_button("add", "Add it", self._draft_key)
            self.new_key.activated.connect(self._draft_key)
            if (field := self.new_key.lineEdit()) is not None:
                field.setPlaceholderText("Add…")
            self.body.addLayout(row(self.new_key, self.add_button))

    def _mapping(self) -> dict[str, Any]:
        return stated(self.fallback if self.value is None else self.value)

    def _draft_key(self) -> None:
        key = self.new_key.currentText().strip()
        if key:
            self._drafted.append(key)
            self.new_key.setCurrentIndex(-1)
            self.refresh()
            self.editors[key].setFocus()

    def _change(self, key: str, value: Any) -> None:
        if value is None:
            self._drafted = [other for other in self._drafted if other != key]
        self.slot.commit(with_key(self._mapping(), key, value) or None)
        self.refresh()

    def refresh(self) -> None:
        mapping = self._mapping()
        keys = list(dict.fromkeys([*self._fixed_keys, *list(mapping)[:_MAX_ROWS], *self._drafted]))
        if keys != list(self.editors):
            clear_layout(self._grid)
            self.editors = {key: self._add_row(line, key) for line, key in enumerate(keys)}
        for key, editor in self.editors.items():
            editor.show_value(mapping.get(key))

    def _add_row(self, line: int, key: str) -> Editor:
        slot = self.slot.inner(self.slot.accepts.entry[1], partial(self._change, key))
        editor = editor_for(replace(slot, name=key, key=""))
        name = ElidedLabel(key, "muted")
        name.setMinimumHeight(name.fontMetrics().height() + 8)
        self._grid.addWidget(name, line, 0, Qt.AlignmentFlag.AlignTop)
        self._grid.addWidget(editor, line, 1)
        return editor


class PairEditor(Editor):
    """A list of fixed length, side by side. It is committed once no needed part is empty."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.editors = [
            editor_for(slot.inner(annotation, partial(self._change, position)))
            for position, annotation in enumerate(slot.accepts.fixed)
        ]
        self.body.addLayout(row(*self.editors, spacing=3))

    def _change(self, position: int, value: Any) -> None:
        self.editors[position].show_value(value)
        values = tuple(editor.value for editor in self.editors)
        if all(value is None for value in values):
            self.slot.commit(None)
        elif all(e.value is not None or e.slot.accepts.optional for e in self.editors):
            self.slot.commit(values)

    def refresh(self) -> None:
        blank = [None] * len(self.editors)
        values, fallbacks = (
            v if isinstance(v, tuple | list) else blank for v in (self.value, self.fallback)
        )
        for editor, value, fallback in zip(self.editors, values, fallbacks, strict=True):
            editor.show_value(value, fallback)


class RowsEditor(Editor):
    """A list of pairs or of lists, a row each, with an empty row to add to."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.editors: list[Editor] = []

    def _items(self) -> list[Any]:
        return list(self.value or self.fallback or ())

    def _change(self, position: int, value: Any) -> None:
        items = self._items()
        items[position : position + 1] = [] if value is None else [value]
        self.slot.commit(tuple(items) or None)

    def refresh(self) -> None:
        items = [*self._items(), None]
        while len(self.editors) < len(items):
            change = partial(self._change, len(self.editors))
            self.editors.append(editor_for(self.slot.inner(self.slot.accepts.item, change)))
            self.body.addWidget(self.editors[-1])
        for position, editor in enumerate(self.editors):
            editor.setVisible(position < len(items))
            editor.show_value(items[min(position, len(items) - 1)])


class EitherEditor(Editor):
    """A plain value or its detailed form, such as one budget or one for each tier."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        plain = replace(slot.accepts, records=(), entry=(), fixed=(), item=None)
        self.plain = simple_editor(replace(slot, accepts=plain))
        self.detailed: Editor | None = None
        self.toggle = icon_button("more", "In detail", self.refresh)
        self.toggle.setCheckable(True)
        self.body.addLayout(row(self.plain, self.toggle, spacing=2))
        self.setFocusProxy(self.plain)

    def refresh(self) -> None:
        is_detailed = isinstance(self.value, BaseModel | Mapping | tuple)
        if is_detailed:
            self.toggle.setChecked(True)
        if self.toggle.isChecked() and self.detailed is None:
            accepts = replace(self.slot.accepts, scalars=(), choices=())
            self.detailed = editor_for(replace(self.slot, accepts=accepts))
            self.body.addWidget(self.detailed)
        self.plain.show_value(*((None, "below") if is_detailed else (self.value, self.fallback)))
        if self.detailed is not None:
            self.detailed.setVisible(self.toggle.isChecked())
            self.detailed.show_value(self.value if is_detailed else None)

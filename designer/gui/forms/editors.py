"""Editors for values that fit on one line."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QCheckBox, QCompleter, QLineEdit, QWidget
from shiboken6 import isValid

from designer.gui.forms.fields import Accepts, parse_value, value_text
from designer.gui.forms.names import Names, choice_name
from designer.gui.forms.numbers import without_grouping
from designer.gui.widgets.building import Chooser, UndoPassesThrough, column, row
from designer.gui.widgets.labels import label
from designer.gui.widgets.messages import error_text
from designer.gui.work.background import in_turn, is_waiting
from designer.model.errors import InputError
from designer.present.prose import shorten

# Takes a new value (None for the default), or raises InputError.
Commit = Callable[[Any], None]
# The ids that suit a key, if it names something: given the key, or `key.*` for a mapping's keys.
# As a mapping, they come with the names to show.
Suggestions = Callable[[str], Collection[str]]

# What a field's frame, its arrow and a button after it take from the room for its text.
_FRAME_PX, _ARROW_PX, _BUTTON_PX = 18, 22, 28
_MAX_SPELT_OUT = 400


@dataclass(frozen=True)
class Slot:
    """What an editor edits, and where its changes go."""

    key: str
    name: str
    unit: str
    accepts: Accepts
    commit: Commit
    suggest: Suggestions
    editor_for: "Callable[[Slot], Editor]"
    """Handed down, since an editor of a list or a record holds editors in its turn."""
    hint: str = ""

    @property
    def needs_section(self) -> bool:
        """Whether it is too large for a row of a form."""
        accepts = self.accepts
        return not (accepts.is_simple or accepts.scalars or accepts.choices or accepts.fixed)

    def make_editor(self) -> "Editor":
        return self.editor_for(self)

    def inner(self, annotation: Any, commit: Commit) -> "Slot":
        return replace(self, accepts=Accepts.of(annotation), commit=commit, hint="")


class Editor(QWidget):
    """Shows one value and commits changes to it. A refusal appears just beneath."""

    refreshed = Signal(object)
    """Itself, once it shows a value."""

    def __init__(self, slot: Slot) -> None:
        super().__init__()
        self.slot = slot
        self.value: Any = None
        self.fallback: Any = None
        self.body = column(spacing=3)
        self.error = label(role="error", wrap=True)
        self.setLayout(column(self.body, self.error, spacing=2))
        self.error.hide()

    def show_value(self, value: Any, fallback: Any = None) -> None:
        """Show a value; `fallback` is what holds while that is None."""
        if value != self.value:
            self.error.hide()
        self.value, self.fallback = value, fallback
        self.refresh()
        self.refreshed.emit(self)

    def refresh(self) -> None:
        raise NotImplementedError

    def text_of(self, value: Any) -> str:
        return value_text(value)

    def wanted_width(self) -> int:
        """Return the width in which none of its value is cut off."""
        return 0

    def offer(self, make_value: Callable[[], Any]) -> None:
        try:
            self.slot.commit(make_value())
        except InputError as error:
            self.error.setText(error_text(error, with_place=False))
            self.error.show()
        else:
            self.error.hide()


class TextEditor(Editor):
    """A number, a name or a list of them, with its unit and any names that suit it."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.names = self._named(slot.suggest(slot.key))
        names = [*map(str, slot.accepts.choices), *self.names.shown]
        self._chooser = suggesting_chooser(slot.name, names) if names else None
        self.field = (self._chooser and self._chooser.lineEdit()) or QLineEdit()
        self.field.setAccessibleName(slot.name)
        self.field.setMaxLength(1_000_000)
        self.line = row(self._chooser or self.field, spacing=2)
        self.body.addLayout(self.line)
        self.in_full = label(role="muted", wrap=True)
        """The whole of a value that even the field's full width cuts off."""
        self.body.addWidget(self.in_full)
        self.in_full.hide()
        self.setFocusProxy(self._chooser or self.field)
        self._shown = ""
        self._is_untouched = True
        if self._chooser:
            self._chooser.activated.connect(self._finish)
            self._chooser.left.connect(self._finish)
        elif slot.unit:
            self._show_unit(slot.unit)
        self.field.textEdited.connect(self._ungroup)
        self.field.editingFinished.connect(self._finish)
        UndoPassesThrough(self._chooser or self.field, self.differs)

    def differs(self) -> bool:
        """Say whether the field holds something other than its value."""
        return self.field.text() != self._shown

    def _named(self, ids: Collection[str]) -> Names:
        return Names(ids, is_in_list=self.slot.accepts.item is not None)

    def suggest(self, ids: Collection[str]) -> None:
        """Offer other names, where it was made with some."""
        if self._chooser and (names := self._named(ids)).shown != self.names.shown:
            self.names, text = names, self.field.text()
            self._chooser.clear()
            self._chooser.addItems(names.shown)
            self._chooser.setCurrentIndex(-1)
            self.field.setText(text)
            if not self.differs():
                self.show_value(self.value, self.fallback)

    def text_of(self, value: Any) -> str:
        return value_text(self.names.name_of(value), is_grouped=self.slot.accepts.item is None)

    def typed_value(self) -> Any:
        """Return what the field holds, or raise InputError."""
        return self.names.id_of(parse_value(self.field.text(), self.slot.accepts, self.slot.unit))

    def _ungroup(self, edited: str) -> None:
        is_first_edit, self._is_untouched = self._is_untouched, False
        if is_first_edit and isinstance(self.value, int | float):
            cursor, plain = self.field.cursorPosition(), without_grouping(self._shown, edited)
            if plain != edited:
                self.field.setText(plain)
                self.field.setCursorPosition(cursor - edited[:cursor].count(","))

    def _show_unit(self, unit: str) -> None:
        suffix = label(unit, "muted")
        self.field.setLayout(row(None, suffix))
        suffix.setContentsMargins(0, 0, 7, 0)
        self.field.setTextMargins(0, 0, suffix.fontMetrics().horizontalAdvance(unit) + 4, 0)

    def refresh(self) -> None:
        text = self.text_of(self.value)
        is_being_typed = self.field.hasFocus() and self.differs()
        if text != self._shown or not (is_being_typed or self.error.isVisibleTo(self)):
            self._shown, self._is_untouched = text, True
            if self.field.text() != text:
                self.field.setText(text)
                self.field.setCursorPosition(0)
        self._fit_texts()

    def _width_of(self, text: str) -> int:
        around = _FRAME_PX + self.field.textMargins().right() + _ARROW_PX * bool(self._chooser)
        buttons = _BUTTON_PX * (self.line.count() - 1)
        return self.fontMetrics().horizontalAdvance(text[:_MAX_SPELT_OUT]) + around + buttons

    def wanted_width(self) -> int:
        return self._width_of(self._shown or self.text_of(self.fallback))

    def resizeEvent(self, event: QResizeEvent) -> None:
        QTimer.singleShot(0, self, self._fit_texts)  # Once the layouts around it have finished.

    def _fit_texts(self) -> None:
        """Leave to the tooltip a hint that does not fit, and spell out a value that does not."""
        fallback, hint = self.text_of(self.fallback), self.slot.hint
        self.field.setPlaceholderText(fallback or hint * (self._width_of(hint) <= self.width()))
        text = self._shown or fallback
        self.in_full.setText(shorten(text, _MAX_SPELT_OUT))
        self.in_full.setVisible(bool(text) and self.wanted_width() > self.width())

    def _finish(self) -> None:
        if not isValid(self.field):
            return  # It lost the focus by being destroyed.
        if is_waiting():  # Or to another program, perhaps while its own change is being made.
            in_turn(self, self._finish)
            return
        if not self.differs():
            self.error.hide()
            self._is_untouched = True
            return
        self.offer(self.typed_value)
        # Another spelling of the same value changes nothing, so nothing else would redraw it.
        if isValid(self.field) and self.error.isHidden() and self.typed_value() == self.value:
            self.revert()

    def revert(self) -> None:
        """Drop what was typed and not accepted."""
        if self.differs():
            self.field.setText(self._shown)
            self.field.setCursorPosition(0)
        self._is_untouched = True
        self.error.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.differs():
            self.revert()
        else:
            super().keyPressEvent(event)


def suggesting_chooser(name: str, suggestions: Sequence[str]) -> Chooser:
    """Return a field that takes any text, and offers names that contain what is typed."""
    chooser = Chooser(name)
    chooser.setEditable(True)
    chooser.setInsertPolicy(Chooser.InsertPolicy.NoInsert)
    chooser.addItems(list(suggestions))
    chooser.setCurrentIndex(-1)
    if (completer := chooser.completer()) is not None:
        completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        if (popup := completer.popup()) is not None:
            popup.setProperty("role", "suggestions")
            popup.setMinimumWidth(chooser.list_width())
    return chooser


class ChoiceEditor(Editor):
    """One of a few values, or the default."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self._choices = (None, *(slot.accepts.choices or (True, False)))
        self.field = Chooser(slot.name)
        self.field.addItems([self.text_of(choice) for choice in self._choices])
        self.field.activated.connect(lambda index: self.offer(lambda: self._choices[index]))
        self.body.addWidget(self.field)
        self.setFocusProxy(self.field)

    def text_of(self, value: Any) -> str:
        return choice_name(value) if isinstance(value, str) else value_text(value)

    def wanted_width(self) -> int:
        return (
            self.fontMetrics().horizontalAdvance(self.field.currentText()) + _FRAME_PX + _ARROW_PX
        )

    def refresh(self) -> None:
        fallback = self.text_of(self.fallback)
        self.field.setItemText(0, f"({fallback})" if fallback else "")
        # Choosing the default states nothing, but the arrow keys must be able to pass over it.
        is_passing = self.field.hasFocus() and self.field.currentText() == fallback
        if not (is_passing and self.value is None):
            self.field.setCurrentIndex(max(0, self.field.findText(self.text_of(self.value))))


class FlagEditor(Editor):
    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.field = QCheckBox()
        self.field.setAccessibleName(slot.name)
        self.field.setMinimumHeight(self.fontMetrics().height() + 8)
        self.field.clicked.connect(lambda checked: self.offer(lambda: checked))
        self.body.addWidget(self.field)
        self.setFocusProxy(self.field)

    def refresh(self) -> None:
        self.field.setChecked((self.fallback if self.value is None else self.value) is True)


def simple_editor(slot: Slot) -> Editor:
    accepts = slot.accepts
    if accepts.item is None and accepts.scalars == (bool,) and not accepts.choices:
        return ChoiceEditor(slot) if accepts.optional else FlagEditor(slot)
    is_choice = accepts.choices and not accepts.scalars and accepts.item is None
    return ChoiceEditor(slot) if is_choice else TextEditor(slot)

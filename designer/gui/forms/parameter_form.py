"""The form for a template's parameters, which Generate, Grow and the inspector share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from designer.bundled import read_toml
from designer.gui.forms.editors import Editor, Slot, TextEditor, simple_editor
from designer.gui.forms.fields import Accepts, name_and_unit, value_text
from designer.gui.forms.grid import EditorGrid
from designer.gui.forms.names import catalog_names
from designer.gui.widgets.building import Disclosure, column, holder, icon_button, link_button, row
from designer.gui.widgets.labels import label
from designer.gui.widgets.messages import error_text
from designer.gui.work.background import give_way
from designer.model.catalog import SECTIONS, Catalog
from designer.model.design import Design
from designer.model.errors import InputError
from designer.topologies.parameters import Parameter, UnwirableError, Value
from designer.topologies.registry import TEMPLATES

AUTO = "auto"

# Of a template that forms.toml does not know, this many parameters come before "More".
_USUAL_FIRST = 6
# A longer list of choices is searched by typing.
_MAX_LISTED = 6


def _choices(parameter: Parameter) -> tuple[Value, ...]:
    try:
        return parameter.choices
    except InputError:  # The palette says what is wrong with the user's catalog folder.
        return ()


def _names_a_part(parameter: Parameter) -> bool:
    give_way()
    choices = _choices(parameter)
    return bool(choices) and parameter.type == "choice" and choices[0] in Catalog().ids("parts")


def _named_choices(parameter: Parameter, catalog: Catalog) -> dict[str, str]:
    ids = list(map(str, _choices(parameter)))
    if parameter.type == "design":
        return {own: TEMPLATES[own].title if own in TEMPLATES else own for own in ids}
    for section in SECTIONS:
        if ids and not set(ids).isdisjoint(catalog.ids(section)):
            return catalog_names(catalog, section, ids)
    return {own: own for own in ids}


def changes_text(changes: Mapping[str, object]) -> str:
    """Word values as the form shows them, such as "Nodes 64, NIC speed 800 Gb/s"."""
    worded = ((*name_and_unit(key), value_text(value)) for key, value in changes.items())
    return ", ".join(
        f"{name} {text} {'' if text == AUTO else unit}".strip() for name, unit, text in worded
    )


def _typed(editor: TextEditor) -> object:
    try:
        value = editor.typed_value()
    except InputError:  # It is for the generator to refuse.
        return editor.field.text()
    return AUTO if value is None else value


class ParameterForm(QWidget):
    """Shows values and passes each change on. It is for the generator to judge them."""

    changed = Signal(object)
    """New values by parameter, with AUTO for one that was emptied."""
    typed = Signal()
    """A key was pressed in a field, which has yet to be left."""

    def __init__(
        self, template: str, parameters: Sequence[Parameter], parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self._parameters = {parameter.name: parameter for parameter in parameters}
        usual = [*self._parameters][:_USUAL_FIRST]
        first = read_toml("forms.toml")["first_parameters"].get(template, usual)
        self.part_keys = [each.name for each in parameters if _names_a_part(each)]
        self._chosen: Mapping[str, object] = {}
        common, rare = EditorGrid(self), EditorGrid(self)
        self._grids = {key: common for key in first if key in self._parameters}
        self._grids |= {key: rare for key in self._parameters if key not in first}
        self.editors = {key: self._add(self._parameters[key]) for key in self._grids}
        self.more = Disclosure("More", lambda: rare)
        self.reason = label(role="error", wrap=True)
        self.nearest_button = link_button("Use it", self._take_nearest)
        self._nearest: Mapping[str, Value] = {}
        self.answers = row(self.nearest_button, None)
        self.refusal = holder(column(self.reason, self.answers, spacing=0))
        self._body = column(common, self.more, rare, self.refusal, spacing=4)
        self.setLayout(self._body)
        self.more.setVisible(rare in self._grids.values())
        rare.hide()
        self.refusal.hide()
        self.setFocusProxy(next(iter(self.editors.values())))

    def _add(self, parameter: Parameter) -> Editor:
        key, choices = parameter.name, _choices(parameter)
        is_listed = parameter.type == "choice" and 0 < len(choices) <= _MAX_LISTED
        if parameter.type == "flag":
            accepts = Accepts.of(bool | None if parameter.default is None else bool)
        elif is_listed and key not in self.part_keys:
            accepts = replace(Accepts.of(None), choices=choices)
        else:
            accepts = Accepts.of({"int": int | str, "float": float | str}.get(parameter.type, str))
        names = {} if accepts.choices else _named_choices(parameter, Catalog())
        commit = partial(self._commit, key)
        editor = simple_editor(
            Slot(key, *name_and_unit(key), accepts, commit, lambda _: names, simple_editor)
        )
        if isinstance(editor, TextEditor):
            editor.field.textEdited.connect(self.typed)
        self._grids[key].add_row(editor, f"{parameter.help}\nOn the command line: {key}")
        return editor

    def add_button(self, key: str, icon: str, tip: str, clicked: Callable[[], object]) -> None:
        """Put a button after a field."""
        editor = self.editors[key]
        if isinstance(editor, TextEditor):
            button = icon_button(icon, tip, clicked)
            editor.line.addWidget(button)
            QWidget.setTabOrder(editor, button)

    def _take_nearest(self) -> None:
        for key in self.being_typed().keys() & self._nearest.keys():
            cast(TextEditor, self.editors[key]).revert()
        self.changed.emit(self._nearest)

    def _commit(self, key: str, value: object) -> None:
        self.changed.emit({key: AUTO if value is None else value})

    def start_typing(self) -> None:
        """Put the keys in the first field, so that they replace its value."""
        first = next(iter(self.editors.values()))
        first.setFocus()
        if isinstance(first, TextEditor):
            first.field.selectAll()

    def offer_choices(self, parameters: Sequence[Parameter], design: Design) -> None:
        """List the choices of the same parameters as one design sees them."""
        catalog = Catalog(design)
        for parameter in parameters:
            if isinstance(editor := self.editors.get(parameter.name), TextEditor):
                editor.suggest(_named_choices(parameter, catalog))
                give_way()

    def part_in(self, key: str) -> str:
        """Return the part that one of `part_keys` stands for, or else the first that it could."""
        first = _choices(self._parameters[key])[0]
        return str(self.editors[key].value or self._chosen.get(key) or first)

    def being_typed(self) -> dict[str, object]:
        """Return what the fields hold and have not passed on."""
        return {
            key: _typed(editor)
            for key, editor in self.editors.items()
            if isinstance(editor, TextEditor) and editor.differs()
        }

    def show_values(self, values: Mapping[str, object], chosen: Mapping[str, object]) -> None:
        """Show `values`. `chosen` is what the generator made of those that were left to it."""
        self._chosen = chosen
        for key, editor in self.editors.items():
            fallback, value = self._parameters[key].default, values.get(key)
            if self._parameters[key].type == "design" and key not in values:
                fallback = "as drawn"
            elif fallback is None:
                fallback = f"{AUTO}: {editor.text_of(chosen[key])}" if key in chosen else AUTO
            editor.show_value(None if value == AUTO else value, fallback)
            give_way()

    def refuse(self, error: Exception, changed: Sequence[str]) -> None:
        """Say why beneath the field at fault, or else beneath the last that was `changed`."""
        place = error.place if isinstance(error, InputError) else ""
        key = next((key for key in (place, *changed[::-1]) if key in self.editors), None)
        self._nearest = error.nearest if isinstance(error, UnwirableError) else {}
        if isinstance(error, UnwirableError):
            fix = f"The nearest that can be wired has {changes_text(error.nearest)}."
            error = InputError(error.cause, fix)
        self.reason.setText(error_text(error, with_place=key != place))
        self.nearest_button.setVisible(bool(self._nearest))
        if key is None:
            self._body.addWidget(self.refusal)
        else:
            if not self.editors[key].isVisibleTo(self):
                self.more.heading.setChecked(True)
            self._grids[key].put_under(self.editors[key], self.refusal)
        self.refusal.show()

    def clear_refusal(self) -> None:
        self.refusal.hide()

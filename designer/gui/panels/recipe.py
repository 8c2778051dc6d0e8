"""The parameters of a generated design. Changing one regenerates it, as one undoable edit."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QWidget

from designer.gui.dialogs.part_editor import offer_new_parts
from designer.gui.document import Document
from designer.gui.forms.form_dialog import FormDialog
from designer.gui.forms.parameter_form import (
    AUTO,
    ParameterForm,
    changes_text,
)
from designer.gui.widgets.building import clear_layout, column, link_button
from designer.gui.widgets.labels import label, sentence
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.background import derive
from designer.gui.work.chosen import chosen_values
from designer.gui.work.recipe_job import regenerate_drawn
from designer.gui.work.tasks import Task, helper_pool
from designer.model.edits import difference
from designer.model.errors import InputError
from designer.studies.regeneration import Regeneration, recipe_of
from designer.topologies.parameters import Template
from designer.topologies.registry import template


class DroppedDialog(FormDialog):
    """Lists the work that a change would drop, before it does."""

    def __init__(
        self, parent: QWidget, change: str, made: Regeneration, apply: Callable[[], None]
    ) -> None:
        super().__init__(parent, "Change the Recipe", "Apply")
        self._apply = apply
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setSpacing(4)
        self.list.setAccessibleName("What would be dropped")
        self.list.setProperty("role", "boxed")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.addItems(
            [f"{sentence(each.what)} ({each.where})\n{each.reason}" for each in made.dropped]
        )
        text = f"With {change}, the following would be dropped. Undo brings it back."
        self.body.addWidget(label(text, wrap=True))
        self.body.addWidget(self.list)
        self.resize(560, 260)

    def finish(self) -> None:
        self._apply()


class RecipeEditor(QWidget):
    """It outlives the inspector's pages, so that a change goes on while something is selected."""

    refused = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.use = recipe_of(document.design)
        self._pending: dict[str, object] = {}
        """Values that are in the form and not in the design: on their way, or refused."""
        self._chosen: Mapping[str, object] = {}
        self._template: str | None = None
        self._question: DroppedDialog | None = None
        self.form: ParameterForm | None = None
        self.task = Task(self)
        self.progress = TaskProgress(self.task)
        self.progress.cancel_button.clicked.connect(self._discard)
        self.task.finished.connect(self._offer)
        self.task.failed.connect(self._refuse)
        self._forms = column()
        self.setLayout(column(self._forms, self.progress))
        document.design_changed.connect(self._follow_design)

    def refresh(self) -> None:
        design = self._document.design
        name = self.use.name if self.use else None
        if name != self._template:
            self._template, self.form = name, None
            clear_layout(self._forms)
            if name is not None:
                self._add_form(template(name))
        if self.form is not None and name is not None:
            self._chosen = derive(self._document.fabric, chosen_values, self._document.fabric)
            self.form.offer_choices(template(name, design).parameters, design)
            self._show_values()

    def _add_form(self, generator: Template) -> None:
        self.form = ParameterForm(generator.generator or generator.name, generator.parameters, self)
        self.form.changed.connect(self._change)
        self.keep_button = link_button("Leave it as it was", self._discard)
        self.form.answers.insertWidget(1, self.keep_button)
        offer_new_parts(self.form, self._document)
        self._forms.addWidget(self.form)
        self.form.show()
        self.setFocusProxy(self.form)
        helper_pool().warm_up()

    @property
    def _stated(self) -> Mapping[str, object]:
        return self.use.parameters if self.use else {}

    def _show_values(self) -> None:
        if self.form is not None:
            self.form.show_values({**self._stated, **self._pending}, self._chosen)

    def _change(self, changes: Mapping[str, object]) -> None:
        """Refused values stay pending, since some can only be changed together."""
        wanted = {k: v for k, v in self._pending.items() if k not in changes} | dict(changes)
        self._discard()
        self._pending = {k: v for k, v in wanted.items() if v != self._stated.get(k, AUTO)}
        self._show_values()
        if self._pending:
            self.task.start(regenerate_drawn, self._document.design, self._pending)

    def _discard(self) -> None:
        question, self._question, self._pending = self._question, None, {}
        if question is not None:
            question.close()
        self.task.cancel()
        if self.form is not None:
            self.form.clear_refusal()
        self._show_values()

    def _follow_design(self) -> None:
        """Work a change out again after another edit, unless that edit changed the recipe."""
        use, self.use = self.use, recipe_of(self._document.design)
        if use == self.use and (self.task.is_busy or self._question is not None):
            self._change({})
        elif self._pending:
            self._discard()

    def _offer(self, made: Regeneration) -> None:
        if made.dropped:
            change, apply = changes_text(self._pending), partial(self._apply, made)
            self._question = DroppedDialog(self, change, made, apply)
            self._question.rejected.connect(self._discard)
            self._question.open()
            return
        try:
            self._apply(made)
        except InputError as error:
            self._refuse(error)

    def _apply(self, made: Regeneration) -> None:
        self._question = None
        text = f"Set {changes_text(self._pending)}"
        self._document.apply_or_raise(difference(self._document.design, made.design, text))
        self._discard()

    def _refuse(self, error: Exception) -> None:
        self.progress.hide()  # It would say the same.
        if self.form is not None and self.isVisible():
            self.form.refuse(error, [*self._pending])
            self.refused.emit()
        else:
            self._discard()
            self._document.notices.refuse(error)

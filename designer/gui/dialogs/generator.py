"""Generates a design from parameters, with a picture and figures that follow each change."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from designer.gui.dialogs.file_choice import choose_file
from designer.gui.document import Document
from designer.gui.forms.editors import suggesting_chooser
from designer.gui.forms.fields import heading_of, value_text
from designer.gui.forms.form_dialog import FormDialog
from designer.gui.theme import current_theme
from designer.gui.widgets.building import Chooser, column, holder, icon_button, row, scrolling
from designer.gui.widgets.labels import label, plain_tooltip
from designer.gui.widgets.painter import DrawingView
from designer.gui.widgets.progress import TaskProgress
from designer.gui.widgets.text_tables import Lines
from designer.gui.work.preview_jobs import Build, Preview, preview
from designer.gui.work.tasks import Task
from designer.metrics.metric import headline_metrics
from designer.model.design import Design
from designer.model.edits import difference
from designer.present.details import bisection_table
from designer.present.solution import counts_text, metrics_table
from designer.solver.solution import Solution
from designer.topologies.cluster import CLUSTER_PARAMETERS, cluster_of
from designer.topologies.parameters import Parameter
from designer.topologies.registry import build_template, template, templates

_PAUSE_IN_TYPING_MS = 200
_AUTOMATIC = "auto"


class GeneratorDialog(FormDialog):
    def __init__(
        self, parent: QWidget, title: str, verb: str, take: Callable[[Design], object]
    ) -> None:
        super().__init__(parent, title, verb)
        self._take = take
        self.fields: dict[str, QLineEdit | Chooser] = {}
        self.task = Task(self)
        self.task.partial.connect(self._show_preview)
        self.task.finished.connect(self._show_figures)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_IN_TYPING_MS)
        self._pause.timeout.connect(self._start)
        self.progress = TaskProgress(self.task)
        self.view, self.figures, self._tiers = DrawingView(), Lines(), Lines()
        self.counts, self._description = (
            label(role="heading", wrap=True),
            label(role="muted", wrap=True),
        )
        self._area = scrolling(QWidget())
        self.side = column(self._area)
        side = holder(self.side)
        side.setFixedWidth(360)
        tables = row(self.figures, column(self._tiers, None), spacing=40)
        shown = column(self.view, self.progress, self.counts, self._description, tables)
        shown.setStretch(0, 1)
        self.body.addLayout(row(side, shown, spacing=14))
        self.resize(1040, 640)

    def offer(self, build: Build, parameters: Sequence[Parameter], summary: str) -> None:
        self._build, self.fields = build, {}
        form = QFormLayout()
        for parameter in parameters:
            name = label(heading_of(parameter.name), "muted")
            field = self.fields[parameter.name] = self._field(parameter)
            for widget in (name, field):
                widget.setToolTip(plain_tooltip(parameter.help))
            field.setAccessibleName(name.text())
            browse = partial(self._browse, field)
            extra = (
                [icon_button("open", "Use a design file", browse)]
                if parameter.type == "design"
                else []
            )
            form.addRow(name, row(field, *extra, spacing=2))
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._area.setWidget(
            holder(column(label(summary, wrap=True), form, None, margin=2, spacing=10))
        )
        first = next(iter(self.fields.values()))
        first.setFocus()
        if isinstance(first, QLineEdit):
            first.selectAll()
        self._start()

    def _field(self, parameter: Parameter) -> QLineEdit | Chooser:
        default = "" if parameter.default is None else value_text(parameter.default)
        choices = ["yes", "no"] if parameter.type == "flag" else list(map(str, parameter.choices))
        if not choices:
            field = QLineEdit(default, placeholderText=_AUTOMATIC)
            field.textChanged.connect(self._start_soon)
            return field
        if parameter.type == "design":
            chooser = suggesting_chooser("", choices)
        else:
            chooser = Chooser()
            chooser.addItems(choices if default else [_AUTOMATIC, *choices])
        chooser.setCurrentText(default or _AUTOMATIC)
        chooser.currentTextChanged.connect(self._start_soon)
        return chooser

    def _browse(self, field: QLineEdit | Chooser) -> None:
        path = choose_file(self, "Use a Design", "*.json")
        if path and isinstance(field, Chooser):
            field.setEditText(str(path))

    def values(self) -> dict[str, str]:
        return {
            name: field.text() if isinstance(field, QLineEdit) else field.currentText()
            for name, field in self.fields.items()
        }

    def _start_soon(self) -> None:
        self._pause.start()

    def _start(self) -> None:
        self.error.hide()
        for widget in (self.view, self.counts, self._description, self.figures, self._tiers):
            widget.setEnabled(False)
        self.task.start(preview, self._build, self.values(), current_theme().name)

    def _show_preview(self, shown: Preview) -> None:
        self.view.show_drawing(shown.drawing)
        for line, text in (
            (self.counts, counts_text(shown.counts)),
            (self._description, shown.description),
        ):
            line.setText(text)
            line.setEnabled(True)

    def _show_figures(self, solution: Solution) -> None:
        table = metrics_table(solution, headline_metrics())
        check = ("Check", "passes" if solution.passed else "fails")
        self.figures.show_table(replace(table, rows=[*table.rows, check]))
        self._tiers.show_table(bisection_table(solution.bisection, is_compact=True))
        self.figures.setEnabled(True)
        self._tiers.setEnabled(True)

    def finish(self) -> None:
        self.progress.hide()  # It would say the same as the dialog's own error.
        self._take(self._build(self.values()))
        self.task.cancel()


def generate_dialog(
    parent: QWidget, name: str, take: Callable[[Design], object]
) -> GeneratorDialog:
    """Return a dialog for any template that has parameters, starting with the one named."""
    dialog = GeneratorDialog(parent, "Generate a Design", "Create", take)
    chooser = Chooser("Generator", ((t.title, t.name) for t in templates() if t.parameters))

    def offer() -> None:
        chosen = template(chooser.currentData())
        dialog.offer(partial(build_template, chosen.name), chosen.parameters, chosen.summary)

    dialog.side.insertWidget(0, chooser)
    chooser.choose(name)
    chooser.activated.connect(offer)
    offer()
    return dialog


def grow_dialog(parent: QWidget, document: Document) -> GeneratorDialog:
    """Return a dialog that makes the open design one node of a cluster, as one undoable edit."""

    def take(cluster: Design) -> None:
        document.apply_or_raise(difference(document.design, cluster, "Grow into a cluster"))
        document.view.reveal_all()

    dialog = GeneratorDialog(parent, "Grow into a Cluster", "Grow", take)
    summary = "The whole design becomes one node, repeated and joined by a network on its NICs."
    dialog.offer(partial(cluster_of, document.design), CLUSTER_PARAMETERS, summary)
    return dialog

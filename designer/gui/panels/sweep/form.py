"""What to ask, what to vary and what to time."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from designer.gui.widgets.building import Chooser, column, holder, link_button, row
from designer.gui.widgets.labels import label, plain_tooltip
from designer.model.design import Design
from designer.model.units import collective_title, parse_size_bytes
from designer.solver.collectives.kinds import COLLECTIVES
from designer.studies.sweep.axes import Axis, parse_axis
from designer.studies.sweep.points import Study
from designer.studies.sweep.questions import Question
from designer.studies.sweep.variants import suggested_keys

_QUESTIONS: dict[Question, tuple[str, str]] = {
    "sweep": (
        "Sweep",
        "Choose a key and its values, then Run. Every combination is solved and checked, "
        "and its cost and power are plotted against its time.",
    ),
    "limit": (
        "Find the limit",
        "Finds the value of one key at which a rule or budget first breaks.",
    ),
    "propose": (
        "Cheapest designs",
        "Finds the cheapest clusters that meet this design's and the workload's budgets. "
        "Vary nothing to try every kind of node.",
    ),
    "upgrades": (
        "Best upgrades",
        "Ranks single changes by gain per dollar. Vary nothing to try all that fit.",
    ),
}
_AXES = 3


class SweepForm(QWidget):
    """Begins with one key to vary, which leaves the room to the answer."""

    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.question = Chooser("Question", ((title, q) for q, (title, _) in _QUESTIONS.items()))
        self.timed, self.size_field = Chooser("What to time"), QLineEdit("1GiB")
        self.timed.setMinimumContentsLength(18)
        self.size_field.setAccessibleName("Size")
        self.size_field.setMaximumWidth(80)
        self.keys = [Chooser(f"Key {number + 1}") for number in range(_AXES)]
        self.values = [QLineEdit() for _ in self.keys]
        self.values[0].setPlaceholderText("8, 16, 32   or   20..45:5   or   4..256:x2")
        self._lines: list[QWidget] = []
        for number, (key, values) in enumerate(zip(self.keys, self.values, strict=True)):
            key.setEditable(True)
            values.setAccessibleName(f"Values {number + 1}")
            values.returnPressed.connect(self.submitted)
            self._lines.append(self._line("and" if number else "Vary", key, values))
        self.more_button = link_button("Vary another key", self._add_line)
        self._wanted_lines = 1
        self.top_row = row(
            self.question, label("timing"), self.timed, self.size_field, None, self.more_button
        )
        self.setLayout(column(self.top_row, *self._lines))
        for chooser in (self.question, self.timed):
            chooser.currentIndexChanged.connect(self._follow_choices)
        self._follow_choices()

    @property
    def hint(self) -> str:
        """What the chosen question answers."""
        return _QUESTIONS[self.question.currentData()][1]

    def offer(self, design: Design) -> None:
        """List a design's workloads and keys, keeping what was chosen or typed."""
        chosen = self.timed.currentText()
        self.timed.clear()
        for name in design.workloads:
            self.timed.addItem(f"Workload {name}", name)
        for kind in COLLECTIVES:
            self.timed.addItem(collective_title(kind), None)
        self.timed.setCurrentIndex(max(0, self.timed.findText(chosen)))
        keys = suggested_keys(design)
        for chooser in self.keys:
            typed = chooser.currentText()
            chooser.clear()
            chooser.addItems(["", *keys])
            chooser.setEditText(typed)

    def request(self, design: Design) -> tuple[Question, Study, list[Axis]]:
        """Return what the form says, or raise an InputError."""
        lines = zip(self.keys, self.values, strict=True)
        typed = [(key.currentText(), values.text()) for key, values in lines]
        axes = [parse_axis(f"{key}={values}") for key, values in typed if (key + values).strip()]
        study = Study(design, self.timed.currentData())
        if study.workload is None:
            kind = COLLECTIVES[self.timed.currentIndex() - self.timed.count()]
            study = Study(design, None, kind, parse_size_bytes(self.size_field.text()))
        return self.question.currentData(), study, axes

    def _line(self, word: str, key: Chooser, values: QLineEdit) -> QWidget:
        start = label(word)
        start.setFixedWidth(start.fontMetrics().horizontalAdvance("Vary "))
        if (typed := key.lineEdit()) is not None:
            typed.setPlaceholderText("A parameter, part, link type or number")
        line = row(start, key, label("over"), values)
        for field in (key, values):
            line.setStretchFactor(field, 1)
        return holder(line)

    def _add_line(self) -> None:
        self._wanted_lines += 1
        self._follow_choices()
        self.keys[self._wanted_lines - 1].setFocus()

    def _follow_choices(self) -> None:
        for number, line in enumerate(self._lines):
            line.setVisible(number < self._wanted_lines)
        self.more_button.setVisible(self._wanted_lines < _AXES)
        self.question.setToolTip(plain_tooltip(self.hint))
        self.size_field.setVisible(self.timed.currentData() is None)

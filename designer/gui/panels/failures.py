"""Every single failure ranked by harm, and what failure rates mean for a job."""

from typing import Any

from designer.editing.patches import LANE_SUFFIX, set_failed
from designer.gui.document import Document
from designer.gui.forms.record_form import RecordForm
from designer.gui.panels.base import DocumentPanel
from designer.gui.panels.workload.tables import PairsView, RowsView
from designer.gui.widgets.building import button, column, row
from designer.gui.widgets.labels import label
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.tasks import Task
from designer.model.validation import validate
from designer.solver.failures import wording
from designer.solver.failures.ranking import Failure, Ranking
from designer.solver.failures.reliability import Operations, Reliability
from designer.studies.faults import study_faults
from designer.studies.workload_tables import Table

_MOST_ROWS = 500


class FailuresView(DocumentPanel):
    """Follows every edit while it is in sight."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed, delay_ms=300)
        self.ranking: Ranking | None = None
        self._operations = Operations()
        self._studied: object = None
        self.task = Task(self)
        self.task.finished.connect(self._show)
        self.summary, self.rows = label(wrap=True), RowsView("Single failures")
        self.rows.currentItemChanged.connect(self._mark)
        self.rows.itemActivated.connect(self._reveal)
        self.reveal_button = button("Show on the canvas", self._reveal)
        self.fail_button = button("Fail it", self._fail)
        self.estimates, self.form = PairsView(), RecordForm(Operations, self._change)
        self.form.setFixedWidth(280)
        self.form.show_values(self._operations)
        title = label("Single failures, worst first", "heading")
        rates = column(
            label("A job on all GPUs, from failure rates (estimate)", "heading"),
            self.estimates,
            None,
        )
        layout = column(
            row(title, None, self.reveal_button, self.fail_button),
            self.summary,
            TaskProgress(self.task),
            self.rows,
            row(rates, column(self.form, None), spacing=16),
            margin=10,
        )
        layout.setStretchFactor(self.rows, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.rows)

    @property
    def chosen(self) -> Failure | None:
        index = self.rows.current_row
        return self.ranking.failures[index] if self.ranking and index >= 0 else None

    def refresh(self) -> None:
        wanted = self.document.fabric.links, self._operations
        if wanted != self._studied:
            self._studied, self.ranking = wanted, None
            self._enable()
            self.task.start(study_faults, self.document.design, self._operations)

    def _change(self, key: str, value: Any) -> None:
        stated = self._operations.model_dump(exclude_unset=True) | {key: value}
        self._operations = validate(Operations, {k: v for k, v in stated.items() if v is not None})
        self.form.show_values(self._operations)
        self.refresh_soon()

    def _show(self, result: tuple[Ranking, Reliability]) -> None:
        self.ranking, reliability = result
        self.summary.setText(" ".join(wording.ranking_sentences(self.ranking)))
        cells = [wording.failure_cells(failure) for failure in self.ranking.failures[:_MOST_ROWS]]
        self.rows.show_table(Table("", wording.FAILURE_HEADINGS, cells, wording.NUMERIC_COLUMNS))
        pairs: list[tuple[str, ...]] = [
            (name, f"{value} ({basis})")
            for name, value, basis in wording.reliability_rows(reliability)
        ]
        self.estimates.show_table(Table("", ("", ""), pairs))
        self._enable()

    def _enable(self) -> None:
        for stale in (self.summary, self.rows, self.estimates):
            stale.setEnabled(self.ranking is not None)
        for action in (self.reveal_button, self.fail_button):
            action.setEnabled(self.chosen is not None)

    def _mark(self) -> None:
        self._enable()
        if (failure := self.chosen) is not None:
            self.document.show_places(
                [failure.id.removesuffix(LANE_SUFFIX)], f"If {failure.id} fails"
            )

    def _reveal(self) -> None:
        if (failure := self.chosen) is not None:
            self.document.reveal(failure.id.removesuffix(LANE_SUFFIX))

    def _fail(self) -> None:
        if (failure := self.chosen) is not None:
            self.document.apply(lambda: set_failed(self.document.level, [failure.id]))

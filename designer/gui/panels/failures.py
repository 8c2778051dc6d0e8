"""Every single failure ranked by its impact, and what failure rates mean for a job."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QTabWidget

from designer.editing.patches import LANE_SUFFIX, set_failed
from designer.gui.document import Document
from designer.gui.forms.fields import with_key
from designer.gui.forms.record_form import RecordForm
from designer.gui.panels.base import DocumentPanel
from designer.gui.widgets.building import button, column, holder, row, scrolling
from designer.gui.widgets.labels import ElidedLabel, label
from designer.gui.widgets.progress import TaskProgress
from designer.gui.widgets.text_tables import PairsView, RowsView
from designer.gui.work.background import derive
from designer.gui.work.process import on_fabric
from designer.gui.work.tasks import Task
from designer.model.operations import Operations
from designer.model.validation import validate
from designer.present import failures as wording
from designer.solver.failures.racks import FEED_SUFFIX, failed_ids
from designer.solver.failures.ranking import Failure, Ranking, rank_failures
from designer.solver.failures.reliability import Reliability, solve_reliability

_MAX_ROWS = 500
_DELAY_MS = 300
_FORM_PX = 340


class FailuresView(QTabWidget):
    """Each page follows every edit while it is in sight."""

    def __init__(self, document: Document) -> None:
        super().__init__(documentMode=True)
        self.singles, self.rates = SinglesPage(document), RatesPage(document)
        self.addTab(self.singles, wording.RANKING_TITLE)
        self.addTab(self.rates, "From failure rates")


class SinglesPage(DocumentPanel):
    """The ranking. Choosing a row marks it on the canvas."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed, delay_ms=_DELAY_MS)
        self.ranking: Ranking | None = None
        self._ranked: object = None
        self.task = Task(self)
        self.task.finished.connect(self._show)
        self.summary = label(wrap=True)
        self.rows = RowsView("Single failures")
        self.detail = ElidedLabel(role="muted")
        self.rows.currentItemChanged.connect(self._mark)
        self.rows.itemActivated.connect(self._reveal)
        self.reveal_button = button("Show on the canvas", self._reveal)
        self.fail_button = button("Fail it", self._fail)
        actions = row(self.detail, self.reveal_button, self.fail_button, wide=self.detail)
        meaning = label(wording.LOSS_MEANING, "muted", wrap=True)
        above = (TaskProgress(self.task), self.summary, meaning)
        self.setLayout(column(*above, self.rows, actions, margin=10, tall=self.rows))
        self.setFocusProxy(self.rows)

    @property
    def chosen(self) -> Failure | None:
        index = self.rows.current_row
        return self.ranking.failures[index] if self.ranking and index >= 0 else None

    def refresh(self) -> None:
        is_abandoned = self.ranking is None and not self.task.is_busy
        if self.document.fabric.links is not self._ranked or is_abandoned:
            self._ranked = self.document.fabric.links
            self.ranking = None
            self._enable()
            self.task.start(on_fabric, rank_failures, self.document.design)

    def _show(self, ranking: Ranking) -> None:
        self.ranking = ranking
        table = replace(wording.ranking_table(ranking, _MAX_ROWS), rest_hint="")
        self.summary.setText(f"{wording.summarise_ranking(ranking)} {table.remainder}".strip())
        flagged = {index for index, failure in enumerate(ranking.failures) if failure.single_point}
        self.rows.show_table(table, flagged)
        self._enable()

    def _enable(self) -> None:
        failure = self.chosen
        for stale in (self.summary, self.rows):
            stale.setEnabled(self.ranking is not None)
        for action in (self.reveal_button, self.fail_button):
            action.setEnabled(failure is not None)
        self.detail.setText(wording.describe_failure(failure) if failure else "")

    def _mark(self) -> None:
        self._enable()
        if (failure := self.chosen) is not None:
            self.document.view.show_places(self._places(failure), f"If {failure.id} fails")

    def _reveal(self) -> None:
        if (failure := self.chosen) is not None:
            self.document.view.reveal(self._places(failure)[0])

    def _fail(self) -> None:
        if (failure := self.chosen) is not None:
            level = self.document.view.level
            self.document.apply(lambda: set_failed(level, failed_ids(level.fabric, [failure.id])))

    def _places(self, failure: Failure) -> list[str]:
        place = failure.id.removesuffix(LANE_SUFFIX).removesuffix(FEED_SUFFIX)
        return derive(self.document.fabric, failed_ids, self.document.fabric, [place])


class RatesPage(DocumentPanel):
    """Interruptions and mean bandwidth, and the way of running the machine that they rest on."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed, delay_ms=_DELAY_MS)
        self._operations = Operations()
        self._solved: object = None
        self.task = Task(self)
        self.task.finished.connect(self._show)
        self.estimates = PairsView()
        self.form = RecordForm(Operations, self._change)
        self.form.setMaximumWidth(_FORM_PX)
        self.form.show_values(self._operations)
        outcome = (
            label(wording.RELIABILITY_TITLE, "heading"),
            TaskProgress(self.task),
            self.estimates,
        )
        inputs = (label("How the machine is run", "heading"), self.form)
        page = column(*outcome, *inputs, None, margin=10, spacing=10)
        self.setLayout(column(scrolling(holder(page))))

    def refresh(self) -> None:
        wanted = self.document.fabric.links, self._operations
        is_abandoned = not (self.estimates.isEnabled() or self.task.is_busy)
        if wanted != self._solved or is_abandoned:
            self._solved = wanted
            self.estimates.setEnabled(False)
            self.task.start(on_fabric, solve_reliability, self.document.design, self._operations)

    def _change(self, key: str, value: Any) -> None:
        self._operations = validate(Operations, with_key(self._operations, key, value))
        self.form.show_values(self._operations)
        self.refresh_soon()

    def _show(self, result: Reliability) -> None:
        self.estimates.show_table(wording.reliability_table(result))
        self.estimates.setEnabled(True)

"""The Compare view: the comparison report on screen, which follows every edit."""

from typing import Any

from PySide6.QtCore import QPoint
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QTabBar

from designer.gui.compare.charts import CurvesPlot
from designer.gui.compare.columns import comparison_of
from designer.gui.compare.headings import headings_of, names_of
from designer.gui.compare.menus import ColumnMenus
from designer.gui.compare.pages import PAGES, ComparisonPage, Shown, make_page
from designer.gui.compare.table import ComparisonTable
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.panels.workload.charts import ServingPlot
from designer.gui.reporting import ReportDialog
from designer.gui.widgets.building import Chooser, button, column, holder, link_button, row
from designer.gui.widgets.labels import label, plain_tooltip, restyle
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.tasks import Task
from designer.report.scorecard import KEY
from designer.report.side_by_side import differing_rows

_ALONE = (
    "There is nothing to compare with yet.",
    "Try a variant of this design, or add an open design, a snapshot or a file.",
)


class CompareView(DocumentPanel):
    """The design of its own tab is always a column: the one that the panels around it edit."""

    def __init__(self, document: Document) -> None:
        self.comparison = comparison = comparison_of(document)
        super().__init__(document, comparison.changed, document.file_changed)
        self.task = Task(self)
        self.progress = TaskProgress(self.task)
        self._asked: tuple[Any, int] | None = None
        """The page with its choice, and the revision, that the task was last started for."""
        self._menus = ColumnMenus(self, comparison, document)
        self.pages = QTabBar(expanding=False)
        self.pages.setAccessibleName("What is compared")
        for page in PAGES:
            self.pages.addTab(page.title)
        self.choice = Chooser("Shown")
        self.choice.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToContents)
        self.only_changes = QCheckBox("Only what differs")
        self.resume_button = link_button("This is stale: compare again", self._resume)
        self.title, self.text = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self.text.setToolTip(plain_tooltip(KEY))
        self.variant_button = button("Try a Variant", comparison.variant_wanted.emit)
        self.add_button = QPushButton("Add")
        self.add_menu, self.column_menu = QMenu(self), QMenu(self)
        self.add_button.setMenu(self.add_menu)
        self.report_button = button("Report…", self._write_report)
        self.time, self.bandwidth = CurvesPlot("Time", is_time=True), CurvesPlot("Bus GB/s")
        self._collectives = holder(row(self.time, self.bandwidth))
        self.serving = ServingPlot()
        self.serving.setMouseEnabled(False, False)
        self.serving.plotItem.legend.hide()  # The headings under it are the legend.
        self.table = ComparisonTable()
        self._lay_out()
        self.pages.currentChanged.connect(lambda place: comparison.choose("page", place))
        self.choice.chosen.connect(lambda value: comparison.choose(self._page.title, value))
        self.only_changes.toggled.connect(lambda is_on: comparison.choose("only changes", is_on))
        self.task.busy_changed.connect(self.refresh_soon)
        self.add_menu.aboutToShow.connect(lambda: self._menus.fill_adding(self.add_menu))
        self.table.designs.picked.connect(self._edit)
        self.table.designs.menu_wanted.connect(self._show_menu)
        self.task.partial.connect(self._take_part)
        self.task.finished.connect(self._take)

    def _lay_out(self) -> None:
        buttons = row(self.variant_button, self.add_button, self.report_button, margin=4)
        words = column(self.title, self.text, spacing=1)
        self._caption = holder(row(self.choice, self.only_changes, words, wide=words, spacing=10))
        self._caption.setContentsMargins(8, 2, 8, 6)
        self.progress.setContentsMargins(8, 2, 8, 2)
        layout = column(row(self.pages, None, buttons), self._caption, spacing=0)
        layout.addWidget(self._collectives, 3)
        layout.addWidget(self.serving, 3)
        layout.addWidget(self.table, 2)
        layout.addWidget(self.progress)
        layout.addWidget(self.resume_button)
        self.setLayout(layout)
        self.setFocusProxy(self.table)

    @property
    def _page(self) -> ComparisonPage:
        return PAGES[int(self.comparison.choices.get("page", 0))]

    @property
    def _wanted(self) -> tuple[str, Any]:
        page = self._page
        first = page.choices[0][1] if page.choices else None
        return page.title, self.comparison.choices.get(page.title, first)

    def showEvent(self, event: QShowEvent) -> None:
        with self.document.notices.refusing():
            self.comparison.include(self.document)
        self._is_outdated = True
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.task.cancel()
        self._asked = None

    def refresh(self) -> None:
        comparison, page, wanted = self.comparison, self._page, self._wanted
        revision, shown = comparison.results.get(wanted, (None, Shown()))
        is_stale = revision != comparison.revision
        if is_stale and self._asked != (wanted, comparison.revision):
            self._asked = wanted, comparison.revision
            designs = [own.design for own in comparison.columns]
            named = list(zip(names_of(comparison.columns), designs, strict=True))
            self.task.start(make_page, page, wanted[1], named)
        self._show_choices(page, wanted[1])
        self._show(shown, is_stale)
        self.resume_button.setVisible(is_stale and not self.task.is_busy)

    def _resume(self) -> None:
        self._asked = None
        self.refresh_soon()

    def _show_choices(self, page: ComparisonPage, choice: Any) -> None:
        self.pages.setCurrentIndex(PAGES.index(page))
        if self.choice.property("page") != page.title:
            self.choice.setProperty("page", page.title)
            self.choice.clear()
            for text, value in page.choices:
                self.choice.addItem(text, value)
            self.table.scrollToTop()
        self.choice.choose(choice)
        self.choice.setVisible(bool(page.choices))
        self.only_changes.setChecked(self.comparison.choices.get("only changes", False))
        self.only_changes.setVisible(page.is_long)

    def _show(self, shown: Shown, is_stale: bool) -> None:
        columns = self.comparison.columns
        is_alone = len(columns) < 2
        texts = _ALONE if is_alone else (shown.title, shown.text)
        for words, text in zip((self.title, self.text), texts, strict=True):
            words.setText(text)
            words.setVisible(bool(text))
            words.setEnabled(not is_stale)
        restyle(self.variant_button, "primary", is_alone)
        self.report_button.setEnabled(not is_alone)
        self._collectives.setVisible(any(shown.collectives))
        self.time.show_curves([own and own.time_us for own in shown.collectives])
        self.bandwidth.show_curves([own and own.bus_GBps for own in shown.collectives])
        self.serving.setVisible(any(own.points for own in shown.serving_curves))
        self.serving.show_curves(shown.serving_curves, -1, shown.measure)
        is_cut = self._page.is_long and self.only_changes.isChecked() and not is_alone
        tables = [differing_rows(own) for own in shown.tables] if is_cut else shown.tables
        self.table.show_tables(headings_of(columns, self.document), tables, is_stale)

    def _take_part(self, shown: Shown) -> None:
        """Show the start of a page, unless an earlier whole one is there to keep its shape."""
        if self._asked and self._asked[1] == self.comparison.revision:
            self.comparison.results.setdefault(self._asked[0], (-1, shown))
            self.refresh_soon()

    def _take(self, shown: Shown) -> None:
        if self._asked and self._asked[1] == self.comparison.revision:
            self.comparison.results[self._asked[0]] = self._asked[1], shown
            self.refresh_soon()

    def _edit(self, place: int) -> None:
        self.comparison.tab_wanted.emit(self.comparison.columns[place])

    def _show_menu(self, place: int, at: QPoint) -> None:
        self._menus.fill_column(self.column_menu, self.comparison.columns[place])
        self.column_menu.popup(at)

    def _write_report(self) -> None:
        columns = self.comparison.columns
        titled = [(own.title, own if isinstance(own, Document) else own.design) for own in columns]
        ReportDialog(self.window(), self.document, titled).show()

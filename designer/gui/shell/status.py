"""The status bar: messages, the solve's progress, the design's size and its verdict."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStatusBar, QWidget

from designer.gui.shell.page import DesignPage
from designer.gui.theme import set_icon
from designer.gui.widgets.building import holder, link_button, row
from designer.gui.widgets.labels import label
from designer.gui.work.background import busy_changed
from designer.present.findings import verdict_mark, verdict_text
from designer.present.solution import counts_text

_MESSAGE_MS = 6000


class StatusBar(QStatusBar):
    def __init__(self, show_findings: Callable[[], object]) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.setContentsMargins(0, 0, 6, 0)
        self._page: DesignPage | None = None
        self._progress = row()
        self._boxes: dict[DesignPage, QWidget] = {}
        self.working = label("Busy…", "muted")
        self.counts = label(role="muted")
        self.resume_button = link_button("Results are stale: solve again", self._solve_again)
        self.verdict = link_button("", show_findings)
        self.verdict.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.verdict.setProperty("role", "")
        shown = (self.working, self._progress, self.resume_button, self.counts, self.verdict)
        self.addPermanentWidget(holder(row(*shown, spacing=12)))
        self.working.hide()
        busy_changed().connect(self.working.setVisible)
        self.setMinimumHeight(self.resume_button.sizeHint().height() + 2)

    def add(self, page: DesignPage) -> None:
        # In a box of its own, since it shows and hides itself whichever design is in front.
        self._boxes[page] = holder(row(page.progress))
        self._progress.addWidget(self._boxes[page])
        page.document.notices.told.connect(self._tell)
        page.document.results.changed.connect(self._refresh)
        page.solve.busy_changed.connect(self._refresh)

    def forget(self, page: DesignPage) -> None:
        self._boxes.pop(page).deleteLater()

    def follow(self, page: DesignPage | None) -> None:
        self._page = page
        for owner, box in self._boxes.items():
            box.setVisible(owner is page)
        self._refresh()

    def _tell(self, text: str) -> None:
        self.showMessage(text, _MESSAGE_MS)

    def _solve_again(self) -> None:
        if self._page:
            self._page.solve.solve()

    def _refresh(self) -> None:
        page = self._page
        counts = page.document.results.fresh("counts") if page else None
        if counts is not None or page is None:
            self.counts.setText(counts_text(counts) if counts else "")
        solution = page.document.results.solution if page else None
        self.verdict.setVisible(solution is not None)
        if page is not None and solution is not None:
            self.verdict.setText(verdict_text(solution))
            self.verdict.setEnabled(not page.document.results.is_stale)
            set_icon(self.verdict, *verdict_mark(solution))
        self.resume_button.setVisible(
            page is not None and page.document.results.is_stale and not page.solve.is_busy
        )

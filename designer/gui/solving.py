"""Keeps a document's results and link load in step with its design."""

from typing import Any

from designer.graph.arrays import Floats
from designer.gui.document import Document
from designer.gui.state.results import LinkLoad
from designer.gui.widgets.messages import error_text
from designer.gui.work.collective_jobs import link_load
from designer.gui.work.solve_job import solve_design
from designer.gui.work.tasks import Task, solver_pool
from designer.model.errors import InputError


class LiveSolve(Task):
    """Solves again after every edit that can change a metric."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, solver_pool())
        self._document = document
        document.fabric_changed.connect(self.solve)
        self.partial.connect(self._take_partial)
        self.finished.connect(document.results.set_solution)
        self.solve()

    def solve(self) -> None:
        self.start(solve_design, self._document.design)

    def _take_partial(self, named: tuple[str, Any]) -> None:
        self._document.results.set_partial(*named)


class LiveLoad(Task):
    """Works out the chosen collective's load on each link, while the canvas is coloured by it."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._is_wanted = False
        document.view.overlay_changed.connect(self._follow_overlay)
        document.fabric_changed.connect(self._restart)
        document.view.collective_changed.connect(self._restart)
        self.finished.connect(self._take_load)
        self.failed.connect(self._take_failure)

    def _follow_overlay(self) -> None:
        if self._is_wanted != (self._document.view.overlay == "load"):
            self._is_wanted = not self._is_wanted
            self._restart()

    def _restart(self) -> None:
        if self._is_wanted:
            self.start(link_load, self._document.design, self._document.view.collective)
        else:
            self.cancel()

    def _take_load(self, load: tuple[str, Floats]) -> None:
        self._document.results.set_link_load(LinkLoad(*load))

    def _take_failure(self, error: Exception) -> None:
        self._document.results.set_link_load(LinkLoad(error_text(error), None))
        if not isinstance(error, InputError):
            raise error

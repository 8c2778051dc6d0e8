"""One tab: a document with its views, its solve, its autosave and the watch on its file."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from designer.graph.arrays import Floats
from designer.gui.canvas.canvas import Canvas
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.recovery import Autosave
from designer.gui.shell import registry
from designer.gui.shell.view_bar import ViewBar
from designer.gui.state.results import LinkLoad
from designer.gui.state.view_state import SCHEMATIC
from designer.gui.widgets.building import column
from designer.gui.widgets.messages import NoticeBar, Toast, error_text
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.background import delete_in_turn, derive, give_way, in_steps, is_waiting
from designer.gui.work.collective_jobs import link_load
from designer.gui.work.solve_job import solve_design
from designer.gui.work.tasks import Task, solver_pool
from designer.model.errors import InputError

# Polled, since change notices are lost on network drives and when a file is replaced.
_POLL_MS = 1500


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


def fingerprint(path: Path | None) -> bytes | None:
    """Return a digest of a file's content, or None if there is none to read."""
    try:
        if path is None or not path.is_file():
            return None
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return None


class DiskWatch(QObject):
    """Remembers a file's content as it was read or written here."""

    changed = Signal()
    missing_changed = Signal(bool)
    """The file is gone from its path, or is there again."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._path: Path | None = None
        self._known: bytes | None = None
        self._is_missing = False
        self._stamp: tuple[int, int] | None = None
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self.poll)
        timer.start()

    def watch(self, path: Path | None) -> None:
        """Take the file as it is now for our own."""
        self._path = path
        self._is_missing = False
        self._stamp, self._known = self._stat(), fingerprint(path)

    def distrust(self, since: datetime) -> None:
        """Take the file for someone else's if it was written after this time."""
        if self._stamp and self._stamp[0] > since.timestamp() * 1e9:
            self._known = None

    @property
    def differs(self) -> bool:
        """Whether saving now would overwrite someone else's work."""
        return fingerprint(self._path) not in (None, self._known)

    def poll(self) -> None:
        if is_waiting():
            return  # The file may be half saved.
        stamp, self._stamp = self._stamp, self._stat()
        if self._is_missing != (self._path is not None and self._stamp is None):
            self._is_missing = not self._is_missing
            self.missing_changed.emit(self._is_missing)
        if stamp != self._stamp and self.differs:
            self.changed.emit()

    def _stat(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat() if self._path and self._path.is_file() else None
        except OSError:
            return None
        return (status.st_mtime_ns, status.st_size) if status else None


class DesignPage(QWidget):
    view_shown = Signal()
    design_made = Signal(object)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        document.setParent(self)
        self.solve = LiveSolve(document)
        LiveLoad(document)
        self.progress = TaskProgress(self.solve)
        self.autosave = Autosave(document)
        self.disk = DiskWatch(self)
        self.disk.watch(document.path)
        self.bar = ViewBar(document)
        self.banner = NoticeBar()
        self._stack = QStackedWidget()
        self._views: dict[str, QWidget] = {}
        self.setLayout(column(self.bar, self.banner, self._stack, spacing=0))
        self.toast = Toast(self)
        document.notices.refused.connect(self._show_refusal)
        document.design_changed.connect(self.toast.hide)
        document.view.front_changed.connect(self._show_front)
        self._show_front()

    @property
    def current_view(self) -> QWidget:
        return self._views[self.document.view.front]

    @property
    def canvas(self) -> Canvas:
        return cast(Canvas, self._views[SCHEMATIC])

    def show_view(self, view_id: str) -> QWidget:
        self.document.view.bring_forward(view_id)
        self.current_view.setFocus()
        return self.current_view

    def _show_front(self) -> None:
        view = next(view for view in registry.VIEWS if view.id == self.document.view.front)
        if view.id not in self._views:
            with in_steps(self.document.fabric):
                make = derive(self.document.fabric, view.load)
                widget = self._views[view.id] = make(self.document)
                give_way()
                self._stack.addWidget(widget)
                give_way()
            if isinstance(widget, DocumentPanel):
                widget.design_made.connect(self.design_made)
        self._stack.setCurrentWidget(self._views[view.id])
        self.view_shown.emit()

    def discard(self) -> None:
        for doomed in (*self._views.values(), self):
            delete_in_turn(doomed)

    def add_to_canvas(self, item: dict[str, object]) -> None:
        self.document.view.bring_forward()
        self.canvas.add_item(item)

    def _show_refusal(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error  # To be logged and shown as any unexpected error is.
        self.toast.tell(error_text(error, with_place=bool(error.file)))

"""One tab: a document with its views, its solve, its autosave and the watch on its file."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import cast

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from designer.gui.canvas.canvas import Canvas
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.recovery import Autosave
from designer.gui.shell import registry
from designer.gui.shell.view_bar import ViewBar
from designer.gui.solving import LiveLoad, LiveSolve
from designer.gui.state.view_state import SCHEMATIC
from designer.gui.widgets.building import column
from designer.gui.widgets.messages import NoticeBar, Toast, error_text
from designer.gui.widgets.progress import TaskProgress
from designer.model.errors import InputError

# Polled, since change notices are lost on network drives and when a file is replaced.
_POLL_MS = 1500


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
            widget = self._views[view.id] = view.load()(self.document)
            self._stack.addWidget(widget)
            if isinstance(widget, DocumentPanel):
                widget.design_made.connect(self.design_made)
        self._stack.setCurrentWidget(self._views[view.id])
        self.view_shown.emit()

    def add_to_canvas(self, item: dict[str, object]) -> None:
        self.document.view.bring_forward()
        self.canvas.add_item(item)

    def _show_refusal(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error  # To be logged and shown as any unexpected error is.
        self.toast.tell(error_text(error, with_place=bool(error.file)))

"""One tab: a document with its views, its solve, its autosave and its file."""

from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from designer.gui.canvas.canvas import Canvas
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.recovery import Autosave
from designer.gui.shell import registry
from designer.gui.shell.disk import DiskWatch
from designer.gui.shell.view_bar import ViewBar
from designer.gui.solving import LiveLoad, LiveSolve
from designer.gui.state.view_state import SCHEMATIC
from designer.gui.widgets.banner import NoticeBar, Toast
from designer.gui.widgets.building import column
from designer.gui.widgets.messages import error_text
from designer.gui.widgets.progress import TaskProgress
from designer.model.errors import InputError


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

"""Gets ready, while the user pauses, what would otherwise stall the first click on a panel."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication

from designer.gui.shell import registry
from designer.gui.work.tasks import helper_pool

_PAUSE_MS = 250


class Preloader(QTimer):
    """Does one job in each pause: with no solve under way, and the pointer at rest."""

    def __init__(self, parent: QObject, is_solving: Callable[[], bool]) -> None:
        super().__init__(parent, interval=_PAUSE_MS)
        self._is_solving = is_solving
        self._pointer = QCursor.pos()
        self.jobs: list[Callable[[], object]] = [
            helper_pool().warm_up,
            partial(import_module, "pyqtgraph"),
            *(view.load for view in (*registry.PANELS, *registry.VIEWS)),
        ]
        self.timeout.connect(self._take_a_job)
        self.start()

    def _take_a_job(self) -> None:
        before, self._pointer = self._pointer, QCursor.pos()
        is_held = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        if not self.jobs:
            self.stop()
        elif before == self._pointer and not is_held and not self._is_solving():
            self.jobs.pop(0)()

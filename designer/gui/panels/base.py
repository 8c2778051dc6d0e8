"""What the panels share: they redraw once for a burst of changes, and only while in sight."""

from PySide6.QtCore import Signal, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from designer.gui.document import Document
from designer.gui.theme import themes
from designer.gui.widgets.building import single_shot
from designer.gui.work.background import in_steps, is_large


class DocumentPanel(QWidget):
    design_made = Signal(object)
    """Another design, which a central view wants opened in a tab of its own."""
    is_urgent = False
    """Whether it is redrawn even during background work; see `single_shot`."""

    def __init__(self, document: Document, *signals: SignalInstance, delay_ms: int = 15) -> None:
        super().__init__()
        self.document = document
        self._is_outdated = True
        self._timer = single_shot(self, delay_ms, self.catch_up, self.is_urgent)
        for signal in (*signals, themes().changed):
            signal.connect(self.refresh_soon)

    def refresh(self) -> None:
        raise NotImplementedError

    def refresh_soon(self) -> None:
        self._is_outdated = True
        if self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        if self.is_urgent or not is_large(self.document.fabric):
            self.catch_up()
        elif self._is_outdated:
            self._timer.start()  # It may have to wait, and Qt is halfway through showing it.

    def catch_up(self) -> None:
        if self._is_outdated and self.isVisible():
            self._is_outdated = False
            with in_steps(self.document.fabric):
                self.refresh()

"""Shows how far a background task is, lets the user stop it, and says why it failed."""

import logging

from PySide6.QtWidgets import QProgressBar, QWidget

from designer.gui.widgets.building import column, holder, link_button, row, single_shot
from designer.gui.widgets.labels import ElidedLabel, label, sentence
from designer.gui.widgets.messages import error_text
from designer.gui.work.tasks import Task
from designer.model.errors import InputError

# Quick work shows nothing, so that the window does not flicker with every edit.
_DELAY_MS = 300
_STEPS = 1000


class TaskProgress(QWidget):
    """Hidden unless its task is taking a while or has failed."""

    def __init__(self, task: Task, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._stage = ElidedLabel(role="muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setMinimumWidth(80)
        self.cancel_button = link_button("Cancel", task.cancel)
        self._running = holder(row(self._stage, self._bar, self.cancel_button))
        self.error = label(role="error", wrap=True)
        self.setLayout(column(self._running, self.error))
        self._delay = single_shot(self, _DELAY_MS, self.show, is_urgent=True)
        task.busy_changed.connect(self._follow)
        task.progressed.connect(self.show_progress)
        task.failed.connect(self._show_failure)
        self._follow(task.is_busy)

    def _follow(self, is_busy: bool) -> None:
        self.hide()
        self.error.hide()
        self._running.show()
        self.show_progress("working", None)
        if is_busy:
            self._delay.start()
        else:
            self._delay.stop()

    def show_progress(self, stage: str, fraction: float | None) -> None:
        self._stage.setText(f"{sentence(stage)}…")
        self._bar.setRange(0, 0 if fraction is None else _STEPS)
        self._bar.setValue(round((fraction or 0) * _STEPS))

    def _show_failure(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            logging.getLogger(__name__).error("Background work failed:\n%s", error)
        self.error.setText(error_text(error))
        self._running.hide()
        self.error.show()
        self.show()

"""Collects Python's garbage where that is safe for the Qt objects in it."""

import gc
import time

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MS = 200
# A lull is so many ticks in a row between which the window's thread did next to nothing.
_LULL_TICKS, _IDLE_S = 10, 0.004
# Without a lull, a full collection is put off until it is this many times overdue.
_MAX_OVERDUE = 10


class Collector(QTimer):
    """Takes the place of automatic collection for as long as its parent lives.

    That runs in whichever thread allocates, such as a worker's reader, and at any moment, such as
    halfway through painting a plot. Qt survives the deletion of its objects at neither.
    A full collection takes longer than a frame, so it waits for a lull.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_INTERVAL_MS)
        self.is_much_dropped = False
        """Set it to have a full collection at the next lull."""
        self._idle_ticks, self._worked_s = 0, time.thread_time()
        self.timeout.connect(self._collect_if_due)
        self.destroyed.connect(lambda: gc.enable())
        gc.disable()
        self.start()

    def _collect_if_due(self) -> None:
        before_s, self._worked_s = self._worked_s, time.thread_time()
        self._idle_ticks = self._idle_ticks + 1 if self._worked_s - before_s < _IDLE_S else 0
        young, middle, old = (
            count / limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)
        )
        is_lull = self._idle_ticks >= _LULL_TICKS
        if old > _MAX_OVERDUE or (is_lull and (old > 1 or self.is_much_dropped)):
            self.is_much_dropped = False
            gc.collect()
        elif max(young, middle) > 1:
            gc.collect(1 if middle > 1 else 0)

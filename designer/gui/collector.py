"""Collects Python's garbage where that is safe for the Qt objects in it."""

import gc

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MS = 200


class Collector(QTimer):
    """Takes the place of automatic collection for as long as its parent lives.

    That runs in whichever thread allocates, such as a worker's reader, and at any moment, such as
    halfway through painting a plot. Qt survives the deletion of its objects at neither.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_INTERVAL_MS)
        self.timeout.connect(_collect_if_due)
        self.destroyed.connect(lambda: gc.enable())
        gc.disable()
        self.start()


def _collect_if_due() -> None:
    limits = zip(gc.get_count(), gc.get_threshold(), strict=True)
    due = [generation for generation, (count, limit) in enumerate(limits) if count > limit]
    if due:
        gc.collect(max(due))

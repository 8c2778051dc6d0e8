"""Logs unexpected errors and shows them, leaving the window and its designs running."""

import logging
import sys
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from designer.gui.settings import state_folder
from designer.gui.widgets.messages import show_error
from designer.model.errors import InputError

_LOG_BYTES = 1_000_000


def log_file() -> Path:
    return state_folder() / "window.log"


def start_logging() -> None:
    with suppress(OSError):  # With no folder to write to, the log goes to standard error.
        log_file().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_file(), "a", _LOG_BYTES, 1, "utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.getLogger("designer").addHandler(handler)


def report_errors_in(window: QWidget) -> None:
    """Show what any slot or event handler raises."""
    told: set[str] = set()

    def show(error: BaseException, details: str) -> None:
        if not any(box.isVisible() for box in window.findChildren(QMessageBox)):
            show_error(window, error, details)

    def report(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        details = "".join(traceback.format_exception(error))
        if not isinstance(error, InputError):
            logging.getLogger(__name__).error("Unexpected error:\n%s", details)
            # An error in painting comes back with every frame, and must not bar the way to Save.
            if details in told:
                return
            told.add(details)
        QTimer.singleShot(0, window, lambda: show(error, details))

    sys.excepthook = report

"""Notices when someone else changes or removes a document's file."""

import hashlib
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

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

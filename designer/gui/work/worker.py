"""The window's end of one worker process."""

import multiprocessing
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from designer.gui.work.background import in_turn
from designer.gui.work.process import WorkerError, serve

_LAST_SIGNAL_S = 2


class Worker(QObject):
    """A spawned process. Threads do all the waiting on its pipe, so the event loop does none."""

    heard = Signal(str, object)
    """A message's kind and its value. The last kind is `died`."""
    _received = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        context = multiprocessing.get_context("spawn")
        self._cancelled = context.RawValue("b", 0)
        ours, theirs = context.Pipe()
        # Not a daemon, since a daemon may not start the processes that a sweep spreads over.
        self._process = context.Process(target=serve, args=(theirs, self._cancelled))
        self._process.start()
        theirs.close()
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        self._received.connect(self._hear, Qt.ConnectionType.QueuedConnection)
        self._reader = threading.Thread(target=self._read, args=(ours,), daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, args=(ours,), daemon=True).start()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def run(self, function: Callable[..., object], arguments: tuple[Any, ...]) -> None:
        self._cancelled.value = 0
        self._outbox.put((function, arguments))

    def ask_to_stop(self) -> None:
        """Stop the job at its next report of progress."""
        self._cancelled.value = 1

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> None:
        """Kill it and wait for its last signal, which would crash a Qt that is shutting down."""
        self.kill()
        self._reader.join(_LAST_SIGNAL_S)

    def _hear(self, kind: str, value: object) -> None:
        in_turn(self, partial(self.heard.emit, kind, value))

    def _write(self, connection: Connection) -> None:
        while (job := self._outbox.get()) is not None:
            try:
                connection.send(job)
            except OSError:
                return
            except (pickle.PicklingError, TypeError, AttributeError) as error:
                self._tell("failed", WorkerError(f"The job cannot be sent: {error}"))

    def _read(self, connection: Connection) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    self._tell(*connection.recv())
        finally:
            self.kill()
            self._outbox.put(None)
            self._tell("died", None)

    def _tell(self, kind: str, value: object) -> None:
        with suppress(RuntimeError):  # Qt has already shut down.
            self._received.emit(kind, value)

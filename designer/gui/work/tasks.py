"""Runs functions in worker processes, with progress and cancelling. The newest request wins."""

import atexit
import multiprocessing.util  # noqa: F401  Its exit handler waits for workers: ours must run first.
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from shiboken6 import isValid

from designer.bundled import load_once
from designer.fabric.fabric import Fabric
from designer.gui.work.background import is_large
from designer.gui.work.process import WorkerError, on_fabric, warm_up
from designer.gui.work.worker import Worker
from designer.model.errors import InputError

# A cancelled job that reports no progress for this long is killed; a new process costs about 1 s.
_PATIENCE_MS = 1500
_MAX_ATTEMPTS = 3
_WORKERS = 2


@dataclass(eq=False)
class _Job:
    task: "Task | None"
    """None once nobody wants the result."""
    function: Callable[..., object]
    arguments: tuple[Any, ...]
    attempts: int = 0
    started: bool = False


class WorkerPool(QObject):
    """Up to `size` warm workers. One that dies is replaced, and its job is run again."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size
        self._waiting: deque[_Job] = deque()
        self.workers: dict[Worker, _Job | None] = {}
        atexit.register(self.shut_down)

    def warm_up(self) -> None:
        """Start a worker before it is needed."""
        if not self.workers:
            self.submit(_Job(None, warm_up, ()))

    def submit(self, job: _Job) -> None:
        self._waiting.append(job)
        self._dispatch()

    def cancel(self, job: _Job) -> None:
        job.task = None
        if job in self._waiting:
            self._waiting.remove(job)
        for worker, running in self.workers.items():
            if running is job:
                worker.ask_to_stop()
                self._kill_if_unresponsive(worker, job)

    def shut_down(self) -> None:
        self._waiting.clear()
        workers, self.workers = self.workers, {}
        for worker in workers:
            worker.end()

    def _kill_if_unresponsive(self, worker: Worker, job: _Job) -> None:
        def kill_if_still_running() -> None:
            if self.workers.get(worker) is job:
                worker.kill()

        if job.started:
            QTimer.singleShot(_PATIENCE_MS, self, kill_if_still_running)

    def _dispatch(self) -> None:
        while self._waiting and (worker := self._free_worker()):
            job = self.workers[worker] = self._waiting.popleft()
            job.attempts, job.started = job.attempts + 1, False
            worker.run(job.function, job.arguments)

    def _free_worker(self) -> Worker | None:
        idle = next((worker for worker, job in self.workers.items() if job is None), None)
        soon_free = any(job and job.task is None for job in self.workers.values())
        if idle is None and not soon_free and len(self.workers) < self._size:
            idle = Worker()
            idle.heard.connect(partial(self._on_message, idle))
        return idle

    def _on_message(self, worker: Worker, kind: str, value: Any) -> None:
        job = self.workers.get(worker)
        if kind == "died":
            self.workers.pop(worker, None)
            worker.deleteLater()
            if job and job.task and job.attempts < _MAX_ATTEMPTS:
                self._waiting.appendleft(job)
                job = None
            kind, value = "failed", WorkerError("The worker keeps dying; memory may be short.")
        elif job and kind == "started":
            job.started = True
            if job.task is None and job.function is not warm_up:
                self._kill_if_unresponsive(worker, job)
        elif job and kind in ("done", "failed", "cancelled"):
            self.workers[worker] = None
        self._dispatch()
        if job and job.task and isValid(job.task):
            job.task._on_message(kind, value)


@load_once
def helper_pool() -> WorkerPool:
    """Return the workers that panels and dialogs share."""
    return WorkerPool(_WORKERS)


@load_once
def solver_pool() -> WorkerPool:
    """Return the live solve's workers. A second starts only if another tab holds the first."""
    return WorkerPool(_WORKERS)


class Task(QObject):
    """One slot for background work. Starting it again stops what it was doing."""

    finished = Signal(object)
    failed = Signal(object)
    """An InputError, or a WorkerError for anything unexpected."""
    partial = Signal(object)
    progressed = Signal(str, object)
    """The stage, and the fraction done or None."""
    busy_changed = Signal(bool)

    def __init__(self, parent: QObject | None = None, pool: WorkerPool | None = None) -> None:
        super().__init__(parent)
        self._pool = pool or helper_pool()
        # A list, so that it can still be reached once this object is destroyed.
        self._jobs: list[_Job] = []
        self.destroyed.connect(partial(_cancel_all, self._pool, self._jobs))

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    def start(self, function: Callable[..., object], *arguments: Any) -> None:
        """Run a module-level function. It and its arguments and result must pickle."""
        was_busy = self.is_busy
        _cancel_all(self._pool, self._jobs)
        self._jobs.append(_Job(self, function, arguments))
        self._pool.submit(self._jobs[0])
        if not was_busy:
            self.busy_changed.emit(True)

    def start_on(self, fabric: Fabric, function: Callable[..., object], *options: Any) -> None:
        """Run a function of a fabric. For a small one it has finished when this returns."""
        if is_large(fabric):
            self.start(on_fabric, function, fabric.design, *options)
            return
        self.cancel()
        try:
            result = function(fabric, *options)
        except InputError as error:
            self.failed.emit(error)
        else:
            self.finished.emit(result)

    def cancel(self) -> None:
        if self.is_busy:
            _cancel_all(self._pool, self._jobs)
            self.busy_changed.emit(False)

    def _on_message(self, kind: str, value: Any) -> None:
        if kind == "progress":
            self.progressed.emit(*value)
        elif kind == "partial":
            self.partial.emit(value)
        elif kind in ("done", "failed"):
            self._jobs.clear()
            self.busy_changed.emit(False)
            (self.finished if kind == "done" else self.failed).emit(value)


def _cancel_all(pool: WorkerPool, jobs: list[_Job], *_: object) -> None:
    while jobs and isValid(pool):
        pool.cancel(jobs.pop())

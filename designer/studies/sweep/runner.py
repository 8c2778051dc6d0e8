"""Solves many points: on all cores, or on a Dask cluster."""

import multiprocessing
import os
import sys
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import ExitStack
from typing import Self

from designer.model.progress import progress_step, report_progress
from designer.studies.processes import WorkerContext, become_worker
from designer.studies.sweep.axes import Variant
from designer.studies.sweep.dask_cluster import DaskCluster
from designer.studies.sweep.journal import Journal
from designer.studies.sweep.points import Study, SweepPoint, solve_point

MAX_WORKERS = 1024
# Python's pool can wait for no more processes there.
MAX_WINDOWS_WORKERS = 61

# Starting the processes takes about this long, so less work than this is done here.
_WORTH_SPREADING_S = 2.0
_POLL_S = 0.2
_STAGE = "solving designs"


class Runner:
    """Use it in a `with`. Leaving that by an exception keeps the journal, for the next try."""

    def __init__(
        self, study: Study, workers: int | None = None, scheduler: str | None = None
    ) -> None:
        self.study, self.journal, self.resumed = study, Journal(study), 0
        self._scheduler = scheduler
        self._workers, self._is_told_to_spread = workers or _cores(), bool(scheduler or workers)
        self._executor: Executor | None = None
        self._cleanup = ExitStack()
        self._has_solved = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._cleanup.close()
        if error is None:
            self.journal.discard()

    def solve(self, variants: Sequence[Variant]) -> list[SweepPoint]:
        """Return the points of some variants, in their order."""
        waiting = deque(variant for variant in variants if self.journal.get(variant) is None)
        if not self._has_solved:
            self.resumed += len(variants) - len(waiting)
        total, seconds_each = max(1, len(variants)), 0.0
        while waiting and not self._should_spread(seconds_each * len(waiting)):
            start = time.monotonic()
            with progress_step(_STAGE, 1 - len(waiting) / total):
                self._record(solve_point(self.study, waiting.popleft()))
            seconds_each = time.monotonic() - start if len(waiting) > 1 else 0.0
        suspects = self._spread(waiting, total)
        # A point that kills its process takes its neighbours with it, so each is tried alone.
        for variant in suspects:
            if self._spread(deque([variant]), total):
                self._record(
                    SweepPoint(variant, "error", message="Its process died; memory may be short.")
                )
        return [point for variant in variants if (point := self.journal.get(variant))]

    def _should_spread(self, seconds_left: float) -> bool:
        if self._scheduler is None and self._workers == 1:
            return False
        return self._is_told_to_spread or bool(self._executor) or seconds_left > _WORTH_SPREADING_S

    def _record(self, point: SweepPoint) -> None:
        self._has_solved = True
        self.journal.add(point)

    def _spread(self, waiting: deque[Variant], total: int) -> list[Variant]:
        """Solve variants in other processes, and return those whose process died."""
        running: dict[Future[SweepPoint], Variant] = {}
        lost = []
        while waiting or running:
            report_progress(_STAGE, 1 - (len(waiting) + len(running)) / total)
            executor = self._executor = self._executor or self._start()
            try:
                while waiting and len(running) < self._workers:
                    running[executor.submit(solve_point, self.study, waiting[0])] = waiting[0]
                    waiting.popleft()
            except BrokenExecutor:
                self._executor = None
            done = wait(running, _POLL_S, FIRST_COMPLETED).done
            # First, so that no point is blamed for a lost cluster or taken from another release.
            self._check_cluster()
            for future in done:
                variant = running.pop(future)
                if future.cancelled() or future.exception() is not None:
                    lost.append(variant)
                else:
                    self._record(future.result())
        return lost

    def _start(self) -> Executor:
        if self._scheduler is not None:
            cluster = self._executor = self._cleanup.enter_context(DaskCluster(self._scheduler))
            self._check_cluster()
            return cluster
        if sys.platform == "win32":
            self._workers = min(self._workers, MAX_WINDOWS_WORKERS)
        others = set(multiprocessing.active_children())
        pool = ProcessPoolExecutor(self._workers, WorkerContext(), become_worker)

        def stop() -> None:
            # A cancelled sweep must not wait for the solves that are under way.
            for process in set(multiprocessing.active_children()) - others:
                process.kill()
            pool.shutdown(cancel_futures=True)

        self._cleanup.callback(stop)
        return pool

    def _check_cluster(self) -> None:
        if isinstance(self._executor, DaskCluster):
            # Twice the threads keeps every one of them busy across the network's delay.
            self._workers = 2 * self._executor.check()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

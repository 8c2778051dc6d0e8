"""Lets long work say how far it is, and be stopped, without knowing who is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class Cancelled(Exception):
    """Raised by a watcher to stop the work that it is watching."""


def report_progress(stage: str, fraction: float | None = None) -> None:
    """Tell the watcher, if any, what is under way. This is also where work gets cancelled."""
    watcher = _watcher.get()
    if watcher is not None:
        watcher(stage, fraction)


def batches(total: int, size: int, stage: str) -> Iterator[slice]:
    """Cut `total` rows into runs of `size`, or of one at least, and report progress at each."""
    size = max(1, size)
    for start in range(0, total, size):
        report_progress(stage, start / total)
        yield slice(start, min(start + size, total))


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Send the progress of everything inside the `with` to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def progress_step(stage: str, fraction: float) -> Iterator[None]:
    """Report one step of a longer job, and go on reporting that in place of its inner stages."""
    outer = _watcher.get()
    report_progress(stage, fraction)
    with watching(outer and (lambda *_: outer(stage, fraction))):
        yield

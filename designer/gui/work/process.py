"""What runs inside a worker process. Nothing here imports Qt."""

import os
import time
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.cache import remember
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.progress import Cancelled, watching
from designer.studies.processes import become_worker

_PROGRESS_INTERVAL_S = 0.05
# The window comes first when the cores are busy.
_NICENESS = 2

_to_window: ContextVar[Connection | None] = ContextVar("connection", default=None)


class WorkerError(Exception):
    """An unexpected failure in a worker. Its text is the traceback."""


def publish(value: object) -> None:
    """Send a partial result from a running job to its task's `partial` signal."""
    if connection := _to_window.get():
        connection.send(("partial", value))


def fabric_of(design: Design) -> Fabric:
    """Expand a design, or return the fabric of the last job if its design was the same."""
    return remember("fabric", design.model_dump_json(exclude_defaults=True), lambda: expand(design))


def on_fabric(solve: Callable[..., object], design: Design, *options: Any) -> object:
    """Run a function of a fabric. A job is sent the design, which is far smaller."""
    return solve(fabric_of(design), *options)


def warm_up() -> None:
    """Import the solvers, so that the first edit does not wait for them."""
    import_module("designer.session")
    import_module("scipy.sparse.csgraph")


def serve(connection: Connection, cancelled: Any) -> None:
    """Run jobs, one at a time, until the window goes. `cancelled.value` stops the present one."""
    _to_window.set(connection)
    become_worker()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    while True:
        try:
            connection.send(("done", _run_next(connection, cancelled)))
        except Cancelled:
            connection.send(("cancelled", None))
        except InputError as error:
            connection.send(("failed", error))
        except (EOFError, ConnectionError):
            return
        except Exception:
            connection.send(("failed", WorkerError(traceback.format_exc())))


def _run_next(connection: Connection, cancelled: Any) -> object:
    function: Callable[..., object]
    function, arguments = connection.recv()
    last_told_s = time.monotonic()

    def watch(stage: str, fraction: float | None) -> None:
        nonlocal last_told_s
        if cancelled.value:
            raise Cancelled
        if time.monotonic() - last_told_s > _PROGRESS_INTERVAL_S:
            last_told_s = time.monotonic()
            connection.send(("progress", (stage, fraction)))

    connection.send(("started", None))
    with watching(watch):
        return function(*arguments)

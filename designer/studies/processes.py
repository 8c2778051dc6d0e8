"""How a worker process is started, and what it does first."""

import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType

from designer.model.cache import cache_from_now_on
from designer.model.registry import PLUGIN_LOG

_swapping_main = threading.Lock()


class _ScriptlessProcess(SpawnProcess):
    def start(self) -> None:
        # A spawned process first runs its parent's `__main__` again, and with it any sweep there.
        with _swapping_main:
            main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main


class WorkerContext(SpawnContext):
    """Starts processes that import only this package, so a script needs no `__main__` guard."""

    Process = _ScriptlessProcess


def become_worker() -> None:
    """Leave Ctrl-C to the parent, and leave no orphan even if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    PLUGIN_LOG.disabled = True  # The parent names the plugins that are skipped.
    cache_from_now_on()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(0)

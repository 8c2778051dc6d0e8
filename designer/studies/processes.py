"""What every worker process does first."""

import multiprocessing
import os
import signal
import threading

from designer.model.cache import cache_from_now_on
from designer.model.registry import PLUGIN_LOG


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

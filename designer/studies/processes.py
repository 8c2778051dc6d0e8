"""What every worker process does first."""

import multiprocessing
import os
import signal
import threading


def become_worker() -> None:
    """Leave Ctrl-C to the parent, and leave no orphan even if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(0)

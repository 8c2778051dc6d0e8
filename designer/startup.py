"""Settings for a process of our own, which a program that imports the library does not get."""

import atexit
import gc
import os

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def tune_process() -> None:
    """Cut the time that a process takes to start. Call it before numpy is imported."""
    # Our matrices are small or sparse: a pool of BLAS threads only slows start-up and the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def collect_garbage_rarely() -> None:
    """Suit a command: it makes next to no cycles, and needs none collected when it exits."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)

"""Settings for a process of our own, which a program that imports the library does not get."""

import atexit
import gc
import os
import sys
from importlib.util import LazyLoader, find_spec, module_from_spec

# scipy touches every attribute of numpy, which would import these. Nothing here uses them.
_UNUSED_NUMPY_MODULES = ("f2py", "testing", "polynomial", "ctypeslib")
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def tune_process() -> None:
    """Cut the time that a process takes to start. Call it before numpy is imported."""
    # Our matrices are small or sparse: a pool of BLAS threads only slows start-up and the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in _UNUSED_NUMPY_MODULES:
        _load_on_first_use("numpy", name)


def collect_garbage_rarely() -> None:
    """Suit a command: it makes next to no cycles, and needs none collected when it exits."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _load_on_first_use(package: str, name: str) -> None:
    spec = find_spec(f"{package}.{name}")
    if spec is None or spec.loader is None or spec.name in sys.modules:
        return
    spec.loader = LazyLoader(spec.loader)
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    setattr(sys.modules[package], name, module)

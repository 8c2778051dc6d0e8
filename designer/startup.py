"""How a process of our own starts. A program that imports the package gets none of this."""

import atexit
import dataclasses
import gc
import glob
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from types import ModuleType
from typing import Any

# More than all the imports make, so that a short command collects nothing.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000
# scipy reads every attribute of numpy, which imports these.
_UNUSED_OF_NUMPY = ("f2py", "testing", "polynomial", "ctypeslib", "char", "strings")
# The one module of scipy.sparse.csgraph that imports scipy.linalg.
_LAPLACIAN = "scipy.sparse.csgraph._laplacian"


def tune_process() -> None:
    """Cut the time that a process takes to start. Call it before numpy is imported."""
    # Our matrices are small or sparse: a pool of BLAS threads only slows start-up and the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def tune_command() -> None:
    """Have a process that runs one command load and compile only what that uses."""
    # pydantic would read every installed package's metadata, to find its own plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    _defer_dataclass_methods()
    _defer_unused_imports()


def collect_garbage_rarely() -> None:
    """Suit a command: it makes next to no cycles, and needs none collected when it exits."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _defer_unused_imports() -> None:
    """Put off what scipy's graph routines import and do not use, until something asks for it.

    That is a sixth of a short command's time. Two threads must not ask at once.
    """
    for name in _UNUSED_OF_NUMPY:
        spec = find_spec(f"numpy.{name}")
        if spec is not None and spec.loader is not None and spec.name not in sys.modules:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(sys.modules["numpy"], name, module)
    stand_in = ModuleType(_LAPLACIAN)

    def laplacian(*arguments: Any, **options: Any) -> Any:
        if sys.modules[_LAPLACIAN] is stand_in:
            del sys.modules[_LAPLACIAN]
        return import_module(_LAPLACIAN).laplacian(*arguments, **options)

    vars(stand_in)["laplacian"] = laplacian
    sys.modules.setdefault(_LAPLACIAN, stand_in)


def _defer_dataclass_methods() -> None:
    """Compile each method of a dataclass at its first call. A command calls one in ten.

    Python 3.11 and 3.12 compile them one by one as the class is made, which is a fifth of a short
    command's time. Later versions compile a class's together, and have no `_create_fn`.
    """
    create = getattr(dataclasses, "_create_fn", None)
    if create is None:
        return

    def deferred(name: str, *source: Any, **scope: Any) -> Callable[..., Any]:
        compiled = None

        def method(self: object, /, *arguments: Any, **options: Any) -> Any:
            nonlocal compiled
            compiled = compiled or create(name, *source, **scope)
            for owner in type(self).__mro__:
                if vars(owner).get(name) is method:
                    setattr(owner, name, compiled)
            return compiled(self, *arguments, **options)

        method.__name__ = name
        return method

    vars(dataclasses)["_create_fn"] = deferred


def expand_wildcards(arguments: list[str]) -> list[str]:
    """Expand `*`, `?` and `~`, which Windows' shells leave to us. What matches no file stays."""
    if sys.platform != "win32":
        return arguments
    return [name for argument in arguments for name in _matches(argument)]


def _matches(argument: str) -> list[str]:
    if argument.startswith(("~/", "~\\")):
        argument = os.path.expanduser("~") + argument[1:]  # noqa: PTH111 - Path would respell it.
    # Brackets are no wildcard on Windows, and ids such as node[0] hold them.
    pattern = argument.replace("[", "[[]")
    return sorted(glob.glob(pattern, recursive=True)) or [argument]  # noqa: PTH207

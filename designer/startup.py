"""How a process of our own starts. A program that imports the package gets none of this."""

import atexit
import dataclasses
import gc
import glob
import os
import sys
from typing import Any

# More than all the imports make, so that a short command collects nothing.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000


def tune_process() -> None:
    """Cut the time that a process takes to start. Call it before numpy is imported."""
    # Our matrices are small or sparse: a pool of BLAS threads only slows start-up and the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would read every installed package's metadata, to find its own plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def compile_records_when_used() -> None:
    """Compile each method of our own dataclasses at its first call. A command calls one in ten.

    Python 3.11 and 3.12 compile them one by one as the class is made, which is a fifth of a short
    command's time. Later versions compile a class's together, and have no `_create_fn`.
    """
    create = getattr(dataclasses, "_create_fn", None)
    if create is None:
        return

    def deferred(name: str, *source: Any, **scope: Any) -> Any:
        if not (scope.get("globals") or {}).get("__name__", "").startswith("designer."):
            return create(name, *source, **scope)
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


def collect_garbage_rarely() -> None:
    """Suit a command: it makes next to no cycles, and needs none collected when it exits."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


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

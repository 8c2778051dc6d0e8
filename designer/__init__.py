"""Fabric Designer. What `__all__` lists is the public API; every submodule is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from designer.api import load, save, solve
    from designer.formats.writers.graphs import to_networkx
    from designer.model.design import Design
    from designer.model.errors import InputError
    from designer.solver.solution import Solution

__version__ = "0.1.0"
__all__ = [
    "Design",
    "InputError",
    "Solution",
    "__version__",
    "load",
    "save",
    "solve",
    "to_networkx",
]

# Imported on first use, so that `--help` and the window's first frame do not wait for scipy.
_HOMES = {
    "Design": "designer.model.design",
    "InputError": "designer.model.errors",
    "Solution": "designer.solver.solution",
    "load": "designer.api",
    "save": "designer.api",
    "solve": "designer.api",
    "to_networkx": "designer.formats.writers.graphs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'designer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

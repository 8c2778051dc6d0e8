"""scipy's sparse matrices and graph routines, imported at their first call.

Importing them takes longer than all else in the solve of a board, which needs none.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "breadth_first_order",
    "connected_components",
    "coo_array",
    "csr_array",
    "diags_array",
    "dijkstra",
    "eye_array",
    "hstack",
    "maximum_flow",
    "vstack",
]


def _on_first_call(module: str, *names: str) -> list[Callable[..., Any]]:
    def stand_in(name: str) -> Callable[..., Any]:
        return lambda *args, **options: getattr(import_module(module), name)(*args, **options)

    return list(map(stand_in, names))


if TYPE_CHECKING:
    from scipy.sparse import coo_array, csr_array, diags_array, eye_array, hstack, vstack
    from scipy.sparse.csgraph import (
        breadth_first_order,
        connected_components,
        dijkstra,
        maximum_flow,
    )
else:
    coo_array, csr_array, diags_array, eye_array, hstack, vstack = _on_first_call(
        "scipy.sparse", "coo_array", "csr_array", "diags_array", "eye_array", "hstack", "vstack"
    )
    breadth_first_order, connected_components, dijkstra, maximum_flow = _on_first_call(
        "scipy.sparse.csgraph",
        "breadth_first_order",
        "connected_components",
        "dijkstra",
        "maximum_flow",
    )

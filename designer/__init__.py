"""Fabric Designer. What `__all__` lists is the public API; every submodule is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from designer.version import __version__

if TYPE_CHECKING:
    from designer.api.bom import BillOfMaterials, bom
    from designer.api.faults import FaultsResult, faults
    from designer.api.files import load, save
    from designer.api.solve import solve
    from designer.api.workload import WorkloadResult, workload
    from designer.formats.writers.graphs import to_networkx
    from designer.model.design import Design
    from designer.model.errors import InputError
    from designer.solver.solution import Solution

__all__ = [
    "BillOfMaterials",
    "Design",
    "FaultsResult",
    "InputError",
    "Solution",
    "WorkloadResult",
    "__version__",
    "bom",
    "faults",
    "load",
    "save",
    "solve",
    "to_networkx",
    "workload",
]

# Imported on first use, so that `--help` and the window's first frame do not wait for scipy.
_HOMES = {
    "BillOfMaterials": "designer.api.bom",
    "Design": "designer.model.design",
    "FaultsResult": "designer.api.faults",
    "InputError": "designer.model.errors",
    "Solution": "designer.solver.solution",
    "WorkloadResult": "designer.api.workload",
    "bom": "designer.api.bom",
    "faults": "designer.api.faults",
    "load": "designer.api.files",
    "save": "designer.api.files",
    "solve": "designer.api.solve",
    "to_networkx": "designer.formats.writers.graphs",
    "workload": "designer.api.workload",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'designer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

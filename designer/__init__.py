"""Fabric Designer. What `__all__` lists is the public API; every submodule is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from designer.version import __version__

if TYPE_CHECKING:
    from designer import plugins
    from designer.api.bom import BillOfMaterials, bom
    from designer.api.cables import CableSchedule, cables
    from designer.api.calibrate import CalibrationResult, calibrate
    from designer.api.catalog import (
        CatalogEntries,
        CatalogFolder,
        CatalogTemplates,
        CatalogUpdate,
        catalog,
        catalog_folder,
        catalog_search,
        catalog_show,
        catalog_templates,
        catalog_update,
    )
    from designer.api.check import CheckResult, check
    from designer.api.collective import CollectiveResult, collective
    from designer.api.diff import DiffResult, diff
    from designer.api.edit import DesignEditor, edit
    from designer.api.export import ExportedFile, export
    from designer.api.faults import FaultsResult, faults
    from designer.api.files import load, save
    from designer.api.hall import HallCapacity, hall
    from designer.api.import_design import ImportedDesign, import_design
    from designer.api.links import LinkSummary, links
    from designer.api.new import NewDesign, new
    from designer.api.place import PlacedDesign, place
    from designer.api.power import PowerRollup, power
    from designer.api.prices import PricedDesign, prices
    from designer.api.solve import Session, SolveResult, solve
    from designer.api.sweep import SweepResult, sweep
    from designer.api.workload import WorkloadResult, workload
    from designer.api.write_report import WrittenReport, write_report
    from designer.formats.writers.graphs import to_networkx
    from designer.model.design import Design
    from designer.model.errors import InputError
    from designer.solver.solution import Solution

__all__ = [
    "BillOfMaterials",
    "CableSchedule",
    "CalibrationResult",
    "CatalogEntries",
    "CatalogFolder",
    "CatalogTemplates",
    "CatalogUpdate",
    "CheckResult",
    "CollectiveResult",
    "Design",
    "DesignEditor",
    "DiffResult",
    "ExportedFile",
    "FaultsResult",
    "HallCapacity",
    "ImportedDesign",
    "InputError",
    "LinkSummary",
    "NewDesign",
    "PlacedDesign",
    "PowerRollup",
    "PricedDesign",
    "Session",
    "Solution",
    "SolveResult",
    "SweepResult",
    "WorkloadResult",
    "WrittenReport",
    "__version__",
    "bom",
    "cables",
    "calibrate",
    "catalog",
    "catalog_folder",
    "catalog_search",
    "catalog_show",
    "catalog_templates",
    "catalog_update",
    "check",
    "collective",
    "diff",
    "edit",
    "export",
    "faults",
    "hall",
    "import_design",
    "links",
    "load",
    "new",
    "place",
    "plugins",
    "power",
    "prices",
    "save",
    "solve",
    "sweep",
    "to_networkx",
    "workload",
    "write_report",
]

# Imported on first use, so that `--help` and the window's first frame do not wait for scipy.
_HOMES = {
    "BillOfMaterials": "designer.api.bom",
    "CableSchedule": "designer.api.cables",
    "CalibrationResult": "designer.api.calibrate",
    "CatalogEntries": "designer.api.catalog",
    "CatalogFolder": "designer.api.catalog",
    "CatalogTemplates": "designer.api.catalog",
    "CatalogUpdate": "designer.api.catalog",
    "CheckResult": "designer.api.check",
    "CollectiveResult": "designer.api.collective",
    "Design": "designer.model.design",
    "DesignEditor": "designer.api.edit",
    "DiffResult": "designer.api.diff",
    "ExportedFile": "designer.api.export",
    "FaultsResult": "designer.api.faults",
    "HallCapacity": "designer.api.hall",
    "ImportedDesign": "designer.api.import_design",
    "InputError": "designer.model.errors",
    "LinkSummary": "designer.api.links",
    "NewDesign": "designer.api.new",
    "PlacedDesign": "designer.api.place",
    "PowerRollup": "designer.api.power",
    "PricedDesign": "designer.api.prices",
    "Session": "designer.api.solve",
    "Solution": "designer.solver.solution",
    "SolveResult": "designer.api.solve",
    "SweepResult": "designer.api.sweep",
    "WorkloadResult": "designer.api.workload",
    "WrittenReport": "designer.api.write_report",
    "bom": "designer.api.bom",
    "cables": "designer.api.cables",
    "calibrate": "designer.api.calibrate",
    "catalog": "designer.api.catalog",
    "catalog_folder": "designer.api.catalog",
    "catalog_search": "designer.api.catalog",
    "catalog_show": "designer.api.catalog",
    "catalog_templates": "designer.api.catalog",
    "catalog_update": "designer.api.catalog",
    "check": "designer.api.check",
    "collective": "designer.api.collective",
    "diff": "designer.api.diff",
    "edit": "designer.api.edit",
    "export": "designer.api.export",
    "faults": "designer.api.faults",
    "hall": "designer.api.hall",
    "import_design": "designer.api.import_design",
    "links": "designer.api.links",
    "load": "designer.api.files",
    "new": "designer.api.new",
    "place": "designer.api.place",
    "power": "designer.api.power",
    "prices": "designer.api.prices",
    "save": "designer.api.files",
    "solve": "designer.api.solve",
    "sweep": "designer.api.sweep",
    "to_networkx": "designer.formats.writers.graphs",
    "workload": "designer.api.workload",
    "write_report": "designer.api.write_report",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, so that they report a misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "plugins":
            return import_module("designer.plugins")
        if name not in _HOMES:
            raise AttributeError(f"module 'designer' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

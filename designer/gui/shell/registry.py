"""Every panel and central view of the window.

Most are imported when they are first shown, so that the window opens without them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from PySide6.QtWidgets import QWidget

from designer.gui.canvas.canvas import Canvas
from designer.gui.document import Document
from designer.gui.panels.palette import PalettePanel
from designer.gui.state.view_state import SCHEMATIC

Maker = Callable[[Document], QWidget]


@dataclass(frozen=True)
class View:
    """What fills the middle of the window. One widget is made for each open design."""

    id: str
    title: str
    load: Callable[[], Maker]


@dataclass(frozen=True)
class Panel(View):
    """A view in a dock."""

    area: Literal["left", "right", "bottom"] = "bottom"


def _outline() -> Maker:
    from designer.gui.panels.outline import OutlinePanel

    return OutlinePanel


def _results() -> Maker:
    from designer.gui.panels.results import ResultsPanel

    return ResultsPanel


def _findings() -> Maker:
    from designer.gui.panels.findings import FindingsPanel

    return FindingsPanel


def _inspector() -> Maker:
    from designer.gui.panels.inspector import InspectorPanel

    return InspectorPanel


def _collectives() -> Maker:
    from designer.gui.panels.collectives import CollectivesPanel

    return CollectivesPanel


def _workloads() -> Maker:
    from designer.gui.panels.workload.panel import WorkloadPanel

    return WorkloadPanel


def _physical() -> Maker:
    from designer.gui.physical.view import PhysicalView

    return PhysicalView


def _components() -> Maker:
    from designer.gui.panels.tables import ComponentTable

    return ComponentTable


def _links() -> Maker:
    from designer.gui.panels.tables import LinkTable

    return LinkTable


def _matrix() -> Maker:
    from designer.gui.panels.matrix import MatrixView

    return MatrixView


def _failures() -> Maker:
    from designer.gui.panels.failures import FailuresView

    return FailuresView


def _sweep() -> Maker:
    from designer.gui.panels.sweep.view import SweepView

    return SweepView


PANELS = (
    Panel("palette", "Parts", lambda: PalettePanel, "left"),
    Panel("outline", "Outline", _outline, "left"),
    Panel("results", "Results", _results, "right"),
    Panel("inspector", "Inspector", _inspector, "right"),
    Panel("findings", "Findings", _findings),
    Panel("collectives", "Collectives", _collectives),
    Panel("workloads", "Workloads", _workloads),
)

VIEWS = (
    View(SCHEMATIC, "Schematic", lambda: Canvas),
    View("physical", "Physical", _physical),
    View("components", "Components", _components),
    View("links", "Links", _links),
    View("matrix", "GPU matrix", _matrix),
    View("failures", "Failures", _failures),
    View("sweep", "Sweep", _sweep),
)

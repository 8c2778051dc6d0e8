"""Every panel and central view of the window.

Most are imported when they are first shown, so that the window opens without them.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Literal

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from designer.gui.canvas.canvas import Canvas
from designer.gui.compare.columns import COMPARE
from designer.gui.document import Document
from designer.gui.panels.palette import PalettePanel
from designer.gui.state.view_state import SCHEMATIC
from designer.gui.work.background import start_in_background
from designer.gui.work.tasks import helper_pool

Maker = Callable[[Document], QWidget]
_PAUSE_MS = 100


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


def _diagram() -> Maker:
    from designer.gui.panels.diagram import DiagramView

    return DiagramView


def _sheets() -> Maker:
    from designer.gui.panels.sheets.panel import SheetsPanel

    return SheetsPanel


def _physical() -> Maker:
    from designer.gui.physical.view import PhysicalView

    return PhysicalView


def _components() -> Maker:
    from designer.gui.panels.tables import COMPONENTS, FabricTable

    return partial(FabricTable, COMPONENTS)


def _links() -> Maker:
    from designer.gui.panels.tables import LINKS, FabricTable

    return partial(FabricTable, LINKS)


def _matrix() -> Maker:
    from designer.gui.panels.matrix import MatrixView

    return MatrixView


def _failures() -> Maker:
    from designer.gui.panels.failures import FailuresView

    return FailuresView


def _sweep() -> Maker:
    from designer.gui.panels.sweep.view import SweepView

    return SweepView


def _compare() -> Maker:
    from designer.gui.compare.view import CompareView

    return CompareView


PANELS = (
    Panel("palette", "Parts", lambda: PalettePanel, "left"),
    Panel("outline", "Outline", _outline, "left"),
    Panel("results", "Results", _results, "right"),
    Panel("inspector", "Inspector", _inspector, "right"),
    Panel("findings", "Findings", _findings),
    Panel("collectives", "Collectives", _collectives),
    Panel("workloads", "Workloads", _workloads),
    Panel("sheets", "Sheets", _sheets),
)

VIEWS = (
    View(SCHEMATIC, "Schematic", lambda: Canvas),
    View("diagram", "Diagram", _diagram),
    View("physical", "Physical", _physical),
    View("components", "Components", _components),
    View("links", "Links", _links),
    View("matrix", "GPU matrix", _matrix),
    View("failures", "Failures", _failures),
    View("sweep", "Sweep", _sweep),
    View(COMPARE, "Compare", _compare),
)


class Preloader(QTimer):
    """Imports the panels and views in the background, while no solve is under way."""

    def __init__(self, parent: QObject, is_solving: Callable[[], bool]) -> None:
        super().__init__(parent, interval=_PAUSE_MS)
        self._is_solving = is_solving
        self._loading: Future[object] | None = None
        self.jobs = [view.load for view in (*PANELS, *VIEWS)]
        self.timeout.connect(self._take_a_job)
        self.start()

    def _take_a_job(self) -> None:
        if not self.jobs:
            self.stop()
        elif not self._is_solving() and (self._loading is None or self._loading.done()):
            helper_pool().warm_up()
            self._loading = start_in_background(self.jobs.pop(0))

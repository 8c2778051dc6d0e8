"""Every panel, central view and added command of the window.

Each names its code as `module:attribute` under `designer.gui`, imported when it is first shown
or run, so that the window opens without waiting for any of them.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal


@dataclass(frozen=True)
class Panel:
    """A dock. `widget` is called with a Document, once for each open design."""

    id: str
    title: str
    widget: str
    area: Literal["left", "right", "bottom"] = "bottom"
    shown: bool = False
    """Whether it is open on the first run."""


@dataclass(frozen=True)
class View:
    """What fills the middle of the window. `widget` is called with a Document."""

    id: str
    title: str
    widget: str


@dataclass(frozen=True)
class Command:
    """A menu item, which the command palette lists too. `run` is called with the MainWindow."""

    menu: Literal["File", "Edit", "View", "Design", "Analyse", "Help"]
    text: str
    run: str
    shortcut: str = ""
    needs_document: bool = True


PANELS: tuple[Panel, ...] = (
    Panel("palette", "Parts", "panels.palette:PalettePanel", "left", shown=True),
    Panel("outline", "Outline", "panels.outline:OutlinePanel", "left", shown=True),
    Panel("results", "Results", "panels.results:ResultsPanel", "right", shown=True),
    Panel("inspector", "Inspector", "panels.inspector:InspectorPanel", "right", shown=True),
    Panel("findings", "Findings", "panels.findings:FindingsPanel", shown=True),
    Panel("collectives", "Collectives", "panels.collectives:CollectivesPanel", shown=True),
    Panel("workloads", "Workloads", "panels.workload.panel:WorkloadPanel", shown=True),
)

VIEWS: tuple[View, ...] = (
    View("schematic", "Schematic", "canvas.canvas:Canvas"),
    View("physical", "Physical", "physical.view:PhysicalView"),
    View("components", "Components", "panels.tables:ComponentTable"),
    View("links", "Links", "panels.tables:LinkTable"),
    View("matrix", "GPU matrix", "panels.matrix:MatrixView"),
    View("failures", "Failures", "panels.failures:FailuresView"),
    View("sweep", "Sweep", "panels.sweep.view:SweepView"),
)

COMMANDS: tuple[Command, ...] = (
    Command("File", "Import…", "importing.actions:start_import", "Ctrl+I", needs_document=False),
    Command("File", "Export…", "importing.actions:start_export", "Ctrl+E"),
    Command("File", "Write a Report…", "reporting:write_report", "Ctrl+Shift+R"),
    Command("File", "Compare Designs…", "reporting:write_comparison"),
    Command("Analyse", "Compare with a Measured Run…", "dialogs.measured:compare_in_window"),
    Command("Analyse", "Fit a Hall…", "physical.commands:fit_hall"),
    Command("Analyse", "Power Roll-up…", "physical.commands:show_power"),
    Command("Analyse", "Link Power and Cost…", "physical.commands:show_links"),
    Command("Analyse", "Cable Schedule…", "physical.commands:show_cables"),
    Command("Analyse", "Bill of Materials…", "physical.commands:show_bill"),
    Command("Design", "Apply a Price List…", "physical.commands:apply_price_list"),
)

# Called with the MainWindow and a list of paths that are not design files, dropped or opened.
OPEN_FOREIGN_FILES: str | None = "importing.actions:import_files"
# Called with the MainWindow and pasted or dropped text that the canvas has no use for.
OPEN_FOREIGN_TEXT: str | None = "importing.actions:import_text"


def resolve(reference: str) -> Any:
    """Import what a `module:attribute` reference names."""
    module, _, attribute = reference.partition(":")
    return getattr(import_module(f"designer.gui.{module}"), attribute)

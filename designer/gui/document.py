"""An open design: its undo history, figures and what the user is looking at."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from designer.editing.level import EditScope
from designer.fabric.arrays import Floats, Ints
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import REMOVED
from designer.gui.widgets.labels import without_mnemonics
from designer.gui.work.collective_choice import CollectiveChoice
from designer.model.base import Tier
from designer.model.design import Design, Scope
from designer.model.edits import Edit, apply_edit, is_layout_path
from designer.model.errors import InputError
from designer.solver.solution import Solution

Overlay = Literal["family", "bandwidth", "load", "lane_power", "temperature", "cost", "cut", "path"]

UNTITLED = "Untitled"


@dataclass(frozen=True)
class Selection:
    """Full paths of components or block instances, and link ids."""

    components: tuple[str, ...] = ()
    links: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.components or self.links)


@dataclass(frozen=True, eq=False)
class Highlight:
    """Places to point out, as rows of the document's fabric."""

    label: str
    components: Ints
    links: Ints


@dataclass(frozen=True, eq=False)
class LinkLoad:
    """How busy each link of the document's fabric is, from 0 to 1."""

    label: str
    share: Floats | None
    """None if there can be no load, and then the label says why."""


class Document(QObject):
    """The one place where a design changes. Views follow its signals."""

    design_changed = Signal()
    """Any edit, undo or redo."""
    fabric_changed = Signal()
    """Before `design_changed`, unless only the layout changed."""
    file_changed = Signal()
    """The path, the title or whether there is unsaved work."""
    view_changed = Signal()
    selection_changed = Signal()
    figures_changed = Signal()
    """A figure arrived, or all went stale."""
    solved = Signal()
    """All figures and findings of the present design are known."""
    overlay_changed = Signal()
    """The overlay, the link load or the highlight."""
    collective_changed = Signal()
    catalog_changed = Signal()
    """The user saved an entry to their catalog folder."""
    reveal_requested = Signal(str)
    cause_shown = Signal()
    """The user asked to see something on the canvas, which should come to the front."""
    replaced = Signal()
    """An edit changed so much that the canvas should fit it anew."""
    addition_requested = Signal(object)
    """A palette item, for the canvas to put at a free spot."""
    message = Signal(str)
    refused = Signal(object)
    """An error to be shown: an InputError, or a worker's unexpected one."""

    def __init__(
        self, design: Design | None = None, path: Path | None = None, parent: QObject | None = None
    ) -> None:
        super().__init__(parent)
        self.design = design or Design()
        self.fabric = expand(self.design)
        self.path = path
        self.is_file_missing = False
        self.undo_stack = QUndoStack(self)
        self.undo_stack.cleanChanged.connect(self.file_changed)
        self.instance = ""
        """The path of the block instance on show; empty for the top level."""
        self.edits_all_instances = True
        self.selection = Selection()
        self.solution: Solution | None = None
        """The last whole solution, which may be stale."""
        self.previous_solution: Solution | None = None
        self.baseline: Solution | None = None
        self.overlay: Overlay = "family"
        self.overlay_tier: Tier | None = None
        self.link_load: LinkLoad | None = None
        self.highlight: Highlight | None = None
        self.collective = CollectiveChoice()
        self.is_stale = True
        self._fresh: dict[str, Any] = {}

    @property
    def title(self) -> str:
        return self.path.name if self.path else self.design.name or UNTITLED

    @property
    def is_dirty(self) -> bool:
        return self.is_file_missing or not self.undo_stack.isClean()

    def mark_saved(self, path: Path) -> None:
        self.path = path
        self.undo_stack.setClean()
        self.mark_file_missing(False)

    def mark_file_missing(self, is_missing: bool) -> None:
        self.is_file_missing = is_missing
        self.file_changed.emit()

    def apply(self, edit: Edit | Callable[[], Edit | None], merge: str = "") -> bool:
        """Make an edit as one undo step, or show why it cannot be made.

        Pass a function if working the edit out may itself raise InputError. Consecutive edits
        with the same `merge` key, such as nudges, become one step.
        """
        try:
            self.apply_or_raise(edit() if callable(edit) else edit, merge)
        except InputError as error:
            self.refused.emit(error)
            return False
        return True

    def apply_or_raise(self, edit: Edit | None, merge: str = "") -> None:
        """Make an edit, for a caller that shows an InputError in a place of its own."""
        if edit is None or not edit.steps:
            return
        after = apply_edit(self.design, edit)
        if after != self.design:
            layout_only = all(is_layout_path(step.path) for step in edit.steps)
            fabric = None if layout_only else expand(after)
            self.undo_stack.push(_Change(self, edit.label, after, fabric, merge))

    def _set_design(self, design: Design, fabric: Fabric | None) -> None:
        renamed = design.name != self.design.name
        self.design = design
        if fabric is None:
            # A shallow copy keeps the arrays and all that is cached on them.
            self.fabric = copy.copy(self.fabric)
            object.__setattr__(self.fabric, "design", design)
        else:
            self._set_fabric(fabric)
        self.design_changed.emit()
        if renamed:
            self.file_changed.emit()

    def _set_fabric(self, fabric: Fabric) -> None:
        viewed, selected = self.instance, self.selection
        self.fabric, self.is_stale, self._fresh = fabric, True, {}
        self.link_load = self.highlight = None
        while self.instance and not self._is_instance(self.instance):
            self.instance = self.instance.rpartition("/")[0]
        self.selection = Selection(
            tuple(name for name in selected.components if self.exists(name)),
            tuple(link for link in selected.links if len(fabric.find_links(link))),
        )
        self.fabric_changed.emit()
        if self.instance != viewed:
            self.view_changed.emit()
        if self.selection != selected:
            self.selection_changed.emit()
        self.figures_changed.emit()
        self.overlay_changed.emit()

    def _is_instance(self, path: str) -> bool:
        found = self.fabric.netlist.shape.select(path)
        return bool(found and found.inner and found.size == 1 and self.exists(path))

    def exists(self, name: str) -> bool:
        """Say whether a component or a block instance is there, and no patch has removed it."""
        netlist = self.fabric.netlist
        found = netlist.shape.select(name)
        if found is None or found.inner is None:
            return bool(len(self.fabric.find_components(name)))
        return bool((netlist.instances.state[found.instances()] != REMOVED).any())

    @property
    def scope(self) -> Scope:
        """The block that the instance on show is made from."""
        found = self.fabric.netlist.shape.select(self.instance) if self.instance else None
        return found.inner.scope if found and found.inner else None

    @property
    def level(self) -> EditScope:
        """Where edits are made, as the functions of `designer.editing` take it."""
        return EditScope(
            self.fabric, self.instance, bool(self.instance) and not self.edits_all_instances
        )

    def view(self, instance: str) -> None:
        """Show a block instance by its path, or the top level for an empty one."""
        if instance != self.instance and (not instance or self._is_instance(instance)):
            self.instance = instance
            self.select()
            self.view_changed.emit()

    def set_edits_all_instances(self, everywhere: bool) -> None:
        if everywhere != self.edits_all_instances:
            self.edits_all_instances = everywhere
            self.view_changed.emit()

    def select(self, components: Iterable[str] = (), links: Iterable[str] = ()) -> None:
        selection = Selection(tuple(components), tuple(links))
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def reveal(self, name: str) -> None:
        """Ask the canvas to go to a component, block instance or link, and select it."""
        self.reveal_requested.emit(name)

    def figure(self, name: str) -> Any:
        """Return a figure by its name in Solution, or None while it is stale.

        Only a fresh figure's arrays are sure to match the fabric's rows.
        """
        return self._fresh.get(name)

    def set_figure(self, name: str, value: Any) -> None:
        self._fresh[name] = value
        self.figures_changed.emit()

    def set_solution(self, solution: Solution) -> None:
        self.previous_solution, self.solution = self.solution, solution
        self.is_stale, self._fresh = False, dict(vars(solution))
        self.figures_changed.emit()
        self.solved.emit()

    def set_baseline(self, baseline: Solution | None) -> None:
        self.baseline = baseline
        self.figures_changed.emit()

    def pin_baseline(self) -> None:
        """Compare every later figure with the present ones."""
        if self.is_stale:
            self.message.emit("The figures are stale: pin them once they are solved.")
        else:
            self.set_baseline(self.solution)

    def show_overlay(self, overlay: Overlay, tier: Tier | None = None) -> None:
        """Colour the canvas. `tier` picks the cut or the path of one tier over the headline's."""
        self.overlay, self.overlay_tier, self.highlight = overlay, tier, None
        self.overlay_changed.emit()

    def choose_collective(self, **changes: Any) -> None:
        """Change keys of the collective that is plotted, and whose load colours the canvas."""
        choice = replace(self.collective, **changes)
        if choice != self.collective:
            self.collective = choice
            self.collective_changed.emit()

    def set_link_load(self, load: LinkLoad | None) -> None:
        self.link_load = load
        self.overlay_changed.emit()

    def show_places(self, ids: Iterable[str], label: str = "") -> None:
        """Point out components, block instances and links; no ids clears the highlight."""
        components, links = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for place in ids:
            components.append(self.fabric.find_components(place))
            if not len(components[-1]):
                links.append(self.fabric.find_links(place))
        found = Highlight(label, np.concatenate(components), np.concatenate(links))
        self.highlight = found if len(found.components) + len(found.links) else None
        self.overlay_changed.emit()


class _Change(QUndoCommand):
    """The one undo command. It keeps designs, which share what is unchanged, and no fabrics."""

    def __init__(
        self, document: Document, label: str, after: Design, fabric: Fabric | None, merge: str
    ) -> None:
        super().__init__(without_mnemonics(label).replace("\n", " "))
        self._document, self._before, self._after = document, document.design, after
        self._layout_only, self._ready, self._merge = fabric is None, fabric, merge

    def redo(self) -> None:
        ready, self._ready = self._ready, None
        self._go_to(self._after, ready)

    def undo(self) -> None:
        self._go_to(self._before, None)

    def _go_to(self, design: Design, ready: Fabric | None) -> None:
        self._document._set_design(design, None if self._layout_only else ready or expand(design))

    def id(self) -> int:
        return 1 if self._merge else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Change) or other._merge != self._merge:
            return False
        self._after, self._layout_only = other._after, self._layout_only and other._layout_only
        return True

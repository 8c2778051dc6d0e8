"""What the user is looking at: the view in front, the level, the selection and the overlay."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from designer.editing.level import EditScope
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE, REMOVED
from designer.graph.arrays import Ints, concatenate_rows
from designer.gui.work.background import derive, is_large
from designer.gui.work.collective_jobs import CollectiveChoice
from designer.model.base import Tier
from designer.model.block_index import NODE, join_path
from designer.model.design import Scope
from designer.model.finding import Rows

SCHEMATIC = "schematic"
SHEET_TITLES = {
    "bill": "Bill of Materials",
    "power": "Power Roll-up",
    "link_power": "Link Power and Cost",
    "lanes": "Air Lanes and Coolant Loops",
    "cables": "Cable Schedule",
    "field_cables": "Installer's Schedule",
    "hall": "Fit a Hall",
}

_NO_ROWS = Rows()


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
    meaning: str = ""
    """What the legend calls them."""


def _renamer(before: Fabric, after: Fabric) -> Callable[[Sequence[str]], Sequence[str]]:
    """Return what respells ids across a change of recipe, which may move a node to another unit."""
    if before.design.template == after.design.template:
        return list
    from designer.studies.regeneration import renaming_between

    renaming = renaming_between(before, after)
    return lambda ids: [new for old in ids for new in renaming.ids([old])]


def _starts_of(path: str) -> list[str]:
    """Return what comes before each slash of a path."""
    return [path[:place] for place, letter in enumerate(path) if letter == "/"]


def _exists(fabric: Fabric, name: str) -> bool:
    found = fabric.netlist.shape.select(name)
    if found is None or found.inner is None:
        return bool(len(fabric.find_components(name)))
    return bool((fabric.netlist.instances.state[found.instances()] != REMOVED).any())


def _is_instance(fabric: Fabric, path: str) -> bool:
    found = fabric.netlist.shape.select(path)
    return bool(found and found.inner and found.size == 1 and _exists(fabric, path))


def _with_holders(fabric: Fabric, paths: Iterable[str]) -> frozenset[str]:
    starts = {start for path in paths for start in _starts_of(f"{path}/")}
    return frozenset(start for start in starts if _is_instance(fabric, start))


class ViewState(QObject):
    """None of it is saved or undone, and it never names what the fabric lacks."""

    front_changed = Signal()
    level_changed = Signal()
    """The instance on show, what is opened or hidden in it, or where edits are made."""
    selection_changed = Signal()
    overlay_changed = Signal()
    """The overlay or the highlight."""
    collective_changed = Signal()
    sheet_requested = Signal()
    reveal_requested = Signal(str)
    """The id of what the canvas should move to; empty for the whole design."""

    def __init__(self, fabric: Fabric, parent: QObject) -> None:
        super().__init__(parent)
        self.fabric = fabric
        self.front = SCHEMATIC
        """The id of the view that fills the middle of the window."""
        self.instance = ""
        """The path of the block instance on show; empty for the top level."""
        self.opened = _with_holders(fabric, _lone_node(fabric))
        """The instances that are opened in place, with all that hold them."""
        self.edited = ""
        """Where edits are made: `instance`, or the opened block in it that has the selection."""
        self.layers: dict[tuple[str, str], int] = {}
        """How each layer is shown, by its key, unless in full."""
        self.edits_all_instances = True
        self.selection = Selection()
        self.overlay: str = "family"
        self.overlay_tier: Tier | None = None
        self.highlight: Highlight | None = None
        self.collective = CollectiveChoice()
        self.sheet = "bill"
        """Which of SHEET_TITLES the Sheets panel shows."""

    @contextmanager
    def following(self, fabric: Fabric) -> Iterator[None]:
        """Follow things into a new fabric, or let go of them, on entry; signal changes on exit."""
        viewed, selected, edited = self.instance, self.selection, self.edited
        larger = max(self.fabric, fabric, key=is_large)
        self.instance, self.selection, self.opened = derive(larger, self._found_in, fabric)
        self.fabric, self.highlight = fabric, None
        self.edited = self._holder_of(
            self.selection if self.selection else Selection((f"{edited}/",))
        )
        yield
        if (self.instance, self.edited) != (viewed, edited):
            self.level_changed.emit()
        if self.selection != selected:
            self.selection_changed.emit()
        self.overlay_changed.emit()

    def _found_in(self, fabric: Fabric) -> tuple[str, Selection, frozenset[str]]:
        """Return what another fabric has of the instance, the selection and the opened blocks."""
        names = _renamer(self.fabric, fabric)
        instance = next(iter(names([self.instance])), "") if self.instance else ""
        while instance and not _is_instance(fabric, instance):
            instance = instance.rpartition("/")[0]
        selection = Selection(
            tuple(name for name in names(self.selection.components) if _exists(fabric, name)),
            tuple(link for link in names(self.selection.links) if len(fabric.find_links(link))),
        )
        return instance, selection, _with_holders(fabric, names(sorted(self.opened)))

    def _holder_of(self, selection: Selection) -> str:
        """Return the innermost opened block round all of a selection; else the level."""
        ids = (*selection.components, *selection.links)
        for path in reversed(_starts_of(ids[0]) if self.opened else ()):
            is_round = path in self.opened and path.startswith(join_path(self.instance, ""))
            is_round = is_round and all(own.startswith(f"{path}/") for own in ids)
            if is_round and all(f"--{path}/" in own for own in selection.links if "--" in own):
                return path
        return self.instance

    def exists(self, name: str) -> bool:
        """Say whether a component or a block instance is there, and no patch has removed it."""
        return _exists(self.fabric, name)

    @property
    def scope(self) -> Scope:
        """The block that the edited instance is made from."""
        found = self.fabric.netlist.shape.select(self.edited) if self.edited else None
        return found.inner.scope if found and found.inner else None

    @property
    def level(self) -> EditScope:
        """Where edits are made, as the functions of `designer.editing` take it."""
        return self.level_in(self.edited)

    def level_in(self, instance: str) -> EditScope:
        return EditScope(self.fabric, instance, bool(instance) and not self.edits_all_instances)

    def show_sheet(self, sheet: str) -> None:
        self.sheet = sheet
        self.sheet_requested.emit()

    def enter(self, instance: str) -> None:
        """Show a block instance by its path, or the top level for an empty one."""
        if instance != self.instance and (not instance or _is_instance(self.fabric, instance)):
            self.instance = self.edited = instance
            self.select()
            self.level_changed.emit()

    def set_opened(self, paths: Iterable[str]) -> None:
        """Open these instances in place, and no others but those that hold them."""
        opened = _with_holders(self.fabric, paths)
        if opened != self.opened:
            self.opened = opened
            self.edited = self._holder_of(self.selection or Selection((f"{self.edited}/",)))
            self.level_changed.emit()

    def edit_in(self, instance: str) -> None:
        """Make edits in the level or in an opened block, letting go of a selection elsewhere."""
        if instance != self.edited:
            self.edited = instance
            self.select()
            self.level_changed.emit()

    def set_layers(self, layers: dict[tuple[str, str], int]) -> None:
        self.layers = {key: state for key, state in layers.items() if state}
        self.level_changed.emit()

    def set_edits_all_instances(self, everywhere: bool) -> None:
        if everywhere != self.edits_all_instances:
            self.edits_all_instances = everywhere
            self.level_changed.emit()

    def select(self, components: Iterable[str] = (), links: Iterable[str] = ()) -> None:
        selection = Selection(tuple(components), tuple(links))
        if selection != self.selection:
            self.selection, before = selection, self.edited
            self.edited = self._holder_of(selection) if selection else before
            if self.edited != before:
                self.level_changed.emit()
            self.selection_changed.emit()

    def bring_forward(self, view_id: str = SCHEMATIC) -> None:
        if view_id != self.front:
            self.front = view_id
            self.front_changed.emit()

    def reveal(self, name: str) -> None:
        """Have the canvas go to a component, block instance or link, and select it."""
        self.bring_forward()
        self.reveal_requested.emit(name)

    def reveal_all(self) -> None:
        """Have the canvas fit the top level, after an edit that replaced most of it."""
        self.enter("")
        self.reveal("")

    def show_overlay(self, overlay: str, tier: Tier | None = None) -> None:
        """Colour the canvas. `tier` picks the cut or the path of one tier over the headline's."""
        self.overlay, self.overlay_tier, self.highlight = overlay, tier, None
        self.overlay_changed.emit()

    def choose_collective(self, **changes: Any) -> None:
        """Change keys of the collective that is plotted, and whose load colours the canvas."""
        choice = replace(self.collective, **changes)
        if choice != self.collective:
            self.collective = choice
            self.collective_changed.emit()

    def show_places(self, ids: Iterable[str], label: str = "", more: Rows = _NO_ROWS) -> None:
        """Point out components, block instances and links; no ids clears the highlight."""
        self.point_out(Highlight(label, *derive(self.fabric, _rows_of, self.fabric, ids, more)))

    def point_out(self, places: Highlight) -> None:
        self.highlight = places if len(places.components) + len(places.links) else None
        self.overlay_changed.emit()


def _rows_of(fabric: Fabric, ids: Iterable[str], more: Rows) -> tuple[Ints, Ints]:
    """Return the components and the links at some places."""
    parts = {place: fabric.find_components(place) for place in ids}
    links = (fabric.find_links(place) for place, rows in parts.items() if not len(rows))
    is_named = np.isin(np.arange(len(fabric.netlist.instances.parent)), more.instances)
    held = np.flatnonzero(fabric.enclosing(is_named)[fabric.components.instance] != NONE)
    components = concatenate_rows([*parts.values(), held, np.array(more.components, np.int64)])
    return components, concatenate_rows([*links, np.array(more.links, np.int64)])


def _lone_node(fabric: Fabric) -> list[str]:
    """A cluster of one node and nothing else starts opened, since one box shows nothing."""
    declared = [(own.id, own.count) for own in fabric.design.components]
    return [f"{NODE}[0]"] if declared == [(NODE, 1)] else []

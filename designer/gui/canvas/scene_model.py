"""The level on show, kept in step with the Document: its scene, its colours, what is selected."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from designer.drawing.badges import Badges, badges_of
from designer.drawing.layers import link_states
from designer.drawing.level import LevelGraph
from designer.drawing.opening import OpenScene, Pane, open_scene
from designer.drawing.overlays import Colouring, colouring, pointing_at, result_shown_by
from designer.drawing.painting import Painting
from designer.drawing.palette import Palette
from designer.drawing.scene import Scene
from designer.editing.level import EditScope, Made
from designer.graph.arrays import Floats, Ints, concatenate_rows
from designer.gui.canvas import layout_edits
from designer.gui.document import Document
from designer.gui.state.view_state import Selection
from designer.gui.theme import current_theme, themes
from designer.gui.work.background import derive, is_large, is_waiting
from designer.model.edits import Edit, KeyPath, Step, apply_edit
from designer.model.errors import InputError

Rows = Iterable[int] | Ints
Make = Callable[[EditScope], Edit | Made]

# Links go along with their boxes anyway, and naming very many of them is slow.
_MAX_LINKS_BESIDE_BOXES = 2000


@dataclass(frozen=True)
class Picked:
    """Rows of the level's boxes and wires, and of its layout's notes and frames."""

    boxes: tuple[int, ...] = ()
    wires: tuple[int, ...] = ()
    notes: tuple[int, ...] = ()
    frames: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __or__(self, other: "Picked") -> "Picked":
        return Picked(*(tuple(dict.fromkeys(a + b)) for a, b in self._beside(other)))

    def __sub__(self, other: "Picked") -> "Picked":
        pairs = ((a, set(b)) for a, b in self._beside(other))
        return Picked(*(tuple(row for row in a if row not in b) for a, b in pairs))

    def bounds_in(self, scene: Scene) -> Floats:
        boxes, notes = scene.box_bounds[list(self.boxes)], scene.note_rows[list(self.notes)]
        return np.vstack([boxes, notes, scene.frame_rows[list(self.frames)]])

    def _beside(self, other: "Picked") -> Iterable[tuple[tuple[int, ...], tuple[int, ...]]]:
        return zip(vars(self).values(), vars(other).values(), strict=True)


class SceneModel(QObject):
    """Works everything out when it is first asked for, so a hidden canvas costs nothing.

    During background work it keeps to the scene and the colours that it has.
    """

    changed = Signal()
    """Anything that is painted."""
    scene_changed = Signal()

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.pivot = 0
        """The box whose links the keyboard is stepping through."""
        self._scene: OpenScene | None = None
        self._scene_for: object = None
        self._painting: Painting | None = None
        self._needs_colours = False
        self._painted_result: object = None
        self._picked = Picked()
        self._picked_for: tuple[Selection, object] | None = None
        self._badges_for: tuple[object, object, Badges] | None = None
        self._bounds_for: tuple[Picked, Scene, Floats] | None = None
        document.design_changed.connect(self._follow_design)
        document.view.level_changed.connect(self._follow_design)
        document.view.selection_changed.connect(self.changed)
        document.results.changed.connect(self._follow_results)
        document.view.overlay_changed.connect(self._recolour)
        document.results.load_changed.connect(self._recolour)
        themes().changed.connect(self._recolour)

    @property
    def scene(self) -> OpenScene:
        scene = self._scene
        if scene is None or not (self._scene_wanted == self._scene_for or is_waiting()):
            self._scene = derive(self.document.fabric, self._lay_out)
            self._scene_for = self._scene_wanted
            if scene and _annotation_counts(scene) != _annotation_counts(self._scene):
                self._picked = replace(self._picked, notes=(), frames=())
            return self._scene
        return scene

    @property
    def _scene_wanted(self) -> object:
        view = self.document.view
        return self.document.fabric, view.instance, view.opened, view.layers

    def _lay_out(self) -> OpenScene:
        fabric, view = self.document.fabric, self.document.view
        states = link_states(fabric, view.layers)
        return open_scene(fabric, view.instance, view.opened, states, self._scene)

    @property
    def is_behind(self) -> bool:
        """Whether `painting` or `picked` is out of date, and cannot be had at once."""
        picked_for = self.document.view.selection, self._scene and self._scene.level.wires
        is_current = (self._scene_wanted, picked_for) == (self._scene_for, self._picked_for)
        is_current = is_current and self._is_coloured
        return not is_current and (is_waiting() or is_large(self.document.fabric))

    @property
    def _is_coloured(self) -> bool:
        painting = self._painting
        return painting is not None and painting.scene is self._scene and not self._needs_colours

    @property
    def level(self) -> LevelGraph:
        return self.scene.level

    @property
    def pane(self) -> Pane:
        """The level or the opened block that edits are made in."""
        return self.scene.pane_named(self.document.view.edited)

    def edit_at(self, point: Floats) -> Pane:
        """Make edits in whichever block is opened at a point."""
        self.document.view.edit_in(self.scene.panes[self.scene.opened_at(point)].path)
        return self.pane

    @property
    def palette(self) -> Palette:
        return current_theme()

    @property
    def painting(self) -> Painting:
        scene = self.scene
        if self._painting is None or not (self._is_coloured or is_waiting()):
            self._painting = derive(scene.level.fabric, self._colour, scene, self.palette)
            self._painted_result, self._needs_colours = self.overlaid_result(), False
        return self._painting

    def _colour(self, scene: OpenScene, palette: Palette) -> Painting:
        colours = self._colouring(palette)
        colours = scene.visibility.dimming(colours) if scene.visibility else colours
        painting = Painting(scene, palette, colours, self._badges())
        if is_large(scene.level.fabric):
            painting.prepare()
        return painting

    @property
    def picked(self) -> Picked:
        """The Document's selection as rows of this level, with any notes and frames."""
        selection, level = self.document.view.selection, self.level
        if self._picked_for != (selection, level.wires):
            found = map(level.box_with_id, selection.components)
            links = map(level.fabric.find_links, selection.links)
            rows = derive(level.fabric, list, links) if selection.links else []
            wires = level.wires_showing(concatenate_rows(rows))
            is_same = self._picked_for and self._picked_for[0] == selection
            kept = self._picked if is_same else Picked()
            boxes = tuple(box for box in found if box is not None)
            self._picked = replace(kept, boxes=boxes, wires=tuple(wires.tolist()))
            self._picked_for = selection, level.wires
        return self._picked

    def pick(self, picked: Picked) -> None:
        level = self.level
        picked, selection = derive(level.fabric, _named, level, picked)
        if picked and not selection:
            key, rows = ("notes", picked.notes) if picked.notes else ("frames", picked.frames)
            self.document.view.edit_in(self.scene.source_of(key, rows[0])[0].path)
        self._picked, self._picked_for = picked, (selection, level.wires)
        self.document.view.select(selection.components, selection.links)
        # The same object makes the comparison in `picked` instant, however much is selected.
        self._picked_for = self.document.view.selection, level.wires
        self.changed.emit()

    @property
    def picked_bounds(self) -> Floats:
        """`bounds_of` the selection, which every frame of a pan asks for."""
        picked, scene, known = self.picked, self.scene, self._bounds_for
        if known is None or known[0] is not picked or known[1] is not scene:
            known = self._bounds_for = picked, scene, self.bounds_of(picked)
        return known[2]

    def bounds_of(self, picked: Picked) -> Floats:
        """Return left, top, right and bottom of each box, then note, then frame."""
        return picked.bounds_in(self.scene)

    def picked_in_pane(self) -> Picked:
        """Return the selected boxes, notes and frames as rows of the edited block's own drawing."""
        picked, pane = self.picked, self.pane
        notes, frames = (
            [self.scene.source_of(key, row) for row in getattr(picked, key)]
            for key in ("notes", "frames")
        )
        is_here = np.isin(picked.boxes, pane.boxes).all()
        if not is_here or any(own is not pane for own, _ in notes + frames):
            raise InputError("the selection is in more than one block.", "Select within one.")
        boxes = tuple(np.searchsorted(pane.boxes, picked.boxes).tolist())
        return Picked(boxes, (), tuple(n for _, n in notes), tuple(n for _, n in frames))

    def layout_path(self, *keys: str | int) -> KeyPath:
        """Return a path into the edited block's layout."""
        return layout_edits.layout_path(self.pane, *keys)

    def annotation_path(self, key: str, row: int) -> KeyPath:
        """Return where one of the scene's `notes` or `frames` is written."""
        pane, own_row = self.scene.source_of(key, row)
        return layout_edits.layout_path(pane, key, own_row)

    def pane_round(self, boxes: Sequence[int]) -> Pane:
        """Return the innermost pane that holds some boxes; for none, the edited one."""
        if not boxes:
            return self.pane
        holders = self.level.common_holder(np.full(len(boxes), boxes[0]), np.array(boxes))
        return self.scene.panes[int(holders.min())]

    def edited_level(self, steps: tuple[Step, ...] = (), around: Sequence[int] = ()) -> EditScope:
        """Return where edits are made, after some steps that change only the layout."""
        level = self.document.view.level_in(self.pane_round(around).path)
        if not steps:
            return level
        design = apply_edit(self.document.design, Edit("", steps))
        return replace(level, fabric=level.fabric.with_layout_of(design))

    def edit(self, make: Make, around: Sequence[int] = ()) -> bool:
        """Make an edit as `edit_or_raise` does, or have the window say why it cannot be made."""
        with self.document.notices.refusing():
            self.edit_or_raise(make, around=around)
            return True
        return False

    def edit_or_raise(self, make: Make, pinning: Rows = (), around: Sequence[int] = ()) -> None:
        """Make an edit as one undo step, in the block `around` some boxes, and select what it made.

        The same step saves the automatic positions, so that nothing jumps when the graph changes.
        """
        pins = layout_edits.placing(self.scene, pinning, pinned=self.pane_round(around))
        result = derive(self.document.fabric, lambda: make(self.edited_level(pins, around)))
        edit, made = (result.edit, result.ids) if isinstance(result, Made) else (result, ())
        if edit.steps:
            self.document.apply_or_raise(Edit(edit.label, pins + edit.steps))
        if isinstance(result, Made) and result.remark:
            self.document.notices.tell(result.remark)
        if made:
            is_box = self.document.fabric.netlist.shape.select(made[0]) is not None
            self.document.view.select(made if is_box else (), () if is_box else made)

    def placing(self, boxes: Rows = (), centres: Floats | None = None) -> tuple[Step, ...]:
        """Return the steps that save where some boxes go, and the rest if they could move."""
        return layout_edits.placing(self.scene, boxes, centres, self.pane)

    def move(self, label: str, picked: Picked, shifts: Floats, merge: str = "") -> None:
        """Move boxes, notes and frames, by one shift or by one each in the order of `bounds_of`."""
        shifts = np.broadcast_to(shifts, (len(self.bounds_of(picked)), 2))
        if shifts.any():
            moved = picked.boxes, picked.notes, picked.frames
            self.document.apply(Edit(label, layout_edits.moving(self.scene, *moved, shifts)), merge)

    def overlaid_result(self) -> object:
        document = self.document
        if document.view.overlay == "load":
            return document.results.link_load
        return document.results.fresh(result_shown_by(document.view.overlay))

    def _colouring(self, palette: Palette) -> Colouring:
        document, level = self.document, self.level
        if (places := document.view.highlight) is not None:
            return pointing_at(
                level, palette, places.label, places.components, places.links, places.meaning
            )
        results = {result_shown_by(document.view.overlay): self.overlaid_result()}
        return colouring(level, palette, document.view.overlay, results, document.view.overlay_tier)

    def _badges(self) -> Badges:
        findings = self.document.results.fresh("findings")
        wires = self.level.wires
        known = self._badges_for
        if known is None or known[0] is not findings or known[1] is not wires:
            known = self._badges_for = findings, wires, badges_of(self.level, findings or ())
        return known[2]

    def _follow_design(self) -> None:
        self.scene_changed.emit()
        self.changed.emit()

    def _follow_results(self) -> None:
        painted = self._painting
        if painted is None or self._scene_wanted != self._scene_for or not self._is_coloured:
            return  # It is painted afresh anyway.
        if self.overlaid_result() is not self._painted_result or self._has_new_badges(painted):
            self._recolour()

    def _has_new_badges(self, painted: Painting) -> bool:
        if not is_large(self.document.fabric):
            return self._badges() != painted.badges
        known = self._badges_for
        return known is None or known[0] is not self.document.results.fresh("findings")

    def _recolour(self) -> None:
        self._needs_colours = True
        self.changed.emit()


def _named(level: LevelGraph, picked: Picked) -> tuple[Picked, Selection]:
    """Return what is kept of some rows, and their ids."""
    links = level.links_in(list(picked.wires))
    if picked.boxes and len(links) > _MAX_LINKS_BESIDE_BOXES:
        picked, links = replace(picked, wires=()), links[:0]
    link_ids = tuple(map(level.fabric.link_id, links.tolist()))
    return picked, Selection(tuple(map(level.box_id, picked.boxes)), link_ids)


def _annotation_counts(scene: OpenScene) -> tuple[object, ...]:
    return scene.level.path, scene.opened, len(scene.layout.notes), len(scene.layout.frames)

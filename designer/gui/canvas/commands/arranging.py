"""Lining boxes up, laying them out afresh, and notes and frames."""

import numpy as np

from designer.drawing.annotations import FRAME_TITLE_HEIGHT
from designer.drawing.arranging.aligning import aligned, distributed, on_grid
from designer.drawing.arranging.automatic import arrange
from designer.drawing.scene import bounds_round, grown
from designer.fabric.arrays import Floats
from designer.gui.canvas.floating.prompt import Prompt
from designer.gui.canvas.picking import with_frame_contents
from designer.gui.canvas.scene_model import Picked, SceneModel
from designer.gui.canvas.surface import Surface
from designer.model.edits import Drop, Edit, Extend, Put, Step
from designer.model.layout import Frame, Note

_NOTE_CAPTION = "Note. Shift+Enter starts a new line."


def align(surface: Surface, edge: str) -> None:
    stage = surface.stage
    stage.move("Align", stage.picked, aligned(stage.picked_bounds, edge))


def distribute(surface: Surface, axis: int) -> None:
    stage = surface.stage
    stage.move("Distribute", stage.picked, distributed(stage.picked_bounds, axis))


def snap_to_grid(surface: Surface) -> None:
    stage, boxes = surface.stage, Picked(surface.stage.picked.boxes)
    centres = stage.scene.centres[list(boxes.boxes)]
    stage.move("Snap to grid", boxes, on_grid(centres) - centres)


def nudge(surface: Surface, shift: Floats) -> None:
    """Move the selection a little. A run of nudges of one selection is one undo step."""
    stage = surface.stage
    moved = with_frame_contents(stage.scene, stage.picked)
    surface.hold_still()
    stage.move("Nudge", moved, shift, merge=f"nudge {hash(stage.picked)}")


def afresh(stage: SceneModel) -> tuple[Step, ...]:
    """Return the steps that forget a level's positions, and its frames, which would not fit."""
    return Put(stage.layout_path("positions"), {}), Put(stage.layout_path("frames"), ())


def tidy(surface: Surface) -> None:
    surface.document.apply(Edit("Lay out automatically", afresh(surface.stage)))
    surface.fit()


def tidy_selection(surface: Surface) -> None:
    """Lay the selected boxes out by the links among them, about their present middle."""
    stage, scene = surface.stage, surface.stage.scene
    boxes = sorted(stage.picked.boxes)
    centres = arrange(scene.graph.among(np.isin(np.arange(scene.level.size), boxes)))
    shifts = centres - scene.centres[boxes]
    stage.move("Lay out selection", Picked(tuple(boxes)), shifts - on_grid(shifts.mean(axis=0)))


def add_note(surface: Surface, at: Floats) -> None:
    stage, (x, y) = surface.stage, on_grid(at).tolist()

    def accept(text: str) -> None:
        if text.strip():
            step = Extend(stage.layout_path("notes"), (Note(text=text, x=x, y=y),))
            stage.document.apply_or_raise(Edit("Add note", (step,)))

    surface.hold_still()
    Prompt(surface, surface.camera.to_view(at), _NOTE_CAPTION, "", accept, lines=True)


def add_frame(surface: Surface, at: Floats) -> None:
    """Put a frame round the selection, or an empty one at a point."""
    stage = surface.stage
    rows = stage.picked_bounds
    left, top, right, bottom = (
        grown(bounds_round(rows), 16) if len(rows) else grown((*at, *at), 120)
    )
    top -= FRAME_TITLE_HEIGHT - 8
    area = {"x": left, "y": top, "width": right - left, "height": bottom - top}

    def accept(text: str) -> None:
        frame = Frame(label=text, **{key: round(float(value), 1) for key, value in area.items()})
        steps = (*stage.placing(), Extend(stage.layout_path("frames"), (frame,)))
        stage.document.apply_or_raise(Edit("Add frame", steps))

    surface.hold_still()
    corner = surface.camera.to_view(np.array([(left + right) / 2, top]))
    Prompt(surface, corner, "Label of the frame", "", accept)


def edit_annotation(surface: Surface) -> None:
    """Edit the selected note's text or frame's label. An emptied note is deleted."""
    stage, picked = surface.stage, surface.stage.picked
    layout, is_note = stage.scene.layout, bool(picked.notes)
    path = stage.layout_path(
        *(("notes", picked.notes[0]) if is_note else ("frames", picked.frames[0]))
    )
    text = layout.notes[picked.notes[0]].text if is_note else layout.frames[picked.frames[0]].label

    def accept(new: str) -> None:
        step: Step = Put((*path, "text" if is_note else "label"), new)
        step = Drop(path) if is_note and not new.strip() else step
        stage.document.apply_or_raise(Edit("Edit note" if is_note else "Label frame", (step,)))

    left, top, right, _ = stage.bounds_of(picked)[0].tolist()
    place = surface.camera.to_view(np.array([(left + right) / 2, top + 14]))
    Prompt(
        surface, place, _NOTE_CAPTION if is_note else "Label of the frame", text, accept, is_note
    )

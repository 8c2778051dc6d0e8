"""Copy, paste, duplicate and arrays. The clipboard holds a small design file, as text."""

import numpy as np
from PySide6.QtWidgets import QApplication

from designer.drawing.arranging.graph import GAP_X, GAP_Y
from designer.drawing.arranging.placing import clear_spot, on_grid
from designer.drawing.scene import Scene, bounds_round, overlapping, scene_of
from designer.editing import clipboard
from designer.editing.level import EditScope, Made
from designer.fabric.expand import expand
from designer.graph.arrays import Floats
from designer.gui.canvas.commands.changing import delete_selection, picked_ids, prompt
from designer.gui.canvas.floating.card import whole_number
from designer.gui.canvas.scene_model import SceneModel
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.work.background import derive
from designer.model.design import Design
from designer.model.edits import Edit, Extend
from designer.model.errors import InputError
from designer.model.storage import design_from_text, design_to_text

_MAX_COPIES = 1024
_COPIES_IN_A_ROW = 8


def copy(viewport: SchematicViewport) -> None:
    QApplication.clipboard().setText(design_to_text(_piece(viewport.model)))


def cut(viewport: SchematicViewport) -> None:
    copy(viewport)
    delete_selection(viewport)


def paste(viewport: SchematicViewport, at: Floats | None) -> str | None:
    """Paste a design about a point of the scene. Return the clipboard's text if it is none."""
    text = QApplication.clipboard().text()
    try:
        piece = design_from_text(text)
    except InputError:
        return text
    scene, piece = derive(viewport.document.fabric, _with_positions, piece)
    pane = viewport.model.pane if at is None else viewport.model.edit_at(at)
    at = pane.local(viewport.camera.to_scene(viewport.rect().center()) if at is None else at)
    offset = on_grid(at - np.reshape(scene.bounds, (2, 2)).mean(axis=0))
    if scene.level.size:
        here = pane.drawing
        spots = clear_spot(scene.centres + offset, scene.sizes, here.centres, here.sizes)
        offset = spots[0] - scene.centres[0]
    _place(viewport, "Paste", piece, offset[None], np.empty((0, 4)))
    return None


def duplicate(viewport: SchematicViewport, copies: int = 1) -> None:
    """Add copies of the selection in free spots: across if it is narrow, else down."""
    model, scene = viewport.model, viewport.model.pane.drawing
    left, top, right, bottom = bounds_round(model.picked_in_pane().bounds_in(scene))
    step = np.array([right - left + GAP_X, bottom - top + GAP_Y])
    across = max(_COPIES_IN_A_ROW, int(np.sqrt(copies))) if step[0] < 4 * step[1] else 1
    offsets: list[Floats] = []
    place = 0
    while len(offsets) < copies:
        place += 1
        offset = np.array(divmod(place, across)[::-1]) * step
        dx, dy = offset.tolist()
        if not overlapping(scene.box_bounds, (left + dx, top + dy, right + dx, bottom + dy)).any():
            offsets.append(offset)
    label = "Duplicate" if copies == 1 else f"Add {copies} copies"
    _place(viewport, label, _piece(model), np.array(offsets), model.picked_bounds)


def array(viewport: SchematicViewport) -> None:
    def accept(text: str) -> None:
        duplicate(viewport, whole_number(text, _MAX_COPIES))

    prompt(viewport, "How many more copies?", "7", accept)


def _piece(model: SceneModel) -> Design:
    picked, layout = model.picked_in_pane(), model.pane.drawing.layout
    level = model.edited_level(model.placing(model.picked.boxes))
    ids = picked_ids(model)
    piece = derive(level.fabric, clipboard.copy, level, ids) if picked.boxes else Design()
    annotations = {
        "notes": tuple(layout.notes[row] for row in picked.notes),
        "frames": tuple(layout.frames[row] for row in picked.frames),
    }
    return piece.model_copy(update={"layout": piece.layout.model_copy(update=annotations)})


def _with_positions(piece: Design) -> tuple[Scene, Design]:
    scene = scene_of(expand(piece))
    positions = dict(zip(scene.level.boxes.names, map(tuple, scene.centres.tolist()), strict=True))
    layout = piece.layout.model_copy(update={"positions": positions})
    return scene, piece.model_copy(update={"layout": layout})


def _place(
    viewport: SchematicViewport, label: str, piece: Design, offsets: Floats, originals: Floats
) -> None:
    """Add a piece once for each offset, and show the copies with their originals."""
    model, shifts = viewport.model, [(dx, dy) for dx, dy in offsets.tolist()]

    def make(level: EditScope) -> Made:
        made = clipboard.paste(level, piece, shifts)
        steps = made.edit.steps
        for key in ("notes", "frames"):
            moved = tuple(
                item.model_copy(update={"x": item.x + dx, "y": item.y + dy})
                for dx, dy in shifts
                for item in getattr(piece.layout, key)
            )
            steps += (Extend(model.layout_path(key), moved),) if moved else ()
        return Made(Edit(label, steps), made.ids)

    viewport.hold_still()
    if model.edit(make):
        viewport.bring_into_view(np.vstack([originals, model.picked_bounds]))

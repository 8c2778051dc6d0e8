"""What is under the pointer, or inside a rubber band."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from designer.drawing.annotations import FRAME_TITLE_HEIGHT, frame_bounds, note_bounds
from designer.drawing.scene import Scene, grown, mark_enclosed, overlapping
from designer.drawing.shapes import Bounds
from designer.drawing.wires.curves import NORMALS, points_along
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats
from designer.gui.canvas.scene_model import Picked, SceneModel

# In screen pixels.
HANDLE_RADIUS, HANDLE_DISTANCE, HOVER_MARGIN, LINE_TOLERANCE = 6.0, 9.0, 18.0, 5.0
MIN_HANDLE_ZOOM = 0.25


@dataclass(frozen=True, eq=False)
class Grip:
    """A small handle: to draw a link from a box, to move a link's end, or to resize."""

    action: Literal["link", "reconnect", "resize"]
    at: Floats
    box: int = NONE


def grips(model: SceneModel, hovered: int | None, zoom: float) -> list[Grip]:
    """Return the handles on show: the selection's, then those of the box under the pointer."""
    scene, picked, found = model.scene, model.picked, []
    if zoom < MIN_HANDLE_ZOOM:
        return []
    links = model.document.view.selection.links
    if len(picked.wires) == len(links) == 1 and not picked.boxes:
        found += _end_grips(scene, picked.wires[0])
    if len(picked.boxes) + len(picked.frames) == 1 and not picked.notes:
        found.append(Grip("resize", model.bounds_of(picked)[0, 2:] + 3 / zoom))
    if hovered is not None:
        reach = scene.sizes[hovered] / 2 + HANDLE_DISTANCE / zoom
        found += [Grip("link", at, hovered) for at in scene.centres[hovered] + NORMALS * reach]
    return found


def _end_grips(scene: Scene, wire: int) -> list[Grip]:
    ends = [int(scene.level.wires.a[wire]), int(scene.level.wires.b[wire])]
    points = scene.routes.curves[scene.routes.wire_lines[wire, 0], ::3]
    if scene.routes.is_on_bus[wire]:
        points = scene.direct_lines(np.array([wire]))[0]
    return [Grip("reconnect", at, box) for at, box in zip(points, ends, strict=True) if box != NONE]


def grip_at(model: SceneModel, point: Floats, zoom: float) -> Grip | None:
    hovered = model.scene.box_at(point, HOVER_MARGIN / zoom)
    shown = grips(model, hovered, zoom)
    return next((g for g in shown if np.hypot(*g.at - point) * zoom <= HANDLE_RADIUS + 2), None)


def item_at(scene: Scene, point: Floats, zoom: float) -> Picked:
    """Return the top thing at a point: a note, a box, the wires along a line, or a frame."""
    spot, tolerance = grown((*point, *point), 0), LINE_TOLERANCE / zoom
    notes = np.flatnonzero(overlapping(_note_rows(scene), spot))
    if len(notes):
        return Picked(notes=(int(notes[-1]),))
    if (box := scene.box_at(point)) is not None:
        return Picked(boxes=(box,))
    if (line := scene.line_at(point, tolerance, zoom)) is not None:
        return Picked(wires=tuple(scene.routes.wires_along(line).tolist()))
    # A frame is held by its title or its edge, so that a rubber band can start inside it.
    frames = _frame_rows(scene)
    inner = frames + np.array([tolerance, FRAME_TITLE_HEIGHT, -tolerance, -tolerance])
    held = np.flatnonzero(overlapping(frames, grown(spot, tolerance)) & ~overlapping(inner, spot))
    return Picked(frames=tuple(held[-1:].tolist()))


def items_in(scene: Scene, area: Bounds) -> Picked:
    """Return the boxes that an area touches, and the wires between them; or, if it touches no
    box, the wires that cross it. Notes and frames must lie wholly inside."""
    is_caught, wires, routes = overlapping(scene.box_bounds, area), scene.level.wires, scene.routes
    if is_caught.any():
        caught = is_caught[wires.a] & is_caught[wires.b] & (wires.b != NONE)
    else:
        near = np.flatnonzero(overlapping(routes.bounds, area))[:5000]
        points = points_along(routes.curves[near], np.linspace(0, 1, 65))
        pieces = np.stack([points[:, :-1], points[:, 1:]], axis=2).reshape(-1, 2, 2)
        crosses = overlapping(np.hstack([pieces.min(axis=1), pieces.max(axis=1)]), area)
        caught = np.isin(routes.wire_lines, near[crosses.reshape(-1, 64).any(axis=1)]).any(axis=1)
    enclosed = (mark_enclosed(rows, area) for rows in (_note_rows(scene), _frame_rows(scene)))
    marks = (is_caught, caught, *enclosed)
    return Picked(*(tuple(np.flatnonzero(mark).tolist()) for mark in marks))


def with_frame_contents(scene: Scene, picked: Picked) -> Picked:
    """Add all that lies inside the picked frames, which moves with them."""
    for frame in picked.frames:
        area = frame_bounds(scene.layout.frames[frame])
        boxes, notes, frames = (
            tuple(np.flatnonzero(mark_enclosed(rows, area)).tolist())
            for rows in (scene.box_bounds, _note_rows(scene), _frame_rows(scene))
        )
        picked |= Picked(boxes, (), notes, frames)
    return picked


def _note_rows(scene: Scene) -> Floats:
    return np.array([note_bounds(note) for note in scene.layout.notes], float).reshape(-1, 4)


def _frame_rows(scene: Scene) -> Floats:
    return np.array([frame_bounds(frame) for frame in scene.layout.frames], float).reshape(-1, 4)

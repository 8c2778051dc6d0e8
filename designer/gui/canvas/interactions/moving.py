"""Moving and resizing. A box that is dropped on another is linked to it, and stays where it was."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtGui import QPainter

from designer.drawing.annotations import frame_label_shapes, frame_shapes, note_shapes
from designer.drawing.arranging.placing import on_grid, snap_centre
from designer.drawing.opened_blocks import title_shapes
from designer.drawing.scene import overlapping
from designer.drawing.shapes import Bounds, Shape, Strokes
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats
from designer.gui.canvas import marks
from designer.gui.canvas.interaction import Interaction, Modifiers
from designer.gui.canvas.interactions.linking import DrawLink
from designer.gui.canvas.picking import with_frame_contents
from designer.gui.canvas.scene_model import Picked
from designer.gui.canvas.viewport import PixmapCache, SchematicViewport
from designer.gui.widgets.viewport import Camera
from designer.model.edits import Edit, Put

_GUIDE_TOLERANCE_PX = 6.0
_MAX_STRETCHED_WIRES, _MAX_WIDE_WIRES = 500, 24
_MIN_SIZE = np.array([48.0, 24.0])


class Move(Interaction):
    """What stays and what moves are each painted once; a frame draws only the wires between."""

    changes_scenery = True

    def __init__(
        self, viewport: SchematicViewport, start: Floats, held: Picked, snaps: bool
    ) -> None:
        self._viewport, self._start, self._snaps = viewport, start, snaps
        model, scene = viewport.model, viewport.model.scene
        self._moved = with_frame_contents(scene, model.picked)
        self._held_box = next(iter(held.boxes), None)
        bounds = model.bounds_of(held)[0]
        self._anchor = (bounds[:2] + bounds[2:]) / 2 if held.boxes else bounds[:2]
        self._shift = np.zeros(2)
        self._guides = np.empty((0, 2, 2))
        self._is_moved = np.zeros(scene.level.size, bool)
        self._is_moved[list(self._moved.boxes)] = True
        wires, routes = scene.level.wires, scene.routes
        touched = scene.wires_at(self._is_moved)
        carried = self._is_moved[wires.a] & (self._is_moved[wires.b] | (wires.b == NONE))
        self._still_lines = routes.highest((~touched).astype(np.int64)) > 0
        self._carried_lines = routes.highest((~carried).astype(np.int64)) == 0
        self._stretched = np.flatnonzero(touched & ~carried & routes.is_drawn)[
            :_MAX_STRETCHED_WIRES
        ]
        in_view = overlapping(scene.solid_bounds, viewport.visible_area)
        self._others = scene.centres[in_view & ~self._is_moved & bool(held.boxes)]
        self._sprite = PixmapCache(self._moving_shapes)
        self._link: DrawLink | None = None
        self._is_linking = False

    def move(self, point: Floats, modifiers: Modifiers) -> None:
        is_free = bool(modifiers & Modifiers.AltModifier)
        self._aim(point, modifiers, is_free)
        shift = point - self._start
        if modifiers & Modifiers.ShiftModifier:
            shift[np.abs(shift).argmin()] = 0
        self._shift, self._guides = shift, self._guides[:0]
        if self._is_linking:
            self._shift = np.zeros(2)
        elif self._snaps and not is_free:
            tolerance = min(_GUIDE_TOLERANCE_PX / self._viewport.camera.zoom, 12.0)
            snap = snap_centre(self._anchor + shift, self._others, tolerance)
            self._shift, self._guides = np.where(shift, snap.centre - self._anchor, 0), snap.guides

    def release(self, point: Floats, modifiers: Modifiers) -> None:
        self.move(point, modifiers)
        if self._is_linking and self._link:
            self._link.release(point, modifiers)
            return
        self._viewport.begin(None)
        self._viewport.model.move("Move", self._moved, self._shift)

    def scenery(self, area: Bounds, zoom: float) -> Iterator[Shape]:
        return self._shapes(area, zoom, False, ~self._is_moved, self._still_lines)

    def paint_pixmaps(self, painter: QPainter, camera: Camera) -> None:
        dx, dy = (self._shift * camera.zoom).tolist()
        self._sprite.paint(painter, camera.panned(dx, dy), self._viewport.size(), None)

    def marks(self) -> Iterator[Shape]:
        painting, zoom = self._viewport.model.painting, self._viewport.camera.zoom
        scene, steps = painting.scene, painting.colouring.wire_step[self._stretched]
        centres = scene.centres + self._is_moved[:, None] * self._shift
        width, is_crowd = max(1.5, 1 / zoom), len(steps) > _MAX_WIDE_WIRES
        for step in np.unique(steps).tolist():
            lines = scene.direct_lines(self._stretched[steps == step], centres)
            yield Strokes(lines, painting.wire_colour(step), width, opacity=0.8, hairline=is_crowd)
        yield Strokes(self._guides, painting.palette.accent, 1 / zoom, dashed=True)
        if self._is_linking and self._link:
            yield from self._link.marks()

    def _aim(self, point: Floats, modifiers: Modifiers, is_free: bool) -> None:
        under = self._viewport.model.scene.box_at(point)
        self._is_linking = under is not None and not (self._is_moved[under] or is_free)
        if self._held_box is None or self._viewport.model.level.is_open[self._held_box]:
            self._is_linking = False
        elif self._is_linking:
            self._link = self._link or DrawLink(self._viewport, self._held_box)
            self._link.move(point, modifiers)

    def _moving_shapes(self, area: Bounds, zoom: float) -> Iterator[Shape]:
        model = self._viewport.model
        yield from self._shapes(area, zoom, True, self._is_moved, self._carried_lines)
        yield from marks.outlines(model.picked_bounds, model.palette.accent, area, zoom)

    def _shapes(
        self, area: Bounds, zoom: float, moving: bool, boxes: Bools, lines: Bools
    ) -> Iterator[Shape]:
        painting = self._viewport.model.painting
        yield from painting.sheet_shapes(area, zoom, boxes, lines)
        for row in painting.frames_in(area, zoom):
            if (row in self._moved.frames) == moving:
                frame = painting.scene.layout.frames[row]
                yield from frame_shapes(frame, painting.palette)
                yield from frame_label_shapes(frame, painting.palette, zoom)
        yield from painting.line_shapes(area, zoom, lines & painting.is_over_sheets)
        yield from painting.box_shapes(area, zoom, boxes)
        yield from painting.label_shapes(area, zoom, lines)
        yield from title_shapes(painting.scene, painting.palette, area, zoom, boxes)
        for row, note in enumerate(painting.scene.layout.notes):
            if (row in self._moved.notes) == moving:
                yield from note_shapes(note, painting.palette)


class Resize(Interaction):
    """Drags the bottom right corner of the one selected box or frame."""

    def __init__(self, viewport: SchematicViewport, start: Floats) -> None:
        self._viewport, self._start = viewport, start
        self._corner, far_corner = np.split(viewport.model.picked_bounds[0], 2)
        self._size = self._first_size = far_corner - self._corner

    def move(self, point: Floats, modifiers: Modifiers) -> None:
        self._size = np.maximum(on_grid(self._first_size + point - self._start), _MIN_SIZE)

    def release(self, point: Floats, modifiers: Modifiers) -> None:
        self.move(point, modifiers)
        model = self._viewport.model
        picked = self._viewport.model.picked
        (width, height) = self._size.tolist()
        self._viewport.begin(None)
        if picked.boxes:
            name = model.level.boxes.names[picked.boxes[0]]
            steps = model.placing(picked.boxes, (self._corner + self._size / 2)[None])
            steps += (Put(model.layout_path("sizes", name), (width, height)),)
        else:
            path = model.annotation_path("frames", picked.frames[0])
            corners = model.pane.local(np.array([self._corner, self._corner + self._size]))
            width, height = (corners[1] - corners[0]).round(1).tolist()
            steps = Put((*path, "width"), width), Put((*path, "height"), height)
        model.document.apply(Edit("Resize", steps))

    def marks(self) -> list[Shape]:
        (left, top), (right, bottom) = self._corner.tolist(), (self._corner + self._size).tolist()
        viewport = self._viewport
        return marks.band((left, top, right, bottom), viewport.model.palette, viewport.camera.zoom)

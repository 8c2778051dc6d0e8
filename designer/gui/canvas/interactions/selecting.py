"""Selecting with a rubber band."""

from collections.abc import Iterator

import numpy as np

from designer.drawing.scene import overlapping
from designer.drawing.shapes import Bounds, Shape
from designer.fabric.arrays import Floats
from designer.gui.canvas import marks
from designer.gui.canvas.interactions.base import Interaction, Modifiers
from designer.gui.canvas.picking import items_in
from designer.gui.canvas.scene_model import Picked
from designer.gui.canvas.surface import Surface


def spanned(start: Floats, end: Floats) -> Bounds:
    (left, top), (right, bottom) = np.minimum(start, end).tolist(), np.maximum(start, end).tolist()
    return left, top, right, bottom


def band_marks(surface: Surface, area: Bounds) -> Iterator[Shape]:
    """Yield a rubber band, with rings round the boxes that it would catch."""
    boxes, palette, zoom = (
        surface.stage.scene.box_bounds,
        surface.stage.palette,
        surface.camera.zoom,
    )
    yield from marks.outlines(boxes[overlapping(boxes, area)], palette.accent, area, zoom)
    yield from marks.band(area, palette, zoom)


class RubberBand(Interaction):
    """Selects what it catches, besides what was `kept`."""

    def __init__(self, surface: Surface, start: Floats, kept: Picked) -> None:
        self._surface, self._start, self._end, self._kept = surface, start, start, kept

    def move(self, point: Floats, modifiers: Modifiers) -> None:
        self._end = point

    def release(self, point: Floats, modifiers: Modifiers) -> None:
        stage = self._surface.stage
        self._surface.begin(None)
        stage.pick(self._kept | items_in(stage.scene, spanned(self._start, point)))

    def marks(self) -> Iterator[Shape]:
        return band_marks(self._surface, spanned(self._start, self._end))

"""A part or a block on its way in from the palette."""

import json
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QMimeData

from designer.drawing.arranging.aligning import snap_centre
from designer.drawing.boxes import RADIUS
from designer.drawing.shapes import Rect, Shape, Strokes
from designer.graph.arrays import Floats
from designer.gui.canvas.adding import Item, add_item
from designer.gui.canvas.interaction import Interaction, Modifiers
from designer.gui.canvas.viewport import SchematicViewport
from designer.model.layout import BOX_SIZE

ITEM_MIME_TYPE = "application/x-fabric-designer-item"


def item_in(mime: QMimeData) -> Item | None:
    """Return what a drag carries, if it comes from a palette."""
    try:
        item = json.loads(bytes(mime.data(ITEM_MIME_TYPE).data()))
    except ValueError:
        return None
    return item if isinstance(item, dict) and item.keys() & {"part", "block", "template"} else None


class DropItem(Interaction):
    """Shows where the box will land, in line with its neighbours."""

    def __init__(self, viewport: SchematicViewport, item: Item, point: Floats) -> None:
        self._viewport, self._item = viewport, item
        self.move(point, Modifiers.NoModifier)

    def move(self, point: Floats, modifiers: Modifiers) -> None:
        self._snap = snap_centre(point, self._viewport.model.scene.centres, 10.0)

    def release(self, point: Floats, modifiers: Modifiers) -> None:
        self.move(point, modifiers)
        self._viewport.begin(None)
        add_item(self._viewport, self._item, self._snap.centre)

    def marks(self) -> Iterator[Shape]:
        accent, zoom = self._viewport.model.palette.accent, self._viewport.camera.zoom
        x, y = (self._snap.centre - np.array(BOX_SIZE) / 2).tolist()
        yield Strokes(self._snap.guides, accent, 1 / zoom, dashed=True)
        yield Rect(x, y, *BOX_SIZE, accent, radius=RADIUS, opacity=0.15)
        yield Rect(x, y, *BOX_SIZE, None, accent, 1.5 / zoom, RADIUS, dashed=True)

"""What every interaction can do. Points are in the scene."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from designer.drawing.shapes import Bounds, Shape
from designer.graph.arrays import Floats
from designer.gui.widgets.viewport import Camera

Modifiers = Qt.KeyboardModifier


class Interaction:
    """One gesture, from its start until it makes its one edit or is cancelled."""

    changes_scenery = False
    """While it lasts, `scenery` is painted in place of the design."""

    def press(self, point: Floats, modifiers: Modifiers) -> None:
        """The button went down again, for an interaction that outlasts a drag."""

    def move(self, point: Floats, modifiers: Modifiers) -> None:
        """The pointer moved with the button down."""

    def release(self, point: Floats, modifiers: Modifiers) -> None:
        """The button came up."""

    def confirm(self) -> None:
        """Enter was pressed."""

    def close(self) -> None:
        """It has ended, whether done or cancelled."""

    def scenery(self, area: Bounds, zoom: float) -> Iterable[Shape]:
        """Return what stays still, which is painted once."""
        return ()

    def paint_pixmaps(self, painter: QPainter, camera: Camera) -> None:
        """Paint pixmaps of its own over the scenery."""

    def marks(self) -> Iterable[Shape]:
        """Return what follows the pointer, which is painted in every frame."""
        return ()

"""Shows a Drawing, fitted to the room that there is."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from designer.drawing.shapes import Drawing
from designer.gui.widgets.painter import paint_shapes

_STALE_OPACITY = 0.3


def paint_fitted(painter: QPainter, drawing: Drawing, size: QSize, max_scale: float = 1.0) -> None:
    painter.fillRect(0, 0, size.width(), size.height(), QColor(drawing.background or "transparent"))
    width, height = max(drawing.width, 1), max(drawing.height, 1)
    scale = min(size.width() / width, size.height() / height, max_scale)
    left, top, right, bottom = drawing.bounds
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(size.width() / 2, size.height() / 2)
    painter.scale(scale, scale)
    painter.translate(-(left + right) / 2, -(top + bottom) / 2)
    paint_shapes(painter, drawing.shapes)


class DrawingView(QWidget):
    """Faded while it is disabled, which stands for out of date."""

    def __init__(self) -> None:
        super().__init__()
        self.drawing: Drawing | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(240, 120)

    def show_drawing(self, drawing: Drawing | None) -> None:
        self.drawing = drawing
        self.setEnabled(True)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.drawing is not None:
            with QPainter(self) as painter:
                paint_fitted(painter, self.drawing, self.size())
                if not self.isEnabled():
                    painter.resetTransform()
                    painter.setOpacity(1 - _STALE_OPACITY)
                    painter.fillRect(self.rect(), self.palette().window())

"""A drawing, scaled down to fit."""

from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from designer.drawing.shapes import Drawing
from designer.gui.canvas.painter import paint_shapes


class Thumbnail(QWidget):
    """Shows the whole of a drawing, centred, or nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._drawing: Drawing | None = None
        self.setMinimumHeight(120)

    def show_drawing(self, drawing: Drawing | None) -> None:
        self._drawing = drawing
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._drawing is None:
            return
        left, top, right, bottom = self._drawing.bounds
        scale = min(
            1.0, self.width() / max(1.0, right - left), self.height() / max(1.0, bottom - top)
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(self._drawing.background or "transparent"))
            painter.translate(self.width() / 2, self.height() / 2)
            painter.scale(scale, scale)
            painter.translate(-(left + right) / 2, -(top + bottom) / 2)
            paint_shapes(painter, self._drawing.shapes)

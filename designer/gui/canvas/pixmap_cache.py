"""A painted copy of what does not change from frame to frame."""

from collections.abc import Callable, Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QTransform
from shiboken6 import wrapInstance

from designer.drawing.palette import Palette
from designer.drawing.shapes import Bounds, Shape
from designer.gui.widgets.camera import Camera
from designer.gui.widgets.painter import paint_shapes

ShapesIn = Callable[[Bounds, float], Iterable[Shape]]

_DOT_PITCH = 32.0
_MIN_DOT_PITCH_PX = 14.0


class PixmapCache:
    """Keeps a pixmap of the view. A pan scrolls it and paints only the strips that come in."""

    def __init__(self, shapes_in: ShapesIn) -> None:
        self._shapes_in = shapes_in
        self._pixmap = QPixmap()
        self._camera: Camera | None = None

    def invalidate(self) -> None:
        self._camera = None

    def paint(self, painter: QPainter, camera: Camera, size: QSize, ground: Palette | None) -> None:
        """Paint the pixmap: on a palette's dotted background, or else over what is there."""
        ratio = painter.device().devicePixelRatioF()
        camera, pixels = camera.on_whole_pixels(ratio), size * ratio
        if self._pixmap.size() != pixels or self._pixmap.devicePixelRatio() != ratio:
            self._pixmap, self._camera = QPixmap(pixels), None
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(QColor(ground.background if ground else "transparent"))
        for strip in self._scroll_to(camera, ratio):
            self._paint_strip(strip, camera, ratio, ground)
        painter.drawPixmap(0, 0, self._pixmap)

    def _scroll_to(self, camera: Camera, ratio: float) -> list[QRect]:
        """Shift the pixmap, and return what is left to paint, in device pixels."""
        before, self._camera, whole = self._camera, camera, self._pixmap.rect()
        if before is None or before.zoom != camera.zoom:
            return [whole]
        dx, dy = round((camera.x - before.x) * ratio), round((camera.y - before.y) * ratio)
        if abs(dx) >= whole.width() or abs(dy) >= whole.height():
            return [whole]
        if dx or dy:
            self._pixmap.scroll(dx, dy, whole)
        width, height = whole.width(), whole.height()
        side = QRect(0 if dx > 0 else width + dx, 0, abs(dx), height)
        end = QRect(max(dx, 0), 0 if dy > 0 else height + dy, width - abs(dx), abs(dy))
        return [strip for strip in (side, end) if not strip.isEmpty()]

    def _paint_strip(
        self, strip: QRect, camera: Camera, ratio: float, ground: Palette | None
    ) -> None:
        with QPainter(self._pixmap) as painter:
            painter.setWorldTransform(QTransform.fromScale(1 / ratio, 1 / ratio))
            painter.setClipRect(strip)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
            painter.fillRect(strip, QColor(ground.background if ground else "transparent"))
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            area = camera.area(painter.worldTransform().mapRect(QRectF(strip)))
            painter.setWorldTransform(camera.transform)
            if ground and _DOT_PITCH * camera.zoom >= _MIN_DOT_PITCH_PX:
                _paint_dots(painter, area, camera.zoom, ground)
            paint_shapes(painter, self._shapes_in(area, camera.zoom))


def _paint_dots(painter: QPainter, area: Bounds, zoom: float, palette: Palette) -> None:
    first, last = np.floor(np.array(area[:2]) / _DOT_PITCH), np.array(area[2:]) / _DOT_PITCH + 1
    x, y = np.meshgrid(np.arange(first[0], last[0]), np.arange(first[1], last[1]))
    painter.setPen(QPen(QColor(palette.grid), 2 / zoom, c=Qt.PenCapStyle.SquareCap))
    # Qt reads the array in place. drawPointsNp would crash PySide 6.8.0 under numpy 2.
    dots = np.column_stack([x.ravel(), y.ravel()]) * _DOT_PITCH
    painter.drawPoints(wrapInstance(dots.ctypes.data, QPointF), len(dots))  # type: ignore[call-overload]

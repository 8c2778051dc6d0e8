"""Which part of the scene the canvas shows."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF
from PySide6.QtGui import QTransform

from designer.drawing.shapes import Bounds
from designer.graph.arrays import Floats

MIN_ZOOM, MAX_ZOOM = 0.002, 4.0

_FURTHEST_PX = 1e8


@dataclass(frozen=True)
class Camera:
    """A scene point is shown at `point × zoom + (x, y)` in the widget."""

    x: float = 0.0
    y: float = 0.0
    zoom: float = 1.0

    @property
    def transform(self) -> QTransform:
        return QTransform(self.zoom, 0, 0, self.zoom, self.x, self.y)

    def to_scene(self, point: QPoint | QPointF) -> Floats:
        return np.array([(point.x() - self.x) / self.zoom, (point.y() - self.y) / self.zoom])

    def to_view(self, point: Floats) -> QPoint:
        x, y = np.clip(point * self.zoom + [self.x, self.y], -_FURTHEST_PX, _FURTHEST_PX).tolist()
        return QPoint(round(x), round(y))

    def area(self, view: QRect | QRectF) -> Bounds:
        """Return the part of the scene that a rectangle of the widget shows."""
        left, top = (view.x() - self.x) / self.zoom, (view.y() - self.y) / self.zoom
        return left, top, left + view.width() / self.zoom, top + view.height() / self.zoom

    def panned(self, dx: float, dy: float) -> "Camera":
        return replace(self, x=self.x + dx, y=self.y + dy)

    def zoomed(self, factor: float, about: QPoint | QPointF) -> "Camera":
        """Zoom, keeping what is under a point of the widget where it is."""
        zoom = min(max(self.zoom * factor, MIN_ZOOM), MAX_ZOOM)
        x, y = (self.to_scene(about) * zoom).tolist()
        return Camera(about.x() - x, about.y() - y, zoom)

    def centred(self, point: Floats, view: QRect) -> "Camera":
        x, y = (point * self.zoom).tolist()
        return replace(self, x=view.center().x() - x, y=view.center().y() - y)

    def on_whole_pixels(self, ratio: float) -> "Camera":
        """Round the offset to device pixels, so that a pan can reuse what is painted."""
        return replace(self, x=round(self.x * ratio) / ratio, y=round(self.y * ratio) / ratio)


def framing(area: Bounds, view: QRect, max_zoom: float = 1.0) -> Camera:
    """Return the camera that shows all of an area in a rectangle of the widget."""
    left, top, right, bottom = area
    zoom = min(view.width() / max(right - left, 1), view.height() / max(bottom - top, 1), max_zoom)
    middle = np.array([left + right, top + bottom]) / 2
    return Camera(zoom=max(zoom, MIN_ZOOM)).centred(middle, view)

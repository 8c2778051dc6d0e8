"""Paints the Qt-free shapes of `designer.drawing`: with a QPainter, as an image or in a widget."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QImage, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget
from shiboken6 import wrapInstance

from designer.drawing.shapes import (
    Circle,
    Drawing,
    Polyline,
    Rect,
    Rects,
    Shape,
    Strokes,
    Text,
)
from designer.drawing.text_metrics import FONT_FAMILIES
from designer.drawing.wires.curves import cut_to, points_along
from designer.model.cache import remember

# Qt draws hairlines many times faster than lines with a width, so a larger batch gets those.
_MAX_WIDE_LINES = 400
_MAX_TRUE_CURVE_PX = 1000
_MAX_IMAGE_SIDE_PX = 8000
_TEXT_REACH = 10_000.0
_ANCHORS = {
    "start": (Qt.AlignmentFlag.AlignLeft, 0.0),
    "middle": (Qt.AlignmentFlag.AlignHCenter, 0.5),
    "end": (Qt.AlignmentFlag.AlignRight, 1.0),
}
_TEXT_FLAGS = Qt.AlignmentFlag.AlignVCenter.value | Qt.TextFlag.TextSingleLine.value
_STALE_OPACITY = 0.3


def paint_shapes(painter: QPainter, shapes: Iterable[Shape]) -> None:
    """Paint shapes in order, under the painter's present transform."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    brush, pen, font = remember("paint tools", None, _make_tools)
    for shape in shapes:
        if isinstance(shape, Text):
            painter.setPen(pen(shape.colour, 1.0, False, 1.0))
            _paint_text(painter, shape, font)
            continue
        opacity = getattr(shape, "opacity", 1.0)
        painter.setBrush(brush(getattr(shape, "fill", None), opacity))
        painter.setPen(
            pen(shape.stroke, shape.stroke_width, getattr(shape, "dashed", False), opacity)
        )
        _paint_outline(painter, shape)
    painter.restore()


def drawing_image(drawing: Drawing, scale: float = 2.0) -> QImage:
    """Return a drawing as an image, at a lower scale if a side would be too long."""
    scale = min(scale, _MAX_IMAGE_SIDE_PX / max(drawing.width, drawing.height))
    width, height = (max(1, round(side * scale)) for side in (drawing.width, drawing.height))
    image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(QColor(drawing.background or "transparent"))
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        painter.translate(-drawing.bounds[0], -drawing.bounds[1])
        paint_shapes(painter, drawing.shapes)
    return image


def _paint_outline(painter: QPainter, shape: Rect | Circle | Polyline | Rects | Strokes) -> None:
    match shape:
        case Rect():
            area = QRectF(shape.x, shape.y, shape.width, shape.height)
            painter.drawRoundedRect(area, shape.radius, shape.radius)
        case Circle():
            painter.drawEllipse(QPointF(shape.x, shape.y), shape.radius, shape.radius)
        case Polyline():
            points = [QPointF(*point) for point in shape.points]
            (painter.drawPolygon if shape.fill else painter.drawPolyline)(points)
        case Rects() if len(shape.bounds):
            rows = np.hstack([shape.bounds[:, :2], shape.bounds[:, 2:] - shape.bounds[:, :2]])
            rows = np.ascontiguousarray(rows, np.float64)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.drawRects(wrapInstance(rows.ctypes.data, QRectF), len(rows))  # type: ignore[call-overload]
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        case Strokes() if len(shape.points):
            _paint_strokes(painter, shape)


def _paint_strokes(painter: QPainter, strokes: Strokes) -> None:
    """Qt would trace all of a long line to paint a sliver of it, so lines are cut to the clip."""
    points, scale, pen = strokes.points, painter.worldTransform().m11(), painter.pen()
    if strokes.hairline or (len(points) > _MAX_WIDE_LINES and pen.widthF() * scale < 1.1):
        pen.setWidth(0)
    if points.shape[1] == 4:
        is_small = np.ptp(points, axis=1).max(axis=1) * scale < _MAX_TRUE_CURVE_PX
        is_small &= pen.widthF() > 0
        for start, *rest in points[is_small].tolist():
            path = QPainterPath(QPointF(*start))
            path.cubicTo(*rest[0], *rest[1], *rest[2])
            painter.drawPath(path)
        along = points_along(points[~is_small], np.linspace(0, 1, 33 if pen.widthF() else 13))
        points = np.stack([along[:, :-1], along[:, 1:]], axis=2).reshape(-1, 2, 2)
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if painter.hasClipping() and not strokes.dashed:
        clip, margin = painter.clipBoundingRect(), strokes.stroke_width + 4 / scale
        clip.adjust(-margin, -margin, margin, margin)
        points = cut_to(points, (clip.left(), clip.top(), clip.right(), clip.bottom()))
    painter.setPen(pen)
    # Qt reads the array in place: a QLineF is four doubles.
    lines = np.ascontiguousarray(points, np.float64).reshape(-1, 4)
    if len(lines):
        painter.drawLines(wrapInstance(lines.ctypes.data, QLineF), len(lines))  # type: ignore[call-overload]


def _paint_text(painter: QPainter, text: Text, font: Callable[[int, bool], QFont]) -> None:
    """Paint at a whole font size, scaled to the exact one, so that text is as wide as measured."""
    whole = min(max(round(text.size), 8), 64)
    alignment, share = _ANCHORS[text.anchor]
    before = painter.worldTransform()
    painter.translate(text.x, text.y)
    painter.scale(text.size / whole, text.size / whole)
    painter.setFont(font(whole, text.bold))
    area = QRectF(-share * _TEXT_REACH, -whole, _TEXT_REACH, 2 * whole)
    painter.drawText(area, alignment.value | _TEXT_FLAGS, text.text)
    painter.setWorldTransform(before)


def _make_tools() -> tuple[Callable[..., QBrush], Callable[..., QPen], Callable[..., QFont]]:
    """Return makers that remember, as a scene uses the same few for thousands of shapes."""
    return lru_cache(1024)(_brush), lru_cache(1024)(_pen), lru_cache(128)(_font)


def _colour(name: str, opacity: float) -> QColor:
    colour = QColor(name)
    colour.setAlphaF(opacity)
    return colour


def _brush(fill: str | None, opacity: float) -> QBrush:
    return QBrush(_colour(fill, opacity)) if fill else QBrush()


def _pen(stroke: str | None, width: float, dashed: bool, opacity: float) -> QPen:
    if stroke is None:
        return QPen(Qt.PenStyle.NoPen)
    pen = QPen(_colour(stroke, opacity), width)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    if dashed:
        pen.setDashPattern([3, 3])
    return pen


def _font(size: int, bold: bool) -> QFont:
    font = QFont()
    font.setFamilies(list(FONT_FAMILIES))
    font.setPixelSize(size)
    font.setBold(bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return font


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

"""What the canvas and the physical views share: a camera, and how the user moves it."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QHelpEvent,
    QInputDevice,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from designer.drawing.shapes import Bounds
from designer.graph.arrays import Floats
from designer.gui.widgets.commands import Command
from designer.gui.widgets.labels import plain_tooltip
from designer.gui.work.background import STEERS, is_waiting

MIN_ZOOM, MAX_ZOOM = 0.002, 4.0

_MAX_OFFSET_PX = 1e8
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
ZOOM_STEP = 1.25

_ZOOM_A_NOTCH = 1.2
_PAN_STEP_PX = 60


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
        x, y = np.clip(
            point * self.zoom + [self.x, self.y], -_MAX_OFFSET_PX, _MAX_OFFSET_PX
        ).tolist()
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


class Viewport(QWidget):
    """Pans and zooms. Input that does neither goes to the `on_` methods of a subclass.

    A pan goes on beside any other gesture, so that one can pan in the middle of a drag.
    """

    view_changed = Signal()
    """The camera, the size, or what there is to see."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.own_camera: Camera | None = None
        """None while the view follows the whole scene."""
        self.is_space_held = False
        self._panned_from: QPointF | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setProperty(STEERS, True)

    def fitted_camera(self) -> Camera:
        raise NotImplementedError

    def tooltip_at(self, point: QPoint) -> str:
        return ""

    def on_press(self, event: QMouseEvent) -> None:
        pass

    def on_move(self, event: QMouseEvent) -> None:
        pass

    def on_release(self, event: QMouseEvent) -> None:
        pass

    def on_key(self, event: QKeyEvent) -> bool:
        """Act on a key press, and say whether it meant anything."""
        return False

    @property
    def camera(self) -> Camera:
        return self.own_camera or self.fitted_camera()

    @property
    def visible_area(self) -> Bounds:
        return self.camera.area(self.rect())

    def look(self, camera: Camera | None) -> None:
        """Move the view; None fits the whole scene, now and as it changes."""
        self.own_camera = camera
        self.view_changed.emit()
        self.update()

    def hold_still(self) -> None:
        """Stop following the scene, so that an edit moves nothing under the pointer."""
        self.own_camera = self.camera

    def fit(self) -> None:
        self.look(None)

    def pan_by(self, dx: float, dy: float) -> None:
        self.look(self.camera.panned(dx, dy))

    def zoom_by(self, factor: float, about: QPoint | QPointF | None = None) -> None:
        self.look(self.camera.zoomed(factor, self.rect().center() if about is None else about))

    def start_pan(self, point: QPointF) -> None:
        self._panned_from = point
        self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def stop_pan(self) -> None:
        self._panned_from = None
        self.unsetCursor()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            text = "" if is_waiting() else self.tooltip_at(event.pos())
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        if isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self.zoom_by(1 + event.value(), event.position())
            elif event.gestureType() == Qt.NativeGestureType.SmartZoomNativeGesture:
                self.fit()
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.view_changed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_grab = event.button() == Qt.MouseButton.LeftButton and self.is_space_held
        if is_grab or event.button() == Qt.MouseButton.MiddleButton:
            self.start_pan(event.position())
        else:
            self.on_press(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._panned_from is not None:
            shift = event.position() - self._panned_from
            self._panned_from = event.position()
            self.pan_by(shift.x(), shift.y())
        elif not is_waiting():
            self.on_move(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._panned_from is None:
            self.on_release(event)
        else:
            self.stop_pan()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms, and two fingers pan; Ctrl always zooms, and Shift always pans."""
        angle, modifiers = event.angleDelta(), event.modifiers()
        is_trackpad = event.phase() != Qt.ScrollPhase.NoScrollPhase or angle.x() != 0
        is_trackpad |= event.deviceType() == QInputDevice.DeviceType.TouchPad
        is_pan = is_trackpad or modifiers & Qt.KeyboardModifier.ShiftModifier
        shift = angle / 2 if event.pixelDelta().isNull() else event.pixelDelta()
        if modifiers & Qt.KeyboardModifier.ControlModifier or not is_pan:
            self.zoom_by(_ZOOM_A_NOTCH ** (angle.y() / 120), event.position())
        elif is_trackpad:
            self.pan_by(shift.x(), shift.y())
        else:
            self.pan_by(shift.y(), 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.is_space_held = True
            self.setCursor(Qt.CursorShape.OpenHandCursor)
        elif self.on_key(event):
            event.accept()
        elif event.key() in ARROWS:
            across, down = ARROWS[event.key()]
            self.pan_by(-across * _PAN_STEP_PX, -down * _PAN_STEP_PX)
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self.is_space_held = False
            self.unsetCursor()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.is_space_held = False


ZOOMING: tuple[Command[Viewport], ...] = (
    Command("zoom_in", "Zoom In", lambda v: v.zoom_by(ZOOM_STEP), ("Ctrl++", "Ctrl+=")),
    Command("zoom_out", "Zoom Out", lambda v: v.zoom_by(1 / ZOOM_STEP), ("Ctrl+-",)),
    Command("actual_size", "Actual Size", lambda v: v.zoom_by(1 / v.camera.zoom), ("Ctrl+1",)),
    Command("fit", "Fit to View", lambda v: v.fit(), ("Ctrl+0", "Home")),
)

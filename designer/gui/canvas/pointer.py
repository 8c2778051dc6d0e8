"""Turns the mouse and the trackpad into selections, interactions and moves of the view."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QInputDevice, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from designer.fabric.arrays import Floats
from designer.gui.canvas.interactions.base import Interaction, Modifiers
from designer.gui.canvas.interactions.linking import DrawLink, Reconnect
from designer.gui.canvas.interactions.moving import Move, Resize
from designer.gui.canvas.interactions.selecting import RubberBand
from designer.gui.canvas.picking import HOVER_MARGIN, Grip, grip_at, item_at
from designer.gui.canvas.scene_model import Picked
from designer.gui.canvas.viewport import SchematicViewport

_LEFT, _MIDDLE = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton
_ADDING = Modifiers.ShiftModifier | Modifiers.ControlModifier
_GRIP_CURSORS = {
    "link": Qt.CursorShape.CrossCursor,
    "reconnect": Qt.CursorShape.CrossCursor,
    "resize": Qt.CursorShape.SizeFDiagCursor,
}
_ZOOM_A_NOTCH = 1.2
_MAX_LINES_HOVERED = 3000


@dataclass(frozen=True, eq=False)
class _Press:
    """A button that is down, and has not yet moved far enough to be a drag."""

    position: QPointF
    point: Floats
    grip: Grip | None
    item: Picked


class Pointer:
    """Panning goes on beside any interaction, so that one can pan in the middle of a drag."""

    def __init__(self, viewport: SchematicViewport) -> None:
        self._viewport = viewport
        self.position: QPointF | None = None
        """Where the pointer is, while it is over the canvas."""
        self.menu_point: QPoint | None = None
        """Where the open context menu was called."""
        self.is_space_held = False
        self.snaps = True
        self._press: _Press | None = None
        self._panned_from: QPointF | None = None
        self._edge_timer = QTimer(viewport, interval=16)
        self._edge_timer.timeout.connect(self._pan_past_edge)

    @property
    def scene_point(self) -> Floats | None:
        at = self.menu_point if self.menu_point is not None else self.position
        return None if at is None else self._viewport.camera.to_scene(at)

    @property
    def spot(self) -> Floats:
        """Where something new goes: at the pointer, else in the middle of the view."""
        point, viewport = self.scene_point, self._viewport
        return viewport.camera.to_scene(viewport.rect().center()) if point is None else point

    def press(self, event: QMouseEvent) -> None:
        viewport, model = self._viewport, self._viewport.model
        point, zoom = viewport.camera.to_scene(event.position()), viewport.camera.zoom
        if event.button() == _MIDDLE or (event.button() == _LEFT and self.is_space_held):
            self._panned_from = event.position()
            viewport.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif event.button() == _LEFT and viewport.interaction:
            viewport.interaction.press(point, event.modifiers())
        elif event.button() == _LEFT:
            item = item_at(model.scene, point, zoom)
            self._press = _Press(event.position(), point, grip_at(model, point, zoom), item)

    def move(self, event: QMouseEvent) -> None:
        viewport, self.position = self._viewport, event.position()
        if self._panned_from is not None:
            shift, self._panned_from = event.position() - self._panned_from, event.position()
            viewport.look(viewport.camera.panned(shift.x(), shift.y()))
            return
        if self._press is not None:
            distance = (event.position() - self._press.position).manhattanLength()
            if distance < QApplication.startDragDistance() / 2:
                return
            press, self._press = self._press, None
            viewport.hold_still()
            viewport.begin(self._interaction_for(press, event.modifiers()))
        if viewport.interaction is None:
            self._hover(viewport.camera.to_scene(event.position()))
            return
        viewport.interaction.move(viewport.camera.to_scene(event.position()), event.modifiers())
        viewport.update()
        if event.buttons() & _LEFT and not self._edge_timer.isActive():
            self._edge_timer.start()

    def release(self, event: QMouseEvent) -> None:
        viewport = self._viewport
        if self._panned_from is not None:
            self._panned_from = None
            viewport.unsetCursor()
        elif event.button() == _LEFT:
            self._edge_timer.stop()
            if self._press is not None:
                self.move(event)
            if self._press is not None:
                self._click(self._press.item, event.modifiers())
            elif viewport.interaction:
                viewport.interaction.release(
                    viewport.camera.to_scene(event.position()), event.modifiers()
                )
            self._press = None
            viewport.update()

    def wheel(self, event: QWheelEvent) -> None:
        """A wheel zooms, and two fingers pan; Ctrl always zooms, and Shift always pans."""
        viewport, angle = self._viewport, event.angleDelta()
        is_trackpad = event.phase() != Qt.ScrollPhase.NoScrollPhase or angle.x() != 0
        is_trackpad |= event.deviceType() == QInputDevice.DeviceType.TouchPad
        shift = angle / 2 if event.pixelDelta().isNull() else event.pixelDelta()
        if event.modifiers() & Modifiers.ControlModifier:
            viewport.zoom_by(_ZOOM_A_NOTCH ** (angle.y() / 120), event.position())
        elif is_trackpad:
            viewport.look(viewport.camera.panned(shift.x(), shift.y()))
        elif event.modifiers() & Modifiers.ShiftModifier:
            viewport.look(viewport.camera.panned(shift.y(), 0))
        else:
            viewport.zoom_by(_ZOOM_A_NOTCH ** (angle.y() / 120), event.position())

    def forget_menu(self) -> None:
        self.menu_point = None

    def leave(self) -> None:
        self.position = None
        self._viewport.hover(Picked())

    def cancel(self) -> None:
        self._press = self._panned_from = None
        self._edge_timer.stop()
        self._viewport.begin(None)

    def _click(self, item: Picked, modifiers: Modifiers) -> None:
        model = self._viewport.model
        if modifiers & _ADDING:
            model.pick(model.picked | item if item - model.picked else model.picked - item)
        else:
            model.pick(item)

    def _interaction_for(self, press: _Press, modifiers: Modifiers) -> Interaction:
        viewport, model, grip, item = self._viewport, self._viewport.model, press.grip, press.item
        if grip is not None:
            if grip.action == "resize":
                return Resize(viewport, press.point)
            return (DrawLink if grip.action == "link" else Reconnect)(viewport, grip.box)
        kept = model.picked if modifiers & _ADDING else Picked()
        if not item or item.wires:
            return RubberBand(viewport, press.point, kept)
        if item - model.picked:
            model.pick(kept | item)
        return Move(viewport, press.point, item, self.snaps)

    def _hover(self, point: Floats) -> None:
        viewport, scene, zoom = (
            self._viewport,
            self._viewport.model.scene,
            self._viewport.camera.zoom,
        )
        box, grip = scene.box_at(point, HOVER_MARGIN / zoom), grip_at(viewport.model, point, zoom)
        if box is not None:
            viewport.hover(Picked((box,)))
        elif len(scene.routes.curves) <= _MAX_LINES_HOVERED:
            viewport.hover(Picked(wires=item_at(scene, point, zoom).wires))
        else:
            viewport.hover(Picked())
        usual = Qt.CursorShape.OpenHandCursor if self.is_space_held else Qt.CursorShape.ArrowCursor
        viewport.setCursor(_GRIP_CURSORS[grip.action] if grip else usual)

    def _pan_past_edge(self) -> None:
        """Scroll while a drag is held beyond the edge of the canvas."""
        viewport = self._viewport
        if viewport.interaction is None or self.position is None:
            self._edge_timer.stop()
            return
        at = np.array([self.position.x(), self.position.y()])
        beyond = np.clip(at - np.clip(at, 0, [viewport.width(), viewport.height()]), -60, 60)
        if beyond.any():
            viewport.look(viewport.camera.panned(*(-beyond / 3).tolist()))
            modifiers = QApplication.keyboardModifiers()
            viewport.interaction.move(viewport.camera.to_scene(self.position), modifiers)

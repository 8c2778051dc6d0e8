"""Turns the mouse into selections and interactions."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from designer.graph.arrays import Floats
from designer.gui.canvas.commands import opening
from designer.gui.canvas.interaction import Interaction, Modifiers
from designer.gui.canvas.interactions.bending import Bend
from designer.gui.canvas.interactions.linking import DrawLink, Reconnect
from designer.gui.canvas.interactions.moving import Move, Resize
from designer.gui.canvas.interactions.selecting import RubberBand
from designer.gui.canvas.picking import Grip, grip_at, hovered_box, item_at
from designer.gui.canvas.scene_model import Picked
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.work.background import is_waiting

_LEFT = Qt.MouseButton.LeftButton
_ADDING = Modifiers.ShiftModifier | Modifiers.ControlModifier
_GRIP_CURSORS = {
    "link": Qt.CursorShape.CrossCursor,
    "reconnect": Qt.CursorShape.CrossCursor,
    "bend": Qt.CursorShape.SizeAllCursor,
    "new_bend": Qt.CursorShape.SizeAllCursor,
    "open": Qt.CursorShape.PointingHandCursor,
    "close": Qt.CursorShape.PointingHandCursor,
    "resize": Qt.CursorShape.SizeFDiagCursor,
}
_MAX_LINES_HOVERED = 3000


@dataclass(frozen=True, eq=False)
class _Press:
    """A button that is down, and has not yet moved far enough to be a drag."""

    position: QPointF
    point: Floats
    grip: Grip | None
    item: Picked


class Pointer:
    def __init__(self, viewport: SchematicViewport) -> None:
        self._viewport = viewport
        self._press: _Press | None = None
        self._edge_timer = QTimer(viewport, interval=16)
        self._edge_timer.timeout.connect(self._pan_past_edge)

    def press(self, event: QMouseEvent) -> None:
        viewport, model = self._viewport, self._viewport.model
        point, zoom = viewport.camera.to_scene(event.position()), viewport.camera.zoom
        if event.button() == _LEFT and viewport.interaction:
            viewport.interaction.press(point, event.modifiers())
        elif event.button() == _LEFT:
            item = item_at(model.scene, point, zoom)
            self._press = _Press(event.position(), point, grip_at(model, point, zoom), item)

    def move(self, event: QMouseEvent) -> None:
        viewport = self._viewport
        viewport.pointer_position = event.position()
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
        if event.button() == _LEFT:
            self._edge_timer.stop()
            if self._press is not None:
                self.move(event)
            if self._press is not None:
                self._click(self._press, event.modifiers())
            elif viewport.interaction:
                viewport.interaction.release(
                    viewport.camera.to_scene(event.position()), event.modifiers()
                )
            self._press = None
            viewport.update()

    def cancel(self) -> None:
        self._press = None
        self._viewport.stop_pan()
        self._edge_timer.stop()
        self._viewport.begin(None)

    def _click(self, press: _Press, modifiers: Modifiers) -> None:
        model, item, grip = self._viewport.model, press.item, press.grip
        if grip is not None and grip.action in ("open", "close"):
            with model.document.notices.refusing():
                change = opening.open_boxes if grip.action == "open" else opening.close_boxes
                change(self._viewport, [grip.box])
        elif grip is not None and grip.action in ("bend", "new_bend"):
            return
        elif modifiers & _ADDING:
            model.pick(model.picked | item if item - model.picked else model.picked - item)
        else:
            model.pick(item)
            if not item:
                model.edit_at(press.point)

    def _interaction_for(self, press: _Press, modifiers: Modifiers) -> Interaction:
        viewport, model, grip, item = self._viewport, self._viewport.model, press.grip, press.item
        if grip is not None and grip.action in ("bend", "new_bend"):
            return Bend(viewport, grip)
        if grip is not None and grip.action not in ("open", "close"):
            if grip.action == "resize":
                return Resize(viewport, press.point)
            return (DrawLink if grip.action == "link" else Reconnect)(viewport, grip.box)
        kept = model.picked if modifiers & _ADDING else Picked()
        if not item or item.wires:
            return RubberBand(viewport, press.point, kept)
        if item - model.picked:
            model.pick(kept | item)
        return Move(viewport, press.point, item, viewport.snaps)

    def _hover(self, point: Floats) -> None:
        viewport = self._viewport
        scene = self._viewport.model.scene
        zoom = self._viewport.camera.zoom
        box, grip = hovered_box(scene, point, zoom), grip_at(viewport.model, point, zoom)
        is_clear = box is None or scene.level.is_open[box]
        is_searched = is_clear and len(scene.routes.curves) <= _MAX_LINES_HOVERED
        wires = item_at(scene, point, zoom).wires if is_searched else ()
        viewport.hover(Picked(() if box is None else (box,), wires))
        usual = (
            Qt.CursorShape.OpenHandCursor if viewport.is_space_held else Qt.CursorShape.ArrowCursor
        )
        viewport.setCursor(_GRIP_CURSORS[grip.action] if grip else usual)

    def _pan_past_edge(self) -> None:
        """Scroll while a drag is held beyond the edge of the canvas."""
        viewport, position = self._viewport, self._viewport.pointer_position
        if viewport.interaction is None or position is None:
            self._edge_timer.stop()
            return
        if is_waiting():
            return
        at = np.array([position.x(), position.y()])
        beyond = np.clip(at - np.clip(at, 0, [viewport.width(), viewport.height()]), -60, 60)
        if beyond.any():
            viewport.pan_by(*(-beyond / 3).tolist())
            modifiers = QApplication.keyboardModifiers()
            viewport.interaction.move(viewport.camera.to_scene(position), modifiers)

"""The Canvas widget: a SchematicViewport with its commands, its bars and its input."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QMouseEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QWidget

from designer.drawing.arranging.placing import GRID
from designer.graph.arrays import Floats
from designer.gui.canvas import adding
from designer.gui.canvas.adding import DropItem, item_in
from designer.gui.canvas.commands import arranging, changing, navigating, opening, tracing
from designer.gui.canvas.commands.table import COMMANDS, context_menu
from designer.gui.canvas.describing import describe_box, describe_wires
from designer.gui.canvas.floating.bars import Bars
from designer.gui.canvas.interaction import Modifiers
from designer.gui.canvas.interactions.bending import remove_bend
from designer.gui.canvas.picking import grip_at, item_at
from designer.gui.canvas.pointer import Pointer
from designer.gui.canvas.scene_model import Picked
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.document import Document
from designer.gui.widgets.building import ENTER_KEYS
from designer.gui.widgets.commands import Actions
from designer.gui.widgets.viewport import ARROWS
from designer.gui.work.background import derive, is_waiting


class Canvas(SchematicViewport):
    """Draws one level of a Document's design, and edits it."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self.setAccessibleName("Canvas")
        self.setMouseTracking(True)
        self.setAcceptDrops(True)
        self.setMinimumSize(320, 200)
        self.pointer = Pointer(self)
        self.commands = Actions(self, self, COMMANDS, around=self._running_command)
        self.bars = Bars(self, self.commands)
        self.model.changed.connect(self._enable_commands)
        document.view.overlay_changed.connect(self._show_highlight)
        document.view.reveal_requested.connect(self.reveal)
        self.route_search.finished.connect(partial(tracing.point_out_routes, self))

    def add_item(self, item: adding.Item) -> bool:
        """Add `{"part": id}` or `{"block": name}` at a free spot."""
        return adding.add_item(self, item)

    def reveal(self, name: str) -> None:
        """Go to a component, block instance or link by its id, and select it; or fit all."""
        if name:
            navigating.reveal(self, name)
        else:
            self.fit()

    def zoom_by(self, factor: float, about: QPoint | QPointF | None = None) -> None:
        super().zoom_by(factor, about)
        if self.opens_by_zooming and self.interaction is None and not is_waiting():
            opening.follow_zoom(
                self, factor, QPointF(self.rect().center() if about is None else about)
            )

    def _show_highlight(self) -> None:
        if self.document.view.highlight is not None:
            navigating.show_places(self, self.document.view.highlight)

    @contextmanager
    def _running_command(self) -> Iterator[None]:
        self.pointer.cancel()
        self.setFocus()
        with self.document.notices.refusing():
            yield
        self._forget_menu()

    def _forget_menu(self) -> None:
        self.menu_point = None

    def _enable_commands(self) -> None:
        if self.isVisible():
            self.commands.refresh()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self.interaction and self.hasFocus():
            event.accept()  # Enter confirms the interaction, and no command cuts into it.
            return True
        return super().event(event)

    def tooltip_at(self, at: QPoint) -> str:
        model, point, zoom = self.model, self.camera.to_scene(at), self.camera.zoom
        box = model.scene.box_at(point, 8 / zoom)
        if self.interaction is not None:
            return ""
        if box is not None:
            return derive(model.level.fabric, describe_box, model.painting, box)
        wires = item_at(model.scene, point, zoom).wires
        return derive(model.level.fabric, describe_wires, model.painting, wires) if wires else ""

    def showEvent(self, event: QShowEvent) -> None:
        if self.model.is_behind:
            self.bars.place()
        else:
            self._enable_commands()
            self.bars.refresh()

    def on_press(self, event: QMouseEvent) -> None:
        self.pointer.press(event)

    def on_move(self, event: QMouseEvent) -> None:
        self.pointer.move(event)

    def on_release(self, event: QMouseEvent) -> None:
        self.pointer.release(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Go into a block, edit a name, a note or a count, or add a part where there is nothing."""
        if event.button() != Qt.MouseButton.LeftButton or self.interaction or event.modifiers():
            self.mousePressEvent(event)
            return
        self.pointer.cancel()
        point, zoom = self.camera.to_scene(event.position()), self.camera.zoom
        if (grip := grip_at(self.model, point, zoom)) and grip.action == "bend":
            remove_bend(self, grip)
            return
        item = item_at(self.model.scene, point, zoom)
        self.model.pick(item)
        if not item:
            adding.quick_add(self, at=event.position().toPoint())
            return
        wanted = (self.commands[key] for key in ("enter", "rename", "link_count"))
        next(action for action in wanted if action.isEnabled()).trigger()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer_position = None
        self.hover(Picked())

    def on_key(self, event: QKeyEvent) -> bool:
        key, text, picked = event.key(), event.text(), self.model.picked
        is_command = event.modifiers() & (Modifiers.ControlModifier | Modifiers.AltModifier)
        is_typed = text.isalnum() and not is_command
        if key == Qt.Key.Key_Escape:
            self._escape()
        elif self.interaction is not None:
            if key in ENTER_KEYS:
                self.interaction.confirm()
        elif key in ARROWS:
            return self._arrow(np.array(ARROWS[key], float), event.modifiers())
        elif is_typed and text.isdigit() and picked.wires and not picked.boxes:
            changing.ask_link_count(self, text)
        elif is_typed:
            adding.quick_add(self, text)
        else:
            return False
        return True

    def _escape(self) -> None:
        """Undo the innermost thing: a gesture, a highlight, the selection, then the level."""
        document, was_busy = self.document, self.interaction is not None
        self.pointer.cancel()
        if was_busy:
            return
        if self.route_search.is_busy:
            self.route_search.cancel()
            document.notices.tell("")
        elif document.view.highlight is not None:
            document.view.show_places(())
        elif self.model.picked:
            self.model.pick(Picked())
        elif document.view.edited != document.view.instance:
            document.view.edit_in(document.view.instance)
        else:
            navigating.leave(self)

    def _arrow(self, heading: Floats, modifiers: Modifiers) -> bool:
        is_shifted, model = bool(modifiers & Modifiers.ShiftModifier), self.model
        if modifiers & Modifiers.ControlModifier:
            navigating.step_selection(self, heading, extends=is_shifted)
        elif len(model.picked_bounds):
            arranging.nudge(self, heading * GRID * (5 if is_shifted else 1))
        else:
            return False
        return True

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.pointer.cancel()
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            item = item_at(self.model.scene, self.camera.to_scene(event.pos()), self.camera.zoom)
            if not item or item - self.model.picked:
                self.model.pick(item)
            if not item:
                self.model.edit_at(self.camera.to_scene(event.pos()))
        self.menu_point = event.pos()
        menu = context_menu(self, self.commands)
        menu.destroyed.connect(self._forget_menu)
        menu.popup(event.globalPos())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if (item := item_in(event.mimeData())) is not None:
            self.hold_still()
            self.begin(DropItem(self, item, self.camera.to_scene(event.position())))
            event.acceptProposedAction()

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if isinstance(self.interaction, DropItem):
            self.interaction.move(self.camera.to_scene(event.position()), event.modifiers())
            self.update()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.begin(None)

    def dropEvent(self, event: QDropEvent) -> None:
        if isinstance(self.interaction, DropItem):
            event.acceptProposedAction()
            self.interaction.release(self.camera.to_scene(event.position()), event.modifiers())

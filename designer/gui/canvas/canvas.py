"""The Canvas widget: a SchematicViewport with its commands, its bars and its input."""

from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QNativeGestureEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from designer.gui.canvas.commands import adding, navigating
from designer.gui.canvas.commands.table import GROUPS, Command
from designer.gui.canvas.context_menu import context_menu
from designer.gui.canvas.describing import describe_box, describe_wires
from designer.gui.canvas.floating.bars import Bars
from designer.gui.canvas.interactions.dropping import DropItem, item_in
from designer.gui.canvas.keyboard import handle_key
from designer.gui.canvas.picking import item_at
from designer.gui.canvas.pointer import Pointer
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.document import Document
from designer.gui.widgets.labels import plain_tooltip
from designer.model.errors import InputError


class Canvas(SchematicViewport):
    """Draws one level of a Document's design, and edits it."""

    foreign_text_pasted = Signal(str)
    """Pasted text that is no design, which the window may be able to import."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self.setAccessibleName("Canvas")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setAcceptDrops(True)
        self.setMinimumSize(320, 200)
        self.pointer: Pointer = Pointer(self)
        self.commands = {
            command.key: self._action(menu, group, command)
            for group, (menu, commands) in GROUPS.items()
            for command in commands
        }
        self._add_snap_switch()
        self.bars = Bars(self, self.commands)
        self.model.changed.connect(self._enable_commands)
        document.view.overlay_changed.connect(self._show_highlight)
        document.view.reveal_requested.connect(self.reveal)

    def add_item(self, item: adding.Item) -> bool:
        """Add `{"part": id}` or `{"block": name}` at a free spot."""
        return adding.add_item(self, item)

    def reveal(self, name: str) -> None:
        """Go to a component, block instance or link by its id, and select it; or fit all."""
        if name:
            navigating.reveal(self, name)
        else:
            self.fit()

    def _show_highlight(self) -> None:
        if self.document.view.highlight is not None:
            navigating.show_places(self, self.document.view.highlight)

    def _action(self, menu: str, group: str, command: Command) -> QAction:
        action = QAction(command.text, self)
        action.setShortcuts([QKeySequence(keys) for keys in command.shortcuts])
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setProperty("menu", menu)
        action.setProperty("group", group)
        action.triggered.connect(partial(self._run, command))
        self.addAction(action)
        return action

    def _add_snap_switch(self) -> None:
        action = QAction("Snap While Dragging", self, checkable=True, checked=True)
        action.setProperty("menu", "Arrange")
        action.setProperty("group", "laying out")
        action.toggled.connect(partial(setattr, self.pointer, "snaps"))
        self.addAction(action)

    def _run(self, command: Command, _checked: bool = False) -> None:
        self.pointer.cancel()
        self.setFocus()
        try:
            if command.applies(self.model):
                command.run(self)
        except InputError as error:
            self.document.notices.refuse(error)
        self.pointer.forget_menu()

    def _enable_commands(self) -> None:
        for _, commands in GROUPS.values() if self.isVisible() else ():
            for command in commands:
                self.commands[command.key].setEnabled(bool(command.applies(self.model)))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self.interaction and self.hasFocus():
            event.accept()  # Enter confirms the interaction, and no command cuts into it.
            return True
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), plain_tooltip(self._tooltip(event)), self)
            return True
        if isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self.zoom_by(1 + event.value(), event.position())
            elif event.gestureType() == Qt.NativeGestureType.SmartZoomNativeGesture:
                self.fit()
            return True
        return super().event(event)

    def _tooltip(self, event: QHelpEvent) -> str:
        model, point, zoom = self.model, self.camera.to_scene(event.pos()), self.camera.zoom
        box = model.scene.box_at(point, 8 / zoom)
        if self.interaction is not None:
            return ""
        if box is not None:
            return describe_box(model.painting, box)
        wires = item_at(model.scene, point, zoom).wires
        return describe_wires(model.painting, wires) if wires else ""

    def showEvent(self, event: QShowEvent) -> None:
        self._enable_commands()
        self.bars.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pointer.press(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointer.move(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.pointer.release(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Go into a block, edit a name, a note or a count, or add a part where there is nothing."""
        if event.button() != Qt.MouseButton.LeftButton or self.interaction or event.modifiers():
            self.pointer.press(event)
            return
        self.pointer.cancel()
        item = item_at(self.model.scene, self.camera.to_scene(event.position()), self.camera.zoom)
        self.model.pick(item)
        if not item:
            adding.quick_add(self, at=event.position().toPoint())
            return
        wanted = (self.commands[key] for key in ("enter", "rename", "link_count"))
        next(action for action in wanted if action.isEnabled()).trigger()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.pointer.wheel(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer.leave()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.setAccepted(handle_key(self, self.pointer, event))

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self.pointer.is_space_held = False
            self.unsetCursor()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.pointer.is_space_held = False

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.pointer.cancel()
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            item = item_at(self.model.scene, self.camera.to_scene(event.pos()), self.camera.zoom)
            if not item or item - self.model.picked:
                self.model.pick(item)
        self.pointer.menu_point = event.pos()
        menu = context_menu(self, self.commands)
        menu.destroyed.connect(self.pointer.forget_menu)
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

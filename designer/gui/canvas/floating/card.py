"""A rounded panel that floats over the canvas."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from designer.drawing.shapes import Rect
from designer.gui.theme import current_theme
from designer.gui.widgets.painter import paint_shapes

_INPUT_EVENTS = (
    QEvent.Type.KeyPress,
    QEvent.Type.ToolTip,
    QEvent.Type.MouseButtonPress,
    QEvent.Type.MouseButtonRelease,
    QEvent.Type.MouseMove,
    QEvent.Type.MouseButtonDblClick,
    QEvent.Type.ContextMenu,
    QEvent.Type.Wheel,
)


class HoverCard(QWidget):
    """No click or key on it reaches the canvas behind."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.canvas = canvas
        self.setCursor(Qt.CursorShape.ArrowCursor)

    def show_at(self, x: int, y: int) -> None:
        """Show it from its top left corner, or as near there as keeps it inside the canvas."""
        self.adjustSize()
        room = self.canvas.size() - self.size()
        self.move(max(0, min(x, room.width() - 4)), max(0, min(y, room.height() - 4)))
        self.show()
        self.raise_()

    def dismiss(self) -> None:
        """Remove it for good, handing the keyboard back to the canvas if it has it."""
        if self.isAncestorOf(self.window().focusWidget() or self.canvas):
            self.canvas.setFocus()
        self.hide()
        self.deleteLater()

    def event(self, event: QEvent) -> bool:
        handled = super().event(event)
        if event.type() in _INPUT_EVENTS:
            event.accept()
            return True
        return handled

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, size = current_theme(), (self.width() - 1, self.height() - 1)
        with QPainter(self) as painter:
            paint_shapes(painter, [Rect(0.5, 0.5, *size, theme.surface, theme.border, radius=8)])

"""A user's hands: real mouse and key events on a canvas, counted as gestures."""

import json

from PySide6.QtCore import QMimeData, QPoint, Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QKeySequence,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from designer.gui.canvas.adding import ITEM_MIME_TYPE
from designer.gui.canvas.picking import HANDLE_DISTANCE
from tests.gui.driving import drop

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT, ALT = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.AltModifier


class Hands:
    """One gesture is a click, a drag, a key or shortcut, or some text ended by Enter."""

    def __init__(self, canvas, window=None):
        """On the start page there is a window, and no canvas."""
        self.canvas, self._window, self.gestures = canvas, window, 0
        self.refusals, self.messages = [], []
        if canvas is not None:
            self.document = canvas.document
            self.document.notices.refused.connect(self.refusals.append)
            self.document.notices.told.connect(self.messages.append)

    def at(self, place):
        return self.canvas.position_of(place) if isinstance(place, str) else place

    def handle_of(self, name):
        """Return the link handle on the top edge of a box."""
        model = self.canvas.model
        half = model.scene.sizes[model.level.box_named[name], 1] / 2 * self.canvas.camera.zoom
        return self.at(name) - QPoint(0, round(half + HANDLE_DISTANCE))

    def between(self, a, b):
        return (self.at(a) + self.at(b)) / 2

    def click(self, place, modifiers=PLAIN):
        QTest.mouseClick(self.canvas, LEFT, modifiers, self.at(place))
        self._done()

    def double_click(self, place):
        QTest.mouseDClick(self.canvas, LEFT, PLAIN, self.at(place))
        self._done()

    def click_widget(self, widget):
        QTest.mouseClick(widget, LEFT)
        self._done()

    def retype(self, field, text):
        """Double-click the word in a field, and type over it."""
        QTest.mouseDClick(field, LEFT, PLAIN, QPoint(8, field.height() // 2))
        self._done()
        self.type(text)

    def hold(self, start, end, modifiers=PLAIN):
        start, end = self.at(start), self.at(end)
        QTest.mouseMove(self.canvas, start)
        QTest.mousePress(self.canvas, LEFT, modifiers, start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(self.canvas, point)
            QApplication.processEvents()
        return end

    def let_go(self, point, modifiers=PLAIN):
        QTest.mouseRelease(self.canvas, LEFT, modifiers, point)
        self._done()

    def drag(self, start, end, modifiers=PLAIN):
        self.let_go(self.hold(start, end, modifiers), modifiers)

    def band(self, first, last, modifiers=PLAIN):
        """Drag a rubber band from just outside one box's top left corner to another's middle."""
        zoom = self.canvas.camera.zoom
        self.drag(self.at(first) - QPoint(round(66 * zoom), round(38 * zoom)), last, modifiers)

    def press(self, keys):
        combination = QKeySequence(keys)[0]
        QTest.keyClick(self._focus(), Qt.Key(combination.key()), combination.keyboardModifiers())
        self._done()

    def type(self, text, enter=True):
        for character in text:
            QTest.keyClicks(self._focus(), character)
        if enter:
            self.press("Return")

    def drop(self, point, **item):
        mime = QMimeData()
        mime.setData(ITEM_MIME_TYPE, json.dumps(item).encode())
        drop(self.canvas, mime, point)
        self._done()

    def menu(self, place):
        point = self.at(place)
        reason = QContextMenuEvent.Reason.Mouse
        event = QContextMenuEvent(reason, point, self.canvas.mapToGlobal(point))
        QApplication.sendEvent(self.canvas, event)
        self._done()
        return QApplication.activePopupWidget()

    def choose(self, place, text):
        """Right-click, then click an item of the menu."""
        menu = self.menu(place)
        action = next(action for action in menu.actions() if action.text() == text)
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())
        self._done()

    def _focus(self):
        dialog = QApplication.activeModalWidget()
        return (dialog or self._window or self.canvas.window()).focusWidget()

    def _done(self):
        self.gestures += 1
        QApplication.processEvents()

"""Uses the whole window at random, dialogs and menus too, and lists every error that escapes.

Run: python -m tests.gui.monkey SEED STEPS [TEMPLATE...]
"""

import os
import random
import sys
import tempfile
import traceback
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QDesktopServices, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QTabBar,
    QWidget,
)

from designer import api
from designer.gui.shell.window import MainWindow
from designer.model.errors import InputError
from tests.gui.driving import LEFT

PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
KEYS = "Return Return Esc Del Tab Left Down Up Space F2 ] + - * Ctrl+Right Ctrl+A Ctrl+Z Ctrl+Y"
TEXTS = ("2", "3", "0", "-1", "1e999", "nan", "", "h100", "2 nvswitch3", "connectx-7", "nvlink3")
TEXTS += ("qm9700", "<b>&x", "a/b[0]", "gpu[0]", "gpu[0:2]", "1, 2", "compute", "0.5")
# Each would take minutes, or end the run.
LEFT_ALONE = ("Quit", "Sweep", "Failures", "Write a Report…", "Compare Designs…")


class Monkey:
    """A timer takes each step, so that it goes on inside a dialog's own event loop."""

    def __init__(self, window, folder, seed, templates):
        self.window, self.folder, self.templates = window, folder, templates
        self.chance = random.Random(seed)
        self._loop, self._steps_left = QEventLoop(), 0

    def run(self, steps):
        self._steps_left = steps
        file = str(self.folder / "design.json")
        api.save(api.load("ring"), Path(file))
        answers = {"getSaveFileName": (file, ""), "getOpenFileName": (file, "")}
        answers |= {"getOpenFileNames": ([file], ""), "getExistingDirectory": str(self.folder)}
        with ExitStack() as stack:
            for name, answer in answers.items():
                stack.enter_context(patch.object(QFileDialog, name, return_value=answer))
            stack.enter_context(patch.object(QDesktopServices, "openUrl"))
            QTimer.singleShot(0, self._step)
            self._loop.exec()

    def _step(self):
        self._steps_left -= 1
        top = QApplication.activePopupWidget() or QApplication.activeModalWidget()
        if self._steps_left < 0 and top is None:
            self._loop.quit()
            return
        QTimer.singleShot(5, self._step)
        if top is not None:
            self._use_dialog(top)
        else:
            self._use_window()

    def _use_dialog(self, top):
        if self._steps_left < 0 or self.chance.random() < 0.12:
            top.close()
        elif isinstance(top, QMenu):
            action = self.chance.choice(top.actions() or [top.menuAction()])
            if action.text() not in LEFT_ALONE:
                QTest.mouseClick(top, LEFT, PLAIN, top.actionGeometry(action).center())
        else:
            self.chance.choice([self.use_control, self.use_control, self.click, self.press])(top)

    def _use_window(self):
        window = self.window
        for dialog in window.findChildren(QDialog):
            if dialog.isVisible():
                self._use_dialog(dialog)
                return
        window.activateWindow()
        if window.page is None or self.chance.random() < 0.005:
            window.open_design(api.load(self.chance.choice(self.templates)), unsaved=False)
        elif self.chance.random() < 0.03:
            window.show_view("schematic")
        elif self.chance.random() < 0.55:
            gestures = [self.click] * 3 + [self.drag] * 2 + [self.press, self.type, self.scroll]
            self.chance.choice([*gestures, self.right_click])(window.page.current_view)
        else:
            gestures = [self.use_menu, self.use_menu, self.use_control, self.click]
            self.chance.choice(gestures)(window.workspace)

    def _point(self, top):
        if hasattr(top, "position_of") and hasattr(top, "stage") and self.chance.random() < 0.8:
            names = top.stage.level.boxes.names
            if names:
                nearby = QPoint(0, self.chance.choice([0, 0, 0, -26]))
                return top.position_of(self.chance.choice(names)) + nearby
        return QPoint(self.chance.randrange(top.width()), self.chance.randrange(top.height()))

    def _spot(self, top):
        point = self._point(top)
        widget = top.childAt(point) or top
        return widget, widget.mapFrom(top, point)

    def click(self, top):
        widget, point = self._spot(top)
        if not isinstance(widget, QTabBar) or widget.tabText(widget.tabAt(point)) not in LEFT_ALONE:
            how = self.chance.choice([QTest.mouseClick] * 3 + [QTest.mouseDClick])
            how(widget, LEFT, self.chance.choice([PLAIN, PLAIN, SHIFT]), point)

    def right_click(self, top):
        widget, point = self._spot(top)
        reason = QContextMenuEvent.Reason.Mouse
        QApplication.sendEvent(widget, QContextMenuEvent(reason, point, widget.mapToGlobal(point)))

    def drag(self, top):
        (widget, start), end = self._spot(top), self._point(top)
        end = widget.mapFrom(top, end)
        QTest.mouseMove(widget, start)
        QTest.mousePress(widget, LEFT, PLAIN, start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(widget, point)
        if self.chance.random() < 0.15:
            self.press(top)
        top.repaint()
        QTest.mouseRelease(widget, LEFT, PLAIN, end)

    def scroll(self, top):
        widget, point = self._spot(top)
        turn, at = QPoint(0, self.chance.choice([-360, 120, 240])), QPointF(point)
        rest = Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(widget, QWheelEvent(at, at, QPoint(), turn, *rest))

    def press(self, top, keys=None):
        pair = QKeySequence(keys or self.chance.choice(KEYS.split()))[0]
        QTest.keyClick(top.window().focusWidget() or top, pair.key(), pair.keyboardModifiers())

    def type(self, top):
        for character in self.chance.choice(TEXTS):
            QTest.keyClicks(top.window().focusWidget() or top, character)
        self.press(top, "Return")

    def use_control(self, top):
        kinds = QAbstractButton | QComboBox | QLineEdit
        found = [w for w in top.findChildren(QWidget) if isinstance(w, kinds) and w.isVisible()]
        control = self.chance.choice(found or [top])
        control.setFocus()
        if isinstance(control, QLineEdit):
            control.selectAll()
            self.type(control)
        elif isinstance(control, QComboBox):
            QTest.keyClick(control, self.chance.choice([Qt.Key.Key_Down, Qt.Key.Key_Up]))
        else:
            QTest.mouseClick(control, LEFT)

    def use_menu(self, _):
        actions = [a for _, a in self.window.menus.available() if a.text() not in LEFT_ALONE]
        self.chance.choice(actions).trigger()


def main(folder, seed, steps, templates):
    errors = set()

    def record(_, error, __):
        text = "".join(traceback.format_exception(error))
        if not isinstance(error, InputError) and text not in errors:
            errors.add(text)
            print(text, flush=True)

    application, sys.excepthook = QApplication([]), record
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    Monkey(window, folder, seed, templates).run(steps)
    edits = sum(page.document.undo_stack.count() for page in window.pages)
    print(f"{steps} steps, {edits} edits in the open designs, {len(errors)} errors")
    for page in window.pages:
        page.document.undo_stack.setClean()
    window.close()
    application.processEvents()
    return bool(errors)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for name in ("CONFIG", "DATA", "STATE", "CACHE"):
            os.environ[f"XDG_{name}_HOME"] = home
        os.environ["FABRIC_DESIGNER_CATALOG"] = home + "/catalog"
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.chdir(home)
        chosen = sys.argv[3:] or ["dgx-h100", "cluster", "torus"]
        sys.exit(main(Path(home), int(sys.argv[1]), int(sys.argv[2]), chosen))

"""Uses the whole window at random, through its menus, the mouse and the keys.

Its choices are seeded, but workers answer when they will, so two runs of a seed can part ways.
Every file dialog is answered from one scratch folder, no link is opened, and no scheduler is named.
`tests/benchmarks/monkey.py` runs it.
"""

import random
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QDesktopServices, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

import designer
from designer.gui.shell import registry
from designer.gui.work.background import is_waiting
from designer.gui.work.tasks import Task
from tests.gui.driving import LEFT
from tests.gui.leftovers import stale_wrappers

PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
KEYS = "Return Return Esc Del Tab Left Down Up Space F2 ] + - * Ctrl+Right Ctrl+A Ctrl+Z Ctrl+Y"
TEXTS = ("2", "3", "0", "-1", "1e999", "nan", "", "h100", "2 nvswitch3", "connectx-7", "nvlink3")
TEXTS += ("qm9700", "<b>&x", "a/b[0]", "gpu[0]", "gpu[0:2]", "1, 2", "compute", "0.5")
TEMPLATES = {"dgx-h100": {}, "ring": {}, "cluster": {"nodes": 2}}
INPUTS = {
    "topology.conf": "SwitchName=s0 Nodes=n[0-1]\n",
    "prices.csv": "part,price_usd\nh100-sxm,25000\n",
    "all_reduce.log": (
        "# Collective test starting: all_reduce_perf\n"
        "# nThread 1 nGpus 2 minBytes 1048576 maxBytes 1048576 step: 2(factor)\n"
        "#  Rank  0 Group  0 Pid 1 on a device  0 [0x01] NVIDIA H100\n"
        "#  Rank  1 Group  0 Pid 1 on a device  1 [0x02] NVIDIA H100\n"
        "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
        "1048576 262144 float sum -1 40.0 26.21 26.21 0 40.0 26.21 26.21 0\n"
    ),
}
# The file that suits a dialog, by a word of its title.
SUITED = {"Import": "topology.conf", "Price": "prices.csv", "Logs": "all_reduce.log"}
MAX_TABS = 4
MAX_COMPONENTS = 600
MAX_WAIT_S = 4


class Monkey:
    """A timer takes each step, so that it goes on inside a dialog's own event loop."""

    def __init__(self, window, folder, seed):
        self.window, self.folder = window, folder
        self.chance = random.Random(seed)
        self.seen = Counter()
        """Steps taken in each view, panel and dialog, by class."""
        self._loop, self._steps_left, self._waits_until_s = QEventLoop(), 0, 0.0
        self._errand, self._errands, self._commands = iter(()), [], []
        self._designs = [designer.load(name, **values) for name, values in TEMPLATES.items()]
        self._timer = QTimer(singleShot=True)
        self._timer.timeout.connect(self._step)

    def run(self, steps):
        """Take some steps, then close every dialog and tab."""
        self._steps_left = steps
        designer.save(self._designs[0], self.folder / "design.json")
        for name, text in INPUTS.items():
            (self.folder / name).write_text(text)
        answers = {
            "getSaveFileName": lambda _, title, usual, *rest: (self._file_to_write(usual), ""),
            "getOpenFileName": lambda _, title, *rest: (self._file_to_read(title), ""),
            "getOpenFileNames": lambda _, title, *rest: ([self._file_to_read(title)], ""),
            "getExistingDirectory": lambda *_: str(self.folder),
        }
        with ExitStack() as stack:
            for name, answer in answers.items():
                stack.enter_context(patch.object(QFileDialog, name, answer))
            stack.enter_context(patch.object(QDesktopServices, "openUrl", lambda _: True))
            self._timer.start(0)
            self._loop.exec()

    def _file_to_write(self, proposed):
        return str(self.folder / f"written-{self.chance.randrange(3)}{Path(proposed).suffix}")

    def _file_to_read(self, title):
        suited = next((name for word, name in SUITED.items() if word in title), "design.json")
        is_wrong = self.chance.random() < 0.15
        return str(self.folder / (self.chance.choice(list(INPUTS)) if is_wrong else suited))

    def _step(self):
        # Armed first, since a step that opens a question returns only once that is answered.
        self._timer.start(4)
        if is_waiting():  # Its events go straight to widgets, and would not be held up.
            return
        if time.monotonic() < self._waits_until_s and self._is_busy():
            self._timer.start(50)
            return
        self._waits_until_s = 0.0
        self._steps_left -= 1
        assert self._steps_left % 50 or not stale_wrappers(), "A wrapper has outlived its object"
        top = self._dialog()
        if self._steps_left < 0:
            self._wind_up(top)
        elif gesture := next(self._errand, None):
            gesture()
        elif top is not None:
            self._use_dialog(top)
        else:
            self._use_window()

    def _is_busy(self):
        return any(task.is_busy for task in self.window.findChildren(Task))

    def _dialog(self):
        shown = (each for each in QApplication.topLevelWidgets() if isinstance(each, QDialog))
        return (
            QApplication.activePopupWidget()
            or QApplication.activeModalWidget()
            or next((each for each in shown if each.isVisible()), None)
        )

    def _wind_up(self, top):
        self._errand = iter(())
        if top is not None:
            top.close()
        elif self.window.pages:
            self._discard(self.window.pages[-1])
        else:
            self._timer.stop()
            self._loop.quit()

    def _discard(self, page):
        with patch.object(self.window.files, "may_close", lambda _: True):
            self.window.close_page(page)

    def _use_dialog(self, top):
        self.seen[type(top).__name__] += 1
        if self.chance.random() < 0.15:
            top.close()
        elif isinstance(top, QMenu):
            action = self.chance.choice(top.actions() or [top.menuAction()])
            if action.text() != "Quit":
                QTest.mouseClick(top, LEFT, PLAIN, top.actionGeometry(action).center())
        else:
            top.activateWindow()
            self.chance.choice([self.use_control] * 4 + [self.click, self.press, self.wait])(top)

    def _use_window(self):
        window, page, roll = self.window, self.window.page, self.chance.random()
        window.activateWindow()
        if page is not None and page.document.fabric.size > MAX_COMPONENTS:
            self._discard(page)
        elif len(window.pages) > MAX_TABS or roll < 0.02:
            self.close_tab()
        elif page is None and roll < 0.5:
            self.seen[type(window.start_page).__name__] += 1
            self.chance.choice([self.click, self.use_control])(window.start_page)
        elif page is None or roll < 0.04:
            self.open_tab()
        elif roll < 0.08:
            errands = [self.sweep, self.report, self.import_file, self.export, self.tour]
            errands += [self.lose_file, self.estimate, self.change_recipe]
            self._errand = self._draw(self._errands, errands)()
        elif roll < 0.12:
            self.press(window, "Alt+1")
        elif roll < 0.55:
            self._use(page.current_view)
        elif roll < 0.75:
            self._use(window.show_panel(self.chance.choice(registry.PANELS).id))
        elif roll < 0.8:
            self.click(window.workspace)
        else:
            offered = sorted({action.text() for _, action in window.menus.available()} - {"Quit"})
            self.use_menu(self._draw(self._commands, offered))

    def _draw(self, deck, cards):
        """Take from a shuffled deck, so that everything has its turn before anything has two."""
        if not deck:
            deck += self.chance.sample(cards, len(cards))
        return deck.pop()

    def _use(self, area):
        self.seen[type(area).__name__] += 1
        gestures = [self.click, self.click, self.drag, self.drag, self.use_control, self.scroll]
        self.chance.choice([*gestures, self.press, self.type, self.right_click])(area)

    # An errand yields a gesture for each step, to reach what chance alone would seldom find.

    def tour(self):
        for view in registry.VIEWS:
            yield lambda view=view: self.use_menu(view.title)
            yield lambda: self.window.page and self._use(self.window.page.current_view)
            yield from self._close_dialogs()

    def sweep(self):
        view = self.window.show_view("sweep")
        view.form.keys[0].setEditText("site.pue")
        view.form.values[0].clear()
        yield lambda: self.type(view.form.values[0], "1.1, 1.3")
        yield self.wait
        yield lambda: self._use(view)

    def estimate(self):
        editor = self.window.show_panel("workloads").editor
        models = self.chance.choice(editor.findChildren(QMenu)[1:3])
        yield self.chance.choice(models.actions()).trigger
        yield self.wait

    def change_recipe(self):
        self.window.open_design(self.chance.choice(self._designs[1:]), unsaved=False)
        inspector = self.window.show_panel("inspector")
        inspector.open_recipe()
        yield lambda: self.type(inspector, self.chance.choice(["3", "5"]))
        yield self.wait
        inspector.recipe.form.more.heading.setChecked(True)
        for _ in range(3):
            yield lambda: self._dialog() or self._use_recipe(inspector.recipe)
            yield self.wait

    def _use_recipe(self, recipe):
        self.seen[type(recipe).__name__] += 1
        self.use_control(recipe)

    def report(self):
        yield lambda: self.use_menu("Write a Report…")
        yield lambda: self.press(self._dialog().file_type, self.chance.choice(["W", "M", "P"]))
        yield lambda: QTest.mouseClick(self._dialog().write_button, LEFT)
        yield self.wait

    def import_file(self):
        yield lambda: self.use_menu("Import…")
        yield lambda: self._dialog().choose_files()
        yield self.wait

    def export(self):
        yield lambda: self.use_menu("Export…")
        yield self.wait

    def lose_file(self):
        yield lambda: self.use_menu("Save As…")
        for path in self.folder.glob("written-*.json"):
            path.unlink()
        yield lambda: self.window.page and self.window.page.disk.poll()

    def _close_dialogs(self):
        while top := self._dialog():
            yield top.close

    def wait(self, _=None):
        """Let the workers answer before the next step."""
        self._waits_until_s = time.monotonic() + MAX_WAIT_S

    def open_tab(self):
        self.window.open_design(self.chance.choice(self._designs), unsaved=False)

    def close_tab(self):
        crosses = self.window.tabs.findChildren(QAbstractButton)
        if crosses and self.chance.random() < 0.5:
            QTest.mouseClick(self.chance.choice(crosses), LEFT)
        elif self.window.page is None:
            self.use_menu("Next Design")
        else:
            self.use_menu("Close")

    def use_menu(self, text):
        """Open the menu that holds a command, if one does at present, and click on it."""
        offered = (action for _, action in self.window.menus.available())
        if (action := next((each for each in offered if each.text() == text), None)) is None:
            return
        menus = self.window.menuBar().findChildren(QMenu)
        menu = next(each for each in menus if action in each.actions())
        menu.popup(self.window.pos())
        menu.setActiveAction(action)
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())

    def _point(self, top):
        if hasattr(top, "position_of") and hasattr(top, "model") and self.chance.random() < 0.8:
            names = top.model.level.paths
            if names:
                nearby = QPoint(0, self.chance.choice([0, 0, 0, -26]))
                return top.position_of(self.chance.choice(names)) + nearby
        return QPoint(self.chance.randint(0, top.width()), self.chance.randint(0, top.height()))

    def _spot(self, top):
        point = self._point(top)
        widget = top.childAt(point) or top
        return widget, widget.mapFrom(top, point)

    def click(self, top):
        widget, point = self._spot(top)
        how = self.chance.choice([QTest.mouseClick] * 3 + [QTest.mouseDClick])
        how(widget, LEFT, self.chance.choice([PLAIN, PLAIN, SHIFT]), point)

    def right_click(self, top):
        widget, point = self._spot(top)
        reason = QContextMenuEvent.Reason.Mouse
        QApplication.sendEvent(widget, QContextMenuEvent(reason, point, widget.mapToGlobal(point)))

    def drag(self, top):
        (widget, start), end = self._spot(top), self._point(top)
        end = widget.mapFrom(top, end)
        # Each event lets the window work, and a form that is rebuilt takes its fields with it.
        QTest.mouseMove(widget, start)
        if isValid(widget):
            QTest.mousePress(widget, LEFT, PLAIN, start)
        for point in ((start + end) / 2, end):
            if isValid(widget):
                QTest.mouseMove(widget, point)
        if self.chance.random() < 0.15 and isValid(top):
            self.press(top)
        if isValid(widget):
            top.repaint()
            QTest.mouseRelease(widget, LEFT, PLAIN, end)

    def scroll(self, top):
        widget, point = self._spot(top)
        turn, at = QPoint(0, self.chance.choice([-360, 120, 240])), QPointF(point)
        rest = Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(widget, QWheelEvent(at, at, QPoint(), turn, *rest))

    def press(self, top, keys=None):
        pair = QKeySequence(keys or self.chance.choice(KEYS.split()))[0]
        QTest.keyClick(_typed_in(top), Qt.Key(pair.key()), pair.keyboardModifiers())

    def type(self, top, text=None):
        for character in text or self.chance.choice(TEXTS):
            if not isValid(top) or "scheduler" in _typed_in(top).accessibleName().lower():
                return
            QTest.keyClicks(_typed_in(top), character)
        if isValid(top):
            self.press(top, "Return")

    def use_control(self, top):
        kinds = QAbstractButton | QComboBox | QLineEdit | QTabBar | QAbstractItemView
        found = [w for w in top.findChildren(QWidget) if isinstance(w, kinds) and w.isVisible()]
        control = self.chance.choice(found or [top])
        control.setFocus()
        if isinstance(control, QLineEdit):
            control.selectAll()
            self.type(control)
        elif isinstance(control, QComboBox):
            QTest.keyClick(control, self.chance.choice([Qt.Key.Key_Down, Qt.Key.Key_Up]))
        elif isinstance(control, QAbstractButton):
            QTest.mouseClick(control, LEFT)
        else:
            self.click(control)


def _typed_in(top):
    """Return the widget that has the keys, if it is in `top`."""
    focused = top.window().focusWidget()
    return focused if focused is not None and top.isAncestorOf(focused) else top

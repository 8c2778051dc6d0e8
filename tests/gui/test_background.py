"""A large design is worked on in the background. Here every design counts as large."""

import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QPushButton

import designer
from designer.drawing import opening
from designer.gui import document as documents
from designer.gui.shell.page import LiveSolve
from designer.gui.work import background
from designer.gui.work.solve_job import solve_design
from designer.model.edits import Edit, Put
from designer.model.storage import design_from_data, read_design
from tests.gui.canvas.conftest import BOARD
from tests.gui.driving import LEFT, will_answer

LINKS = [{"between": [gpu, "s0"], "type": "nvlink4", "count": 9} for gpu in ("g0", "g1")]


class User:
    """Its events go to the window, as the platform's do, and not straight to widgets."""

    def __init__(self, qtbot, window, monkeypatch, path):
        self.qtbot, self.window, self.path = qtbot, window, path
        self.handle, self.threads, self._meanwhile = window.windowHandle(), set(), []
        for module, name in ((documents, "expand"), (opening, "scene_of")):
            monkeypatch.setattr(module, name, self.watched(getattr(module, name)))
        window.files.open_sources([path])
        self.document, self.canvas = window.document, window.page.canvas
        self.settle()

    def watched(self, work):
        def watched(*arguments):
            self.threads.add(threading.current_thread())
            if self._meanwhile:
                assert self._meanwhile.pop().wait(60)
            return work(*arguments)

        return watched

    def meanwhile(self, act):
        """Act during the next expansion, which lasts until that is done."""
        self._meanwhile.append(done := threading.Event())

        def once_it_is_under_way():
            if self._meanwhile:
                QTimer.singleShot(1, once_it_is_under_way)
                return
            try:
                act()
            finally:
                done.set()

        QTimer.singleShot(0, once_it_is_under_way)

    def at(self, name):
        return self.canvas.mapTo(self.window, self.canvas.position_of(name))

    def click(self, name):
        QTest.mouseClick(self.handle, LEFT, pos=self.at(name))

    def press(self, keys):
        combination = QKeySequence(keys)[0]
        QTest.keyClick(self.handle, Qt.Key(combination.key()), combination.keyboardModifiers())

    def settle(self):
        turns = background._turns()
        self.qtbot.waitUntil(lambda: not (turns.held or self.canvas.model.is_behind))

    @property
    def parts(self):
        return [each.id for each in self.document.design.components]


@pytest.fixture
def user(qtbot, window, monkeypatch, tmp_path):
    monkeypatch.setattr(background, "MAX_ROWS_AT_ONCE", 0)
    monkeypatch.setattr(LiveSolve, "solve", lambda _: None)
    window.workspace.toggle_docks()
    designer.save(design_from_data(BOARD | {"links": LINKS}), tmp_path / "board.json")
    user = User(qtbot, window, monkeypatch, tmp_path / "board.json")
    yield user
    assert user.threads and threading.main_thread() not in user.threads
    qtbot.waitUntil(lambda: QApplication.overrideCursor() is None)


def test_edits_undo_and_save_during_an_expansion_are_made_after_it_in_order(user):
    def carry_on():
        for name in ("s1", "ib"):
            user.click(name)
            user.press("Del")
        user.press("Ctrl+Z")
        user.press("Ctrl+S")
        user.click("g0")
        user.press("Del")
        assert len(user.parts) == 5 and user.document.view.selection.components == ("g1",)

    user.click("g1")
    user.meanwhile(carry_on)
    user.press("Del")
    user.settle()
    assert [each.id for each in read_design(user.path).components] == ["g0", "s0", "ib"]
    assert user.parts == user.canvas.model.level.paths == ["s0", "ib"]
    assert user.document.is_dirty and user.document.undo_stack.count() == 3


def test_the_canvas_pans_and_zooms_during_an_expansion_until_a_click_is_held_up(user):
    def wheel():
        QTest.wheelEvent(user.handle, QPointF(user.at("s0")), QPoint(0, -120))

    def steer():
        before, start, middle = user.canvas.camera, user.at("s0"), Qt.MouseButton.MiddleButton
        QTest.keyRelease(user.handle, Qt.Key.Key_Delete)
        QTest.mousePress(user.handle, middle, pos=start)
        QTest.mouseMove(user.handle, start + QPoint(30, 0))
        QTest.mouseRelease(user.handle, middle, pos=start + QPoint(30, 0))
        assert user.canvas.camera == before.panned(30, 0)
        wheel()
        zooms.append(user.canvas.camera.zoom)
        assert zooms[0] < before.zoom
        user.click("ib")
        wheel()
        assert user.canvas.camera.zoom == zooms[0]

    zooms = []
    user.click("g1")
    user.meanwhile(steer)
    user.press("Del")
    user.settle()
    assert user.document.view.selection.components == ("ib",) and user.canvas.camera.zoom < zooms[0]


def test_closing_during_an_expansion_asks_about_the_edit(qtbot, user):
    asked = []
    user.document.design_changed.connect(lambda: asked.append(user.window.isVisible()))
    may_close = user.window.files.may_close
    user.window.files.may_close = lambda page: asked.append(will_answer("Save")) or may_close(page)
    user.click("g1")
    user.meanwhile(user.handle.close)
    user.press("Del")
    qtbot.waitUntil(lambda: not user.window.isVisible())
    assert asked == [True, ["Save the changes to board.json before closing it?"]]
    assert len(read_design(user.path).components) == 4


def test_a_bad_edit_is_refused_and_what_was_typed_meanwhile_is_kept(user, monkeypatch):
    monkeypatch.setattr(documents, "apply_edit", user.watched(documents.apply_edit))
    refusals = []
    user.document.notices.refused.connect(refusals.append)
    user.click("g1")
    user.meanwhile(lambda: user.press("Del"))
    assert not user.document.apply(Edit("Swap", (Put(("components", 0, "part"), "h101"),)))
    assert "h101" in str(*refusals) and len(user.parts) == 5
    user.settle()
    assert "g1" not in user.parts and user.document.undo_stack.count() == 1


def test_results_that_arrive_during_an_expansion_are_not_taken_for_the_new_designs(qtbot, user):
    results, solve, heard = user.document.results, user.window.page.solve, []

    def solve_the_old_design():
        solve.start(solve_design, user.document.design)
        qtbot.waitUntil(lambda: len(background._turns().held) > 0)

    user.document.fabric_changed.connect(solve.cancel)
    results.changed.connect(lambda: heard.append((results.is_stale, results.fresh("counts"))))
    user.click("g1")
    user.meanwhile(solve_the_old_design)
    user.press("Del")
    qtbot.waitUntil(lambda: not any(solve._pool.workers.values()))
    assert heard == [(True, None)]


def test_the_status_bar_says_that_the_window_is_busy_until_it_has_caught_up(qtbot, user):
    working = user.window.status.working
    user.click("g1")
    user.meanwhile(lambda: qtbot.waitUntil(working.isVisible))
    user.press("Del")
    qtbot.waitUntil(working.isHidden)


def test_a_file_dropped_during_an_expansion_opens_after_it(qtbot, user, tmp_path):
    def drop():
        dropped = QMimeData()
        dropped.setUrls([QUrl.fromLocalFile(str(tmp_path / "other.json"))])
        how = Qt.DropAction.CopyAction, dropped, LEFT, Qt.KeyboardModifier.NoModifier
        user.window.dropEvent(QDropEvent(QPointF(), *how))
        assert len(user.window.pages) == 1

    designer.save(user.document.design, tmp_path / "other.json")
    user.click("g1")
    user.meanwhile(drop)
    user.press("Del")
    qtbot.waitUntil(lambda: user.window.document.title == "other.json")
    assert "g1" not in user.parts


def test_a_key_that_follows_the_closing_of_a_dialog_reaches_the_window(qtbot, user, monkeypatch):
    def close_and_save():
        QTest.keyClick(dialog.windowHandle(), Qt.Key.Key_Space)
        QTest.keyClick(dialog.windowHandle(), Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)

    monkeypatch.setattr(background, "_FOCUS_PATIENCE_S", 60)
    dialog = QDialog(user.window)
    dialog.finished.connect(lambda: QTimer.singleShot(30, user.window.activateWindow))
    QPushButton(dialog).clicked.connect(dialog.close)
    dialog.show()
    qtbot.waitUntil(dialog.isActiveWindow)
    user.meanwhile(close_and_save)
    user.document.apply(Edit("Rename", (Put(("name",), "Other"),)))
    qtbot.waitUntil(lambda: not user.document.is_dirty)
    assert read_design(user.path).name == "Other"


def test_a_canvas_painted_in_steps_looks_like_one_painted_at_once(qtbot, user, monkeypatch):
    monkeypatch.setattr(background, "_STEP_S", 0)
    before = user.canvas._backdrop
    user.click("g1")
    user.press("Del")
    qtbot.waitUntil(lambda: "g1" not in user.parts and user.canvas._backdrop is not before)
    user.settle()
    in_steps = user.canvas.grab().toImage()
    user.canvas.repaint_scenery()
    assert user.canvas.grab().toImage() == in_steps


def test_a_small_design_never_leaves_the_windows_thread(qtbot, monkeypatch):
    monkeypatch.setattr(background._Turns, "wait_for", None)
    document = documents.Document(design_from_data(BOARD))
    assert document.apply(Edit("Rename", (Put(("name",), "Other"),)))
    document.undo_stack.undo()
    assert document.fabric.design.name != "Other"

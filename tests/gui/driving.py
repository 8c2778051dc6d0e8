"""Uses the window as a person would."""

import PySide6
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

import designer

LEFT = Qt.MouseButton.LeftButton
PATIENCE_MS = 120_000


def solved(qtbot, document):
    qtbot.waitUntil(lambda: not document.results.is_stale)
    return document.results.solution


def opened(qtbot, window, source, **parameters):
    """Open a template or a design in a new tab, and wait for its figures."""
    design = designer.load(source, **parameters) if isinstance(source, str) else source
    document = window.open_design(design, unsaved=False)
    solved(qtbot, document)
    return document


def press(window, keys):
    QTest.keySequence(QApplication.focusWidget() or window, QKeySequence(keys))


def click(widget, position=None, **options):
    QTest.mouseClick(widget, LEFT, pos=position or widget.rect().center(), **options)


def fill(field, text, key=Qt.Key.Key_Tab):
    field.setFocus()
    field.selectAll()
    QTest.keyClick(field, Qt.Key.Key_Delete)
    QTest.keyClicks(field, text)
    if (suggestions := QApplication.activePopupWidget()) and not suggestions.isAncestorOf(field):
        QTest.keyClick(suggestions, Qt.Key.Key_Escape)
    QTest.keyClick(field.focusProxy() or field, key)


def enter(field, text):
    fill(field, text, Qt.Key.Key_Return)


def pick(chooser, text):
    """Choose from a drop-down list with the keys."""
    chooser.setFocus()
    wanted = chooser.findText(text)
    assert wanted >= 0, text
    while chooser.currentIndex() != wanted:
        QTest.keyClick(
            chooser, Qt.Key.Key_Down if chooser.currentIndex() < wanted else Qt.Key.Key_Up
        )


def drop(target, mime, position):
    # Older releases take only whole pixels, which 6.12 deprecates.
    point = QPointF(position) if PySide6.__version_info__ >= (6, 12) else position
    for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
        event = kind(point, Qt.DropAction.CopyAction, mime, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(target, event)


def shown(qtbot, parent, kind):
    """Wait for a dialog of some class, and for it to have the keyboard."""
    visible = lambda: [each for each in parent.findChildren(kind) if each.isVisible()]  # noqa: E731
    qtbot.waitUntil(lambda: bool(visible()))
    dialog = visible()[-1]
    if dialog.windowType() != Qt.WindowType.Popup:
        dialog.activateWindow()
        qtbot.waitUntil(dialog.isActiveWindow)
    return dialog


def will_answer(text):
    """Click a button of the next question. Returns a list that gets the question's text."""
    asked = []

    def answer():
        box = QApplication.activeModalWidget()
        asked.append(box.text())
        click(next(b for b in box.buttons() if b.text().replace("&", "") == text))

    QTimer.singleShot(0, answer)
    return asked


def will_choose(monkeypatch, path):
    """Stand in for the platform's own file dialogs."""
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))


def refocus(qtbot, window):
    """Give the window the keyboard again after a dialog, as a window manager would."""
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)

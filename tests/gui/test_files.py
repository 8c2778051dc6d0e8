import shutil
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPoint, QTimer, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox, QPushButton

import designer
from designer.gui.crashes import report_errors_in
from designer.gui.recovery import abandoned_work, wait_for_autosaves
from designer.model.design import Design
from designer.model.edits import Edit, Put
from tests.gui.driving import click, drop, press, refocus, shown, will_answer, will_choose


def rename(document, name):
    document.apply(Edit("Rename", (Put(("name",), name),)))


def banner_button(banner, text):
    return next(button for button in banner.findChildren(QPushButton) if button.text() == text)


@pytest.fixture
def path(window, tmp_path):
    """A saved design that the window has open."""
    file = tmp_path / "designs" / "pod & co.json"
    file.parent.mkdir()
    designer.save(Design(name="first"), file)
    window.files.open_sources([file])
    return file


def test_closing_unsaved_work_asks_first(qtbot, window, path):
    rename(window.document, "second")
    assert window.windowTitle() == "pod & co.json • – Fabric Designer"
    will_answer("Cancel")
    assert not window.close()
    refocus(qtbot, window)
    will_answer("Save")
    press(window, "Ctrl+W")
    assert window.document is None and designer.load(path).name == "second"
    assert window.start_page.recent.item(0).text() == path.name


def test_a_file_that_is_open_already_gets_no_second_tab(window, path):
    press(window, "Ctrl+N")
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path)])
    drop(window, dropped, QPoint(5, 5))
    assert len(window.pages) == 2 and window.document.path == path


def test_a_change_on_disk_is_noticed_before_it_is_overwritten(qtbot, window, path):
    rename(window.document, "mine")
    designer.save(Design(name="theirs"), path)
    asked = will_answer("Cancel")
    press(window, "Ctrl+S")
    assert "Someone else" in asked[0] and designer.load(path).name == "theirs"
    window.page.disk.poll()
    click(banner_button(window.page.banner, "Load Their Version"))
    assert window.document.design.name == "theirs" and not window.document.is_dirty
    window.document.undo_stack.undo()
    assert window.document.design.name == "mine" and window.document.is_dirty


def test_a_save_that_fails_says_why_and_keeps_the_work_unsaved(window, tmp_path, monkeypatch):
    document = window.open_design(Design())
    will_choose(monkeypatch, tmp_path / "no such folder" / "a.json")
    asked = will_answer("Cancel")
    press(window, "Ctrl+S")
    assert "cannot be written" in asked[0]
    assert document.is_dirty and document.path is None


def test_a_read_only_file_is_kept_and_the_work_is_saved_elsewhere(window, path, monkeypatch):
    path.chmod(0o444)
    rename(window.document, "second")
    will_choose(monkeypatch, path.with_stem("copy"))
    asked = will_answer("Save As…")
    press(window, "Ctrl+S")
    assert "read-only" in asked[0] and designer.load(path).name == "first"
    assert designer.load(path.with_stem("copy")).name == "second" and not window.document.is_dirty


def test_a_design_whose_folder_is_gone_is_saved_elsewhere(window, path, tmp_path, monkeypatch):
    shutil.rmtree(path.parent)
    window.page.disk.poll()
    will_choose(monkeypatch, tmp_path / "copy.json")
    asked = will_answer("Save As…")
    click(banner_button(window.page.banner, "Save"))
    assert "cannot be written" in asked[0] and designer.load(tmp_path / "copy.json").name == "first"
    assert window.tabs.tabText(0) == "copy.json" and window.page.banner.isHidden()


@pytest.mark.parametrize(
    "lose",
    [Path.unlink, lambda file: file.rename(file.with_stem("b")), lambda f: shutil.rmtree(f.parent)],
    ids=["deleted", "renamed", "folder removed"],
)
def test_a_design_whose_file_is_gone_says_so_and_counts_as_unsaved(qtbot, window, path, lose):
    lose(path)
    asked = will_answer("Cancel")
    press(window, "Ctrl+W")
    assert "has been deleted" in asked[0] and window.page.banner.isVisible()
    assert window.tabs.tabText(0) == "pod && co.json (deleted) •"
    window.page.autosave.flush()
    wait_for_autosaves()
    assert window.page.autosave.file.exists()
    path.parent.mkdir(exist_ok=True)
    refocus(qtbot, window)
    press(window, "Ctrl+S")
    assert designer.load(path).name == "first" and not window.document.is_dirty


def test_a_file_that_comes_back_is_compared_with_the_one_that_went(window, path):
    page, content = window.page, path.read_bytes()
    for returned, is_other in ((content, False), (content.replace(b"first", b"other"), True)):
        path.unlink()
        page.disk.poll()
        assert page.document.is_dirty
        path.write_bytes(returned)
        page.disk.poll()
        assert not page.document.is_dirty and page.banner.isVisible() == is_other


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b'{"format": 1, "comp', "cut short"), (b'{"format": 1, "<b>": 1}', '"<b>"')],
)
def test_a_bad_file_gives_a_dialog_with_its_cause(qtbot, window, tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    window.files.open_sources([tmp_path / "bad.json"])
    text = shown(qtbot, window, QMessageBox).text()
    assert "bad.json" in text and cause in text and window.document is None


def test_unsaved_work_is_recovered_once_its_window_is_gone(window, path):
    page = window.page
    rename(page.document, "unsaved")
    page.autosave.flush()
    wait_for_autosaves()
    assert not abandoned_work()  # This window still holds it.
    shutil.copy(page.autosave.file, page.autosave.file.with_stem("left-behind"))
    will_answer("Discard")
    window.close_page(page)
    wait_for_autosaves()
    window.offer_recovery()
    click(banner_button(window.banner, "Recover"))
    document = window.document
    assert (document.design.name, document.path, document.is_dirty) == ("unsaved", path, True)
    assert window.files.save(window.page)
    wait_for_autosaves()
    assert not list(page.autosave.file.parent.iterdir())


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_shown_and_logged(qtbot, window, path, monkeypatch, caplog):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    report_errors_in(window)
    QTimer.singleShot(0, lambda: 1 / 0)
    assert "division by zero" in shown(qtbot, window, QMessageBox).text()
    assert "ZeroDivisionError" in caplog.text and window.document.design.name == "first"


def test_what_is_being_typed_is_saved_and_undo_reaches_the_design_from_its_field(window, path):
    field = window.show_panel("inspector").page.form.editors["max_power_w"].field
    field.setFocus()
    QTest.keyClicks(field, "900")
    press(window, "Ctrl+S")
    assert designer.load(path).budgets.max_power_w == 900
    press(window, "Ctrl+Z")
    assert field.hasFocus() and window.document.design.budgets.max_power_w is None

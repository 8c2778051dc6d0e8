from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtWidgets import QApplication, QFileDialog

import designer
from designer.gui.importing.export_dialog import ExportDialog
from designer.gui.importing.import_dialog import ImportDialog
from tests.formats.dumps import fat_tree, ibnetdiscover, smi
from tests.gui.driving import drop, fill, shown

LEFT, PATIENCE_MS = Qt.MouseButton.LeftButton, 60_000


def ready(qtbot, dialog):
    qtbot.waitUntil(dialog.ok_button.isEnabled, timeout=PATIENCE_MS)
    return dialog


def test_pasted_text_is_imported_with_a_guess_settled(qtbot, window):
    window.open_text(smi())
    dialog = ready(qtbot, shown(qtbot, window, ImportDialog))
    [guess] = dialog.assumptions.findItems("No GPU model", Qt.MatchFlag.MatchStartsWith)
    spot = dialog.assumptions.visualItemRect(guess).center()
    qtbot.mouseClick(dialog.assumptions.viewport(), LEFT, pos=spot)
    editor = dialog.form.editors["gpu"]
    assert editor.isAncestorOf(dialog.focusWidget())
    fill(editor.field, "b200")
    assert dialog.options.gpu == "b200"
    qtbot.mouseClick(ready(qtbot, dialog).ok_button, LEFT)
    assert designer.solve(window.document.design).bisection.GBps == 3600
    assert window.document.is_dirty


def test_a_dropped_file_is_imported_and_bad_text_is_explained(qtbot, window, tmp_path):
    (tmp_path / "fabric.txt").write_text(ibnetdiscover(fat_tree()))
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(tmp_path / "fabric.txt"))])
    drop(window, mime, window.rect().center())
    dialog = ready(qtbot, shown(qtbot, window, ImportDialog))
    assert dialog.summary.text().startswith("4 hosts")
    QApplication.clipboard().setText("<b>hello</b>")
    qtbot.mouseClick(dialog.paste_button, LEFT)
    qtbot.waitUntil(lambda: "no known format" in dialog.progress.error.text(), timeout=PATIENCE_MS)
    assert not dialog.ok_button.isEnabled()
    qtbot.mouseClick(dialog.remove_button, LEFT)
    assert ready(qtbot, dialog).summary.text().startswith("4 hosts")


def test_export_says_what_is_lost_and_saves(qtbot, window, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "t.xml"), ""))
    window.open_design(designer.load("dgx-h100"))
    window.commands["export"].trigger()
    dialog = ready(qtbot, shown(qtbot, window, ExportDialog))
    assert "Bus ids" in dialog.losses.text()
    qtbot.mouseClick(dialog.copy_button, LEFT)
    assert QApplication.clipboard().text().endswith("</system>\n")
    qtbot.mouseClick(dialog.ok_button, LEFT)
    assert (tmp_path / "t.xml").read_text().startswith('<system version="1">')

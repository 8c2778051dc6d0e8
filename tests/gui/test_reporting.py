from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from designer.gui.reporting import ReportDialog
from designer.model.storage import design_from_data
from tests.designs import pair, written
from tests.gui.driving import PATIENCE_MS, click, opened, pick, press, shown, will_choose
from tests.report.reports import sheets, text_of


def write(qtbot, dialog):
    click(dialog.write_button)
    qtbot.waitUntil(dialog.open_button.isVisible, timeout=PATIENCE_MS)


def test_the_open_design_is_reported_in_the_chosen_type(qtbot, window, monkeypatch, tmp_path):
    opened(qtbot, window, design_from_data(pair(name="Mine")))
    press(window, "Ctrl+Shift+R")
    dialog = shown(qtbot, window, ReportDialog)
    pick(dialog.file_type, "Web page, in one file")
    will_choose(monkeypatch, tmp_path / "review v1.2")
    write(qtbot, dialog)
    assert dialog.status.text() == "Wrote review v1.2.html."
    assert "Design review: Mine" in text_of(tmp_path / "review v1.2.html")


def test_ticked_tabs_and_added_files_are_compared(qtbot, window, monkeypatch, tmp_path):
    for name in ("Other", "Mine"):
        opened(qtbot, window, design_from_data(pair(name=name)))
    window.commands["compare"].trigger()
    dialog = shown(qtbot, window, ReportDialog)
    dialog.designs.setCurrentRow(1)
    QTest.keyClick(dialog.designs, Qt.Key.Key_Space)
    assert not dialog.write_button.isEnabled()

    will_choose(monkeypatch, written(tmp_path, pair(name="Filed")))
    click(dialog.add_button)
    will_choose(monkeypatch, tmp_path / "both.xlsx")
    write(qtbot, dialog)
    assert sheets(tmp_path / "both.xlsx")["Summary"][0][0].endswith("Mine against Filed")

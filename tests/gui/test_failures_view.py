from PySide6.QtCore import Qt

import designer
from designer.gui.document import Document
from designer.gui.panels.failures import FailuresView


def test_a_ranked_failure_is_marked_then_failed_with_one_click(qtbot):
    document = Document(designer.load("dgx-h100"))
    view = FailuresView(document)
    qtbot.addWidget(view)
    view.resize(900, 600)
    view.show()
    qtbot.waitUntil(lambda: view.ranking is not None, timeout=60_000)
    second = view.rows.visualItemRect(view.rows.topLevelItem(1)).topLeft()
    qtbot.mouseClick(view.rows.viewport(), Qt.MouseButton.LeftButton, pos=second)
    assert list(document.fabric.component_ids(document.highlight.components)) == ["nvswitch[1]"]
    qtbot.mouseClick(view.fail_button, Qt.MouseButton.LeftButton)
    assert designer.solve(document.design).bisection.GBps == 1300

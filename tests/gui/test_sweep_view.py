from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from tests.gui.driving import PATIENCE_MS, click, enter, opened


def test_a_sweep_is_typed_run_and_a_point_opens_its_design(qtbot, window):
    opened(qtbot, window, "cluster", nodes=2)
    view = window.show_view("sweep")
    qtbot.waitUntil(lambda: view.form.timed.count() > 0)
    QTest.keyClicks(view.form.keys[0].lineEdit(), "nics_per_node")
    enter(view.form.values[0], "2, 4, 8")
    qtbot.waitUntil(lambda: view.outcome is not None, timeout=PATIENCE_MS)
    assert view.outcome.fronts["capex_usd"] == [0, 1, 2]
    plot = view.plots[0]
    plot.grab()
    spot = plot.getViewBox().mapViewToScene(QPointF(plot.points.points()[1].pos()))
    click(plot.viewport(), plot.mapFromScene(spot))
    assert window.document.design.template.parameters["nics_per_node"] == 4

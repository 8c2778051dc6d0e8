from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import designer
from designer.drawing.shapes import Text
from designer.gui.document import Document
from designer.gui.panels import diagram
from designer.gui.work import background
from designer.model.edits import Edit, Put
from tests.gui.driving import click, will_choose

_FAIL = Edit("Fail", (Put(("patches",), [{"target": "su[0]/leaf[0]", "fail": True}]),))


def shown(qtbot, **parameters):
    view = diagram.DiagramView(Document(designer.load("cluster", **parameters)))
    qtbot.addWidget(view)
    view.resize(900, 600)
    view.show()
    return view


def words(view):
    return {shape.text for shape in view.viewport.drawing.shapes if isinstance(shape, Text)}


def test_networks_and_planes_are_hidden_and_edits_followed(qtbot):
    view = shown(qtbot, nodes=40, wiring="multi-plane", side_networks="storage")
    assert {"Storage network", "Plane 0", "Plane 1"} < words(view)
    click(view.networks["storage"], QPoint(8, view.networks["storage"].height() // 2))
    qtbot.waitUntil(lambda: "Storage network" not in words(view))
    menu = view.planes_button.menu()
    menu.setActiveAction(menu.actions()[1])
    QTest.keyClick(menu, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: "Plane 1" not in words(view))
    view.document.apply(_FAIL)
    qtbot.waitUntil(lambda: "1 failed" in words(view))
    assert not {"Storage network", "Plane 1"} & words(view)
    box = next(box for box in view.viewport.sheet.boxes if box.title == "Host 0")
    x, y = view.viewport.camera.transform.map(*box.at(0.5, 0.5))
    assert view.viewport.tooltip_at(QPoint(round(x), round(y))) == "su[0]/node[0]\nNVIDIA DGX H100"


def test_the_wheel_scrolls_the_page_and_stops_at_its_end(qtbot):
    page = shown(qtbot, nodes=8, side_networks="all").viewport
    zoom, down = page.camera.zoom, QPoint(0, -120)
    for _ in range(30):
        held = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        turn = QWheelEvent(
            QPointF(), QPointF(), QPoint(), down, *held, Qt.ScrollPhase.NoScrollPhase, False
        )
        QApplication.sendEvent(page, turn)
    assert (page.camera.zoom, page.visible_area[3]) == (zoom, pytest.approx(page.drawing.height))
    page.fit()
    assert page.camera.y == 0


def test_a_large_design_is_drawn_in_a_worker_and_then_exported(qtbot, monkeypatch, tmp_path):
    monkeypatch.setattr(background, "MAX_ROWS_AT_ONCE", 0)
    view = shown(qtbot, nodes=8)
    qtbot.waitUntil(lambda: view.task.is_busy)
    assert not view.commands["svg"].isEnabled()
    qtbot.waitUntil(lambda: "Compute network" in words(view))
    for kind in ("svg", "png", "drawio"):
        will_choose(monkeypatch, tmp_path / f"out.{kind}")
        view.commands[kind].trigger()
    assert "Compute network" in (tmp_path / "out.svg").read_text()
    assert QImage(str(tmp_path / "out.png")).width() == 2 * view.viewport.drawing.width
    edges = ElementTree.parse(tmp_path / "out.drawio").findall(".//mxCell[@target]")
    assert len(edges) == len(view.viewport.sheet.wires)

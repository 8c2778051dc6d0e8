import pytest

from designer.gui.canvas.canvas import Canvas
from designer.gui.document import Document
from designer.model.storage import design_from_data
from designer.topologies.registry import build_template
from tests.gui.canvas.hands import Hands

BOARD = {
    "format": 1,
    "components": [
        {"id": "g0", "part": "h100-sxm"},
        {"id": "g1", "part": "h100-sxm"},
        {"id": "s0", "part": "nvswitch3"},
        {"id": "s1", "part": "nvswitch3"},
        {"id": "ib", "part": "qm9700"},
    ],
    "layout": {
        "positions": {
            "g0": [0, 0],
            "g1": [200, 0],
            "s0": [0, 200],
            "s1": [200, 200],
            "ib": [400, 96],
        }
    },
}


@pytest.fixture
def open_canvas(qtbot):
    """Show a canvas on a design, a template's name, design data or nothing; return Hands on it."""

    def show(design=None, **parameters):
        if isinstance(design, str):
            design = build_template(design, parameters)
        elif isinstance(design, dict):
            design = design_from_data(design)
        canvas = Canvas(Document(design))
        qtbot.addWidget(canvas)
        canvas.resize(1000, 700)
        with qtbot.waitActive(canvas):
            canvas.show()
            canvas.activateWindow()
        canvas.setFocus()
        return Hands(canvas)

    return show


@pytest.fixture
def board(open_canvas):
    return open_canvas(BOARD)


@pytest.fixture
def wired(open_canvas):
    links = [{"between": ["g0", "s0"], "type": "nvlink4", "count": 9}]
    return open_canvas(BOARD | {"links": links})

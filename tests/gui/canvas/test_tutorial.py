"""The steps of docs/tutorial.md, by mouse and keys alone in the main window, with each gesture
counted."""

import re
from pathlib import Path

import pytest

import designer
from designer.gui.shell.commands import COMMANDS
from designer.gui.shell.window import MainWindow
from designer.model.design import Design
from tests.gui.canvas.hands import Hands

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"


def wire(hands, first, last, target):
    """Select a row, drop it on one box of another row, and accept the pattern on offer."""
    hands.band(first, last)
    hands.drag(first, target)
    hands.press("Return")


def draw_server(hands):
    for row in ("2 xeon-8480c", "8 connectx-7", "8 pex89104", "8 h100-sxm", "4 nvswitch3"):
        hands.type(row)
    hands.drag("nvswitch[0]", "gpu[0]")
    hands.press("Return")
    wire(hands, "gpu[0]", "gpu[7]", "pcie[0]")
    wire(hands, "nic[0]", "nic[7]", "pcie[0]")
    wire(hands, "pcie[0]", "pcie[7]", "cpu[0]")
    hands.drag("cpu[0]", "cpu[1]")
    hands.type("4")
    hands.type("2 storage connectx-7")
    hands.drag("storage-nic[0]", "cpu[0]")
    hands.press("Return")
    for part in ("2 dimms-1tb", "nvme-set-8", "server-chassis", "baseboard-6kw"):
        hands.type(part)
    hands.press("Ctrl+Shift+L")


def grow_cluster(hands):
    hands.press("Ctrl+A")
    hands.press("Ctrl+G")
    hands.type("node")
    hands.press("*")
    hands.type("32")
    hands.type("8 qm9700")
    hands.drag("leaf[0]", "node[0]")
    hands.press("Return")
    hands.type("4 qm9700")
    hands.drag("spine[0]", "leaf[0]")
    hands.press("Return")
    hands.press("Ctrl+Shift+L")


@pytest.fixture
def hands(qtbot):
    window = MainWindow(COMMANDS)
    qtbot.addWidget(window, before_close_func=lambda w: w.document.undo_stack.setClean())
    window.resize(1366, 768)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    window.open_design(Design(), unsaved=False)
    qtbot.waitUntil(window.page.canvas.hasFocus)
    return Hands(window.page.canvas)


def assert_same_system(drawn, reference):
    ours, theirs = designer.solve(drawn), designer.solve(reference)
    assert ours.passed
    assert ours.counts == theirs.counts
    for tier, cut in theirs.bisection.tiers.items():
        assert ours.bisection.tiers[tier].GBps == cut.GBps
    assert ours.latency.hops == theirs.latency.hops
    assert ours.power.parts_w == theirs.power.parts_w
    return ours


def test_a_dgx_h100_is_drawn_in_under_40_gestures_and_a_cluster_in_under_15_more(hands):
    draw_server(hands)
    for_server = hands.gestures
    server = assert_same_system(hands.document.design, designer.load("dgx-h100"))
    assert server.bisection.GBps == 1800

    grow_cluster(hands)
    for_cluster = hands.gestures - for_server
    cluster = designer.solve(hands.document.design)
    assert (cluster.counts.gpu, cluster.bisection.GBps, cluster.passed) == (256, 128 * 50, True)

    assert not hands.refusals
    assert for_server < 40
    assert for_cluster < 15
    stated = re.findall(r"takes (\d+) gestures", TUTORIAL.read_text("utf-8"))
    assert stated[:2] == [str(for_server), str(for_cluster)]

import json

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from designer.gui.dialogs.generator import GeneratorDialog
from designer.gui.work.tasks import solver_pool
from designer.model.edits import Edit, Put
from tests.gui.canvas.hands import Hands
from tests.gui.driving import (
    click,
    drop,
    fill,
    opened,
    press,
    shown,
    solved,
    will_choose,
)


def drag_from_palette(window, search, positions):
    palette = window.show_panel("palette")
    fill(palette.search, search)
    for position in positions:
        drop(window.page.canvas, palette.tree.mimeData([palette.tree.currentItem()]), position)


def reads(qtbot, window, figure, text):
    value = window.show_panel("results").rows[figure].value
    qtbot.waitUntil(lambda: value.text() == text and value.isEnabled())


def test_draw_a_board_break_it_undo_save_and_get_the_same_figures_as_solve(
    qtbot, window, cli, tmp_path, monkeypatch
):
    click(window.start_page.new_button)
    document, hands = window.document, Hands(window.page.canvas)
    drag_from_palette(
        window, "h100-sxm", [QPoint(90 + 150 * (i % 4), 90 + 100 * (i // 4)) for i in range(8)]
    )
    drag_from_palette(window, "nvswitch3", [QPoint(90 + 150 * i, 320) for i in range(4)])
    for gpu in range(8):
        for switch in range(4):
            hands.drag(hands.handle_of(f"gpu{gpu}"), f"switch{switch}")
    reads(qtbot, window, "bisection_GBps", "1,800 GB/s")

    hands.click("switch0")
    press(window, "Del")
    assert solved(qtbot, document).bisection.GBps < 1800
    change = window.show_panel("results").rows["bisection_GBps"].since_edit
    qtbot.waitUntil(lambda: change.isVisible() and change.text().startswith("▼"))
    press(window, "Ctrl+Z")
    reads(qtbot, window, "bisection_GBps", "1,800 GB/s")

    path = tmp_path / "board.json"
    will_choose(monkeypatch, path)
    press(window, "Ctrl+S")
    press(window, "Ctrl+W")
    assert window.document is None
    press(window, "Ctrl+O")
    printed = json.loads(cli("solve", path, "--json").out)
    assert solved(qtbot, window.document).to_dict().items() <= printed.items()


def test_a_server_grows_into_a_cluster_as_one_undoable_edit(qtbot, window):
    document = opened(qtbot, window, "dgx-h100")
    press(window, "Ctrl+Shift+C")
    dialog = shown(qtbot, window, GeneratorDialog)
    fill(dialog.form.editors["nodes"].field, "4")
    qtbot.waitUntil(lambda: dialog.counts.text().startswith("32 GPUs"))
    QTest.keyClick(dialog.form.editors["nodes"].field, Qt.Key.Key_Return)
    assert solved(qtbot, document).bisection.GBps == 800
    document.undo_stack.undo()
    assert len(document.fabric.gpus) == 8


def test_a_worker_that_dies_is_restarted_and_loses_no_edit(qtbot, window):
    document = opened(qtbot, window, "dgx-h100")
    killed = set(solver_pool().workers)
    for worker in killed:
        worker.kill()
    document.apply(Edit("", (Put(("budgets", "max_power_w"), 1),)))
    assert document.results.fresh("power") is None
    assert "budget-power" in [finding.rule for finding in solved(qtbot, document).findings]
    assert not killed & set(solver_pool().workers)


def test_a_cancelled_solve_leaves_the_figures_stale_until_asked_again(qtbot, window):
    document = opened(qtbot, window, "dgx-h100")
    document.apply(Edit("", (Put(("site", "inlet_air_c"), 30),)))
    window.page.progress.cancel_button.click()
    row = window.show_panel("results").rows["hottest_c"]
    qtbot.waitUntil(lambda: row.mark.text() == "stale")
    before_c = document.results.solution.thermal.hottest_c
    click(window.status.resume_button)
    assert solved(qtbot, document).thermal.hottest_c > before_c

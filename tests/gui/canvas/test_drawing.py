"""Adding, selecting, moving and arranging, by mouse and keys."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from designer.gui.canvas.floating.card import Prompt
from designer.model.storage import design_to_text
from tests.gui.canvas.hands import ALT, SHIFT


def positions(hands):
    scene = hands.canvas.model.scene
    return dict(zip(scene.level.boxes.names, map(tuple, scene.centres.tolist()), strict=True))


def ids(hands):
    return [component.id for component in hands.document.design.components]


def test_a_drop_adds_the_part_under_the_pointer_as_one_undo_step(open_canvas):
    hands = open_canvas()
    hands.drop(QPoint(300, 200), part="h100-sxm")
    assert (hands.at("gpu0") - QPoint(300, 200)).manhattanLength() <= 8
    assert hands.document.view.selection.components == ("gpu0",)
    hands.document.undo_stack.undo()
    assert not hands.document.design.components


def test_a_drop_on_a_box_lands_clear_of_it(board):
    board.drop(board.at("g0"), part="h100-sxm")
    assert abs(positions(board)["gpu0"][1]) > 56


@pytest.mark.parametrize("typed", ["8 h100-sxm", "8x H100 sxm", "h100-sxm x8"])
def test_typing_adds_counted_parts(open_canvas, typed):
    hands = open_canvas()
    hands.type(typed)
    [gpu] = hands.document.design.components
    assert (gpu.id, gpu.part, gpu.count) == ("gpu", "h100-sxm", 8)
    assert len(set(positions(hands).values())) == 8
    assert hands.document.undo_stack.count() == 1


def test_typing_a_template_adds_it_as_a_block(open_canvas):
    hands = open_canvas()
    hands.type("2 dgx-h100")
    assert len(hands.document.fabric.gpus) == 16


def test_click_shift_click_and_rubber_band_select(wired):
    wired.click("g0")
    wired.click("ib", SHIFT)
    assert wired.document.view.selection.components == ("g0", "ib")
    wired.click("g0", SHIFT)
    assert wired.document.view.selection.components == ("ib",)
    wired.band("g0", "s0")
    assert wired.document.view.selection.components == ("g0", "s0")
    assert wired.document.view.selection.links == ("g0--s0:nvlink4",)


def test_a_band_across_a_link_selects_it_alone(wired):
    middle = wired.between("g0", "s0")
    wired.drag(middle + QPoint(-40, 20), middle + QPoint(40, 40))
    assert not wired.document.view.selection.components
    assert wired.document.view.selection.links == ("g0--s0:nvlink4",)


def test_a_move_snaps_unless_alt_is_held_and_escape_cancels_it(board):
    board.drag("ib", board.at("ib") + QPoint(43, 29))
    assert positions(board)["ib"] == (440, 128)
    board.drag("ib", board.at("ib") + QPoint(13, 9), ALT)
    assert positions(board)["ib"] == (453, 137)
    end = board.hold("ib", board.at("ib") + QPoint(0, 120))
    board.press("Esc")
    board.let_go(end)
    assert positions(board)["ib"] == (453, 137)
    assert board.document.undo_stack.count() == 2


@pytest.mark.parametrize("nodes", [4, 32])
def test_moving_or_deleting_one_box_of_an_automatic_layout_moves_no_other(open_canvas, nodes):
    hands = open_canvas("cluster", nodes=nodes)
    hands.press("Ctrl+Shift+L")
    before = positions(hands)
    hands.click("node[1]")
    hands.press("Shift+Down")
    assert positions(hands) == before | {
        "node[1]": (before["node[1]"][0], before["node[1]"][1] + 40)
    }
    hands.document.undo_stack.undo()
    hands.press("Del")
    assert positions(hands) == {name: at for name, at in before.items() if name != "node[1]"}


def test_nudges_are_one_undo_step(board):
    board.click("g1")
    for key in ("Right", "Right", "Up"):
        board.press(key)
    assert positions(board)["g1"] == (216, -8)
    assert board.document.undo_stack.count() == 1


def test_align_and_distribute(board):
    for name in ("g0", "s1", "ib"):
        board.click(name, SHIFT)
    board.canvas.commands["distribute_down"].trigger()
    assert positions(board)["ib"] == (400, 100)
    board.canvas.commands["align_bottom"].trigger()
    assert {positions(board)[name][1] for name in ("g0", "s1", "ib")} == {200}


def test_rename_in_place_keeps_links_and_refuses_a_name_in_use(wired):
    wired.double_click("g0")
    wired.type("g1")
    assert "already used" in wired.canvas.findChild(Prompt).caption.text()
    wired.press("Ctrl+A")
    wired.type("<b>first")
    assert wired.document.design.links[0].between == ("<b>first", "s0")
    assert wired.canvas.hasFocus()


def test_copy_and_paste_cross_windows_with_links(wired, open_canvas):
    wired.band("g0", "s0")
    wired.press("Ctrl+C")
    other = open_canvas()
    other.press("Ctrl+V")
    assert ids(other) == ["g0", "s0"]
    assert other.document.design.links[0].count == 9
    assert positions(other)["s0"][1] - positions(other)["g0"][1] == 200


def test_other_text_is_handed_to_the_window(board, qtbot):
    QApplication.clipboard().setText("GPU0 X NV18")
    with qtbot.waitSignal(board.canvas.foreign_text_pasted) as pasted:
        board.press("Ctrl+V")
    assert pasted.args == ["GPU0 X NV18"]


def test_an_array_copies_links_and_covers_nothing(wired):
    wired.band("g0", "s0")
    wired.press("Ctrl+Shift+D")
    wired.type("3")
    assert len(wired.document.design.links) == 4
    spots = list(positions(wired).values())
    assert len(spots) == 11
    for number, (x, y) in enumerate(spots):
        assert all(abs(x - u) >= 112 or abs(y - v) >= 56 for u, v in spots[:number])


def test_notes_and_frames_are_added_moved_edited_and_deleted(board):
    board.band("g0", "g1")
    board.press("Ctrl+Shift+F")
    board.type("GPUs")
    frame = board.document.design.layout.frames[0]
    assert frame.label == "GPUs"
    title = board.canvas.camera.to_view(board.canvas.model.scene.centres[0] + [100, -52])
    board.drag(title, title + QPoint(0, -40), ALT)
    assert positions(board)["g0"] == (0, -40)
    assert board.document.design.layout.frames[0].y == frame.y - 40

    board.choose(QPoint(120, 560), "Add Note")
    board.type("Check reach")
    board.double_click(QPoint(140, 575))
    board.type("Done")
    assert [note.text for note in board.document.design.layout.notes] == ["Done"]
    board.press("Del")
    assert not board.document.design.layout.notes


def test_the_corner_grip_resizes_a_box(board):
    board.click("ib")
    corner = board.at("ib") + QPoint(59, 31)
    board.drag(corner, corner + QPoint(48, 16))
    assert board.document.design.layout.sizes == {"ib": (160, 72)}


def test_every_gesture_undoes_to_the_same_file(wired):
    before = design_to_text(wired.document.design)
    wired.drag("g1", "s1")
    wired.press("Ctrl+A")
    wired.press("Ctrl+D")
    wired.press("Ctrl+G")
    wired.type("half")
    wired.press("Ctrl+Shift+G")
    wired.press("Ctrl+X")
    assert (wired.document.undo_stack.count(), wired.refusals) == (5, [])
    wired.document.undo_stack.setIndex(0)
    assert design_to_text(wired.document.design) == before

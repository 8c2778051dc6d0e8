"""Blocks opened in place: getting in and out, editing there, layers, routes and bends."""

import networkx as nx
import numpy as np
import pytest
from PySide6.QtCore import QPoint

import designer
from designer.drawing import level as levels
from designer.drawing.layers import DIM, HIDE
from designer.drawing.overlays import FADED
from designer.gui.canvas.commands import opening
from designer.gui.canvas.floating.layers_card import LayersCard
from designer.gui.canvas.picking import grips
from designer.gui.work import background
from designer.model.storage import design_from_text, design_to_text
from tests.gui.canvas.conftest import BOARD
from tests.gui.canvas.hands import SHIFT
from tests.gui.canvas.test_viewing import scroll

NVLINK = {"type": "nvlink4", "count": 2}
PODS = {
    "format": 1,
    "blocks": {
        "board": {
            "components": [
                {"id": "gpu", "part": "h100-sxm", "count": 2},
                {"id": "switch", "part": "nvswitch3"},
            ],
            "links": [{"between": [f"gpu[{n}]", "switch"], **NVLINK} for n in (0, 1)],
        },
        "pod": {
            "components": [
                {"id": "board", "block": "board", "count": 2},
                {"id": "leaf", "part": "nvswitch3"},
            ],
            "links": [{"between": [f"board[{n}]/switch", "leaf"], **NVLINK} for n in (0, 1)],
        },
    },
    "components": [
        {"id": "pod", "block": "pod", "count": 2},
        {"id": "spine", "part": "nvswitch3", "count": 2},
    ],
    "links": [
        {"between": [f"pod[{p}]/leaf", f"spine[{s}]"], **NVLINK} for p in (0, 1) for s in (0, 1)
    ],
}


@pytest.fixture
def pods(open_canvas):
    return open_canvas(PODS)


def corner(hands, name, inward=(0, 0)):
    model = hands.canvas.model
    top_left = model.scene.box_bounds[model.level.box_named[name], :2]
    return hands.canvas.camera.to_view(top_left + inward)


def title(hands, name):
    return corner(hands, name, (24, 18))


def wired_pairs(hands):
    level = hands.canvas.model.level
    drawn = hands.canvas.model.scene.routes.is_drawn
    ends = zip(level.wires.a[drawn], level.wires.b[drawn], strict=True)
    return {frozenset((level.paths[a], level.paths[b])) for a, b in ends}


def grip(hands, action, place=0):
    canvas = hands.canvas
    shown = [g for g in grips(canvas.model, None, canvas.camera.zoom) if g.action == action]
    return canvas.camera.to_view(shown[place].at)


def test_a_block_opens_with_its_links_at_their_real_ends_and_closes_again(pods):
    closed, centres = wired_pairs(pods), pods.canvas.model.scene.centres
    pods.click(corner(pods, "pod[0]"))
    assert {"pod[0]/leaf", "spine[1]"} in wired_pairs(pods)
    assert {"pod[0]/leaf", "pod[0]/board[1]"} in wired_pairs(pods)
    pods.click("pod[0]/board[1]")
    pods.press(">")
    assert {"pod[0]/leaf", "pod[0]/board[1]/switch"} in wired_pairs(pods)
    pods.click("pod[0]/board[1]/gpu[0]")
    pods.press("<")
    assert pods.document.view.opened == {"pod[0]"}
    assert pods.document.view.selection.components == ("pod[0]/board[1]",)
    pods.click(corner(pods, "pod[0]"))
    assert wired_pairs(pods) == closed
    assert (pods.canvas.model.scene.centres == centres).all()
    assert not pods.document.undo_stack.count()


def test_zooming_opens_a_block_and_closes_it(pods):
    view = pods.document.view
    at = pods.at("pod[1]")
    for _ in range(6):
        scroll(pods.canvas, at, (0, 120))
    assert view.opened == {"pod[1]"}
    assert pods.canvas.rect().contains(pods.at("pod[1]/leaf"))
    for _ in range(6):
        scroll(pods.canvas, at, (0, -120))
    assert not view.opened


def test_too_many_boxes_are_refused_and_an_edit_that_makes_them_closes_all(pods, monkeypatch):
    for module in (levels, opening):
        monkeypatch.setattr(module, "MAX_BOXES_OPENED", 12)
    pods.press("Ctrl+.")
    assert "22 boxes" in pods.refusals[0].cause
    pods.press(">")
    pods.click("pod[0]/leaf")
    pods.press("*")
    pods.type("9")
    assert pods.canvas.model.level.size == 4


def test_edits_in_an_opened_block_are_made_in_that_block(pods):
    document = pods.document
    pods.press("Ctrl+.")
    before = pods.at("pod[1]/board[0]/gpu[0]"), pods.at("pod[1]/board[0]/gpu[1]")
    pods.drag(before[1], before[1] + QPoint(0, 40))
    assert document.view.edited == "pod[1]/board[0]"
    assert (pods.at("pod[1]/board[0]/gpu[0]") - before[0]).manhattanLength() <= 2
    assert (pods.at("pod[1]/board[0]/gpu[1]") - before[1] - QPoint(0, 40)).manhattanLength() <= 6
    assert set(document.design.blocks["board"].layout.positions) == {"gpu[0]", "gpu[1]", "switch"}
    assert not document.design.layout.positions

    pods.drag(pods.handle_of("pod[1]/board[0]/gpu[0]"), "pod[1]/board[0]/gpu[1]")
    assert document.design.blocks["board"].links[-1].between == ("gpu[0]", "gpu[1]")
    pods.drop(corner(pods, "pod[1]", (40, 70)), part="connectx-7")
    assert document.design.blocks["pod"].components[-1].part == "connectx-7"
    assert document.view.selection.components == ("pod[1]/nic0",)
    pods.press("Del")
    assert len(document.design.blocks["pod"].components) == 2
    assert not pods.refusals


def test_a_link_across_levels_is_written_in_the_block_round_both_ends(pods):
    pods.press("Ctrl+.")
    pods.click("pod[0]/board[0]/gpu[0]")
    pods.drag(pods.handle_of("pod[0]/board[0]/gpu[0]"), "pod[0]/leaf")
    assert pods.document.design.blocks["pod"].links[-1].between == ("board[0]/gpu[0]", "leaf")


def test_one_opened_instance_can_be_edited_alone(pods):
    pods.press("Ctrl+.")
    pods.document.view.set_edits_all_instances(False)
    pods.click("pod[1]/board[1]/gpu[0]")
    pods.press("Del")
    assert len(pods.document.fabric.gpus) == 7
    assert "pod[1]/board[1]/gpu[0]" not in pods.canvas.model.level.paths


def test_an_opened_block_moves_by_its_title_and_its_contents_keep_their_places(pods):
    pods.press(">")
    pods.drag(title(pods, "pod[1]"), title(pods, "pod[1]") + QPoint(0, 90))
    design = pods.document.design
    assert design.layout.positions["pod[1]"][1] > design.layout.positions["pod[0]"][1]
    assert not design.blocks["pod"].layout.positions


def test_two_gpus_show_all_their_shortest_routes_in_one_picture(pods):
    pods.click("pod[0]")
    pods.press("Ctrl+T")
    pods.type("pod[1]/board[1]/gpu[1]")
    fabric, model = pods.document.fabric, pods.canvas.model
    graph = nx.Graph(zip(*map(fabric.component_ids, (fabric.links.a, fabric.links.b)), strict=True))
    paths = list(nx.all_shortest_paths(graph, "pod[0]/board[0]/gpu[0]", "pod[1]/board[1]/gpu[1]"))
    level, lit = model.level, model.painting.colouring.wire_step >= 0
    ends = zip(level.wires.a[lit], level.wires.b[lit], strict=True)
    shown = {frozenset((level.paths[a], level.paths[b])) for a, b in ends}
    assert shown == {frozenset(hop) for path in paths for hop in nx.utils.pairwise(path)}
    assert f"{len(paths)} routes" in model.painting.colouring.legend.title
    assert "pod[0]/board[1]" not in pods.document.view.opened
    assert all(pods.canvas.rect().contains(pods.at(name)) for name in paths[0])


def test_a_large_design_has_its_routes_found_by_a_worker(qtbot, pods, monkeypatch):
    monkeypatch.setattr(background, "MAX_ROWS_AT_ONCE", 0)
    view, search = pods.document.view, pods.canvas.route_search
    pods.click("pod[0]")
    pods.click("pod[1]", SHIFT)
    pods.press("Ctrl+T")
    assert search.is_busy and view.highlight is None
    pods.press("Escape")
    assert not search.is_busy
    pods.press("Ctrl+T")
    qtbot.waitUntil(lambda: view.highlight is not None)
    assert view.highlight.label.startswith("pod[0]/board[0]/gpu[0] to pod[1]/board[0]/gpu[0]")


def test_gpus_with_no_route_say_so(board):
    board.click("g0")
    board.click("g1", SHIFT)
    board.press("Ctrl+T")
    assert board.refusals[0].cause == "there is no route from g0 to g1."


def test_an_overlay_opens_the_blocks_that_hide_its_links(pods, monkeypatch):
    path = designer.solve(pods.document.design).latency
    monkeypatch.setattr(pods.document.results, "fresh", {"latency": path}.get)
    pods.document.view.show_overlay("path")
    pods.choose(QPoint(30, 300), "Open Along the Overlay")
    assert set(path.path) <= set(pods.canvas.model.level.paths)
    assert len(pods.document.view.opened) == 4


def test_layers_are_dimmed_and_hidden_and_nothing_moves(open_canvas):
    hands = open_canvas("cluster", nodes=4, wiring="multi-plane", side_networks="all")
    canvas, model = hands.canvas, hands.canvas.model
    centres, fabric, wires = model.scene.centres, model.level.fabric, model.level.wires
    network = fabric.link_network[wires.first_link]
    hands.click_widget(canvas.bars.tools.buttons["layers"])
    choices = canvas.findChild(LayersCard).choices
    assert {("Planes", "Plane 0"), ("Planes", "Plane 1")} == {k for k in choices if "Planes" in k}
    hands.click_widget(choices["Networks", "Storage"].button(HIDE))
    hands.click_widget(choices["Planes", "Plane 1"].button(DIM))
    scene, steps = model.scene, model.painting.colouring.wire_step
    assert not scene.routes.is_drawn[network == 1].any()
    assert scene.routes.is_drawn[network == 0].all()
    assert (steps[network == 0] == FADED).mean() == 0.5
    assert (scene.is_hidden == (model.level.network == 1)).all()
    assert (scene.centres == centres).all()
    assert scene.box_at(centres[scene.is_hidden][0]) is None
    hands.press("Esc")
    hands.press("Ctrl+A")
    assert not scene.is_hidden[list(model.picked.boxes)].any()
    assert "dimmed or hidden" in model.painting.colouring.legend.remark


def test_a_bend_is_dragged_saved_and_undone_and_solves_nothing(wired):
    document, model = wired.document, wired.canvas.model
    document.fabric_changed.connect(lambda: pytest.fail("a bend would be solved"))
    wired.click(wired.between("g0", "s0"))
    wired.drag(grip(wired, "new_bend"), wired.canvas.camera.to_view(np.array([-120, 56])))
    wired.drag(grip(wired, "new_bend", 1), wired.canvas.camera.to_view(np.array([-118, 198])))
    (bend,) = design_from_text(design_to_text(document.design)).layout.bends
    assert (bend.between, bend.points) == (("g0", "s0"), ((-120, 56), (-120, 200)))
    wired.press("Esc")
    wired.click(wired.canvas.camera.to_view(np.array([-120, 150])))
    assert model.picked.wires == (0,)
    wired.double_click(grip(wired, "bend"))
    assert document.design.layout.bends[0].points == ((-120, 200),)
    wired.choose(grip(wired, "bend"), "Straighten Wires")
    assert not document.design.layout.bends
    document.undo_stack.setIndex(1)
    assert document.design.layout.bends[0].points == ((-120, 56),)


def test_bends_follow_their_boxes_through_edits(open_canvas):
    layout = BOARD["layout"] | {"bends": [{"between": ["s0", "g0"], "points": [[-96, 96]]}]}
    links = [{"between": ["g0", "s0"], **NVLINK}]
    hands = open_canvas(BOARD | {"links": links, "layout": layout})
    bends = lambda: [(k.between, k.points) for k in hands.document.design.layout.bends]  # noqa: E731
    hands.click("g0")
    hands.press("F2")
    hands.type("first")
    hands.click("s0", SHIFT)
    hands.press("Right")
    assert bends() == [(("first", "s0"), ((-88, 96),))]
    hands.press("Ctrl+D")
    assert len(hands.canvas.model.scene.bends) == 2
    hands.press("Ctrl+G")
    hands.type("pair")
    assert len(bends()) == len(hands.document.design.blocks["pair"].layout.bends) == 1
    hands.press("Ctrl+Shift+G")
    assert len(hands.canvas.model.scene.bends) == 2
    hands.click("first")
    hands.press("Del")
    assert len(bends()) == 1

from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings

import designer
from designer.drawing.palette import DARK, LIGHT
from designer.drawing.physical.board import BoardScene, board_instances
from designer.drawing.physical.elevation import RackScene, rack_pages
from designer.drawing.physical.floor import FloorScene
from designer.drawing.physical.scene import COLOURINGS, Look
from designer.drawing.shapes import Rect, Text
from designer.drawing.svg import to_svg
from designer.model.design import Design
from designer.model.edits import apply_edit
from designer.solver.placement.board import place_board
from tests.solver.physical.building import changed, custom, pair, physics, placed, random_designs
from tests.solver.physical.test_channels import trays


def scenes(design, colouring="temperature"):
    figures = physics(design)
    fabric, look = figures.fabric, Look(DARK, colouring, figures.power, figures.thermal)
    yield FloorScene(fabric, look)
    yield from (RackScene(fabric, racks, look) for racks in rack_pages(fabric)[:2] or [[]])
    yield from (BoardScene(fabric, instance, look) for instance in board_instances(fabric) or [0])


def check(scene):
    left, top, right, bottom = scene.drawing.bounds
    assert (scene.bounds[:, :2] >= (left, top)).all() and (
        scene.bounds[:, 2:] <= (right, bottom)
    ).all()
    svg = to_svg(scene.drawing)
    assert "nan" not in svg and ElementTree.fromstring(svg).tag.endswith("svg")
    for thing in range(min(len(scene.bounds), 3)):
        assert scene.id_of(thing) in scene.describe(thing)
        assert scene.landing(thing, 40, -40).text


@settings(max_examples=15)
@given(random_designs())
def test_any_design_can_be_drawn(design):
    for scene in scenes(design):
        check(scene)


@pytest.mark.parametrize("colouring", COLOURINGS)
def test_odd_and_large_designs_can_be_drawn(colouring):
    one_to_a_rack = changed(designer.load("cluster", nodes=400), "site.rack.max_power_w", 12_000)
    for design in (Design(), pair(), designer.load("gb200-nvl72"), placed(one_to_a_rack)):
        for scene in scenes(design, colouring):
            check(scene)


def test_the_floor_names_its_media_in_words():
    floor = next(scenes(placed(designer.load("cluster", nodes=8))))
    assert "Passive copper (DAC)" in [name for _, name in floor.legend.entries]


def test_a_board_of_no_stated_size_holds_all_that_is_laid_out_on_it():
    design = custom(components=[{"id": "gpu", "part": "chip", "count": 32}])
    *_, board = scenes(apply_edit(design, place_board(design)))
    assert all(board.landing(thing, 0, 0).edit for thing in range(32))


def test_a_hotter_chip_is_further_along_the_scale_and_one_over_its_limit_is_marked():
    figures = physics(changed(designer.load("dgx-b200"), "site.inlet_air_c", 37))
    scene = BoardScene(
        figures.fabric, 0, Look(LIGHT, "temperature", figures.power, figures.thermal)
    )
    tiles = {(s.x, s.y): s for s in scene.shapes if isinstance(s, Rect) and s.stroke}
    gpus = figures.fabric.gpus
    steps = [scene.legend.scale.index(tiles[tuple(scene.bounds[gpu, :2])].fill) for gpu in gpus]
    celsius = figures.thermal.component_c[gpus]
    assert (np.diff(np.array(steps)[np.argsort(celsius)]) >= 0).all() and len(set(steps)) > 1
    marked = [s for s in scene.shapes if isinstance(s, Text) and s.text.startswith("!")]
    assert len(marked) == (celsius > 88).sum() == 4


def test_the_floor_marks_a_cable_that_fails_on_loss_within_its_reach():
    for gpu_mm, fails in ((700, False), (100, True)):
        design = changed(changed(trays(gpu_mm), "enclosure", None), "site.rack.rack_units", 1)
        fabric = physics(placed(design)).fabric
        assert fabric.floor.size == 2 and fabric.runs.signal_m[0] < fabric.runs.reach_m[0]
        names = [name for _, name in FloorScene(fabric, Look()).legend.entries]
        assert ("Beyond reach" in names) == fails

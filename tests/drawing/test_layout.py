"""Automatic layout and routing, judged by geometry alone."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import designer
from designer.drawing.overlays import colouring
from designer.drawing.palette import LIGHT
from designer.drawing.picture import picture
from designer.drawing.scene import scene_of
from designer.drawing.shapes import Text
from designer.drawing.wires.curves import points_along
from designer.fabric.expand import expand
from designer.model.layout import Layout
from designer.model.storage import design_from_data
from designer.topologies.registry import build_template
from tests.designs import HARDWARE
from tests.topologies.checks import SMALL


def scene_of_graph(graph, part_of=lambda node: "chip", link_type=lambda a, b: "fast", **keys):
    names = {node: f"n{number}" for number, node in enumerate(graph)}
    data = HARDWARE | {
        "format": 1,
        "components": [{"id": names[node], "part": part_of(node)} for node in graph],
        "links": [
            {"between": [names[a], names[b]], "type": link_type(a, b)} for a, b in graph.edges
        ],
    }
    return scene_of(expand(design_from_data(data | keys)))


def automatic(name, **parameters):
    design = build_template(name, parameters)
    return scene_of(expand(design.model_copy(update={"layout": Layout()})))


def overlaps(one, other):
    return (
        np.minimum(one[:, None, 2:], other[:, 2:]) > np.maximum(one[:, None, :2], other[:, :2])
    ).all(2)


def assert_apart(rows):
    assert np.isfinite(rows).all()
    assert overlaps(rows, rows).sum() == len(rows)


def lines_through_boxes(scene):
    points = points_along(scene.routes.curves, np.linspace(0, 1, 60)).reshape(-1, 1, 2)
    inside = (np.abs(points - scene.centres) < scene.sizes / 2 - 2).all(axis=2)
    return int(inside.any(axis=1).reshape(-1, 60).any(axis=1).sum())


def one_instance_of_each_block(fabric):
    first = np.unique(fabric.netlist.instances.scope, return_index=True)[1]
    return [fabric.instance_id(instance) for instance in first]


@pytest.mark.parametrize("name", SMALL)
def test_no_level_of_a_template_has_overlaps_clipped_text_or_wires_through_boxes(name):
    fabric = expand(build_template(name))
    for path in one_instance_of_each_block(fabric):
        scene = scene_of(fabric, path)
        assert_apart(
            np.vstack([scene.box_bounds, scene.labels().bounds + np.array([3, 3, -3, -3])])
        )
        assert lines_through_boxes(scene) == 0, path
        shapes = picture(fabric, path).shapes
        assert not [s.text for s in shapes if isinstance(s, Text) and "…" in s.text]


@pytest.mark.parametrize("name", SMALL)
def test_automatic_layout_of_a_template_has_no_overlaps(name):
    assert_apart(automatic(name).box_bounds)


@given(st.integers(1, 70), st.floats(0, 0.3), st.integers(0, 1000))
def test_any_graph_is_laid_out_without_overlap_and_the_same_way_twice(size, density, seed):
    graph = nx.gnp_random_graph(size, density, seed)
    graph.add_edge(0, 0)
    choices = (
        lambda node: ("chip", "hub", "host", "card")[node * seed % 4],
        lambda a, b: ("fast", "bus", "net")[(a + b) * seed % 3],
    )
    scene, again = scene_of_graph(graph, *choices), scene_of_graph(graph, *choices)
    assert_apart(scene.box_bounds)
    assert np.isfinite(scene.routes.curves).all()
    assert np.array_equal(scene.routes.curves, again.routes.curves)


def test_a_mesh_is_a_circle():
    centres = scene_of_graph(nx.complete_graph(8)).centres
    assert np.ptp(np.linalg.norm(centres - centres.mean(axis=0), axis=1)) < 8


def test_a_torus_is_a_grid_whose_wrapping_links_go_round_the_boxes():
    scene = scene_of_graph(nx.grid_2d_graph(4, 6, periodic=True))
    assert [len(np.unique(axis)) for axis in scene.centres.T] == [6, 4]
    assert (scene.routes.is_bent.sum(), lines_through_boxes(scene)) == (10, 0)


def test_a_tree_is_in_tiers_with_each_parent_over_its_children():
    tree = nx.balanced_tree(2, 3)
    centres = scene_of_graph(tree, lambda node: "chip" if node > 6 else "hub").centres
    for parent in range(7):
        children = centres[[2 * parent + 1, 2 * parent + 2]]
        assert children[0, 1] == children[1, 1] > centres[parent, 1]
        assert children[:, 0].mean() == pytest.approx(centres[parent, 0], abs=4)


def test_a_rack_is_one_bus_that_says_how_many_links_it_stands_for():
    scene = automatic("gb200-nvl72")
    assert len(scene.routes.curves) < 40
    assert [label.text for label in scene.labels().items] == ["1,296 links · each to each ×8"]


def test_boxes_without_a_position_keep_clear_of_those_with_one():
    layout = {"positions": {"n0": [0, 0], "n1": [0, 120]}, "sizes": {"n1": [600, 56]}}
    scene = scene_of_graph(nx.path_graph(9), layout=layout)
    assert scene.centres[:2].tolist() == [[0, 0], [0, 120]]
    assert_apart(scene.box_bounds)


def test_one_saved_position_in_a_large_level_moves_no_other_box():
    graph = nx.star_graph(450)
    before = scene_of_graph(graph).centres
    after = scene_of_graph(graph, layout={"positions": {"n7": [-5000, 0]}}).centres
    assert np.flatnonzero((before != after).any(axis=1)).tolist() == [7]


def test_a_very_long_run_of_copies_is_one_box():
    data = HARDWARE | {"format": 1, "components": [{"id": "gpu", "part": "chip", "count": 100_000}]}
    boxes = scene_of(expand(design_from_data(data))).level.boxes
    assert (boxes.names, boxes.gpus.tolist()) == (["gpu[*]"], [100_000])


@pytest.mark.parametrize("nodes", [96, 128])
def test_a_wide_tier_of_spines_is_folded_and_joined_by_one_bus(nodes):
    scene = scene_of(expand(designer.load("cluster", nodes=nodes)))
    assert scene.bounds[2] - scene.bounds[0] < 1200
    assert scene.routes.is_on_bus.all()


def test_side_networks_leave_the_compute_tiers_as_they_are():
    def rows(side):
        scene = scene_of(expand(designer.load("cluster", side_networks=side)))
        y = scene.centres[:, 1]
        return dict(zip(scene.level.boxes.names, y - y[0], strict=True))

    alone, whole = rows("none"), rows("all")
    assert {name: whole[name] for name in alone} == pytest.approx(alone, abs=4)
    assert whole["storage"] == whole["in-band"] == whole["out-of-band"] > max(alone.values())


def test_a_shuffled_torus_of_three_dimensions_is_a_lattice_with_a_colour_for_each_axis():
    torus, shuffled = nx.grid_graph((3, 5, 4), periodic=True), nx.Graph()
    shuffled.add_nodes_from(sorted(torus, key=lambda node: hash(node) % 101))
    shuffled.add_edges_from(torus.edges)
    scene = scene_of_graph(shuffled)
    assert_apart(scene.box_bounds)
    wires, steps = scene.level.wires, colouring(scene.level, LIGHT).wire_step
    assert len(set(steps)) == 6  # A step along each axis, and the paler way round.
    for step in set(steps):
        runs = np.abs(scene.centres[wires.a] - scene.centres[wires.b])[steps == step]
        assert len(np.unique(runs, axis=0)) == 1


def test_failing_one_cable_of_a_bundle_moves_no_box():
    design = designer.load("cluster", nodes=64)
    fabric = expand(design)
    trunk = int(np.flatnonzero(fabric.links.tier == fabric.links.tier.max())[-20])
    assert fabric.links.count[trunk] > 1
    damaged = expand(designer.edit(design).fail(fabric.cable_ids(trunk)[0]).design)
    assert np.array_equal(scene_of(damaged).centres, scene_of(fabric).centres)

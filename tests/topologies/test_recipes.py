"""Systems that are recipes, and what the generators do for them."""

from collections import Counter

import numpy as np
import pytest

import designer
from designer.fabric.expand import expand
from designer.model.catalog import Catalog
from designer.model.storage import design_to_text
from designer.studies.regeneration import regenerate
from designer.topologies.listings import system_title
from designer.topologies.registry import build_template
from tests.topologies.checks import (
    assert_sound,
    cables_by_roles,
    fabric_of,
    flow_between,
    graph_of,
    roles,
)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("helios", {"trays": 9}),
        ("cloudmatrix-384", {"racks": 2}),
        ("trn2-ultraserver", {"z": 2}),
        ("rtx-pro-server", {"nodes": 3}),
        ("hgx-h20", {"nodes": 2}),
        ("dgx-spark", {"nodes": 4, "wiring": "top-of-rack"}),
    ],
)
def test_a_system_is_resized_as_if_built_afresh_and_gets_its_name_back(name, changes):
    sold = build_template(name)
    resized = regenerate(sold, changes).design
    assert design_to_text(resized) == design_to_text(build_template(name, changes))
    assert resized.name != sold.name
    back = regenerate(resized, dict.fromkeys(changes)).design
    assert design_to_text(back) == design_to_text(sold)


@pytest.mark.parametrize(("name", "base"), [("hgx-h20", "dgx-h100"), ("mi325x", "mi300x")])
def test_a_server_grows_as_a_cluster_of_it_does_and_keeps_its_board(name, base):
    grown, board = build_template(name, {"nodes": 2}), build_template(base)
    cluster = build_template("cluster", {"node": name, "nodes": 2})
    assert grown.model_copy(update={"template": cluster.template}) == cluster
    assert grown.name == f"2 × {system_title(name)}" != f"2 × {board.name}"
    server = grown.blocks[name]
    assert (server.placement, server.layout) == (board.placement, board.layout)


def test_an_hpn_segment_has_its_published_switches_and_uplinks():
    fabric = fabric_of("hpn-pod", nodes=256)
    counts, cables = Counter(roles(fabric)), cables_by_roles(fabric)
    assert (counts["leaf"], counts["spine"]) == (2 * 16, 120)
    assert (cables["nic", "leaf"], cables["leaf", "spine"]) == (32 * 128, 32 * 60)


def test_each_nic_of_mrc_reaches_eight_planes():
    graph = graph_of(fabric_of("mrc-131k", nodes=2), "scale-out")
    assert {degree for node, degree in graph.degree if "nic" in node} == {8}


def test_a_default_that_another_size_cannot_have_gives_way():
    design = build_template("multi-building-100k", {"nodes": 32})
    assert any("units_per_pod=196" in own.text for own in design.assumptions)
    assert design.components[0].count == 4


def test_a_system_with_a_network_is_copied_without_it():
    counts = Counter(roles(fabric_of("cluster", node="rtx-pro-server", nodes=2)))
    assert (counts["gpu"], counts["leaf"]) == (16, 1)


def test_two_layers_carry_all_that_half_of_the_gpus_can_send():
    fabric = fabric_of("cloudmatrix-384", racks=2, trays=3)
    assert_sound(fabric)
    gpus = fabric.component_ids(fabric.gpus)
    assert flow_between(graph_of(fabric, "scale-up"), gpus[:24], gpus[24:]) == 24 * 392


def test_only_switches_join_the_racks_of_an_nvl36x2():
    graph = graph_of(fabric_of("gb200-nvl36x2"), "scale-up")
    across = [(a, b, n) for a, b, n in graph.edges.data("count") if a[:7] != b[:7]]
    assert [(a[7:] == b[7:], "switch" in a, n) for a, b, n in across] == [(True, True, 36)] * 18


@pytest.mark.parametrize(
    ("x", "y", "z", "wrap"), [(4, 4, 4, True), (3, 2, 3, True), (2, 3, 1, True), (4, 3, 2, False)]
)
def test_servers_in_trays_are_wired_as_the_bare_torus_is(x, y, z, wrap):
    def links(servers):
        fabric = fabric_of("trn2-ultraserver", x=x, y=y, z=z, wrap=wrap, servers=servers)
        assert_sound(fabric)
        number = {name: n for n, name in enumerate(fabric.component_ids(fabric.gpus))}
        edges = graph_of(fabric, "scale-up").edges.data("count")
        return {frozenset((number[a], number[b])): count for a, b, count in edges}

    assert links(True) == links(False)


def test_an_ultraserver_is_two_racks_of_trays_in_passive_copper():
    fabric = fabric_of("trn2-ultraserver")
    boxes = fabric.enclosures.box[fabric.gpus]
    assert set(Counter(boxes).values()) == {2}
    assert list(Counter(fabric.floor.box_rack[boxes]).values()) == [32, 32]
    assert not set(boxes) & set(fabric.enclosures.box[fabric.is_kind("cpu")])
    media = {row["medium"] for row in designer.cables(fabric.design).to_dict()["cables"]}
    assert media <= {"pcb", "backplane", "dac"}


def test_a_rack_of_trainium3_is_wired_on_a_switch_that_is_marked_as_a_guess():
    solution = designer.solve(designer.load("rack", gpu="trainium3"))
    assert (solution.bisection.GBps, solution.passed) == (36 * 11 * 64, True)
    switch = Catalog().part("neuronswitch1")
    assert switch.hypothetical
    assert {"ports", "power_w", "price_usd"} <= set(switch.estimates)


def test_nodes_back_to_back_each_reach_every_other():
    fabric = fabric_of("cluster", nodes=5, wiring="back-to-back")
    assert_sound(fabric)
    pairs = Counter(frozenset((a[:7], b[:7])) for a, b in graph_of(fabric, "scale-out").edges)
    assert list(pairs.values()) == [2] * 10


@pytest.mark.parametrize(
    ("name", "changes", "advice"),
    [
        ("cloudmatrix-384", {"racks": 13}, "racks=12"),
        ("cloudmatrix-384", {"tray_switches": 3}, "tray_switches=7"),
        ("helios", {"nics_per_gpu": 3}, "nics_on_gpus=false"),
        ("dgx-spark", {"nodes": 4}, "wiring=rail-optimised"),
        ("trn2-ultraserver", {"links_per_pair": 3}, "links_per_pair=2"),
    ],
)
def test_a_size_that_cannot_be_wired_gives_the_nearest(name, changes, advice):
    with pytest.raises(designer.InputError, match=advice):
        build_template(name, changes)


def test_fibre_between_buildings_is_bought_by_the_metre():
    def solved(metres):
        design = designer.load("cluster", nodes=2, buildings=2, building_distance_m=metres)
        return designer.solve(design).cost

    near, far = solved(1100), solved(1600)
    # A server's eight ports each have a link across.
    assert [item.quantity for item in far.items if item.id == "fr-metre"] == [8 * 1500]
    assert far.capex_usd - near.capex_usd == pytest.approx(8 * 0.5 * 200)


def test_a_route_that_has_no_price_says_so_on_the_order():
    order = designer.bom(designer.load("cluster", nodes=2, sites=2, site_distance_km=40)).order
    (line,) = (line for line in order if line.item.startswith("zr-fibre"))
    assert line.name.endswith("of which only 100 m is priced")


def test_a_long_fibre_is_ordered_with_its_network():
    design = designer.load("cluster", nodes=2, buildings=2, building_distance_m=101)
    order = designer.bom(design).to_dict()["order"]
    (line,) = (line for line in order if line["item"] == "dr-metre")
    assert (line["network"], line["quantity"]) == ("compute", 8)
    assert line["total_usd"] == pytest.approx(8 * 0.8)


@pytest.mark.parametrize(("switch", "modules"), [("sn6600", 8 + 4), ("sn6810", 8)])
def test_co_packaged_optics_need_no_module_at_the_switch(switch, modules):
    """A server has four twin modules, and a cage of 1.6T takes four of the 16 links."""
    design = designer.load("cluster", nodes=2, network="roce", switch=switch, medium="dr")
    solution = designer.solve(design)
    assert solution.passed
    assert sum(own.quantity for own in solution.cost.items if "module" in own.name) == modules


def test_each_building_is_a_hall_of_its_own():
    fabric = expand(designer.load("multi-building-100k", nodes=256))
    floor = fabric.floor
    rows = floor.y_m[floor.box_rack[fabric.enclosures.box[fabric.gpus]]].reshape(4, -1)
    assert (rows[1:].min(axis=1) - rows[:-1].max(axis=1) > fabric.design.site.row_pitch_m).all()
    assert np.allclose(rows - rows[:, :1], rows[0] - rows[0, 0])


def test_a_smaller_system_gives_up_no_more_defaults_than_it_must():
    design = designer.load("multi-building-100k", nodes=1024)
    given_up = [own.text for own in design.assumptions if "cannot be wired" in own.text]
    assert given_up == ["units_per_pod=196 cannot be wired here, so it is auto."]


def test_a_scheduled_fabric_is_non_blocking_on_its_own_links_and_unmeasured():
    design = designer.load(
        "cluster", nodes=40, network="roce", switch="jericho3-ai", spine_switch="ramon3"
    )
    solution = designer.solve(design)
    assert solution.bisection.GBps == 160 * 50
    assert not [own for own in solution.findings if own.severity != "info"]
    assert "this kind of network" in " ".join(solution.collectives[1].explanation)

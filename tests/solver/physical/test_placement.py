from contextlib import suppress
from itertools import combinations, count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import designer
from designer.fabric.expand import expand
from designer.model.design import Design
from designer.model.edits import apply_edit
from designer.model.errors import InputError
from designer.model.progress import watching
from designer.model.storage import design_from_text, design_to_text
from designer.solver.cables import cable_count, cable_schedule
from designer.solver.placement.board import place_board
from designer.solver.placement.changes import add_rack, follow_placement, move_box
from designer.solver.power import solve_power
from designer.studies.hall import fit_hall
from tests.solver.physical.building import (
    changed,
    custom,
    findings,
    media_of,
    pair,
    physics,
    placed,
)


def crowded(**limits):
    """Eight DGX H100 in one rack."""
    group = {
        "id": "rack",
        "holds": [{"boxes": "node[*]", "per_rack": 8}],
        "limits": {"rack_units": 64} | limits,
    }
    return changed(designer.load("cluster", nodes=8), "placement", {"racks": [group]})


def mounts(design):
    fabric = expand(design)
    floor = fabric.floor
    boxes = np.flatnonzero(floor.box_is_mounted)
    return {fabric.box_id(b): (fabric.rack_id(floor.box_rack[b]), floor.box_unit[b]) for b in boxes}


@pytest.mark.parametrize(
    ("limits", "rule", "per_rack"),
    [
        ({"max_power_w": 40_000}, "rack-over-power", 4),
        ({"feeds": {"count": 2, "amps": 60, "redundancy": "2N"}}, "rack-over-feeds", 3),
        ({"feeds": {"count": 3, "amps": 60, "redundancy": "N+1"}}, "rack-over-feeds", 6),
        ({"max_power_w": 1e5, "max_air_heat_w": 25_000}, "rack-over-cooling", 2),
        ({"max_power_w": 1e5, "max_weight_kg": 700}, "rack-over-weight", 5),
        ({"max_power_w": 1e5, "rack_units": 42}, "rack-overfull", 5),
    ],
)
def test_eight_dgx_in_one_rack_fail_and_the_fix_spreads_them(limits, rule, per_rack):
    design = crowded(**limits)
    (error,) = findings(design)
    assert (error.rule, error.where) == (rule, tuple(f"node[{n}]" for n in range(8)))
    assert error.message.startswith("rack[0] ")
    fixed = apply_edit(design, error.edit)
    assert designer.solve(fixed).findings == ()
    assert fixed.placement.racks[0].holds[0].per_rack == per_rack


def test_a_rack_block_of_separate_servers_is_spread_too():
    rack = {
        "enclosure": {"kind": "rack"},
        "budgets": {"max_power_w": 1500},
        "components": [{"id": "server", "block": "server", "count": 8}],
    }
    server = {"host": True, "components": [{"id": "gpu", "part": "chip"}]}
    design = custom(
        blocks={"rack": rack, "server": server}, components=[{"id": "r", "block": "rack"}]
    )
    fixed = apply_edit(design, findings(design, "budget-block")[0].edit)
    power = physics(fixed).power
    assert power.racks == 2 and power.busiest_rack_w <= 1500


@pytest.mark.parametrize("nodes", [None, 2])
def test_a_rack_scale_system_is_never_split(nodes):
    design = (
        designer.load("cluster", node="gb200-nvl72", nodes=nodes)
        if nodes
        else designer.load("gb200-nvl72")
    )
    design = placed(changed(design, "site.rack.max_power_w", 40_000))
    (error,) = findings(design)
    assert error.rule == "rack-over-power" and error.edit is None and "not split" in error.fix
    fabric = expand(design)
    racks = fabric.floor.box_rack[fabric.enclosures.box[fabric.gpus]]
    assert set(np.unique(racks, return_counts=True)[1]) == {72}


@settings(max_examples=12)
@given(
    st.integers(2, 70),
    st.sampled_from(["rail-optimised", "top-of-rack"]),
    st.integers(12, 90),
    st.integers(20, 52),
)
def test_automatic_placement_racks_every_box_within_every_limit(nodes, wiring, kw, units):
    site = {"rack": {"max_power_w": kw * 1000, "rack_units": units, "max_weight_kg": 600}}
    figures = physics(
        placed(changed(designer.load("cluster", nodes=nodes, wiring=wiring), "site", site))
    )
    floor = figures.fabric.floor
    assert floor.box_is_mounted.all()
    assert len(set(zip(floor.x_m, floor.y_m, strict=True))) == floor.size
    for rack in range(floor.size):
        own = floor.box_rack == rack
        taken = [
            u
            for b in np.flatnonzero(own)
            for u in floor.box_unit[b] + np.arange(floor.box_units[b])
        ]
        assert len(set(taken)) == len(taken) and 1 <= min(taken) <= max(taken) <= units
        assert figures.power.box_peak_w[own].sum() <= kw * 1000
        assert floor.box_kg[own].sum() <= 600


def test_switches_stand_among_their_servers_so_cables_are_shorter():
    def cable_m(design):
        fabric = expand(design)
        links, is_nic = fabric.links, fabric.is_kind("nic")
        metres = fabric.runs.length_m * links.count * (links.tier == 2)
        return metres.sum(), metres[is_nic[links.a] | is_nic[links.b]].sum()

    design = placed(designer.load("cluster", nodes=512))
    groups = [group.model_copy(update={"positions": ()}) for group in design.placement.racks]
    all_m, nodes_m = cable_m(design)
    apart_m, nodes_apart_m = cable_m(changed(design, "placement.racks", tuple(groups)))
    assert all_m < apart_m
    assert nodes_m < 0.5 * nodes_apart_m


def test_a_top_of_rack_switch_shares_its_servers_rack():
    where = mounts(
        placed(designer.load("cluster", nodes=8, wiring="top-of-rack", nodes_per_unit=2))
    )
    assert where["su[1]/node[0]"][0] == where["su[1]/node[1]"][0] == where["su[1]/leaf[0]"][0]


def test_a_switch_box_drawn_inside_a_server_is_racked_as_well():
    parts = [{"id": "gpu", "part": "chip"}, {"id": "leaf", "part": "qm9700"}]
    server = {"host": True, "components": parts}
    design = custom(blocks={"server": server}, components=[{"id": "a/b[1]", "block": "server"}])
    assert mounts(placed(design)).keys() == {"a/b[1]", "a/b[1]/leaf"}


def test_a_large_placement_is_small_and_survives_saving():
    design = placed(designer.load("cluster", nodes=1000))
    assert len(design.placement.model_dump_json(exclude_defaults=True)) < 1000
    assert design_from_text(design_to_text(design)).placement == design.placement


def test_removing_or_moving_one_box_moves_no_other():
    design = placed(designer.load("cluster", nodes=8))
    before = mounts(design)
    after = mounts(changed(design, "patches", ({"target": "node[1]", "remove": True},)))
    assert after == {name: place for name, place in before.items() if name != "node[1]"}
    fabric = expand(design := apply_edit(design, add_rack(expand(design))))
    box = fabric.enclosures.box[fabric.find_components("node[1]")[0]]
    moved = apply_edit(design, move_box(fabric, box, fabric.floor.size - 1, 3))
    assert mounts(moved) == before | {"node[1]": ("rack[0]", 3)}


@pytest.mark.parametrize(
    ("path", "value", "rule", "words"),
    [
        ("placement.mounts", {"node[1]": {"unit": 5}}, "boxes-overlap", "node[0]"),
        ("placement.floor_m", {"node-rack[1]": [0.3, 0.5]}, "racks-overlap", "node-rack[0]"),
        ("placement.floor_m", {"node-rak[1]": [9, 9]}, "stale-placement", 'Use "node-rack[1]"'),
        ("placement.mounts", {"nod[1]": {"unit": 5}}, "stale-placement", 'Use "node['),
        ("placement.mounts", {"node[1]/gpu[0]": {"unit": 5}}, "stale-placement", "no chassis"),
        ("placement.board_mm", {"gone": [1, 1]}, "stale-placement", "no single component"),
        ("placement.racks.0.count", 1, "stale-placement", "room for 4 of its 8"),
        ("placement.racks.0.count", 1, "box-not-placed", "node[4]"),
        ("site.hall", {"rack_positions": 2}, "hall-over-limit", "rack positions"),
        ("blocks.dgx-h100.enclosure.supplies.count", 4, "supplies-not-redundant", "6.6 kW"),
        ("blocks.dgx-h100.enclosure.supplies.count", 2, "supplies-overloaded", "6.6 kW"),
    ],
)
def test_a_faulty_placement_is_a_finding(path, value, rule, words):
    design = changed(placed(designer.load("cluster", nodes=8)), path, value)
    (finding,) = findings(design, rule)
    assert words in f"{finding.message} {finding.fix}"
    if finding.edit:
        assert not findings(apply_edit(design, finding.edit), rule)


@pytest.mark.parametrize(
    ("stated", "medium", "length_m"),
    [
        ({"medium": "zr", "length_m": 40_000}, "zr", 40_000),
        ({"medium": "auto", "length_m": 40_000}, "zr", 40_000),
        ({"length_m": 8000}, "lr", 8000),
        ({"medium": "dr"}, "dr", 0.54445),
        ({}, "dac", 0.54445),
    ],
)
def test_choosing_media_overrides_no_stated_length_or_medium(stated, medium, length_m):
    design = custom(
        components=[{"id": "leaf", "part": "qm8700", "count": 2}],
        links=[{"between": ["leaf[0]", "leaf[1]"], "type": "ib-hdr"} | stated],
    )
    design = designer.place(design, auto_media=True).design
    assert media_of(design) == [medium]
    assert expand(design).runs.length_m[0] == pytest.approx(length_m)


def test_bare_links_on_a_board_get_the_medium_that_their_length_needs():
    for y_mm, medium in ((300, "pcb"), (700, "flyover")):
        board = {"board_mm": {"a": [50, 50], "b": [50, y_mm]}}
        design = pair(enclosure={}, placement=board)
        assert media_of(apply_edit(design, follow_placement(expand(design)))) == [medium]


@pytest.mark.parametrize("design", [Design(), pair()])
def test_loose_chips_cannot_be_racked(design):
    with pytest.raises(InputError, match="nothing to put in racks"):
        placed(design)


@pytest.mark.parametrize("name", ["dgx-b200", "pcie-server", "stacked-dies"])
def test_an_automatic_board_has_no_overlap_and_stays_on_the_board(name):
    design = designer.load(name)
    (board,) = expand(apply_edit(design, place_board(design))).boards.boards
    assert (board.centre_mm - board.size_mm / 2 >= -0.5).all()
    for a, b in combinations(range(len(board.centre_mm)), 2):
        assert (
            abs(board.centre_mm[a] - board.centre_mm[b])
            >= (board.size_mm[a] + board.size_mm[b]) / 2 - 1
        ).any()


def test_the_cable_schedule_has_each_cable_once_on_a_port_of_its_own():
    fabric = expand(placed(designer.load("cluster", nodes=40)))
    cables = list(cable_schedule(fabric))
    assert len(cables) == cable_count(fabric) == fabric.links.count[fabric.links.tier == 2].sum()
    assert len({end for c in cables for end in ((c.a, c.a_port), (c.b, c.b_port))}) == 2 * len(
        cables
    )
    first = cables[0]
    assert (first.a_rack, first.a_unit, first.length_source) == ("node-rack[0]", 1, "routed")
    assert first.length_m == approx(fabric.runs.length_m[fabric.find_links(first.id)[0]], abs=1e-3)


@pytest.mark.parametrize(
    ("hall", "binding"),
    [
        ({"max_power_w": 500_000, "rack_positions": 100}, "max_power_w"),
        ({"max_power_w": 500_000, "rack_positions": 6}, "rack_positions"),
        ({"max_facility_power_w": 500_000, "max_air_heat_w": 100_000}, "max_air_heat_w"),
    ],
)
def test_a_hall_holds_the_most_nodes_that_pass_with_their_network(hall, binding):
    def is_over(nodes):
        design = changed(placed(designer.load("cluster", nodes=nodes)), "site.hall", hall)
        return bool(findings(design, "hall-over-limit"))

    fit = fit_hall(changed(designer.load("dgx-h100"), "site.hall", hall))
    assert (fit.binding, fit.gpus) == (binding, 8 * fit.units)
    assert not is_over(fit.units) and is_over(fit.units + 1)
    assert not findings(fit.design)


@pytest.mark.parametrize(("kw", "binding"), [(55, "max_power_w"), (900, "network")])
def test_a_hall_holds_what_adding_one_node_at_a_time_reaches(kw, binding):
    def fits(nodes):
        with suppress(InputError):
            grown = placed(designer.load("cluster", nodes=nodes, radix=12))
            return solve_power(expand(grown)).wall_w <= 1e3 * kw

    tried = []
    with watching(lambda stage, _: tried.append(stage.startswith("trying"))):
        fit = designer.hall(designer.load("cluster", nodes=2, radix=12), mw=kw / 1e3)
    assert (fit.units + 1, fit.binding) == (next(n for n in count(2) if not fits(n)), binding)
    assert sum(tried) <= 5


def test_a_hall_keeps_the_clusters_own_parts():
    design = changed(designer.load("cluster", nodes=4), "site.hall.max_power_w", 200_000)
    capped = changed(design, "parts", {"h100-sxm": {"like": "h100-sxm", "power_w": 350}})
    assert fit_hall(capped).gpus > 1.3 * fit_hall(design).gpus


def test_no_rack_scale_system_fits_racks_that_cannot_feed_it():
    site = {"hall": {"max_power_w": 5e6}, "rack": {"max_power_w": 60_000}}
    fit = fit_hall(changed(designer.load("gb200-nvl72"), "site", site))
    assert (fit.gpus, fit.binding) == (0, "rack.max_power_w")


def test_a_design_with_no_network_is_copied():
    fit = fit_hall(pair({"ports": {"my-link": 1}}, site={"hall": {"max_power_w": 7100}}))
    assert (fit.unit, fit.gpus) == ("copy", 20)

import json

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import designer
from designer.fabric.expand import expand
from designer.model.catalog import USER_FOLDER_VARIABLE
from designer.model.errors import InputError
from designer.model.parts import Part
from designer.model.storage import design_from_data
from designer.studies.regeneration import regenerate
from designer.topologies.parameters import UnwirableError
from designer.topologies.registry import build_template, template
from tests.topologies.checks import assert_sound, built_or_nearest, flow_between, graph_of, roles

NVL72 = {
    "gpu": "gb200",
    "gpus_per_tray": 4,
    "trays": 18,
    "switch": "nvswitch4",
    "switch_trays": 9,
    "switches_per_tray": 2,
}
OWN = {
    "link_types": {"ray": {"tier": "scale-up", "bandwidth_GBps": 50, "lanes": 2}},
    "parts": {
        "chip": {"kind": "gpu", "ports": {"ray": 16}, "core_power_w": 900},
        "card": {"kind": "gpu", "ports": {"ray": 6, "pcie5-x16": 1}, "power_w": 400},
        "hub": {"kind": "switch", "ports": {"ray": 144}, "power_w": 600},
        "fan-out": {"kind": "switch", "ports": {"pcie5-x16": 12}, "power_w": 60},
    },
}


def problems(solution):
    return {finding.rule for finding in solution.findings if finding.severity != "info"}


def media_between_racks(design):
    fabric = expand(design)
    rack = fabric.floor.box_rack[fabric.enclosures.box]
    apart = rack[fabric.links.a] != rack[fabric.links.b]
    return [fabric.runs.media[number] for number in np.unique(fabric.runs.medium[apart])]


def with_own_entries(name):
    data = build_template(name).model_dump(mode="json", exclude_defaults=True)
    return design_from_data(data | OWN | {"format": 1})


@pytest.mark.parametrize(
    "changes",
    [{}, *({"trays": 9, "racks": 2, "switch_trays": count} for count in (9, 5, None))],
)
def test_72_gpus_have_the_bisection_of_an_nvl72_in_one_rack_or_two(changes):
    solution = designer.solve(build_template("rack", NVL72 | changes))
    assert (solution.bisection.GBps, solution.bisection.exact) == (32_400, True)
    assert not problems(solution)


def test_the_default_has_the_power_and_cost_of_an_nvl72():
    ours, theirs = (designer.solve(build_template(name)) for name in ("rack", "gb200-nvl72"))
    assert ours.power.box_peak_w.sum() == pytest.approx(theirs.power.box_peak_w.sum(), rel=0.01)
    assert ours.cost.instance_usd[0] == pytest.approx(theirs.cost.instance_usd[0], rel=0.01)
    assert not ours.findings


def test_the_elevation_has_shelves_for_the_load_and_manifolds_for_liquid():
    def boxes(**parameters):
        fabric = expand(build_template("rack", parameters))
        assert fabric.floor.box_is_mounted[~fabric.enclosures.is_loose].all()
        return roles(fabric).count("power-shelf"), roles(fabric).count("manifold")

    assert boxes() == (8, 2)
    assert boxes(trays=2, cooling="air") == (2, 0)


def test_two_racks_of_36_are_joined_chip_to_twin_as_an_nvl36x2_is():
    design = build_template("rack", NVL72 | {"trays": 9, "racks": 2})
    graph = graph_of(expand(design), "scale-up")
    across = [(a, b, n) for a, b, n in graph.edges.data("count") if a[:7] != b[:7]]
    assert [(a[7:] == b[7:], n) for a, b, n in across] == [(True, 36)] * 18


def test_neighbours_are_joined_by_copper_and_distant_racks_by_optics():
    def optical(racks):
        design = build_template("rack", {"trays": 4, "racks": racks})
        return {bool(medium.optical) for medium in media_between_racks(design)}

    assert optical(2) == {False}
    assert optical(6) == {False, True}


def test_too_few_ports_between_switches_taper_the_domain_and_say_so():
    design = build_template("rack", NVL72 | {"racks": 2, "switch_trays": 18})
    # 18 planes of 4 chips, with 36 ÷ 3 links a pair, of which 4 pairs are cut.
    assert designer.solve(design).bisection.GBps == 18 * 12 * 4 * 50
    assert "tapered" in design.description
    assert "switch_trays=27" in design.assumptions[0].text


@settings(max_examples=25)
@given(
    gpu=st.sampled_from(["gb200", "h100-sxm", "rubin", "v100-sxm2", "chip", "card"]),
    gpus_per_tray=st.integers(1, 8),
    trays=st.integers(1, 9),
    switch_trays=st.none() | st.integers(1, 12),
    switches_per_tray=st.integers(1, 4),
    racks=st.integers(1, 4),
    cooling=st.sampled_from(["liquid", "air"]),
    random=st.randoms(),
)
def test_any_rack_is_sound_and_has_the_bisection_that_it_claims(random, **parameters):
    within = design_from_data(OWN | {"format": 1})
    try:
        design = build_template("rack", parameters, within)
    except UnwirableError as error:
        parameters |= error.nearest
        design = build_template("rack", parameters, within)
    fabric = expand(design)
    gpus = list(fabric.component_ids(fabric.gpus))
    assert len(gpus) == parameters["racks"] * parameters["trays"] * parameters["gpus_per_tray"]
    assert_sound(fabric)
    assert fabric.tiers.domains == 1
    allowed = {"no-host", "assumed-resistance", "part-too-hot", "module-too-hot", "rack-overfull"}
    assert problems(designer.solve(design)) <= allowed
    assume(len(gpus) > 1 and "tapered" not in design.description)
    graph, half = graph_of(fabric, "scale-up"), len(gpus) // 2
    ports = fabric.catalog.pools(parameters["gpu"])[0]
    each_GBps = ports.lanes / ports.types[0].lanes * ports.types[0].bandwidth_GBps
    for order in (gpus, random.sample(gpus, len(gpus))):
        assert flow_between(graph, order[:half], order[half:]) == pytest.approx(half * each_GBps)


@pytest.mark.parametrize("cpu", template("rack").parameters[7].choices)
def test_any_cpu_carries_a_tray_or_leads_to_one_that_does(cpu):
    for gpu in ("gh200", "b200"):
        parameters = {"gpu": gpu, "cpu": cpu, "trays": 1, "gpus_per_tray": 8}
        assert_sound(expand(built_or_nearest("rack", parameters)))


@pytest.mark.parametrize(
    ("changes", "cause", "nearest"),
    [
        ({"switch_trays": 8}, "cannot take 18 links", {"switch_trays": 9}),
        ({"racks": 2}, "join 144 in one domain", {"switch_trays": 27}),
        (
            {"gpu": "rubin"},
            'no ports that run "nvlink6"',
            {"switch": "nvswitch5", "switch_trays": 18},
        ),
        ({"gpu": "mi300x"}, "Define a switch", {"gpu": "gb200"}),
    ],
)
def test_what_cannot_be_wired_says_why_and_what_can(changes, cause, nearest):
    with pytest.raises(UnwirableError, match=cause) as caught:
        build_template("rack", NVL72 | changes)
    assert caught.value.nearest == nearest


def test_a_chip_of_the_design_with_only_scale_up_ports_fills_two_racks():
    design = regenerate(with_own_entries("rack"), {"gpu": "chip", "racks": 2}).design
    solution = designer.solve(design)
    assert (solution.counts.gpu, solution.counts.domains) == (144, 1)
    assert (solution.bisection.GBps, solution.bisection.exact) == (72 * 16 * 50, True)
    assert "no-host" in problems(solution)
    with pytest.raises(InputError, match="not one of its choices"):
        build_template("rack", {"gpu": "chip"})


@pytest.mark.parametrize("gpu", ["gb200", "card"])
def test_a_rack_is_rebuilt_around_a_chip_that_was_edited_since(gpu):
    design = regenerate(with_own_entries("rack"), {"gpu": gpu}).design
    edited = Part(like="b200", power_w=1500, ports={"nvlink5": 12, "pcie5-x16": 1})
    design = design.model_copy(update={"parts": design.parts | {gpu: edited}})
    result = regenerate(design, {"trays": 16})
    fresh = build_template("rack", {"gpu": gpu, "trays": 16}, design)
    assert not result.dropped
    assert (result.design.as_block(), result.design.blocks) == (fresh.as_block(), fresh.blocks)
    assert result.design.parts[gpu] == edited


def test_a_card_and_a_switch_of_the_design_make_a_pcie_server():
    changes = {"gpu": "card", "switch": "fan-out", "pcie_switches": 1}
    fabric = expand(regenerate(with_own_entries("pcie-server"), changes).design)
    assert_sound(fabric)
    assert {"card", "fan-out"} <= set(fabric.part_ids)
    assert graph_of(fabric, "scale-up").size("count") == 4 * 6


def test_a_chip_of_the_users_catalog_makes_a_rack(tmp_path, monkeypatch):
    (tmp_path / "own.json").write_text(json.dumps(OWN))
    monkeypatch.setenv(USER_FOLDER_VARIABLE, str(tmp_path))
    design = build_template("rack", {"gpu": "card", "switch": "hub"})
    assert designer.solve(design).bisection.GBps == 36 * 6 * 50


@pytest.mark.parametrize("racks", [1, 2])
def test_a_rack_is_the_node_of_a_cluster(racks):
    node = build_template("rack", {"trays": 4, "racks": racks})
    solution = designer.solve(build_template("cluster", {"node": node, "nodes": 4}))
    assert (solution.counts.gpu, solution.counts.domains) == (64 * racks, 4)
    assert solution.bisection.GBps == 32 * racks * 50
    assert not problems(solution)


def test_a_large_switched_domain_points_to_the_rack():
    design = build_template("switched-domain", {"gpus": 144})
    assert '"rack"' in design.assumptions[0].text
    assert [finding.rule for finding in designer.solve(design).findings] == ["parts-not-boxed"]
    assert not build_template("switched-domain", {"gpus": 8}).assumptions

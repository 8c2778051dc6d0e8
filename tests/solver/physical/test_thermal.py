import re

import pytest
from pytest import approx

import designer
from designer.model.edits import apply_edit
from tests.solver.physical.building import changed, custom, findings, pair, physics

COOLED = {"air_resistance_K_per_W": 0.1, "max_temperature_c": 80, "size_mm": [100, 100]}
W_PER_K_PER_CFM = 1.2 * 1005 * 4.719e-4


def board(b=(100, 300), chip=(), **enclosure):
    return pair(
        COOLED | dict(chip),
        enclosure={"airflow_cfm": 100, "size_mm": [400, 400]} | enclosure,
        placement={"board_mm": {"a": [100, 100], "b": list(b)}},
    )


def test_temperature_is_inlet_plus_a_resistance_that_does_not_follow_power():
    thermal = physics(pair(COOLED)).thermal
    assert (thermal.hottest_c, thermal.hottest, thermal.margin_c) == (55, "a", 25)
    assert physics(pair(COOLED | {"power_w": 500})).thermal.hottest_c == 75
    assert not thermal.assumed


def test_margin_is_that_of_the_part_nearest_its_own_limit():
    frail = {"like": "chip", "power_w": 100, "max_temperature_c": 40}
    parts = [{"id": "hot", "part": "chip"}, {"id": "frail", "part": "frail"}]
    thermal = physics(custom(COOLED, parts={"frail": frail}, components=parts)).thermal
    assert (thermal.hottest, thermal.least_margin, thermal.margin_c) == ("hot", "frail", 5)


@pytest.mark.parametrize(
    ("b", "airflow", "shares"),
    [
        ((100, 300), "front-to-rear", (0, 1)),
        ((100, 300), "rear-to-front", (1, 0)),
        ((150, 300), "front-to-rear", (0, 0.5)),
        ((300, 300), "front-to-rear", (0, 0)),
        ((300, 100), "left-to-right", (0, 1)),
    ],
)
def test_a_part_warms_the_strip_of_air_behind_it(b, airflow, shares):
    strip_K = 300 / (W_PER_K_PER_CFM * 100 / 4)
    celsius = physics(board(b, airflow=airflow)).thermal.component_c
    assert celsius.tolist() == approx([55 + share * strip_K for share in shares])


def test_thin_air_warms_more():
    low, high = (physics(changed(board(), "site.altitude_m", m)).thermal for m in (0, 1000))
    assert high.air_rise_K == approx(low.air_rise_K / 0.89)
    assert high.hottest_c > low.hottest_c


def test_coolant_warms_from_one_cold_plate_to_the_next():
    design = board(chip={"liquid_resistance_K_per_W": 0.03}, cooling="liquid", coolant_L_per_min=1)
    assert physics(design).thermal.component_c.tolist() == approx([39 + 14.85 * 0.3, 39], abs=0.01)


def test_one_rack_gives_heat_to_both_liquid_and_air():
    power = physics(designer.load("gb300-nvl72")).power
    assert power.liquid_heat_w == approx(118_000, rel=0.05)
    assert 10_000 < power.air_heat_w < 20_000


def test_a_part_with_no_resistance_is_assumed_and_told_what_it_needs():
    design = pair({"max_temperature_c": 85})
    assert physics(design).thermal.assumed
    (warning,) = findings(design, "assumed-resistance")
    assert warning.severity == "warning" and "0.2 K/W" in warning.message
    assert not findings(changed(design, "site.inlet_air_c", 45))


def test_a_b200_server_fails_in_45_degree_air_and_each_cure_works():
    design = changed(designer.load("dgx-b200"), "site.inlet_air_c", 45)
    (hot,) = findings(design, "part-too-hot")
    assert hot.fails and hot.where[0].startswith("gpu[")
    assert not findings(apply_edit(design, hot.edit), "part-too-hot")
    inlet_c = float(re.search(r"inlet air to ([\d.]+)", hot.fix)[1])
    assert not findings(changed(design, "site.inlet_air_c", inlet_c), "part-too-hot")
    assert findings(changed(design, "site.inlet_air_c", inlet_c + 0.2), "part-too-hot")


def test_a_chip_that_no_hall_could_cool_is_told_the_cooler_that_it_needs():
    design = pair(COOLED | {"power_w": 2000})
    (hot,) = findings(design, "part-too-hot")
    assert "inlet" not in hot.fix and f"under {(80 - 25) / 2000} K/W" in hot.fix


def test_more_air_cures_a_part_that_is_hot_from_upstream():
    design = board(chip={"max_temperature_c": 65})
    (hot,) = findings(design, "part-too-hot")
    cfm = float(re.search(r"([\d.]+) CFM", hot.fix)[1])
    assert not findings(changed(design, "enclosure.airflow_cfm", cfm))
    assert findings(changed(design, "enclosure.airflow_cfm", cfm * 0.98))


@pytest.mark.parametrize("name", ["dgx-1-p100", "hgx-h800", "mi300x", "gaudi3"])
def test_a_cap_allows_for_an_estimated_flow_that_falls_with_it(name):
    design = changed(designer.load(name), "site.inlet_air_c", 48)
    (hot,) = [f for f in findings(design, "part-too-hot") if f.where[0].startswith("gpu")]
    figures = physics(apply_edit(design, hot.edit))
    margins = (figures.thermal.component_limit_c - figures.thermal.component_c)[figures.fabric.gpus]
    assert 0 <= margins.min() < 3


def test_a_cap_on_core_power_leaves_room_for_the_lanes():
    design = pair(COOLED | {"power_w": None, "core_power_w": 900})
    (hot,) = findings(design, "part-too-hot")
    assert 79.8 < physics(apply_edit(design, hot.edit)).thermal.hottest_c <= 80


@pytest.mark.parametrize(
    ("name", "key", "rated_c"),
    [
        ("dgx-h100", "inlet_air_c", 30),
        ("dgx-b200", "inlet_air_c", 35),
        ("gb300-nvl72", "coolant_c", 45),
    ],
)
def test_systems_pass_at_their_rated_inlet_and_not_above(name, key, rated_c):
    assert not findings(changed(designer.load(name), f"site.{key}", rated_c))
    assert findings(changed(designer.load(name), f"site.{key}", rated_c + 1), "inlet-over-rating")


@pytest.mark.parametrize(
    ("site", "is_outside"),
    [
        ({"air_class": "A1", "inlet_air_c": 32}, False),
        ({"air_class": "A1", "inlet_air_c": 32, "altitude_m": 1500}, True),
        ({"air_class": "recommended", "inlet_air_c": 15}, True),
        ({"water_class": "W32", "coolant_c": 36}, False),
        ({"water_class": "W27", "coolant_c": 36}, True),
    ],
)
def test_the_inlet_must_be_within_its_class(site, is_outside):
    assert bool(findings(pair(site=site), "inlet-outside-class")) == is_outside


def test_a_module_has_a_limit_of_its_own():
    design = pair(link={"type": "ib-ndr", "medium": "dr"})
    assert physics(design).thermal.hottest_module_c == approx(25 + 16.27 / 2 + 0.9 * 9, abs=0.01)
    assert findings(changed(design, "site.inlet_air_c", 55), "module-too-hot")


def test_a_lane_power_that_rests_on_a_default_says_so():
    bare = {"my-link": {"tier": "scale-up", "bandwidth_GBps": 900}}
    (hungry,) = findings(pair({"power_w": 30}, link_types=bare))
    assert "36 W at an assumed 5 pJ/bit" in hungry.message


def test_lanes_may_not_draw_more_than_their_chip():
    assert [f.rule for f in findings(pair({"power_w": 1}))] == ["lanes-exceed-power"]
    assert not findings(pair({"power_w": None, "core_power_w": 1}))

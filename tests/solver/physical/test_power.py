from dataclasses import astuple

import numpy as np
from hypothesis import given
from pytest import approx

import designer
from designer.model.design import Design
from designer.session import with_failures
from designer.solver.power.rollup import roll_up
from tests.solver.physical.building import changed, custom, pair, physics, random_designs


def star():
    return custom(
        parts={"hub": {"kind": "switch", "ports": {"my-link": 8}, "power_w": 50, "price_usd": 900}},
        components=[{"id": "gpu", "part": "chip", "count": 2}, {"id": "sw", "part": "hub"}],
        links=[
            {"between": [f"gpu[{n}]", "sw"], "type": "my-link", "count": 4, "medium": "my-cable"}
            for n in (0, 1)
        ],
    )


def test_two_gpus_and_a_switch_give_the_figures_worked_by_hand():
    figures = physics(star())
    power = figures.power
    assert (power.lane_w, power.media_w, power.parts_w) == (17, approx(1.6), 650)
    assert power.wall_w == approx(651.6 / 0.9 / 0.94)
    assert power.facility_w == approx(1.4 * power.wall_w)
    assert figures.cost.capex_usd == 12_500


def test_lanes_are_a_share_of_power_but_are_added_to_core_power():
    assert physics(pair()).power.parts_w == 600
    assert physics(pair({"power_w": None, "core_power_w": 300})).power.parts_w == 602.125


def test_a_link_with_no_medium_adds_nothing():
    figures = physics(pair())
    assert (figures.power.media_w, figures.cost.capex_usd) == (0, 10_000)
    assert figures.runs.delay_ns.tolist() == [0]


def test_lanes_draw_at_the_rate_that_the_link_runs_at():
    old = pair({"ports": {"pcie4-x8": 1}}, {"type": "pcie5-x16"})
    assert physics(old).power.lane_w == approx(2 * 8 * 16 * 8 / 1000)


def test_what_has_failed_draws_nothing_and_is_still_bought():
    figures = physics(with_failures(star(), ["gpu[0]"]))
    assert (figures.power.parts_w, figures.power.lane_w) == (350, 8.5)
    assert figures.cost.capex_usd == 12_500


def test_idle_and_typical_lie_below_peak_as_stated():
    loads = physics(pair({"idle_power_w": 100}, site={"typical_load": 0.5})).power.by_load
    assert [loads[load].parts_w for load in ("idle", "typical", "peak")] == [200, 400, 600]


def test_supply_efficiency_follows_the_load():
    enclosure = {
        "fan_share": 0,
        "supplies": {"count": 2, "each_w": 600},
        "supply_efficiency": [0.9, 0.96, 0.91],
    }
    loads = physics(pair({"idle_power_w": 120}, enclosure=enclosure)).power.by_load
    assert (loads["idle"].wall_w, loads["peak"].wall_w) == approx((240 / 0.9, 600 / 0.96))


def test_supplies_lose_more_at_a_higher_load():
    loads = physics(designer.load("gb300-nvl72")).power.by_load
    idle_w, typical_w, peak_w = (draw.conversion_loss_w for draw in loads.values())
    assert idle_w < typical_w < peak_w


def test_a_switch_box_already_includes_its_fans_and_supplies():
    assert physics(custom(components=[{"id": "s", "part": "qm9700"}])).power.wall_w == 747


def test_power_is_an_estimate_until_everything_is_stated():
    assert physics(pair()).power.estimated
    stated = pair(enclosure={"fan_share": 0.1, "supply_efficiency": 0.9}, site={"pue": 1.2})
    assert not physics(stated).power.estimated
    assert physics(changed(stated, "link_types.my-link.pJ_per_bit", None)).power.estimated


def test_an_empty_design_draws_and_costs_nothing():
    figures = physics(Design())
    assert (figures.power.wall_w, figures.cost.tco_usd, figures.thermal.hottest_c) == (0, 0, None)
    assert {row.peak_w for row in roll_up(figures.fabric, figures.power)} == {0}


@given(random_designs())
def test_every_roll_up_is_the_sum_of_its_rows(design):
    figures = physics(design)
    power, cost, floor = figures.power, figures.cost, figures.fabric.floor
    for by_kind in (power.lane_w_by_type, power.lane_w_by_tier):
        assert sum(by_kind.values()) == approx(power.lane_w)
    assert (power.component_lane_w.sum(), power.link_lane_w.sum()) == approx([power.lane_w] * 2)
    assert (power.component_media_w.sum(), power.link_media_w.sum()) == approx([power.media_w] * 2)
    assert power.component_wall_w.sum() == approx(power.wall_w)
    rows = roll_up(figures.fabric, power)

    def total(*levels):
        return sum((np.array(astuple(r)[3:6]) for r in rows if r.level in levels), np.zeros(3))

    wall_w = [draw.wall_w for draw in power.by_load.values()]
    assert wall_w == sorted(wall_w)
    assert total("part", "overhead") == approx(wall_w) and total("box") == approx(wall_w)
    assert total("rack") + power.box_wall_w[:, floor.box_rack < 0].sum(axis=1) == approx(wall_w)
    assert sum(item.quantity * item.unit_usd for item in cost.items) == approx(cost.capex_usd)
    extras = sum(cost.capex_usd_by_category.get(key, 0) for key in ("racks", "cooling", "spares"))
    assert cost.instance_usd[0] + extras == approx(cost.capex_usd)
    assert sum(cost.tco_usd_by_category.values()) == approx(cost.tco_usd)


@given(random_designs())
def test_heat_in_equals_heat_out(design):
    figures, site = physics(design), design.site
    air, liquid = figures.thermal.air, figures.thermal.liquid
    air_w = 1.2 * 0.89 ** (site.altitude_m / 1000) * 1005 * 4.719e-4 * air.flow * air.rise_K
    per_m3 = 997 * 4180 if site.coolant == "water" else 1018 * 3970
    liquid_w = per_m3 / 60_000 * liquid.flow * liquid.rise_K
    assert air_w + liquid_w == approx(figures.power.box_peak_w)
    assert (air_w.sum(), liquid_w.sum()) == approx(
        (figures.power.air_heat_w, figures.power.liquid_heat_w)
    )

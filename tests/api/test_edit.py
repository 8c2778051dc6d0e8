import numpy as np
import pytest
from pytest import approx

import designer


def two_gpus():
    chip = {"ports": {"my-link": 4}, "latency_ns": 1000, "endpoint_ns": 250}
    rate = {"bandwidth_GBps": 25, "lanes": 2, "lane_Gbps": 106.25}
    editor = (
        designer.edit()
        .define_link_type("my-link", tier="scale-up", latency_ns=80, pJ_per_bit=5, **rate)
        .define_medium("wire", ns_per_m=5, latency_ns=0, reach_m=3, power_w=0.1, price_usd=200)
        .define_part("chip", kind="gpu", power_w=300, price_usd=5000, **chip)
        .define_part(
            "hub", kind="switch", ports={"my-link": 8}, latency_ns=100, power_w=50, price_usd=900
        )
        .add_part("sw", "hub")
    )
    for number in np.arange(2):
        editor.add_part(f"gpu{number}", "chip")
        editor.connect(f"gpu{number}", "sw", count=4, medium="wire", length_m=number + 1)
    return editor


def board():
    editor = designer.edit().add_part("gpu", "h100-sxm", 8).add_part("nvswitch", "nvswitch3", 4)
    return editor.wire("spread", "gpu[*]", "nvswitch[*]")


def server():
    editor = board().add_part("nic", "connectx-7", count=8).set("host", True)
    return editor.wire("one-to-one", "gpu[*]", "nic[*]")


def test_a_small_design_gives_its_hand_worked_numbers(tmp_path):
    editor = two_gpus().set("budgets", {"min_bisection_GBps": 100, "max_cost_usd": 15000})
    designer.save(editor, tmp_path / "two.json")
    solution = designer.solve(designer.load(tmp_path / "two.json"))
    assert solution.passed
    assert solution.bisection.GBps == 4 * 25
    assert solution.latency.worst_ns == approx(2 * 250 + 2 * 80 + 3 * 5 + 100)
    power = solution.power
    assert (power.lane_w, power.media_w, power.parts_w) == approx((17, 1.6, 650))
    assert solution.cost.capex_usd == 2 * 5000 + 900 + 8 * 200


def test_a_board_of_eight_h100s_has_the_vendor_s_bisection():
    assert designer.solve(board().design).bisection.GBps == 1800


def test_a_design_never_changes():
    editor = board()
    before = editor.design
    copy = before.model_copy(deep=True)
    editor.set("parts.h100-sxm.power_w", 500).remove("gpu[0]").fail("nvswitch[1]")
    assert before == copy != editor.design


def test_values_are_set_by_path():
    editor = designer.edit("dgx-h100")
    before_w = designer.power(editor).power.parts_w
    editor.set("parts.h100-sxm.power_w", np.float64(500)).set("site.inlet_air_c", 35)
    editor.set("economics.prices.h100-sxm.price_usd", 20_000).set("severities.no-host", "error")
    result = designer.power(editor)
    assert result.power.parts_w == approx(before_w - 8 * 200)
    assert result.thermal.inlet_air_c == 35
    assert designer.bom(editor).items[0].total_usd == 160_000


@pytest.mark.parametrize(("old", "swapped"), [("h100-sxm", 8), ("gpu[0:2]", 2), (["gpu[5]"], 1)])
def test_parts_are_swapped_everywhere_or_by_id(old, swapped):
    bill = designer.bom(board().swap(old, "h200-sxm"))
    assert {item.id: item.quantity for item in bill.items}["h200-sxm"] == swapped


def test_what_fails_is_still_bought_and_what_is_removed_is_not():
    whole, failed, removed = (
        designer.solve(editor.design)
        for editor in (board(), board().fail("nvswitch[3]"), board().remove("nvswitch[3]"))
    )
    assert failed.bisection.GBps == removed.bisection.GBps == 4 * 14 * 25
    assert removed.cost.capex_usd < failed.cost.capex_usd == whole.cost.capex_usd


@pytest.mark.parametrize("nodes", [2, 16])
def test_blocks_are_counted_and_wired(nodes):
    editor = designer.edit().add_block("node", server(), nodes).add_part("leaf", "qm9700", 2)
    editor.wire("grouped", "node[*]/nic[*]", "leaf[*]", medium="aoc", length_m=7)
    cables = designer.cables(editor).cables
    assert [(c.medium, c.length_m) for c in cables if c.type == "ib-ndr"] == [
        ("aoc", 7)
    ] * 8 * nodes
    editor.change(cables[-1].id, length_m=9)
    assert [c.id for c in designer.cables(editor).cables if c.length_m == 9] == [cables[-1].id]


def test_one_s_own_server_grows_into_a_cluster(tmp_path):
    node = server().design
    designer.save(node, tmp_path / "node.json")
    made = designer.new("cluster", node=node, nodes=8).design
    assert made == designer.load("cluster", node=node, nodes=8)
    assert (
        made.components == designer.load("cluster", node=tmp_path / "node.json", nodes=8).components
    )
    solution = designer.solve(made)
    assert (solution.counts.gpu, solution.bisection.GBps) == (64, 32 * 50)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: e.add_part("x", "h100-smx"), 'Use "h100-sxm"'),
        (lambda e: e.add_part("gpu", "h100-sxm"), "gpu"),
        (lambda e: e.add_part("x", "h100-sxm", count=0), "too small"),
        (lambda e: e.add_block("gpu", "dgx-h100"), "gpu"),
        (lambda e: e.add_block(5, "dgx-h100"), "5"),
        (lambda e: e.define_part("x", like="h100-sxm", power=5), 'Use "power_w"'),
        (lambda e: e.define_part("x", kind="gpu"), '"ports" is missing'),
        (lambda e: e.connect("gpu[0]", "gpu[9]"), "gpu"),
        (lambda e: e.connect("gpu[0]", "gpu[1]"), "no free"),
        (lambda e: e.connect("gpu[0]", "gpu[1]", "pcie5-x16", lenght_m=1), "length_m"),
        (lambda e: e.connect("gpu[0]", "gpu[1]", "pcie5-x16", count=0), "not a count"),
        (lambda e: e.connect("gpu[0]", "gpu[1]", "pcie9"), "no link type"),
        (lambda e: e.wire("star", "gpu[*]"), "no pattern"),
        (lambda e: e.wire("ring", "gpus[*]"), "gpus"),
        (lambda e: e.wire("spread", "gpu[*]"), "target"),
        (lambda e: e.wire("one-to-one", "gpu[0]", "gpu[1]", medium="tin"), "no medium"),
        (lambda e: e.set("site.inlet_c", 30), 'Use "inlet_air_c"'),
        (lambda e: e.set("site.inlet_air_c", float("nan")), "finite"),
        (lambda e: e.set("site.inlet_air_c", object()), "cannot hold"),
        (lambda e: e.set("parts.h100-smx.power_w", 1), 'Use "h100-sxm"'),
        (lambda e: e.set("", 1), "path"),
        (lambda e: e.set(("site", "pue"), 1), "path"),
        (lambda e: e.change("gpu[0]", rôle="storage"), "role"),
        (lambda e: e.swap("b200", "h100-sxm"), "b200"),
        (lambda e: e.swap("h100-sxm", "b2000"), 'Use "b200"'),
        (lambda e: e.remove("gpu[8]"), "gpu"),
        (lambda e: e.remove(3), "not an id"),
        (lambda e: e.fail(3), "3"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(change, message):
    editor = board()
    before = editor.design
    with pytest.raises(designer.InputError, match=message):
        change(editor)
    assert editor.design is before


def test_a_link_s_latency_is_marked_only_if_it_rests_on_an_estimate():
    assert ">90 ns<" in designer.links(two_gpus())._repr_html_()
    guessed = two_gpus().set("link_types.my-link.estimates", ["latency_ns"])
    assert ">≈\u00a090 ns<" in designer.links(guessed)._repr_html_()


def test_an_editor_or_a_template_gives_a_graph():
    assert designer.to_networkx(two_gpus()).number_of_edges() == 8
    assert "gpu[7]" in designer.to_networkx("dgx-h100")


def test_a_design_s_repr_is_short():
    assert repr(designer.load("dgx-h100")) == "<Design: NVIDIA DGX H100>"


def test_a_number_in_place_of_an_id_is_bad_input():
    with pytest.raises(designer.InputError, match='"3"'):
        designer.solve(two_gpus(), fail=[3])

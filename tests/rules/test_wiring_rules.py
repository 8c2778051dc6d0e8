import pytest

import designer
from designer.model.edits import apply_edit
from designer.model.storage import design_from_data
from designer.rules.checking import all_rules
from tests.designs import link, pair, servers


def found(data, rule):
    return [f for f in designer.solve(design_from_data(data)).findings if f.rule == rule]


def test_a_sound_design_has_no_wiring_findings():
    rules = {finding.rule for finding in designer.solve(design_from_data(servers())).findings}
    assert not rules & {"ports-exceeded", "no-host", "no-path", "weak-unit", "unlinked-part"}


BOTH = [link("gpu0", "sw"), link("gpu1", "sw")]
NO_NIC = [{"target": "node[1]/nic[*]", "remove": True}]


@pytest.mark.parametrize(
    ("data", "rule", "severity", "where", "words"),
    [
        (
            pair(links=[link("gpu0", "sw", count=5)]),
            "ports-exceeded",
            "error",
            ["gpu0"],
            "needs 5 fast ports and has 4",
        ),
        (
            pair(links=[link("gpu0", "sw", "bus")]),
            "family-mismatch",
            "error",
            ["gpu0--sw:bus"],
            "sw has fast ports",
        ),
        (
            pair(links=[*BOTH, link("sw", "sw")]),
            "self-link",
            "error",
            ["sw--sw:fast"],
            "carries nothing",
        ),
        (
            pair(links=[k | {"ports": [1, 7]} for k in BOTH]),
            "port-used-twice",
            "error",
            ["gpu1--sw:fast"],
            "port 7",
        ),
        (
            servers(patches=NO_NIC),
            "no-path",
            "error",
            ["node[1]/gpu[0]", "node[1]/gpu[1]"],
            "group, of 4 GPUs",
        ),
        (pair(), "no-host", "warning", ["gpu0", "gpu1"], "no CPU"),
        (
            servers(
                patches=[
                    {"target": f"node[2]/nic[{n}]--leaf[{n}]:net", "set": {"lanes": 1}}
                    for n in (0, 1)
                ]
            ),
            "weak-unit",
            "warning",
            ["node[2]/gpu[0]", "node[2]/gpu[1]"],
            "2.5 GB/s of scale-out links per GPU, under half of the usual 10",
        ),
        (pair(links=[link("gpu0", "gpu1")]), "unlinked-part", "info", ["sw"], "no links"),
        (
            servers(patches=[{"target": "node[7]", "remove": True}]),
            "stale-patch",
            "warning",
            ["node[7]"],
            "no such",
        ),
        (pair(severities={"no-hots": "info"}), "unknown-rule", "error", [], "no-hots"),
    ],
)
def test_a_finding_names_place_and_cause(data, rule, severity, where, words):
    (finding,) = found(data, rule)
    assert (finding.severity, list(finding.where)) == (severity, where)
    assert words in finding.message
    assert finding.fix


@pytest.mark.parametrize(
    ("data", "rule"),
    [
        (pair(links=[*BOTH, link("sw", "sw")]), "self-link"),
        (pair(links=[link("gpu0", "sw", "nvlink4")]), "family-mismatch"),
        (servers(patches=[{"target": "gone", "fail": True}]), "stale-patch"),
        ({"catalog": {"parts": {"h100-sxm": {"power_w": 1}}}}, "catalog-update"),
    ],
)
def test_a_mechanical_fix_cures_its_finding(data, rule):
    (finding,) = found(data, rule)
    fixed = apply_edit(design_from_data(data), finding.edit)
    assert rule not in {f.rule for f in designer.solve(fixed).findings}


def test_one_cause_in_every_instance_is_told_once():
    data = servers(nodes=8)
    data["blocks"]["server"]["links"] = [link("gpu[0]", "gpu[1]")]
    (finding,) = found(data, "ports-exceeded")
    assert "15 more parts" in finding.message


@pytest.mark.parametrize(
    ("budget", "figure", "rule", "step"),
    [
        ("min_bisection_GBps", 100, "budget-bisection", 1),
        ("max_latency_ns", 775, "budget-latency", -1),
        ("max_lane_power_w", 17, "budget-lane-power", -1),
        ("max_cost_usd", 12_500, "budget-cost", -1),
    ],
)
def test_a_budget_holds_at_its_figure_and_breaks_past_it(budget, figure, rule, step):
    assert not found(pair(budgets={budget: figure}), rule)
    assert found(pair(budgets={budget: figure + step / 100}), rule)[0].fails


def test_power_is_judged_at_the_wall():
    assert found(pair(budgets={"max_power_w": 660}), "budget-power")


def test_budgets_by_tier_skip_a_tier_that_is_absent():
    budgets = {"min_bisection_GBps": {"scale-up": 100, "host": 1e6, "scale-out": 21}}
    (finding,) = found(servers(budgets=budgets), "budget-bisection")
    assert finding.message.startswith("Scale-out bisection is 20 GB/s")


def test_waivers_cover_only_their_places_and_severities_regrade():
    def no_host(**keys):
        return found(pair(severities={"no-host": "error"}, **keys), "no-host")[0]

    assert no_host().fails
    assert no_host(waivers=[{"rule": "no-host", "where": ["gpu0"], "reason": "a board"}]).fails
    assert (
        no_host(
            waivers=[{"rule": "no-host", "where": ["gpu0", "gpu1"], "reason": "a board"}]
        ).waived
        == "a board"
    )
    assert not no_host(waivers=[{"rule": "no-host", "reason": "a board"}]).fails


def test_every_rule_describes_itself():
    assert all(rule.description.endswith(".") for rule in all_rules().values())


@pytest.mark.parametrize(
    ("where", "is_waived"),
    [(["gpu"], True), (["gpu[*]"], True), ([f"gpu[{n}]" for n in range(99)], False)],
)
def test_a_waiver_must_cover_the_places_that_a_finding_does_not_list(where, is_waived):
    data = pair(components=[{"id": "gpu", "part": "chip", "count": 100}], links=[])
    waivers = [{"rule": "no-host", "where": where, "reason": "bare chips"}]
    (finding,) = found(data | {"waivers": waivers}, "no-host")
    assert (len(finding.where), finding.more_places) == (64, 36)
    assert bool(finding.waived) == is_waived


def test_a_rule_stops_after_many_findings_but_never_before_an_unwaived_one():
    loops = [link("sw", "sw", id=f"loop{n}") for n in range(300)]
    findings = found(pair(links=loops), "self-link")
    assert len(findings) == 200
    assert findings[-1].message.endswith("Further findings of this rule are left out.")
    waiver = {"rule": "self-link", "where": [f"loop{n}" for n in range(299)], "reason": "tests"}
    findings = found(pair(links=loops, waivers=[waiver]), "self-link")
    assert [finding.where for finding in findings if finding.fails] == [("loop299",)]

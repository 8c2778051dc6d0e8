import gc
import json
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

import designer
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.operations import Operations
from designer.model.storage import design_from_data
from designer.solver.failures.impact import FailureAnalyzer
from designer.solver.failures.ranking import rank_candidates, rank_failures, single_failures
from designer.solver.failures.reliability import best_checkpointing, solve_reliability
from tests.designs import HARDWARE, data_of, fabric_of, link, pair, servers, written


def torus(columns, rows):
    names = {(x, y): f"g{x}-{y}" for x, y in product(range(columns), range(rows))}
    steps = [
        ((x, y), ((x + dx) % columns, (y + dy) % rows))
        for x, y in names
        for dx, dy in ((1, 0), (0, 1))
    ]
    components = [{"id": name, "part": "chip"} for name in names.values()]
    return data_of(components=components, links=[link(names[a], names[b]) for a, b in steps])


@pytest.mark.parametrize("data", [servers(), torus(4, 3)], ids=["servers", "torus"])
def test_classes_give_what_failing_everything_one_by_one_gives(data):
    fabric = fabric_of(data)
    analyzer = FailureAnalyzer(fabric, with_collectives=False)
    cables = [cable for row in range(len(fabric.links.a)) for cable in fabric.cable_ids(row)]
    harms = (analyzer.measure([target]) for target in [*fabric.component_ids(slice(None)), *cables])
    ranked = Counter()
    for failure in rank_failures(fabric, for_budget=True).failures:
        if failure.kind != "lane":
            ranked[failure.impact.loss, failure.impact.gpus_lost] += failure.alike
    assert ranked == Counter((impact.loss, impact.gpus_lost) for impact in harms)


def test_what_traffic_does_not_see_is_not_solved_again(monkeypatch):
    fabric = expand(designer.load("cluster", nodes=2, side_networks="storage"))
    side = {own.kind: own for own in single_failures(fabric, False) if "storage-" in own.id}
    ranking = rank_candidates(fabric, list(side.values()), in_full=True)
    spared = [own for own in ranking.failures if own.impact.left is ranking.healthy]
    assert {"nic", "switch", "cable", "lane"} <= {own.kind for own in spared}
    monkeypatch.setattr("designer.solver.failures.impact._seen_by_traffic", lambda *_: object())
    analyzer = FailureAnalyzer(fabric)
    assert all(analyzer.measure([own.id]) == own.impact for own in spared)


def test_a_failure_that_was_measured_leaves_no_fabric_for_the_garbage_collector():
    def fabrics():
        return sum(type(own) is Fabric for own in gc.get_objects())

    analyzer = FailureAnalyzer(expand(designer.load("cluster", nodes=2)))
    gc.disable()
    try:
        before = fabrics()
        for part in ("node[0]/gpu[0]", "node[0]/nic[0]"):
            analyzer.measure([part])
        assert fabrics() <= before
    finally:
        gc.enable()


def test_a_dgx_h100():
    failures = {f.id: f for f in rank_failures(expand(designer.load("dgx-h100"))).failures}
    assert failures["nvswitch[1]"].impact.left.bisection["scale-up"].GBps == 1300
    assert failures["nvswitch[1]"].impact.loss == pytest.approx(5 / 18)
    assert (failures["cpu[0]"].single_point, failures["cpu[0]"].impact.domains[0].usable) == (
        True,
        4,
    )
    assert (failures["gpu[0]"].single_point, failures["gpu[0]"].alike) == (False, 8)


def test_a_lost_lane_halves_one_cable():
    design = design_from_data(pair())
    assert designer.solve(design, fail=["gpu0--sw:fast@lane"]).bisection.GBps == 87.5


def test_the_budget_is_judged_on_the_worst_part():
    design = designer.load("dgx-h100")

    def findings(limit):
        budgets = design.budgets.model_copy(update={"max_single_failure_loss": limit})
        return [
            f
            for f in designer.solve(design.model_copy(update={"budgets": budgets})).findings
            if f.fails
        ]

    assert not findings(0.5)
    assert [(f.rule, f.where) for f in findings(0.49)] == [("budget-single-failure", ("cpu[0]",))]


def test_checkpointing_agrees_with_a_simulation():
    operations, mean_s = Operations(checkpoint_s=60, restart_s=300), 3600
    interval_s, share = best_checkpointing(mean_s, operations)
    lives = np.random.default_rng(1).exponential(mean_s, 200_000)

    def simulated(work_s):
        return (np.maximum(lives - 300, 0) // (work_s + 60) * work_s).sum() / lives.sum()

    assert share == pytest.approx(simulated(interval_s), rel=0.005)
    assert simulated(interval_s) > max(simulated(interval_s * 0.7), simulated(interval_s * 1.4))
    assert best_checkpointing(1e15, operations)[0] == pytest.approx(math.sqrt(2 * 60 * 1e15))


def test_expected_bandwidth_matches_enumeration_and_is_seeded():
    # Each of 8 cables is down a fifth of the time: 2 ends x 1.25e7 FIT x 10 h = 1/4 of up time.
    media = {"wire": HARDWARE["media"]["wire"] | {"failure_rate_fit": 1.25e7}}
    fabric = fabric_of(pair(media=media))
    operations = Operations(repair_h=10, samples=120, software_fit_per_gpu=0)
    result = solve_reliability(fabric, operations)
    exact = sum(
        25 * min(sum(up[:4]), sum(up[4:])) * 0.8 ** sum(up) * 0.2 ** (8 - sum(up))
        for up in product((0, 1), repeat=8)
    )
    assert result.hours_between_interruptions == pytest.approx(5)
    assert result.expected.healthy_share == pytest.approx(0.8**8)
    assert (
        abs(result.expected.bisection_GBps - exact) < 3 * result.expected.bisection_error_GBps < 6
    )
    few = Operations(repair_h=10, samples=3, seed=4)
    assert solve_reliability(fabric, few) == solve_reliability(fabric, few)


@pytest.mark.parametrize(
    "data", [{}, data_of(components=[{"id": "gpu", "part": "chip"}]), pair(links=[]), servers()]
)
def test_the_command_runs_on_any_design(cli, tmp_path, data):
    path = written(tmp_path, data)
    assert "failures" in json.loads(cli("faults", path, "--samples", "2", "--json").out)
    assert "Useful share" in cli("faults", path, "--samples", "2").out


def test_the_command_shows_one_scenario_and_names_a_bad_option(cli):
    result = json.loads(cli("faults", "gb200-nvl72", "--fail", "tray[0]", "--json").out)
    assert [(d["gpus"], d["usable"]) for d in result["harm"]["domains"]] == [(72, 68)]
    assert cli("faults", "dgx-h100", "--repair-h", "-1").err.startswith(
        "--repair-h: -1.0 is negative"
    )


def test_a_domain_in_two_pieces_has_lost_its_whole_bisection():
    # Without the thin bridge, each pair alone has more bisection per GPU than the four had.
    components = [{"id": "g", "part": "chip", "count": 4}, {"id": "cpu", "part": "host"}]
    links = [link("g[0]", "g[1]", count=3), link("g[2]", "g[3]", count=3)]
    links += [link("g[1]", "g[2]", id="bridge")]
    links += [link(f"g[{n}]", "cpu", "bus") for n in range(4)]
    impact = FailureAnalyzer(fabric_of(data_of(components=components, links=links))).measure(
        ["bridge"]
    )
    assert (impact.loss, impact.loss_in, impact.gpus_lost) == (1, "scale-up", 0)

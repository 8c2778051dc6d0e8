import csv
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

import designer
from designer.model.errors import InputError
from designer.model.progress import Cancelled, watching
from designer.model.storage import design_from_data
from designer.studies.sweep import runner
from designer.studies.sweep.axes import parse_axis
from designer.studies.sweep.outcome import Outcome
from designer.studies.sweep.points import Study, SweepPoint
from designer.studies.sweep.questions import answer
from designer.studies.sweep.variants import design_of
from tests.designs import pair, servers, written

PAIR = Study(design_from_data(pair()))
LENGTHS = [parse_axis("links[1].length_m=1..4")]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a=8, 16,x, TRUE", (8, 16, "x", True)),
        ("a=20..30:5", (20, 25, 30)),
        ("a=4..40:x2", (4, 8, 16, 32)),
        ("a=3..1", (3, 2, 1)),
        ("a=0.1..0.3:0.1", (0.1, 0.2, 0.3)),
    ],
)
def test_axes(text, values):
    assert parse_axis(text).values == values


@pytest.mark.parametrize("text", ["a", "a=", "a=1..5:0", "a=0..5:x2", "a=1..999999999"])
def test_bad_axes(text):
    with pytest.raises(InputError):
        parse_axis(text)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6)), max_size=12))
def test_the_front_is_what_nothing_dominates(pairs):
    points = [SweepPoint({}, "passed", {"capex_usd": cost, "time_s": time}) for cost, time in pairs]
    undominated = [
        i
        for i, p in enumerate(pairs)
        if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in pairs)
    ]
    assert sorted(Outcome(None, points).fronts["capex_usd"]) == undominated


def test_every_kind_of_key_changes_the_design():
    def solved(design, **variant):
        return designer.solve(design_of(design, variant))

    dgx, small = designer.load("dgx-h100"), design_from_data(servers())
    assert (
        solved(dgx, **{"part:h100-sxm": "b200", "part:nvswitch3": "nvswitch4"}).bisection.GBps
        == 3600
    )
    assert solved(dgx, **{"link_types.nvlink4.bandwidth_GBps": 10}).bisection.GBps == 720
    assert not solved(dgx, **{"parts.h100-sxm.ports.nvlink4": 17}).passed
    assert solved(small, **{"components.node.count": 5}).counts.gpu == 10
    assert (
        solved(small, **{"blocks.server.wiring[0].count": 1}).bisection.tiers["scale-up"].GBps == 25
    )
    kept = design_of(
        design_of(designer.load("cluster", nodes=2), {"budgets.max_cost_usd": 1}), {"nodes": 3}
    )
    assert (designer.solve(kept).counts.gpu, kept.budgets.max_cost_usd) == (24, 1)


def test_a_failed_point_is_recorded_and_csv_holds_everything(cli, tmp_path):
    path, out = written(tmp_path, pair()), tmp_path / "out.csv"
    outcome = cli(
        "sweep",
        path,
        "--vary",
        "links[1].length_m=-1,2,4",
        "-o",
        out,
        "--designs",
        tmp_path / "best",
    )
    rows = list(csv.DictReader(out.open(encoding="utf-8-sig")))
    assert outcome.status == 0
    assert [(row["status"], row["latency_ns"]) for row in rows] == [
        ("error", ""),
        ("passed", "775"),
        ("failed", "785"),
    ]
    assert "negative" in rows[0]["message"]
    assert designer.load(tmp_path / "best/point-2.json").links[1].length_m == 2


def test_a_misspelt_key_stops_the_sweep_before_it_starts(cli):
    assert 'Use "nodes"' in cli("sweep", "cluster", "--vary", "nodess=1,2").err
    assert 'Use "inlet_air_c"' in cli("sweep", "dgx-h100", "--vary", "site.inlet_c=1,2").err


def test_the_limit_of_a_cable_is_its_reach_and_of_a_count_its_ports():
    limit = answer("limit", PAIR, [parse_axis("links[1].length_m=1.0..10.0")]).limit
    assert limit["last_good"] <= 3 < limit["first_broken"] < 3.01
    limit = answer(
        "limit", Study(design_from_data(servers())), [parse_axis("components.node.count=2..100")]
    ).limit
    assert (limit["last_good"], limit["first_broken"], limit["broken"]) == (
        14,
        15,
        ["ports-exceeded"],
    )


def test_an_interrupted_sweep_resumes():
    def stop_halfway(stage, fraction):
        if fraction >= 0.5:
            raise Cancelled

    with pytest.raises(Cancelled), watching(stop_halfway):
        answer("sweep", PAIR, LENGTHS, workers=1)
    resumed, fresh = (answer("sweep", PAIR, LENGTHS, workers=1) for _ in range(2))
    assert (resumed.resumed, fresh.resumed) == (2, 0)
    assert resumed.to_dict() == fresh.to_dict()


def solve_or_die(study, variant):
    if variant["links[1].length_m"] == 2:
        os._exit(1)
    return runner.solve_point(study, variant)


def test_processes_give_the_same_points_and_survive_a_death(monkeypatch):
    expected = answer("sweep", PAIR, LENGTHS, workers=1).points
    monkeypatch.setattr(runner, "solve_point", solve_or_die)
    first, died, *rest = answer("sweep", PAIR, LENGTHS, workers=2).points
    assert [first, *rest] == [expected[0], *expected[2:]]
    assert (died.status, "died" in died.message) == ("error", True)


def test_a_local_dask_cluster_gives_the_same_points():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "scheduler_port": 0,
        "dashboard_address": None,
    }
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **options
    ) as cluster:
        remote = answer("sweep", PAIR, LENGTHS, scheduler=cluster.scheduler_address)
    assert remote.points == answer("sweep", PAIR, LENGTHS, workers=1).points


def test_proposals_meet_the_budget_and_fewer_nodes_do_not(cli, tmp_path):
    job = {
        "kind": "training",
        "preset": "llama-3-8b",
        "global_batch": 192,
        "budgets": {"max_step_time_s": 12},
    }
    options = ["--workload", written(tmp_path, job, "job.json"), "--workers", "1", "--json"]
    points = json.loads(
        cli("sweep", "cluster", "--propose", "--vary", "node=dgx-a100,dgx-h100", *options).out
    )["points"]
    costs = [point["figures"]["capex_usd"] for point in points]
    assert costs == sorted(costs)
    assert all(point["figures"]["step_time_s"] <= 12 for point in points)
    best = points[0]["variant"]
    smaller = ["--set", f"node={best['node']}", "--vary", f"nodes={best['nodes'] // 2}"]
    assert (
        json.loads(cli("sweep", "cluster", *smaller, *options).out)["points"][0]["status"]
        == "failed"
    )


def test_the_best_upgrade_of_a_starved_cluster_is_its_network():
    study = Study(designer.load("cluster", nodes=2, nics_per_node=1))
    base, *upgrades = answer("upgrades", study, [], workers=1).points
    paid = [
        p.figures["gain_percent_per_million_usd"] for p in upgrades if p.figures["added_usd"] > 0
    ]
    assert paid == sorted(paid, reverse=True)
    doubled = next(point for point in upgrades if point.variant == {"nics_per_node": 2})
    assert doubled.figures["gain_percent_per_million_usd"] == paid[0]
    assert doubled.figures["time_s"] < 0.65 * base.figures["time_s"]

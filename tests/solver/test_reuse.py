"""A session that has seen earlier designs answers as a new one does, and solves no more."""

import os
import random

import numpy as np
import pytest

import designer
from designer.fabric.expand import expand
from designer.model.edits import Edit, Put, apply_edit, apply_unchecked
from designer.model.errors import InputError
from designer.model.results import to_json_data
from designer.model.storage import design_from_data
from designer.session import SolverSession
from designer.solver.analyses import ANALYSES
from designer.solver.analysis import INPUTS, input_key
from tests.benchmarks.solves import placed
from tests.designs import link, pair, servers
from tests.random_edits import random_walk
from tests.solver.test_networks import PARTS, tree

# Each path into the design, with the values that it may be given.
CHANGES = {
    ("links", 0, "length_m"): (1, 2, 2.9),
    ("links", 0, "count"): (1, 2, 3),
    ("links", 0, "medium"): ("wire", "aoc"),
    ("components", 0, "count"): (2, 3, 4),
    ("blocks", "server", "wiring", 0, "count"): (2, 3, 4),
    ("blocks", "server", "price_usd"): (None, 20_000),
    ("parts", "chip", "endpoint_ns"): (100, 250),
    ("parts", "chip", "power_w"): (300, 450),
    ("parts", "chip", "price_usd"): (5000, 7000),
    ("parts", "hub", "latency_ns"): (100, 300),
    ("parts", "leaf", "forwards"): (True, False),
    ("link_types", "net", "bandwidth_GBps"): (10, 20),
    ("link_types", "fast", "pJ_per_bit"): (3, 5),
    ("media", "wire", "ns_per_m"): (4, 5),
    ("media", "wire", "power_w"): (0.1, 2),
    ("site", "inlet_air_c"): (20, 40),
    ("economics", "years"): (3, 5),
    ("traffic", "gpudirect_rdma"): (True, False),
    ("effort", "bisection_steps"): (1, 50),
    ("budgets", "max_power_w"): (None, 100),
    ("name",): ("a", "b"),
    ("link_types", "net", "estimates"): (None, ("bandwidth_GBps",)),
    ("parts", "chip", "estimates"): (None, ("power_w",), ("price_usd",), ("endpoint_ns",)),
    ("parts", "chip", "peer_dma"): (True, False),
    ("parts", "chip", "memory_GB"): (80, 1),
    ("parts", "chip", "tflops"): ({"bf16": 500}, {"bf16": 900}),
    ("parts", "hub", "stand_in"): (None, "it was not identified"),
    ("parts", "hub", "reduces"): (False, True),
    ("media", "wire", "price_usd"): (200, 900),
    ("blocks", "server", "part_number"): (None, "S-1"),
    ("blocks", "server", "host"): (True, False),
    ("blocks", "server", "enclosure"): (None, {"cooling": "liquid"}, {"builder_margin_usd": 900}),
    ("price_usd",): (None, 1e6),
    ("placement",): (None, {"racks": [{"id": "r", "holds": [{"boxes": ["node[*]", "leaf[*]"]}]}]}),
    ("site", "pue"): (1.1, 1.6),
    ("site", "typical_load"): (0.5, 0.9),
    ("site", "altitude_m"): (0, 3000),
    ("site", "rack_pitch_m"): (0.6, 0.9),
    ("site", "cable_slack_m"): (0.5, 4),
    ("economics", "prices"): ({}, {"chip": {"price_usd": 1}}),
    ("traffic", "routing"): ("adaptive", "ecmp"),
    ("workloads", "job", "tp"): (1, 2),
    ("budgets", "max_single_failure_loss"): (0.01, None, 0.9),
    ("patches",): ((), ({"target": "node[0]/nic[1]", "fail": True},)),
}
JOB = {"kind": "training", "model": "llama-3-8b"}
# A search for the layout is slow, so it is left to one run of random edits.
LAID_OUT_JOB = JOB | {"tp": 1, "pp": 1, "cp": 1, "micro_batch": 1, "zero": 3, "recompute": "full"}


def start():
    trunk = link("leaf[0]", "leaf[1]", "net", id="trunk", count=2, medium="wire", length_m=1)
    # Each leaf has whole servers, which puts the trunk on the slowest path.
    wiring = [{"pattern": "grouped", "sources": "node[*]/nic", "targets": "leaf", "type": "net"}]
    return design_from_data(servers(4, links=[trunk], wiring=wiring))


def changed(design, path, value):
    return apply_edit(design, Edit("Change", (Put(path, value),)))


def with_everything():
    """Return a design in racks to which every analysis applies, but that of the largest group."""
    design = changed(start(), ("workloads", "job"), JOB)
    for path in (
        ("parts", "chip", "memory_GB"),
        ("parts", "chip", "tflops"),
        ("budgets", "max_single_failure_loss"),
    ):
        design = changed(design, path, CHANGES[path][0])
    design = changed(design, ("parts", "chip", "memory_GBps"), 2000)
    return changed(design, ("placement",), CHANGES["placement",][1])


def split():
    return changed(start(), ("patches",), [{"target": "node[0]/nic[*]", "fail": True}])


def by_row(result):
    """Return a result's arrays, with those that are spread over the rows only when read."""
    names = (name for name in dir(result) if not name.startswith("_"))
    values = ((name, getattr(result, name)) for name in names)
    return {name: own.tobytes() for name, own in values if isinstance(own, np.ndarray)}


def answer(session, design):
    solution = session.solve(design)
    workloads = solution.results["workloads"] or {}
    estimates = {name: str(e) if isinstance(e, Exception) else e for name, e in workloads.items()}
    results = to_json_data(solution.results | {"workloads": estimates})
    arrays = map(by_row, (solution.power, solution.thermal, solution.cost, solution.bisection))
    return solution.to_dict(), results, *arrays, [finding.edit for finding in solution.findings]


def assert_warm_equals_cold(design, path):
    warm, (first, *later) = SolverSession(), CHANGES[path]
    warm.solve(design := changed(design, path, first))
    for value in later:
        design = changed(design, path, value)
        assert answer(warm, design) == answer(SolverSession(), design)


@pytest.mark.parametrize("path", CHANGES, ids=str)
def test_each_single_change_is_seen(path):
    design = changed(with_everything(), ("workloads", "job"), LAID_OUT_JOB)
    assert_warm_equals_cold(design, path)


@pytest.mark.parametrize(
    "path",
    [path for path in CHANGES if path[0] in ("links", "link_types", "traffic", "effort")],
    ids=str,
)
def test_each_single_change_is_seen_in_the_largest_group(path):
    assert_warm_equals_cold(split(), path)


@pytest.mark.parametrize("seed", range(2))
def test_a_warm_answer_equals_a_cold_one_after_random_edits(seed):
    rng, warm = random.Random(seed), SolverSession()
    design = changed(with_everything(), ("workloads", "job"), LAID_OUT_JOB if seed else JOB)
    for path in rng.choices(list(CHANGES), k=6):
        design = changed(design, path, rng.choice(CHANGES[path]))
        assert answer(warm, design) == answer(SolverSession(), design)


WALKED = {
    "servers": start,
    "board": lambda: designer.load("dgx-a100"),
    "two tiers": lambda: designer.load("cluster", node="dgx-h100", nodes=12, radix=16),
    "three tiers": lambda: designer.load("cluster", node="dgx-a100", nodes=17, radix=16),
    "racks": lambda: placed(
        designer.load("cluster", node="dgx-h100", nodes=6, side_networks="all")
    ),
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("WALKS", "1"))))
@pytest.mark.parametrize("name", WALKED)
def test_a_warm_answer_equals_a_cold_one_as_cables_and_parts_come_and_go(name, seed):
    warm = SolverSession()
    for design in random_walk(WALKED[name](), f"{name} {seed}", steps=8):
        assert answer(warm, design) == answer(SolverSession(), design)


def patched(design, *patches):
    return changed(design, ("patches",), patches)


def another_gpu_is_farthest():
    gpus = [{"id": "gpu", "part": "chip", "count": 3}, {"id": "sw", "part": "hub"}]
    for lengths_m in ((1, 2, 3), (3, 2, 1)):
        links = [
            link(f"gpu[{n}]", "sw", medium="wire", length_m=m) for n, m in enumerate(lengths_m)
        ]
        yield design_from_data(pair(components=gpus, links=links))


def an_array_takes_the_part_of_another():
    design = tree(arrays=3, parts={"small": PARTS["array"] | {"capacity_TB": 1}})
    swaps = [{"target": name, "set": {"part": "small"}} for name in ("array1", "array2")]
    return patched(design, swaps[0]), patched(design, *swaps)


def a_block_takes_a_listed_part_number():
    design = changed(start(), ("economics", "prices"), {"S-1": {"price_usd": 9000}})
    return design, changed(design, ("blocks", "server", "part_number"), "S-1")


def a_chip_becomes_a_box():
    return start(), changed(start(), ("parts", "hub", "rack_units"), 1)


def a_failed_cable_loses_the_fast_port():
    """It is then plugged in last, after a bundle that is too wide for its own pool."""
    types = {
        name: {"tier": "scale-up", "family": "x", "lanes": 1, "bandwidth_GBps": GBps}
        for name, GBps in (("new", 50), ("old", 25))
    }
    parts = {
        "chip": {"kind": "gpu", "ports": {"new": 4}},
        "hub": {"kind": "switch", "ports": {"new": 2, "old": 1}},
    }
    links = [link("gpu0", "sw", "new", id="first"), link("gpu1", "sw", "old", count=2)]
    design = design_from_data(pair(parts=parts, link_types=types, links=links))
    return design, patched(design, {"target": "first#0", "fail": True})


@pytest.mark.parametrize(
    "designs",
    [
        another_gpu_is_farthest,
        an_array_takes_the_part_of_another,
        a_block_takes_a_listed_part_number,
        a_chip_becomes_a_box,
        a_failed_cable_loses_the_fast_port,
    ],
)
def test_a_change_that_leaves_most_keys_as_they_were_is_seen(designs):
    warm, (before, after) = SolverSession(), designs()
    assert answer(warm, before) != answer(warm, after) == answer(SolverSession(), after)


def test_a_session_checks_again_what_a_patch_sets():
    session, design = SolverSession(), start()
    session.solve(design, fail="trunk")
    patch = {"target": "trunk", "set": {"type": "no-such-type"}}
    with pytest.raises(InputError, match=r"patches\[0\]\.set\.type"):
        session.solve(apply_unchecked(design, [Put(("patches",), [patch])]))


def test_the_changes_reach_every_declared_input():
    declared = {*INPUTS, *(name for analysis in ANALYSES.values() for name in analysis.inputs)}
    reached = set()
    for path, values in CHANGES.items():
        fabrics = [expand(changed(with_everything(), path, value)) for value in values]
        reached |= {name for name in declared if len({input_key(f, name) for f in fabrics}) > 1}
    assert reached == declared


@pytest.mark.parametrize(
    ("path", "value", "recomputed"),
    [
        (("site", "inlet_air_c"), 35, "thermal"),
        (("effort", "bisection_steps"), 7, "bisection networks"),
        (("parts", "chip", "price_usd"), 1, "cost"),
        (("economics", "years"), 2, "cost"),
        (("traffic", "pxn"), False, "collectives"),
        (("site", "pue"), 2, "power thermal cost"),
        (("parts", "chip", "power_w"), 1, "counts gpu_totals power thermal cost signal_margin"),
        (("budgets", "max_power_w"), 1, ""),
        (("layout", "positions", "leaf[0]"), (8, 8), ""),
        (
            ("links", 0, "length_m"),
            2,
            "counts gpu_totals power thermal cost signal_margin latency networks collectives",
        ),
    ],
)
def test_a_change_solves_only_what_reads_it(path, value, recomputed):
    session = SolverSession()
    session.solve(start())
    session.solve(changed(start(), path, value))
    assert session.recomputed == recomputed.split()


def test_workloads_and_the_worst_failure_are_kept_like_any_result():
    session, design = SolverSession(), with_everything()
    results = session.solve(design).results
    assert results["workloads"]["job"].step_time_s > 0 and results["worst_failure"]
    session.solve(changed(design, ("site", "inlet_air_c"), 35))
    assert not {"workloads", "worst_failure"} & set(session.recomputed)
    session.solve(changed(design, ("workloads", "job", "tp"), 2))
    assert "workloads" in session.recomputed and "worst_failure" not in session.recomputed

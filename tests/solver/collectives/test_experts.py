"""Dispatch and combine, against counts of tokens that are drawn one by one."""

import numpy as np
import pytest

import designer
from designer.model.errors import InputError
from designer.solver.collectives import plan_collective
from designer.solver.collectives.gating import Gating
from tests.solver.collectives.designs import template


@pytest.fixture(scope="module")
def pod():
    return template("cluster", nodes=8)


def sent_by_first_nic(fabric, algorithm, gating):
    """Copies for each token."""
    plan = plan_collective(fabric, "dispatch", None, algorithm, gating=gating)
    network = plan.communicator.network
    return plan.link_bytes(gating.top_k)[network.edges[network.column[0]]].max()


@pytest.mark.parametrize(
    "gating", [Gating(256, 8), Gating(64, 2), Gating(64, 40), Gating(256, 8, 4), Gating(256, 8, 1)]
)
def test_the_copies_that_leave_a_gpu_are_those_of_a_simulated_gate(pod, gating):
    scores = np.random.default_rng(0).random((4000, 8, gating.experts // 8))
    closed = np.argsort(-scores.max(axis=2), axis=1)[:, gating.top_groups or 8 :]
    np.put_along_axis(scores, closed[:, :, None], -1, axis=1)
    picked = np.argsort(-scores.reshape(len(scores), -1), axis=1)[:, : gating.top_k]
    nodes = picked // (gating.experts // 8)
    reached = np.mean([len(set(own)) for own in nodes.tolist()])
    gpus = np.mean([len(set(own)) for own in (picked // (gating.experts // 64)).tolist()])
    assert sent_by_first_nic(pod, "low_latency", gating) == pytest.approx(gating.top_k * 7 / 8)
    once = sent_by_first_nic(pod, "high_throughput", gating)
    assert once == pytest.approx(reached * 7 / 8, rel=0.02)
    chance = gating.reaches_rank(np.array([64.0]), np.array([1 / 8]))
    assert 64 * chance[0] == pytest.approx(gpus, rel=0.03)


@pytest.mark.parametrize("gating", [Gating(8, 8), Gating(8, 2), Gating(256, 8, 2), Gating(1, 1)])
@pytest.mark.parametrize("ranks", [range(64), range(9), range(0, 64, 8), range(2)])
def test_no_algorithm_beats_the_bound(pod, gating, ranks):
    for algorithm in ("low_latency", "high_throughput"):
        plan = plan_collective(pod, "combine", list(ranks), algorithm, gating=gating)
        assert 0 < plan.bounds_us([2**40])[0] < plan.time_us(2**40)


def test_only_low_latency_changes_rail():
    pod = template("cluster", nodes=32)
    for algorithm, uses_spines in (("low_latency", True), ("high_throughput", False)):
        plan = plan_collective(pod, "dispatch", None, algorithm)
        assert plan.edge_bytes(1)[plan.context.network_trunks].any() == uses_spines


def test_tokens_set_the_size_and_the_algorithm():
    design = designer.load("cluster", nodes=4)
    few, many = designer.collective(design, "dispatch", tokens=[128, 4096]).collectives
    assert (few.tokens, few.size_bytes, few.algorithm) == (128, 128 * 8 * 7392, "low_latency")
    assert (many.algorithm, many.measured) == ("high_throughput", True)
    shape = {"hidden": 4096, "experts": 32, "top_k": 2}
    (back,) = designer.collective(design, "combine", tokens=10, **shape).collectives
    assert back.size_bytes == 10 * 2 * 4096 * 2


def test_a_gpu_that_ran_only_nccl_is_outside_anything_measured():
    (run,) = designer.collective("dgx-a100", "dispatch", tokens=128).collectives
    assert not run.measured


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("all_reduce", {"tokens": 8}, "has no tokens"),
        ("dispatch", {"tokens": 0}, "not a count"),
        ("dispatch", {"tokens": 8, "size": "1MiB"}, "given twice"),
        ("dispatch", {"experts": 4}, "cannot pick 8 of 4"),
        ("combine", {"precision": "fp9"}, "no precision"),
        ("combine", {"algorithm": "ring"}, "does not do combine"),
    ],
)
def test_bad_options_are_named(kind, options, cause):
    with pytest.raises(InputError, match=cause):
        designer.collective("dgx-h100", kind, **options)

import json
from functools import cache
from itertools import pairwise, product
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

import designer
from designer.model.cache import caching
from designer.model.errors import InputError
from designer.present import serving
from designer.studies.workloads.serving_comparison import compare_serving
from designer.studies.workloads.serving_layouts import last_holding, on_front
from designer.studies.workloads.serving_search import search_serving
from tests.solver.workloads.jobs import inference, serve, system

DENSE = {"preset": "llama-3-70b", "precision": "fp8"}
LIMITS = {"max_tpot_ms": 20, "max_ttft_ms": 400}
RATE = 5


@cache
def dense_search():
    return search_serving(system(), inference(**DENSE, requests_per_s=RATE, budgets=LIMITS))


def is_allowed(estimate):
    is_quick = estimate.tpot_ms <= 20 and estimate.ttft_ms <= 400
    return estimate.fits and is_quick and not estimate.overloaded


@caching()
def test_the_serving_search_beats_a_grid_and_keeps_the_limits():
    found = dense_search()
    best = serve(system(), **DENSE | found.best.settings)
    assert is_allowed(best) and best.tokens_per_s == approx(found.best.tokens_per_s)
    grid = [serve(system(), **DENSE, gpus=8, tp=tp, batch=b) for tp in (2, 4, 8) for b in (20, 50)]
    assert best.tokens_per_s >= max(own.tokens_per_s for own in grid if is_allowed(own))
    for slower, faster in pairwise(found.front):
        assert slower.tokens_per_s_per_user < faster.tokens_per_s_per_user
        assert slower.usd_per_million_tokens < faster.usd_per_million_tokens


@caching()
def test_no_deployment_on_fewer_gpus_carries_the_rate():
    smallest, cheapest = dense_search().smallest, dense_search().cheapest
    job = DENSE | {"requests_per_s": RATE}
    assert smallest.gpus > 2 and is_allowed(serve(system(), **job | smallest.settings))
    for tp, replicas, prefill_tp, prefillers in product(
        (1, 2, 4), range(1, 8), (1, 2, 4), range(7)
    ):
        is_repeated = prefill_tp > 1 and not prefillers
        if tp * replicas + prefill_tp * prefillers < smallest.gpus and not is_repeated:
            pool = {"prefill_tp": prefill_tp, "prefill_replicas": prefillers}
            assert not is_allowed(serve(system(), **job, tp=tp, replicas=replicas, **pool))
    assert cheapest.full_usd_per_million_tokens <= smallest.full_usd_per_million_tokens
    for more, holds in ((1, True), (1.02, False)):
        rate = {"requests_per_s": more * cheapest.most_requests_per_s}
        assert is_allowed(serve(system(), **job | cheapest.settings | rate)) == holds


def test_a_megawatt_is_of_the_draw_and_not_of_the_nameplate():
    point = dense_search().front[-1]
    estimate = serve(system(), **DENSE | point.settings)
    assert point.tokens_per_s_per_MW == approx(1e6 / estimate.joules_per_token)
    assert point.tokens_per_s_per_MW > 1.1e6 * estimate.tokens_per_s / estimate.power_w
    assert point.tokens_per_s_per_usd_hour == approx(1e6 / 3600 / point.usd_per_million_tokens)
    assert point.typical_throughput_error == estimate.typical_throughput_error


def test_impossible_limits_leave_the_front_and_no_answer():
    job = inference(preset="llama-3-8b", gpus=2, requests_per_s=1, budgets={"max_tpot_ms": 0.01})
    found = search_serving(system(), job)
    assert found.front and found.best is found.smallest is found.cheapest is None
    assert "No deployment on 2 GPUs carries" in next(serving.search_blocks(found)).text


def test_long_answers_fill_the_cache_and_a_lone_user_waits_for_memory():
    front = search_serving(system(), inference(preset="llama-3-8b", gpus=1, output_len=16000)).front
    assert (front[0].limit, front[-1].limit) == ("memory_capacity", "memory")
    crowded = serve(system(), preset="llama-3-8b", output_len=16000, tp=1, concurrency=1000)
    assert front[0].settings["batch"] == int(crowded.running_requests)


def test_a_limit_on_the_tail_is_kept_at_the_cost_of_more_gpus():
    keys = {"preset": "llama-3-8b", "gpus": 4, "requests_per_s": 6}
    loose = search_serving(system(), inference(**keys)).smallest
    job = inference(**keys, budgets={"max_ttft_p99_ms": loose.ttft_p99_ms / 2})
    tight = search_serving(system(), job).smallest
    assert tight.ttft_p99_ms <= loose.ttft_p99_ms / 2 and tight.gpus > loose.gpus
    assert job.budgets.broken_by(serve(system(), **keys | loose.settings))


def test_a_worker_leaves_the_engine_its_reserve_unless_none_can():
    # These weights fill 70 of a GPU's 80 GB.
    assert all(own.settings["tp"] * own.settings["pp"] > 1 for own in dense_search().options)
    assert search_serving(system(), inference(**DENSE, gpus=1)).best
    assert "engines usually keep" in " ".join(serve(system(), **DENSE, tp=1).explanation)
    assert "engines usually keep" not in " ".join(serve(system(), **DENSE, tp=2).explanation)


def test_experts_spread_beyond_a_server_and_the_settings_give_the_same_estimate():
    job, fabric = {"preset": "deepseek-v3-671b", "precision": "fp8"}, system(nodes=3)
    with caching():
        found = search_serving(fabric, inference(**job))
        assert any(own.settings["attention_dp"] > 1 for own in found.front)
        assert found.front[-1].settings["speculative"] == "mtp"
        for option in found.front[::5]:
            again = serve(fabric, **job | option.settings)
            assert again.fits and again.tpot_ms == approx(option.tpot_ms)


@pytest.mark.parametrize(
    ("keys", "drafts"),
    [({}, False), ({"mtp_layers": 1}, True), ({"mtp_layers": 1, "speculative": "none"}, False)],
)
def test_only_a_model_that_can_draft_does(keys, drafts):
    found = search_serving(system(), inference(preset="llama-3-8b", gpus=1, **keys))
    assert any(own.settings["draft_tokens"] for own in found.options) == drafts


def test_a_design_that_cannot_serve_says_why():
    job = inference(preset="llama-3-405b", gpus=999)
    (curve,) = compare_serving([system()], ["small"], job)
    assert curve.at_speed(10, "tokens_per_s_per_gpu") is None
    assert [block.text for block in serving.comparison_blocks([curve])] == [
        "small cannot serve it: no layout fits in memory with a path between its GPUs."
    ]


def test_designs_share_one_chart_and_one_result(tmp_path):
    job = {"kind": "inference", "preset": "llama-3-8b", "gpus": 2, "requests_per_s": 2}
    rival = designer.load("dgx-h100").model_copy(update={"name": "<b>&"})
    result = designer.workload("hgx-a100-4", job, versus=rival, chart=tmp_path / "curves.svg")
    older, newer = result.curves
    assert result.gpus == older.search.smallest.gpus and result.requests_per_s == approx(2, 0.01)
    point, key = newer.points[3], "tokens_per_s_per_gpu"
    assert newer.at_speed(point.tokens_per_s_per_user, key) == approx(getattr(point, key))
    assert newer.at_speed(50, key) > older.at_speed(50, key)
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["curves"][1]["design"] == "<b>&"
    )
    texts = set(ElementTree.parse(tmp_path / "curves.svg").getroot().itertext())
    assert {"<b>&, domains of 8", *(own.title for own in serving.MEASURES)} <= texts
    assert "needs the fewest GPUs" in result._repr_html_()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"versus": "dgx-h100"}, "only a serving job"),
        ({"kind": "inference", "chart": "curves.png"}, "written as SVG"),
        ({"kind": "inference", "search": True, "phase": "prefill"}, "prefill alone"),
    ],
)
def test_what_has_no_curves_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        designer.workload("hgx-a100-4", "llama-3-8b", **keys)


def test_the_array_front_and_bisection_match_plain_ones():
    rng = np.random.default_rng(0)
    speeds, yields = rng.integers(1, 30, (2, 200)).astype(float)
    points = set(zip(speeds, yields, strict=True))
    plain = [p for p in points if not any(q != p and min(np.subtract(q, p)) >= 0 for q in points)]
    assert [(speeds[row], yields[row]) for row in on_front(speeds, yields)] == sorted(plain)
    edges = rng.integers(0, 50, 40)
    assert (last_holding(lambda n: n <= edges, 0 * edges, 0 * edges + 50) == edges).all()
    assert (last_holding(lambda n: n >= edges, 0 * edges + 50, 0 * edges - 1) == edges).all()

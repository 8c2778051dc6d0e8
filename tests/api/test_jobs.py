import json

import numpy as np
import pytest

import designer
from designer.model.quantities import mark_estimate
from designer.present.collectives import TimeRange
from designer.solver.collectives.plan import CollectivePlan
from tests.cli.test_calibrate import write_log
from tests.formats.test_workload_file import MIXTRAL
from tests.solver.collectives.designs import template


@pytest.fixture(scope="module")
def box():
    return designer.load("dgx-h100")


def test_a_collective_has_a_row_for_each_size(box, same_as_command):
    result = designer.collective(box, "all_reduce", size=["1GiB", 4096], gpus=8, links=True)
    options = ("--size", "1GiB", "--size", 4096, "--gpus", 8, "--links")
    frame = same_as_command(result, "collective", "dgx-h100", "all_reduce", *options)
    assert list(frame.size_bytes) == [2**30, 4096]
    assert frame.time_us[0] == pytest.approx(result.collectives[0].time_us)
    assert len(result.links) == 8 * 4
    assert list(designer.collective(box, "reduce", size=8).to_dict()) == ["collectives"]


def test_ranks_are_text_or_numbers(box):
    def run(ranks):
        return designer.collective(box, "all_gather", size="1MiB", ranks=ranks).collectives[0]

    assert run("0-3") == run(range(4)) == run(np.arange(4)) == run(["0,1,2,3"])
    assert run(["0-1", "2-3"]) == run([[0, 1], (2, 3)])
    assert run([[0, 1], [2, 3]]).groups == 2


def test_copies_have_a_row_for_each_pair(box, same_as_command):
    result = designer.collective(box, "copy", gpus=3)
    frame = same_as_command(result, "collective", "dgx-h100", "copy", "--gpus", 3)
    assert (len(frame), set(frame.path_class)) == (6, {"NVL"})


def test_a_time_keeps_the_digits_that_its_range_allows():
    narrow, wide = (TimeRange(1234.5, *ends).cells()[0] for ends in ((1200, 1260), (200, 2400)))
    assert (str(narrow), str(wide)) == (mark_estimate("1.23 ms"), mark_estimate("1.2 ms"))


def test_a_workload_takes_its_keys_as_keywords(box, same_as_command):
    result = designer.workload(box, "llama-3-70b", tp=np.int64(8), budgets={"min_mfu": 0.99})
    settings = ("--set", "tp=8", "--set", "budgets.min_mfu=0.99")
    frame = same_as_command(result, "workload", "dgx-h100", "llama-3-70b", *settings)
    assert frame.step_time_s[0] == pytest.approx(sum(result.breakdown_s.values()))
    assert (frame["settings.tp"][0], result.broken_budgets) == (8, ("min_mfu",))
    assert result.ttft_ms is None


def test_every_key_of_a_served_job_and_its_studies_is_an_attribute(box, same_as_command):
    result = designer.workload(box, "llama-3-8b", kind="inference", gpus=1, search=True, place=True)
    options = ("--set", "kind=inference", "--set", "gpus=1", "--search", "--place")
    same_as_command(result, "workload", "dgx-h100", "llama-3-8b", *options)
    assert result.tpot_ms == pytest.approx(result.search.best.tpot_ms)


def test_a_workload_is_a_name_a_file_or_a_dict(box, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(MIXTRAL))
    saved = designer.workload(box, MIXTRAL, global_batch=8, save="mine")
    sources = ("mine", saved.design.workloads["mine"], tmp_path / "config.json", tmp_path)
    times_s = {designer.workload(saved.design, s, global_batch=8).step_time_s for s in sources}
    assert times_s == {saved.step_time_s}
    assert not box.workloads
    assert designer.workload(box, {"kind": "collectives", "compute_s": 2}).step_time_s == 2


def test_a_workload_routes_each_set_of_groups_once(box, monkeypatch):
    made = []
    build = CollectivePlan.__init__
    monkeypatch.setattr(CollectivePlan, "__init__", lambda *a, **k: made.append(build(*a, **k)))
    result = designer.workload(box, "llama-3-8b", tp=2)
    assert 0 < len(made) <= len(result.traffic)


def test_faults_are_ranked_or_tried_together(same_as_command):
    ranked = designer.faults("hgx-a100-4", samples=1, top=2)
    frame = same_as_command(ranked, "faults", "hgx-a100-4", "--samples", 1)
    assert list(frame["harm.loss"]) == pytest.approx([f.harm.loss for f in ranked.failures])
    chosen = designer.faults("hgx-a100-4", fail="gpu[0]")
    frame = same_as_command(chosen, "faults", "hgx-a100-4", "--fail", "gpu[0]")
    assert (chosen.harm.loss, list(frame["harm.gpus_lost"])) == (0.25, [1])


def test_calibrate_gives_the_fitted_design(box, same_as_command, tmp_path):
    log = write_log(tmp_path / "a.log", template("dgx-h100"), slowdown=1.2)
    result = designer.calibrate(box, log, fit=True)
    frame = same_as_command(result, "calibrate", "dgx-h100", log, "--fit")
    assert list(frame.measured_us / frame.projected_us) == pytest.approx([1.2] * 25, rel=0.01)
    assert designer.calibrate(result.design, [log]).sweeps[0].error < 0.03
    with pytest.raises(designer.InputError):
        designer.calibrate(box, log, output=log)


@pytest.mark.parametrize(
    ("function", "arguments", "options"),
    [
        ("collective", ["all_reduce"], {"gpus": "8"}),
        ("collective", ["all_reduce"], {"gpus": 2.5}),
        ("collective", ["all_reduce"], {"size": 0}),
        ("collective", ["all_reduce"], {"ranks": [-1, 2]}),
        ("collective", ["all_reduce"], {"ranks": []}),
        ("collective", ["all_reduce"], {"algorithm": 1}),
        ("collective", [None], {}),
        ("workload", [8], {}),
        ("workload", ["llama-3-8b"], {"tensor_parallel": 8}),
        ("workload", ["llama-3-8b"], {"per_node": 0}),
        ("workload", ["llama-3-8b"], {"tp": np.array([1, 2])}),
        ("faults", [], {"top": 0}),
        ("faults", [], {"repair_h": -1}),
        ("calibrate", [], {}),
    ],
)
def test_a_bad_argument_is_an_input_error(box, function, arguments, options):
    with pytest.raises(designer.InputError):
        getattr(designer, function)(box, *arguments, **options)

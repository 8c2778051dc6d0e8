import json

import pytest

import designer
from designer.model.edits import apply_edit
from designer.topologies.registry import build_template
from tests.formats.dumps import imported, nccl, smi

REAL = {"cpu": "xeon-8480c", "nic": "connectx-7", "pcie_switch": "pex89104"}
NOTE = "stand-in for the real hardware: H100 SXM."


def flagged(solution):
    figures = {
        name: getattr(solution, name) for name in ("power", "thermal", "cost", "latency")
    } | {"bisection": solution.bisection.tiers["scale-up"], "collective": solution.collectives[0]}
    return {
        name for name, own in figures.items() if own.estimated and NOTE in "".join(own.explanation)
    }


def warnings(solution):
    return [finding for finding in solution.findings if finding.rule == "stand-in"]


@pytest.fixture
def saved(tmp_path):
    designer.save(imported(smi(), **REAL), tmp_path / "node.json")
    return str(tmp_path / "node.json")


def test_every_figure_of_the_file_and_of_a_cluster_of_it_is_flagged(saved):
    for design in (designer.load(saved), build_template("cluster", {"node": saved, "nodes": 2})):
        solution = designer.solve(design)
        assert flagged(solution) == {
            "power",
            "thermal",
            "cost",
            "latency",
            "bisection",
            "collective",
        }
        assert [len(finding.where) for finding in warnings(solution)] == [solution.counts.gpu]
        assert not solution.collectives[0].measured


@pytest.mark.parametrize(
    "command",
    ["solve", "check", "bom", "collective all_reduce", "collective copy", "workload llama-3-8b"],
)
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_every_command_shows_it(saved, cli, command, form):
    name, *rest = command.split()
    outcome = cli(name, saved, *rest, *form)
    assert outcome.status == 0
    assert "stand-in" in outcome.out


def test_the_flag_goes_with_the_real_part(saved, tmp_path):
    design = designer.load(saved)
    confirmed = apply_edit(design, warnings(designer.solve(design))[0].edit)
    data = json.loads((tmp_path / "node.json").read_text())
    for component in data["components"]:
        component["part"] = component["part"].replace("h100", "h200")
    (tmp_path / "other.json").write_text(json.dumps(data))
    named = imported(smi(), gpu="h100-sxm", **REAL)
    for real in (
        confirmed,
        designer.load(tmp_path / "other.json"),
        named,
        imported(nccl(), **REAL),
    ):
        solution = designer.solve(real)
        assert "stand-in" not in json.dumps(solution.to_dict())
        assert not solution.bisection.estimated


def test_a_stand_in_that_sets_no_link_of_the_tier_leaves_its_bisection_sure():
    solution = designer.solve(imported(nccl()))
    assert len(warnings(solution)) == 3
    assert not solution.bisection.estimated


PLAN = "Source,Target,Speed\ngpu1,leaf1,{0}\ngpu2,leaf1,{0}\n"


@pytest.mark.parametrize(
    ("text", "options", "tier", "is_guess"),
    [
        (PLAN.format(""), {}, "scale-out", True),
        (PLAN.format(""), {"link_gbps": 400}, "scale-out", False),
        (PLAN.format("400G"), {}, "scale-out", False),
        ("SwitchName=s Nodes=n[1-4]", {"switch": "qm9700"}, "scale-out", True),
        (PLAN.format("400G"), {"gpus_per_host": 8}, "scale-up", True),
        (PLAN.format("400G"), {"gpus_per_host": 8, "scale_up": "switched"}, "scale-up", False),
    ],
)
def test_a_cut_through_guessed_links_is_an_estimate(text, options, tier, is_guess):
    design = imported(text, gpu="h100-sxm", **REAL, **options)
    assert designer.solve(design).bisection.tiers[tier].estimated == is_guess

import json
from pathlib import Path

import pytest

import designer
from designer.topologies.registry import template_names


def test_new_writes_a_design_with_its_catalog(cli, tmp_path):
    path = tmp_path / "pod.json"
    outcome = cli("new", "cluster", "--set", "nodes=4", "--set", "nics-per-node=4", "-o", path)
    assert outcome.status == 0
    assert "32 GPUs in 4 nodes with 4 × InfiniBand NDR" in outcome.out
    assert designer.load(path).catalog.parts["h100-sxm"].power_w == 700


@pytest.mark.parametrize(
    ("setting", "said"), [("nodes", "nodes=VALUE"), ("nodes=-1", "Use 1."), ("nods=2", '"nodes"')]
)
def test_new_refuses_a_bad_setting_and_writes_nothing(cli, tmp_path, setting, said):
    outcome = cli("new", "cluster", "--set", setting, "-o", tmp_path / "pod.json")
    assert (outcome.status, outcome.out) == (2, "")
    assert said in outcome.err
    assert not list(tmp_path.iterdir())


def test_catalog_lists_every_section_and_marks_estimates(cli):
    text = cli("catalog").out
    assert all(word in text for word in ("h100-sxm", "nvlink4", "dac", "≈\u00a030,000"))
    listed = json.loads(cli("catalog", "--json").out)
    assert listed["parts"]["h100-sxm"]["memory_GB"] == 80
    assert listed["link_types"]["ib-ndr"]["bandwidth_GBps"] == 50


def test_search_wants_every_word(cli):
    found = json.loads(cli("catalog", "search", "AMD", "gpu", "--json").out)
    assert "mi300x" in found["parts"]
    assert "epyc-7742" not in found["parts"]
    assert cli("catalog", "search", "zzz").out == "Nothing matches.\n"


def test_show_gives_the_source_and_the_estimates(cli):
    text = cli("catalog", "show", "h100-sxm").out
    assert "≈\u00a030000" in text
    assert "source" in text
    assert 'Use "h100-sxm"' in cli("catalog", "show", "h100-smx").err


def test_templates_are_listed_with_their_parameters(cli):
    listed = json.loads(cli("catalog", "templates", "--json").out)["templates"]
    assert [entry["name"] for entry in listed] == template_names()
    assert "oversubscription" in cli("catalog", "templates", "cluster").out


def test_a_users_part_is_listed_as_text_and_can_be_built_with(cli, tmp_path):
    folder = Path(cli("catalog", "folder").out.strip())
    folder.mkdir()
    part = {"like": "l40s", "name": "[bold]Mine[/bold]"}
    (folder / "mine.json").write_text(json.dumps({"parts": {"mine": part}}))
    assert "[bold]Mine[/bold]" in cli("catalog").out
    assert cli("new", "pcie-server", "--set", "gpu=mine", "-o", tmp_path / "a.json").status == 0


def test_update_replaces_saved_figures_only_when_asked(cli, tmp_path):
    path = tmp_path / "old.json"
    cli("new", "dgx-h100", "-o", path)
    data = json.loads(path.read_text(encoding="utf-8"))
    data["catalog"]["parts"]["h100-sxm"]["power_w"] = 650
    path.write_text(json.dumps(data))

    [change] = json.loads(cli("catalog", "update", path, "--dry-run", "--json").out)["changes"]
    assert (change["key"], change["saved"], change["now"]) == ("power_w", 650, 700)
    assert designer.load(path).catalog.parts["h100-sxm"].power_w == 650

    assert cli("catalog", "update", path).status == 0
    assert designer.load(path).catalog.parts["h100-sxm"].power_w == 700
    assert "up to date" in cli("catalog", "update", path).out

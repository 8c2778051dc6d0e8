"""A mistyped count gives an answer or a stated limit, and never minutes of work."""

import pytest

import designer
from designer.fabric import ports
from designer.fabric.expand import expand
from designer.model.errors import InputError
from designer.model.storage import design_from_data
from designer.solver.cables import cable_schedule
from designer.solver.limits import check_meshes
from tests.designs import written


def ring(parts, count):
    wiring = {"pattern": "ring", "sources": "g", "type": "nvlink4", "medium": "dac", "count": count}
    return {
        "format": 1,
        "components": [{"id": "g", "part": "h100-sxm", "count": parts}],
        "wiring": [wiring],
    }


@pytest.mark.parametrize(
    "command", ["cables", "faults", "export --to dot -o -", "export --to graphml -o -"]
)
def test_what_takes_each_cable_states_its_limit(cli, tmp_path, command):
    name, *options = command.split()
    outcome = cli(name, written(tmp_path, ring(30, 200_000)), *options)
    assert outcome.status == 2
    assert "6,000,000 cables" in outcome.err and "the limit is" in outcome.err


def test_what_needs_only_totals_answers(cli, tmp_path):
    path, report = written(tmp_path, ring(30, 200_000)), tmp_path / "report.md"
    assert [cli(command, path).status for command in ("solve", "links", "bom")] == [0, 0, 0]
    assert cli("report", path, "-o", report).status == 0
    assert "6,000,000 cables are too many" in report.read_text(encoding="utf-8")


def test_a_large_design_with_few_cables_for_each_part_is_listed():
    fabric = expand(design_from_data(ring(60_000, 20)))
    assert next(cable_schedule(fabric)).a == "g[0]"
    with pytest.raises(InputError):
        ports.check_listable(fabric, 20 * 60_000 + 1)


def mesh(gpus, **rule):
    return ring(gpus, 1) | {
        "wiring": [{"pattern": "mesh", "sources": "g", "type": "nvlink4"} | rule]
    }


@pytest.mark.parametrize(
    "command", ["solve", "check", "faults", "report -o out.md", "collective all_reduce"]
)
def test_a_huge_mesh_opens_but_is_not_solved(cli, tmp_path, monkeypatch, command):
    path = written(tmp_path, mesh(6_000))
    assert designer.load(path).components[0].count == 6_000
    monkeypatch.chdir(tmp_path)
    name, *options = command.split()
    outcome = cli(name, path, *options)
    assert outcome.status == 2
    assert "wiring[0]: this is a mesh of 6,000 GPUs" in outcome.out + outcome.err


def test_the_mesh_limit_counts_the_gpus_of_one_mesh():
    check_meshes(design_from_data(mesh(6_000, groups=3)))
    switches = [{"id": "g", "part": "nvswitch3", "count": 2_000}]
    check_meshes(design_from_data(mesh(1) | {"components": switches}), max_gpus=8)
    nested = mesh(1, sources="node/g") | {
        "blocks": {"server": {"components": [{"id": "g", "part": "h100-sxm", "count": 8}]}},
        "components": [{"id": "node", "block": "server", "count": 257}],
    }
    with pytest.raises(InputError, match="2,056 GPUs"):
        check_meshes(design_from_data(nested))


@pytest.mark.parametrize("command", ["solve", "links", "bom", "power"])
@pytest.mark.parametrize(
    ("rule", "pairs"),
    [({}, "7,998,000"), ({"pattern": "each-to-each", "targets": "g"}, "16,000,000")],
)
def test_parts_of_any_kind_joined_each_to_each_have_a_limit(cli, tmp_path, command, rule, pairs):
    switches = [{"id": "g", "part": "nvswitch3", "count": 4_000}]
    outcome = cli(command, written(tmp_path, mesh(1, **rule) | {"components": switches}))
    assert outcome.status == 2
    assert f"wiring[0]: this joins {pairs} pairs of parts, past the limit" in outcome.err


def test_gpus_joined_each_to_each_have_a_lower_limit():
    halves = mesh(2_400, pattern="each-to-each", sources="g[0:1200]", targets="g[1200:2400]")
    with pytest.raises(InputError, match="1,200 GPUs on each side, past the limit of 512"):
        check_meshes(design_from_data(halves))

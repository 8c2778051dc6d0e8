import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import designer
from tests.designs import pair, servers, written

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def tight(tmp_path):
    return written(tmp_path, servers(budgets={"max_power_w": 1}), "tight.json")


@pytest.fixture
def small(tmp_path):
    return written(tmp_path, pair(), "small.json")


def test_solve(same_as_command, tight):
    solution = designer.solve(designer.load(tight))
    rows = same_as_command(solution, "solve", tight).set_index("metric")
    assert rows.value["wall_w"] == pytest.approx(solution.power.wall_w)
    assert [verdict.status for verdict in solution.budgets] == ["broken"]
    assert set(solution.metrics["bisection_GBps"].parts) == set(solution.bisection.tiers)


def test_a_solution_is_equal_to_its_copies_and_to_a_sessions(tight, small):
    solution = designer.solve(tight)
    copy = pickle.loads(pickle.dumps(solution))
    assert isinstance(copy, designer.Solution)
    assert copy == solution == designer.Session().solve(designer.load(tight))
    assert copy.to_dict() == solution.to_dict()
    assert solution != designer.solve(small)


def test_check(same_as_command, tight, small):
    result = designer.check([tight, small], baseline=small, tolerance=5)
    rows = same_as_command(result, "check", tight, small, "--baseline", small, "--tolerance", 5)
    assert [checked.passed for checked in result.files] == [False, True]
    assert {"budget-power", "worse-than-baseline"} <= set(rows.rule)


def test_check_takes_a_design_and_writes_what_is_asked(tight, tmp_path):
    result = designer.check(designer.load(tight), junit=str(tmp_path / "out.xml"), github=True)
    assert not result.passed and "budget-power" in result.annotations
    assert "budget-power" in (tmp_path / "out.xml").read_text("utf-8")


def test_a_file_that_cannot_be_read_does_not_pass(small, tmp_path):
    result = designer.check(small, tmp_path / "absent.json")
    assert not result.passed and result.files[0].passed and result.files[1].error


def test_diff(same_as_command, tight, small):
    rows = same_as_command(designer.diff(small, designer.load(tight)), "diff", small, tight)
    assert rows.set_index("key").old["counts.gpu"] == 2
    assert not designer.diff(small, small).changed


@pytest.mark.parametrize(
    "vary",
    [
        "site.inlet_air_c=20,30",
        ["site.inlet_air_c=20..30:10"],
        {"site.inlet_air_c": np.array([20, 30])},
        {"site.inlet_air_c": "20,30"},
    ],
)
def test_sweep(same_as_command, small, vary):
    result = designer.sweep(small, vary, set={"site.pue": 1.5}, size=4096, workers=1)
    flags = ["--vary", "site.inlet_air_c=20,30", "--set", "site.pue=1.5", "--size", "4KiB"]
    rows = same_as_command(result, "sweep", small, *flags, "--workers", 1)
    assert list(rows["site.inlet_air_c"]) == [20, 30]
    assert result.design_at(1).site.inlet_air_c == 30


@pytest.mark.parametrize(
    "call",
    [
        lambda file: designer.check([]),
        lambda file: designer.check(file, tolerance=-1),
        lambda file: designer.check(file, 7),
        lambda file: designer.check(file, summary=file),
        lambda file: designer.sweep(file, {"site.pue": []}),
        lambda file: designer.sweep(file, {"site.pue": [None]}),
        lambda file: designer.sweep(file, "site.pue=1.2", workers=0),
        lambda file: designer.sweep(file, "site.pue=1.2", limit=True, upgrades=True),
        lambda file: designer.sweep(file, "site.pue=1.2", colective="all_to_all"),
    ],
)
def test_bad_arguments_are_refused(small, call):
    with pytest.raises(designer.InputError):
        call(small)


def test_a_script_that_sweeps_on_several_processes_needs_no_guard(small, tmp_path):
    script = tmp_path / "study.py"
    script.write_text(
        "import designer\n"
        f"result = designer.sweep({str(small)!r}, 'site.pue=1.2,1.3', workers=2)\n"
        "print(*(point.status for point in result.points))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("passed passed\n", "")


@pytest.mark.parametrize(("page", "name"), [("sweeps.md", "cheapest"), ("ci.md", "failing")])
def test_the_manuals_example_runs(page, name):
    names = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)[1], names)
    assert names[name]

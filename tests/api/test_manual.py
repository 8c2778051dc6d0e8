"""The examples of docs/python.md run, say what is true, and type-check."""

import subprocess
import sys
from importlib.resources import files

import pytest

import designer
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/python.md"
OPENING, BOARD, POWER_CAP, TAPER, OWN_SERVER = blocks(PAGE, "python")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_example(code):
        names = {}
        exec(code, names)
        return names

    return run_example


def test_the_opening(run):
    run(OPENING)
    assert designer.solve("pod.json").counts.gpu == 32


def test_the_board(run, capsys):
    run(BOARD)
    assert capsys.readouterr().out.split() == ["1800.0", "False"]


def test_a_power_cap_buys_gpus(run):
    gpus = run(POWER_CAP)["gpus"]
    assert gpus[700] < gpus[600] < gpus[500] < 500_000 / 500


def test_a_taper_saves_money_and_slows_an_all_to_all(run):
    table = run(TAPER)["table"]
    assert list(table.bisection_GBps) == [12_800, 6_400, 3_200]
    assert table.interconnect_usd.is_monotonic_decreasing
    assert table.all_to_all_us[4] > 2 * table.all_to_all_us[1]


def test_a_server_of_one_s_own(run, tmp_path):
    mesh, switched = map(designer.solve, run(OWN_SERVER)["servers"])
    assert (mesh.bisection.GBps, switched.bisection.GBps) == (4 * 4 * 2 * 50, 4 * 14 * 50)
    assert mesh.cost.capex_usd < switched.cost.capex_usd
    assert "Switched" in (tmp_path / "servers.html").read_text("utf-8")


def test_the_page_names_all_that_is_public():
    text = PAGE.read_text("utf-8")
    methods = [name for name in vars(designer.DesignEditor) if not name.startswith("_")]
    names = {*designer.__all__, *methods} - {"__version__"}
    assert sorted(name for name in names if name not in text) == []


def test_a_script_is_type_checked_through_the_lazy_names(tmp_path):
    assert (files("designer") / "py.typed").is_file()
    mistakes = 'designer.bmo("dgx-h100")\ndesigner.bom("dgx-h100").cost.capex\n'
    script = tmp_path / "script.py"
    script.write_text(f"{OPENING}{BOARD}{POWER_CAP}{OWN_SERVER}{mistakes}")
    command = [sys.executable, "-m", "mypy", script]
    out = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    errors = [line for line in out.splitlines() if "script.py" in line and "error:" in line]
    assert len(errors) == 2 and '"bmo"' in errors[0] and '"capex"' in errors[1], out

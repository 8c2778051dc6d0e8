"""What differs on Windows and macOS, played on any system."""

import errno
import io
import json
import runpy
import sys
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest

from designer import __main__
from designer.cli import console
from designer.cli.main import run
from designer.model.storage import design_from_data
from designer.startup import expand_wildcards
from designer.studies.sweep import runner
from designer.studies.sweep.points import Study
from tests.designs import pair, written

NAME = "Zürich 東京"


def as_windows(monkeypatch, module):
    monkeypatch.setattr(f"{module}.sys", Mock(wraps=sys, platform="win32"))


def piped_on_windows(monkeypatch, *arguments):
    pipe = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe, "cp1252", newline="\r\n"))
    assert run([str(argument) for argument in arguments]) == 0
    return pipe.getvalue()


def test_piped_output_is_what_a_file_would_hold(monkeypatch, tmp_path):
    data = pair() | {"name": NAME}
    data["components"][0]["tags"] = {"site": NAME}
    export = ["export", written(tmp_path, data), "--to", "graphml", "-o"]
    piped = piped_on_windows(monkeypatch, *export, "-")
    assert NAME in "".join(ElementTree.fromstring(piped).itertext())
    piped_on_windows(monkeypatch, *export, tmp_path / "out.graphml")
    assert piped == (tmp_path / "out.graphml").read_bytes()
    assert json.loads(piped_on_windows(monkeypatch, "solve", export[1], "--json"))["name"] == NAME


def test_wildcards_are_expanded_on_windows_alone(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("b.json", "a.json", "node0", "[x].txt"):
        Path(name).touch()
    as_windows(monkeypatch, "designer.startup")
    kept = ["node[0]", "node[*]/gpu[0]", "*.csv", "%PATH%", "$HOME", ""]
    assert expand_wildcards(["*.json", "[x].*", *kept]) == ["a.json", "b.json", "[x].txt", *kept]
    assert expand_wildcards(["~/a.js?n"]) == [str(tmp_path / "a.json")]
    monkeypatch.setattr("designer.startup.sys", Mock(platform="linux"))
    assert expand_wildcards(["*.json"]) == ["*.json"]


def test_check_takes_a_wildcard_on_windows(monkeypatch, tmp_path, capsys):
    for name in ("a.json", "b.json"):
        written(tmp_path, pair(), name)
    as_windows(monkeypatch, "designer.startup")
    monkeypatch.setattr(__main__, "collect_garbage_rarely", Mock())
    monkeypatch.setattr(__main__, "compile_records_when_used", Mock())
    assert __main__._start(["check", str(tmp_path / "*.json")]) == 0
    out = capsys.readouterr().out
    assert "a.json" in out and "b.json" in out


@pytest.mark.parametrize(("workers", "started"), [(None, 61), (200, 61), (4, 4)])
def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch, workers, started):
    as_windows(monkeypatch, "designer.studies.sweep.runner")
    monkeypatch.setattr(runner, "_cores", lambda: 128)
    monkeypatch.setattr(runner, "ProcessPoolExecutor", pool := Mock())
    with runner.Runner(Study(design_from_data(pair())), workers) as running:
        running._start()
    assert pool.call_args.args[0] == started


def test_a_closed_pipe_is_no_error_on_windows(monkeypatch):
    as_windows(monkeypatch, "designer.cli.console")
    monkeypatch.setattr(console, "_send", send := Mock(side_effect=OSError(errno.EINVAL, "")))
    console.write("text")
    assert send.called


@pytest.mark.parametrize("is_legacy", [False, True])
def test_a_console_that_cannot_read_colour_codes_gets_none(monkeypatch, capsys, is_legacy):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: is_legacy)
    console.show(console.styled("text", "bold red"))
    assert ("\x1b" in capsys.readouterr().out) != is_legacy


@pytest.mark.parametrize("platform", ["linux", "win32", "darwin"])
def test_the_bundle_prints_everywhere_and_is_a_foreground_app_on_macos(monkeypatch, platform):
    folder = Path(__file__).parents[2] / "packaging"
    steps = {name: Mock() for name in ("Analysis", "PYZ", "EXE", "COLLECT", "BUNDLE")}
    monkeypatch.setitem(sys.modules, "PyInstaller.utils.hooks", Mock(collect_submodules=list))
    monkeypatch.setattr(sys, "platform", platform)
    runpy.run_path(str(folder / "fabric-designer.spec"), steps | {"SPECPATH": folder})
    assert steps["EXE"].call_args.kwargs["console"] == (platform != "darwin")
    assert steps["BUNDLE"].called == (platform == "darwin")

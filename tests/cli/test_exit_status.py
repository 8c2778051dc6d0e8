"""Status 1 means a failed check and nothing else, whatever happens to the process."""

import io
import os
import subprocess
import sys

import pytest

from designer.cli.main import run


def raising(error):
    def load(*_):
        raise error

    return load


@pytest.mark.parametrize("error", [KeyError("x"), EOFError(), BrokenPipeError(32, "worker")])
def test_a_fault_of_ours_is_told_briefly_and_is_not_a_failed_check(cli, monkeypatch, error):
    monkeypatch.delenv("FABRIC_DESIGNER_DEBUG")
    monkeypatch.setattr("designer.topologies.registry.build_or_advise", raising(error))
    for stream in ("stdout", "stderr"):  # typer wraps them after a broken pipe.
        monkeypatch.setattr(sys, stream, getattr(sys, stream))
    outcome = cli("check", "dgx-h100")
    assert outcome.status == 3
    assert type(error).__name__ in outcome.err
    assert "Traceback" not in outcome.err


def test_running_out_of_memory_is_bad_input(cli, monkeypatch):
    monkeypatch.setattr("designer.topologies.registry.build_or_advise", raising(MemoryError()))
    outcome = cli("check", "dgx-h100")
    assert (outcome.status, "memory" in outcome.err) == (2, True)


def test_ctrl_c_exits_with_130_in_a_command_and_before_it(cli, monkeypatch):
    monkeypatch.setattr(
        "designer.topologies.registry.build_or_advise", raising(KeyboardInterrupt())
    )
    assert cli("solve", "dgx-h100").status == 130
    program = (
        "import signal, designer.cli.main, designer.__main__;"
        "designer.cli.main.build_app = lambda _: signal.default_int_handler(2, None);"
        "designer.__main__.main()"
    )
    done = subprocess.run([sys.executable, "-c", program, "solve"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


@pytest.mark.parametrize(("arguments", "status"), [("check --help", 0), ("check absent.json", 2)])
def test_closed_pipes_leave_the_status_as_it_is(arguments, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "designer", *arguments.split()]
    assert subprocess.call(command, stdout=writer, stderr=writer) == status
    os.close(writer)


@pytest.mark.parametrize("name", ["x" * 300, "loop.json", "\udc80.json"])
def test_a_path_that_cannot_be_opened_is_bad_input(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    (tmp_path / "loop.json").symlink_to("loop.json")
    assert run(["check", name, "--summary", "out.md"]) == 2
    assert sys.stderr.getvalue().startswith(name)

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from designer.gui import display
from designer.gui.launch import launch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="about X11 and /proc")

ROOT = Path(__file__).parents[2]

# Opens the window as the program does, edits, and dies without warning.
KILLED_RUN = """
import os, signal
from PySide6.QtCore import QTimer
from designer.gui.launch import launch
from designer.gui.recovery import wait_for_autosaves
from designer.gui.shell.window import MainWindow
from designer.gui.work.tasks import solver_pool
from designer.model.edits import Edit, Put

def edit_then_die(window):
    window.document.apply(Edit("", (Put(("name",), "edited"),)))
    (worker,) = solver_pool().workers
    print(window.windowTitle(), worker.pid, sep="\\n", flush=True)
    QTimer.singleShot(1300, lambda: (wait_for_autosaves(), os.kill(os.getpid(), signal.SIGKILL)))

MainWindow.offer_recovery = edit_then_die
launch(["dgx-h100"])
"""


@pytest.fixture
def no_display(monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


def test_with_no_display_it_says_what_to_do(no_display, capsys):
    assert launch([]) == 2
    assert "no display" in capsys.readouterr().err


def test_the_library_that_is_really_missing_is_named_with_its_package(no_display, monkeypatch):
    def load(name):
        if "icccm" in name:
            raise OSError(f"{name}: cannot open shared object file")

    monkeypatch.setattr(ctypes, "CDLL", load)
    advice = display.failure_advice("xcb-cursor0 is needed")
    assert "libxcb-icccm.so.4" in advice and "apt-get install libxcb-icccm4\n" in advice
    assert "cursor" not in advice


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_a_platform_that_qt_cannot_start_gives_status_2_and_no_abort():
    code = "from designer.gui.launch import launch; launch([])"
    outcome = run_python(code, QT_QPA_PLATFORM="no-such-platform")
    assert outcome.returncode == 2 and "--help" in outcome.stderr


def test_a_system_library_that_the_loader_cannot_use_is_named(tmp_path):
    (tmp_path / "libEGL.so.1").touch()
    code = "from designer.gui.launch import launch; raise SystemExit(launch([]))"
    outcome = run_python(code, QT_QPA_PLATFORM="offscreen", LD_LIBRARY_PATH=str(tmp_path))
    assert outcome.returncode == 2
    assert "apt-get install libegl1\n" in outcome.stderr


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_kill_leaves_no_worker_behind_and_loses_no_work(qapp):
    from designer.gui.recovery import abandoned_work

    title, worker_pid = run_python(KILLED_RUN, QT_QPA_PLATFORM="offscreen").stdout.splitlines()
    assert "Fabric Designer" in title
    assert [work.design.name for work in abandoned_work()] == ["edited"]
    deadline = time.monotonic() + 20
    while is_running(worker_pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(worker_pid)

"""How quickly the window opens a large design, and how long its event loop ever stalls.

Run: python -m tests.benchmarks.window [NODES]. The default of 2,048 nodes is 16,384 GPUs.
A stall is the gap between ticks of a 1 ms timer. It is given by the clock, and as the processor
time of the window's process, which other work on the machine does not inflate.
"""

import gc
import os
import random
import sys
import tempfile
import time
from pathlib import Path


class Stalls:
    """Times the event loop until a condition holds."""

    def __init__(self, is_done):
        from PySide6.QtCore import QEventLoop, Qt, QTimer

        self.clock_ms = self.processor_ms = 0.0
        self._is_done, self._loop = is_done, QEventLoop()
        self._last = time.perf_counter(), time.process_time()
        timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(self._tick)
        timer.start()
        self._loop.exec()
        timer.stop()

    def _tick(self):
        now = time.perf_counter(), time.process_time()
        self.clock_ms = max(self.clock_ms, (now[0] - self._last[0]) * 1000)
        self.processor_ms = max(self.processor_ms, (now[1] - self._last[1]) * 1000)
        self._last = now
        if self._is_done():
            self._loop.quit()


def report(what, clock_s, processor_s):
    print(f"{what:<52}{clock_s * 1000:>9,.0f}{processor_s * 1000:>12,.0f}", flush=True)


def timed(what, action):
    started = time.perf_counter(), time.process_time()
    result = action()
    report(what, time.perf_counter() - started[0], time.process_time() - started[1])
    return result


def until(what, is_done):
    """Report the wait for a condition, and the longest stall up to 0.3 s after it."""
    stalls = timed(what, lambda: Stalls(is_done))
    settled_s = time.perf_counter() + 0.3
    after = Stalls(lambda: time.perf_counter() > settled_s)
    longest = max(stalls.clock_ms, after.clock_ms), max(stalls.processor_ms, after.processor_ms)
    report("  longest stall", longest[0] / 1000, longest[1] / 1000)


def start():
    from PySide6.QtWidgets import QApplication

    from designer.gui.work.tasks import solver_pool

    application = QApplication([])
    solver_pool().warm_up()
    from designer.gui.shell.commands import COMMANDS
    from designer.gui.shell.window import MainWindow

    window = MainWindow(COMMANDS)
    window.resize(1366, 768)
    window.show()
    return application, window


def paint(application):
    for _ in range(3):  # Docks fill, then lay out, then paint.
        application.processEvents()


def main(folder, nodes):
    print(f"{'':<52}{'clock ms':>9}{'process ms':>12}")
    application, window = timed("Start the program", start)
    import designer
    from designer.editing.deleting import delete
    from designer.gui.shell.registry import Preloader

    designer.save(designer.load("cluster", nodes=nodes), folder / "cluster.json")
    gc.freeze()
    timed(
        f"Open and draw {nodes * 8:,} GPUs",
        lambda: (window.files.open_sources([folder / "cluster.json"]), paint(application)),
    )
    document = window.document
    until("Then all figures, from a cold worker", lambda: not document.results.is_stale)
    links = document.fabric.links
    cables = (links.tier == links.tier.max()).nonzero()[0]
    first, second = random.Random(1).sample(cables.tolist(), 2)

    def remove(link, remark=""):
        edit = delete(document.view.level, document.fabric.cable_ids(link)[:1])
        timed("Remove a cable, and redraw", lambda: (document.apply(edit), paint(application)))
        until(f"Then all figures{remark}", lambda: not document.results.is_stale)

    remove(first)
    preloader = Preloader(window, lambda: False)
    until("Preload the panels, as in a pause", lambda: not preloader.jobs)
    timed("Show the collectives", lambda: (window.show_panel("collectives"), paint(application)))
    document.view.show_overlay("cut")
    remove(second, ", with the cut and plots on show")
    for view in ("components", "links"):
        timed(f"Show the table of {view}", lambda v=view: (window.show_view(v), paint(application)))
    document.undo_stack.setClean()
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for name in ("CONFIG", "STATE", "CACHE"):
            os.environ[f"XDG_{name}_HOME"] = home
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        main(Path(home), int(sys.argv[1]) if sys.argv[1:] else 2048)

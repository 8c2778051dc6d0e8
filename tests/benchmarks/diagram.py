"""How soon the fabric diagram of 131,072 GPUs appears.

Run: python -m tests.benchmarks.diagram. The first table is the processor time of a worker's job.
The second is the clock from the click on the tab to the painted diagram, with a warm worker.
"""

import os
import pickle
import tempfile
import time

import designer
from designer.drawing.diagram.panels import fabric_diagram
from designer.fabric.expand import expand
from tests.benchmarks.window import longest_pause

_DESIGNS = {
    "three tiers": lambda: designer.load("cluster", nodes=16384, radix=128),
    "eight planes": lambda: designer.load("mrc-131k"),
}


def time_the_job():
    print(f"{'processor ms':<16}{'links':>11}{'expand':>8}{'draw':>8}")
    for name, load in _DESIGNS.items():
        design, best = load(), (float("inf"),) * 2
        for _ in range(3):
            started = time.process_time()
            fabric = expand(design)
            expanded = time.process_time()
            pickle.dumps(fabric_diagram(fabric))
            best = min(best, (expanded - started, time.process_time() - expanded), key=sum)
        print(f"{name:<16}{len(fabric.links.a):>11,}{best[0] * 1000:>8.0f}{best[1] * 1000:>8.0f}")


def time_the_view():
    import shiboken6
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from designer.gui.document import Document
    from designer.gui.panels.diagram import DiagramView
    from designer.gui.work.tasks import helper_pool

    def appear(design):
        view = DiagramView(Document(design))
        view.resize(1100, 700)
        started, drawn_s = time.perf_counter(), []

        def is_drawn():
            if view.networks and not drawn_s:
                view.viewport.repaint()
                drawn_s.append(time.perf_counter() - started)
            return drawn_s

        watch = QTimer(view, interval=1)
        watch.timeout.connect(is_drawn)
        watch.start()
        pause = longest_pause(view.show, is_drawn)
        shiboken6.delete(view)
        return 1000 * drawn_s[0], pause.thread_ms

    application = QApplication([])
    appear(designer.load("cluster", nodes=256))
    print(f"{'clock ms':<16}{'appears':>11}{'pause':>8}")
    for name, load in _DESIGNS.items():
        clock_ms, pause_ms = appear(load())
        print(f"{name:<16}{clock_ms:>11,.0f}{pause_ms:>8.0f}")
    helper_pool().shut_down()
    application.quit()


if __name__ == "__main__":
    time_the_job()
    with tempfile.TemporaryDirectory() as home:
        for kind in ("CONFIG", "STATE", "CACHE"):
            os.environ[f"XDG_{kind}_HOME"] = home
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        time_the_view()

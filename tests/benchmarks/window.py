"""The window's longest pause in each thing that an architect does to a large cluster.

Run: python -m tests.benchmarks.window [--gpus 131072] [--placed] [--core] [--json]
A pause is the gap between two ticks of a 1 ms timer. It is given by the clock, and as the processor
time of the window's thread, which other work on the machine does not inflate. A step lasts until
the window is at rest, and `done ms` is how long its gesture took to be carried out.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

REST_S = 0.35
# More processor time than this between two ticks is work.
IDLE_S = 0.001


class Pause(NamedTuple):
    clock_ms: float
    thread_ms: float
    done_ms: float


def longest_pause(action, is_done):
    """Do something from the event loop, and time the loop until it is done and all is at rest."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    def now():
        return time.perf_counter(), time.thread_time(), time.process_time()

    loop, ticks, done_s = QEventLoop(), [now()], []
    worked_s = ticks[0][0]

    def act():
        started_s = time.perf_counter()
        try:
            action()
        finally:
            done_s.append(time.perf_counter() - started_s)

    def tick():
        nonlocal worked_s
        ticks.append(now())
        if ticks[-1][2] - ticks[-2][2] > IDLE_S or not done_s:
            worked_s = ticks[-1][0]
        elif ticks[-1][0] - worked_s > REST_S and is_done():
            loop.quit()

    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, act)
    loop.exec()
    timer.stop()
    gaps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(ticks)]
    return Pause(*(1000 * max(each) for each in (*zip(*gaps, strict=True), done_s)))


class Architect:
    """Each step is a name, an action, and whether it lasts until the workers are done too."""

    def __init__(self, window, path):
        self.window, self.path = window, path

    @property
    def document(self):
        return self.window.document

    @property
    def canvas(self):
        return self.window.page.canvas

    def command(self, name):
        owner = self.canvas if name in self.canvas.commands.by_id else self.window
        assert owner.commands[name].isEnabled(), name
        owner.commands[name].trigger()

    def cable(self, number):
        """Return the id of one of the network's cables."""
        links = self.document.fabric.links
        cables = (links.tier == links.tier.max()).nonzero()[0]
        return self.document.fabric.link_id(int(cables[number % len(cables)]))

    def core_steps(self):
        window = self.window
        yield "open", partial(window.files.open_sources, [self.path]), False
        yield "first results arrive", lambda: None, True
        yield "select a cable", partial(self.document.view.reveal, self.cable(-100)), True
        yield "remove a cable", partial(self.command, "delete"), False
        yield "results arrive", lambda: None, True
        yield "plots", partial(window.show_panel, "collectives"), True

    def all_steps(self):
        from designer.drawing.overlays import OVERLAYS
        from designer.gui.canvas.floating.card import Picker
        from designer.model.edits import Edit, Put

        yield from self.core_steps()
        window, document, canvas, command = self.window, self.document, self.canvas, self.command
        view, tops = document.view, [own.id for own in document.design.components]
        unit = {"pod": "pod[1]/su[0]/", "su": "su[1]/"}.get(tops[0], "")
        leaf, node = f"{unit}leaf[3]", f"{unit}node[1]"

        def set_inlet(celsius):
            document.apply(Edit("Set the inlet", (Put(("site", "inlet_air_c"), celsius),)))

        yield "select another cable", partial(view.reveal, self.cable(-2000)), True
        yield "fail a cable", partial(command, "fail"), True
        yield "undo", partial(command, "undo"), True
        yield "redo", partial(command, "redo"), True
        yield "findings", partial(window.show_panel, "findings"), True
        for name, switch in (("fail", f"{tops[-1]}[1]"), ("delete", f"{tops[-1]}[2]")):
            yield f"go to a switch to {name}", partial(view.reveal, switch), True
            yield f"{name} a switch", partial(command, name), True
        yield "go to a leaf", partial(view.reveal, leaf), True
        change = window.show_panel("inspector").page._change
        yield "change a property", partial(change, "forwards", False), True
        yield "change a site setting", partial(set_inlet, 31), True
        yield "move a box", partial(self.drag, leaf), True
        yield "go to a top switch", partial(view.reveal, f"{tops[-1]}[0]"), True
        yield "move it", partial(self.drag, f"{tops[-1]}[0]"), True
        yield "describe it", lambda: canvas.tooltip_at(canvas.position_of(f"{tops[-1]}[0]")), True
        yield "copy it", partial(command, "copy"), True
        yield "wire it", partial(command, "wire"), True
        yield "stop wiring", partial(canvas.begin, None), True
        yield "select its next link", partial(command, "next_link"), True
        yield "add a part", partial(canvas.add_item, {"part": "qm9700"}), True
        yield "select all", partial(command, "select_all"), True
        yield "pan", partial(canvas.pan_by, 40, 30), True
        yield "fit", canvas.fit, True
        yield "zoom", partial(canvas.zoom_by, 2), True
        yield "select a block", partial(view.reveal, f"{tops[0]}[1]"), True
        yield "open a block in place", partial(command, "open"), True
        yield "close it", partial(command, "close_all"), True
        yield "enter a block", partial(view.enter, node), True
        yield "select a GPU", partial(view.select, [f"{node}/gpu[0]"]), True
        yield "draw a link", partial(self.drag, "gpu[0]", "nvswitch[0]"), True
        yield "leave it", partial(command, "leave"), True
        yield "select nothing", view.select, True
        yield "go to the top", view.reveal_all, True
        yield "select two blocks", partial(view.select, [f"{tops[0]}[{n}]" for n in (0, 1)]), True
        yield "their routes", partial(command, "routes"), True
        yield "close all", partial(command, "close_all"), True
        for overlay in reversed(OVERLAYS):
            yield f"overlay: {overlay}", partial(view.show_overlay, overlay), True
        finding = window.show_panel("findings").rows[0]
        yield "show a finding", finding._show_places, True
        yield "layers", partial(command, "layers"), True
        yield "hide a plane", partial(view.set_layers, {("Planes", "Plane 0"): 2}), True
        yield "show it", partial(view.set_layers, {}), True
        yield "find", partial(command, "find"), True
        yield "find nothing", partial(canvas.findChild(Picker).field.setText, "none such"), True
        for panel in ("outline", "sheets", "workloads"):
            yield f"panel: {panel}", partial(window.show_panel, panel), True
        for name in ("components", "links", "diagram", "physical", "matrix", "schematic"):
            yield f"view: {name}", partial(window.show_view, name), True
            if name == "links":
                table = window.page.current_view
                yield "sort the links", partial(table.table.sortByColumn, 5, self.downwards), True
                yield "filter the links", partial(table.search.setText, "leaf"), True
            if name in ("links", "physical"):
                yield f"edit in the {name} view", partial(set_inlet, 20 + len(name)), True
        yield "settings", partial(command, "settings"), True
        yield "save", partial(command, "save"), True
        yield "close", partial(window.close_page, window.page), False

    @property
    def downwards(self):
        from PySide6.QtCore import Qt

        return Qt.SortOrder.DescendingOrder

    def drag(self, name, onto=None):
        from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
        from PySide6.QtTest import QTest

        handle, left = self.window.windowHandle(), Qt.MouseButton.LeftButton
        start = self.canvas.mapTo(self.window, self.canvas.position_of(name))
        way = (
            self.canvas.position_of(onto) - self.canvas.position_of(name)
            if onto
            else QPoint(0, -90)
        )
        QTest.mousePress(handle, left, pos=start)
        for step in range(1, 11):
            QTest.mouseMove(handle, start + way * step / 10)
            QTimer.singleShot(16, (frame := QEventLoop()).quit)
            frame.exec()
        QTest.mouseRelease(handle, left, pos=start + way)

    def are_workers_done(self):
        from designer.gui.work.tasks import helper_pool, solver_pool

        return not any(
            job for pool in (helper_pool(), solver_pool()) for job in pool.workers.values()
        )


def pauses(folder, options):
    """Yield each step's name and its Pause."""
    import gc

    from PySide6.QtWidgets import QApplication

    import designer
    from designer.gui.shell.commands import COMMANDS
    from designer.gui.shell.window import MainWindow
    from designer.gui.work.tasks import solver_pool
    from designer.model.cache import cache_from_now_on

    design = designer.load("cluster", node="dgx-h100", nodes=options.gpus // 8, radix=128)
    designer.save(designer.place(design).design if options.placed else design, folder / "c.json")
    application = QApplication([])
    solver_pool().warm_up()
    cache_from_now_on()
    window = MainWindow(COMMANDS)
    window.resize(1366, 768)
    window.show()
    gc.freeze()
    architect = Architect(window, folder / "c.json")
    longest_pause(application.processEvents, architect.are_workers_done)
    for name, action, waits in architect.core_steps() if options.core else architect.all_steps():
        yield name, longest_pause(action, architect.are_workers_done if waits else lambda: True)
    for page in window.pages:
        page.document.undo_stack.setClean()
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpus", type=int, default=131_072)
    parser.add_argument("--placed", action="store_true", help="in racks on a floor")
    parser.add_argument("--core", action="store_true", help="open, remove a cable, and plot")
    parser.add_argument("--json", action="store_true", help="each step's pause in ms, by the clock")
    options = parser.parse_args()
    table = sys.stderr if options.json else sys.stdout
    with tempfile.TemporaryDirectory() as home:
        for name in ("CONFIG", "STATE", "CACHE"):
            os.environ[f"XDG_{name}_HOME"] = home
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        print(f"{'':<28}{'clock ms':>10}{'thread ms':>10}{'done ms':>10}", file=table)
        found = {}
        for name, pause in pauses(Path(home), options):
            found[name] = round(pause.clock_ms, 1)
            print(f"{name:<28}", *(f"{ms:>10,.0f}" for ms in pause), sep="", file=table, flush=True)
    if options.json:
        print(json.dumps(found))


if __name__ == "__main__":
    main()

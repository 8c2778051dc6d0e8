"""Nothing of a closed tab stays behind, and no wrapper outlives its Qt object."""

import gc
import threading
import weakref
from types import SimpleNamespace

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QLabel
from shiboken6 import Shiboken

import designer
from designer.gui import collector
from designer.gui.shell import registry
from designer.gui.widgets.building import clear_layout, holder, row
from tests.benchmarks.monkey import run_seed
from tests.gui.driving import press
from tests.gui.leftovers import census, settle, stale_wrappers


def use_and_close_a_tab(window):
    """Show every view and panel of a new tab, close it, and return a weak reference to it."""
    document = weakref.ref(window.open_design(designer.load("cluster", nodes=2), unsaved=False))
    for instance in ("node[0]", "node[1]", ""):
        document().view.enter(instance)
    for panel in registry.PANELS:
        window.show_panel(panel.id)
    for view in registry.VIEWS:
        window.show_view(view.id)
    press(window, "Ctrl+W")
    settle()
    return document


def test_a_closed_tab_leaves_nothing_behind(window):
    window.open_design(designer.load("ring"), unsaved=False)
    use_and_close_a_tab(window)
    before = census()
    assert use_and_close_a_tab(window)() is None
    after = census()
    assert not stale_wrappers() and not after["dead"] - before["dead"]
    for kind in ("QAction", "QMenu", "Task", "TaskProgress", "ViewBox", "PlotItem"):
        assert after["wrappers"][kind] <= before["wrappers"][kind], kind


def test_a_stale_wrapper_is_found_and_clearing_a_layout_leaves_none(qtbot):
    layout = row(QLabel(), QLabel())
    box = holder(layout)
    clear_layout(layout)
    settle()
    assert layout.count() == 0 and not stale_wrappers()
    layout.addWidget(QLabel())
    item = layout.itemAt(0)
    box.findChild(QLabel).deleteLater()
    settle()
    found = stale_wrappers()
    Shiboken.invalidate(item)
    assert found == ["QWidgetItem"]


def test_garbage_is_collected_in_the_thread_of_the_window(qtbot, window):
    collected_in, kept = [], []
    gc.collect()
    cycle = QObject()
    cycle.itself = cycle
    weakref.finalize(cycle, lambda: collected_in.append(threading.current_thread()))
    del cycle
    reader = threading.Thread(target=lambda: kept.extend([] for _ in range(50_000)))
    reader.start()
    reader.join()
    qtbot.waitUntil(lambda: bool(collected_in))
    assert collected_in == [threading.main_thread()]


def test_the_window_survives_a_monkey():
    assert run_seed(seed=0, steps=200, rounds=1) == 0


def test_a_closed_tab_is_collected_at_the_next_lull_and_not_before(window, monkeypatch):
    window.open_design(designer.load("ring"), unsaved=False)
    window.close_page(window.page)
    worked_s, full = [0.0], []
    monkeypatch.setattr(collector, "time", SimpleNamespace(thread_time=lambda: worked_s[0]))
    monkeypatch.setattr(gc, "get_count", lambda: (0, 0, 0))
    monkeypatch.setattr(gc, "collect", lambda: full.append(worked_s[0]))
    for busy_s in [0.05] * 30 + [0.0] * 30:
        assert not (full and busy_s)
        worked_s[0] += busy_s
        window.collector.timeout.emit()
    assert len(full) == 1

"""One module adds a second all-to-all algorithm, with a constant of its own."""

import json

import pytest

import designer
from tests.solver.collectives.designs import template

WINDOW = """
import json, sys
from PySide6.QtWidgets import QApplication
from PySide6.QtTest import QTest
from designer.gui.shell.commands import COMMANDS
from designer.gui.shell.window import MainWindow
from tests.gui.driving import PATIENCE_MS, pick

def wait_for(is_done):
    for _ in range(PATIENCE_MS // 20):
        if is_done():
            return
        QTest.qWait(20)
    raise TimeoutError

application = QApplication([])
window = MainWindow(COMMANDS)
window.show()
window.files.open_sources([sys.argv[1]])
wait_for(lambda: window.document is not None)
panel = window.show_panel("collectives")
pick(panel.kind, "All-to-all")
wait_for(lambda: panel.chosen and panel.chosen.collective == "all_to_all")
offered = [panel.algorithm.itemData(row) for row in range(panel.algorithm.count())]
details = panel.summary.toolTip()
pick(panel.algorithm, "pairwise")
wait_for(lambda: panel.chosen.algorithm == "pairwise")
print(json.dumps([offered, details, panel.summary.text()]))
"""


@pytest.fixture
def pod(site, tmp_path):
    site.install("acme_pairwise", [("algorithms", "pairwise", "acme_fabric.algorithms")])
    designer.save(template("cluster", nodes=4).design, tmp_path / "pod.json")
    return tmp_path / "pod.json"


def test_it_is_chosen_where_it_is_quickest_and_else_is_a_runner_up(site, pod):
    sizes = ("1KiB", "1TiB")
    arguments = [word for size in sizes for word in ("--size", size)]
    small, large = site.json("collective", pod, "all_to_all", *arguments)["collectives"]
    assert (small["algorithm"], large["algorithm"]) == ("direct", "pairwise")
    assert "pairwise" in [own["algorithm"] for own in small["runners_up"]]
    assert large["runners_up"][0]["algorithm"] == "direct"
    assert (small["measured"], large["measured"]) == (True, False)
    # 24 of 32 ranks are beyond a GPU's 50 GB/s NIC.
    fabric = template("cluster", nodes=4)
    usable = fabric.link_types[fabric.link_type_ids.index("ib-ndr")].tuning.efficiency
    assert large["time_us"] == pytest.approx(2**40 * 24 / 32 / (50e3 * usable * 0.98), rel=0.01)
    plain = designer.collective(pod, "all_to_all", size=sizes).collectives
    assert [small["bound_us"], large["bound_us"]] == pytest.approx([own.bound_us for own in plain])


def test_it_is_listed_forced_and_refused_like_a_built_in_one(site, pod):
    assert "pairwise" in site.run("collective", "--help").out
    forced = ("all_to_all", "--size", "1KiB", "--algorithm", "PairWise")
    assert site.json("collective", pod, *forced)["collectives"][0]["algorithm"] == "pairwise"
    refused = site.run("collective", "dgx-h100", *forced)
    assert (refused.status, "it needs several nodes" in refused.err) == (2, True)


def test_the_window_offers_it_shows_it_as_a_runner_up_and_forces_it(site, pod):
    offered, details, forced = json.loads(site.python("-c", WINDOW, pod).out)
    assert offered == [None, "direct", "pairwise"]
    assert "pairwise" in details
    assert "pairwise" in forced and "outside anything measured" in forced


@pytest.mark.parametrize(
    "schedule",
    ["1 / 0", "Schedule(inner=comm.send_within_nodes(comm.whole), factors=lambda t, c: c['no'])"],
)
def test_one_that_raises_is_named(site, schedule):
    source = f"A = Algorithm(name='a', collectives=('reduce',), schedule=lambda comm: {schedule})"
    site.add("algorithms", "faulty", source)
    outcome = site.run("collective", "dgx-h100", "reduce")
    assert (outcome.status, 'plugin "faulty"' in outcome.err) == (2, True)

"""Times a whole solve from 8 to 131,072 GPUs: `python -m tests.benchmarks.scale`.

Each case runs in a fresh process, which gives its cold time and its peak memory. A warm time is
the median over edits that each remove one seeded random cable, solved by the same `Solver`.
"""

import argparse
import json
import math
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np

import designer
from designer.fabric.expand import expand
from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.model.design import Design
from designer.model.edits import Edit, Extend, apply_edit
from designer.model.wiring import Patch
from designer.session import SolverSession
from designer.solver.placement.racks import place_racks

COLD_FACTOR = 2
MAX_GROWTH_PER_TENFOLD = 15
COMMAND_TARGET_S = 1.5


def cluster(gpus, **parameters):
    return designer.load("cluster", node="dgx-h100", nodes=gpus // 8, **parameters)


def placed(design):
    """The design in racks on a floor, so that its cables have many lengths."""
    return apply_edit(design, place_racks(expand(design)))


def written_flat(design, lost_share):
    """The same hardware with no blocks, shuffled, with unequal cables of which some are lost."""
    fabric, rng = expand(design), random.Random(0)
    components = [
        fabric.component_spec(index).model_dump(include={"part", "role", "forwards"})
        | {"id": f"c{index}"}
        for index in rng.sample(range(fabric.size), fabric.size)
    ]
    links = []
    for index in rng.sample(range(len(fabric.links.a)), len(fabric.links.a)):
        link = fabric.link_spec(index).model_dump(include={"type", "medium", "length_m", "lanes"})
        link["between"] = f"c{fabric.links.a[index]}", f"c{fabric.links.b[index]}"
        count = int(fabric.links.count[index])
        if fabric.links.tier[index] != SCALE_OUT:
            links.append(link | {"count": count})
        else:
            kept = (cable for cable in range(count) if rng.random() >= lost_share)
            links += [link | {"length_m": rng.randint(3, 30)} for _ in kept]
    entries = {key: getattr(design, key) for key in ("parts", "link_types", "media")}
    return Design.model_validate(entries | {"components": components, "links": links})


def random_mesh(gpus, degree):
    """GPUs joined straight to each other at random: no switches, layers or symmetry."""
    graph = nx.random_regular_graph(degree, gpus, seed=0)
    return Design.model_validate(
        {
            "components": [{"id": f"gpu{node}", "part": "h100-sxm"} for node in sorted(graph)],
            "links": [
                {"between": (f"gpu{a}", f"gpu{b}"), "type": "nvlink4", "count": 3}
                for a, b in graph.edges
            ],
        }
    )


@dataclass(frozen=True)
class Case:
    build: Callable[[], Design]
    target_s: float
    target_MB: float = math.inf
    edits: int = 5


CASES = {
    "8": Case(lambda: designer.load("dgx-h100"), 0.02, edits=25),
    "72": Case(lambda: designer.load("gb200-nvl72"), 0.05, edits=25),
    "1024": Case(lambda: cluster(1024), 0.2),
    "16384": Case(lambda: cluster(16384), 1.5, 600),
    "131072": Case(lambda: cluster(131072, radix=128), 12, 3000, edits=3),
    "1024-placed": Case(lambda: placed(cluster(1024)), 0.2),
    "16384-placed": Case(lambda: placed(cluster(16384)), 1.5, 600),
    "131072-placed": Case(lambda: placed(cluster(131072, radix=128)), 12, 3000, edits=3),
    "flat-tree": Case(lambda: written_flat(cluster(1024), 0.01), 2, edits=3),
    "flat-mesh": Case(lambda: random_mesh(1024, 6), 2, edits=3),
}
GROWING = ("1024", "16384", "131072")
EXTRAS = ("networkx", "command")


def cable_removals(fabric, count):
    """Edits that each remove a cable from a different bundle of the tier that joins the GPUs."""
    links, rng = fabric.links, np.random.default_rng(0)
    tier = SCALE_OUT if fabric.tiers.islands > 1 else SCALE_UP
    cables = links.count * (links.carries & (links.tier == tier))
    for link in rng.choice(len(cables), count, replace=False, p=cables / cables.sum()).tolist():
        patch = Patch(target=str(rng.choice(fabric.cable_ids(link))), remove=True)
        yield Edit("Remove a cable", (Extend(("patches",), (patch,)),))


def timed_solve(solver, design, clock):
    """Return the seconds that each stage of a solve took, and how far its bisection is proved."""
    marks = [("", clock())]
    fabric = expand(design)
    marks.append(("expand", clock()))
    cut = solver.solve_fabric(fabric, lambda name, _: marks.append((name, clock()))).bisection
    marks.append(("rules", clock()))
    stages = {name: end - start for (_, start), (name, end) in pairwise(marks)}
    return stages, 1 - cut.lower_GBps / cut.GBps


def measure(name, clock):
    """Run one case in this process."""
    case = CASES[name]
    # Imports and the catalog are paid for once, at start-up; the `command` case times those.
    designer.solve(designer.load("cluster", node="dgx-a100", nodes=2))
    design = case.build()
    fabric = expand(design)
    gpus, edits = len(fabric.gpus), list(cable_removals(fabric, case.edits + 1))
    del fabric
    solver = SolverSession()
    runs = [timed_solve(solver, apply_edit(design, edit), clock) for edit in edits]
    cold, *warm = (stages for stages, _ in runs)
    median = sorted(warm, key=lambda stages: sum(stages.values()))[len(warm) // 2]
    return {
        "gpus": gpus,
        "cold_s": sum(cold.values()),
        "warm_s": sum(median.values()),
        "stages_s": median,
        "peak_MB": peak_memory_MB(),
        "gap": max(gap for _, gap in runs),
    }


def peak_memory_MB():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def in_fresh_process(name, cpu_time):
    command = [sys.executable, "-m", __spec__.name, "--child", name, *["--cpu-time"] * cpu_time]
    # One thread, as the program itself sets.
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment)
    return json.loads(done.stdout)


def networkx_seconds(clock):
    """Time networkx on only a bisection (Kernighan-Lin) and all latencies, at 1,024 GPUs."""
    fabric = expand(CASES["1024"].build())
    links, graph = fabric.links, nx.Graph()
    for link in np.flatnonzero(links.carries).tolist():
        a, b = int(links.a[link]), int(links.b[link])
        ns = fabric.link_latency_ns[link] + (fabric.through_ns[a] + fabric.through_ns[b]) / 2
        GBps = graph.get_edge_data(a, b, {"GBps": 0})["GBps"] + links.capacity_GBps[link]
        graph.add_edge(a, b, GBps=float(GBps), ns=float(ns))
    start = clock()
    nx.community.kernighan_lin_bisection(graph, weight="GBps", seed=0)
    for gpu in fabric.gpus.tolist():
        nx.single_source_dijkstra_path_length(graph, gpu, weight="ns")
    return clock() - start


def command_seconds(cpu_time):
    def clock():
        return sum(os.times()[2:4]) if cpu_time else time.perf_counter()

    times, command = [], [sys.executable, "-m", "designer", "solve", "dgx-h100"]
    with tempfile.TemporaryDirectory() as cache:
        # The first run compiles the bytecode, as installing does.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        for _ in range(6):
            start = clock()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=environment)
            times.append(clock() - start)
    return statistics.median(times[1:])


class Report:
    """Prints figures beside their targets, and remembers whether any was missed."""

    def __init__(self):
        self.missed = False

    def judged(self, value, target, unit):
        self.missed |= value > target
        limit = f" ({'over ' * (value > target)}{target:,.0f})" if math.isfinite(target) else ""
        return f"{value:,.{int(value < 100)}f} {unit}{limit}"

    def case(self, name, result, with_stages):
        case = CASES[name]
        cells = (
            self.judged(1e3 * result["warm_s"], 1e3 * case.target_s, "ms"),
            self.judged(1e3 * result["cold_s"], 1e3 * COLD_FACTOR * case.target_s, "ms"),
            self.judged(result["peak_MB"], case.target_MB, "MB"),
            f"within {result['gap']:.1%}" if result["gap"] else "exact",
        )
        print(f"| {name} | {result['gpus']:,} | {' | '.join(cells)} |", flush=True)
        if with_stages:
            stages = (f"{stage} {1e3 * s:,.1f}" for stage, s in result["stages_s"].items())
            print(f"|   in ms: {', '.join(stages)}")

    def growth(self, small, large):
        tenfolds = math.log10(large["gpus"] / small["gpus"])
        factors = ((large[key] / small[key]) ** (1 / tenfolds) for key in ("warm_s", "peak_MB"))
        time_text, memory_text = (self.judged(f, MAX_GROWTH_PER_TENFOLD, "times") for f in factors)
        print(
            f"From {small['gpus']:,} to {large['gpus']:,} GPUs, ten times the GPUs cost "
            f"{time_text} the time and {memory_text} the memory."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join([*CASES, *EXTRAS])}")
    parser.add_argument("--stages", action="store_true", help="show the time of each figure")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.child:
        print(json.dumps(measure(options.child, clock)))
        return 0
    names = options.cases or [*CASES, *EXTRAS]
    if unknown := set(names) - {*CASES, *EXTRAS}:
        parser.error(f"there is no case named {min(unknown)}")
    report, results = Report(), {}
    print("| Case | GPUs | Solve (target) | Cold | Peak memory | Bisection |\n" + "|---" * 6 + "|")
    for name in CASES:
        if name in names or (name == "1024" and "networkx" in names):
            results[name] = in_fresh_process(name, options.cpu_time)
            report.case(name, results[name], options.stages)
    print()
    for small, large in pairwise(results[name] for name in GROWING if name in results):
        report.growth(small, large)
    if "networkx" in names:
        seconds = networkx_seconds(clock)
        print(
            f"networkx takes {seconds:.1f} s for a bisection and the latencies of 1,024 GPUs: "
            f"{seconds / results['1024']['warm_s']:.0f} times our solve of all six figures."
        )
    if "command" in names:
        text = report.judged(1e3 * command_seconds(options.cpu_time), 1e3 * COMMAND_TARGET_S, "ms")
        print(f"`fabric-designer solve dgx-h100` takes {text} as a whole process.")
    return int(report.missed)


if __name__ == "__main__":
    sys.exit(main())

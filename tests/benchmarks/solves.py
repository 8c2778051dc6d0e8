"""Times the solves of one design, and prints them as JSON. `scale` runs this in a fresh process.

It is also run on the code of release 6b40883, so it imports nothing of the tests, and nothing
that the release lacks.
"""

import json
import random
import resource
import sys
import time
from importlib import import_module
from itertools import pairwise

import numpy as np

import designer
from designer import api
from designer.fabric.expand import expand
from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.model.design import Design
from designer.model.edits import Edit, Extend, Put, apply_edit
from designer.model.wiring import Patch
from designer.solver.placement.racks import place_racks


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
    import networkx as nx  # Here, to keep it out of the other designs' memory.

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


# How to build each design, and how many edits of each kind to time on it.
DESIGNS = {
    "8": (lambda: designer.load("dgx-h100"), 25),
    "72": (lambda: designer.load("gb200-nvl72"), 25),
    "1024": (lambda: cluster(1024), 9),
    "16384": (lambda: cluster(16384), 9),
    "131072": (lambda: cluster(131072, radix=128), 5),
    "1048576": (lambda: cluster(1048576, radix=256), 1),
    "16384-placed": (lambda: placed(cluster(16384)), 5),
    "131072-placed": (lambda: placed(cluster(131072, radix=128)), 3),
    "flat-tree": (lambda: written_flat(cluster(1024), 0.01), 3),
    "flat-mesh": (lambda: random_mesh(1024, 6), 3),
}


def cable_failures(design, count):
    """Return edits that each fail a cable of another bundle of the tier that joins the GPUs."""
    fabric, rng = expand(design), np.random.default_rng(0)
    tier, links = SCALE_OUT if fabric.tiers.islands > 1 else SCALE_UP, fabric.links
    cables = links.count * (links.carries & (links.tier == tier))
    chosen = rng.choice(len(cables), count, replace=False, p=cables / cables.sum()).tolist()
    patches = (Patch(target=str(rng.choice(fabric.cable_ids(n))), fail=True) for n in chosen)
    return [Edit("Fail a cable", (Extend(("patches",), (patch,)),)) for patch in patches]


def timed_solve(session, design, clock):
    """Return the seconds that a solve took, in all and by stage, and the solution."""
    marks = [("", clock())]
    solution = session.solve(design, listener=lambda name, _: marks.append((name, clock())))
    marks.append(("rules", clock()))
    stages = {name: end - start for (_, start), (name, end) in pairwise(marks)}
    return {"s": marks[-1][1] - marks[0][1], "stages_s": stages}, solution


def median_solve(session, design, edits, clock):
    """Time each edit on its own, straight after a solve of the design without it."""
    runs = []
    for edit in edits:
        session.solve(design)
        runs.append(timed_solve(session, apply_edit(design, edit), clock)[0])
    return sorted(runs, key=lambda run: run["s"])[len(runs) // 2]


def measure(name, clock):
    build, edits = DESIGNS[name]
    # Imports and the catalog are paid for once, at start-up, which is timed as a command.
    import_module("scipy.sparse.csgraph")
    designer.solve(designer.load("cluster", node="dgx-a100", nodes=2))
    design = build()
    session = designer.Session() if "Session" in designer.__all__ else api.Solver()
    cold, solution = timed_solve(session, design, clock)
    cut, cold["MB"] = solution.bisection, peak_MB(resource.getrusage(resource.RUSAGE_SELF))
    found = {"gpus": solution.counts.gpu, "gap": 1 - cut.lower_GBps / cut.GBps, "cold": cold}
    del solution, cut
    found["cable"] = median_solve(session, design, cable_failures(design, edits), clock)
    found["cable"]["MB"] = peak_MB(resource.getrusage(resource.RUSAGE_SELF))
    warmer = Edit("Warm the inlet", (Put(("site", "inlet_air_c"), 31),))
    found["inlet"] = median_solve(session, design, [warmer] * min(edits, 3), clock)
    return found


def peak_MB(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], getattr(time, sys.argv[2]))))

"""Times the default collectives: `python -m tests.benchmarks.collectives [NAME]...`."""

import sys
import time
import tracemalloc

import numpy as np

import designer
from designer.fabric.expand import expand
from designer.session import with_failures
from designer.solver.collectives import default_collectives

CASES = {
    "8": ("dgx-h100", {}),
    "72": ("gb200-nvl72", {}),
    "1024": ("cluster", {"nodes": 128}),
    "16384": ("cluster", {"nodes": 2048}),
    "131072": ("cluster", {"nodes": 16384, "radix": 128}),
    "torus-4096": ("torus", {"x": 16, "y": 16, "z": 16}),
    "mesh-4096": ("torus", {"x": 64, "y": 64, "wrap": False}),
    "dragonfly": ("dragonfly", {"groups": 32, "switches_per_group": 16}),
}


def damaged(template, parameters):
    """Expand a template with one seeded random cable failed."""
    design = designer.load(template, **parameters)
    fabric = expand(design)
    link = np.random.default_rng(1).choice(np.flatnonzero(fabric.links.carries))
    fabric = expand(with_failures(design, fabric.cable_ids(int(link))[:1]))
    _ = fabric.tiers, fabric.link_latency_ns  # Shared with the other figures.
    return fabric


def main(names):
    for name in names or CASES:
        fabric = damaged(*CASES[name])
        seconds = []
        while len(seconds) < 9 and sum(seconds) < 1:
            start = time.process_time()
            default_collectives(fabric)
            seconds.append(time.process_time() - start)
        tracemalloc.start()
        if min(seconds) < 3 or len(fabric.gpus) > 10_000:  # Tracing slows small objects a lot.
            default_collectives(fabric)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        memory = f"{peak / 1e6:,.0f} MB" if peak > 1e4 else "not traced"
        print(f"{name:>12} {len(fabric.gpus):>8,} GPUs {min(seconds) * 1e3:>9,.1f} ms  {memory}")


if __name__ == "__main__":
    main(sys.argv[1:])

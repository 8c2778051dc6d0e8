"""Bisection with 1% of the cables lost: `python -m tests.benchmarks.damaged_trees`."""

import argparse
from dataclasses import replace

import numpy as np

import designer
from designer.fabric.expand import expand
from designer.fabric.tiers import SCALE_OUT
from designer.solver.bisection import solve_bisection

LOST_SHARE = 0.01
TARGET = 0.03
# Each cluster's parameters, and how many seeds it gets.
CASES = (
    ({"nodes": 96, "oversubscription": 4}, 5),
    ({"nodes": 128}, 5),
    ({"nodes": 512}, 5),
    ({"nodes": 2048}, 5),
    ({"nodes": 16384, "radix": 128}, 1),
)


def damaged(fabric, seed):
    links = fabric.links
    in_network = links.count * (links.carries & (links.tier == SCALE_OUT))
    cables = np.repeat(np.arange(len(in_network)), in_network)
    lost = np.random.default_rng(seed).choice(cables, round(LOST_SHARE * len(cables)), False)
    count = links.count - np.bincount(lost, minlength=len(in_network))
    carries = links.carries & (count > 0)
    return replace(fabric, links=links.with_values(count=count, carries=carries))


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    widest = 0
    for parameters, seeds in CASES:
        fabric = expand(designer.load("cluster", **parameters))
        cuts = (solve_bisection(damaged(fabric, seed)) for seed in range(seeds))
        gaps = [1 - cut.lower_GBps / cut.GBps for cut in cuts]
        print(f"{len(fabric.gpus):,} GPUs, {seeds} seeds: {min(gaps):.1%} to {max(gaps):.1%}")
        widest = max(widest, *gaps)
    return int(widest > TARGET)


if __name__ == "__main__":
    raise SystemExit(main())

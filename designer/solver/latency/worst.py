"""Finds the slowest pair of GPUs in a piece."""

import numpy as np

from designer.fabric.arrays import Ints
from designer.model.progress import report_progress
from designer.solver.latency.graph import DelayGraph


def worst_pair(graph: DelayGraph, gpus: Ints, unit: Ints) -> tuple[float, int, int]:
    """Return the largest latency between GPUs of different units, and those GPUs."""
    best = (-np.inf, 0, 0)
    for start in range(0, len(gpus), 64):
        report_progress("latency", start / len(gpus))
        sources = gpus[start : start + 64]
        ns = graph.reach_ns(sources, gpus) + graph.end_ns[sources, None]
        ns[unit[start : start + 64, None] == unit] = -np.inf
        row, column = divmod(int(ns.argmax()), len(gpus))
        if ns[row, column] > best[0]:
            best = (float(ns[row, column]), int(sources[row]), int(gpus[column]))
    return best

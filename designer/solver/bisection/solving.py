"""Bisects one graph, by the cheapest methods that settle it."""

from dataclasses import replace

import numpy as np

from designer.solver.bisection.balance import lowest_half
from designer.solver.bisection.enumeration import balanced_splits, best_of_all_sides, best_of_splits
from designer.solver.bisection.flow import place_free_nodes
from designer.solver.bisection.graph import CutGraph, Interval
from designer.solver.bisection.reduction import reduced


def bisect(graph: CutGraph, steps: int) -> Interval:
    """Return a balanced cut and a floor."""
    small, place = reduced(graph)
    found = Interval(np.zeros(small.size, bool))
    gpus = small.gpus[small.units]
    first = lowest_half(np.zeros(len(gpus)), gpus, small.half)
    found.offer_cut(small, place_free_nodes(small, first[None])[0])
    if small.size <= 24:
        found.offer_cut(small, best_of_all_sides(small, found.cut))
        found.offer_floor(found.cut, "Every split was tried.")
    elif len(gpus) <= 16:
        found.offer_cut(small, best_of_splits(small, balanced_splits(gpus, small.half)))
        found.offer_floor(found.cut, "Every split was tried.")
    return replace(found, side=found.side[place])

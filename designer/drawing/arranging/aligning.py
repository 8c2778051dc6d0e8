"""Aligns, distributes and snaps boxes. Boxes are rows of left, top, right and bottom."""

from dataclasses import dataclass

import numpy as np

from designer.graph.arrays import Floats

GRID = 8.0

# An axis, and how far along it the aligned edge is.
ALIGNMENTS = {
    "left": (0, 0.0),
    "centre": (0, 0.5),
    "right": (0, 1.0),
    "top": (1, 0.0),
    "middle": (1, 0.5),
    "bottom": (1, 1.0),
}


def on_grid(points: Floats) -> Floats:
    snapped: Floats = np.round(points / GRID) * GRID + 0.0
    return snapped


def shifts_to_align(boxes: Floats, edge: str) -> Floats:
    """Return the shift of each box that lines up one of `ALIGNMENTS`."""
    axis, share = ALIGNMENTS[edge]
    low, high = boxes[:, axis], boxes[:, axis + 2]
    shifts = np.zeros((len(boxes), 2))
    shifts[:, axis] = low.min() + (high.max() - low.min()) * share - (low + (high - low) * share)
    return shifts


def shifts_to_distribute(boxes: Floats, axis: int) -> Floats:
    """Return the shifts that make the gaps along an axis equal, and wide enough to see."""
    order = np.argsort(boxes[:, axis] + boxes[:, axis + 2], kind="stable")
    low, high = boxes[order, axis], boxes[order, axis + 2]
    gap = max(GRID, (high.max() - low.min() - (high - low).sum()) / max(len(boxes) - 1, 1))
    steps = high - low + gap
    shifts = np.zeros((len(boxes), 2))
    shifts[order, axis] = low.min() + np.cumsum(steps) - steps - low
    return shifts


@dataclass(frozen=True, eq=False)
class Snap:
    """Where a dragged centre lands, and lines to the boxes that it is then in line with."""

    centre: Floats
    guides: Floats


def snap_centre(centre: Floats, others: Floats, tolerance: float) -> Snap:
    """Line a centre up with another within a tolerance, on each axis; else put it on the grid."""
    landed, matches = on_grid(centre), []
    for axis in (0, 1):
        near = others[np.abs(others[:, axis] - centre[axis]) <= tolerance]
        if len(near):
            matches.append(near[np.abs(near - centre).sum(axis=1).argmin()])
            landed[axis] = matches[-1][axis]
    return Snap(landed, np.array([(landed, match) for match in matches]).reshape(-1, 2, 2))

"""Cubic curves in bulk, as arrays of N × 4 × 2 control points, and a map of where boxes are."""

import numpy as np

from designer.drawing.shapes import Bounds
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats, Ints

TOP, BOTTOM, LEFT, RIGHT = range(4)
NORMALS = np.array([[0.0, -1.0], [0.0, 1.0], [-1.0, 0.0], [1.0, 0.0]])

_MAX_CELLS = 4_000_000
_CLEARANCE = 3.0


def straight(start: Floats, end: Floats) -> Floats:
    """Return straight lines as curves."""
    third = (end - start) / 3
    return np.stack([start, start + third, end - third, end], axis=1)


def points_along(curves: Floats, shares: Floats) -> Floats:
    """Return N × K × 2 points, for K shares of the way along each curve."""
    t, s = shares, 1 - shares
    points: Floats = np.stack([s**3, 3 * s * s * t, 3 * s * t * t, t**3], axis=1) @ curves
    return points


def distances(curves: Floats, point: Floats) -> Floats:
    """Return how far a point is from each curve."""
    points = points_along(curves, np.linspace(0, 1, 17)) - point
    start, step = points[:, :-1], np.diff(points, axis=1)
    share = np.clip(-(start * step).sum(2) / np.maximum((step * step).sum(2), 1e-9), 0, 1)
    nearest: Floats = np.linalg.norm(start + step * share[..., None], axis=2).min(axis=1)
    return nearest


def cut_to(lines: Floats, area: Bounds) -> Floats:
    """Return the parts of N × 2 × 2 straight lines that lie in an area."""
    start, step = lines[:, 0], lines[:, 1] - lines[:, 0]
    shares = (np.reshape(area, (2, 1, 2)) - start) / np.where(step == 0, 1e-12, step)
    first = np.maximum(shares.min(axis=0).max(axis=1), 0)
    last = np.minimum(shares.max(axis=0).min(axis=1), 1)
    ends = start[:, None] + step[:, None] * np.stack([first, last], axis=1)[..., None]
    cut: Floats = ends[first <= last]
    return cut


def edge_towards(centres: Floats, sizes: Floats, aims: Floats) -> Floats:
    """Return where the line from each box's centre to a point leaves the box."""
    heading = aims - centres
    reach = np.maximum((np.abs(heading) / (sizes / 2)).max(axis=-1, keepdims=True), 1.0)
    edge: Floats = centres + heading / reach
    return edge


def box_to_box(centres: Floats, sizes: Floats) -> Floats:
    """Return lines between N × 2 boxes: from facing edges if one is over the other."""
    aims = centres[:, ::-1]
    rise = (aims - centres)[..., 1:]
    is_over = np.abs(rise) > sizes[..., 1:].mean(axis=1, keepdims=True) + 12
    facing = centres + np.sign(rise) * sizes * [0, 0.5]
    return np.where(is_over, facing, edge_towards(centres, sizes, aims))


class Obstacles:
    """A coarse raster of the boxes, to tell at once which box a point is on."""

    def __init__(self, centres: Floats, sizes: Floats) -> None:
        low, high = centres - sizes / 2 - _CLEARANCE, centres + sizes / 2 + _CLEARANCE
        self._origin = low.min(axis=0, initial=np.inf) if len(low) else np.zeros(2)
        span = (high - self._origin).max(axis=0, initial=1.0)
        self._cell = max(4.0, float(np.sqrt(span.prod() / _MAX_CELLS)), float(span.max()) / 1e5)
        self._box = np.full((span / self._cell).astype(int) + 3, NONE, np.int32)
        corners = np.hstack([low - self._origin, high - self._origin]) / self._cell
        for box, (x0, y0, x1, y1) in enumerate((corners.round().astype(int) + 1).tolist()):
            self._box[x0:x1, y0:y1] = box

    def box_at(self, points: Floats) -> Ints:
        """Return the box under each point, or NONE."""
        last = np.array(self._box.shape) - 1
        cells = np.clip((points - self._origin) / self._cell + 1, 0, last).astype(np.int64)
        found: Ints = self._box[cells[..., 0], cells[..., 1]]
        return found

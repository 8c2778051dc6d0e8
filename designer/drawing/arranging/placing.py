"""Where boxes are: at saved positions or laid out automatically; and aligned, spread or snapped.

A box is a row of left, top, right and bottom, unless it is given by its centre and size.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from designer.drawing.arranging.automatic import arrange
from designer.drawing.arranging.graph import GAP_X, GAP_Y, LayoutGraph, extent, graph_of, in_rows
from designer.drawing.level import LevelGraph, level_of
from designer.fabric.expand import expand
from designer.graph.arrays import Bools, Floats, rows_by_label
from designer.model.design import Design, scope_path
from designer.model.edits import Edit, Put, apply_edit
from designer.model.layout import BOX_SIZE, Layout

# A larger level keeps its automatic layout while most of its boxes have no saved position, so
# that moving one box of a generated cluster adds one line to the file.
MAX_BOXES_PINNED = 400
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


def box_sizes(level: LevelGraph, layout: Layout) -> Floats:
    """Return each box's width and height."""
    if not layout.sizes:
        return np.tile(BOX_SIZE, (level.size, 1))
    stated = [
        layout.sizes.get(name) or layout.sizes.get(level.member_id(box), BOX_SIZE)
        for box, name in enumerate(level.boxes.names)
    ]
    return np.array(stated, float).reshape(-1, 2)


def stays_automatic(boxes: int, placed: int) -> bool:
    """Say whether boxes without a position are laid out as if none had one."""
    return placed == 0 or (boxes > MAX_BOXES_PINNED and placed < boxes / 2)


def box_centres(
    level: LevelGraph, layout: Layout, graph: LayoutGraph, arranged: Callable[[], Floats]
) -> Floats:
    """Return each box's centre. `arranged` gives the automatic layout of the whole graph."""
    nowhere = (np.nan, np.nan)
    stated = [layout.positions.get(name, nowhere) for name in level.boxes.names]
    centres = np.array(stated, float).reshape(-1, 2)
    placed = ~np.isnan(centres[:, 0])
    if placed.all():
        return centres
    if stays_automatic(level.size, int(placed.sum())):
        return np.where(placed[:, None], centres, arranged())
    _continue_runs(level, graph.sizes, centres, placed)
    if not placed.all():
        rest, sizes = arrange(graph.among(~placed)), graph.sizes
        low, high = extent(centres[placed], sizes[placed])
        own_low, own_high = extent(rest, sizes[~placed])
        shift = (low + high - own_low - own_high)[0] / 2, high[1] + 2 * GAP_Y - own_low[1]
        centres[~placed] = rest + on_grid(np.array(shift))
    return centres


def clear_spot(wanted: Floats, sizes: Floats, others: Floats, other_sizes: Floats) -> Floats:
    """Return `wanted` centres, moved down together until they are clear of other boxes."""
    low, high = extent(wanted, sizes)
    starts, ends = others - other_sizes / 2, others + other_sizes / 2
    in_lane = (starts[:, 0] < high[0] + GAP_X / 4) & (ends[:, 0] > low[0] - GAP_X / 4)
    shift = 0.0
    for top, bottom in sorted(zip(starts[in_lane, 1], ends[in_lane, 1], strict=True)):
        if top < high[1] + shift + GAP_Y / 4 and bottom > low[1] + shift - GAP_Y / 4:
            shift = bottom + GAP_Y - low[1]
    moved: Floats = wanted + np.array([0.0, shift])
    return moved


def _continue_runs(level: LevelGraph, sizes: Floats, centres: Floats, placed: Bools) -> None:
    """Put new copies of a component in rows after the first, such as when its count grows."""
    spec = np.unique(level.boxes.spec, return_inverse=True)[1]
    for run in rows_by_label(spec, int(spec.max()) + 1):
        new = run[~placed[run]]
        if placed[run[0]] and len(new):
            wanted = (centres[run[0]] + in_rows(len(run), sizes[run[0]]))[~placed[run]]
            for y in np.unique(wanted[:, 1]):
                row = new[wanted[:, 1] == y]
                own = wanted[wanted[:, 1] == y]
                centres[row] = clear_spot(own, sizes[row], centres[placed], sizes[placed])
                placed[row] = True


def with_stored_layout(design: Design) -> Design:
    """Give positions to each level that has none. A very large level stays automatic."""
    steps = []
    for scope, block in design.scopes():
        boxes = sum(component.count or 1 for component in block.components)
        if not block.layout.positions and 0 < boxes <= MAX_BOXES_PINNED:
            level = level_of(expand(design if scope is None else design.only(scope), scope))
            centres = arrange(graph_of(level, box_sizes(level, block.layout))).round().tolist()
            positions = dict(zip(level.boxes.names, map(tuple, centres), strict=True))
            steps.append(Put((*scope_path(scope), "layout", "positions"), positions))
    return apply_edit(design, Edit("Lay out", tuple(steps)))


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

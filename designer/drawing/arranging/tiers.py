"""Lays a connected graph out in tiers, as trees are drawn.

GPUs make one row. Their scale-up switches go below it, and hosts and networks above. Each box
sits over the middle of what it serves. A tier too long for a row is folded, keeping boxes with
the same neighbours together. Cost: a few sorts for each tier.
"""

import numpy as np

from designer.drawing.arranging.graph import GAP_X, GAP_Y, LayoutGraph, non_decreasing
from designer.fabric.tiers import SCALE_UP
from designer.graph.arrays import Bools, Floats, Ints, numbered_by_first

_TIER_GAP = 96.0
_CELL_GAP = 32.0
_WIDEST_PLAIN_ROW, _NARROWEST_FOLD = 2500.0, 1100.0


def in_tiers(graph: LayoutGraph) -> Floats:
    """Return the centre of each box."""
    tier = _tiers(graph)
    area = (graph.sizes + np.array([GAP_X, GAP_Y])).prod(axis=1).sum()
    room = max(_NARROWEST_FOLD, 1.8 * np.sqrt(area))
    numbers = sorted(np.unique(tier).tolist(), key=abs)
    wanted_x = _first_order(graph, tier, numbers)
    centres = np.zeros((graph.size, 2))
    edge_y = {1: 0.0, -1: 0.0}
    for number in numbers:
        boxes = np.flatnonzero(tier == number)
        served = (np.abs(tier) < abs(number)) if number else tier != 0
        if number:
            wanted_x[boxes] = _mean_of(graph, boxes, served, centres[:, 0], wanted_x[boxes])
        twins = _twins(graph, boxes, served)
        order = np.lexsort((boxes, twins, wanted_x[boxes].round(6)))
        boxes, size = boxes[order], graph.sizes[boxes].max(axis=0)
        x, row = _row(twins[order], wanted_x[boxes] if number else None, size[0], room)
        depth = (row.max() + 1) * (size[1] + GAP_Y) - GAP_Y
        gap = _gap(graph, boxes, served, x, centres[:, 0])
        if number == 0:
            top, edge_y[-1] = 0.0, depth
        elif number > 0:
            top = edge_y[1] = edge_y[1] - gap - depth
        else:
            top, edge_y[-1] = edge_y[-1] + gap, edge_y[-1] + gap + depth
        centres[boxes] = np.stack([x, top + size[1] / 2 + row * (size[1] + GAP_Y)], axis=1)
    return centres


def _tiers(graph: LayoutGraph) -> Ints:
    """Number the tiers: 0 for the GPUs, upwards from 1, and downwards from -1."""
    rank = graph.rank
    ends, other = np.concatenate([graph.a, graph.b]), np.concatenate([graph.b, graph.a])
    inward = rank[other] < rank[ends]
    above = np.bincount(ends[inward & np.tile(graph.tier != SCALE_UP, 2)], minlength=graph.size) > 0
    if not above[rank == 1].any():
        return rank
    for step in range(2, int(rank.max()) + 1):
        chosen = inward & (rank[ends] == step)
        above[rank == step] = False
        above[ends[chosen & above[other]]] = True
    return np.where(above, rank, -rank)


def _mean_of(graph: LayoutGraph, boxes: Ints, among: Bools, x: Floats, otherwise: Floats) -> Floats:
    rows = graph.matrix[boxes]
    weight = rows @ among.astype(float)
    return np.where(weight > 0, (rows @ (x * among)) / np.maximum(weight, 1), otherwise)


def _first_order(graph: LayoutGraph, tier: Ints, numbers: list[int]) -> Floats:
    """Start from file order, then draw together the boxes that hang from the same ones."""
    x = np.arange(graph.size, dtype=float)
    for number in numbers[1:]:
        boxes = np.flatnonzero(tier == number)
        x[boxes] = _mean_of(graph, boxes, np.abs(tier) < abs(number), x, x[boxes])
    for number in reversed(numbers):
        boxes = np.flatnonzero(tier == number)
        outer = tier > number if number >= 0 else tier < number
        # A little of a switch's own place is kept, to break ties among those with one parent.
        kept = 0.001 if number else 0.0
        x[boxes] = _mean_of(graph, boxes, outer, x, x[boxes]) * (1 - kept) + x[boxes] * kept
    return x


def _twins(graph: LayoutGraph, boxes: Ints, among: Bools) -> Ints:
    """Label boxes alike if they are of one part and have the same neighbours `among`."""
    marks = np.random.default_rng(0).integers(1, 2**30, graph.size) * among
    sums = (graph.matrix[boxes] > 0).astype(np.int64) @ marks
    return numbered_by_first(sums * (int(graph.group.max()) + 1) + graph.group[boxes])


def _row(twins: Ints, wanted_x: Floats | None, width: float, room: float) -> tuple[Floats, Ints]:
    """Return the x and the row of each box of one tier, given in order."""
    count, pitch = len(twins), width + GAP_X
    starts = np.flatnonzero(np.diff(twins, prepend=-1))
    # Switches that all serve the same boxes share one bus, which is as clear in several rows.
    is_one_bus = len(starts) == 1 and wanted_x is not None
    is_short = count * pitch <= (room if is_one_bus else max(room, _WIDEST_PLAIN_ROW))
    rows = 1 if is_short else 2 ** round(np.log2(count * pitch / room))
    if len(starts) * pitch > 4 * room:
        starts = np.arange(0, count, rows)
    sizes = np.diff(starts, append=count)
    columns = -(-sizes // rows)
    widths = columns * pitch + _CELL_GAP * (sizes.max() > 1)
    middles = np.cumsum(widths) - widths / 2
    if wanted_x is not None:
        middles += non_decreasing(np.add.reduceat(wanted_x, starts) / sizes - middles)
    cell = np.repeat(np.arange(len(starts)), sizes)
    row, column = np.divmod(np.arange(count) - starts[cell], columns[cell])
    return middles[cell] + (column - (columns[cell] - 1) / 2) * pitch, row


def _gap(graph: LayoutGraph, boxes: Ints, served: Bools, x: Floats, placed_x: Floats) -> float:
    """Leave more room between tiers whose wires run far sideways, so that they stay steep."""
    edges = graph.matrix[boxes].tocoo()
    reach = np.abs(x[edges.row] - placed_x[edges.col])[served[edges.col]]
    return float(np.clip(reach.max(initial=0) / 7, _TIER_GAP, _TIER_GAP + 6 * np.sqrt(graph.size)))

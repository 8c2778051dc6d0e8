"""Chooses the layout that suits each piece of a graph, and packs the pieces together."""

import numpy as np

from designer.drawing.arranging.graph import LayoutGraph, extent, in_rows
from designer.drawing.arranging.meshes import around_mesh, mesh_core
from designer.drawing.arranging.tiers import in_tiers
from designer.fabric.tiers import HOST, SCALE_OUT
from designer.graph.arrays import Floats, Ints, digest, numbered_by_first, rows_by_label

_PIECE_GAP = 72.0
# So few unlinked boxes are put together, whatever they are.
_MAX_IN_ONE_RUN = 9
_MAX_IN_PLAIN_TIERS = 80
_SNAP = 4.0


def arrange(graph: LayoutGraph) -> Floats:
    """Return a centre for every box, so that none overlap. The same graph gives the same answer."""
    if graph.size == 0:
        return np.empty((0, 2))
    piece = graph.pieces()
    alone = np.bincount(piece)[piece] == 1
    run = graph.group * (alone.sum() > _MAX_IN_ONE_RUN)
    labels = numbered_by_first(np.where(alone, graph.size + run, piece))
    centres, sizes = _arrange_each(graph, labels)
    snapped: Floats = np.round((centres + _pack(sizes)[labels]) / _SNAP) * _SNAP
    return snapped


def _arrange_each(graph: LayoutGraph, labels: Ints) -> tuple[Floats, Floats]:
    """Arrange each label's boxes about (0, 0), equal graphs once; return centres and sizes."""
    centres, sizes = np.zeros((graph.size, 2)), []
    known: dict[bytes, tuple[Floats, Floats]] = {}
    for boxes, piece in graph.split(labels):
        key = digest(piece.sizes, piece.is_end, piece.group, piece.a, piece.b, piece.tier)
        if key not in known:
            placed = _piece(piece)
            low, high = extent(placed, piece.sizes)
            known[key] = placed - (low + high) / 2, high - low
        centres[boxes] = known[key][0]
        sizes.append(known[key][1])
    return centres, np.array(sizes)


def _piece(graph: LayoutGraph) -> Floats:
    if not len(graph.a):
        return in_rows(graph.size, graph.sizes.max(axis=0))
    island = graph.pieces(graph.tier != SCALE_OUT)
    if (np.bincount(island) > 1).sum() > 1:
        return _island_by_island(graph, island)
    core = mesh_core(graph)
    centres = None if core is None else around_mesh(graph, core)
    if centres is not None:
        return centres
    tray = graph.pieces(graph.tier == HOST)
    if graph.size > _MAX_IN_PLAIN_TIERS and (np.bincount(tray) > 2).sum() > 1:
        return _island_by_island(graph, tray)
    return in_tiers(graph)


def _island_by_island(graph: LayoutGraph, island: Ints) -> Floats:
    """Draw each server or tray of a flat design by itself, then join them as if they were boxes."""
    inside, sizes = _arrange_each(graph, island)
    members = rows_by_label(island, len(sizes))
    between = island[graph.a] != island[graph.b]
    network = LayoutGraph(
        sizes=sizes + _PIECE_GAP * (np.bincount(island) > 1)[:, None],
        is_end=np.bincount(island, graph.is_end) > 0,
        group=graph.group[[boxes[0] for boxes in members]],
        a=island[graph.a[between]],
        b=island[graph.b[between]],
        tier=graph.tier[between],
    )
    centres: Floats = inside + _piece(network)[island]
    return centres


def _pack(sizes: Floats) -> Floats:
    """Return centres for rectangles put in centred rows, the whole somewhat wider than tall."""
    padded = sizes + _PIECE_GAP
    limit = max(padded[:, 0].max(), np.sqrt(padded.prod(axis=1).sum() * 1.8))
    centres = np.zeros_like(sizes)
    first, top = 0, 0.0
    while first < len(sizes):
        rights = np.cumsum(padded[first : first + 512, 0])
        rights = rights[rights <= limit]
        row = slice(first, first + len(rights))
        centres[row, 0] = rights - padded[row, 0] / 2 - rights[-1] / 2
        centres[row, 1] = top + padded[row, 1] / 2
        first, top = row.stop, top + padded[row, 1].max()
    return centres

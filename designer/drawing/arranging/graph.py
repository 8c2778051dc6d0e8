"""The graph that automatic layout works on, and what all of its methods need to know of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import dijkstra

from designer.drawing.level import LevelGraph
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints, rows_by_label
from designer.graph.components import connected_labels

GAP_X, GAP_Y = 24.0, 40.0


@dataclass(frozen=True, eq=False)
class LayoutGraph:
    """Boxes with sizes, and undirected edges without loops."""

    sizes: Floats
    is_end: Bools
    """Traffic starts here: a GPU, or a block that holds some."""
    group: Ints
    """Equal for boxes of one part or block."""
    a: Ints
    b: Ints
    tier: Ints

    @property
    def size(self) -> int:
        return len(self.sizes)

    @cached_property
    def matrix(self) -> csr_array:
        ends = np.concatenate([self.a, self.b]), np.concatenate([self.b, self.a])
        joined = coo_array((np.ones(2 * len(self.a)), ends), shape=(self.size,) * 2).tocsr()
        joined.data[:] = 1  # A failed cable is a second wire, and must not pull its boxes about.
        return joined

    @cached_property
    def rank(self) -> Ints:
        """Each box's distance in hops from the nearest end, or from the least linked boxes."""
        piece, degree = self.pieces(), np.diff(self.matrix.indptr)
        fewest = np.full(self.size, len(self.a) * 2)
        np.minimum.at(fewest, piece, degree)
        has_end = np.bincount(piece, self.is_end, self.size) > 0
        roots = np.flatnonzero(np.where(has_end[piece], self.is_end, degree == fewest[piece]))
        if not len(self.a):
            return np.zeros(self.size, np.int64)
        hops: Floats = dijkstra(self.matrix, indices=roots, unweighted=True, min_only=True)
        return hops.astype(np.int64)

    def pieces(self, edges: Bools | None = None) -> Ints:
        """Label the connected pieces, over all edges or the chosen ones, in box order."""
        a, b = (self.a, self.b) if edges is None else (self.a[edges], self.b[edges])
        return connected_labels(self.size, a, b)

    def split(self, labels: Ints) -> list[tuple[Ints, "LayoutGraph"]]:
        """Return the boxes of each label 0, 1, 2, ..., with the graph among them."""
        count = int(labels.max(initial=-1)) + 1
        inside = np.flatnonzero(labels[self.a] == labels[self.b])
        local = np.empty(self.size, np.int64)
        parts = []
        for boxes, own in zip(
            rows_by_label(labels, count), rows_by_label(labels[self.a[inside]], count), strict=True
        ):
            local[boxes], edges = np.arange(len(boxes)), inside[own]
            columns = self.sizes[boxes], self.is_end[boxes], self.group[boxes]
            ends = local[self.a[edges]], local[self.b[edges]]
            parts.append((boxes, LayoutGraph(*columns, *ends, self.tier[edges])))
        return parts

    def among(self, chosen: Bools) -> "LayoutGraph":
        """Return the graph among some boxes, of which there is at least one."""
        return self.split((~chosen).astype(np.int64))[0][1]


def graph_of(level: LevelGraph, sizes: Floats) -> LayoutGraph:
    """Return a level's graph, without the wires that leave it.

    Wires from one network to another are left out too, since management reaches every tier at once.
    """
    fabric, boxes, wires = level.fabric, level.boxes, level.wires
    inside = (wires.b != NONE) & (wires.a != wires.b)
    inside &= ~level.joins_networks
    entries = [(spec.part, spec.block) for spec in fabric.netlist.specs.components]
    numbers = {entry: number for number, entry in enumerate(dict.fromkeys(entries))}
    return LayoutGraph(
        sizes=sizes,
        is_end=boxes.gpus > 0,
        group=np.array([numbers[entry] for entry in entries], np.int64)[boxes.spec],
        a=wires.a[inside].astype(np.int64),
        b=wires.b[inside].astype(np.int64),
        tier=fabric.links.tier[wires.first_link[inside]],
    )


def extent(centres: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return the top left and bottom right corners of some boxes."""
    return (centres - sizes / 2).min(axis=0), (centres + sizes / 2).max(axis=0)


def in_rows(count: int, size: Floats, columns: int = 0) -> Floats:
    """Return centres for equal boxes in rows, from (0, 0): eight across, or more for many."""
    columns = columns or max(8 if count > 9 else 9, 2 ** round(np.log2(max(count, 1)) / 2))
    row, column = np.divmod(np.arange(count), columns)
    centres: Floats = np.stack([column, row], axis=1) * (size + np.array([GAP_X, GAP_Y]))
    return centres


def non_decreasing(values: Floats) -> Floats:
    """Return the nearest non-decreasing sequence, by pooling neighbours that are out of order."""
    sums: list[float] = []
    counts: list[int] = []
    for total in values.tolist():
        count = 1
        while sums and sums[-1] / counts[-1] > total / count:
            total, count = total + sums.pop(), count + counts.pop()
        sums.append(total)
        counts.append(count)
    return np.repeat(np.array(sums) / counts, counts)

"""Loads on the links, kept for the network and for one of each class of pieces."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from designer.fabric.bundles import Bundles
from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools, Floats, Ints, first_rows
from designer.graph.hashing import alike_rows
from designer.solver.collectives.staging import Staging

ValueT = TypeVar("ValueT", bound=np.generic)


class EdgeSample:
    """Edges that stand for all: the network's, then those of the first piece of each class.

    They are the columns of arrays of loads, rates and times. Pieces of one class have one shape
    and the same delays, so a column's value holds for the edge in its place in each of them.
    """

    def __init__(
        self, fabric: Fabric, pieces: Ints, shape: Ints, parent: "EdgeSample | None" = None
    ) -> None:
        """`pieces` has all with edges, in order; `shape`, their classes as they first appear."""
        self.fabric, self.pieces, self.shape, self._parent = fabric, pieces, shape, parent
        self._example, by_piece = first_rows(shape), fabric.pieces.edges
        first = pieces[self._example]
        starts, sizes = by_piece.starts[first], by_piece.sizes[first]
        self._starts = np.cumsum(sizes) - sizes
        self._class = np.repeat(np.arange(len(sizes)), sizes)
        self._place = np.arange(len(self._class)) - self._starts[self._class]
        self.rows: Ints = by_piece.rows[starts[self._class] + self._place]
        """Of `graph.inner`."""
        self.inner: Bundles = fabric.graph.inner.take(self.rows)
        self.outer_rows = len(fabric.graph.outer.a)
        self.size = self.outer_rows + len(self.rows)

    def split_by(self, *values: NDArray[Any]) -> "EdgeSample":
        """Return a sample whose classes also tell apart these values, given for `pieces`."""
        shape, first = alike_rows(self.shape, *values)
        return (
            self
            if len(first) == len(self._example)
            else EdgeSample(self.fabric, self.pieces, shape, self)
        )

    def joined(self, other: "EdgeSample") -> "EdgeSample":
        """Return a sample of this fabric that tells apart all that the two do."""
        if other is self or other is self._parent:
            return self
        return other if other._parent is self else self.split_by(other.shape)

    def on(self, fabric: Fabric) -> "EdgeSample":
        """Return the same columns for the same hardware, with other edges left idle."""
        return self if fabric is self.fabric else EdgeSample(fabric, self.pieces, self.shape)

    def refine(self, inner: Floats, finer: "EdgeSample") -> Floats:
        """Turn values on this sample's inner edges into those on a finer one's."""
        if len(finer._example) == len(self._example):
            return inner
        starts = self._starts[self.shape[finer._example]]
        refined: Floats = inner.take(starts[finer._class] + finer._place, axis=-1)
        return refined

    @cached_property
    def copies(self) -> Ints:
        """The number of edges that each inner one stands for."""
        return np.bincount(self.shape)[self._class]

    @cached_property
    def staging(self) -> Staging:
        return Staging(self.fabric, self.inner)

    def columns_of(self, rows: Ints) -> Ints:
        """Return the columns of some of `rows`."""
        order = np.argsort(self.rows, kind="stable")
        return self.outer_rows + order[self.rows.searchsorted(rows, sorter=order)]

    def column_of(self, edge: int) -> int:
        """Return the column that stands for an edge of the graph."""
        graph, pieces = self.fabric.graph, self.fabric.pieces
        outer_before = int(graph.outer_edges.searchsorted(edge))
        if graph.is_outer[edge]:
            return outer_before
        piece = pieces.piece[graph.a[edge]]
        place = pieces.edges.of(piece).searchsorted(edge - outer_before)
        return int(
            self.outer_rows + self._starts[self.shape[self.pieces.searchsorted(piece)]] + place
        )

    def first_inner_edge(self, is_marked: Bools) -> int:
        """Return the first edge of the graph for which a marked inner one stands."""
        by_piece = self.fabric.pieces.edges
        if len(self.shape) == len(self._example):
            row = int(self.rows[is_marked].min())
        else:
            place, marked = np.full(len(self._example), -1), np.flatnonzero(is_marked)[::-1]
            place[self._class[marked]] = self._place[marked]
            place = place[self.shape]
            row = int(by_piece.rows[(by_piece.starts[self.pieces] + place)[place >= 0]].min())
        outer = self.fabric.graph.outer_edges
        return row + bisect_right(range(len(outer)), row, key=lambda k: outer[k] - k)

    def spread(self, inner: NDArray[ValueT]) -> NDArray[ValueT]:
        """Turn values on the sample's inner edges into those on each row of `graph.inner`."""
        by_piece = self.fabric.pieces.edges
        column = np.empty(len(by_piece.rows), np.intp)
        starts = np.repeat(self._starts[self.shape], by_piece.sizes[self.pieces])
        column[by_piece.rows] = starts + by_piece.place
        return inner.take(column, axis=-1)

    def by_edge(self, values: Floats) -> Floats:
        """Turn values by column into those on each edge of the graph."""
        is_outer = self.fabric.graph.is_outer
        column = np.empty(len(is_outer), np.intp)
        column[is_outer] = np.arange(self.outer_rows)
        column[~is_outer] = self.spread(np.arange(self.outer_rows, self.size))
        return values.take(column, axis=-1)


@dataclass(frozen=True, eq=False)
class Loads:
    """What goes from `a` to `b` on each edge of a sample, and what comes back."""

    sample: EdgeSample
    inner: Floats
    outer: Floats | None = None
    """None if the network carries nothing."""

    def __add__(self, other: "Loads") -> "Loads":
        sample = self.sample.joined(other.sample)
        inner = self.inner_on(sample) + other.inner_on(sample)
        if self.outer is None or other.outer is None:
            return Loads(sample, inner, other.outer if self.outer is None else self.outer)
        return Loads(sample, inner, self.outer + other.outer)

    def __mul__(self, factor: float) -> "Loads":
        outer = None if self.outer is None else self.outer * factor
        return Loads(self.sample, self.inner * factor, outer)

    def inner_on(self, finer: EdgeSample) -> Floats:
        return self.sample.refine(self.inner, finer)

    def by_column(self, finer: EdgeSample | None = None) -> Floats:
        """Return a new array by direction and column of this sample, or of a finer one."""
        inner = self.inner_on(finer or self.sample)
        outer = np.zeros((2, self.sample.outer_rows)) if self.outer is None else self.outer
        return np.concatenate([outer, inner], axis=1)

    def by_edge(self) -> Floats:
        """Return the loads by direction and edge of the graph."""
        return self.sample.by_edge(self.by_column())

    def most_on(self, edge: int) -> float:
        """Return the load in one edge's busier direction."""
        column, first_inner = self.sample.column_of(edge), self.sample.outer_rows
        if column >= first_inner:
            return float(self.inner[:, column - first_inner].max())
        return 0.0 if self.outer is None else float(self.outer[:, column].max())

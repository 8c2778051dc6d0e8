"""Splits a graph into pieces and finds the identical ones, so that each is solved once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.graph.arrays import Bools, Ints, concatenate_ranges, first_rows
from designer.graph.hashing import Columns, Hashes, alike_rows, factors_for, hash_rows


class RowsByPiece:
    """Rows of a table, sorted by the piece that holds them and otherwise in the order given."""

    def __init__(self, rows: Ints, piece: Ints, pieces: int) -> None:
        self._is_in_order = not (piece[1:] < piece[:-1]).any()
        if not self._is_in_order:
            order = np.argsort(piece, kind="stable")
            rows, piece = rows[order], piece[order]
        self.rows, self.piece = rows, piece
        self.starts = piece.searchsorted(np.arange(pieces + 1, dtype=piece.dtype))
        self.sizes = self.starts[1:] - self.starts[:-1]

    @cached_property
    def place(self) -> Ints:
        """Each row's position within its piece."""
        firsts = self.starts[:-1].astype(np.int32).repeat(self.sizes)
        return np.arange(len(self.rows), dtype=np.int32) - firsts

    def of(self, piece: int) -> Ints:
        return self.rows[self.starts[piece] : self.starts[piece + 1]]

    def of_all(self, pieces: Ints) -> Ints:
        """Return the rows of some pieces, in order."""
        if len(pieces) == 1:
            return self.of(pieces[0])
        starts, sizes = self.starts[pieces], self.sizes[pieces]
        if sizes.sum() == len(self.rows) and self._is_in_order:
            return self.rows
        rows: Ints = self.rows.take(concatenate_ranges(starts, sizes))
        rows.sort(kind="stable")
        return rows

    def hash_pieces(self, columns: Columns) -> Hashes:
        """Return a hash of each piece's rows. Their order counts only if `place` is a column."""
        return self._totals(hash_rows(*columns))

    def hash_in_order(self, values: Hashes) -> Hashes:
        """Return a hash of the values of each piece's rows in turn, given by row of the table."""
        return self._totals(values.take(self.rows) * factors_for(self.place))

    def _totals(self, hashes: Hashes) -> Hashes:
        sums, has_rows = np.zeros(len(self.starts) - 1, np.uint64), self.sizes > 0
        sums[has_rows] = np.add.reduceat(hashes, self.starts[:-1][has_rows])
        return sums


@dataclass(frozen=True, eq=False)
class Subgraph:
    """Some nodes and edges of a graph, as a graph of their own."""

    nodes: Ints
    edges: Ints
    a: Ints
    """Each edge's first end, as an index of `nodes`."""
    b: Ints

    def part(self, inside: "Subgraph") -> "Subgraph":
        """Return a subgraph of this one, with its nodes and edges numbered as these are."""
        return Subgraph(self.nodes[inside.nodes], self.edges[inside.edges], inside.a, inside.b)


@dataclass(frozen=True, eq=False)
class Subgraphs:
    """The pieces of a graph, sorted into shapes.

    Two pieces have one shape if their nodes and their edges, in order, have the same values and
    the edges have the same ends.
    """

    piece: Ints
    """By node, or -1."""
    place: Ints
    """By node: its position within its piece."""
    nodes: RowsByPiece
    edges: RowsByPiece
    a: Ints
    b: Ints
    shape: Ints
    """By piece, numbered in the order in which they first appear."""

    @classmethod
    def of(
        cls,
        piece: Ints,
        a: Ints,
        b: Ints,
        counted: Bools | None,
        node_values: Columns,
        edge_values: Columns,
    ) -> "Subgraphs":
        """Take each node's piece (or -1), and the edges; those counted (or all) lie in pieces."""
        count, edge_piece = int(piece.max(initial=-1)) + 1, piece.take(a)
        nodes = _group(piece, piece >= 0, count)
        edges = _group(edge_piece, (edge_piece >= 0) & (counted is None or counted), count)
        place = np.zeros(len(piece), np.int32)
        place[nodes.rows] = nodes.place
        pieces = cls(piece, place, nodes, edges, a, b, np.zeros(count, np.int64))
        if count < 2:
            return pieces
        marks: list[NDArray[Any]] = [nodes.sizes, edges.sizes]
        if np.count_nonzero(edges.sizes) > 1:
            ends = place.take(a).astype(np.int64) << 32 | place.take(b)
            marks.append(edges.hash_in_order(hash_rows(ends, *edge_values)))
        if node_values:
            marks.append(nodes.hash_in_order(hash_rows(*node_values)))
        return pieces.split_by(*marks)

    def split_by(self, *values: NDArray[Any]) -> "Subgraphs":
        """Return the pieces with shapes that also tell apart these values, given by piece."""
        return replace(self, shape=alike_rows(self.shape, *values)[0])

    def split_by_nodes(self, nodes: Ints, *values: NDArray[Any]) -> "Subgraphs":
        """As `split_by`, for values at some nodes, in any order. A node may be listed again."""
        marks = np.zeros(len(self.shape) + 1, np.uint64)
        np.add.at(marks, self.piece.take(nodes), hash_rows(self.place.take(nodes), *values))
        return self.split_by(marks[:-1])

    def split_by_edges(self, *values: NDArray[Any]) -> "Subgraphs":
        """As `split_by`, for values by edge."""
        if not self.has_copied_edges:
            return self
        return self.split_by(self.edges.hash_in_order(hash_rows(*values)))

    @property
    def has_copied_edges(self) -> bool:
        """Whether two pieces of one shape have edges."""
        wired = self.shape[self.edges.sizes > 0]
        return len(wired) > 1 and bool(np.bincount(wired).max() > 1)

    @cached_property
    def example(self) -> Ints:
        """The first piece of each shape."""
        return first_rows(self.shape)

    @cached_property
    def copies(self) -> Ints:
        """The number of pieces of each shape."""
        return np.bincount(self.shape)

    @cached_property
    def original(self) -> Ints:
        """For each piece, the first of its shape."""
        return self.example[self.shape]

    @cached_property
    def example_nodes(self) -> Ints:
        """The nodes of the first piece of each shape, in order."""
        return self.nodes.of_all(self.example)

    @cached_property
    def example_edges(self) -> Ints:
        return self.edges.of_all(self.example)

    @cached_property
    def counterparts(self) -> Ints:
        """For each node, the one in its place in the first piece of its shape; else -1."""
        nodes, found = self.nodes, np.full(len(self.place), -1)
        found[nodes.rows] = nodes.rows[nodes.starts[self.original].take(nodes.piece) + nodes.place]
        return found

    @cached_property
    def examples(self) -> Subgraph:
        """The first piece of each shape, as one graph."""
        return self._subgraph(self.example_nodes, self.example_edges)

    def subgraph(self, pieces: Ints) -> Subgraph:
        """Return some pieces as one graph."""
        return self._subgraph(self.nodes.of_all(pieces), self.edges.of_all(pieces))

    def _subgraph(self, nodes: Ints, edges: Ints) -> Subgraph:
        place = np.empty(len(self.place), np.int32)
        place[nodes] = np.arange(len(nodes))
        return Subgraph(nodes, edges, *(place.take(end.take(edges)) for end in (self.a, self.b)))

    def originals(self) -> Iterator[Subgraph]:
        """Yield the first piece of each shape."""
        for piece in self.example.tolist():
            edges = self.edges.of(piece)
            a, b = self.place[self.a[edges]], self.place[self.b[edges]]
            yield Subgraph(self.nodes.of(piece), edges, a, b)


def _group(piece: Ints, is_counted: Bools, pieces: int) -> RowsByPiece:
    return RowsByPiece(np.flatnonzero(is_counted), piece[is_counted], pieces)

"""Splits a graph into pieces and finds the identical ones, so that each is solved once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from designer.graph.arrays import Bools, Ints
from designer.graph.hashing import Columns, Hashes, hash_rows


class RowsByPiece:
    """Rows of a table, sorted by the piece that holds them and otherwise in the order given."""

    def __init__(self, rows: Ints, piece: Ints, pieces: int) -> None:
        order = np.argsort(piece, kind="stable")
        self.rows, self.piece = rows[order], piece[order]
        self.starts = np.searchsorted(self.piece, np.arange(pieces + 1))
        self.place = np.arange(len(rows)) - self.starts[self.piece]
        """Each row's position within its piece."""

    def of(self, piece: int) -> Ints:
        return self.rows[self.starts[piece] : self.starts[piece + 1]]

    def hash_pieces(self, columns: Columns) -> Hashes:
        """Return a hash of each piece's rows. Their order counts only if `place` is a column."""
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hash_rows(*columns))])
        return np.diff(sums[self.starts])


@dataclass(frozen=True, eq=False)
class Subgraph:
    """Some nodes and edges of a graph, as a graph of their own."""

    nodes: Ints
    edges: Ints
    a: Ints
    """Each edge's first end, as an index of `nodes`."""
    b: Ints


class Subgraphs:
    """The pieces of a graph, with the copies among them found.

    Two pieces are copies if their nodes, in order, have the same values and the same edges.
    """

    def __init__(
        self,
        piece: Ints,
        a: Ints,
        b: Ints,
        counted: Bools,
        node_values: Columns,
        edge_values: Columns,
    ) -> None:
        """Take each node's piece (or -1), and the edges; those counted lie within pieces."""
        self._a, self._b, count = a, b, int(piece.max(initial=-1)) + 1
        members, edges = np.flatnonzero(piece >= 0), np.flatnonzero(counted & (piece >= 0)[a])
        self._nodes = RowsByPiece(members, piece[members], count)
        self._edges = RowsByPiece(edges, piece[a[edges]], count)
        self._place = np.zeros(len(piece), np.int64)
        self._place[self._nodes.rows] = self._nodes.place
        self.original: Ints = np.zeros(count, np.int64)
        """For each piece, the first of which it is a copy."""
        if count > 1:
            keys = self._hash(node_values, edge_values)
            _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
            self.original = first[inverse]

    def _hash(self, node_values: Columns, edge_values: Columns) -> Hashes:
        nodes, edges = self._nodes, self._edges
        a, b = self._place[self._a[edges.rows]], self._place[self._b[edges.rows]]
        ends = np.minimum(a, b) << 32 | np.maximum(a, b)
        return hash_rows(
            nodes.hash_pieces([nodes.place, *(values[nodes.rows] for values in node_values)]),
            edges.hash_pieces([ends, *(values[edges.rows] for values in edge_values)]),
        )

    def counterparts(self) -> Ints:
        """Return, for each node, the one in its place in the original piece; else -1."""
        nodes, found = self._nodes, np.full(len(self._place), -1)
        found[nodes.rows] = nodes.rows[nodes.starts[self.original[nodes.piece]] + nodes.place]
        return found

    def originals(self) -> Iterator[Subgraph]:
        """Yield each piece that is not a copy of an earlier one."""
        for piece in np.unique(self.original).tolist():
            edges = self._edges.of(piece)
            a, b = self._place[self._a[edges]], self._place[self._b[edges]]
            yield Subgraph(self._nodes.of(piece), edges, a, b)

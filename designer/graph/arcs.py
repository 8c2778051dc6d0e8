"""A directed graph with a length on each arc, and the shortest paths in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.sparse import csr_array, dijkstra

# Up to these sizes, relaxing all arcs over and over takes less time than scipy needs to start.
_MAX_RELAXED_NODES, _MAX_RELAXED_STEPS = 256, 1 << 15


@dataclass(frozen=True, eq=False)
class Arcs:
    """Arcs by their tails. Parallel ones are kept apart, so that a search takes the shortest."""

    starts: Ints
    """The first arc of each node, and then the number of arcs."""
    heads: Ints
    lengths: Floats

    @classmethod
    def of(cls, size: int, tails: Ints, heads: Ints, lengths: Floats) -> "Arcs":
        order = np.argsort(tails, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(tails, minlength=size))])
        return cls(starts.astype(np.int32), heads[order].astype(np.int32), lengths[order])

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.starts) - 1

    @cached_property
    def tails(self) -> Ints:
        return np.arange(self.size).repeat(self.starts[1:] - self.starts[:-1])

    @cached_property
    def matrix(self) -> csr_array:
        return csr_array((self.lengths, self.heads, self.starts), shape=(self.size, self.size))

    def distances(self, sources: Ints) -> Floats:
        """Return the distance from each source (rows) to each node."""
        if not self._is_small(len(sources)):
            found: Floats = dijkstra(self.matrix, indices=sources)
            return found
        firsts = self.size * np.arange(len(sources))
        tails, heads = firsts[:, None] + self.tails, (firsts[:, None] + self.heads).ravel()
        found, before = np.full(len(sources) * self.size, np.inf), b""
        found[firsts + sources] = 0
        while before != (before := found.tobytes()):
            np.minimum.at(found, heads, (found.take(tails) + self.lengths).ravel())
        return found.reshape(-1, self.size)

    def search(self, source: int) -> tuple[Floats, Ints]:
        """Return each node's distance from a source, and the node before it (negative if none)."""
        if self._is_small(1):
            distance = self.distances(np.array([source]))[0]
            near, far = distance.take(self.tails), distance.take(self.heads)
            is_last = (near + self.lengths == far) & (far < np.inf)
            # Arcs of no length could lead round in a circle.
            if not (near == far)[is_last].any():
                # The nearest node goes before, and of two such the later, as in scipy.
                order = np.lexsort((-np.arange(self.size), distance))
                rank = np.full(self.size, self.size)
                np.minimum.at(rank, self.heads[is_last], order.argsort()[self.tails[is_last]])
                return distance, np.append(order, -1).take(rank)
        found: tuple[Floats, Ints] = dijkstra(self.matrix, indices=source, return_predecessors=True)
        return found

    def _is_small(self, searches: int) -> bool:
        return self.size <= _MAX_RELAXED_NODES and searches * len(self.heads) <= _MAX_RELAXED_STEPS

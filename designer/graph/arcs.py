"""A directed graph with a length on each arc, and the shortest paths in it."""

from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from math import inf

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.sparse import csr_array, dijkstra

# Python follows this many arcs in the time that scipy needs to start a search.
_MAX_STEPS_IN_PYTHON = 1000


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

    @property
    def tails(self) -> Ints:
        return np.repeat(np.arange(self.size), np.diff(self.starts))

    @cached_property
    def matrix(self) -> csr_array:
        return csr_array((self.lengths, self.heads, self.starts), shape=(self.size, self.size))

    def distances(self, sources: Ints) -> Floats:
        """Return the distance from each source (rows) to each node."""
        if not 0 < len(sources) * len(self.heads) <= _MAX_STEPS_IN_PYTHON:
            found: Floats = dijkstra(self.matrix, indices=sources)
            return found
        return np.array([self.search(source)[0] for source in sources.tolist()])

    def search(self, source: int) -> tuple[Floats, Ints]:
        """Return each node's distance from a source, and the node before it (negative if none)."""
        if len(self.heads) > _MAX_STEPS_IN_PYTHON:
            found: tuple[Floats, Ints] = dijkstra(
                self.matrix, indices=source, return_predecessors=True
            )
            return found
        starts, heads, lengths = self.starts.tolist(), self.heads.tolist(), self.lengths.tolist()
        distance, before = [inf] * self.size, [-1] * self.size
        # Of two nodes that are equally near, the later goes first, as in scipy.
        distance[source], queue = 0.0, [(0.0, -source)]
        while queue:
            reached, negated = heappop(queue)
            if reached > distance[tail := -negated]:
                continue
            for arc in range(starts[tail], starts[tail + 1]):
                if (further := reached + lengths[arc]) < distance[head := heads[arc]]:
                    distance[head], before[head] = further, tail
                    heappush(queue, (further, -head))
        return np.array(distance), np.array(before)

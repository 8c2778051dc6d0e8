"""Merges the relays that no terminal can tell apart, so that routes are found on a small graph."""

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints, distinct
from designer.graph.hashing import Hashes, alike_rows, hash_rows, refine_colours


class FoldedGraph:
    """An undirected graph in which interchangeable relays are one node, and their links one link.

    Definition: the coarsest equitable partition that keeps each terminal alone. Any two relays of
    a cell have the same capacity to each cell, so a walk that picks links by capacity goes from
    cell to cell as it does in the folded graph, and shares a folded link's load by capacity.
    A healthy fat tree keeps one spine for each pod, and one core. A failed cable splits a few.
    Method: colour refinement.
    Cost: a few passes over the links.
    """

    def __init__(self, size: int, a: Ints, b: Ints, capacity: Floats, terminals: Ints) -> None:
        is_relay = np.ones(size, bool)
        is_relay[terminals] = False
        colours = _colour_relays(is_relay, a, b, capacity)
        relay, first = alike_rows(colours)
        self.size = len(first) + len(terminals)
        self.terminals = np.arange(len(first), self.size)
        self.node = np.empty(size, np.int64)
        """For each node of the graph, the folded one."""
        self.node[is_relay], self.node[terminals] = relay, self.terminals
        a, b = self.node[a], self.node[b]
        # Relays are few and come first, so the lower end keeps these keys small.
        lower = 2 * np.minimum(a, b) + (a > b)
        width = int(lower.max(initial=0)) + 1
        keys, self.link = distinct(np.maximum(a, b) * width + lower)
        higher, lower = np.divmod(keys, width)
        self.a, self.b = np.where(lower % 2, (higher, lower // 2), (lower // 2, higher))
        self.capacity = np.asarray(np.bincount(self.link, capacity), float)
        self._share = capacity / self.capacity[self.link]

    def unfold(self, loads: Floats) -> Floats:
        """Turn loads by direction and folded link into those of the graph's own links."""
        unfolded: Floats = loads.take(self.link, axis=1)
        unfolded *= self._share
        return unfolded

    def fold_rates(self, rates: Floats) -> Floats:
        """Return the rate of each folded link: that at which the first of its links fills."""
        folded = np.full(len(self.a), np.inf)
        np.minimum.at(folded, self.link, rates / self._share)
        return folded


def _colour_relays(is_relay: Bools, a: Ints, b: Ints, capacity: Floats) -> Hashes:
    """Start from the nodes that each relay has links to, if they are terminals, and refine."""
    factors = hash_rows(capacity) | np.uint64(1)
    names = hash_rows(np.arange(len(is_relay))) * ~is_relay
    seen = np.zeros(len(is_relay), np.uint64)
    for near, far in ((a, b), (b, a)):
        np.add.at(seen, near, names[far] * factors)
    inner = np.flatnonzero(is_relay[a] & is_relay[b])
    colours = hash_rows(seen + names)
    return refine_colours(colours, a[inner], b[inner], factors[inner], len(colours))[is_relay]

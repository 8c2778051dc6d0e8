"""Splits groups of ranks into nodes. A node is one group's part of one island."""

from functools import cached_property

import numpy as np

from designer.graph.arrays import Content, Ints, distinct, numbered_by_first
from designer.graph.hashing import alike_rows, factors_for
from designer.model.cache import remember
from designer.solver.collectives.ranks import Groups
from designer.solver.collectives.routes.islands import IslandLayout


class Nodes:
    """Arrays are by node, and nodes are in rank order. No edit of the network changes them."""

    def __init__(self, layout: IslandLayout, groups: Groups) -> None:
        self._layout, self._groups = layout, groups
        self._gpus = gpus = layout.gpus[groups.ranks]
        island, place = layout.of_component.take(gpus), layout.place.take(gpus)
        node = numbered_by_first(groups.group * layout.count + island)
        order = np.argsort(node * (int(place.max(initial=0)) + 1) + place, kind="stable")
        self.sizes = np.bincount(node)
        self._starts, self._places = np.cumsum(self.sizes) - self.sizes, place[order]
        first = order[self._starts]
        self.island, self.group = island[first], groups.group[first]
        self.of_group = np.bincount(self.group)
        """The number of nodes in each group."""
        self.first = np.cumsum(self.of_group) - self.of_group
        """Each group's first node."""
        self.position: Ints = np.arange(len(self.group)) - self.first[self.group]
        self.peers: Ints = self.of_group[self.group]
        self.membership = np.zeros(len(first), np.int64)
        """Equal for nodes whose members have the same places in their islands."""
        if len(first) > 1:
            marks = factors_for(self._places)
            self.membership = alike_rows(np.add.reduceat(marks, self._starts))[0]

    def members(self, node: int) -> Ints:
        """Return the places of a node's GPUs in their island."""
        start = self._starts[node]
        return self._places[start : start + self.sizes[node]].astype(np.int64)

    @cached_property
    def gpu_parts(self) -> list[int]:
        """By index of `Fabric.parts`."""
        parts: list[int] = distinct(self._layout.part.take(self._gpus))[0].tolist()
        return parts

    @cached_property
    def next_is_apart(self) -> tuple[bool, bool]:
        """Whether a rank and the next, in one node, are in two domains, and in two true islands."""
        tiers, following = self._layout.tiers, self._groups.next
        units = (
            own.take(self._gpus) for own in (self._layout.of_component, tiers.domain, tiers.island)
        )
        node, domain, island = (own != own.take(following) for own in units)
        return bool((domain & ~node).any()), bool((island & ~node).any())


def find_nodes(layout: IslandLayout, groups: Groups) -> Nodes:
    key = Content(layout, groups.ranks, groups.sizes)
    return remember("nodes", key, lambda: Nodes(layout, groups), keep=2)

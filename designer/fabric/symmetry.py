"""Finds what is alike in a fabric, so that one member of a class can be solved for all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.fabric.arrays import Bools, Ints, numbered_by_first
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE

Hashes = NDArray[np.uint64]
Columns = Sequence[NDArray[Any]]


def hashed(*columns: NDArray[Any]) -> Hashes:
    """Return a 64-bit hash of each row of some integer, boolean or float columns."""
    hashes = np.full(len(columns[0]), 0x9E3779B97F4A7C15, np.uint64)
    for column in columns:
        hashes ^= column.view(np.uint64) if column.itemsize == 8 else column.astype(np.uint64)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(31)
            hashes *= np.uint64(factor)
    return hashes ^ (hashes >> np.uint64(29))


def refine(colours: Hashes, a: Ints, b: Ints, edge_colours: Hashes, rounds: int = 64) -> Hashes:
    """Split node colours until nodes of one colour see the same colours over the same edges.

    The hashes do not depend on how nodes are numbered, so two graphs can be compared by them.
    A difference spreads one hop a round, so one that is more than `rounds` away goes unseen.
    Cost: a pass over the edges and a sort of the nodes for each round.
    """
    factors, classes = edge_colours | np.uint64(1), _count_distinct(colours)
    for _ in range(rounds):
        seen = np.zeros(len(colours), np.uint64)
        np.add.at(seen, a, colours[b] * factors)
        np.add.at(seen, b, colours[a] * factors)
        colours = hashed(colours, seen)
        before, classes = classes, _count_distinct(colours)
        if classes in (before, len(colours)):
            break
    return colours


def _count_distinct(colours: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(colours)))) + min(1, len(colours))


@dataclass(frozen=True, eq=False)
class Classes:
    """A class number for each component and each link, counted from 0 in order of appearance."""

    component: Ints
    link: Ints


def equivalence_classes(
    fabric: Fabric, component_values: Columns = (), link_values: Columns = ()
) -> Classes:
    """Class components and links by part, state, capacity, any given values, and surroundings.

    Method: colour refinement. Members of different classes are certainly unlike. Members of one
    class are alike in every tree-shaped design, but only probably so in others: all links of an
    8 × 4 torus share a class.
    """
    components, links = fabric.components, fabric.links
    own = hashed(components.part, components.role, components.carries, *component_values)
    wires = hashed(links.type, links.count, links.capacity_GBps, links.failed, *link_values)
    colours = refine(own, links.a, links.b, wires)
    ends = colours[links.a] + colours[links.b]
    return Classes(_numbered(colours), _numbered(hashed(wires, ends)))


def _numbered(hashes: Hashes) -> Ints:
    return numbered_by_first(np.unique(hashes, return_inverse=True)[1])


@dataclass(frozen=True, eq=False)
class Subgraph:
    """One domain, island or design as a graph of its own."""

    components: Ints
    links: Ints
    a: Ints
    """Each link's first end, as an index of `components`."""
    b: Ints


class Subgraphs:
    """A fabric's domains or islands, with the copies among them found.

    Two pieces are copies if their components, in order, have the same values and the same links.
    """

    def __init__(
        self,
        fabric: Fabric,
        piece: Ints,
        counted: Bools,
        component_values: Columns,
        link_values: Columns,
    ) -> None:
        """Take each component's piece (or NONE), and the links that lie within pieces."""
        self._fabric, self._piece = fabric, piece
        members = np.flatnonzero(piece != NONE)
        self._members = members[np.argsort(piece[members], kind="stable")]
        sizes = np.bincount(piece[members])
        self._starts = np.concatenate([[0], np.cumsum(sizes)])
        self._place = np.zeros(fabric.size, np.int64)
        self._place[self._members] = np.arange(len(members)) - np.repeat(self._starts[:-1], sizes)
        self._links = np.flatnonzero(counted & (piece != NONE)[fabric.links.a])
        self.original: Ints = np.zeros(len(sizes), np.int64)
        """For each piece, the first of which it is a copy."""
        if len(sizes) > 1:
            keys = self._keys(component_values, link_values)
            _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
            self.original = first[inverse]

    def _keys(self, component_values: Columns, link_values: Columns) -> Hashes:
        members, links, place = self._members, self._links, self._place
        own = hashed(place[members], *(values[members] for values in component_values))
        keys: Hashes = np.add.reduceat(own, self._starts[:-1])
        a, b = self._fabric.links.a[links], self._fabric.links.b[links]
        ends = np.minimum(place[a], place[b]) << 32 | np.maximum(place[a], place[b])
        np.add.at(keys, self._piece[a], hashed(ends, *(values[links] for values in link_values)))
        return keys

    def counterparts(self) -> Ints:
        """Return, for each component, the one in its place in the original piece; else NONE."""
        members, found = self._members, np.full(self._fabric.size, NONE)
        starts = self._starts[self.original[self._piece[members]]]
        found[members] = members[starts + self._place[members]]
        return found

    def originals(self) -> Iterator[Subgraph]:
        """Yield each piece that is not a copy of an earlier one."""
        a, b = self._fabric.links.a, self._fabric.links.b
        is_original = self.original == np.arange(len(self.original))
        links = self._links[is_original[self._piece[a[self._links]]]]
        links = links[np.argsort(self._piece[a[links]], kind="stable")]
        bounds = np.searchsorted(self._piece[a[links]], np.arange(len(self._starts)))
        for piece in np.flatnonzero(is_original).tolist():
            own = links[bounds[piece] : bounds[piece + 1]]
            members = self._members[self._starts[piece] : self._starts[piece + 1]]
            yield Subgraph(members, own, self._place[a[own]], self._place[b[own]])

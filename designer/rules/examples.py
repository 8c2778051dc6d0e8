"""One piece of each shape, on which a rule judges the inside of every server and rack."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.fabric.bundles import Bundles
from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.subgraphs import Subgraphs
from designer.model.base import KINDS, Kind
from designer.model.cache import remember


@dataclass(frozen=True, eq=False)
class Examples:
    """The components of the first piece of each shape, and the inner edges between them."""

    pieces: Subgraphs
    components: Ints
    kind: Ints
    edges: Bundles
    """Their ends are rows of `components`, and their classes are the graph's."""

    @property
    def size(self) -> int:
        return len(self.components)

    def is_kind(self, kind: Kind) -> Bools:
        mask: Bools = self.kind == KINDS.index(kind)
        return mask

    def row_of(self, components: Ints) -> Ints:
        """Return the row that stands for each of any components."""
        rows = np.empty(len(self.pieces.piece), np.int32)
        rows[self.components] = np.arange(self.size)
        return rows.take(self.pieces.counterparts.take(components))

    def copies_of(self, marked: Bools) -> Ints:
        """Return all the components that the marked rows stand for."""
        if not marked.any():
            return np.empty(0, np.intp)
        is_original = np.zeros(len(self.pieces.piece), bool)
        is_original[self.components[marked]] = True
        return np.flatnonzero(is_original.take(self.pieces.counterparts))


def examples_of(fabric: Fabric) -> Examples:
    """Return the examples of a fabric. They stay the same while only its network changes."""
    pieces = fabric.pieces

    def take() -> Examples:
        own = pieces.examples
        edges = replace(fabric.graph.inner.take(own.edges), a=own.a, b=own.b)
        return Examples(pieces, own.nodes, fabric.components.kind[own.nodes], edges)

    return remember("example pieces", pieces, take)


def split_cables(fabric: Fabric) -> tuple[Bundles, Bundles]:
    """Return the links inside the examples, and all the links that those do not stand for.

    Both have the cable list's classes. Where there are circuits an edge is no link, so the
    examples stand for none.
    """
    inside = examples_of(fabric).edges
    if fabric.passes_through.any():
        return fabric.links.take(np.empty(0, np.intp)), fabric.links
    return inside, fabric.graph.outer


def sum_at_ends(table: Bundles, size: int, at_a: NDArray[Any], at_b: NDArray[Any]) -> Floats:
    """Add up at each component a value that is given for each end of each class of a table."""
    total = np.zeros(size)
    for ends, values in ((table.a, at_a), (table.b, at_b)):
        if values.any():
            np.add.at(total, ends, values.astype(float).take(table.like))
    return total


def unlinked(fabric: Fabric, components: Ints, links: Bundles) -> Ints:
    """Return those of some components at which none of some links ends."""
    for ends in (links.b, links.a):
        if len(components):
            is_linked = np.zeros(fabric.size, bool)
            is_linked[ends] = True
            components = components[~is_linked[components]]
    return components

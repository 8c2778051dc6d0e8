"""Finds what is alike in a fabric, so that one member of a class can be solved for all."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints
from designer.graph.hashing import Columns, alike_rows, hash_rows, refine_colours
from designer.model.base import NETWORKS


@dataclass(frozen=True, eq=False)
class Classes:
    """A class number for each component and each link, counted from 0 in order of appearance."""

    component: Ints
    link: Ints


def compute_links(fabric: Fabric) -> Ints:
    """Return the links that tell parts apart. Which management switch a node is on does not."""
    return np.flatnonzero(fabric.link_network == NETWORKS.index("compute"))


def equivalence_classes(
    fabric: Fabric, component_values: Columns = (), link_values: Columns = ()
) -> Classes:
    """Class components and links by part, state, capacity, any given values, and surroundings.

    Method: colour refinement. Members of different classes are certainly unlike. Members of one
    class are alike in every tree-shaped design, but only probably so in others: all links of an
    8 × 4 torus share a class.
    """
    components, links, graph = fabric.components, fabric.links, fabric.graph
    own = hash_rows(components.part, components.role, components.carries, *component_values)
    # A link at a patch panel has the capacity of the circuits that take it, which are edges too.
    capacity_GBps = graph.bytes_by_link(np.tile(graph.capacity_GBps[:, None], 2))[:, 0]
    wires = hash_rows(links.type, links.count, capacity_GBps, links.failed, *link_values)
    circuits = list(graph.circuits)
    seen = compute_links(fabric)
    a, b = np.append(links.a[seen], graph.a[circuits]), np.append(links.b[seen], graph.b[circuits])
    edges = np.append(wires[seen], hash_rows(graph.capacity_GBps[circuits]))
    colours = refine_colours(own, a, b, edges)
    ends = own[links.a] + own[links.b]
    ends[seen] = colours[links.a[seen]] + colours[links.b[seen]]
    return Classes(alike_rows(colours)[0], alike_rows(hash_rows(wires, ends))[0])

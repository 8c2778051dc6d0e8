"""The demand between leaves when every rank of a group sends to every rank in its other nodes."""

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.demands import ProductDemand
from designer.graph.matrices import summed_matrix
from designer.graph.sparse import csr_array
from designer.solver.collectives.routes.network import NetworkRouter


def rail_demand(
    network: NetworkRouter, ports: Ints, widths: Floats, group: Ints, weights: Floats, railed: bool
) -> ProductDemand:
    """Return the demand in which each two nodes of a group exchange the product of their weights.

    `ports` are by node and slice, and `widths` are the slices' shares. If it is `railed`, traffic
    stays in its slice; otherwise each slice sends to all those of its plane.
    """
    nodes, slices = ports.shape
    rail, rail_width = np.arange(slices), widths
    if not railed:
        # A plane's slices are consecutive, and the same for all nodes of a group.
        plane = network.plane[ports]
        rail = np.cumsum(np.diff(plane, axis=1, prepend=plane[:, :1]) != 0, axis=1)
        cells = np.arange(nodes)[:, None] * slices + rail
        rail_width = np.bincount(cells.ravel(), np.tile(widths, nodes))[cells]
    entries = (weights[:, None] * (widths / np.sqrt(rail_width))).ravel()
    leaves = network.leaf.take(ports.ravel())

    def by_rail_of(owner: Ints) -> csr_array:
        rows = (owner[:, None] * slices + rail).ravel()
        return summed_matrix((int(rows.max()) + 1, network.leaves), rows, leaves, entries)

    # A slice of one node is on one leaf, and what a leaf sends to itself takes no route anyway.
    return ProductDemand(by_rail_of(group), None if railed else by_rail_of(np.arange(nodes)))

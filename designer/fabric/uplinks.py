"""The network as its pieces see it: the ports of each, and the trunks between switches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.forwarding import ForwardingGraph
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.subgraphs import Subgraphs
from designer.model.cache import remember


@dataclass(frozen=True, eq=False)
class Uplinks:
    """The rows of `graph.outer` that carry. A *switch* here is any part but a GPU that is a piece
    by itself, a *trunk* joins two, and a *port* is the end of an edge in any other piece.
    """

    graph: ForwardingGraph
    pieces: Subgraphs
    is_switch: Bools
    """By component."""
    is_trunk: Bools
    """By row of `graph.outer`."""
    row: Ints
    """By port: its row of `graph.outer`."""
    near: Ints
    far: Ints

    @cached_property
    def piece(self) -> Ints:
        """By port."""
        return self.pieces.piece.take(self.near)

    @cached_property
    def capacity_GBps(self) -> Floats:
        outer = self.graph.outer
        return outer.classes.capacity_GBps.take(outer.like.take(self.row))

    @cached_property
    def passable_GBps(self) -> Floats:
        return self.graph.outer_passable_GBps.take(self.row)

    @cached_property
    def by_rates(self) -> Subgraphs:
        """The pieces, with shapes that also tell apart the rates of their ports."""
        if not len(self.row):
            return self.pieces
        return self.pieces.split_by_nodes(self.near, self.capacity_GBps, self.passable_GBps)

    def sum_at(self, nodes: Ints, values: Floats) -> Floats:
        """Add up a value of each port at some components, which are given in order."""
        is_wanted = np.zeros(len(self.is_switch), bool)
        is_wanted[nodes] = True
        own = is_wanted.take(self.near)
        sums = np.bincount(nodes.searchsorted(self.near[own]), values[own], len(nodes))
        return sums.astype(float, copy=False)


def find_uplinks(fabric: FabricTables, graph: ForwardingGraph, pieces: Subgraphs) -> Uplinks:
    """Sort the network's edges. Cost: a few passes over them."""

    def mark_switches() -> Bools:
        is_alone: Bools = np.diff(pieces.nodes.starts) == 1
        return is_alone.take(pieces.piece) & ~fabric.is_kind("gpu")

    is_switch, outer = remember("lone switches", pieces, mark_switches), graph.outer
    at_a, at_b = (outer.carries & ~is_switch.take(end) for end in (outer.a, outer.b))
    return Uplinks(
        graph=graph,
        pieces=pieces,
        is_switch=is_switch,
        is_trunk=outer.carries & ~(at_a | at_b),
        row=np.concatenate([np.flatnonzero(at_a), np.flatnonzero(at_b)]),
        near=np.concatenate([outer.a[at_a], outer.b[at_b]]),
        far=np.concatenate([outer.b[at_a], outer.a[at_b]]),
    )

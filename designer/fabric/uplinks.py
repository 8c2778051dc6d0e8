"""The network as its pieces see it: the ports of each, and the trunks between switches."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from designer.fabric.forwarding import ForwardingGraph
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Bools, Content, Floats, Ints, inverse_of
from designer.graph.hashing import alike_rows, factors_for, hash_rows
from designer.graph.subgraphs import Subgraph, Subgraphs
from designer.model.cache import remember


class Members(NamedTuple):
    """The pieces, numbered without the lone parts that no network reaches, such as memory."""

    piece: Ints
    of_component: Ints
    """NONE in other pieces."""
    is_switch: Bools
    """Is a single part, and no GPU."""


@dataclass(frozen=True, eq=False)
class Uplinks:
    """The rows of `graph.outer` that carry.

    A *trunk* joins two switches. A *port* is the end of an edge in any other member.
    """

    graph: ForwardingGraph
    pieces: Subgraphs
    members: Members
    a: Ints
    """By row of `graph.outer`: the member at one end."""
    b: Ints
    is_trunk: Bools
    row: Ints
    """By port: its row of `graph.outer`."""
    near: Ints
    """By port: its component."""
    member: Ints
    far_member: Ints

    @cached_property
    def place(self) -> Ints:
        """By port: its component's position in its piece."""
        return self.pieces.place.take(self.near).astype(np.intp)

    @cached_property
    def like(self) -> Ints:
        return self.graph.outer.like.take(self.row)

    @cached_property
    def capacity_GBps(self) -> Floats:
        return self.graph.classes.capacity_GBps.take(self.like)

    @cached_property
    def passable_GBps(self) -> Floats:
        if self.graph.outer_passable_GBps is self.graph.outer.capacity_GBps:
            return self.capacity_GBps
        return self.graph.outer_passable_GBps.take(self.row)

    @cached_property
    def _kinds(self) -> tuple[Ints, Ints]:
        """Each member's kind, by its shape and the rates of its ports; and the first of each."""
        marks = hash_rows(self.pieces.shape.take(self.members.piece))
        if len(self.row):
            rates = hash_rows(self.graph.classes.capacity_GBps).take(self.like)
            if self.passable_GBps is not self.capacity_GBps:
                rates = hash_rows(rates, self.passable_GBps)
            rates *= factors_for(self.place)
            np.add.at(marks, self.member, rates)
        return alike_rows(marks)

    @cached_property
    def examples(self) -> Subgraph:
        """The first member of each kind, as one graph."""
        return self.pieces.subgraph(self.members.piece[self._kinds[1]])

    def sum_at_examples(self, by_port: Floats) -> Floats:
        """Add up some values by node of `examples`."""
        is_first = np.zeros(len(self.members.piece), bool)
        is_first[self._kinds[1]] = True
        nodes, own = self.examples.nodes, np.flatnonzero(is_first.take(self.member))
        sums = np.bincount(nodes.searchsorted(self.near[own]), by_port[own], len(nodes))
        return sums.astype(float, copy=False)

    def copies_of(self, components: Ints) -> Ints:
        """Return all that stand in the place of some components of `examples`."""
        if not len(components):
            return components
        kind, is_listed = (
            np.full(len(self.pieces.shape), -1),
            np.zeros(len(self.pieces.piece), bool),
        )
        kind[self.members.piece], is_listed[components] = self._kinds[0], True
        return np.flatnonzero(is_listed.take(self.pieces.split_by(kind).counterparts))


def find_uplinks(fabric: FabricTables, graph: ForwardingGraph, pieces: Subgraphs) -> Uplinks:
    """Sort the network's edges. Cost: a few passes over them."""
    outer, like, examples = graph.outer, fabric.components.like, graph.examples
    is_cabled = np.zeros(len(fabric.components.example), bool)
    own = examples.tier == SCALE_OUT
    is_cabled[like[examples.a[own]]] = is_cabled[like[examples.b[own]]] = True
    key = Content(pieces, is_cabled)
    members = remember("members", key, lambda: _find_members(fabric, pieces, is_cabled))
    a, b = members.of_component.take(outer.a), members.of_component.take(outer.b)
    at_a, at_b = (outer.carries & ~members.is_switch.take(end) for end in (a, b))
    return Uplinks(
        graph=graph,
        pieces=pieces,
        members=members,
        a=a,
        b=b,
        is_trunk=outer.carries & ~(at_a | at_b),
        row=np.append(np.flatnonzero(at_a), np.flatnonzero(at_b)),
        near=np.append(outer.a[at_a], outer.b[at_b]),
        member=np.append(a[at_a], b[at_b]),
        far_member=np.append(b[at_a], a[at_b]),
    )


def _find_members(fabric: FabricTables, pieces: Subgraphs, is_cabled: Bools) -> Members:
    """`is_cabled` is by class of components."""
    first, is_lone = pieces.nodes.rows.take(pieces.nodes.starts[:-1]), pieces.nodes.sizes == 1
    is_lone &= ~fabric.is_kind("gpu").take(first)
    own = np.flatnonzero(~is_lone | is_cabled.take(fabric.components.like.take(first)))
    return Members(
        own, inverse_of(own, len(first)).astype(np.intp).take(pieces.piece), is_lone.take(own)
    )

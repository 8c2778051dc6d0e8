"""The Fabric: an expanded design, with the views of it that are derived when first needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from designer.fabric.forwarding import ForwardingGraph, derive_graph
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards, lay_boards
from designer.fabric.physical.cable_runs import CableRuns
from designer.fabric.physical.enclosures import Enclosures, find_enclosures
from designer.fabric.physical.floor import Floor, lay_floor
from designer.fabric.physical.laying import lay_runs
from designer.fabric.physical.samples import BoxContents, find_contents
from designer.fabric.physical.sockets import Sockets, find_sockets
from designer.fabric.ports import lanes_used
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import Tiers, find_pieces, find_tiers
from designer.fabric.uplinks import Uplinks, find_uplinks
from designer.graph.arrays import Content, Floats, Ints
from designer.graph.subgraphs import Subgraphs
from designer.model import defaults
from designer.model.cache import remember
from designer.model.design import Design

# These are the same whatever carries traffic.
_PHYSICAL_VIEWS = ("enclosures", "boards", "floor", "sockets", "runs")


class Tenants(NamedTuple):
    """Other jobs, which repeat one collective for as long as the job in question runs."""

    collective: str
    groups: Sequence[Ints]
    """The ranks of each."""


@dataclass(frozen=True, eq=False)
class Fabric(FabricTables):
    """An expanded design. Each view is derived from the tables, and from the views before it."""

    tenants: Tenants | None = None

    def with_tenants(self, tenants: Tenants) -> "Fabric":
        """Return the fabric with other jobs running on it. It shares every view."""
        shared = replace(self)
        vars(shared).update(vars(self), tenants=tenants)
        return shared

    def with_layout_of(self, design: Design) -> "Fabric":
        """Return the fabric of a design that differs only in layout. It shares every view."""
        moved = replace(self, design=design)
        vars(moved).update(vars(self), design=design)
        return moved

    def without_edges(self, edges: Ints) -> "Fabric":
        """Return the same hardware, with traffic kept off some edges of the forwarding graph."""
        carries = self.graph.carries.copy()
        carries[edges] = False
        graph = self.graph.with_values(carries=carries)
        other = replace(self)
        vars(other).update(
            {view: getattr(self, view) for view in _PHYSICAL_VIEWS},
            graph=graph,
            link_ids=self.link_ids,
        )
        return other

    @cached_property
    def graph(self) -> ForwardingGraph:
        """The edges that traffic takes."""
        return derive_graph(self)

    @cached_property
    def inner_key(self) -> Content:
        """The components and inner edges. It compares at no cost if only the network changed."""
        names = self.part_ids, self.link_type_ids
        return Content(self.graph.inner, *self.components.columns, self.passes_through, *names)

    @cached_property
    def pieces(self) -> Subgraphs:
        """What is left without the network, by shape. Its edges are rows of `graph.inner`."""
        return remember("pieces", self.inner_key, lambda: find_pieces(self, self.graph.inner))

    @cached_property
    def timed_pieces(self) -> Subgraphs:
        """The pieces, with shapes that also tell apart the delays of their edges.

        As a key they do not stand for the delays: where no shape splits, they are `pieces`.
        """
        pieces, ns = self.pieces, self.inner_latency_ns
        return remember("timed pieces", Content(pieces, ns), lambda: pieces.split_by_edges(ns))

    @cached_property
    def uplinks(self) -> Uplinks:
        """The network's edges, as ports of the pieces and trunks between switches."""
        return find_uplinks(self, self.graph, self.pieces)

    @cached_property
    def tiers(self) -> Tiers:
        """Domains, islands, hosts and connected groups."""
        return find_tiers(self, self.graph, self.pieces)

    @cached_property
    def enclosures(self) -> Enclosures:
        """The box that each component is in."""
        return find_enclosures(self)

    @cached_property
    def contents(self) -> BoxContents:
        """What is in each box, and which boxes are alike in that."""
        return find_contents(self, self.enclosures)

    @cached_property
    def boards(self) -> Boards:
        """Where components sit on their boards."""
        return lay_boards(self)

    @cached_property
    def floor(self) -> Floor:
        """The racks, and where each box sits in them."""
        inner = self.links if self.passes_through.any() else self.graph.inner
        return lay_floor(self, self.enclosures, inner)

    @cached_property
    def lanes_used(self) -> Ints:
        """The lanes taken from each pool of each component."""
        return lanes_used(self)

    @cached_property
    def sockets(self) -> Sockets:
        """The cages that each component's cables go in."""
        return find_sockets(self)

    @cached_property
    def runs(self) -> CableRuns:
        """Each link's length and medium."""
        return lay_runs(self, self.graph, self.enclosures, self.boards, self.floor, self.sockets)

    @cached_property
    def run_latency_ns(self) -> Floats:
        """The delay of each class of runs: its type's, its medium's and the time of flight."""
        hops = [defaults.stated_or(t.latency_ns, defaults.LINK_LATENCY_NS) for t in self.link_types]
        hop_ns: Floats = np.array(hops, float)[self.runs.examples.runs_as]
        return hop_ns + self.runs.classes.delay_ns

    @cached_property
    def link_latency_ns(self) -> Floats:
        """Each link's delay."""
        return self.run_latency_ns.take(self.runs.like)

    @cached_property
    def edge_latency_ns(self) -> Floats:
        """Each edge's delay. A circuit pays its link type's once, since only its ends signal."""
        if not self.passes_through.any():
            return self.link_latency_ns
        graph, run_ns = self.graph, self.runs.delay_ns
        total: Floats = self.link_latency_ns[graph.link]
        for edge, (links, components) in graph.circuits.items():
            total[edge] += run_ns[list(links)].sum() - run_ns[graph.link[edge]]
            total[edge] += self.through_ns[list(components[1:-1])].sum()
        return total

    @cached_property
    def inner_latency_ns(self) -> Floats:
        """The delay of each row of `graph.inner`."""
        inner = self.runs.sorting.inner
        if not len(inner.a):
            by_row = self.edge_latency_ns[~self.graph.is_outer]
            return remember("inner delays", Content(by_row), lambda: by_row)
        by_class = self.run_latency_ns[: len(inner.sizes)]
        return remember("inner delays", Content(inner, by_class), lambda: by_class.take(inner.like))

    @cached_property
    def outer_latency_ns(self) -> Floats:
        """The delay of each row of `graph.outer`."""
        sorting = self.runs.sorting
        if not len(sorting.inner.a):
            return self.edge_latency_ns[self.graph.is_outer]
        return self.run_latency_ns[sorting.outer_classes].take(sorting.outer.like)

    def edge_id(self, edge: int) -> str:
        """Return the name of the link that limits an edge."""
        return self.link_name(int(self.graph.link[edge]))

    def box_id(self, box: int) -> str:
        """Return the id of the part or block instance that a box is; the design's is empty."""
        enclosures = self.enclosures
        if enclosures.component[box] != NONE:
            return self.component_id(int(enclosures.component[box]))
        return self.instance_id(int(enclosures.instance[box]))

    def rack_id(self, rack: int) -> str:
        """Return a rack's name. A frame goes by its instance's, which for the design is empty."""
        floor = self.floor
        if floor.frame[rack] != NONE:
            return self.instance_id(int(floor.frame[rack]))
        return f"{floor.groups[floor.group[rack]].id}[{floor.number[rack]}]"

    @cached_property
    def graph_key(self) -> Content:
        """Equal for two fabrics only if their names, kinds, links and capacities are."""
        components, links, graph = self.components, self.links, self.graph
        names: list[Any] = [
            (scope, [(c.id, c.count, c.block) for c in block.components])
            for scope, block in self.design.scopes()
        ]
        names += [
            (p.target, p.add_components) for b in self.blocks for p in b.patches if p.add_components
        ]
        names += [(spec.__dict__.get("id"), spec.type) for spec in self.netlist.specs.links]
        names += [(circuit, graph.count[edge]) for edge, circuit in graph.circuits.items()]
        flags = components.kind, components.carries, components.forwards, graph.passes_through
        edges = graph.like, graph.classes.carries
        return Content(names, components.slot, *flags, *links.columns, links.row, *edges)


def largest_group_alone(fabric: Fabric) -> Fabric:
    """Return the fabric with only its largest connected group of GPUs carrying traffic."""
    group, links = fabric.tiers.group, fabric.links
    kept = (group == np.bincount(group[fabric.gpus]).argmax()) | fabric.graph.passes_through
    components = replace(fabric.components, carries=fabric.components.carries & kept)
    at_ends = kept[links.a], kept[links.b]
    alone = links.with_values(*at_ends, carries=links.carries & at_ends[0] & at_ends[1])
    group_alone = replace(fabric, components=components, links=alone)
    vars(group_alone).update({view: getattr(fabric, view) for view in _PHYSICAL_VIEWS})
    return group_alone

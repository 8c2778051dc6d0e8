"""Lays the cable runs: sorts the links into classes, and gives each its length and build."""

from typing import NamedTuple

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.forwarding import Circuit, ForwardingGraph
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards
from designer.fabric.physical.cable_runs import CableRuns, RunClasses
from designer.fabric.physical.channels import LinkEnds
from designer.fabric.physical.choosing import Ladders, MediaChooser, find_ladders
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.floor import Floor
from designer.fabric.physical.leads import find_leads
from designer.fabric.physical.link_kinds import along_circuits, lanes_between_parts, link_kinds
from designer.fabric.physical.sockets import Sockets
from designer.fabric.physical.sorting import SortedLinks, Sorting, set_apart
from designer.fabric.physical.ways import find_ways
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Bools, Content, Floats, Ints, distinct, joint_labels
from designer.model.cache import remember

_NO_LINKS = SortedLinks(*np.empty((5, 0), np.intp))
_NO_OUTER = _NO_LINKS, np.empty((2, 0), np.int32), np.empty(0, np.int32)


def lay_runs(
    fabric: FabricTables,
    graph: ForwardingGraph,
    enclosures: Enclosures,
    boards: Boards,
    floor: Floor,
    sockets: Sockets,
) -> CableRuns:
    """Give each link its length and medium. With neither stated nor placed, it adds nothing.

    Method: links are sorted into classes by the way between their ends, and classes into kinds,
    whose specs Python works out once each. A kind on `auto` has a ladder of media, on which each
    link takes the cheapest rung that reaches. Classes split where that or the modules differ.
    Cost: linear in the links; in those of the network, while the others stay as they were.
    """
    layer = _Layer(fabric, enclosures, boards, floor, sockets)
    if not graph.passes_through.any():
        sorting, between = layer.sort(graph.inner, graph.outer, graph.is_outer, graph.outer_edges)
        plan = layer.plan(sorting, between, [])
        if not plan.ladders.shares_cages[plan.kind[: len(sorting.inner.sizes)]].any():
            return layer.runs(sorting, plan)
    # Inner links cannot be taken apart from the rest. With circuits, each is a class of its own.
    rows, circuits = np.arange(len(fabric.links.a)), list(graph.circuits.values())
    labels = [rows] if circuits else []
    sorting, between = layer.sort(
        fabric.links.take(rows[:0]), fabric.links, rows >= 0, rows, *labels
    )
    return layer.runs(sorting, layer.plan(sorting, between, circuits))


class _Plan(NamedTuple):
    """Each class's length, and its kind, which has a ladder."""

    ladders: Ladders
    kind: Ints
    length_m: Floats
    signal_m: Floats
    is_default: Bools
    is_typed: Bools


class _Layer:
    def __init__(
        self,
        fabric: FabricTables,
        enclosures: Enclosures,
        boards: Boards,
        floor: Floor,
        sockets: Sockets,
    ) -> None:
        self._fabric, self._sockets = fabric, sockets
        self._leads = find_leads(fabric, enclosures, boards)
        self._ways = find_ways(fabric, enclosures, boards, floor, self._leads)

    def sort(
        self, inner: Bundles, outer: Bundles, is_outer: Bools, outer_rows: Ints, *labels: Ints
    ) -> tuple[Sorting, Ints]:
        """Sort the links by their ways, and return each class's `lanes_between_parts` too."""

        def sort_outer() -> tuple[SortedLinks, Ints, Ints]:
            holders = np.stack([self._sockets.holder.take(end) for end in (outer.a, outer.b)])
            lanes = lanes_between_parts(outer, holders, self._sockets)
            like = joint_labels(*labels, self._by_way(outer, outer_rows), lanes)
            own = SortedLinks.of(outer, like)
            return own, holders, lanes[own.example]

        inner_links, (outer_links, holders, lanes) = _NO_LINKS, _NO_OUTER
        if len(inner.a):
            key = self._ways, inner
            inner_links = remember(
                "inner runs",
                key,
                lambda: SortedLinks.of(inner, self._by_way(inner, ~is_outer)).narrowed(),
            )
        if len(outer.a):
            rows = Content(self._ways, self._sockets, *outer.columns, *labels)
            outer_links, holders, lanes = remember("outer runs", rows, sort_outer)
        between = np.concatenate([np.zeros(len(inner_links.sizes), np.int32), lanes])
        return Sorting(inner_links, outer_links, is_outer, outer_rows, holders), between

    def _by_way(self, links: Bundles, rows: Ints | Bools) -> Ints:
        """Label some links, which are these rows of the design's, by class and way."""
        fabric, way = self._fabric, self._ways.of_links(self._fabric, rows)
        # A way tells the declaration, and most often that tells the class.
        declared = fabric.netlist.links.declared[fabric.links.row[fabric.links.example]]
        is_variant = np.ones(len(declared), bool)
        is_variant[np.unique(declared, return_index=True)[1]] = False
        if not is_variant[: len(links.classes.count)].any():
            return way
        variants = np.flatnonzero(is_variant.take(links.like))
        return set_apart(way, variants, links.like[variants])

    def plan(self, sorting: Sorting, between: Ints, circuits: list[Circuit]) -> _Plan:
        fabric, links = self._fabric, self._fabric.links.take(sorting.example)
        way = self._ways.of_links(fabric, sorting.example)
        span = self._ways.span[(links.tier == SCALE_OUT).astype(np.intp), way]
        kinds, kind = link_kinds(fabric, links, span, between, self._sockets, circuits)
        ladders = find_ladders(fabric, kinds)
        specs = fabric.netlist.specs.links
        typed_m = np.array([spec.length_m for spec in specs], float)[links.spec]
        meanwhile_m = np.array([spec.default_length_m for spec in specs], float)[links.spec]
        meanwhile_m = np.where(np.isnan(meanwhile_m), ladders.default_m[kind], meanwhile_m)
        is_typed = ~np.isnan(typed_m)
        length_m = np.where(is_typed, typed_m, self._ways.routed_m[way])
        is_default = np.isnan(length_m)
        length_m = np.where(is_default, meanwhile_m, length_m)
        signal_m = along_circuits(length_m, circuits)
        return _Plan(ladders, kind, length_m, signal_m, is_default, is_typed)

    def runs(self, planned: Sorting, plan: _Plan) -> CableRuns:
        """Return the runs, which are those of the last design if only other specs changed."""
        fabric = self._fabric
        # The ports that cables take go by the wiring as it is written.
        wiring = [(own.wiring, own.links, own.patches) for own in fabric.blocks]
        families = [own.family for own in fabric.link_types]
        sorted_as = planned.inner, planned.outer, planned.is_outer, *fabric.links.classes.columns
        key = Content(*sorted_as, self._leads, *plan, wiring, families)
        return remember("runs", key, lambda: self._runs(planned, plan))

    def _runs(self, planned: Sorting, plan: _Plan) -> CableRuns:
        chooser = MediaChooser(
            self._fabric, self._sockets, planned, plan.ladders, plan.kind, plan.signal_m
        )
        sorting, former, builds, build, modules, (end, odd) = chooser.choose()
        overfull = distinct(np.where(end, sorting.outer.b[odd], sorting.outer.a[odd]))[0]
        links, length_m = self._fabric.links.take(sorting.example), plan.length_m[former]
        media = {b.medium_id: b.medium for b in builds if b.medium_id and b.medium}
        numbers = {medium_id: number for number, medium_id in enumerate(media)}
        medium = np.array([numbers.get(b.medium_id or "", NONE) for b in builds], np.int32)[build]
        fixed_ns, ns_per_m = np.array([(b.fixed_ns, b.ns_per_m) for b in builds]).reshape(-1, 2).T
        classes = RunClasses(
            links=links,
            medium=medium,
            length_m=length_m,
            signal_m=plan.signal_m[former],
            length_is_default=plan.is_default[former],
            length_is_typed=plan.is_typed[former],
            delay_ns=fixed_ns[build] + ns_per_m[build] * length_m,
            builds=builds,
            build=build,
            modules=modules,
            routes=LinkEnds((links.a, links.b), self._leads),
        )
        return CableRuns(tuple(media), tuple(media.values()), classes, sorting, overfull)

"""Lays the cable runs: sorts the links into classes, and gives each its length and build."""

from itertools import starmap
from typing import NamedTuple

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.forwarding import Circuit, ForwardingGraph
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards
from designer.fabric.physical.builds import REACH_TOLERANCE, Build, Demand, build_of
from designer.fabric.physical.cable_runs import CableRuns, RunClasses
from designer.fabric.physical.channels import (
    LinkEnds,
)
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.floor import Floor
from designer.fabric.physical.leads import find_leads
from designer.fabric.physical.link_kinds import along_circuits, lanes_between_parts, link_kinds
from designer.fabric.physical.media_choice import (
    AUTO_LENGTH_M,
    auto_media,
    handover_lengths_m,
    ladder,
)
from designer.fabric.physical.seating import count_modules, overfull_ends
from designer.fabric.physical.sockets import Sockets
from designer.fabric.physical.sorting import SortedLinks, Sorting
from designer.fabric.physical.ways import find_ways
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import (
    Bools,
    Content,
    Floats,
    Ints,
    distinct,
    greatest_by,
    joint_labels,
    place_among_like,
)
from designer.model.cache import remember
from designer.model.wiring import AUTO_MEDIUM

_MAX_REPACKINGS = 12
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
        if not plan.shares_cages[: len(sorting.inner.sizes)].any():
            return layer.runs(sorting, plan)
    # The same for all links as for the network's. Along circuits, each is a class of its own.
    rows, circuits = np.arange(len(fabric.links.a)), list(graph.circuits.values())
    labels = [rows] if circuits else []
    sorting, between = layer.sort(
        fabric.links.take(rows[:0]), fabric.links, rows >= 0, rows, *labels
    )
    return layer.runs(sorting, layer.plan(sorting, between, circuits))


class _Plan(NamedTuple):
    """Each class's length, and the builds among which it chooses."""

    ladders: list[list[Build]]
    handovers_m: list[list[float]]
    kind: Ints
    length_m: Floats
    signal_m: Floats
    is_default: Bools
    is_typed: Bools

    @property
    def shares_cages(self) -> Bools:
        most = [max(max(own.links_per_module) for own in rungs) for rungs in self.ladders]
        return np.array(most, int)[self.kind] > 1

    @property
    def can_climb(self) -> Bools:
        return np.array([len(rungs) > 1 for rungs in self.ladders], bool)[self.kind]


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
            own = self._by_way(outer, is_outer, lanes, *labels)
            return own, holders, lanes[own.example]

        inner_links, (outer_links, holders, lanes) = _NO_LINKS, _NO_OUTER
        if len(inner.a):
            key = self._ways, inner
            inner_links = remember("inner runs", key, lambda: self._by_way(inner, ~is_outer))
        if len(outer.a):
            rows = Content(self._ways, self._sockets, *outer.columns, *labels)
            outer_links, holders, lanes = remember("outer runs", rows, sort_outer)
        between = np.concatenate([np.zeros(len(inner_links.sizes), np.int32), lanes])
        return Sorting(inner_links, outer_links, is_outer, outer_rows, holders), between

    def _by_way(self, links: Bundles, rows: Bools, *labels: Ints) -> SortedLinks:
        """Sort some links, which are the marked rows, by class, way and any other labels."""
        fabric = self._fabric
        # A way tells the declaration, which leaves few classes to tell apart.
        declared = fabric.netlist.links.declared[fabric.links.row[fabric.links.example]]
        variant = place_among_like(declared).astype(np.int32).take(links.like)
        return SortedLinks.of(links, self._ways.of_links(fabric, rows), variant, *labels)

    def plan(self, sorting: Sorting, between: Ints, circuits: list[Circuit]) -> _Plan:
        fabric, links = self._fabric, self._fabric.links.take(sorting.example)
        way = self._ways.of_links(fabric, sorting.example)
        span = self._ways.span[(links.tier == SCALE_OUT).astype(np.intp), way]
        kinds, kind = link_kinds(fabric, links, span, between, self._sockets, circuits)
        ladders, handovers_m, default_m = _ladders(fabric, kinds)
        specs = fabric.netlist.specs.links
        typed_m = np.array([spec.length_m for spec in specs], float)[links.spec]
        meanwhile_m = np.array([spec.default_length_m for spec in specs], float)[links.spec]
        meanwhile_m = np.where(np.isnan(meanwhile_m), np.array(default_m, float)[kind], meanwhile_m)
        is_typed = ~np.isnan(typed_m)
        length_m = np.where(is_typed, typed_m, self._ways.routed_m[way])
        is_default = np.isnan(length_m)
        length_m = np.where(is_default, meanwhile_m, length_m)
        signal_m = along_circuits(length_m, circuits)
        return _Plan(ladders, handovers_m, kind, length_m, signal_m, is_default, is_typed)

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
        sorting, former, builds, build, modules, overfull = self._choose(planned, plan)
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

    def _choose(
        self, planned: Sorting, plan: _Plan
    ) -> tuple[Sorting, Ints, tuple[Build, ...], Ints, Floats, Ints]:
        """Return the final classes, each one's planned class, the builds in use, each class's
        build and modules, and the overfull components.

        Two media cannot share a cage. So where half-used cages leave a part short of them, its odd
        link on the shorter medium is taken to be as long as the odd one on the longer.
        """
        fabric, sockets, outer = self._fabric, self._sockets, planned.outer
        every, first = (
            [build for rungs in plan.ladders for build in rungs],
            len(planned.inner.sizes),
        )
        classes, needed_m = fabric.links.take(planned.example[first:]), None
        for _ in range(_MAX_REPACKINGS):
            rung, raised = _rungs(plan.handovers_m, plan.kind, plan.signal_m), []
            if needed_m is not None or self._may_lengthen(classes, plan.signal_m[first:]):
                needed_m = plan.signal_m[first:].take(outer.like) if needed_m is None else needed_m
                needed_m = self._longest_in_cage(outer, classes, needed_m)
                longer = np.flatnonzero(needed_m > plan.signal_m[first:].take(outer.like))
                like = first + outer.like[longer]
                steps = _rungs(plan.handovers_m, plan.kind[like], needed_m[longer]) - rung[like]
                if steps.any():
                    raised.append(np.zeros(len(outer.a), np.int32))
                    raised[0][longer] = steps
            sorting, former = planned.split(*raised)
            rung = rung[former]
            if raised:
                rung[first:] += raised[0][sorting.outer.example]
            used, build = distinct(rung)
            builds = tuple(every[number] for number in used.tolist())
            sorting, before, modules = count_modules(fabric, sockets, builds, build, sorting)
            former, build = former[before], build[before]
            end, odd = overfull_ends(fabric, sockets, builds, build, modules, sorting)
            parts, like = np.where(end, outer.b[odd], outer.a[odd]), outer.like[odd]
            if not len(odd):
                break
            needed_m = plan.signal_m[first:].take(outer.like) if needed_m is None else needed_m
            group = joint_labels(sockets.holder[parts], classes.runs_as[like], classes.lanes[like])
            longest_m = greatest_by(group, needed_m[odd], len(odd))[group]
            reach_m = np.array([own.reach_m for own in builds])[
                build[first + sorting.outer.like[odd]]
            ]
            can_climb = plan.can_climb[first + like]
            short = np.flatnonzero(can_climb & (reach_m * REACH_TOLERANCE < longest_m))
            if not len(short):
                break
            short = short[np.argsort(-needed_m[odd[short]], kind="stable")]
            chosen = short[np.unique(group[short], return_index=True)[1]]
            np.maximum.at(needed_m, odd[chosen], longest_m[chosen])
        return sorting, former, builds, build, modules, np.unique(parts)

    def _sharing_ends(self, classes: Bundles) -> list[Bools]:
        """Mark, for each end, the network classes whose parts there share a cage with others."""
        shares = np.array([own.parts_per_cage > 1 for own in self._sockets.kinds], bool)
        is_network = classes.tier == SCALE_OUT
        return [shares[self._sockets.kind[end]] & is_network for end in (classes.a, classes.b)]

    def _may_lengthen(self, classes: Bundles, length_m: Floats) -> bool:
        """Say whether links of several lengths end in cages that parts share."""
        if not len(length_m):
            return False
        shared_m = length_m[np.logical_or(*self._sharing_ends(classes))]
        return bool((shared_m != shared_m[:1]).any())

    def _longest_in_cage(self, links: SortedLinks, classes: Bundles, length_m: Floats) -> Floats:
        """Return the length that each link's module must reach, where parts share one."""
        longest_m = length_m.copy()
        for parts, shares in zip((links.a, links.b), self._sharing_ends(classes), strict=True):
            if shares.any():
                rows = np.flatnonzero(shares.take(links.like))
                holder, in_cage_m = (
                    self._sockets.holder.take(parts[rows]),
                    np.zeros(self._fabric.size),
                )
                np.maximum.at(in_cage_m, holder, length_m[rows])
                longest_m[rows] = np.maximum(longest_m[rows], in_cage_m.take(holder))
        return longest_m


def _ladders(
    fabric: FabricTables, kinds: list[tuple[str | None, Demand]]
) -> tuple[list[list[Build]], list[list[float]], list[float]]:
    """Return the builds that each kind may take, where they give way, and its default length."""
    design = fabric.design
    any_auto = any(medium_id == AUTO_MEDIUM for medium_id, _ in kinds)
    choices = auto_media(design, fabric.catalog) if any_auto else {}
    named = {name: fabric.catalog.medium(name) for name, _ in kinds if name and name != AUTO_MEDIUM}
    listed = [design.economics.prices.get(name) for name in choices]

    def climb(medium_id: str | None, demand: Demand) -> tuple[list[Build], list[float], float]:
        if medium_id != AUTO_MEDIUM:
            build = build_of(demand, medium_id, named.get(medium_id or ""))
            return [build], [], build.default_length_m
        rungs = ladder(design, demand, choices)
        default_m = min(AUTO_LENGTH_M[demand.span], rungs[-1].reach_m)
        return rungs, handover_lengths_m(design, rungs), default_m

    key = Content(kinds, choices, named, listed, design.site.auto_media)
    found = remember("ladders", key, lambda: list(starmap(climb, kinds)), keep=4)
    return [own[0] for own in found], [own[1] for own in found], [own[2] for own in found]


def _rungs(handovers_m: list[list[float]], kind: Ints, length_m: Floats) -> Ints:
    """Return each link's index among all ladders' builds, given where their rungs give way."""
    heights = np.array([len(own) + 1 for own in handovers_m], np.int64)
    chosen: Ints = (np.cumsum(heights) - heights)[kind]
    if heights.max(initial=0) > 1:
        rows = np.flatnonzero((heights > 1)[kind])
        own_kind, own_m, climbed = kind[rows], length_m[rows], np.zeros(len(rows), np.int64)
        for step in range(heights.max() - 1):
            limit_m = [own[step] if step < len(own) else np.inf for own in handovers_m]
            climbed += own_m > (np.array(limit_m) * REACH_TOLERANCE)[own_kind]
        chosen[rows] += climbed
    return chosen

"""The physical run of each link: its length, its medium and the modules at its ends."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.floor import Floor
from designer.fabric.physical.lengths import Span, routed_m, spans
from designer.fabric.physical.media_choice import (
    AUTO_LENGTH_M,
    Build,
    Demand,
    auto_media,
    build_of,
    ladder,
)
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Floats, Ints, distinct
from designer.model.parts import Medium
from designer.model.wiring import AUTO_MEDIUM

# Rounding must not put a cable of exactly its rated length out of reach.
REACH_TOLERANCE = 1 + 1e-9


@dataclass(frozen=True, eq=False)
class CableRuns:
    """One row for each link."""

    medium_ids: tuple[str, ...]
    media: tuple[Medium, ...]
    medium: Ints
    """Index of `media`, or NONE."""
    length_m: Floats
    """The one typed, else the routed one, else a default."""
    length_is_default: Bools
    length_is_typed: Bools
    delay_ns: Floats
    """The medium's own latency, its retimers' and the time of flight."""
    builds: tuple[Build, ...]
    build: Ints
    """Index of `builds`."""
    modules: Floats
    """A row for each end: the modules or plugs bought for the bundle. Links that share one each
    take their part of it, and of its empty ports."""

    def read_spec(self, read: Callable[[Build], float]) -> Floats:
        """Return a spec of each link's build."""
        return np.array([read(build) for build in self.builds], float)[self.build]

    @cached_property
    def reach_m(self) -> Floats:
        return self.read_spec(lambda build: build.reach_m)

    @cached_property
    def margin_dB(self) -> Floats:
        """The loss budget less the loss of one stretch between retimers; inf with no budget."""
        table = np.array([margin_line(build) for build in self.builds], float).reshape(-1, 2)
        margin: Floats = table[:, 0][self.build] - table[:, 1][self.build] * self.length_m
        return margin


def margin_line(build: Build) -> tuple[float, float]:
    """Return the margin at no length, and what each metre of the whole link takes from it."""
    channel, demand = build.channel, build.demand
    if demand.loss_dB is not None:
        return build.budget_dB - demand.loss_dB, 0.0
    return channel.budget_dB - channel.fixed_dB, channel.dB_per_m / (demand.retimers + 1)


def lay_runs(
    fabric: FabricTables, enclosures: Enclosures, boards: Boards, floor: Floor
) -> CableRuns:
    """Give each link its length and medium. With neither stated nor placed, it adds nothing.

    Method: links are sorted into kinds, whose specs Python works out once each. A kind on `auto`
    has a ladder of media, on which each link takes the first rung that reaches.
    Cost: linear in the links.
    """
    links = fabric.links
    kinds, kind = _kinds(fabric, spans(fabric, enclosures))
    ladders, default_m = _ladders(fabric, kinds)
    specs = fabric.netlist.specs.links
    typed_m = np.array([spec.length_m for spec in specs], float)[links.spec]
    meanwhile_m = np.array([spec.default_length_m for spec in specs], float)[links.spec]
    meanwhile_m = np.where(np.isnan(meanwhile_m), np.array(default_m, float)[kind], meanwhile_m)
    is_typed = ~np.isnan(typed_m)
    length_m = np.where(is_typed, typed_m, routed_m(fabric, enclosures, boards, floor))
    is_default = np.isnan(length_m)
    length_m = np.where(is_default, meanwhile_m, length_m)
    every = [build for rungs in ladders for build in rungs]
    used, build = distinct(_rungs(ladders, kind, length_m))
    builds = tuple(every[number] for number in used.tolist())
    media = {b.medium_id: b.medium for b in builds if b.medium_id and b.medium}
    numbers = {medium_id: number for number, medium_id in enumerate(media)}
    medium = np.array([numbers.get(b.medium_id or "", NONE) for b in builds], np.int32)[build]
    fixed_ns, ns_per_m = np.array([(b.fixed_ns, b.ns_per_m) for b in builds]).reshape(-1, 2).T
    return CableRuns(
        medium_ids=tuple(media),
        media=tuple(media.values()),
        medium=medium,
        length_m=length_m,
        length_is_default=is_default,
        length_is_typed=is_typed,
        delay_ns=fixed_ns[build] + ns_per_m[build] * length_m,
        builds=builds,
        build=build,
        modules=_modules(fabric, builds, build),
    )


def _kinds(fabric: FabricTables, span: Ints) -> tuple[list[tuple[str | None, Demand]], Ints]:
    """Return each distinct medium and demand, and each link's index among them."""
    links, specs = fabric.links, fabric.netlist.specs.links
    seen: dict[object, int] = {}
    said = [
        seen.setdefault((s.medium, s.retimers, s.connectors, s.loss_dB), len(seen)) for s in specs
    ]
    cages = sorted({part.cage_lanes or 0 for part in fabric.parts})
    cage = np.array([cages.index(part.cage_lanes or 0) for part in fabric.parts], np.int32)
    cage = cage[fabric.components.part]
    kind: Ints = np.array(said, np.int64)[links.spec]
    for column in (links.runs_as, links.lanes, span, cage[links.a], cage[links.b]):
        if kind.max(initial=0) > len(kind) + 4096:
            kind = distinct(kind)[1]
        kind = kind * (int(column.max(initial=0)) + 1) + column
    keys, kind = distinct(kind)
    sample = np.empty(len(keys), np.int64)
    sample[kind] = np.arange(len(kind))
    kinds = []
    for link in sample.tolist():
        spec = specs[links.spec[link]]
        demand = Demand(
            link_type=fabric.link_types[links.runs_as[link]],
            lanes=int(links.lanes[link]),
            span=Span(span[link]),
            cage_lanes=(cages[cage[links.a[link]]], cages[cage[links.b[link]]]),
            retimers=spec.retimers or 0,
            connectors=spec.connectors or 0,
            loss_dB=spec.loss_dB,
        )
        kinds.append((spec.medium, demand))
    return kinds, kind


def _ladders(
    fabric: FabricTables, kinds: list[tuple[str | None, Demand]]
) -> tuple[list[list[Build]], list[float]]:
    """Return the builds that each kind may take, and its default length."""
    any_auto = any(medium_id == AUTO_MEDIUM for medium_id, _ in kinds)
    choices = auto_media(fabric.design, fabric.catalog) if any_auto else {}
    ladders, default_m = [], []
    for medium_id, demand in kinds:
        if medium_id == AUTO_MEDIUM:
            rungs = ladder(fabric.design, demand, choices)
            default_m.append(min(AUTO_LENGTH_M[demand.span], rungs[-1].reach_m))
        else:
            medium = fabric.catalog.medium(medium_id) if medium_id else None
            rungs = [build_of(demand, medium_id, medium)]
            default_m.append(rungs[0].default_length_m)
        ladders.append(rungs)
    return ladders, default_m


def _rungs(ladders: list[list[Build]], kind: Ints, length_m: Floats) -> Ints:
    """Return each link's index among all ladders' builds: the first that reaches, else the last."""
    heights = np.array([len(rungs) for rungs in ladders], np.int64)
    chosen: Ints = (np.cumsum(heights) - heights)[kind]
    if heights.max(initial=0) > 1:
        rows = np.flatnonzero((heights > 1)[kind])
        own_kind, own_m, climbed = kind[rows], length_m[rows], np.zeros(len(rows), np.int64)
        for step in range(heights.max() - 1):
            reach_m = [r[step].reach_m if step < len(r) - 1 else np.inf for r in ladders]
            climbed += own_m > (np.array(reach_m) * REACH_TOLERANCE)[own_kind]
        chosen[rows] += climbed
    return chosen


def _modules(fabric: FabricTables, builds: tuple[Build, ...], build: Ints) -> Floats:
    """Count whole modules at each part, by medium and rate, and share them among its links."""
    links = fabric.links
    modules = np.tile(links.count.astype(float), (2, 1))
    sorts: dict[tuple[str | None, float, int], int] = {}
    sort = np.array(
        [
            [
                sorts.setdefault((b.medium_id, b.demand.Gbps, n), len(sorts)) if n > 1 else NONE
                for n in b.links_per_module
            ]
            for b in builds
        ],
        np.int32,
    ).reshape(-1, 2)
    if sorts:
        rows = [np.flatnonzero((sort[:, end] != NONE)[build]) for end in (0, 1)]
        parts = np.concatenate([links.a[rows[0]], links.b[rows[1]]]).astype(np.int64)
        own_sort = np.concatenate([sort[build[rows[end]], end] for end in (0, 1)])
        keys, group = distinct(parts * len(sorts) + own_sort)
        cables = np.bincount(group, links.count[np.concatenate(rows)])
        per_module = np.array([n for _, _, n in sorts])[keys % len(sorts)]
        share = (np.ceil(cables / per_module) / cables)[group]
        modules[0, rows[0]] *= share[: len(rows[0])]
        modules[1, rows[1]] *= share[len(rows[0]) :]
    return modules

"""Finds every single failure, in classes of like ones, and ranks them by their impact."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import numpy as np

from designer.editing.patches import LANE_SUFFIX
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.networks import mark_arrays
from designer.fabric.symmetry import compute_links, equivalence_classes
from designer.graph.arrays import Ints, rows_by_label
from designer.graph.hashing import Hashes, hash_marked, hash_rows
from designer.model.base import KINDS, Kind
from designer.model.progress import progress_step, report_progress
from designer.solver.failures.impact import FailureAnalyzer, FailureImpact, State
from designer.solver.failures.racks import FEED_SUFFIX, mark_fragile, spare_feed_w
from designer.solver.failures.side_networks import side_duties
from designer.solver.limits import MAX_STUDIED_MESH_GPUS, check_meshes

FailureKind = Kind | Literal["cable", "lane", "block", "rack", "feed"]
# For each of some sets of parts, a number that is equal for two sets that are alike.
_Signatures = Callable[[list[Ints]], Iterable[int]]

# A class is trusted when this many of its members, spread over it, prove alike.
_WITNESSES = 6
_SIGNED_AT_ONCE = 100


@dataclass(frozen=True)
class FailureCandidate:
    """One failure, standing for `alike` of them, itself included."""

    id: str
    """As `solve --fail` takes it."""
    kind: FailureKind
    what: str
    """The part, link type, block or group of racks."""
    alike: int

    @property
    def is_of_one(self) -> bool:
        """Say whether it is one part, cable or lane, as a budget or a single point must be."""
        return self.kind not in ("block", "rack", "feed")


def part_failure(fabric: Fabric, component: int, alike: int) -> FailureCandidate:
    components = fabric.components
    kind = KINDS[components.kind[component]]
    part = fabric.part_ids[components.part[component]]
    return FailureCandidate(fabric.component_id(component), kind, part, alike)


def single_failures(fabric: Fabric, with_blocks: bool = True) -> list[FailureCandidate]:
    """Return one failure of each class of parts, cables, lanes, blocks, racks and feeds.

    Method: colour refinement proposes classes, but it cannot tell the long way round a torus from
    the short. So members are also singled out, by a colour of their own, and refined again. If a
    few give the same colours, the class stands; if not, every member is tried and it is split.
    """
    links, components = fabric.links, fabric.components
    classes = equivalence_classes(fabric)
    part_duty, link_duty = side_duties(fabric)
    part_class = hash_rows(classes.component, part_duty)
    seen = compute_links(fabric)
    graph = (
        hash_rows(classes.component),
        links.a[seen],
        links.b[seen],
        hash_rows(classes.link[seen]),
    )

    def signatures(marks: list[Ints]) -> Iterator[int]:
        for signature in hash_marked(*graph, marks):
            report_progress("finding like failures")
            yield signature

    found = []
    linked = np.bincount(np.concatenate([links.a, links.b]), minlength=fabric.size) > 0
    parts = np.flatnonzero(~components.failed & (linked | fabric.is_kind("gpu")))
    for rows in _classes(parts, part_class[parts], lambda part: np.array([part]), signatures):
        found.append(part_failure(fabric, rows[0], len(rows)))
    working = np.flatnonzero(~links.failed)

    def ends(link: int) -> Ints:
        return np.array([] if fabric.link_network[link] else [links.a[link], links.b[link]], int)

    for rows in _classes(working, hash_rows(classes.link, link_duty)[working], ends, signatures):
        cable = fabric.cable_ids(rows[0])[0]
        what = fabric.link_type_ids[links.type[rows[0]]]
        found.append(FailureCandidate(cable, "cable", what, int(links.count[rows].sum())))
        if links.lanes[rows[0]] > 1:
            lanes = int((links.count[rows] * links.lanes[rows]).sum())
            found.append(FailureCandidate(cable + LANE_SUFFIX, "lane", what, lanes))
    if with_blocks:
        instances, contents = _instance_contents(fabric, part_class)

        def inside(instance: int) -> Ints:
            return fabric.find_components(fabric.instance_id(instance))

        for rows in _classes(instances, contents, inside, signatures):
            what = fabric.instance_scope(rows[0]) or ""
            found.append(FailureCandidate(fabric.instance_id(rows[0]), "block", what, len(rows)))
        found += rack_failures(fabric, part_class, signatures)
    return found


def _sizes(sets: list[Ints]) -> Iterable[int]:
    return map(len, sets)


def rack_failures(
    fabric: Fabric, component_class: Ints | Hashes, signatures: _Signatures = _sizes
) -> list[FailureCandidate]:
    """Return one rack, and one feed, of each class. `signatures` can split like ones."""
    floor, working = fabric.floor, ~fabric.components.failed
    rack_of = np.where(working, floor.box_rack[fabric.enclosures.box], NONE)
    contents = np.zeros(floor.size + 1, np.uint64)
    matters = (fabric.component_network == 0) | fabric.is_kind("switch") | mark_arrays(fabric)
    np.add.at(contents, rack_of, hash_rows(component_class) * matters)
    # A design that is one rack has nothing left without it.
    racks = np.flatnonzero(np.isin(np.arange(floor.size), rack_of) & (floor.frame != 0))
    if not len(racks):
        return []
    found, feeds = [], {}
    is_assumed, is_fragile = np.isinf(spare_feed_w(fabric)), mark_fragile(fabric)
    rack_of[fabric.component_network != 0] = NONE
    alike = hash_rows(contents[racks], floor.group[racks])
    for rows in _classes(racks, alike, lambda rack: np.flatnonzero(rack_of == rack), signatures):
        frame, group = floor.frame[rows[0]], floor.group[rows[0]]
        what = floor.groups[group].id if frame == NONE else fabric.instance_scope(frame) or ""
        found.append(FailureCandidate(fabric.rack_id(rows[0]), "rack", what, len(rows)))
        if len(fragile := rows[is_fragile[rows]]):
            feeds[f"{what}, whose other feeds cannot carry it", len(found)] = fragile
    feeds["redundant", 0] = racks[~is_fragile[racks] & ~is_assumed[racks]]
    feeds["not stated, so taken as redundant", 0] = racks[is_assumed[racks]]
    return found + [
        FailureCandidate(fabric.rack_id(rows[0]) + FEED_SUFFIX, "feed", what, len(rows))
        for (what, _), rows in feeds.items()
        if len(rows)
    ]


def _classes(
    rows: Ints, proposed: Ints | Hashes, parts_of: Callable[[int], Ints], signatures: _Signatures
) -> Iterator[Ints]:
    """Split each proposed class by the signatures of its members' parts, if a few differ."""

    def sign(members: list[int]) -> list[int]:
        starts = range(0, len(members), _SIGNED_AT_ONCE)
        runs = (members[start : start + _SIGNED_AT_ONCE] for start in starts)
        return [own for run in runs for own in signatures(list(map(parts_of, run)))]

    groups = _group_by(rows, proposed)
    witnesses = list(map(_witnesses, groups))
    signed = iter(sign([member for own in witnesses for member in own]))
    for members, own in zip(groups, witnesses, strict=True):
        if len(set(islice(signed, len(own)))) <= 1:
            yield members
        else:
            yield from _group_by(members, np.array(sign(members.tolist()), np.uint64))


def _witnesses(members: Ints) -> list[int]:
    """The first two neighbours and a spread catch both local and far differences."""
    spread = np.linspace(0, len(members) - 1, _WITNESSES - 2).astype(int)
    return sorted({*members[:3].tolist(), *members[spread].tolist()}) if len(members) > 1 else []


def _group_by(rows: Ints, labels: Ints | Hashes) -> list[Ints]:
    values, numbers = np.unique(labels, return_inverse=True)
    groups = [rows[own] for own in rows_by_label(numbers, len(values))]
    return sorted(groups, key=lambda group: int(group[0]))


def _instance_contents(fabric: Fabric, component_class: Hashes) -> tuple[Ints, Ints]:
    """Return the instances, racks apart, that hold a working part, and a class for each."""
    instances = fabric.netlist.instances
    working = ~fabric.components.failed
    totals = np.zeros(len(instances.parent), np.uint64)
    holder, own = fabric.components.instance[working], hash_rows(component_class[working])
    while len(holder):
        np.add.at(totals, holder, own)
        holder, own = instances.parent[holder[holder > 0]], own[holder > 0]
    rows = np.flatnonzero(totals[1:]) + 1
    rows = rows[~fabric.enclosures.is_frame[rows]]
    return rows, np.unique(hash_rows(totals[rows], instances.scope[rows]), return_inverse=True)[1]


@dataclass(frozen=True)
class Failure(FailureCandidate):
    """A failure that has been tried."""

    single_point: bool
    """One part or cable whose loss strands GPUs that still work."""
    impact: FailureImpact = field(metadata={"key": "harm"})

    @property
    def harm(self) -> FailureImpact:
        """The impact, by its key in the JSON."""
        return self.impact


@dataclass(frozen=True)
class Ranking:
    """All single failures, worst first."""

    healthy: State
    failures: tuple[Failure, ...]

    @property
    def worst(self) -> Failure | None:
        """The worst failure of one part, cable or lane."""
        return next((failure for failure in self.failures if failure.is_of_one), None)


def rank_failures(fabric: Fabric, for_budget: bool = False) -> Ranking:
    """Fail one member of each class of part, cable, lane, block, rack and feed; solve what is left.

    `for_budget` leaves out what the budget is not judged on: blocks, racks, feeds, collectives
    and side networks.
    Cost: one expansion, bisection and all-reduce for each class; a fat tree has a few dozen.
    """
    check_meshes(fabric.design, MAX_STUDIED_MESH_GPUS, "a ranking of failures")
    candidates = single_failures(fabric, with_blocks=not for_budget)
    return rank_candidates(fabric, candidates, in_full=not for_budget)


def rank_candidates(
    fabric: Fabric, candidates: Sequence[FailureCandidate], in_full: bool
) -> Ranking:
    """Try each failure, and order them by loss, GPUs lost, all-reduce lost, then side networks."""
    analyzer = FailureAnalyzer(fabric, with_collectives=in_full, with_side_networks=in_full)
    failures = []
    for done, candidate in enumerate(candidates):
        with progress_step("failing one thing at a time", done / len(candidates)):
            impact = analyzer.measure([candidate.id])
        single_point = impact.gpus_stranded > 0 and candidate.is_of_one
        failures.append(Failure(**vars(candidate), single_point=single_point, impact=impact))
    failures.sort(key=_severity, reverse=True)
    return Ranking(analyzer.healthy, tuple(failures))


def _severity(failure: Failure) -> tuple[float, ...]:
    impact, sides = failure.impact, failure.impact.networks.values()
    cut_off = max((own.nodes_cut_off for own in sides), default=0)
    slowed = max((own.bandwidth_loss for own in sides), default=0)
    return impact.loss, impact.gpus_lost, impact.all_reduce_loss or 0, cut_off, slowed

"""Every single failure of a fabric, in classes whose members have the same impact."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from designer.editing.patches import LANE_SUFFIX
from designer.fabric.fabric import Fabric
from designer.fabric.symmetry import equivalence_classes
from designer.graph.arrays import Ints
from designer.graph.hashing import hash_rows, refine_colours
from designer.model.base import KINDS, Kind
from designer.model.progress import report_progress

FailureKind = Kind | Literal["cable", "lane", "block"]

# A class is trusted when this many of its members, spread over it, prove alike.
_WITNESSES = 6


@dataclass(frozen=True)
class FailureCandidate:
    """One failure, standing for `alike` of them, itself included."""

    id: str
    """As `solve --fail` takes it."""
    kind: FailureKind
    what: str
    """The part, link type or block."""
    alike: int


def part_failure(fabric: Fabric, component: int, alike: int) -> FailureCandidate:
    components = fabric.components
    kind = KINDS[components.kind[component]]
    part = fabric.part_ids[components.part[component]]
    return FailureCandidate(fabric.component_id(component), kind, part, alike)


def single_failures(fabric: Fabric, with_blocks: bool = True) -> list[FailureCandidate]:
    """Return one failure of each class of parts, cables, lanes and block instances.

    Method: colour refinement proposes classes, but it cannot tell the long way round a torus from
    the short. So members are also singled out, by a colour of their own, and refined again. If a
    few give the same colours, the class stands; if not, every member is tried and it is split.
    """
    links, components = fabric.links, fabric.components
    classes = equivalence_classes(fabric)
    wires = hash_rows(classes.link)

    def signature(marked: Ints) -> int:
        report_progress("finding like failures")
        mark = np.zeros(fabric.size, bool)
        mark[marked] = True
        return int(
            refine_colours(hash_rows(classes.component, mark), links.a, links.b, wires).sum()
        )

    found = []
    linked = np.bincount(np.concatenate([links.a, links.b]), minlength=fabric.size) > 0
    parts = np.flatnonzero(~components.failed & (linked | fabric.is_kind("gpu")))
    for rows in _classes(parts, classes.component[parts], lambda c: signature(np.array([c]))):
        found.append(part_failure(fabric, rows[0], len(rows)))
    working = np.flatnonzero(~links.failed)
    ends = np.stack([links.a, links.b], axis=1)
    for rows in _classes(working, classes.link[working], lambda link: signature(ends[link])):
        cable = fabric.cable_ids(rows[0])[0]
        what = fabric.link_type_ids[links.type[rows[0]]]
        found.append(FailureCandidate(cable, "cable", what, int(links.count[rows].sum())))
        if links.lanes[rows[0]] > 1:
            lanes = int((links.count[rows] * links.lanes[rows]).sum())
            found.append(FailureCandidate(cable + LANE_SUFFIX, "lane", what, lanes))
    if with_blocks:
        instances, contents = _instance_contents(fabric, classes.component)

        def inside(instance: int) -> Ints:
            return fabric.find_components(fabric.instance_id(instance))

        for rows in _classes(instances, contents, lambda instance: signature(inside(instance))):
            what = fabric.instance_scope(rows[0]) or ""
            found.append(FailureCandidate(fabric.instance_id(rows[0]), "block", what, len(rows)))
    return found


def _classes(rows: Ints, proposed: Ints, signature: Callable[[int], int]) -> Iterator[Ints]:
    for members in _group_by(rows, proposed):
        # The first two neighbours and a spread catch both local and far differences.
        spread = np.linspace(0, len(members) - 1, _WITNESSES - 2).astype(int)
        witnesses = np.union1d(members[:3], members[spread]).tolist()
        if len(members) == 1 or len(set(map(signature, witnesses))) == 1:
            yield members
        else:
            signatures = np.array([signature(member) for member in members.tolist()], np.uint64)
            yield from _group_by(members, np.unique(signatures, return_inverse=True)[1])


def _group_by(rows: Ints, labels: Ints) -> list[Ints]:
    order = np.argsort(labels, kind="stable")
    groups = np.split(rows[order], np.flatnonzero(np.diff(labels[order])) + 1) if len(rows) else []
    return sorted(groups, key=lambda group: int(group[0]))


def _instance_contents(fabric: Fabric, component_class: Ints) -> tuple[Ints, Ints]:
    """Return the block instances that hold a working part, and a class for what each holds."""
    instances = fabric.netlist.instances
    working = ~fabric.components.failed
    totals = np.zeros(len(instances.parent), np.uint64)
    holder, own = fabric.components.instance[working], hash_rows(component_class[working])
    while len(holder):
        np.add.at(totals, holder, own)
        holder, own = instances.parent[holder[holder > 0]], own[holder > 0]
    rows = np.flatnonzero(totals[1:]) + 1
    return rows, np.unique(hash_rows(totals[rows], instances.scope[rows]), return_inverse=True)[1]

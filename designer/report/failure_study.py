"""Studies as many failures as a design's size allows. The clock has no say in it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from designer.fabric.arrays import Ints
from designer.fabric.fabric import Fabric
from designer.fabric.symmetry import Classes, equivalence_classes
from designer.model.base import KINDS
from designer.model.progress import progress_step
from designer.solver.bisection import bisection_GBps
from designer.solver.failures.impact import FailureAnalyzer
from designer.solver.failures.ranking import Failure, Ranking, rank_failures
from designer.solver.failures.reliability import Operations, Reliability, solve_reliability

Depth = Literal["full", "parts", "examples"]

# Work is counted in links solved: each class of failure solves the design once.
MAX_WORK_IN_FULL = 300_000
MAX_CLASSES_OF_PART = 16
_LINKS_OF_OVERHEAD = 2_000
_MAX_EXAMPLES = 8


@dataclass(frozen=True)
class FailureStudy:
    """What was found, and how much was tried."""

    depth: Depth
    """Every failure; or one of each class of part; or one each of a few parts."""
    ranking: Ranking
    reliability: Reliability
    """From the failure rates alone: no random faults are solved."""


def study_failures(fabric: Fabric) -> FailureStudy:
    """Rank single failures to the depth that the size allows, and add up the failure rates."""
    classes, parts = equivalence_classes(fabric), _best_linked_first(fabric)
    reliability = solve_reliability(fabric, Operations().model_copy(update={"samples": 0}))
    if _is_quick(fabric, classes):
        return FailureStudy("full", rank_failures(fabric), reliability)
    alike = _one_of_each(parts, classes.component)
    if len(alike) <= MAX_CLASSES_OF_PART:
        return FailureStudy("parts", _ranked(fabric, alike), reliability)
    declared = list(_one_of_each(parts, fabric.components.spec))[:_MAX_EXAMPLES]
    return FailureStudy("examples", _ranked(fabric, dict.fromkeys(declared, 1)), reliability)


def _is_quick(fabric: Fabric, classes: Classes) -> bool:
    """Say whether there are few classes, of a design whose bisection needs no long search."""
    count = len(np.unique(classes.component)) + len(np.unique(classes.link))
    if count * (len(fabric.links.a) + _LINKS_OF_OVERHEAD) > MAX_WORK_IN_FULL:
        return False
    return all(np.isclose(cut, floor) for cut, floor in bisection_GBps(fabric, steps=0).values())


def _best_linked_first(fabric: Fabric) -> Ints:
    links = fabric.links
    GBps = np.bincount(np.r_[links.a, links.b], np.tile(links.capacity_GBps, 2), fabric.size)
    order = np.argsort(-GBps, kind="stable")
    return order[(fabric.components.carries & ((GBps > 0) | fabric.is_kind("gpu")))[order]]


def _one_of_each(parts: Ints, group: Ints) -> dict[int, int]:
    """Return the first part of each group, in order, with the size of its group."""
    _, firsts, sizes = np.unique(group[parts], return_index=True, return_counts=True)
    return {int(parts[firsts[n]]): int(sizes[n]) for n in np.argsort(firsts)}


def _ranked(fabric: Fabric, alike_by_part: dict[int, int]) -> Ranking:
    components, damage, failures = (
        fabric.components,
        FailureAnalyzer(fabric, with_collectives=False),
        [],
    )
    for done, (row, alike) in enumerate(alike_by_part.items()):
        name, kind = fabric.component_id(row), KINDS[components.kind[row]]
        with progress_step("failing one thing at a time", done / len(alike_by_part)):
            harm = damage.of([name])
        part = fabric.part_ids[components.part[row]]
        failures.append(Failure(name, kind, part, alike, harm.gpus_stranded > 0, harm))
    failures.sort(key=lambda failure: (-failure.harm.loss, -failure.harm.gpus_lost))
    return Ranking(damage.healthy, tuple(failures))

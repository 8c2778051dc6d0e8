"""Studies as many failures as a design's size allows. The clock has no say in it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.symmetry import equivalence_classes
from designer.model.base import KINDS
from designer.model.progress import progress_step
from designer.solver.failures.harm import Damage
from designer.solver.failures.ranking import Failure, Ranking, rank_failures
from designer.solver.failures.reliability import Operations, Reliability, solve_reliability

Depth = Literal["full", "parts", "examples"]

# Work is counted in links solved: each class of failure solves the design once.
_LINKS_OF_OVERHEAD = 2_000
MOST_WORK_IN_FULL = 300_000
MOST_WORK_FOR_PARTS = 4_000_000
_MOST_CLASSES = 300
_MOST_EXAMPLES = 8
_MOST_LINKS_TO_SAMPLE = 3_000


@dataclass(frozen=True)
class FailureStudy:
    """What was found, and how much was tried."""

    depth: Depth
    """Every failure; or all but blocks and collectives; or one of each of a few parts."""
    ranking: Ranking
    reliability: Reliability
    is_sampled: bool
    """Enough random faults were solved for their means to be shown."""


def study_failures(fabric: Fabric) -> FailureStudy:
    """Rank single failures to the depth that the size allows, and add up the failure rates."""
    depth = _depth(fabric)
    ranking = _examples(fabric) if depth == "examples" else rank_failures(fabric, depth == "parts")
    is_sampled = depth == "full" and len(fabric.links.a) <= _MOST_LINKS_TO_SAMPLE
    operations = Operations() if is_sampled else Operations(samples=1)
    return FailureStudy(depth, ranking, solve_reliability(fabric, operations), is_sampled)


def _depth(fabric: Fabric) -> Depth:
    alike = equivalence_classes(fabric)
    classes = len(np.unique(alike.component)) + len(np.unique(alike.link))
    work = classes * (len(fabric.links.a) + _LINKS_OF_OVERHEAD)
    if work <= MOST_WORK_IN_FULL:
        return "full"
    return "parts" if work <= MOST_WORK_FOR_PARTS and classes <= _MOST_CLASSES else "examples"


def _examples(fabric: Fabric) -> Ranking:
    """Fail the best-linked part of each declaration, for those that carry the most."""
    components, links = fabric.components, fabric.links
    GBps = sum(np.bincount(end, links.capacity_GBps, fabric.size) for end in (links.a, links.b))
    order = np.argsort(-np.asarray(GBps), kind="stable")
    order = order[components.carries[order]]
    firsts = order[np.sort(np.unique(components.spec[order], return_index=True)[1])]
    damage, failures = Damage(fabric, with_collectives=False), []
    for done, row in enumerate(firsts[:_MOST_EXAMPLES].tolist()):
        name, kind = fabric.component_id(row), KINDS[components.kind[row]]
        with progress_step("failing one thing at a time", done / _MOST_EXAMPLES):
            harm = damage.of([name])
        part = fabric.part_ids[components.part[row]]
        failures.append(Failure(name, kind, part, 1, harm.gpus_stranded > 0, harm))
    failures.sort(key=lambda failure: -failure.harm.loss)
    return Ranking(damage.healthy, tuple(failures))

"""Ranks every single failure by its impact."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from designer.fabric.fabric import Fabric
from designer.model.progress import progress_step
from designer.solver.failures.candidates import FailureCandidate, single_failures
from designer.solver.failures.impact import FailureAnalyzer, FailureImpact, State
from designer.solver.limits import MAX_STUDIED_MESH_GPUS, check_meshes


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
        return next((failure for failure in self.failures if failure.kind != "block"), None)


def rank_failures(fabric: Fabric, for_budget: bool = False) -> Ranking:
    """Fail one member of each class of parts, cables, lanes and blocks, and solve what is left.

    `for_budget` leaves out what the budget is not judged on: blocks and collectives.
    Cost: one expansion, bisection and all-reduce for each class; a fat tree has a few dozen.
    """
    check_meshes(fabric.design, MAX_STUDIED_MESH_GPUS, "a ranking of failures")
    candidates = single_failures(fabric, with_blocks=not for_budget)
    return rank_candidates(fabric, candidates, with_collectives=not for_budget)


def rank_candidates(
    fabric: Fabric, candidates: Sequence[FailureCandidate], with_collectives: bool
) -> Ranking:
    """Try each failure, and order them by loss, then GPUs lost, then all-reduce lost."""
    analyzer = FailureAnalyzer(fabric, with_collectives)
    failures = []
    for done, candidate in enumerate(candidates):
        with progress_step("failing one thing at a time", done / len(candidates)):
            impact = analyzer.measure([candidate.id])
        single_point = impact.gpus_stranded > 0 and candidate.kind != "block"
        failures.append(Failure(**vars(candidate), single_point=single_point, impact=impact))
    failures.sort(key=_severity, reverse=True)
    return Ranking(analyzer.healthy, tuple(failures))


def _severity(failure: Failure) -> tuple[float, ...]:
    return failure.impact.loss, failure.impact.gpus_lost, failure.impact.all_reduce_loss or 0

"""Ranks every single failure by the harm that it does."""

from dataclasses import dataclass

from designer.fabric.fabric import Fabric
from designer.model.progress import progress_step
from designer.solver.failures.candidates import FailureKind, single_failures
from designer.solver.failures.impact import FailureAnalyzer, FailureImpact, State
from designer.solver.limits import MAX_STUDIED_MESH_GPUS, check_meshes


@dataclass(frozen=True)
class Failure:
    """One failure, standing for `alike` of them, itself included."""

    id: str
    """As `solve --fail` takes it."""
    kind: FailureKind
    what: str
    alike: int
    single_point: bool
    """One part or cable whose loss strands GPUs that still work."""
    harm: FailureImpact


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
    damage, failures = FailureAnalyzer(fabric, with_collectives=not for_budget), []
    candidates = single_failures(fabric, with_blocks=not for_budget)
    for done, candidate in enumerate(candidates):
        with progress_step("failing one thing at a time", done / len(candidates)):
            harm = damage.of([candidate.id])
        single_point = harm.gpus_stranded > 0 and candidate.kind != "block"
        failures.append(
            Failure(
                candidate.id, candidate.kind, candidate.what, candidate.alike, single_point, harm
            )
        )
    failures.sort(key=lambda f: (-f.harm.loss, -f.harm.gpus_lost, -(f.harm.all_reduce_loss or 0)))
    return Ranking(damage.healthy, tuple(failures))

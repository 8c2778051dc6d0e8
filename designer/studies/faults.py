"""The whole failure study of a design."""

from designer.fabric.expand import expand
from designer.model.design import Design
from designer.solver.failures.ranking import Ranking, rank_failures
from designer.solver.failures.reliability import Operations, Reliability, solve_reliability


def study_faults(
    design: Design, operations: Operations | None = None
) -> tuple[Ranking, Reliability]:
    """Rank every single failure, and estimate what failure rates cost."""
    fabric = expand(design)
    return rank_failures(fabric), solve_reliability(fabric, operations or Operations())

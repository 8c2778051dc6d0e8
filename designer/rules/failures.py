"""The budget on the worst single failure."""

from collections.abc import Iterator

from designer.editing.patches import LANE_SUFFIX
from designer.fabric.fabric import Fabric
from designer.model.units import percent_text
from designer.rules.registry import Issue, rule
from designer.solver.failures.ranking import Failure
from designer.solver.solution import Solution


@rule("budget-single-failure", "error")
def single_failure_budget(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """One failed part, cable or lane takes more than `max_single_failure_loss`."""
    limit = fabric.design.budgets.max_single_failure_loss
    worst: Failure | None = solution.extras["worst_failure"]
    if limit is not None and worst is not None and worst.impact.loss > limit:
        message = (
            f"If {worst.id} fails, {percent_text(worst.impact.loss)} of the {worst.impact.loss_of} "
            f"is lost, and the budget is at most {percent_text(limit)}."
        )
        fix = "Spread its links over more parts, or change max_single_failure_loss."
        where = (worst.id.removesuffix(LANE_SUFFIX),)
        yield Issue(where, message, fix, ("budgets", "max_single_failure_loss"))

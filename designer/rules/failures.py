"""The budget on the worst single failure."""

from collections.abc import Iterator

from designer.editing.patches import LANE_SUFFIX
from designer.fabric.fabric import Fabric
from designer.model.units import percent_text
from designer.rules.registry import Issue, rule
from designer.solver.failures.ranking import Failure, rank_failures
from designer.solver.failures.wording import loss_text
from designer.solver.solution import Solution

# The ranking takes many solves, and most edits leave the graph as it was.
_last: dict[tuple[bytes, bytes, int], Failure | None] = {}


@rule("budget-single-failure", "error")
def single_failure_budget(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """One failed part, cable or lane takes more than `max_single_failure_loss`."""
    limit = fabric.design.budgets.max_single_failure_loss
    if limit is None:
        return
    key = fabric.graph_key, fabric.links.lanes.tobytes(), fabric.design.effort.bisection_steps
    if key not in _last:
        worst = rank_failures(fabric, for_budget=True).worst
        _last.clear()
        _last[key] = worst
    worst = _last[key]
    if worst is not None and worst.harm.loss > limit:
        message = (
            f"If {worst.id} fails, {percent_text(worst.harm.loss)} of the {loss_text(worst.harm)} "
            f"is lost, and the budget is at most {percent_text(limit)}."
        )
        fix = "Spread its links over more parts, or change max_single_failure_loss."
        where = (worst.id.removesuffix(LANE_SUFFIX),)
        yield Issue(where, message, fix, ("budgets", "max_single_failure_loss"))

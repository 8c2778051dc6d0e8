"""Rules about patch panels and circuit switches."""

from collections.abc import Iterator

from designer.fabric.fabric import Fabric
from designer.model.edits import difference
from designer.model.units import listed
from designer.rules.registry import Issue, rule
from designer.solver.solution import Solution


@rule("failure-in-circuits", "warning")
def failure_in_circuits(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A block on circuit switches has a failure, and new circuits can swap it out or bypass it."""
    if not fabric.passes_through.any():
        return
    from designer.editing.circuits import swap_failed

    design, swaps = swap_failed(fabric)
    if swaps:
        where = [swap.failed for swap in swaps]
        message = f"Circuits lead to failures in {listed(where, 3)}."
        fix = f"Set new circuits, as `reconfigure` does: {listed(list(map(str, swaps)), 3)}."
        yield Issue(where, message, fix, edit=difference(fabric.design, design, "Set new circuits"))


@rule("spare-part", "info")
def spare_part(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """Something stands by as a spare. It adds to power and cost, and to no other metric."""
    if targets := tuple(own.target for own in fabric.design.patches if own.spare and not own.fail):
        message = f"Standing by, and counted only in power and cost: {listed(targets, 3)}."
        yield Issue(targets, message, "`reconfigure` swaps a failed block for a sound spare.")

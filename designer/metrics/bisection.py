"""Bisection bandwidth: the best cut found, and the lower bound that is proved under it."""

from collections.abc import Sequence

from designer.fabric.fabric import Fabric
from designer.fabric.tables import Ids
from designer.metrics.metric import Budget, Metric, Reading
from designer.model import quantities
from designer.solver.bisection import Bisection, Cut

_AGGREGATE = "The two-way aggregate is what vendors quote: all GPU ports, both directions added."


def _read_cut(cut: Cut, explanation: Sequence[str] = ()) -> Reading:
    if cut.GBps is None:
        return Reading(None, cut.estimated, note="Needs two GPUs")
    lower_bound = quantities.bandwidth(cut.lower_GBps, cut.estimated)
    proof = "proved exact" if cut.exact else f"at least {lower_bound}"
    note = f"One way, {cut.tier}, {proof}" if cut.GBps else "Some GPUs have no path between them"
    return Reading(
        cut.GBps,
        cut.estimated,
        note=note,
        explanation=explanation,
        proved=cut.lower_GBps or 0.0,
        gpus=len(cut.side or ()) or 1,
    )


def _read(bisection: Bisection) -> Reading:
    cuts = (bisection, *bisection.tiers.values())
    sentences = [sentence for cut in cuts for sentence in cut.explanation]
    return _read_cut(bisection, [*sentences, _AGGREGATE])


def _cut_links(fabric: Fabric, bisection: Bisection, tier: str | None) -> Sequence[str]:
    cut = next((cut for name, cut in bisection.tiers.items() if name == tier), bisection)
    return Ids(fabric.link_id, cut.cut_links)


BISECTION = Metric(
    "bisection_GBps",
    "Bisection",
    quantities.bandwidth,
    "bisection",
    _read,
    higher_is_better=True,
    parts=lambda bisection: {tier: _read_cut(cut) for tier, cut in bisection.tiers.items()},
    path="bisection.tiers.{}.GBps",
    budget=Budget(
        "min_bisection_GBps",
        "budget-bisection",
        fix=lambda bisection, excess: "Add links across the cut",
        where=_cut_links,
        unproved_fix="Raise effort.bisection_steps, add links across the cut",
    ),
    overlay="cut",
    icon="bisection",
    adds_up=True,
    bases=("gpu", "megawatt", "dollar"),
    contests=("dollar",),
    uncertainty=(
        "From the proved lower bound to the best cut. Where a link's rate is an estimate, "
        f"±{quantities.bandwidth.error:.0%} more is assumed."
    ),
    order=20,
)
LOWER_BOUND = Metric(
    "bisection_lower_GBps",
    "Lower bound on bisection",
    quantities.bandwidth,
    "bisection",
    lambda bisection: Reading(bisection.lower_GBps, bisection.estimated),
    higher_is_better=True,
    is_headline=False,
    is_compared=False,
    bases=(),
    order=21,
)

"""Bisection bandwidth, with its proved lower bound, and the worst latency between two GPUs."""

from collections.abc import Sequence

from designer.fabric.fabric import Fabric
from designer.fabric.tables import Ids
from designer.metrics.metric import NEEDS_A_PAIR, Budget, Metric, Reading
from designer.model import quantities
from designer.model.units import counted
from designer.solver.bisection import Bisection, Cut
from designer.solver.latency.paths import WorstPath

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


def _read_bisection(bisection: Bisection) -> Reading:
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
    _read_bisection,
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


def _read_path(path: WorstPath) -> Reading:
    note = NEEDS_A_PAIR
    if path.worst_ns is not None:
        software = quantities.latency(path.software_ns, estimated=True)
        note = f"Idle hardware, {counted(path.hops or 0, 'hop')} · in software {software}"
    return Reading(path.worst_ns, path.estimated, note=note, explanation=path.explanation)


LATENCY = Metric(
    "latency_ns",
    "Worst-case latency",
    quantities.latency,
    "latency",
    _read_path,
    parts=lambda latency: {tier: _read_path(path) for tier, path in latency.tiers.items()},
    path="latency.tiers.{}.worst_ns",
    budget=Budget(
        "max_latency_ns",
        "budget-latency",
        fix=lambda latency, excess: "Take a hop or some cable out of this path",
        where=lambda fabric, latency, tier: latency.tiers.get(tier, latency).path or (),
    ),
    overlay="path",
    icon="latency",
    order=30,
)

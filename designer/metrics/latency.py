"""The latency between the two GPUs that are furthest apart."""

from designer.metrics.metric import NEEDS_A_PAIR, Budget, Metric, Reading
from designer.model import quantities
from designer.model.units import counted
from designer.solver.latency.paths import WorstPath


def _read(path: WorstPath) -> Reading:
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
    _read,
    parts=lambda latency: {tier: _read(path) for tier, path in latency.tiers.items()},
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

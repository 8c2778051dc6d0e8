"""Figures with the range that each may lie in, and where that range comes from."""

from dataclasses import dataclass

import numpy as np

from designer.model.parts import Part
from designer.report.subject import Subject

# How far an estimate may be out. These are assumptions, and not measured errors.
_RATE, _LATENCY, _POWER, _PRICE = 0.10, 0.25, 0.10, 0.25

ASSUMED = (
    f"The uncertainty of estimates is an assumption, not a measurement: ±{_PRICE:.0%} on prices, "
    f"±{_POWER:.0%} on power and ±{_LATENCY:.0%} on latency."
)
SOURCES = (
    (
        "GPUs, memory, compute",
        "None",
        f"Counts and makers' figures. Where one is an estimate, ±{_RATE:.0%} is assumed.",
    ),
    (
        "Bisection",
        "Proved floor to best cut",
        f"Proved on the graph. Where a link's rate is an estimate, ±{_RATE:.0%} is assumed.",
    ),
    (
        "Collectives",
        "The projection's range",
        "From the model's errors on published runs, widened where none covers the system.",
    ),
    ("Latency", f"±{_LATENCY:.0%}", "An assumption, where a delay or a length is an estimate."),
    (
        "Power",
        f"±{_POWER:.0%}",
        "An assumption, where a part's draw, fans or losses are estimates.",
    ),
    (
        "Capital cost",
        f"±{_PRICE:.0%} of what is estimated",
        "An assumption. Quoted prices are taken as exact.",
    ),
    (
        "Cost of a GPU-hour",
        "As capital cost and power",
        "Energy has the range assumed for power, and the rest that of capital cost.",
    ),
)


@dataclass(frozen=True)
class Ranged:
    """A figure, never negative, between the least and the most that it may be."""

    value: float
    low: float
    high: float
    estimated: bool = False

    def overlaps(self, other: "Ranged") -> bool:
        """Say whether the difference between the two is smaller than their uncertainty."""
        return self.low <= other.high and other.low <= self.high


def within(value: float, share: float = 0.0) -> Ranged:
    return Ranged(value, value * (1 - share), value * (1 + share), share > 0)


def ratio(top: Ranged | None, bottom: Ranged | None, scale: float = 1.0) -> Ranged | None:
    """Return `scale` times one figure over another, with the widest range that theirs allow."""
    if top is None or bottom is None or not bottom.low:
        return None
    ends = (top.value / bottom.value, top.low / bottom.high, top.high / bottom.low)
    value, low, high = (scale * end for end in ends)
    return Ranged(value, low, high, top.estimated or bottom.estimated)


@dataclass(frozen=True)
class Measures:
    """What a design is compared on. One that it does not have is None."""

    gpus: Ranged
    memory_GB: Ranged | None
    tflops: Ranged | None
    bisection_GBps: Ranged | None
    bisection_per_gpu_GBps: Ranged | None
    """For each GPU of the smaller side."""
    latency_ns: Ranged | None
    all_reduce_GBps: Ranged | None
    wall_w: Ranged
    capex_usd: Ranged
    usd_per_gpu_hour: Ranged | None


def measures_of(subject: Subject) -> Measures:
    solution = subject.solution
    cut, path, power, cost = solution.bisection, solution.latency, solution.power, solution.cost
    bisection = None
    if cut.GBps is not None:
        allowance = _RATE * cut.estimated
        low, high = (cut.lower_GBps or 0.0) * (1 - allowance), cut.GBps * (1 + allowance)
        bisection = Ranged(cut.GBps, low, high, cut.estimated)
    price_share, power_share = _PRICE * (cost.estimated_share or 0), _POWER * power.estimated
    energy = cost.tco_usd_by_category.get("energy", 0) / (cost.tco_usd or 1)
    hourly_share = energy * power_share + (1 - energy) * price_share
    return Measures(
        gpus=within(solution.counts.gpu),
        memory_GB=_gpu_total(subject, "memory_GB", [p.memory_GB for p in subject.fabric.parts]),
        tflops=_gpu_total(subject, "tflops", [_dense_tflops(p) for p in subject.fabric.parts]),
        bisection_GBps=bisection,
        bisection_per_gpu_GBps=ratio(bisection, within(len(cut.side or ()) or 1)),
        latency_ns=within(path.worst_ns, _LATENCY * path.estimated) if path.worst_ns else None,
        all_reduce_GBps=_all_reduce(subject),
        wall_w=within(power.wall_w, power_share),
        capex_usd=within(cost.capex_usd, price_share),
        usd_per_gpu_hour=within(hourly, hourly_share)
        if (hourly := cost.usd_per_gpu_hour)
        else None,
    )


def _dense_tflops(part: Part) -> float | None:
    rates = part.tflops or {}
    return rates.get("bf16") or rates.get("fp16")


def _gpu_total(subject: Subject, key: str, by_part: list[float | None]) -> Ranged | None:
    fabric = subject.fabric
    parts = fabric.components.part[fabric.is_kind("gpu") & ~fabric.components.failed]
    total = float(np.array(by_part, float)[parts].sum())
    estimated = any(fabric.parts[part].is_estimate(key) for part in np.unique(parts))
    return within(total, _RATE * estimated) if total > 0 else None


def _all_reduce(subject: Subject) -> Ranged | None:
    runs = [run for run in subject.solution.collectives if run.collective == "all_reduce"]
    run = max(runs, key=lambda run: run.size_bytes, default=None)
    if not (run and run.busbw_GBps and run.time_us and run.low_us and run.high_us):
        return None
    moved = run.busbw_GBps * run.time_us
    return Ranged(run.busbw_GBps, moved / run.high_us, moved / run.low_us, estimated=True)

"""Lays a measured sweep over the projection of its design, and says where it falls short."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST, SCALE_OUT
from designer.formats.nccl_tests import Sweep
from designer.graph.arrays import Bools, Floats, Ints
from designer.model import quantities
from designer.model.errors import InputError
from designer.model.units import counted, size_text
from designer.solver.collectives import plan_collective
from designer.solver.collectives.kinds import bus_factor
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranges import band_of
from designer.solver.collectives.ranks import choose_ranks

# One thread that drives several GPUs launches them in turn, which only large sizes hide.
_LAUNCH_HIDDEN_FROM_BYTES = 2**26
_SMALLEST_JUDGED_BYTES = 2**10
# A band must be this far beyond the range before it is called slow or fast.
_MARGIN = 1.03
_CLOSE = 0.15
_USUAL_FAULTS: dict[str, dict[str, object]] = {
    "GPUDirect RDMA is off": {"gpudirect_rdma": False},
    "ACS or an IOMMU sends PCIe traffic through the CPU": {"through_root_complex": True},
    "peer-to-peer DMA is off": {"peer_dma": False},
    "PXN is off": {"pxn": False},
    "the network hashes flows (ECMP) instead of spreading them": {"routing": "ecmp"},
}


@dataclass(frozen=True)
class Overlay:
    """A sweep beside its projection, size by size."""

    source: str
    collective: str
    ranks: int
    """Of the largest group."""
    sizes_bytes: tuple[int, ...]
    measured_us: tuple[float, ...]
    projected_us: tuple[float, ...]
    low_us: tuple[float, ...]
    high_us: tuple[float, ...]
    bound_us: tuple[float, ...]
    judged: tuple[bool, ...]
    """Whether the size counts towards `error` and the verdicts."""
    error: float | None
    """The mean of |projected / measured - 1|."""
    falls_short: bool
    verdicts: tuple[str, ...]
    groups: int
    """How many ran at once: more than one in a split run."""


def plan_of(fabric: Fabric, sweep: Sweep, algorithm: str | None = None) -> CollectivePlan:
    """Return the plan of a sweep's collective on the design's first hosts and GPUs."""
    try:
        plan = plan_collective(fabric, sweep.collective, _groups(fabric, sweep), algorithm)
        if not plan.candidates:
            alone = "each group has one rank." if len(sweep.groups) > 1 else "it has one rank."
            cause = alone if plan.reachable else "the design's GPUs are not all joined."
            raise InputError(cause, "A comparison needs two GPUs with a path between them.")
    except InputError as error:
        raise InputError(error.cause, error.fix, sweep.source) from None
    return plan


def _groups(fabric: Fabric, sweep: Sweep) -> list[Ints]:
    if not sweep.groups:
        return [choose_ranks(fabric, sweep.ranks)]
    host = fabric.tiers.host[fabric.gpus]
    _, sizes = np.unique(host, return_counts=True)
    order = np.argsort(host, kind="stable")
    starts = np.cumsum(sizes) - sizes
    groups = [np.array(group).T for group in sweep.groups]
    if any(hosts.max() >= len(sizes) or (gpus >= sizes[hosts]).any() for hosts, gpus in groups):
        ran = f"{counted(sweep.ranks or 0, 'GPU')} in {counted(sweep.hosts or 0, 'host')}"
        has = f"{counted(len(host), 'GPU')} in {counted(len(sizes), 'host')}"
        raise InputError(f"it ran on {ran}, and the design has {has}.", "Give its own design.")
    return [order[starts[hosts] + gpus] for hosts, gpus in groups]


def judged_sizes(sweep: Sweep) -> Bools:
    """Mark the sizes whose times say something about the fabric."""
    least = _LAUNCH_HIDDEN_FROM_BYTES if sweep.gpus_per_thread > 1 else _SMALLEST_JUDGED_BYTES
    return np.array(sweep.sizes_bytes) >= least


def span_text(sizes_bytes: Floats) -> str:
    return " to ".join(dict.fromkeys(map(size_text, (sizes_bytes.min(), sizes_bytes.max()))))


def overlay(fabric: Fabric, sweep: Sweep, algorithm: str | None = None) -> Overlay:
    """Compare a sweep with the design. `algorithm` is the one that the run forced, if any."""
    plan = plan_of(fabric, sweep, algorithm)
    sizes, measured = np.array(sweep.sizes_bytes, float), np.array(sweep.times_us)
    judged = judged_sizes(sweep)
    projected = plan.times_us(sizes)
    bounds = plan.bounds_us(sizes)
    low, high = plan.range_us(sizes)
    band = band_of(sizes)
    verdicts = []
    falls_short = False
    for number in np.unique(band[judged]):
        own = judged & (band == number)
        span = span_text(sizes[own])
        ratio = float(np.median(measured[own] / projected[own]))
        if np.median(measured[own] / high[own]) > _MARGIN:
            falls_short = True
            verdicts.append(f"{span}: falls short, taking {ratio:.2f} times the projection.")
            verdicts += _causes(plan, int(number), sizes[own], measured[own])
        elif np.median(low[own] / measured[own]) > _MARGIN:
            verdicts.append(f"{span}: faster than the range, at {ratio:.2f} times the projection.")
        else:
            verdicts.append(f"{span}: as designed, at {ratio:.2f} times the projection.")
    verdicts += _cautions(sweep, bool((measured < bounds)[judged].any()))
    errors = np.abs(projected / measured - 1)[judged]
    return Overlay(
        sweep.source,
        sweep.collective,
        plan.ranks,
        sweep.sizes_bytes,
        sweep.times_us,
        tuple(projected.tolist()),
        tuple(low.tolist()),
        tuple(high.tolist()),
        tuple(bounds.tolist()),
        tuple(judged.tolist()),
        float(errors.mean()) if len(errors) else None,
        falls_short,
        tuple(verdicts),
        len(plan.groups.sizes),
    )


def _cautions(sweep: Sweep, beats_bound: bool) -> Iterator[str]:
    if beats_bound:
        yield "It beats this design's lower bound: the machine has links that the design lacks."
    if sweep.wrong_results:
        yield "The test found wrong results, so its times may mean little. It is never fitted."
    if sweep.gpus_per_thread > 1:
        yield (
            f"One thread drove {sweep.gpus_per_thread} GPUs (-g), which slows small sizes; those "
            f"under {size_text(_LAUNCH_HIDDEN_FROM_BYTES)} are not judged."
        )
    if sweep.ranks is None:
        yield "The log does not show its ranks; all of the design's GPUs are assumed."
    elif not sweep.groups:
        yield (
            f"The log does not list all its ranks; the design's first {sweep.ranks:,} GPUs are "
            "assumed, which is wrong for a split run."
        )
    if len(set(map(len, sweep.groups))) > 1:
        yield "The groups differ in size: the log has their mean time, the projection the longest."
    yield from sweep.notes


def _causes(plan: CollectivePlan, band: int, sizes: Floats, measured: Floats) -> Iterator[str]:
    largest = plan.project(int(sizes.max()))
    if band == 0 or largest.limit == "latency":
        yield "Latency rules here: look at the launch, CPU affinity and protocol, not the links."
        return
    algbw_GBps = sizes.max() / measured[sizes.argmax()] / 1000
    reached = quantities.bandwidth(algbw_GBps * bus_factor(plan.collective, float(plan.ranks)))
    expected = quantities.bandwidth(largest.busbw_GBps, estimated=True)
    advice = _advice(plan, sizes.max(), largest.bottleneck)
    yield f"Its bus bandwidth is {reached}, against {expected}. {advice}"
    for fault, other in _variants(plan):
        times = other.times_us(sizes)
        is_slower = np.median(times / plan.times_us(sizes)) > _MARGIN
        if is_slower and abs(np.median(times / measured) - 1) < _CLOSE:
            yield f"The times would fit if {fault}."


def _advice(plan: CollectivePlan, size_bytes: float, bottleneck: str | None) -> str:
    """Name the outermost path in use: it breaks most often, whichever link a sound one fills."""
    plan = plan.quickest_at(size_bytes)
    found = plan.contention(plan.best_schedule(size_bytes))
    like = {
        tier: f"links like {plan.fabric.edge_id(found.busiest(tier))}"
        for tier, worst_us in enumerate(found.worst_us)
        if worst_us
    }
    if SCALE_OUT in like and HOST in like:
        return (
            f"Check the way between nodes first: the NICs and network ({like[SCALE_OUT]}), the "
            f"PCIe path to them ({like[HOST]}), that GPUDirect RDMA is on, and that ACS is off. "
            "A run on one node tests the links inside it."
        )
    if SCALE_OUT in like:
        return f"Check the network between nodes first: {like[SCALE_OUT]}."
    if HOST in like:
        return f"Check the PCIe path first ({like[HOST]}), peer-to-peer DMA, and that ACS is off."
    return f"Check links like {bottleneck} first."


def _variants(plan: CollectivePlan) -> Iterator[tuple[str, CollectivePlan]]:
    """Yield the plan as it would be under each of the usual faults."""
    fabric = plan.fabric
    ranks = np.split(plan.groups.ranks, plan.groups.starts[1:])
    basic = plan.basic_algorithm.name
    only_basic = plan_collective(fabric, plan.collective, ranks, basic)
    yield f"NCCL uses only its {basic} algorithm", only_basic
    for fault, settings in _USUAL_FAULTS.items():
        traffic = fabric.design.traffic.model_copy(update=settings)
        faulty = replace(fabric, design=fabric.design.model_copy(update={"traffic": traffic}))
        yield fault, plan_collective(faulty, plan.collective, ranks)

"""The network file of ASTRA-sim's analytical backend."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.formats.writers.exported import (
    Exported,
    capacity_at,
    network_edge,
    require_gpus,
    working_links,
)
from designer.model.base import Tier
from designer.model.errors import InputError
from designer.solver.bisection import solve_bisection
from designer.solver.latency import solve_latency

# It labels bandwidth GB/s, and reads it as 2^30 bytes a second.
_UNITS_PER_GBPS = 1e9 / 2**30


@dataclass(frozen=True)
class _Dimension:
    topology: str
    size: int
    GBps: float
    hop_ns: float


def write(fabric: Fabric) -> Exported:
    """Write a dimension for each tier, innermost first."""
    require_gpus(fabric, 2, "ASTRA-sim")
    if fabric.tiers.groups > 1:
        raise InputError("some GPUs have no path to the others.", "Connect them, or remove them.")
    losses = ["Each dimension is uniform: single links, rails and failures are left out."]
    dimensions = _dimensions(fabric, losses)
    if len(dimensions) > 1:
        losses.append("The congestion-aware backend takes one dimension only: use the other.")
    GBps = ", ".join(f"{d.GBps:g}" for d in dimensions)
    lines = [
        f"topology: [{', '.join(d.topology for d in dimensions)}]",
        f"npus_count: [{', '.join(str(d.size) for d in dimensions)}]",
        f"# {GBps} GB/s, in the 2^30 bytes a second that ASTRA-sim reads.",
        f"bandwidth: [{', '.join(f'{d.GBps * _UNITS_PER_GBPS:.3f}' for d in dimensions)}]",
        f"latency: [{', '.join(f'{d.hop_ns:.1f}' for d in dimensions)}]",
    ]
    return Exported("\n".join([*lines, ""]), tuple(losses))


def _dimensions(fabric: Fabric, losses: list[str]) -> list[_Dimension]:
    tiers, gpus = fabric.tiers, fabric.gpus
    cuts, latencies = solve_bisection(fabric).tiers, solve_latency(fabric).tiers
    levels: dict[Tier, int] = {"scale-up": tiers.domains, "host": tiers.islands, "scale-out": 1}
    if any(len(set(np.bincount(units[gpus]))) > 1 for units in (tiers.domain, tiers.island)):
        losses.append("Domains or islands differ in size, so all GPUs are written as one switch.")
        levels = {list(cuts)[-1]: 1}
    dimensions, inner = [], len(gpus)
    for tier, units in levels.items():
        size, inner = inner // units, units
        if size == 1:
            continue
        worst_ns = (latencies[tier].worst_ns if tier in latencies else None) or 0.0
        direct = _direct(fabric, size, worst_ns) if tier == "scale-up" else None
        GBps = cuts[tier].per_gpu_GBps or 0.0
        if tier == "scale-out":
            GBps = capacity_at(fabric, SCALE_OUT)[network_edge(fabric)].sum() / len(gpus)
            if (taper := cuts[tier].oversubscription or 1.0) > 1.01:
                losses.append(f"The network's oversubscription of {taper:.3g}:1 is lost.")
        elif direct is None and (cuts[tier].oversubscription or 1.0) > 1.01:
            losses.append(f"The {tier} tier is written as a switch of the same bisection.")
        dimensions.append(direct or _Dimension("Switch", size, GBps, worst_ns / 2))
    return dimensions


def _direct(fabric: Fabric, size: int, worst_ns: float) -> _Dimension | None:
    """Return a full mesh or a ring of like links, whose bandwidth is that between neighbours."""
    is_gpu, between = fabric.is_kind("gpu"), dict[frozenset[int], float]()
    for link, a, b in working_links(fabric, SCALE_UP):
        if not (is_gpu[a] and is_gpu[b]):
            return None
        pair = frozenset((a, b))
        between[pair] = between.get(pair, 0.0) + float(fabric.graph.capacity_GBps[link])
    degrees = set(np.bincount([gpu for pair in between for gpu in pair])[fabric.gpus].tolist())
    rates = set(between.values())
    if len(rates) == 1 and degrees == {size - 1}:
        return _Dimension("FullyConnected", size, rates.pop(), worst_ns)
    if len(rates) == 1 and degrees == {2}:
        return _Dimension("Ring", size, rates.pop(), worst_ns / (size // 2))
    return None

"""SimAI's topology file."""

from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import SCALE_OUT
from designer.formats.writers.exported import Exported, require_gpus, switch_levels, working_links
from designer.model.errors import InputError
from designer.solver.bisection import solve_bisection
from designer.solver.latency import solve_latency

_GPU_TYPES = ("A100", "A800", "H100", "H800")

# The port rates in SimAI's stock configuration, in Gb/s, with their ECN settings.
_ECN_KEYS = ("KMAX_MAP", "KMIN_MAP", "PMAX_MAP")
_STOCK_ECN = {
    25: (400, 100, 0.2),
    50: (800, 200, 0.2),
    100: (1600, 400, 0.2),
    200: (1200, 300, 0.8),
    400: (3200, 800, 0.2),
    1600: (2400, 600, 0.2),
}

# Two ends, GB/s and ns.
_Link = tuple[int, int, float, float]


def write(fabric: Fabric) -> Exported:
    """Write each island as a server with one NVSwitch, and each GPU straight to its leaves."""
    require_gpus(fabric, 1, "SimAI")
    island = fabric.tiers.island[fabric.gpus]
    sizes = set(np.bincount(island).tolist())
    if len(sizes) > 1:
        cause = (
            f"SimAI needs servers of one size, and these hold {min(sizes)} to {max(sizes)} GPUs."
        )
        raise InputError(cause, "Make them alike, or export to astra-sim.")
    gpus, servers, size = len(island), fabric.tiers.islands, sizes.pop()
    levels, _ = switch_levels(fabric)
    switches = [row for row, level in levels.items() if level > 0]
    number = {row: gpus + servers + position for position, row in enumerate(switches)}
    losses = [
        "Each server has one NVSwitch at the GPU's summed rate; CPUs, PCIe and NICs are left out.",
        "NICs are dealt to GPUs in order, and parallel cables are written as one of their sum.",
    ]
    merged: dict[tuple[int, int], tuple[float, float]] = {}
    for a, b, GBps, ns in (*_inside(fabric, size, losses), *_network(fabric, size, number, losses)):
        ends = min(a, b), max(a, b)
        merged[ends] = merged.get(ends, (0.0, 0.0))[0] + GBps, ns
    name = (fabric.part_of(fabric.gpus[0]).name or "").upper()
    gpu_type = next((known for known in _GPU_TYPES if known in name), "H100")
    if gpu_type not in name:
        losses.append(f"SimAI knows only {', '.join(_GPU_TYPES)}: the GPU is written as H100.")
    port_Gbps = {_plain(8 * GBps) for (_, b), (GBps, _) in merged.items() if b >= gpus + servers}
    losses += _ecn_settings(sorted(map(float, port_Gbps)))
    nodes = gpus + servers + len(switches)
    lines = [
        f"{nodes} {size} {servers} {len(switches)} {len(merged)} {gpu_type}",
        " ".join(map(str, range(gpus, nodes))),
        *(
            f"{a} {b} {_plain(8 * GBps)}Gbps {_plain(ns / 1e6)}ms 0"
            for (a, b), (GBps, ns) in merged.items()
        ),
    ]
    return Exported("\n".join([*lines, ""]), tuple(dict.fromkeys(losses)))


def _ecn_settings(port_Gbps: list[float]) -> Iterator[str]:
    """SimAI stops at a network switch's port whose rate is missing from its configuration."""
    if missing := [_plain(Gbps) for Gbps in port_Gbps if Gbps not in _STOCK_ECN]:
        yield (
            f"SimAI's stock configuration stops at ports of {', '.join(missing)} Gb/s. Replace its "
            "three ECN lines with these, whose thresholds are those of its nearest rate."
        )
        nearest = [min(_STOCK_ECN, key=lambda stock: abs(stock - Gbps)) for Gbps in port_Gbps]
        for column, key in enumerate(_ECN_KEYS):
            pairs = zip(port_Gbps, nearest, strict=True)
            entries = (f"{int(Gbps * 1e9)} {_STOCK_ECN[stock][column]}" for Gbps, stock in pairs)
            yield f"{key} {len(port_Gbps)} {' '.join(entries)}"


def _plain(value: float) -> str:
    return f"{value:.9f}".rstrip("0").rstrip(".")


def _inside(fabric: Fabric, size: int, losses: list[str]) -> Iterator[_Link]:
    cuts, gpus = solve_bisection(fabric).tiers, len(fabric.gpus)
    tier = next((tier for tier in reversed(cuts) if tier != "scale-out"), None)
    GBps, ns = float(fabric.graph.bandwidth_GBps.max(initial=1.0)), 0.0
    if tier is not None:
        GBps = cuts[tier].per_gpu_GBps or GBps
        ns = (solve_latency(fabric).tiers[tier].worst_ns or 0.0) / 2
        if tier == "host" or (cuts[tier].oversubscription or 1.0) > 1.01:
            losses.append("A server's inside is not one switch: written as one of its bisection.")
    return ((gpu, gpus + gpu // size, GBps, ns) for gpu in range(gpus))


def _network(
    fabric: Fabric, size: int, number: dict[int, int], losses: list[str]
) -> Iterator[_Link]:
    island, uplinks = fabric.tiers.island, dict[int, list[tuple[int, int, float, float]]]()
    for link, a, b in working_links(fabric, SCALE_OUT):
        GBps, ns = float(fabric.graph.capacity_GBps[link]), float(fabric.edge_latency_ns[link])
        near, far = (b, a) if a in number else (a, b)
        if near in number:
            yield number[a], number[b], GBps, ns
        elif far in number and island[near] >= 0:
            uplinks.setdefault(int(island[near]), []).append((near, number[far], GBps, ns))
        else:
            losses.append("Links that reach no switch, or no GPU, are left out.")
    for server, own in sorted(uplinks.items()):
        for position, (_, leaf, GBps, ns) in enumerate(sorted(own)):
            first = position * size // len(own)
            served = range(first, max(first + 1, (position + 1) * size // len(own)))
            yield from ((server * size + gpu, leaf, GBps / len(served), ns) for gpu in served)

"""Two simpler predictors, against which our error is judged. Both take rates from the graph."""

import math
from dataclasses import dataclass

import numpy as np

from designer.fabric.arrays import Floats
from designer.solver.collectives import CollectivePlan, bus_factor
from designer.solver.collectives.kinds import CHAINS, GATHERS, SENDS

# Latencies in µs, by protocol (LL, LL128, Simple): base, one scale-up hop, one network hop.
_RING_US = np.array([[6.6, 14, 8.4], [0.6, 1.9, 3.4], [2.7, 4, 14]])
_TREE_US = np.array([[6.8, 14, 8.4], [0.6, 1.25, 4], [5, 8.5, 14]])
_NVLS_US, _NVLS_TREE_HOP_US = 25.0, 20.9
# A tree's share of its rate, in tenths, by protocol, for 64 B, 128 B, ... 256 MiB.
_TREE_TENTHS = (
    (10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10),
    (10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10),
    (9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9),
)
_SCALE_UP_SHARE, _NETWORK_SHARE = 0.8, 0.96
_Way = tuple[float, float | Floats]
"""A latency in µs and an algorithm bandwidth in GB/s."""


@dataclass(frozen=True)
class _Caps:
    """NCCL's figures for a generation, in GB/s. Triples are for one node, two, and more."""

    channel: tuple[float, float, float]
    ll: float
    ring_ll128: float
    tree_ll128: tuple[float, float, float]
    tree: tuple[float, float, float]
    nvls_tree: tuple[float, float, float] = (0, 0, 0)
    nvls_efficiency: float = 0.0


_AMPERE = _Caps((20, 24, 24), 87.7, 20, (20, 20, 20), (24, 23.6, 17.8))
_CAPS = {
    "volta": _Caps((20, 24, 24), 39, 20, (20, 20, 20), (26.5, 18.5, 10)),
    "hopper": _Caps(
        (30, 48, 48), 141, 36.7, (36.7, 36.7, 29), (38.7, 41.4, 36), (0, 57.7, 45.5), 0.85
    ),
    "blackwell": _Caps((45, 48, 48), 282, 40, (55.6, 31.67, 20), (70, 42.8, 24), (0, 96, 80), 0.74),
}


def _nominal_GBps(plan: CollectivePlan) -> tuple[float, float]:
    """Return the algorithm bandwidth of a ring, or of direct sends, inside nodes and between."""
    loads = plan.scheduler.build("ring").loads.max(axis=0)
    busy = loads / np.maximum(plan.context.fabric.graph.capacity_GBps, 1e-300)
    scale_up, host, network = (busy[rows].max(initial=1e-12) for rows in plan.context.links_by_tier)
    return 1 / scale_up, 1 / max(host, network)


def textbook_ring_us(plan: CollectivePlan, sizes_bytes: Floats) -> Floats:
    """Return 8 µs, 1 µs for each step, and the transfer at nominal rates."""
    steps = {"all_reduce": 2 * (plan.ranks - 1), "sendrecv": 1}.get(plan.collective, plan.ranks - 1)
    return 8 + steps + sizes_bytes / (1000 * min(_nominal_GBps(plan)))


def nccl_formulas_us(plan: CollectivePlan, sizes_bytes: Floats) -> Floats:
    """Return the least time by NCCL's own cost model, among the algorithms that the plan has."""
    model = _NcclModel(plan, sizes_bytes)
    makers = {"ring": model.ring, "tree": model.tree, "nvls": model.nvls, "pat": model.pat}
    makers |= {"nvls_tree": model.nvls_tree, "sharp": model.sharp, "direct": model.ring}
    names = dict.fromkeys(schedule.algorithm for schedule, _ in plan.candidates)
    ways = model.sends() if plan.collective in SENDS else [w for n in names for w in makers[n]()]
    least: Floats = np.min(
        [latency + sizes_bytes / (1000 * rate) for latency, rate in ways], axis=0
    )
    return least


class _NcclModel:
    """Each method gives the ways of one algorithm. Channel rates are the usual ones, unsearched."""

    def __init__(self, plan: CollectivePlan, sizes_bytes: Floats) -> None:
        self.collective, self.sizes = plan.collective, sizes_bytes
        self.ranks, self.nodes, self.local = (
            plan.ranks,
            plan.scheduler.islands,
            plan.scheduler.local_size,
        )
        self.caps = _CAPS.get(plan.tunings[0][0].generation or "", _AMPERE)
        self.span = min(self.nodes, 3) - 1
        self.factor = bus_factor(plan.collective, float(plan.ranks))
        inner, outer = _nominal_GBps(plan)
        self.inner, self.outer = (
            self.factor * inner * _SCALE_UP_SHARE,
            self.factor * outer * _NETWORK_SHARE,
        )
        self.rate = min(self.inner, self.outer)
        self.channels = max(1.0, self.rate / self.caps.channel[self.span])
        self.ll = (self.caps.ll, 39, 20.4)[self.span]

    def sends(self) -> list[_Way]:
        rounds = math.ceil((self.ranks - 1) / 8) if self.collective == "all_to_all" else 1
        return [
            (_RING_US[0, 2] + rounds * _RING_US[1 + (self.nodes > 1), 2], self.rate / self.factor)
        ]

    def ring(self) -> list[_Way]:
        base, inner, outer = _RING_US
        if self.nodes > 1:
            inner, outer = np.maximum(inner, (1, 1, 3)), _TREE_US[2] if self.local == 1 else outer
        hops = (self.ranks - self.nodes) * inner + (self.nodes - 1) * outer
        passes = 2 if self.collective == "all_reduce" else 1
        latency = base + (inner if self.collective in CHAINS else passes * hops)
        latency[2] *= 1.4 if passes == 2 and self.nodes > 1 else 1
        ll128 = min(0.92 * self.rate, self.channels * self.caps.ring_ll128)
        rates = np.array([min(self.rate / 2, self.ll), ll128, self.rate]) / self.factor
        return list(zip(latency, rates, strict=True))

    def tree(self) -> list[_Way]:
        base, inner, outer = _TREE_US
        latency = base + 2 * ((self.local - 1) * inner + int(math.log2(self.nodes)) * outer)
        width = min(self.inner, 2 * self.outer) if self.nodes <= 2 else self.rate
        simple = min(0.92 * width, self.channels * self.caps.tree[self.span])
        ll128 = simple * (7 / 9 if self.nodes == 1 else 15 / 16)
        ll128 = min(ll128, self.channels * self.caps.tree_ll128[self.span])
        rates = min(simple / 3.8, self.ll), ll128, simple
        column = np.log2(np.maximum(self.sizes, 64)).astype(int) - 6
        tenths = [np.array([*row, 10])[np.minimum(column, len(row))] for row in _TREE_TENTHS]
        return [(latency[p], rates[p] * tenths[p] / 20) for p in range(3)]

    def _in_switch(self) -> float:
        """Return the heads times the rate of each, which share a GPU's links with one to spare."""
        heads = min(self.local, 32)
        own = self.inner * (1 - (self.nodes > 1) / self.local)
        return (self.caps.nvls_efficiency or 0.85) * own * (heads - 1) / (heads + 1)

    def nvls(self) -> list[_Way]:
        latency = _NVLS_US + 18 * (self.nodes > 1)
        if self.collective in GATHERS:
            return [(latency, min(self._in_switch() * (self.local - 1) / self.local, self.outer))]
        return [(latency, min(2 * self._in_switch(), 2 * self.outer) / self.factor)]

    def nvls_tree(self) -> list[_Way]:
        cap = min(self.local, 32) * (self.caps.nvls_tree[self.span] or np.inf)
        rate = min(2 * self._in_switch(), self.outer * (2 if self.nodes == 2 else 1), cap)
        return [(_NVLS_US + 2 * int(math.log2(self.nodes)) * _NVLS_TREE_HOP_US, rate / self.factor)]

    def sharp(self) -> list[_Way]:
        return [(2 * (self.local - 1) * 2.8 + 30, min(self.inner / 2, self.outer))]

    def pat(self) -> list[_Way]:
        return [
            (8 + int(math.log2(self.nodes)) * 4 + 2.8 * self.ranks, 0.75 * self.rate / self.factor)
        ]

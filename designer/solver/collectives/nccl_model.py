"""What NCCL's own cost model knows of a system. Each algorithm holds its formula."""

import math
from dataclasses import dataclass

import numpy as np

from designer.graph.arrays import Floats
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.kinds import bus_factor

NcclCost = tuple[float, float | Floats]
"""A latency in µs and an algorithm bandwidth in GB/s."""

# Latencies by protocol (LL, LL128, Simple). Rows: base, one scale-up hop, one network hop.
RING_US = np.array([[6.6, 14, 8.4], [0.6, 1.9, 3.4], [2.7, 4, 14]])
TREE_US = np.array([[6.8, 14, 8.4], [0.6, 1.25, 4], [5, 8.5, 14]])
_SCALE_UP_SHARE, _NETWORK_SHARE = 0.8, 0.96


@dataclass(frozen=True)
class NcclCaps:
    """NCCL's limits for a generation, in GB/s. Triples are for one node, two, and more."""

    channel: tuple[float, float, float]
    ll: float
    ring_ll128: float
    tree_ll128: tuple[float, float, float]
    tree: tuple[float, float, float]
    nvls_tree: tuple[float, float, float] = (math.inf, math.inf, math.inf)
    nvls_efficiency: float = 0.85


_AMPERE = NcclCaps((20, 24, 24), 87.7, 20, (20, 20, 20), (24, 23.6, 17.8))
_CAPS = {
    "volta": NcclCaps((20, 24, 24), 39, 20, (20, 20, 20), (26.5, 18.5, 10)),
    "hopper": NcclCaps(
        (30, 48, 48), 141, 36.7, (36.7, 36.7, 29), (38.7, 41.4, 36), (0, 57.7, 45.5), 0.85
    ),
    "blackwell": NcclCaps(
        (45, 48, 48), 282, 40, (55.6, 31.67, 20), (70, 42.8, 24), (0, 96, 80), 0.74
    ),
}


class NcclModel:
    """Bus bandwidths are from the graph, and channel rates are the usual ones, unsearched."""

    def __init__(
        self,
        comm: Communicator,
        generation: str | None,
        nominal_GBps: tuple[float, float],
        sizes_bytes: Floats,
    ) -> None:
        self.collective, self.passes = comm.collective, comm.passes
        self.ranks, self.nodes, self.local_size = comm.ranks, comm.nodes, comm.local_size
        self.sizes_bytes = sizes_bytes
        self.levels = int(math.log2(self.nodes))
        self.caps = _CAPS.get(generation or "", _AMPERE)
        self.span = min(self.nodes, 3) - 1
        self.bus_factor = bus_factor(self.collective, float(self.ranks))
        self.inner = self.bus_factor * nominal_GBps[0] * _SCALE_UP_SHARE
        self.outer = self.bus_factor * nominal_GBps[1] * _NETWORK_SHARE
        self.rate = min(self.inner, self.outer)
        self.channels = max(1.0, self.rate / self.caps.channel[self.span])
        self.ll = (self.caps.ll, 39, 20.4)[self.span]

"""Network traffic that passes a CPU, which NCCL stages in that CPU's memory."""

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST
from designer.graph.arrays import Floats, distinct
from designer.model.base import KINDS
from designer.model.parts import Part

# The share of its memory's peak rate that a CPU sustains on mixed reads and writes: a judgement.
MEMORY_EFFICIENCY = 0.75


class Staging:
    """The PCIe links of the CPUs. Each byte on one is a write to memory, or a read from it.

    A CPU with a coherent link to a GPU is left out, since a NIC reaches that GPU directly.
    """

    def __init__(self, fabric: Fabric, graph: Bundles) -> None:
        """`graph` has all the inner edges of some pieces."""
        kinds = fabric.components.kind.take(np.array([graph.a, graph.b]))
        at_cpu, at_gpu = kinds == KINDS.index("cpu"), (kinds == KINDS.index("gpu")).any(axis=0)
        rows = np.flatnonzero((graph.tier == HOST) & (at_cpu[0] != at_cpu[1]))
        cpu = np.where(at_cpu[0], graph.a, graph.b)[rows]
        coherent = np.array([bool(own.coherent) for own in fabric.link_types], bool)
        number = distinct(cpu)[1]
        is_direct = coherent[graph.type[rows]] & at_gpu[rows]
        stages = np.bincount(number, is_direct)[number] == 0
        self.rows, cpu, self._cpu = rows[stages], cpu[stages], number[stages]
        by_part = np.array([_sustained_GBps(part) for part in fabric.parts])
        self.memory_GBps: Floats = by_part[fabric.components.part[cpu]]
        """Of each row's CPU."""

    def busy_us(self, loads: Floats) -> Floats:
        """Return, by direction and row, the time that its CPU's memory needs for all its rows."""
        own = loads[:, self.rows]
        total = np.bincount(self._cpu, own.sum(axis=0))[self._cpu]
        busy: Floats = (own > 0) * total / (1000 * self.memory_GBps)
        return busy


def _sustained_GBps(part: Part) -> float:
    return MEMORY_EFFICIENCY * (part.memory_GBps or np.inf)

"""Collective times, projected from the graph."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.solver.collectives.result import Projection

_SIZES_BYTES = (2**16, 2**30)


def default_collectives(fabric: Fabric) -> tuple[Projection, ...]:
    """Return all-reduce and all-to-all over all GPUs, limited by the worst-linked GPU."""
    ranks = len(fabric.gpus)
    if ranks < 2:
        return ()
    kinds = {"all_reduce": 2 * (ranks - 1) / ranks, "all_to_all": (ranks - 1) / ranks}
    if fabric.tiers.groups > 1:
        return tuple(Projection(kind, size, ranks) for kind in kinds for size in _SIZES_BYTES)
    links = fabric.links
    ends, capacity = np.r_[links.a, links.b], np.tile(links.capacity_GBps, 2)
    own_GBps = np.bincount(ends, capacity, fabric.size)
    gpu = fabric.gpus[own_GBps[fabric.gpus].argmin()]
    link = fabric.link_id(int((capacity * (ends == gpu)).argmax()) % len(links.a))
    found = []
    for kind, factor in kinds.items():
        for size in _SIZES_BYTES:
            once_us = size / (1000 * float(own_GBps[gpu]))
            time_us = 8 + factor * (ranks + once_us / 0.8)
            rate = size / time_us / 1000
            bound_us = once_us * min(factor, 1)
            found.append(
                Projection(kind, size, ranks, time_us, rate, rate * factor, bound_us, "ring", link)
            )
    return tuple(found)

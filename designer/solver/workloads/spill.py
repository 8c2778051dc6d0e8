"""Memory beyond a GPU's own: its domain, its host's CPUs, a pool; and which caches are coherent."""

from dataclasses import replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST
from designer.graph.arrays import Bools, Ints
from designer.graph.components import connected_labels
from designer.graph.flow import max_flow
from designer.model import quantities
from designer.solver.workloads.result import CoherentSet, Memory, Spill

_MAX_EXAMPLE_IDS = 16


def memory_fit(
    fabric: Fabric, gpus: Ints, by_use_GB: dict[str, float], capacity_GB: float, unsharded_GB: float
) -> Memory:
    """Say where a job fits. What its GPUs cannot hold goes to the fastest store first."""
    domain = fabric.tiers.domain
    neighbours = fabric.gpus[domain[fabric.gpus] == domain[gpus[0]]]
    domain_GB = float(fabric.read_part_spec("memory_GB", 0)[neighbours].sum())
    excess_GB, spill = max(0.0, sum(by_use_GB.values()) - capacity_GB), []
    for store in sorted(stores_of(fabric, gpus), key=lambda store: -store.GBps):
        used_GB = min(excess_GB, store.capacity_GB)
        excess_GB -= used_GB
        spill.append(replace(store, used_GB=used_GB, read_s=used_GB / store.GBps))
    return Memory(
        by_use_GB=by_use_GB,
        capacity_GB=capacity_GB,
        unsharded_GB=unsharded_GB,
        fits_one_gpu=unsharded_GB <= capacity_GB,
        domain_gpus=len(neighbours),
        domain_GB=domain_GB,
        fits_domain=unsharded_GB <= domain_GB,
        spill=tuple(spill),
        unplaced_GB=excess_GB,
        coherent=coherent_sets(fabric),
    )


def read_spill_s(memory: Memory) -> float:
    """Return the time to read all that is spilled once."""
    return sum(store.read_s for store in memory.spill)


def offload_notes(memory: Memory, offload: bool | None, spill_s: float, unit: str) -> list[str]:
    """Say what spilling costs each step or token, and whether the times count it."""
    if memory.unplaced_GB:
        return ["No memory in reach holds this job, so its times are for GPUs that would."]
    if not spill_s:
        return []
    if offload:
        return ["Nothing is taken to hide the fetching of what is offloaded."]
    cost = f"{quantities.seconds(spill_s, estimated=True)} to each {unit}"
    return [f"The times are for GPUs that would hold this job. Setting offload adds {cost}."]


def stores_of(fabric: Fabric, gpus: Ints) -> list[Spill]:
    """Return the CPU memory and the pooled memory that the first of a job's GPUs can reach.

    Definition: a store is shared evenly by the job's GPUs that reach it over host links. Its rate
    is the largest flow from it to all of them at nominal link rates, divided by their number.
    Method: one maximum flow for each store, on the links around that GPU.
    Cost: linear in the design's links, and a small flow problem.
    """
    graph = fabric.graph
    host_links = (graph.tier == HOST) & ~graph.failed
    in_host = fabric.tiers.host == fabric.tiers.host[gpus[0]]
    # A pooling switch joins each host to the memory behind it, and never to another host's.
    own_links = host_links & graph.carries & in_host[graph.a] & in_host[graph.b]
    stores = (
        _store(fabric, gpus, "cpu", fabric.is_kind("cpu"), own_links),
        _store(fabric, gpus, "pool", fabric.is_kind("memory"), host_links),
    )
    return [store for store in stores if store is not None]


def _store(fabric: Fabric, gpus: Ints, name: str, is_holder: Bools, usable: Bools) -> Spill | None:
    graph, held_GB = fabric.graph, fabric.read_part_spec("memory_GB", 0)
    labels = connected_labels(fabric.size, graph.a[usable], graph.b[usable])
    is_near = labels == labels[gpus[0]]
    holders, takers = np.flatnonzero(is_near & is_holder & (held_GB > 0)), gpus[is_near[gpus]]
    if not len(holders):
        return None
    GBps, rows = _largest_flow(fabric, np.flatnonzero(usable & is_near[graph.a]), holders, takers)
    ends = takers if name == "cpu" else holders
    at_ends = rows[np.isin(graph.a[rows], ends) | np.isin(graph.b[rows], ends)]
    types = np.unique(graph.type[at_ends]).tolist()
    over = " and ".join(fabric.link_types[t].name or fabric.link_type_ids[t] for t in types)
    share_GB = float(held_GB[holders].sum()) / len(takers)
    return Spill(name, over, share_GB, GBps / len(takers), 0.0, 0.0) if GBps else None


def _largest_flow(fabric: Fabric, rows: Ints, holders: Ints, takers: Ints) -> tuple[float, Ints]:
    """Return the flow's rate, and the links that carry it."""
    graph, source, sink = fabric.graph, fabric.size, fabric.size + 1
    a, b, rates = graph.a[rows], graph.b[rows], (graph.bandwidth_GBps * graph.count)[rows]
    ample = float(rates.sum())
    supply = np.fmin(fabric.read_part_spec("memory_GBps")[holders], ample)
    tails = np.concatenate([a, np.full(len(holders), source), takers])
    heads = np.concatenate([b, holders, np.full(len(takers), sink)])
    capacity = np.concatenate([rates, supply, np.full(len(takers), ample)])
    found = max_flow(sink + 1, tails, heads, capacity, source, sink)
    return round(found.value, 3), rows[found.flow[a, b] != 0]


def coherent_sets(fabric: Fabric) -> tuple[CoherentSet, ...]:
    """Return the sets of CPUs and GPUs that coherent links join, by shape."""
    is_coherent = np.array([bool(t.coherent) for t in fabric.link_types], bool)
    graph = fabric.graph
    chosen = graph.carries & is_coherent[graph.type]
    labels = connected_labels(fabric.size, graph.a[chosen], graph.b[chosen])
    is_cpu, is_gpu = fabric.is_kind("cpu"), fabric.is_kind("gpu")
    shapes = np.stack([np.bincount(labels, kind).astype(int) for kind in (is_cpu, is_gpu)], axis=1)
    several = np.flatnonzero(shapes.sum(axis=1) > 1)
    found = np.unique(shapes[several], axis=0, return_index=True, return_counts=True)
    sets = []
    for (cpus, gpus), first, count in zip(*(column.tolist() for column in found), strict=True):
        members = np.flatnonzero((labels == several[first]) & (is_cpu | is_gpu))
        example = tuple(fabric.component_ids(members[:_MAX_EXAMPLE_IDS]))
        sets.append(CoherentSet(cpus, gpus, count, example))
    return tuple(sets)

"""What the worst GPU gets to the CPUs, and to the network, while all GPUs are busy."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse.csgraph import dijkstra

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST, SCALE_OUT
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.components import connected_labels
from designer.graph.flow import max_flow
from designer.graph.matrices import capacity_matrix
from designer.graph.subgraphs import Subgraph, Subgraphs
from designer.model import defaults
from designer.model.quantities import bandwidth
from designer.model.results import NOT_IN_JSON
from designer.model.units import counted, listed

_ROUNDING = 1e-9


@dataclass(frozen=True)
class HostPath:
    """The rate that every GPU can have at once, one way, and what holds the worst to it."""

    GBps: float | None = None
    gpu: str | None = None
    bottleneck: tuple[str, ...] = ()
    """The host links that are full, and the NICs whose network ports are."""
    estimated: bool = False
    explanation: tuple[str, ...] = ()
    full_links: tuple[int, ...] = field(default=(), metadata=NOT_IN_JSON)
    full_parts: tuple[int, ...] = field(default=(), metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class HostPaths:
    """Both paths. A rate is None where the design has no GPU, or no CPU or NIC to reach."""

    gpu_to_cpu_GBps: float | None
    gpu_to_nic_GBps: float | None
    cpu: HostPath
    nic: HostPath
    estimated: bool
    explanation: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Cut:
    each_GBps: float
    gpus: Ints
    edges: Ints
    sinks: Ints


def solve_host_paths(fabric: Fabric) -> HostPaths:
    """Return the worst GPU's rate to the CPUs and to the network.

    Definition: the most that every GPU can send at once over host links, at their nominal rates:
    to its nearest CPUs, or through any compute NICs, each of which takes its network rate.
    Method: that is the least of capacity ÷ GPUs over all cuts, which Dinkelbach's iteration finds
    with a few maximum flows on each distinct host; exact.
    Cost: linear in the links, and those flows.
    """
    graph = fabric.graph
    is_gpu = fabric.is_kind("gpu") & fabric.components.carries
    is_cpu = fabric.is_kind("cpu") & ~fabric.components.failed
    is_nic = fabric.is_kind("nic") & fabric.components.carries
    network_GBps = GBps_at(fabric, graph.carries & (graph.tier == SCALE_OUT)) * (is_nic | is_gpu)
    if not GBps_at(fabric, (graph.tier == SCALE_OUT) & (graph.carries | graph.failed)).any():
        network_GBps = port_GBps(fabric) * is_nic
    hosts = _distinct_hosts(fabric, is_gpu, (is_cpu, network_GBps))
    cpu = nic = HostPath()
    if hosts and is_cpu.any():
        sink_GBps = np.where(is_cpu, np.inf, 0)
        cuts = [_tightest_cut(fabric, _inwards(h, is_cpu), is_gpu, sink_GBps) for h in hosts]
        cpu = _describe(fabric, cuts, "a CPU")
    if hosts and is_nic.any():
        cuts = [_tightest_cut(fabric, host, is_gpu, network_GBps) for host in hosts]
        nic = _describe(fabric, cuts, "the network")
    estimated = cpu.estimated or nic.estimated
    return HostPaths(cpu.GBps, nic.GBps, cpu, nic, estimated, cpu.explanation + nic.explanation)


def GBps_at(fabric: Fabric, is_counted: Bools) -> Floats:
    """Return the rate of some edges at each component, whether or not they work."""
    graph, edges = fabric.graph, np.flatnonzero(is_counted)
    GBps = graph.bandwidth_GBps[edges] * graph.count[edges]
    at_a, at_b = (np.bincount(end[edges], GBps, fabric.size) for end in (graph.a, graph.b))
    return np.add(at_a, at_b, dtype=float)


def port_GBps(fabric: Fabric) -> Floats:
    """Return each component's network rate. Pools of unlike families are modes of its ports."""
    by_part = []
    for pools in fabric.pools:
        by_family: dict[str | None, float] = defaultdict(float)
        for pool in pools:
            if (top := pool.types[0]).tier == "scale-out":
                by_family[top.family] += pool.lanes * defaults.lane_GBps(top)
        by_part.append(max(by_family.values(), default=0.0))
    return np.array(by_part, float)[fabric.components.part]


def _distinct_hosts(fabric: Fabric, is_gpu: Bools, values: tuple[Bools, Floats]) -> list[Subgraph]:
    graph = fabric.graph
    works = (graph.tier == HOST) & ~graph.failed & (graph.a != graph.b)
    labels = connected_labels(fabric.size, graph.a[works], graph.b[works])
    has_gpu = np.bincount(labels[is_gpu], minlength=fabric.size) > 0
    piece = np.where(has_gpu, np.cumsum(has_gpu) - 1, NONE)[labels]
    rates = (graph.bandwidth_GBps, graph.count)
    return list(Subgraphs.of(piece, graph.a, graph.b, works, (is_gpu, *values), rates).originals())


def _inwards(host: Subgraph, is_cpu: Bools) -> Subgraph:
    """Keep the edges that lead nearer to a CPU: a GPU on its own link takes no detour by a NIC."""
    cpus = np.flatnonzero(is_cpu[host.nodes])
    if not len(cpus):
        return host
    joins = capacity_matrix(len(host.nodes), host.a, host.b, np.ones(len(host.a)))
    hops = dijkstra(joins, indices=cpus, unweighted=True, min_only=True)
    kept = hops[host.a] != hops[host.b]
    return Subgraph(host.nodes, host.edges[kept], host.a[kept], host.b[kept])


def _tightest_cut(fabric: Fabric, host: Subgraph, is_gpu: Bools, sink_GBps: Floats) -> _Cut:
    size, drains = len(host.nodes), sink_GBps[host.nodes]
    gpus, sinks = np.flatnonzero(is_gpu[host.nodes]), np.flatnonzero(drains)
    if not len(sinks):
        return _Cut(0.0, host.nodes[gpus], sinks, sinks)
    edge_GBps = fabric.graph.bandwidth_GBps[host.edges] * fabric.graph.count[host.edges]
    plenty = 2 * float(edge_GBps.sum() + drains[np.isfinite(drains)].sum())
    fixed = np.concatenate([edge_GBps, np.minimum(drains[sinks], plenty)])
    a = np.concatenate([host.a, sinks, gpus])
    b = np.concatenate([host.b, np.full(len(sinks), size + 1), np.full(len(gpus), size)])
    each_GBps, side = plenty, np.ones(size + 2, bool)
    while each_GBps:
        flow = max_flow(size + 2, a, b, np.append(fixed, [each_GBps] * len(gpus)), size, size + 1)
        if flow.value >= each_GBps * len(gpus) * (1 - _ROUNDING):
            break
        side = flow.source_side
        each_GBps = float(fixed[(side[a] != side[b])[: len(fixed)]].sum() / side[gpus].sum())
    edges = host.edges[side[host.a] != side[host.b]]
    return _Cut(each_GBps, host.nodes[gpus[side[gpus]]], edges, host.nodes[sinks[side[sinks]]])


def _describe(fabric: Fabric, cuts: list[_Cut], goal: str) -> HostPath:
    cut, graph = min(cuts, key=lambda own: own.each_GBps), fabric.graph
    gpu, links = fabric.component_id(cut.gpus[0]), graph.link[cut.edges].tolist()
    bottleneck = (*map(fabric.link_name, links), *fabric.component_ids(cut.sinks))
    types = [fabric.link_types[number] for number in set(graph.runs_as[cut.edges].tolist())]
    estimated = any(own.is_estimate("bandwidth_GBps") for own in types)
    sentence = f"{gpu} reaches {goal} over no host link."
    if bottleneck:
        sentence = (
            f"While all GPUs send, {gpu} gets {bandwidth(cut.each_GBps, estimated)} to {goal}: "
            f"the limit for {counted(len(cut.gpus), 'GPU')} is {listed(bottleneck, 3)}."
        )
    full = tuple(links), tuple(cut.sinks.tolist())
    return HostPath(cut.each_GBps, gpu, bottleneck, estimated, (sentence,), *full)

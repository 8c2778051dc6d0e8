"""What the worst GPU gets to the CPUs, and to the network, while all GPUs are busy."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST
from designer.graph.arrays import Bools, Content, Floats, Ints, digest
from designer.graph.components import connected_labels
from designer.graph.flow import min_cut
from designer.graph.subgraphs import Subgraph, Subgraphs
from designer.model import defaults
from designer.model.base import KINDS
from designer.model.cache import remember
from designer.model.quantities import bandwidth
from designer.model.results import NOT_IN_JSON
from designer.model.units import counted, listed

_ROUNDING = 1e-9
# The healthy servers, and those with a few kinds of damage.
_WIRINGS_KEPT = 4
_HOSTS_KEPT = 64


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


class _Wiring(NamedTuple):
    """The working host links of one piece of each shape."""

    a: Ints
    b: Ints
    GBps: Floats
    is_gpu: Bools
    is_cpu: Bools
    network_GBps: Floats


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
    Cost: linear in the network's links, and those flows.
    """
    examples = fabric.uplinks.examples
    nodes, edges = examples.nodes, fabric.graph.inner.take(examples.edges)
    kind, carries = fabric.components.kind[nodes], fabric.components.carries[nodes]
    is_gpu, is_nic = (carries & (kind == KINDS.index(own)) for own in ("gpu", "nic"))
    is_cpu = (kind == KINDS.index("cpu")) & ~fabric.components.failed[nodes]
    works = (edges.tier == HOST) & ~edges.failed & (edges.a != edges.b)
    wiring = _Wiring(
        examples.a[works],
        examples.b[works],
        (edges.bandwidth_GBps * edges.count)[works],
        is_gpu,
        is_cpu,
        _network_GBps(fabric, nodes, is_gpu, is_nic),
    )
    cuts = remember("host paths", Content(*wiring), lambda: _worst_cuts(wiring), _WIRINGS_KEPT)
    has_goals = (
        (fabric.is_kind("cpu") & ~fabric.components.failed).any(),
        is_nic.any(),
    )
    cpu, nic = (
        _describe(fabric, cut, nodes, examples.edges[works], goal)
        if cut and has_goal
        else HostPath()
        for cut, goal, has_goal in zip(cuts, ("a CPU", "the network"), has_goals, strict=True)
    )
    estimated = cpu.estimated or nic.estimated
    return HostPaths(cpu.GBps, nic.GBps, cpu, nic, estimated, cpu.explanation + nic.explanation)


def _network_GBps(fabric: Fabric, nodes: Ints, is_gpu: Bools, is_nic: Bools) -> Floats:
    """Return what some components can send to the network; if there is none, into their ports."""
    outer, uplinks = fabric.graph.outer, fabric.uplinks
    if outer.carries.any() or outer.failed.any():
        return uplinks.sum_at_examples(uplinks.capacity_GBps) * (is_nic | is_gpu)
    return port_GBps(fabric, nodes) * is_nic


def port_GBps(fabric: Fabric, components: Ints) -> Floats:
    """Return some components' network rates. Pools of unlike families are modes of their ports."""
    by_part = []
    for pools in fabric.pools:
        by_family: dict[str | None, float] = defaultdict(float)
        for pool in pools:
            if (top := pool.types[0]).tier == "scale-out":
                by_family[top.family] += pool.lanes * defaults.lane_GBps(top)
        by_part.append(max(by_family.values(), default=0.0))
    return np.array(by_part, float)[fabric.components.part[components]]


def _worst_cuts(wiring: _Wiring) -> tuple[_Cut | None, _Cut | None]:
    """Return the tightest cut on the way to the CPUs, and on that to the network."""
    a, b, GBps, is_gpu, is_cpu, network_GBps = wiring
    labels = connected_labels(len(is_gpu), a, b)
    has_gpu = np.bincount(labels[is_gpu], minlength=len(is_gpu)) > 0
    piece = np.where(has_gpu, np.cumsum(has_gpu) - 1, NONE)[labels]
    values = is_gpu, is_cpu, network_GBps
    hosts = list(Subgraphs.of(piece, a, b, None, values, (GBps,)).originals())

    def worst(hosts: Iterable[Subgraph], sink_GBps: Floats) -> _Cut | None:
        cuts = (_cut_of(host, GBps, is_gpu, sink_GBps) for host in hosts)
        return min(cuts, key=lambda cut: cut.each_GBps, default=None)

    to_cpus = (_inwards(host, is_cpu[host.nodes]) for host in hosts)
    return worst(to_cpus, np.where(is_cpu, np.inf, 0)), worst(hosts, network_GBps)


def _inwards(host: Subgraph, is_cpu: Bools) -> Subgraph:
    """Keep the edges that lead nearer to a CPU: a GPU on its own link takes no detour by a NIC."""
    hops, is_newest = np.where(is_cpu, 0, NONE), is_cpu
    if not is_cpu.any():
        return host
    while is_newest.any():
        is_beside = np.zeros(len(hops), bool)
        is_beside[host.a[is_newest[host.b]]] = is_beside[host.b[is_newest[host.a]]] = True
        is_newest = is_beside & (hops == NONE)
        hops[is_newest] = hops.max() + 1
    kept = hops[host.a] != hops[host.b]
    return Subgraph(host.nodes, host.edges[kept], host.a[kept], host.b[kept])


def _cut_of(host: Subgraph, GBps: Floats, is_gpu: Bools, sink_GBps: Floats) -> _Cut:
    own = host.a, host.b, GBps[host.edges], is_gpu[host.nodes], sink_GBps[host.nodes]
    cut = remember("host cuts", digest(*own), lambda: _tightest_cut(*own), _HOSTS_KEPT)
    return _Cut(cut.each_GBps, host.nodes[cut.gpus], host.edges[cut.edges], host.nodes[cut.sinks])


def _tightest_cut(
    tails: Ints, heads: Ints, edge_GBps: Floats, is_gpu: Bools, drains: Floats
) -> _Cut:
    size, gpus, sinks = len(is_gpu), np.flatnonzero(is_gpu), np.flatnonzero(drains)
    if not len(sinks):
        return _Cut(0.0, gpus, sinks, sinks)
    plenty = 2 * float(edge_GBps.sum() + drains[np.isfinite(drains)].sum())
    fixed = np.concatenate([edge_GBps, np.minimum(drains[sinks], plenty)])
    a = np.concatenate([tails, sinks, gpus])
    b = np.concatenate([heads, np.full(len(sinks), size + 1), np.full(len(gpus), size)])
    each_GBps, side = plenty, np.ones(size + 2, bool)
    while each_GBps:
        GBps = np.append(fixed, [each_GBps] * len(gpus))
        total_GBps, tighter = min_cut(size + 2, a, b, GBps, size, size + 1)
        if total_GBps >= each_GBps * len(gpus) * (1 - _ROUNDING):
            break
        side = tighter
        each_GBps = float(fixed[(side[a] != side[b])[: len(fixed)]].sum() / side[gpus].sum())
    edges = np.flatnonzero(side[tails] != side[heads])
    return _Cut(each_GBps, gpus[side[gpus]], edges, sinks[side[sinks]])


def _describe(fabric: Fabric, cut: _Cut, nodes: Ints, rows: Ints, goal: str) -> HostPath:
    """Describe a cut of a wiring of these components and rows of `graph.inner`."""
    graph, rows, sinks = fabric.graph, rows[cut.edges], nodes[cut.sinks]
    gpu = fabric.component_id(nodes[cut.gpus[0]])
    links = graph.link[graph.edges_of_inner(rows)].tolist()
    bottleneck = (*map(fabric.link_name, links), *fabric.component_ids(sinks))
    types = [fabric.link_types[number] for number in set(graph.inner.take(rows).runs_as.tolist())]
    estimated = any(own.is_estimate("bandwidth_GBps") for own in types)
    sentence = f"{gpu} reaches {goal} over no host link."
    if bottleneck:
        sentence = (
            f"While all GPUs send, {gpu} gets {bandwidth(cut.each_GBps, estimated)} to {goal}: "
            f"the limit for {counted(len(cut.gpus), 'GPU')} is {listed(bottleneck, 3)}."
        )
    full = tuple(links), tuple(sinks.tolist())
    return HostPath(cut.each_GBps, gpu, bottleneck, estimated, (sentence,), *full)

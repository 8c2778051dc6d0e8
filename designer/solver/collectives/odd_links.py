"""Finds the links that break a design's pattern, which a collective may do better without."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Content, Ints
from designer.graph.components import connected_labels, find_bridges
from designer.model.cache import remember
from designer.solver.collectives.context import RoutingContext

MAX_SEARCHED_LINKS = 400
MAX_ODD_LINKS = 8
_MAX_TRIED_ALONE = 4
_DEGRADED = 0.6
_NO_EDGES: Ints = np.empty(0, np.intp)


def count_carrying(fabric: Fabric) -> int:
    """Return the number of edges that carry traffic."""
    return int(fabric.graph.class_sizes @ fabric.graph.classes.carries)


def find_odd_links(context: RoutingContext) -> list[Ints]:
    """Return the sets of edges that break a design's pattern, for a design of any size.

    Each finder looks at classes or shapes first, so a regular design costs no pass over its edges.
    """
    fabric = context.fabric
    finders = _between_hosts, _bridging, _beside_switches, _surplus, _degraded
    marked = [*(find(fabric) for find in finders), _needlessly_long(context)]
    sets = [*marked, _union(marked)]
    if count_carrying(fabric) <= MAX_SEARCHED_LINKS:
        # A set may hold a useful link beside the one that is in the way.
        sets += [edge for own in sets if len(own) <= _MAX_TRIED_ALONE for edge in own[:, None]]
    if len(sockets := _between_sockets(fabric)):
        sets += [sockets, _union([sockets, *marked])]
    found = {edges.tobytes(): edges for edges in sets if len(edges)}
    return list(found.values())


def _union(sets: list[Ints]) -> Ints:
    return np.unique(np.concatenate(sets)) if any(map(len, sets)) else _NO_EDGES


def _has_network(fabric: Fabric) -> bool:
    classes = fabric.graph.classes
    return bool((classes.carries & (classes.tier == SCALE_OUT)).any())


def _between_hosts(fabric: Fabric) -> Ints:
    """Find the links that make one island of two hosts which also have a network."""
    inner, host = fabric.graph.inner, fabric.tiers.host_instance

    def find() -> Ints:
        a, b = host.take(inner.a), host.take(inner.b)
        rows = np.flatnonzero((a != b) & (a != NONE) & (b != NONE))
        return rows[inner.classes.carries[inner.like[rows]]]

    if not _has_network(fabric):
        return _NO_EDGES
    rows = remember("links between hosts", Content(inner, host), find)
    return fabric.graph.inner_edges[rows] if len(rows) else _NO_EDGES


def _bridging(fabric: Fabric) -> Ints:
    """Where no hosts are drawn, find the links that alone hold an island's largest halves together.

    Each half must have a port. Cost: a pass over the links for each bridge, so small designs only.
    """
    graph, gpus, classes = fabric.graph, fabric.gpus, fabric.graph.classes
    inner_links = graph.class_sizes @ (classes.carries & (classes.tier != SCALE_OUT))
    if inner_links > MAX_SEARCHED_LINKS or not _has_network(fabric):
        return _NO_EDGES
    if (fabric.tiers.host_instance[gpus] != NONE).all():
        return _NO_EDGES
    outward, smaller = graph.carries & (graph.tier == SCALE_OUT), np.zeros(len(graph.a), int)
    inner = np.flatnonzero(graph.carries & ~outward)
    at_port = np.r_[graph.a[outward], graph.b[outward]]
    bridges, is_gpu = inner[find_bridges(graph.a[inner], graph.b[inner])], fabric.is_kind("gpu")
    # A GPU's link to its scale-up switch is in every pattern.
    is_uplink = (graph.tier == SCALE_UP) & (is_gpu[graph.a] != is_gpu[graph.b])
    for edge in bridges[~is_uplink[bridges]]:
        others = inner[inner != edge]
        piece = connected_labels(fabric.size, graph.a[others], graph.b[others])
        halves = piece[[graph.a[edge], graph.b[edge]]]
        if np.isin(halves, piece[at_port]).all():
            smaller[edge] = np.bincount(piece[gpus], minlength=fabric.size)[halves].min()
    return np.flatnonzero((smaller > 0) & (smaller == smaller.max()))


def _between_sockets(fabric: Fabric) -> Ints:
    """Find the links between the CPUs of PCIe hosts whose NICs are beside their GPUs.

    Without them a host's halves are two nodes, so that NCCL's use of the network inside it shows.
    """
    graph, tiers, examples = fabric.graph, fabric.tiers, fabric.graph.examples
    if tiers.domains == tiers.islands:
        return _NO_EDGES
    is_cpu, is_switch = fabric.is_kind("cpu"), fabric.is_kind("switch")
    joins_cpus = examples.carries & is_cpu[examples.a] & is_cpu[examples.b]
    if not joins_cpus.any():
        return _NO_EDGES
    on_host = graph.carries & (graph.tier == HOST)
    is_cabled_nic = np.zeros(fabric.size, bool)
    for ends in (graph.outer.a, graph.outer.b):
        is_cabled_nic[ends[graph.outer.carries]] = True
    is_cabled_nic &= fabric.is_kind("nic")
    near = [
        own[on_host & is_cabled_nic[own] & is_switch[other]]
        for own, other in ((graph.a, graph.b), (graph.b, graph.a))
    ]
    edges = np.flatnonzero(joins_cpus[graph.like])
    return edges[np.isin(tiers.island[graph.a[edges]], tiers.island[np.concatenate(near)])]


def _beside_switches(fabric: Fabric) -> Ints:
    """Find the direct links between GPUs that are also on scale-up switches."""
    graph, examples, is_gpu = fabric.graph, fabric.graph.examples, fabric.is_kind("gpu")
    scale_up = examples.carries & (examples.tier == SCALE_UP)
    at_a, at_b = is_gpu[examples.a], is_gpu[examples.b]
    is_direct, is_uplink = scale_up & at_a & at_b, scale_up & (at_a != at_b)
    if not (is_direct.any() and is_uplink.any()):
        return _NO_EDGES
    uplinks, is_switched = is_uplink[graph.like], np.zeros(fabric.size, bool)
    is_switched[graph.a[uplinks]] = is_switched[graph.b[uplinks]] = True
    return np.flatnonzero(is_direct[graph.like] & is_switched[graph.a] & is_switched[graph.b])


def _surplus(fabric: Fabric) -> Ints:
    """Find the few links whose ends both have more links than others that were declared so."""
    graph, components, spec = fabric.graph, fabric.components, fabric.graph.classes.spec
    # The middle of a mesh has more links too, but by the same rule as its rim. So all the links
    # of a declaration must be such, and only those with few can count.
    declared = np.bincount(spec, graph.class_sizes)[spec]
    if not (graph.classes.carries & (declared <= MAX_ODD_LINKS)).any():
        return _NO_EDGES
    degree = np.bincount(graph.a, minlength=fabric.size)
    degree += np.bincount(graph.b, minlength=fabric.size)
    is_alone = np.bincount(components.spec)[components.spec] == 1
    family = np.where(is_alone, components.spec.max() + 1 + components.part, components.spec)
    has_more = degree * np.bincount(family)[family] > np.bincount(family, degree)[family]
    edges = np.flatnonzero(has_more.take(graph.a) & has_more.take(graph.b))
    edges = edges[graph.classes.carries[graph.like[edges]]]
    like = graph.like[edges]
    edges = edges[np.bincount(spec[like])[spec[like]] == declared[like]]
    if len(edges) > MAX_ODD_LINKS:
        edges = edges[declared[graph.like[edges]] == 1]
    return edges if len(edges) <= MAX_ODD_LINKS else _NO_EDGES


def _degraded(fabric: Fabric) -> Ints:
    """Find the few links that run much slower than the others of their type."""
    classes, sizes = fabric.graph.classes, fabric.graph.class_sizes
    total_GBps = np.bincount(classes.type, classes.bandwidth_GBps * sizes)
    usual = total_GBps / np.maximum(np.bincount(classes.type, sizes), 1)
    is_slow = classes.carries & (classes.bandwidth_GBps < _DEGRADED * usual[classes.type])
    if not 0 < sizes @ is_slow <= MAX_ODD_LINKS:
        return _NO_EDGES
    return np.flatnonzero(is_slow.take(fabric.graph.like))


def _needlessly_long(context: RoutingContext) -> Ints:
    """Find the long links between parts that short links join as well."""
    long = context.long_links
    if not len(long.rows):
        return _NO_EDGES
    edges: Ints = context.fabric.graph.outer_edges[long.rows[long.sites[0] == long.sites[1]]]
    return edges

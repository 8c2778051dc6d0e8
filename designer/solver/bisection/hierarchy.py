"""Reads a graph as layers of switches above the units, whatever order it was written in."""

from dataclasses import dataclass

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.components import merge_labels
from designer.solver.bisection.graph import CutGraph

# No switched fabric is this tall, and a chain of switches would cost a pass for each.
_MAX_LAYERS = 12


def hops_from(graph: CutGraph, start: Bools) -> Ints:
    """Return each node's distance from the marked ones, up to a limit that stands for farther."""
    hops = np.where(start, 0, _MAX_LAYERS)
    is_newest, is_open = start, ~start & (graph.degree > 0)
    for distance in range(1, _MAX_LAYERS):
        if not (is_open.any() and is_newest.any()):
            break
        is_newest = is_open & (graph.weigh_neighbours(is_newest.astype(float)) > 0)
        hops[is_newest], is_open = distance, is_open & ~is_newest
    return hops


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Nested clusters: units, then those under one set of leaves, then pods, up to the whole."""

    height: Ints
    """By node: 0 for a unit and its own parts, 1 for a leaf switch, and so on."""
    clusters: list[Ints]
    """For each height, each node's connected component among the nodes no higher than that."""
    is_layered: bool
    """The top nodes join all units from above, as spines do, and not through each other."""

    @property
    def top(self) -> int:
        """The least height at which all units are joined."""
        return len(self.clusters) - 1

    def weakest_first(self, graph: CutGraph) -> Floats:
        """Score the units so that clusters stay together, those with least uplink per GPU first."""
        units = graph.units
        keys = [graph.degree[units] / graph.gpus[units]]
        for cluster in self.clusters[:-1]:
            leaving = graph.capacity * (cluster[graph.a] != cluster[graph.b])
            uplink = np.bincount(cluster, graph.sum_at_ends(leaving, leaving))[cluster[units]]
            per_gpu = uplink / np.bincount(cluster, graph.gpus)[cluster[units]]
            keys += [cluster[units].astype(float), per_gpu]
        return np.argsort(np.lexsort(keys)).astype(float)


def find_hierarchy(graph: CutGraph, height: Ints) -> Hierarchy:
    """Return the clusters of a connected graph whose nodes have these heights."""
    level = np.maximum(height[graph.a], height[graph.b])
    cluster: Ints = np.arange(graph.size)
    clusters = []
    for limit in range(_MAX_LAYERS + 1):
        edges = np.flatnonzero(level == limit)
        if len(edges):
            cluster = merge_labels(cluster, graph.a[edges], graph.b[edges])
        clusters.append(cluster)
        if np.ptp(cluster[graph.units]) == 0:
            break
    is_layered = len(clusters) > 1
    rising = edges[height[graph.a[edges]] != height[graph.b[edges]]]
    if is_layered and len(rising) < len(edges):
        from_above = merge_labels(clusters[-2], graph.a[rising], graph.b[rising])
        is_layered = bool(np.ptp(from_above[graph.units]) == 0)
    return Hierarchy(height, clusters, is_layered)

"""Merges nodes that some least cut keeps together, however the units are split."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Ints, numbered_by_first
from designer.graph.components import connected_labels
from designer.graph.flow import max_flow
from designer.graph.subgraphs import Subgraphs
from designer.solver.bisection.graph import CutGraph

# Shares of a node's capacity that differ by less than this differ by rounding.
_SAME_SHARE = 1e-13
# Merging is optional, so give it up on long chains of switches, which split one class a round.
_MAX_ROUNDS = 64


def held_by_islands(fabric: Fabric) -> Ints:
    """Return the island with whose GPUs each component can be kept at no cost, or NONE.

    Those are the components inside the least cut between an island's GPUs and the network: by
    submodularity, moving all of them to the GPUs' side never adds to a cut. Where PCIe is slower
    than the NICs behind it, those NICs stay free.
    Cost: one flow, on one island of each kind.
    """
    graph, island = fabric.graph, fabric.tiers.island
    inner = graph.carries & (graph.tier != SCALE_OUT)
    outer = np.flatnonzero(graph.carries & ~inner)
    outward = sum(
        np.bincount(ends[outer], graph.passable_GBps[outer], fabric.size).astype(float)
        for ends in (graph.a, graph.b)
    ) + np.zeros(fabric.size)
    is_gpu = fabric.is_kind("gpu")
    pieces = Subgraphs.of(
        island, graph.a, graph.b, inner, (is_gpu, outward), (graph.capacity_GBps,)
    )
    counterpart = pieces.counterparts
    is_original = counterpart == np.arange(fabric.size)
    free = np.flatnonzero(is_original & ~is_gpu)
    network, gpus = 0, 1
    node = np.full(fabric.size, gpus)
    node[free] = 2 + np.arange(len(free))
    own, exits = np.flatnonzero(inner & is_original[graph.a]), free[outward[free] > 0]
    a = np.concatenate([node[graph.a[own]], node[exits]])
    b = np.concatenate([node[graph.b[own]], np.full(len(exits), network)])
    capacity = np.concatenate([graph.capacity_GBps[own], outward[exits]])
    is_loose = max_flow(2 + len(free), a, b, capacity, network, gpus).source_side[node]
    return np.where(is_loose[counterpart], NONE, island)


def merge_twins(graph: CutGraph) -> tuple[CutGraph, Ints]:
    """Merge free nodes that are alike, keeping the layers. Return that and each node's place."""
    labels = _label_by_equal_shares(graph)
    if labels.max() + 1 == graph.size:
        return graph, np.arange(graph.size)
    return graph.contract(labels), labels


def reduce_graph(graph: CutGraph) -> tuple[CutGraph, Ints]:
    """Merge all else that can be, in a graph without twins. Return it and each node's place."""
    place: Ints = np.arange(graph.size)
    for _ in range(_MAX_ROUNDS):
        labels = _label_by_dominant_edges(graph)
        if labels.max() + 1 == graph.size:
            labels = _label_by_attachment(graph)
        if labels.max() + 1 == graph.size:
            break
        graph, twins = merge_twins(graph.contract(labels))
        place = twins[labels[place]]
    return graph, place


def _label_by_attachment(graph: CutGraph) -> Ints:
    """Join to the first unit all that has no path to it, so that the graph is connected."""
    nodes = np.arange(graph.size)
    if graph.size - len(graph.units) < 4:
        return nodes  # Among so few, some edge would have been dominant.
    group = connected_labels(graph.size, graph.a, graph.b)
    return numbered_by_first(np.where(group == group[0], nodes, 0))


def _label_by_dominant_edges(graph: CutGraph) -> Ints:
    """Join each free node to a neighbour that holds at least half of its capacity."""
    tails, heads = np.concatenate([graph.a, graph.b]), np.concatenate([graph.b, graph.a])
    dominant = (graph.gpus[tails] == 0) & (np.tile(2 * graph.capacity, 2) >= graph.degree[tails])
    nodes = np.arange(graph.size)
    follows = np.where((graph.gpus == 0) & (graph.degree == 0), 0, nodes)
    follows[tails[dominant]] = heads[dominant]
    return nodes if (follows == nodes).all() else connected_labels(graph.size, nodes, follows)


def _label_by_equal_shares(graph: CutGraph) -> Ints:
    """Class the free nodes so that those of a class give each unit and class the same share.

    A flow in the merged graph, spread over the real edges by capacity, is then conserved at every
    real node, so no minimum cut changes. This makes a healthy fat tree a plain tree.
    Method: colour refinement, comparing the mean of a random number over each node's edges.
    """
    free, units = np.flatnonzero(graph.gpus == 0), len(graph.units)
    labels = np.minimum(np.arange(graph.size), units)
    if len(free) < 2:
        return labels
    degree = np.maximum(graph.degree[free], np.finfo(float).tiny)
    random, classes, quiet_rounds = np.random.default_rng(0), 1, 0
    for _ in range(_MAX_ROUNDS):
        value = random.random(units + classes)[labels]
        seen = graph.sum_at_ends(graph.capacity * value[graph.b], graph.capacity * value[graph.a])
        mean = seen[free] / degree
        order = np.lexsort((mean, labels[free]))
        splits = (np.diff(labels[free[order]]) > 0) | (np.diff(mean[order]) > _SAME_SHARE)
        labels[free[order]] = units + np.concatenate([[0], np.cumsum(splits)])
        before, classes = classes, int(splits.sum()) + 1
        quiet_rounds = quiet_rounds + 1 if classes == before else 0
        # A second quiet round, with new numbers, rules out a chance agreement.
        if quiet_rounds == 2 or classes == len(free):
            return labels
    return np.arange(graph.size)

"""Merges nodes that some least cut keeps together, however the units are split."""

import numpy as np

from designer.graph.arrays import Ints, numbered_by_first
from designer.graph.components import connected_labels
from designer.solver.bisection.graph import CutGraph

# Shares of a node's capacity that differ by less than this differ by rounding.
_SAME_SHARE = 1e-13
# Merging is optional, so give it up on long chains of switches, which split one class a round.
_MAX_ROUNDS = 64
_MIN_EDGES_TO_SHRINK = 20_000


def merge_twins(graph: CutGraph) -> tuple[CutGraph, Ints]:
    """Merge free nodes that are alike, keeping the layers. Return that and each node's place."""
    smaller, place = graph, np.arange(graph.size)
    if len(graph.a) >= _MIN_EDGES_TO_SHRINK and graph.size > len(graph.units):
        smaller, place = _drop_exact_twins(graph)
    labels = _label_by_equal_shares(smaller)
    if labels.max() + 1 == graph.size:
        labels = place
    return smaller.contract(labels), labels.take(place)


def _drop_exact_twins(graph: CutGraph) -> tuple[CutGraph, Ints]:
    """Let one free node stand for all that have the same edges to the very same nodes.

    That takes two passes over the edges, and spares each round of refinement most of them.
    """
    free = np.flatnonzero(graph.gpus == 0)
    values = np.random.default_rng(0).random((2, graph.size))
    seen = np.stack([graph.weigh_neighbours(own).take(free) for own in values])
    order = np.argsort(seen[0])
    seen = seen.take(order, axis=1)
    starts = np.flatnonzero((abs(np.diff(seen, prepend=-1)) > _SAME_SHARE * seen).any(axis=0))
    first = np.arange(graph.size)
    copies = np.diff(starts, append=len(free))
    first[free[order]] = np.repeat(np.minimum.reduceat(free[order], starts), copies)
    weight = np.bincount(first, minlength=graph.size)
    is_first = weight > 0
    place = (np.cumsum(is_first) - 1).take(first)
    kept = np.flatnonzero(is_first.take(graph.a) & is_first.take(graph.b))
    a, b = graph.a.take(kept), graph.b.take(kept)
    capacity = graph.capacity.take(kept) * (weight.take(a) * weight.take(b))
    return CutGraph(graph.gpus[is_first], place.take(a), place.take(b), capacity), place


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
        mean = graph.weigh_neighbours(value)[free] / degree
        order = np.lexsort((mean, labels[free]))
        nodes, mean = free[order], mean[order]
        own = labels[nodes]
        splits = (own[1:] > own[:-1]) | (mean[1:] - mean[:-1] > _SAME_SHARE)
        labels[nodes[1:]] = units + splits.cumsum()
        before, classes = classes, int(np.count_nonzero(splits)) + 1
        quiet_rounds = quiet_rounds + 1 if classes == before else 0
        # A second quiet round, with new numbers, rules out a chance agreement.
        if quiet_rounds == 2 or classes == len(free):
            return labels
    return np.arange(graph.size)

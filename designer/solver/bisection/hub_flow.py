"""A lower bound for switched fabrics, from a flow from the units up to the top switches."""

from dataclasses import dataclass, replace

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.sparse import coo_array
from designer.model.progress import batches
from designer.solver.bisection.graph import BOUNDING_STAGE, CutGraph
from designer.solver.bisection.hierarchy import Hierarchy, hops_from

HUB_PROOF = (
    "The links can carry a flow from every unit to the top switches, and whichever side each of "
    "those takes, that much of the flow must cross."
)

_SHARES_AT_ONCE = 1_000_000
# Fewer take less time than making a sparse matrix does.
_FEW_SHARES = 10_000
_PASSES = 4
_TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class _Layer:
    """The edges that lead towards the hubs from one depth."""

    tails: Ints
    heads: Ints
    capacity: Floats


def hub_flow_bound(graph: CutGraph, hierarchy: Hierarchy) -> tuple[float, Floats]:
    """Return a lower bound on every balanced cut, and what each unit sends per GPU.

    Proof: whichever side a hub takes, units with at least half of the GPUs are on the other, and
    their flow to it crosses the cut. So add up, for each hub, the half that sends it least.
    Cost: edges times hubs.
    """
    layers, is_hub = _layers(graph, hierarchy), hierarchy.height == hierarchy.top
    flows = _find_feasible_flow(graph, layers, is_hub)
    sent = np.zeros(graph.size)
    for layer, flow in zip(layers, flows, strict=True):
        sent += np.bincount(layer.tails, flow, graph.size)
    onward = [
        flow / np.maximum(sent[layer.tails], _TINY)
        for layer, flow in zip(layers, flows, strict=True)
    ]
    hubs, units, bound = np.flatnonzero(is_hub), graph.units, 0.0
    for rows in batches(len(hubs), _SHARES_AT_ONCE // graph.size, BOUNDING_STAGE):
        some = hubs[rows]
        share = np.zeros((graph.size, len(some)))
        share[some, np.arange(len(some))] = 1
        for layer, own in zip(layers, onward, strict=True):
            share += _pull(layer, own, share)
        bound += _sum_least_half(share[units].T * sent[units], graph.gpus[units], graph.half)
    return bound, sent[units] / graph.gpus[units]


def _pull(layer: _Layer, onward: Floats, share: Floats) -> Floats:
    """Return the share of each node's flow that reaches each hub (columns) over a layer's edges."""
    size, hubs = share.shape
    if hubs * len(onward) > _FEW_SHARES:
        return np.asarray(coo_array((onward, (layer.tails, layer.heads)), (size, size)) @ share)
    cells = layer.tails[:, None] * hubs + np.arange(hubs)
    sums = np.bincount(cells.ravel(), (onward[:, None] * share[layer.heads]).ravel(), share.size)
    return sums.reshape(share.shape).astype(float, copy=False)


def _layers(graph: CutGraph, hierarchy: Hierarchy) -> list[_Layer]:
    """Return the layers, nearest the hubs first. No flow passes through a unit."""
    depth = hierarchy.top - hierarchy.height
    is_inside = hierarchy.height == 0
    if np.count_nonzero(is_inside) > len(graph.units):
        depth += hops_from(graph, ~is_inside)
        depth[graph.units] = depth.max() + 1
    upward = depth[graph.a] > depth[graph.b]
    tails, heads = np.where(upward, graph.a, graph.b), np.where(upward, graph.b, graph.a)
    level = np.where((depth[tails] > depth[heads]) & (depth[heads] >= 0), depth[tails], 0)
    chosen = (np.flatnonzero(level == value) for value in range(1, int(depth.max()) + 1))
    return [_Layer(tails[own], heads[own], graph.capacity[own]) for own in chosen if len(own)]


def contract_nodes(graph: CutGraph, hierarchy: Hierarchy) -> CutGraph | None:
    """Return the graph with each unit joined straight to its leaves, by what it can send them.

    No cut of it is larger than the same cut of the real graph, so its bounds hold for both.
    """
    is_inside, cluster = hierarchy.height == 0, hierarchy.clusters[0]
    if np.count_nonzero(is_inside) == len(graph.units):
        return graph
    if hierarchy.top == 0 or len(np.unique(cluster[graph.units])) < len(graph.units):
        return None
    layers = _layers(graph, replace(hierarchy, clusters=hierarchy.clusters[:2]))
    flows = _find_feasible_flow(graph, layers, hierarchy.height == 1)
    unit = np.zeros(graph.size, np.int64)
    unit[cluster[graph.units]] = graph.units
    tails = np.concatenate([layer.tails for layer in layers])
    heads = np.concatenate([layer.heads for layer in layers])
    leaving, outside = ~is_inside[heads], ~is_inside[graph.a] & ~is_inside[graph.b]
    return CutGraph(
        graph.gpus,
        np.concatenate([unit[cluster[tails[leaving]]], graph.a[outside]]),
        np.concatenate([heads[leaving], graph.b[outside]]),
        np.concatenate([np.concatenate(flows)[leaving], graph.capacity[outside]]),
    )


def _find_feasible_flow(graph: CutGraph, layers: list[_Layer], is_hub: Bools) -> list[Floats]:
    """Return a flow within capacity. Each pass hands out what the one before it left unused."""
    flows = _share_capacity(graph, layers, is_hub)
    for _ in range(_PASSES - 1):
        unused = [
            replace(layer, capacity=np.maximum(layer.capacity - flow, 0))
            for layer, flow in zip(layers, flows, strict=True)
        ]
        if not any(graph.gpus[layer.tails[layer.capacity > 0]].any() for layer in unused):
            break
        flows = list(map(np.add, flows, _share_capacity(graph, unused, is_hub)))
    return flows


def _share_capacity(graph: CutGraph, layers: list[_Layer], is_hub: Bools) -> list[Floats]:
    """Return a flow within capacity, in which a shortage is shared by all who feed into it."""
    size = graph.size
    offered = sum(np.bincount(layer.heads, layer.capacity, size) for layer in layers)
    outlet = np.where(is_hub, offered, 0.0)
    limits = []
    for layer in layers:
        accepted = np.minimum(outlet, offered) / np.maximum(offered, _TINY)
        limits.append(layer.capacity * accepted[layer.heads])
        outlet += np.bincount(layer.tails, limits[-1], size)
    inflow = np.where(graph.gpus > 0, outlet, 0.0)
    flows = []
    for layer, limit in zip(layers[::-1], limits[::-1], strict=True):
        flows.append(limit * (inflow / np.maximum(outlet, _TINY))[layer.tails])
        inflow += np.bincount(layer.heads, flows[-1], size)
    return flows[::-1]


def _sum_least_half(flows: Floats, gpus: Ints, half: int) -> float:
    """Add up, over rows, the least flow that `half` GPUs send, allowing part of a unit."""
    if gpus.min() == gpus.max():
        count = half // int(gpus[0])
        return float(np.partition(flows, count - 1, axis=1)[:, :count].sum())
    order = np.argsort(flows / gpus, axis=1)
    sizes = gpus[order]
    taken = np.clip(half - (np.cumsum(sizes, axis=1) - sizes), 0, sizes) / sizes
    return float((np.take_along_axis(flows, order, axis=1) * taken).sum())

"""What the routing between network switches costs, beyond an even split."""

import math

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Floats
from designer.solver.collectives.routes.network import NetworkRouter

ADAPTIVE_EFFICIENCY = 0.95
_MANY_FLOWS = 1e4


def trunk_slowdown(
    fabric: Fabric, network: NetworkRouter, loads: Floats, flow_size: float
) -> Floats:
    """Return, by direction and trunk, how much longer than an even split the worst cable takes."""
    if fabric.design.traffic.routing == "adaptive" or not flow_size:
        return np.full((2, len(network.trunks)), 1 / ADAPTIVE_EFFICIENCY)
    graph, trunks = fabric.graph, network.trunks
    tail = np.stack([graph.a[trunks], graph.b[trunks]])
    head, used = tail[::-1], loads[:, trunks] > 1e-9 * flow_size
    cables = graph.count[trunks] * used
    onward = np.bincount(tail.ravel(), cables.ravel(), fabric.size)[tail]
    inward = np.bincount(head.ravel(), cables.ravel(), fabric.size)[head]
    is_leaf = np.zeros(fabric.size, bool)
    is_leaf[graph.a[network.link]] = is_leaf[graph.b[network.link]] = True
    # Flows choose among a leaf's uplinks on the way up, and so land on its links on the way down.
    choices = np.where(
        is_leaf[tail], onward, np.where(is_leaf[head], inward, np.minimum(onward, inward))
    )
    flows = loads[:, trunks] / graph.count[trunks] / flow_size * fabric.design.traffic.queue_pairs
    counted = np.maximum(1, np.ceil((flows * choices).round(6)))
    cases, case = np.unique(counted[used] + 1j * choices[used], return_inverse=True)
    all_cables = int(cables.sum())
    worst = [worst_load(int(z.real), int(z.imag), all_cables) * z.imag / z.real for z in cases]
    slowdown = np.full(used.shape, 1 / ADAPTIVE_EFFICIENCY)
    slowdown[used] = np.maximum(slowdown[used], np.array(worst)[case])
    return slowdown


def worst_load(flows: int, choices: int, cables: int) -> float:
    """Return the expected most flows on any of `cables`, when `flows` hash over `choices`."""
    from scipy.special import bdtr

    mean = flows / choices
    if choices == 1:
        return mean
    if mean > _MANY_FLOWS:
        return mean + math.sqrt(2 * mean * (1 - 1 / choices) * math.log(cables))
    spread = 10 * math.sqrt(mean) + 20
    counts = np.arange(max(0, int(mean - spread)), min(flows, int(mean + spread)))
    return float(counts[0] + (1 - bdtr(counts, flows, 1 / choices) ** cables).sum())

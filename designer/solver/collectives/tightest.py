"""The cut that limits a gather or a broadcast most."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.flow import max_flow

_SLACK = 1e-9


def tightest_cut(fabric: Fabric, senders: Ints, receivers: Ints) -> Bools:
    """Return the components of the set with the least capacity out for each sender inside it.

    Definition: every sender's data must reach every receiver, so a set counts if a receiver is
    outside it. Spanning trees can fill that cut, so no other gives a higher bound.
    Method (ForestColl, arXiv 2402.06787): feed each sender at one rate from an added source. If a
    receiver cannot get it all, the minimum cut shows a set that allows less; lower the rate. Exact.
    Cost: about one maximum flow for each receiver.
    """
    live = np.flatnonzero(fabric.graph.carries)
    a, b, capacity = fabric.graph.a[live], fabric.graph.b[live], fabric.graph.capacity_GBps[live]
    source = fabric.size
    tails, heads = np.append(a, np.full(len(senders), source)), np.append(b, senders)

    def rate_of(side: Bools) -> float:
        inside = np.count_nonzero(side[senders])
        return float(capacity[side[a] != side[b]].sum()) / inside if inside else np.inf

    best: Bools = np.arange(source + 1) == senders[0]
    for receiver in receivers.tolist():
        while True:
            rates: Floats = np.append(capacity, np.full(len(senders), rate_of(best)))
            side = max_flow(source + 1, tails, heads, rates, source, receiver).source_side
            if rate_of(side) >= rate_of(best) * (1 - _SLACK):
                break
            best = side
    return best[:source]

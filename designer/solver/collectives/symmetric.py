"""All-to-all on a large direct network, routed to one GPU of each kind."""

import numpy as np

from designer.fabric.tiers import SCALE_UP
from designer.graph.arrays import Floats, distinct
from designer.graph.orbits import find_orbits
from designer.graph.routing import Router
from designer.solver.collectives.local_groups import LocalGroup

# Below this, looking for symmetry takes longer than it saves.
MIN_GPUS = 256


def all_pairs_by_symmetry(local: LocalGroup) -> Floats | None:
    """Return the loads of one unit between each two GPUs, if they are a whole direct network.

    Method: a symmetry of the links takes the routes to one GPU to those to another. So route to
    one GPU of each orbit, weighted by the orbit's size, and average over link orbits. Exact.
    Cost: O(K L) for K orbits and L links, where K is 1 for a healthy torus.
    """
    interior, count = local.interior, local.size
    if count < MIN_GPUS or count < interior.gpus or not local.is_one_domain:
        return None
    links = np.flatnonzero(interior.tier == SCALE_UP)
    a, b, capacity = interior.a[links], interior.b[links], interior.capacity_GBps[links]
    parts = interior.fabric.components.part[interior.components[:count]]
    if max(a.max(), b.max()) >= count or (parts != parts[0]).any():
        return None
    pairs, _ = distinct(np.minimum(a, b) * count + np.maximum(a, b))
    if len(pairs) == count * (count - 1) // 2:
        return None  # In a full mesh every route is one link, which needs no search.
    orbits = find_orbits(np.zeros(count, np.int64), a, b, capacity)
    _, examples, sizes = np.unique(orbits.node, return_index=True, return_counts=True)
    router = Router(a, b, capacity, np.ones(count, bool), np.arange(count))
    # Each pair sends both ways, so a link's two directions carry the same.
    each_way = router.gather(examples, sizes.astype(float)).mean(axis=0)
    loads = np.zeros((2, len(interior.links)))
    totals, members = np.bincount(orbits.edge, each_way), np.bincount(orbits.edge)
    loads[:, links] = totals[orbits.edge] / members[orbits.edge]
    return loads

"""Which parts a CPU can drive."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from designer.fabric.arrays import Bools
from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST


def hosted(fabric: Fabric) -> Bools:
    """Mark the components that reach a working CPU over working host links."""
    links = fabric.links
    usable = (links.tier == HOST) & ~links.failed
    ends = links.a[usable], links.b[usable]
    graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(fabric.size, fabric.size))
    labels = connected_components(graph, directed=False)[1]
    has_cpu = np.zeros(fabric.size, bool)
    has_cpu[labels[fabric.is_kind("cpu") & ~fabric.components.failed]] = True
    marked: Bools = has_cpu[labels]
    return marked

"""Which parts a CPU can drive."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST
from designer.graph.arrays import Bools
from designer.graph.components import connected_labels


def mark_hosted(fabric: Fabric) -> Bools:
    """Mark the components that reach a working CPU over working host links."""
    graph = fabric.graph
    usable = (graph.tier == HOST) & ~graph.failed
    labels = connected_labels(fabric.size, graph.a[usable], graph.b[usable])
    has_cpu = np.zeros(fabric.size, bool)
    has_cpu[labels[fabric.is_kind("cpu") & ~fabric.components.failed]] = True
    marked: Bools = has_cpu[labels]
    return marked

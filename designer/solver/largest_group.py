"""What is left of a design in which some GPUs have no path to others."""

from dataclasses import replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.solver.bisection import solve_bisection
from designer.solver.collectives import default_collectives
from designer.solver.latency import solve_latency
from designer.solver.solution import LargestGroup


def largest_group_alone(fabric: Fabric) -> Fabric:
    """Return the fabric with only its largest connected group of GPUs carrying traffic."""
    group, links = fabric.tiers.group, fabric.links
    kept = (group == np.bincount(group[fabric.gpus]).argmax()) | fabric.graph.passes_through
    carries = links.carries & kept[links.a] & kept[links.b]
    return replace(
        fabric,
        components=replace(fabric.components, carries=fabric.components.carries & kept),
        links=replace(links, carries=carries, capacity_GBps=links.capacity_GBps * carries),
    )


def solve_largest_group(fabric: Fabric) -> LargestGroup:
    """Solve the network of the largest connected group of GPUs."""
    alone = largest_group_alone(fabric)
    lost = np.setdiff1d(fabric.gpus, alone.gpus)
    return LargestGroup(
        gpus=len(alone.gpus),
        gpus_lost=len(lost),
        lost=fabric.component_ids(lost),
        bisection=solve_bisection(alone),
        latency=solve_latency(alone),
        collectives=default_collectives(alone),
    )

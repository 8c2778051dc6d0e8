"""What each tier's bisection and latency are taken over: its units, and the pieces they lie in."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Ints
from designer.graph.hashing import Columns
from designer.graph.subgraphs import Subgraph, Subgraphs

UNIT_NOUNS = ("GPU", "domain", "island")


def tiers_present(fabric: Fabric) -> list[int]:
    """Return the tiers that have two units to part, innermost first."""
    counts = (len(fabric.gpus), fabric.tiers.domains, fabric.tiers.islands, 1)
    return [tier for tier in (SCALE_UP, HOST, SCALE_OUT) if counts[tier] > counts[tier + 1]]


def units_of(fabric: Fabric, tier: int) -> Ints:
    """Return the unit (GPU, domain or island) of a tier that each component lies in, or NONE."""
    if tier != SCALE_UP:
        return fabric.tiers.domain if tier == HOST else fabric.tiers.island
    rank = np.full(fabric.size, NONE)
    rank[fabric.gpus] = np.arange(len(fabric.gpus))
    return rank


def distinct_pieces(
    fabric: Fabric, tier: int, component_values: Columns, link_values: Columns
) -> list[tuple[Subgraph, Ints]]:
    """Return a tier's pieces of two units or more, without copies.

    With each comes the unit of each of its components: counted from 0, and NONE except for GPUs.
    """
    graph = fabric.graph
    is_gpu = fabric.is_kind("gpu") & fabric.components.carries
    if tier == SCALE_OUT:
        own = np.flatnonzero(graph.carries)
        whole = Subgraph(np.arange(fabric.size), own, graph.a[own], graph.b[own])
        return [(whole, np.where(is_gpu, fabric.tiers.island, NONE))]
    counted = graph.carries & (graph.tier <= tier)
    values = (*link_values, graph.tier) if tier == HOST else link_values
    pieces = Subgraphs.of(
        units_of(fabric, tier + 1), graph.a, graph.b, counted, (is_gpu, *component_values), values
    )
    units, found = units_of(fabric, tier), []
    for piece in pieces.originals():
        gpus = is_gpu[piece.nodes]
        unit = np.full(len(gpus), NONE)
        unit[gpus] = np.unique(units[piece.nodes[gpus]], return_inverse=True)[1]
        if unit.max() > 0:
            found.append((piece, unit))
    return found

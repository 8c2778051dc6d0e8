"""What each tier's bisection and latency are taken over: its units, and the pieces they lie in."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Bools, Floats, Ints, distinct, first_rows
from designer.graph.subgraphs import Subgraph, Subgraphs
from designer.model.base import TIERS
from designer.model.cache import remember

UNIT_NOUNS = ("GPU", "domain", "island")


class Scope(NamedTuple):
    """A domain or an island."""

    piece: Subgraph
    """Its edges are rows of `graph.inner`."""
    unit: Ints
    """By node: counted from 0, and NONE except for GPUs."""


def tiers_present(fabric: Fabric) -> list[int]:
    """Return the tiers that have two units to part, innermost first."""
    counts = (len(fabric.gpus), fabric.tiers.domains, fabric.tiers.islands, 1)
    return [tier for tier in (SCALE_UP, HOST, SCALE_OUT) if counts[tier] > counts[tier + 1]]


def distinct_scopes(
    fabric: Fabric, pieces: Subgraphs, tier: int, edge_values: Callable[[Ints], Floats]
) -> list[Scope]:
    """Return the domains (for scale-up) or the islands (for host) of two units, without copies.

    The shapes of `pieces` must tell apart `edge_values`, which takes rows of `graph.inner`.
    Cost: linear in the GPUs, and in the edges of one piece of each shape.
    """
    examples, is_gpu, scopes = remember(
        f"{TIERS[tier]} scopes", pieces, lambda: _find_scopes(fabric, pieces, tier)
    )
    if len(scopes.shape) > 1:
        scopes = scopes.split_by_edges(edge_values(examples.edges))
    units, found = examples.nodes if tier == SCALE_UP else fabric.tiers.domain[examples.nodes], []
    for own in scopes.originals():
        gpus = is_gpu[own.nodes]
        unit = np.full(len(gpus), NONE)
        unit[gpus] = distinct(units[own.nodes[gpus]])[1]
        if unit.max() > 0:
            found.append(Scope(examples.part(own), unit))
    return found


def _find_scopes(fabric: Fabric, pieces: Subgraphs, tier: int) -> tuple[Subgraph, Bools, Subgraphs]:
    """Return one piece of each shape, with its working GPUs and its domains or islands."""
    # Of equal answers the first GPU's is given, so a shape's example is the piece that holds that.
    of_gpus = pieces.piece.take(fabric.gpus)
    first = first_rows(pieces.shape.take(of_gpus))
    examples = pieces.subgraph(of_gpus[first[first < len(of_gpus)]])
    nodes, edges = examples.nodes, fabric.graph.inner.take(examples.edges)
    is_gpu = fabric.is_kind("gpu")[nodes] & fabric.components.carries[nodes]
    wholes = (fabric.tiers.domain if tier == SCALE_UP else fabric.tiers.island)[nodes]
    scopes = Subgraphs.of(
        distinct(wholes + 1)[1] - (wholes.min() == NONE),
        examples.a,
        examples.b,
        edges.carries & (edges.tier <= tier),
        (is_gpu, fabric.components.part[nodes], fabric.graph.only_ends[nodes]),
        (edges.tier,),
    )
    return examples, is_gpu, scopes

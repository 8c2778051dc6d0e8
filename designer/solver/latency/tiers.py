"""The worst latency of each tier, and of the design."""

from dataclasses import fields, replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Ints
from designer.graph.subgraphs import Subgraph
from designer.model.base import TIERS
from designer.solver.latency.graph import PieceGraph
from designer.solver.latency.paths import describe_path
from designer.solver.latency.pruning import Pair
from designer.solver.latency.result import Latency, WorstPath
from designer.solver.latency.worst import worst_pair
from designer.solver.scopes import distinct_pieces, tiers_present

_PAIRS = (
    "GPUs in one domain",
    "GPUs in one island but different domains",
    "GPUs in different islands",
)


def solve_latency(fabric: Fabric) -> Latency:
    """Return the worst-case latency, with that of each tier that is present.

    Definition: the largest, over GPU pairs, of the quickest one-way path at zero load that stays
    in the innermost tier joining the pair. Missing if some pair has no path.
    Method and cost: see `worst_pair`, which runs once for each distinct domain or island; exact.
    """
    tiers = {TIERS[tier]: _worst_of_tier(fabric, tier) for tier in tiers_present(fabric)}
    if not tiers:
        return Latency(explanation=("With fewer than two GPUs there is no latency.",))
    worst = max(
        reversed(tiers.values()),
        key=lambda path: np.inf if path.worst_ns is None else path.worst_ns,
    )
    return Latency(**{f.name: getattr(worst, f.name) for f in fields(WorstPath)}, tiers=tiers)


def _worst_of_tier(fabric: Fabric, tier: int) -> WorstPath:
    if tier == SCALE_OUT and fabric.tiers.groups > 1:
        reason = f"The GPUs form {fabric.tiers.groups:,} groups with no path between them."
        return WorstPath(explanation=(reason,))
    delays = (fabric.through_ns, fabric.endpoint_ns, fabric.graph.only_ends)
    pieces = distinct_pieces(fabric, tier, delays, (fabric.edge_latency_ns,))
    pair, graph = max((_worst_of_piece(fabric, *piece) for piece in pieces), key=lambda w: w[0].ns)
    if np.isinf(pair.ns):
        first, second = fabric.component_ids(graph.piece.nodes[[pair.source, pair.target]])
        reason = f"Every path from {first} to {second} needs a relay by a part that does not relay."
        return WorstPath(explanation=(reason,))
    search = pair.search or graph.delays.search(pair.source)
    path = describe_path(fabric, tier, *graph.route(search, pair.target))
    claim = f"No pair of {_PAIRS[tier]} is slower than this one."
    return replace(path, explanation=(claim, *path.explanation))


def _worst_of_piece(fabric: Fabric, piece: Subgraph, unit: Ints) -> tuple[Pair, PieceGraph]:
    graph, gpus = PieceGraph(fabric, piece), np.flatnonzero(unit != NONE)
    return worst_pair(graph.delays, gpus, unit[gpus]), graph

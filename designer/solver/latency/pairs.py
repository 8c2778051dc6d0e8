"""The latency between chosen GPUs, by the same definition as the worst case."""

import numpy as np
from numpy.typing import ArrayLike

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST, SCALE_OUT
from designer.graph.arrays import Floats, Ints
from designer.graph.subgraphs import Subgraph
from designer.model.progress import report_progress
from designer.solver.latency.graph import PieceGraph
from designer.solver.latency.paths import describe_path
from designer.solver.latency.result import WorstPath
from designer.solver.scopes import units_of

_DELAYS_AT_ONCE = 2_000_000


def latency_matrix_ns(fabric: Fabric, gpus: ArrayLike) -> Floats:
    """Return the latency between each two of some GPUs, given as components.

    It is 0 from a GPU to itself, and infinite where there is no path.
    Cost: a search of the whole fabric for each GPU.
    """
    chosen = np.asarray(gpus, np.int64)
    joining = _joining_tiers(fabric, chosen)
    is_pair = chosen[:, None] != chosen
    matrix = np.zeros(joining.shape)
    for tier in np.unique(joining[is_pair]).tolist():
        graph, wanted = _graph_around(fabric, tier, chosen), is_pair & (joining == tier)
        places = np.searchsorted(graph.piece.nodes, chosen)
        batch = max(1, _DELAYS_AT_ONCE // graph.delays.arcs.shape[0])
        for start in range(0, len(chosen), batch):
            report_progress("latency matrix", start / len(chosen))
            rows = slice(start, start + batch)
            ns = graph.delays.between(places[rows], places)
            matrix[rows] = np.where(wanted[rows], ns, matrix[rows])
    return matrix


def path_between(fabric: Fabric, source: int, target: int) -> WorstPath:
    """Return the quickest path between two GPUs; its latency is None if there is none."""
    pair = np.array([source, target])
    tier = int(_joining_tiers(fabric, pair)[0, 1])
    graph = _graph_around(fabric, tier, pair)
    places = np.searchsorted(graph.piece.nodes, pair)
    search = graph.delays.search(int(places[0]))
    if source == target or np.isinf(graph.delays.ending_at(search.ns, places)[1]):
        return WorstPath()
    return describe_path(fabric, tier, *graph.route(search, int(places[1])))


def _joining_tiers(fabric: Fabric, gpus: Ints) -> Ints:
    domain, island = fabric.tiers.domain[gpus], fabric.tiers.island[gpus]
    return np.where(island[:, None] != island, SCALE_OUT, HOST * (domain[:, None] != domain))


def _graph_around(fabric: Fabric, tier: int, gpus: Ints) -> PieceGraph:
    """Return the graph of the domains, the islands or the design that some GPUs are in."""
    edges, inside = fabric.graph, np.ones(fabric.size, bool)
    if tier != SCALE_OUT:
        pieces = units_of(fabric, tier + 1)
        inside = np.isin(pieces, pieces[gpus])
    own = np.flatnonzero(edges.carries & (edges.tier <= tier) & inside[edges.a])
    place = np.cumsum(inside) - 1
    piece = Subgraph(np.flatnonzero(inside), own, place[edges.a[own]], place[edges.b[own]])
    return PieceGraph(fabric, piece)

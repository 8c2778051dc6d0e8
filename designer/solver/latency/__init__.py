"""Latency at zero load, with its path: the worst of each tier, or that of chosen GPUs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST, SCALE_OUT
from designer.graph.arrays import Content, Floats, Ints
from designer.graph.subgraphs import Subgraph, Subgraphs
from designer.model.base import TIERS
from designer.model.cache import remember
from designer.model.progress import batches
from designer.solver.latency.delays import PieceGraph
from designer.solver.latency.paths import Latency, WorstPath, describe_path
from designer.solver.latency.pruning import Pair
from designer.solver.latency.thinning import thin_network
from designer.solver.latency.worst import worst_pair
from designer.solver.scopes import distinct_scopes, tiers_present

_PAIRS = (
    "GPUs in one domain",
    "GPUs in one island but different domains",
    "GPUs in different islands",
)
_DELAYS_AT_ONCE = 2_000_000


class _Route(NamedTuple):
    graph: PieceGraph
    components: Ints
    edges: Ints | None
    """None if there is no path, and the components are only its ends."""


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
    return Latency(**vars(worst), tiers=tiers)


def _worst_of_tier(fabric: Fabric, tier: int) -> WorstPath:
    if tier == SCALE_OUT and fabric.tiers.groups > 1:
        reason = f"The GPUs form {fabric.tiers.groups:,} groups with no path between them."
        return WorstPath(explanation=(reason,))
    if tier == SCALE_OUT:
        worst = _worst_across_network(fabric)
    else:
        key = Content(fabric.timed_pieces, fabric.inner_latency_ns, _part_delays(fabric))
        worst = remember(f"worst {TIERS[tier]} path", key, lambda: _worst_inside(fabric, tier))
    if worst.edges is None:
        first, second = fabric.component_ids(worst.components)
        reason = f"Every path from {first} to {second} needs a relay by a part that does not relay."
        return WorstPath(explanation=(reason,))
    edges = worst.graph.rows_in(fabric.graph, worst.edges)
    path = describe_path(fabric, tier, worst.components, edges)
    claim = f"No pair of {_PAIRS[tier]} is slower than this one."
    return replace(path, explanation=(claim, *path.explanation))


def _worst_inside(fabric: Fabric, tier: int) -> _Route:
    found = []
    for scope in distinct_scopes(fabric, fabric.timed_pieces, tier, fabric.inner_latency_ns.take):
        graph = PieceGraph(fabric, scope.piece)
        found.append((_worst_pair_of(graph, scope.unit), graph))
    return _route_of(*max(found, key=lambda own: own[0].ns))


def _worst_across_network(fabric: Fabric) -> _Route:
    graph = _thinned_graph(fabric, fabric.timed_pieces, int(fabric.gpus[0]))
    is_gpu = (fabric.is_kind("gpu") & fabric.components.carries)[graph.nodes]
    unit = np.where(is_gpu, fabric.tiers.island[graph.nodes], NONE)
    return _route_of(_worst_pair_of(graph, unit), graph)


def _worst_pair_of(graph: PieceGraph, unit: Ints) -> Pair:
    gpus = np.flatnonzero(unit != NONE)
    return worst_pair(graph.delays, gpus, unit[gpus])


def _route_of(pair: Pair, graph: PieceGraph) -> _Route:
    if np.isinf(pair.ns):
        return _Route(graph, graph.nodes[[pair.source, pair.target]], None)
    return _Route(graph, *graph.route(pair.search or graph.delays.search(pair.source), pair.target))


def farthest_ns(fabric: Fabric, source: int, targets: Ints) -> float:
    """Return the latency from a GPU to the farthest of some others, on links of any tier.

    Every GPU relays, as a rank of a ring does even if it forwards nobody else's data.
    """
    pieces = fabric.timed_pieces
    if len(targets) + 1 < len(fabric.gpus):
        pieces = pieces.split_by_nodes(targets)
    graph = _thinned_graph(fabric, pieces, source, bool(fabric.graph.only_ends.any()))
    is_target = np.zeros(fabric.size, bool)
    is_target[targets] = True
    ends = np.flatnonzero(is_target.take(graph.nodes))
    return float(graph.delays.between(graph.nodes.searchsorted([source]), ends).max())


def _thinned_graph(
    fabric: Fabric, pieces: Subgraphs, anchor: int, every_gpu_relays: bool = False
) -> PieceGraph:
    def thin() -> PieceGraph:
        kept, network, levels = thin_network(fabric, pieces, anchor)
        return PieceGraph(fabric, _carrying(fabric, kept, HOST), network, every_gpu_relays, levels)

    network = fabric.graph.outer, fabric.outer_latency_ns
    key = Content(pieces, *network, _part_delays(fabric), anchor, every_gpu_relays)
    return remember("thinned network", key, thin)


def _part_delays(fabric: Fabric) -> Content:
    return Content(fabric.part_through_ns, fabric.part_endpoint_ns)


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
        places = np.searchsorted(graph.nodes, chosen)
        size = _DELAYS_AT_ONCE // graph.delays.arcs.size
        for rows in batches(len(chosen), size, "latency matrix"):
            ns = graph.delays.between(places[rows], places)
            matrix[rows] = np.where(wanted[rows], ns, matrix[rows])
    return matrix


def path_between(fabric: Fabric, source: int, target: int) -> WorstPath:
    """Return the quickest path between two GPUs; its latency is None if there is none."""
    pair = np.array([source, target])
    tier = int(_joining_tiers(fabric, pair)[0, 1])
    graph = _graph_around(fabric, tier, pair)
    places = np.searchsorted(graph.nodes, pair)
    search = graph.delays.search(int(places[0]))
    if source == target or np.isinf(graph.delays.ending_at(search.ns, places)[1]):
        return WorstPath()
    components, edges = graph.route(search, int(places[1]))
    return describe_path(fabric, tier, components, graph.rows_in(fabric.graph, edges))


def routes_between(fabric: Fabric, source: int, target: int) -> tuple[Ints, int]:
    """Return the links of all routes of the fewest hops between two GPUs, and how many those are.

    They keep to the innermost tier that joins the two. Parallel cables count as one route.
    """
    pair = np.array([source, target])
    graph = _graph_around(fabric, int(_joining_tiers(fabric, pair)[0, 1]), pair)
    edges, routes = graph.fewest_hops(*np.searchsorted(graph.nodes, pair).tolist())
    rows = graph.rows_in(fabric.graph, edges).tolist()
    ways = (fabric.graph.walk(edge, int(fabric.graph.a[edge])) for edge in rows)
    return np.unique(np.array([link for way in ways for link, _ in way], np.int64)), routes


def _joining_tiers(fabric: Fabric, gpus: Ints) -> Ints:
    domain, island = fabric.tiers.domain[gpus], fabric.tiers.island[gpus]
    return np.where(island[:, None] != island, SCALE_OUT, HOST * (domain[:, None] != domain))


def _graph_around(fabric: Fabric, tier: int, gpus: Ints) -> PieceGraph:
    """Return the graph of the design or, for an inner tier, of the pieces that some GPUs are in."""
    if tier == SCALE_OUT:
        everything = _carrying(fabric, np.arange(len(fabric.pieces.shape)), HOST)
        return PieceGraph(fabric, everything, np.flatnonzero(fabric.graph.outer.carries))
    return PieceGraph(fabric, _carrying(fabric, np.unique(fabric.pieces.piece[gpus]), tier))


def _carrying(fabric: Fabric, pieces: Ints, tier: int) -> Subgraph:
    """Return some pieces, with the edges up to a tier that carry."""
    whole, inner = fabric.pieces.subgraph(pieces), fabric.graph.inner
    is_used = inner.classes.carries & (inner.classes.tier <= tier)
    own = is_used.take(inner.like.take(whole.edges))
    return Subgraph(whole.nodes, whole.edges[own], whole.a[own], whole.b[own])

"""A lower bound for any graph, from routing one unit of traffic between every two GPUs.

A balanced cut parts h (n - h) pairs of the n GPUs, and all their traffic crosses it. So

    cut >= h (n - h) / max over edges of (load / capacity)

This holds for any routing, and the work of finding one must fit the effort. So it does not use
`graph.routing.Router`, which gives exact loads each way for a whole matrix of demands: it routes
from a sample of sources, and then moves traffic off the shortest paths.
"""

from collections.abc import Iterator

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.orbits import Orbits
from designer.graph.sparse import dijkstra
from designer.graph.trees import sum_below
from designer.model.progress import batches
from designer.solver.bisection.graph import BOUNDING_STAGE, CutGraph

PAIR_PROOF = (
    "The links can carry an even flow among the GPUs, of which that much must cross any such cut."
)

_ENTRIES_AT_ONCE = 400_000
_SUMS_TO_ROUTE_AN_EDGE = 60


def routing_work(graph: CutGraph, sources: int) -> int:
    """Return the cost, in sums, of routing from so many units once."""
    return _SUMS_TO_ROUTE_AN_EDGE * (sources * len(graph.a) + 20_000)


def routing_bound_estimate(graph: CutGraph) -> float:
    """Estimate the bound that routing would give if it loaded all edges evenly."""
    sample = graph.units[:: max(1, len(graph.units) // 16)]
    hops = dijkstra(graph.matrix, indices=sample, unweighted=True)[:, graph.units]
    return float(graph.capacity.sum() / hops.mean() / 2)


class PairRouting:
    """Routes the pairs over paths of fewest hops, and can then spread the load further."""

    def __init__(self, graph: CutGraph, work: int, orbits: Orbits | None = None) -> None:
        """Route from one unit of each orbit, or from a sample of those that `work` allows."""
        self._graph, self._rounds = graph, 0
        self._orbits = orbits or Orbits(np.arange(graph.size), np.arange(len(graph.a)))
        orbit = self._orbits.node[graph.units]
        _, first, sizes = np.unique(orbit, return_index=True, return_counts=True)
        count = max(1, work // (_SUMS_TO_ROUTE_AN_EDGE * len(graph.a)))
        sample = np.random.default_rng(0).permutation(len(first))[:count]
        self._sources = graph.units[first[sample]]
        self._senders = graph.gpus[self._sources] * sizes[sample]
        self._load = self._average_over_orbits(
            [self._route_by_hops(*batch) for batch in self._batches()]
        )
        # Mixing the loads of all edges costs about as much as four more sources.
        self.work = routing_work(graph, len(sample) + 4)
        """The cost of each `improve`."""

    @property
    def lower_bound(self) -> float:
        half, gpus, senders = self._graph.half, self._graph.gpus.sum(), self._senders.sum()
        # A sender on the larger side is parted from `half` GPUs, and any other from the rest.
        on_smaller_side = max(0, senders - (gpus - half))
        pairs = senders * half + on_smaller_side * (gpus - 2 * half)
        return float(pairs / 2 / self._load.max())

    @property
    def busiest_edge(self) -> int:
        return int(self._load.argmax())

    def improve(self) -> None:
        """Move some traffic to the paths that avoid busy edges: a Frank-Wolfe step."""
        self._rounds += 1
        sharpness = (8 + 4 * np.sqrt(self._rounds)) / self._load.max()
        price = np.exp(sharpness * (self._load - self._load.max())) + 1e-9
        lengths = price / self._graph.capacity
        other = self._average_over_orbits(
            [self._route_by_length(*batch, lengths) for batch in self._batches()]
        )
        mixes = (self._load + share * (other - self._load) for share in 0.6 ** np.arange(16))
        self._load = min(mixes, key=lambda load: np.logaddexp.reduce(sharpness * load))

    def _batches(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield some sources, with what each sends to each node on behalf of its whole orbit."""
        graph, sources = self._graph, self._sources
        for some in batches(len(sources), _ENTRIES_AT_ONCE // len(graph.a), BOUNDING_STAGE):
            yield sources[some], np.outer(self._senders[some], graph.gpus) / 2

    def _average_over_orbits(self, flows: list[Floats]) -> Floats:
        orbit = self._orbits.edge
        mean = np.bincount(orbit, np.sum(flows, axis=0)) / np.bincount(orbit)
        return np.asarray(mean[orbit] / self._graph.capacity)

    def _route_by_hops(self, sources: Ints, demand: Floats) -> Floats:
        """Work back from the farthest nodes, each sharing its flow among its edges by capacity."""
        graph = self._graph
        hops = np.nan_to_num(dijkstra(graph.matrix, indices=sources, unweighted=True), posinf=0)
        hops = hops.astype(np.min_scalar_type(-int(hops.max()) - 1))
        rise = hops[:, graph.b] - hops[:, graph.a]
        row, edge = np.nonzero(rise)
        a, b = row * graph.size + graph.a[edge], row * graph.size + graph.b[edge]
        far = np.where(rise[row, edge] > 0, b, a)
        distance = hops.ravel()[far]
        order = np.argsort(distance, kind="stable")
        edge, far, near = edge[order], far[order], (a + b - far)[order]
        flow = graph.capacity[edge]
        flow /= np.bincount(far, flow)[far]
        passing, bounds = demand.ravel(), np.cumsum(np.bincount(distance)).tolist()
        for end, start in zip(bounds[:0:-1], bounds[-2::-1], strict=True):
            flow[start:end] *= passing[far[start:end]]
            np.add.at(passing, near[start:end], flow[start:end])
        return np.bincount(edge, flow, len(graph.a)).astype(float)

    def _route_by_length(self, sources: Ints, demand: Floats, lengths: Floats) -> Floats:
        """Send everything down each source's tree of shortest paths."""
        graph = self._graph
        before = dijkstra(graph.matrix_of(lengths), indices=sources, return_predecessors=True)[1]
        passing = sum_below(before, demand)
        forward = passing[:, graph.b] * (before[:, graph.b] == graph.a)
        backward = passing[:, graph.a] * (before[:, graph.a] == graph.b)
        return np.asarray((forward + backward).sum(axis=0))

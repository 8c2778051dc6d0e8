"""Routes demands over any paths so that the busiest link is least busy: maximum concurrent flow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.graph.arcs import Arcs
from designer.graph.arrays import Bools, Floats, Ints, digest, numbered_by_first
from designer.graph.hashing import hash_rows, refine_colours
from designer.graph.sparse import coo_array, dijkstra
from designer.graph.trees import sum_below
from designer.model.cache import remember
from designer.model.progress import report_progress

# Both count sources times arcs.
MAX_EXACT_FLOWS = 6_000
MAX_BALANCED_FLOWS = 60_000
# Routes this near to the best are left alone.
NEAR_ENOUGH = 1.02
_ROUNDS = 60
_MAX_KEPT = 64
_LENGTH_WEIGHT = 1e-3


def can_balance(senders: int, edges: int) -> bool:
    """Whether a problem is small enough to be given more than its shortest paths."""
    return 2 * senders * edges <= MAX_BALANCED_FLOWS


@dataclass(frozen=True, eq=False)
class FlowGraph:
    """An undirected graph whose links have a rate each way. Several edges may share one link."""

    a: Ints
    b: Ints
    link: Ints
    rate: Floats
    """By link."""
    length: Floats
    """By link. Of equally quick routings, the shortest is taken."""
    relays: Bools
    terminals: Ints

    def busy(self, loads: Floats) -> float:
        """Return the time for which some loads hold their busiest link."""
        return float((loads / self.rate).max(initial=0))

    def balance(self, demand: Floats, loads: Floats, enough: float = 0.0) -> Floats:
        """Return better loads for a terminals-by-terminals demand, or `loads` itself.

        Definition: the routing whose busiest link is least busy, or is busy for `enough`.
        Method: none if a cut or the dual shows that `loads` is near the best. Else a linear
        programme with a commodity for each source, which is exact; above MAX_EXACT_FLOWS, steps
        of Frank-Wolfe, which come near; and above MAX_BALANCED_FLOWS, none.
        """
        busy, senders = self.busy(loads), np.flatnonzero(demand.any(axis=1))
        if not can_balance(len(senders), len(self.a)):
            return loads
        if busy <= NEAR_ENOUGH * max(enough, self._at_ends(demand)):
            return loads

        def solve() -> Floats:
            problem = _Problem(self, senders, demand)
            if busy <= NEAR_ENOUGH * problem.lower_bound(loads):
                return loads
            if 2 * len(senders) * len(self.a) <= MAX_EXACT_FLOWS:
                return problem.solve_exactly(loads, enough)
            return problem.descend(loads, enough)

        key = digest(*vars(self).values(), demand, loads, repr(enough))
        found = remember("concurrent flows", key, solve, _MAX_KEPT)
        return found.copy() if NEAR_ENOUGH * self.busy(found) < busy else loads

    def _at_ends(self, demand: Floats) -> float:
        """Return the time that the terminals' own links need."""
        ends, rates = np.concatenate([self.a, self.b]), np.tile(self.rate[self.link], 2)
        width = np.bincount(ends, rates, len(self.relays))[self.terminals]
        most = np.maximum(demand.sum(axis=0), demand.sum(axis=1))
        return float((most / np.where(width > 0, width, np.inf)).max())


class _Problem:
    """One demand on directed arcs. A node that does not relay sends from a copy of itself."""

    def __init__(self, graph: FlowGraph, senders: Ints, demand: Floats) -> None:
        self._graph, size = graph, len(graph.relays)
        number = _canonical_numbers(graph, demand)
        start = number + size * ~graph.relays
        tail, head = start[np.r_[graph.a, graph.b]], number[np.r_[graph.b, graph.a]]
        way = np.r_[graph.link, graph.link + len(graph.rate)]
        self._rates = np.tile(graph.rate, 2)
        order = np.lexsort((self._rates[way], head, tail))
        self._tail, self._head, self._way = tail[order], head[order], way[order]
        senders = senders[np.argsort(number[graph.terminals[senders]])]
        self._sources, self._size = start[graph.terminals[senders]], 2 * size
        self._wanted = np.zeros((len(senders), self._size))
        self._wanted[:, number[graph.terminals]] = demand[senders]

    def lower_bound(self, loads: Floats) -> float:
        """Return the dual's value with a price on the busiest links only."""
        busy = loads.ravel() / self._rates
        bounds = []
        for prices in (np.ones(len(busy)), 1 / self._rates):
            prices = prices * (busy * NEAR_ENOUGH >= busy.max())
            graph = Arcs.of(self._size, self._tail, self._head, prices[self._way]).matrix
            distance = np.where(self._wanted > 0, dijkstra(graph, indices=self._sources), 0)
            bounds.append(float(np.vdot(distance, self._wanted) / (prices @ self._rates)))
        return max(bounds)

    def solve_exactly(self, loads: Floats, enough: float) -> Floats:
        from scipy.optimize import linprog

        report_progress("balancing routes")
        sources, arcs = len(self._sources), len(self._tail)
        source, arc = np.divmod(np.arange(sources * arcs), arcs)
        flow, last = np.arange(len(arc)), len(arc)
        # Flows are in units of the largest load, and the last variable is the time over that now.
        unit, busy = float(loads.max()), self._graph.busy(loads)
        nodes = source * self._size + np.stack([self._head[arc], self._tail[arc]])
        signs = np.repeat([1.0, -1.0], last)
        kept = coo_array((signs, (nodes.ravel(), np.tile(flow, 2))), (self._wanted.size, last + 1))
        arriving = self._wanted.copy()
        arriving[np.arange(sources), self._sources] -= self._wanted.sum(axis=1)
        ways, row = self._ways
        cells = np.r_[row[arc], np.arange(len(ways))], np.r_[flow, np.full(len(ways), last)]
        room = coo_array((np.r_[np.ones(last), -self._rates[ways] * busy / unit], cells))
        length = np.tile(self._graph.length, 2)
        costs = _LENGTH_WEIGHT * length[self._way[arc]] * unit / (length @ loads.ravel())
        limits = np.tile([0.0, np.inf], (last + 1, 1))
        limits[last, 0] = enough / busy
        solved = linprog(
            np.r_[costs, 1] / costs.min(),
            room,
            np.zeros(len(ways)),
            kept,
            arriving.ravel() / unit,
            limits,
            method="highs-ipm" if last > MAX_EXACT_FLOWS // 6 else "highs-ds",
        )
        if not solved.success:
            return self.descend(loads, enough)
        sent = np.where(solved.x[:last] > 1e-9, solved.x[:last], 0) * unit
        return np.bincount(self._way[arc], sent, loads.size).reshape(2, -1).astype(float)

    @cached_property
    def _ways(self) -> tuple[Ints, Ints]:
        """The directions of links that are in use, in the arcs' order, and each arc's."""
        row = numbered_by_first(self._way)
        ways = np.zeros(row.max() + 1, np.int64)
        ways[row] = self._way
        return ways, row

    def descend(self, loads: Floats, enough: float) -> Floats:
        """Move traffic, a share at a time, to the paths that avoid the busy links."""
        busy = best = loads.ravel() / self._rates
        shares = 0.6 ** np.arange(16)[:, None]
        for done in range(_ROUNDS):
            if best.max() <= NEAR_ENOUGH * enough:
                break
            report_progress("balancing routes", done / _ROUNDS)
            sharpness = (8 + 4 * np.sqrt(done) + done / 2) / busy.max()
            prices = (np.exp(sharpness * (busy - busy.max())) + 1e-6) / self._rates
            other = self._send_by_cheapest(prices) / self._rates
            enough = max(enough, float(np.average(other, weights=prices * self._rates)))
            mixes = busy + shares * (other - busy)
            busy = mixes[np.logaddexp.reduce(sharpness * mixes, axis=1).argmin()]
            best = busy if busy.max() < best.max() else best
        return (best * self._rates).reshape(2, -1)

    def _send_by_cheapest(self, prices: Floats) -> Floats:
        order = np.argsort(prices[self._way], kind="stable")
        arcs = order[np.unique((self._tail * self._size + self._head)[order], return_index=True)[1]]
        tail, head, way = self._tail[arcs], self._head[arcs], self._way[arcs]
        graph = Arcs.of(self._size, tail, head, prices[way]).matrix
        before = dijkstra(graph, indices=self._sources, return_predecessors=True)[1]
        carried = sum_below(before, self._wanted)[:, head] * (before[:, head] == tail)
        return np.bincount(way, carried.sum(axis=0), len(prices)).astype(float)


def _canonical_numbers(graph: FlowGraph, demand: Floats) -> Ints:
    """Number the nodes by their wiring, so that the order of a file breaks no tie."""
    traffic = np.zeros((2, len(graph.relays)))
    traffic[:, graph.terminals] = np.array([demand.sum(axis=0), demand.sum(axis=1)]) / demand.max()
    colours = hash_rows(graph.relays, *traffic.round(6))
    colours = refine_colours(colours, graph.a, graph.b, hash_rows(graph.rate[graph.link]))
    return np.argsort(np.argsort(colours, kind="stable"))

"""Finds the slowest pair of ends while searching from as few of them as it can."""

from dataclasses import dataclass

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.hashing import alike_rows, hash_rows
from designer.model.progress import report_progress
from designer.solver.latency.bounds import bounds_across_mesh, bounds_by_best_hub
from designer.solver.latency.delays import Delays, Search

# Sums of the same delays in another order differ by less than this share.
ROUNDING = 1e-11

_MAX_ROUNDS = 64
_ENDS_WORTH_COMPARING = 16
_ENDS_A_ROUND = 100
_DELAYS_AT_ONCE = 200_000
# Bounding pairs may take about the work of so many searches in a round, and now and then more.
_SEARCHES_FOR_PAIRS = 2
_MAX_OPEN_PAIRS = 2_000_000


@dataclass(frozen=True, eq=False)
class Pair:
    """Two ends and their latency."""

    ns: float = -np.inf
    source: int = 0
    target: int = 0
    search: Search | None = None
    """The search from the source, if it was kept."""


class SlowestPair:
    """Keeps the slowest pair found, and the ends that could still be part of a slower one.

    No pair is slower than its path through a hub. So one search from a hub bounds every pair, and
    an end is dropped once it has been searched from or its bound is no more than the slowest found.
    """

    def __init__(self, delays: Delays, ends: Ints, unit: Ints) -> None:
        """Take the ends, as nodes, and their units; two ends of one unit are not a pair."""
        self._delays, self._unit = delays, unit
        self.ends = ends
        self.bound_ns = np.full(len(ends), np.inf)
        self._hub_ns = np.empty((0, len(ends)))
        self.slowest = Pair()

    @property
    def is_worth_bounding(self) -> bool:
        """Whether searching from every end that is left would take long.

        A thinned graph is searched as the whole one would be, so that ties fall the same way.
        """
        is_large = len(self.ends) * len(self._delays.arcs.heads) > _DELAYS_AT_ONCE
        return len(self.ends) > 2 and (is_large or self._delays.thinned_levels > 0)

    @property
    def _enough_ns(self) -> float:
        return self.slowest.ns * (1 + ROUNDING)

    def limit(self, bound_ns: Floats | float) -> None:
        """Take a bound for each end that is left, and drop the ends that it rules out."""
        self.bound_ns = np.minimum(self.bound_ns, bound_ns)
        kept = np.flatnonzero(self.bound_ns > self._enough_ns)
        self.ends, self._unit = self.ends[kept], self._unit[kept]
        self.bound_ns, self._hub_ns = self.bound_ns[kept], self._hub_ns[:, kept]

    def search_from(self, index: int) -> tuple[Search, Floats]:
        """Search from one end. Return that, and the latency to each end that it pairs with."""
        delays, source = self._delays, int(self.ends[index])
        search = delays.search(source)
        reach_ns = delays.ending_at(search.ns, self.ends)
        ns = np.where(self._unit == self._unit[index], -np.inf, reach_ns + delays.end_ns[source])
        if ns.max() > self.slowest.ns:
            self.slowest = Pair(float(ns.max()), source, int(self.ends[ns.argmax()]), search)
        if delays.relays[source]:
            self._hub_ns = np.vstack([self._hub_ns, reach_ns])
        self.bound_ns[index] = -np.inf
        return search, ns

    def bound_by_hubs(self) -> None:
        """Search from the end with the worst bound, make a hub of its worst path, and repeat."""
        if self.is_worth_bounding:
            self.limit(bounds_across_mesh(self._delays, self.ends))
        for done in range(_MAX_ROUNDS):
            # Later rounds pay only if they can save many searches.
            if not self.is_worth_bounding or len(self.ends) < _ENDS_A_ROUND * (done - 16):
                return
            report_progress("latency: bounding the worst pair", done / _MAX_ROUNDS)
            index = int(self.bound_ns.argmax())
            earlier = self._hub_ns[:, index, None] + self._hub_ns
            search, ns = self.search_from(index)
            # The longest of the paths that the hubs so far fail to bound has the most central hub.
            is_open = earlier.min(axis=0, initial=np.inf) > self._enough_ns
            is_open &= ns > -np.inf
            partner = np.where(is_open | ~is_open.any(), ns, -np.inf).argmax()
            self._add_hub(search.nodes_to(int(self._delays.arrival[self.ends[partner]])))
            self.limit(np.inf)
            self._bound_by_each_hub()
            if done == 0 and self.is_worth_bounding and self.slowest.target in self.ends:
                # Every path in a torus runs near one of two opposite GPUs.
                self.search_from(int(np.flatnonzero(self.ends == self.slowest.target)[0]))
                self.limit(np.inf)
            self._bound_pair_by_pair(is_thorough=done % 12 == 11)

    def _add_hub(self, path: list[int]) -> None:
        delays = self._delays
        for is_fit in (delays.in_network, delays.relays):
            if nodes := [node for node in path if is_fit[node]]:
                search = delays.search(nodes[len(nodes) // 2])
                self._hub_ns = np.vstack([self._hub_ns, delays.ending_at(search.ns, self.ends)])
                return

    def _bound_by_each_hub(self) -> None:
        """Pair each end with the farthest from a hub, for as long as that drops many."""
        before = np.inf
        while 0 < len(self.ends) < 0.9 * before:
            before, bound_ns = len(self.ends), self.bound_ns
            for ns in self._hub_ns:
                in_farthest = self._unit == self._unit[ns.argmax()]
                if in_farthest.all():
                    self.limit(-np.inf)
                    return
                partner_ns = np.where(in_farthest, ns[~in_farthest].max(), ns.max())
                bound_ns = np.minimum(bound_ns, ns + partner_ns)
            self.limit(bound_ns)

    def _bound_pair_by_pair(self, is_thorough: bool) -> None:
        if len(self._hub_ns) and self.is_worth_bounding:
            searches = _SEARCHES_FOR_PAIRS * (25 if is_thorough else 1)
            work = min(searches * len(self._delays.arcs.heads), _MAX_OPEN_PAIRS * len(self._hub_ns))
            self.limit(bounds_by_best_hub(self._hub_ns, self._unit, self._enough_ns, work))

    def _one_of_each_twin(self, indices: Ints) -> Ints:
        """Keep the first of the ends that can swap places, and so have equally slow pairs."""
        delays, ends, unit = self._delays, self.ends[indices], self._unit[indices]
        shared = np.where(np.bincount(self._unit)[unit] > 1, unit, -1)
        kinds = hash_rows(delays.wiring[ends], delays.end_ns[ends], shared)
        return indices[alike_rows(kinds)[1]]

    def finish(self) -> Pair:
        """Search from the ends that are left, worst bound first, and return the slowest pair."""
        self.limit(np.inf)
        total, batch = len(self.ends), max(1, _DELAYS_AT_ONCE // self._delays.arcs.size)
        while len(self.ends) > 1 and self.slowest.ns < np.inf:
            report_progress("latency: searching", 1 - len(self.ends) / total)
            done = np.argsort(-self.bound_ns, kind="stable")[:batch]
            chosen = done if len(done) < _ENDS_WORTH_COMPARING else self._one_of_each_twin(done)
            ns = self._delays.between(self.ends[chosen], self.ends)
            ns[self._unit[chosen, None] == self._unit] = -np.inf
            row, column = divmod(int(ns.argmax()), len(self.ends))
            if ns[row, column] > self.slowest.ns:
                source, target = self.ends[[chosen[row], column]].tolist()
                self.slowest = Pair(float(ns[row, column]), source, target)
            self.bound_ns[done] = -np.inf
            self.limit(np.inf)
        return self.slowest

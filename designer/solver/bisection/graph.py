"""The problem that every tier comes down to, and the interval that answers it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints, distinct
from designer.graph.flow import min_cut
from designer.graph.matrices import capacity_matrix
from designer.graph.sparse import coo_array, csr_array

BOUNDING_STAGE = "bisection: proving a lower bound"
# Two capacities this close differ only by the rounding of their sums.
TOLERANCE = 1e-10
# How far an eigenvalue or an integer programme may overshoot.
_SOLVER_TOLERANCE = 1e-5
# Up to here, a table of all pairs is quicker than a sparse matrix.
_MAX_DENSE_NODES = 200
_MIN_EDGES_FOR_MATRIX = 5000


@dataclass(frozen=True, eq=False)
class CutGraph:
    """Units, which hold GPUs, and free nodes, which hold none, joined by undirected edges.

    Units come first, and merging keeps their order, so a split of them means the same throughout.
    """

    gpus: Ints
    """By node."""
    a: Ints
    b: Ints
    capacity: Floats

    @property
    def size(self) -> int:
        return len(self.gpus)

    @cached_property
    def units(self) -> Ints:
        return np.flatnonzero(self.gpus)

    @cached_property
    def half(self) -> int:
        """The GPUs on the smaller side of the most equal split."""
        return smaller_half(self.gpus[self.units])

    @cached_property
    def degree(self) -> Floats:
        """The capacity at each node."""
        return self.weigh_neighbours(np.ones(self.size))

    def weigh_neighbours(self, values: Floats) -> Floats:
        """Add up, for each node, the value at the far end of each edge times its capacity."""
        if len(self.a) < _MIN_EDGES_FOR_MATRIX:
            return self.sum_at_ends(self.capacity * values[self.b], self.capacity * values[self.a])
        forward, backward = self._arcs
        sums: Floats = forward @ values + backward @ values
        return sums

    @cached_property
    def _arcs(self) -> tuple[coo_array, coo_array]:
        forward = coo_array((self.capacity, (self.a, self.b)), shape=(self.size, self.size))
        return forward, forward.T

    @cached_property
    def matrix(self) -> csr_array:
        """The capacities, as a symmetric matrix."""
        return self.matrix_of(self.capacity)

    def matrix_of(self, values: Floats) -> csr_array:
        """Return a value for each edge as a symmetric matrix."""
        return capacity_matrix(self.size, self.a, self.b, values)

    def sum_at_ends(self, at_a: Floats, at_b: Floats) -> Floats:
        """Add up, by node, one value for each end of each edge."""
        total = np.bincount(self.a, at_a, self.size) + np.bincount(self.b, at_b, self.size)
        return total.astype(float, copy=False)

    @cached_property
    def capacity_gcd(self) -> float:
        """A capacity that divides every edge's, and so every cut's; 0 if none is seen."""
        for divisor in (1, 2, 3, 4, 6, 8, 9, 12, 16, 18, 32):
            multiples = self.capacity / (capacity_gcd := float(self.capacity.min()) / divisor)
            if np.allclose(multiples, np.rint(multiples), rtol=1e-13, atol=0):
                return capacity_gcd
        return 0.0

    def cut(self, side: Bools) -> float:
        """Return the capacity between the marked nodes and the rest."""
        return float(self.capacity[side[self.a] != side[self.b]].sum())

    def contract(self, labels: Ints) -> "CutGraph":
        """Return the graph with one node for each label (0, 1, ...) and no parallel edges."""
        size = int(labels.max()) + 1
        gpus = np.bincount(labels, self.gpus, size).astype(np.int64)
        labels = labels.astype(np.int32)
        a, b = labels.take(self.a), labels.take(self.b)
        low, high = np.minimum(a, b), np.maximum(a, b)
        if len(low) < _MIN_EDGES_FOR_MATRIX:
            pairs, pair = distinct(low.astype(np.int64) * size + high)
            capacity = np.bincount(pair, self.capacity, len(pairs)).astype(float, copy=False)
            low, high = np.divmod(pairs, size)
        else:
            merged = csr_array((self.capacity, (low, high)), shape=(size, size))
            low = np.repeat(np.arange(size), np.diff(merged.indptr))
            high, capacity = merged.indices.astype(np.int64), merged.data
        apart = low != high
        return CutGraph(gpus, low[apart], high[apart], capacity[apart])


def place_free_nodes(graph: CutGraph, chosen: Bools) -> Bools:
    """Return the least cut for each row of `chosen`, which marks the units of one side.

    Several rows are solved in one flow, on as many copies of the free nodes.
    """
    free = np.flatnonzero(graph.gpus == 0)
    copies = len(chosen)
    node = np.empty((copies, graph.size), np.int64)
    node[:, graph.units] = np.where(chosen, 0, 1)
    node[:, free] = 2 + np.arange(copies * len(free)).reshape(copies, len(free))
    if len(free) == 0:
        return np.asarray(node == 0)
    if copies == 1 and len(free) + 2 <= _MAX_DENSE_NODES:
        return _least_side(
            2 + len(free), node[0].take(graph.a), node[0].take(graph.b), graph.capacity
        )[node]
    edges = np.flatnonzero((graph.gpus[graph.a] == 0) | (graph.gpus[graph.b] == 0))
    a, b = node[:, graph.a[edges]].ravel(), node[:, graph.b[edges]].ravel()
    capacity = np.tile(graph.capacity[edges], copies)
    return min_cut(2 + copies * len(free), a, b, capacity, 0, 1)[1][node]


def _least_side(size: int, a: Ints, b: Ints, capacity: Floats) -> Bools:
    """Return the smallest side round node 0 of a least cut from node 1, among a few nodes."""
    between = np.bincount(a * size + b, capacity, size * size).reshape(size, size)
    between[0, 1] = between[1, 0] = 0
    a, b = np.nonzero(between * (1 - np.eye(size)))
    return min_cut(size, a, b, between[a, b].astype(float), 0, 1)[1]


@dataclass
class Interval:
    """The best cut and the best lower bound so far."""

    side: Bools
    cut: float = np.inf
    lower_bound: float = 0.0
    proof: str = "No capacity is negative."
    """What the bound rests on, as a sentence."""

    @property
    def closed(self) -> bool:
        return self.lower_bound >= self.cut * (1 - TOLERANCE)

    def offer_cut(self, graph: CutGraph, side: Bools) -> None:
        """Keep a balanced cut if it is the smallest yet."""
        cut = graph.cut(side)
        if cut < self.cut * (1 - TOLERANCE / 100):
            self.cut, self.side = cut, side
            self._check_order()

    def offer_lower_bound(self, graph: CutGraph, bound: float, proof: str) -> None:
        """Keep a bound if it is the highest yet, once raised to a size that a cut can have."""
        if 0 < bound < self.cut * (1 - TOLERANCE) and graph.capacity_gcd:
            multiple = math.ceil(bound / graph.capacity_gcd * (1 - TOLERANCE))
            bound = max(bound, graph.capacity_gcd * multiple)
        if bound > self.lower_bound:
            self.lower_bound, self.proof = bound, proof
            self._check_order()

    def _check_order(self) -> None:
        """A bound above a real cut is a wrong proof, which would otherwise pass as exact."""
        if self.lower_bound > self.cut * (1 + _SOLVER_TOLERANCE):
            raise ArithmeticError(
                f"lower bound {self.lower_bound} exceeds cut {self.cut}: {self.proof}"
            )


def smaller_half(gpus: Ints) -> int:
    """Return the most GPUs that whole units can add up to without passing half of all.

    Method: subset sums as the bits of one integer, taking equal units in powers of two.
    """
    if gpus.min() == gpus.max():
        return int(gpus[0]) * (len(gpus) // 2)
    sums, within_half = 1, (2 << int(gpus.sum()) // 2) - 1
    for size, count in zip(*np.unique(gpus, return_counts=True), strict=True):
        left, batch = int(count), 1
        while left:
            batch = min(batch, left)
            sums |= (sums << batch * int(size)) & within_half
            left, batch = left - batch, 2 * batch
    return sums.bit_length() - 1


def lowest_half(scores: Floats, gpus: Ints, half: int) -> Bools:
    """Mark units of low score that hold exactly `half` GPUs, which must be possible."""
    order = np.argsort(scores, kind="stable")
    taken = int(np.searchsorted(np.cumsum(gpus[order]), half, side="right"))
    chosen = np.zeros(len(gpus), bool)
    chosen[order[:taken]] = True
    missing, choices = half - int(gpus[chosen].sum()), 1
    if missing == 0:
        return chosen
    # Change the units nearest the border, looking at more of each size until the sum works out.
    distance = np.abs(np.argsort(order) - taken + 0.5)
    gain = np.where(chosen, -gpus, gpus)
    by_gain = np.lexsort((distance, gain))
    nearness = np.arange(len(gpus)) - np.searchsorted(gain[by_gain], gain[by_gain])
    while True:
        near = by_gain[nearness < choices]
        changed = _cheapest_sum(gain[near], distance[near], missing)
        if changed is not None:
            chosen[near[changed]] ^= True
            return chosen
        choices *= 2


def _cheapest_sum(values: Ints, costs: Floats, total: int) -> Bools | None:
    """Mark the cheapest values that add up to a positive total, if any do."""
    zero = int(-values[values < 0].sum())
    cheapest = np.full(zero + max(total, int(values[values > 0].sum())) + 1, np.inf)
    cheapest[zero] = 0
    used = []
    for value, cost in zip(values.tolist(), costs.tolist(), strict=True):
        with_it = np.roll(cheapest, value) + cost
        used.append(with_it < cheapest)
        cheapest = np.minimum(cheapest, with_it)
    place = zero + total
    if np.isinf(cheapest[place]):
        return None
    marked = np.zeros(len(values), bool)
    for index in reversed(range(len(values))):
        marked[index] = used[index][place]
        place -= int(values[index]) * bool(marked[index])
    return marked

"""Spreads traffic over all the shortest paths of a graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints, distinct
from designer.graph.components import connected_labels
from designer.graph.demands import FlowDemand, MatrixDemand
from designer.graph.hashing import hash_neighbours
from designer.graph.matrices import capacity_matrix
from designer.graph.sparse import csr_array
from designer.model.progress import batches, report_progress

# Below this many nodes a dense product is quicker than the bookkeeping of a sparse one.
_DENSE_NODES = 160
_DENSE_PRODUCTS = 1 << 19
_CELLS_AT_ONCE = 1 << 21
_GATHERED_AT_ONCE = 1 << 16
_CELLS_KEPT = 1 << 22
_FAR = 1 << 28


@dataclass(frozen=True, eq=False)
class _Search:
    """Breadth-first searches from some classes of terminals, one column each."""

    classes: Ints
    hops: Ints
    """Nodes by columns; 0 where there is no path."""
    paths: Floats
    """The summed weight of the shortest paths."""
    fronts: list[Ints]
    """The flat positions at each distance."""
    relaying: list[Ints]
    """Those of them at nodes that relay."""
    inwards: list[tuple[slice, Floats]] = field(default_factory=list)
    """What `Router._arcs_inwards` found, if that is a single batch."""

    @cached_property
    def per_path(self) -> Floats:
        """One over `paths`, or 0."""
        return np.divide(1, self.paths, out=np.zeros(self.paths.shape), where=self.hops > 0)


class PairLoads(NamedTuple):
    """What some pairs put on arcs, an entry for each. Arcs are the links one way, then back."""

    pair: Ints
    arc: Ints
    load: Floats


class Router:
    """Routes between the terminals of an undirected graph, through the nodes that relay.

    Definition: a pair's traffic takes its paths of fewest hops, each in proportion to the chance
    that a walk which picks links by capacity follows it. So a switch with five links to each end
    gets 5/4 of the traffic of one with four, and a bundle that has lost a cable gets less.
    Method: path counts by breadth-first search, then Brandes' backward sum. Terminals with the
    same neighbours (twins) share one search, which is exact.
    Cost: O(K L) for K classes of twins and L links.
    """

    def __init__(
        self,
        a: Ints,
        b: Ints,
        capacity: Floats,
        relays: Bools,
        terminals: Ints,
        merge_twins: bool = True,
    ) -> None:
        if len(relays) > _DENSE_NODES:
            used, numbers = distinct(np.concatenate([a, b, terminals]))
            a, b, terminals = np.split(numbers, [len(a), 2 * len(a)])
            relays = relays[used]
        self._relays, self._terminals, size = relays, terminals, len(relays)
        self._tail, self._head = np.concatenate([a, b]), np.concatenate([b, a])
        both = np.concatenate([capacity, capacity])
        total = np.bincount(self._tail, both, size)
        weight = both / np.sqrt(total[self._tail] * total[self._head])
        # A common factor changes no share, and keeps the products along long paths in range.
        self._weight = weight / np.exp(np.log(weight).mean()) if len(a) else weight
        self._matrix: Any
        if size <= _DENSE_NODES:
            cells = np.bincount(self._tail * size + self._head, self._weight, size * size)
            self._matrix = cells.reshape(size, size).astype(float)
        else:
            self._matrix = capacity_matrix(size, a, b, self._weight[: len(a)])
        twins = hash_neighbours(size, a, b, self._weight[: len(a)])
        marks = twins[terminals] if merge_twins else np.arange(len(terminals))
        _, self._first, self._class = np.unique(marks, return_index=True, return_inverse=True)
        self._kept: list[_Search] | None = None

    @cached_property
    def hops(self) -> Ints:
        """Terminals by terminals: the length of the shortest path; 0 for none, and to itself."""
        hops: Ints = self._hops_to_class[self._terminals][:, self._class]
        np.fill_diagonal(hops, 0)
        return hops

    @cached_property
    def _hops_to_class(self) -> Ints:
        """Nodes by classes of terminals."""
        narrow = np.min_scalar_type(-len(self._relays) - 2)
        return np.hstack([search.hops.astype(narrow) for search in self._searches()])

    @cached_property
    def reach(self) -> Bools:
        """Terminals by terminals: whether there is a path."""
        if len(self._relays) <= _DENSE_NODES or not self._relays.all():
            return self.hops > 0
        piece = connected_labels(len(self._relays), self._tail, self._head)[self._terminals]
        joined: Bools = piece[:, None] == piece
        return joined

    def route(self, demand: FlowDemand | Floats) -> Floats:
        """Return the loads of a demand, or of a terminals-by-terminals one with a zero diagonal."""
        demand = MatrixDemand(demand) if isinstance(demand, np.ndarray) else demand
        neighbours, sources, targets, shares = self._neighbours
        onward, last = np.zeros((2, len(self._tail)))
        if len(neighbours):
            onward[neighbours] = demand.between(sources, targets) * shares
        if not (len(neighbours) and demand.is_only_between(sources, targets)):
            for search in self._searches():
                self._add_loads(search, demand, onward, last)
        return onward.reshape(2, -1) + last.reshape(2, -1)[::-1]

    def pair_loads(self, sources: Ints, targets: Ints) -> PairLoads:
        """Return the loads of one unit from each source to its target, which it must reach.

        Method: walk each pair's shortest paths a hop at a time, sum their weights back from the
        target, and then share the unit out by those sums. It gives what `route` does.
        Cost: linear in the arcs at those paths, so it suits a few near pairs in a large graph.
        """
        size, (order, starts) = len(self._relays), self._arcs_by_tail
        hops, column, end = self._hops_to_class, self._class[targets], self._terminals[targets]
        pair, node, steps = np.arange(len(sources)), self._terminals[sources], []
        while len(pair):
            degrees = starts[node + 1] - starts[node]
            before = np.repeat(np.arange(len(node)), degrees)
            arc = order[np.arange(len(before)) + (starts[node + 1] - degrees.cumsum())[before]]
            pair, head, left = pair[before], self._head[arc], hops[node, column[pair]][before] - 1
            is_nearer = self._relays[head] & (hops[head, column[pair]] == left)
            kept = np.flatnonzero(np.where(left == 0, head == end[pair], is_nearer))
            # An arc into the target leads to cell -1, which sorts first and is walked no further.
            cells = np.where(left[kept] == 0, -1, pair[kept] * size + head[kept])
            cells, after = np.unique(np.append(-1, cells), return_inverse=True)
            steps.append((pair[kept], arc[kept], before[kept], after[1:]))
            pair, node = np.divmod(cells[1:], size)
        paths, shares = np.empty(0), []
        for _, arc, before, after in reversed(steps):
            through = self._weight[arc] * np.append(1, paths)[after]
            paths = np.bincount(before, through).astype(float)
            shares.append(through / paths[before])
        passing, loads = np.ones(len(sources)), []
        for (pair, arc, before, after), share in zip(steps, reversed(shares), strict=True):
            loads.append((pair, arc, passing[before] * share))
            passing = np.bincount(after, loads[-1][2])[1:].astype(float)
        return PairLoads(*map(np.concatenate, zip(*loads, strict=True)))

    @cached_property
    def _arcs_by_tail(self) -> tuple[Ints, Ints]:
        """The arcs in order of their tails, and where each node's begin."""
        order = np.argsort(self._tail, kind="stable")
        return order, np.searchsorted(self._tail[order], np.arange(len(self._relays) + 1))

    def gather(self, ends: Ints, amounts: Floats) -> Floats:
        """Return the loads when every other terminal sends an amount to each of some terminals."""
        loads = np.zeros(len(self._tail))
        for rows in batches(len(ends), _CELLS_AT_ONCE // len(self._relays), "routing"):
            some = ends[rows]
            search, own = self._search(self._class[some]), np.arange(len(some))
            paths, passing = search.paths[self._terminals], np.zeros(search.paths.shape)
            passing[self._terminals] = amounts[rows] / np.where(paths > 0, paths, np.inf)
            passing[self._terminals[some], own] = 0
            self._pass_inwards(search, passing)
            self._add_along_arcs(search, (passing, loads))
            column = np.full(len(self._relays), -1)
            column[self._terminals[some]] = own
            last = np.flatnonzero(column[self._head] >= 0)
            loads[last] += self._weight[last] * passing[self._tail[last], column[self._head[last]]]
        return loads.reshape(2, -1)

    def pair_rates(self, ends: Ints, rates: Floats) -> Floats:
        """Return the rate between each two of some terminals, alone on links of these rates."""
        nodes, own = self._terminals[ends], np.arange(len(ends))
        search = self._search(self._class[ends])
        hops = np.where(search.hops > 0, search.hops, _FAR)
        paths = search.paths * self._relays[:, None]
        hops[nodes, own], paths[nodes, own] = 0, 1
        busy = self._weight / np.concatenate([rates, rates])
        found = np.zeros((len(ends), len(ends)))
        for source in own:
            arcs = np.flatnonzero(hops[self._head, source] == hops[self._tail, source] + 1)
            tail, head = self._tail[arcs], self._head[arcs]
            on_path = hops[tail, source, None] + 1 + hops[head] == hops[nodes, source]
            taken = (paths[tail, source] * busy[arcs])[:, None] * paths[head] * on_path
            worst = taken.max(axis=0, initial=0)
            found[source] = search.paths[nodes, source] / np.where(worst > 0, worst, np.inf)
        return found

    @cached_property
    def _neighbours(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The arcs between terminals, their ends, and each one's share among parallel ones."""
        place = np.full(len(self._relays), -1)
        place[self._terminals] = np.arange(len(self._terminals))
        arcs = np.flatnonzero((place[self._tail] >= 0) & (place[self._head] >= 0))
        tail, head = self._tail[arcs], self._head[arcs]
        shares = self._weight[arcs] / self._matrix[tail, head] if len(arcs) else np.empty(0)
        return arcs, place[tail], place[head], shares

    def _searches(self) -> Iterator[_Search]:
        if self._kept is not None:
            yield from self._kept
            return
        classes, size = len(self._first), len(self._relays)
        width, kept = max(1, _CELLS_AT_ONCE // size), []
        for start in range(0, classes, width):
            if start:
                report_progress("routing", start / classes)
            search = self._search(np.arange(start, min(start + width, classes)))
            if classes * size <= _CELLS_KEPT:
                kept.append(search)
            yield search
        self._kept = kept or None

    def _search(self, classes: Ints) -> _Search:
        """Search from an imagined extra twin of each class, to which all its members are alike."""
        rows = self._matrix[self._terminals[self._first[classes]]]
        paths = np.array((rows if isinstance(rows, np.ndarray) else rows.toarray()).T, order="C")
        hops, width = (paths > 0).astype(np.int32), paths.shape[1]
        flat_paths, flat_hops = paths.ravel(), hops.ravel()
        fronts, relaying, all_relay = [np.flatnonzero(flat_hops)], [], self._relays.all()
        while len(
            front := fronts[-1] if all_relay else fronts[-1][self._relays[fronts[-1] // width]]
        ):
            relaying.append(front)
            cells, sums = self._step(front, flat_paths[front], width)
            new = flat_hops[cells] == 0
            fronts.append(cells[new])
            flat_paths[fronts[-1]], flat_hops[fronts[-1]] = sums[new], len(fronts)
        return _Search(classes, hops, paths, [front for front in fronts if len(front)], relaying)

    def _is_dense(self, cells: Ints, width: int) -> bool:
        """Whether a product with a matrix that is zero except in `cells` is best done in full."""
        size, is_cheap = len(self._relays), len(self._tail) * width <= _DENSE_PRODUCTS
        return size <= _DENSE_NODES or is_cheap or size * width <= 12 * len(cells)

    def _full_product(self, cells: Ints, values: Floats, width: int) -> Floats:
        given = np.zeros(len(self._relays) * width)
        given[cells] = values
        product: Floats = (self._matrix @ given.reshape(-1, width)).ravel()
        return product

    def _step(self, cells: Ints, values: Floats, width: int) -> tuple[Ints, Floats]:
        """Multiply the graph's matrix by one that is zero except in `cells`."""
        size = len(self._relays)
        if self._is_dense(cells, width):
            product = self._full_product(cells, values, width)
            reached = np.flatnonzero(product != 0)
            return reached, product[reached]
        # Cells come row by row, which is all the order that this format needs.
        rows, columns = np.divmod(cells, width)
        starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=size))])
        index = columns.astype(np.int32), starts.astype(np.int32)
        sparse = self._matrix @ csr_array((values, *index), (size, width))
        reached = np.repeat(np.arange(size) * width, np.diff(sparse.indptr)) + sparse.indices
        return reached, sparse.data

    def _per_path(self, search: _Search, demand: FlowDemand) -> Floats:
        """Return each node's demand towards each class, and from it, over its paths' weight."""
        column, width = self._class - search.classes[0], len(search.classes)
        column[(column < 0) | (column > width)] = width
        divided = np.zeros((2, *search.paths.shape))
        divided[0, self._terminals], divided[1, self._terminals] = demand.by_class(column, width)
        divided *= search.per_path
        return divided

    def _add_loads(self, search: _Search, demand: FlowDemand, onward: Floats, last: Floats) -> None:
        """Add every hop but the last towards these classes, and the last hop away from them.

        A path is as likely in one direction as in the other, so a flow's last hop is the first
        hop of its reverse. That is what lets twins share a search and still get their own loads.
        """
        passing, arriving = self._per_path(search, demand)
        self._pass_inwards(search, passing)
        self._add_along_arcs(search, (passing, onward), (arriving, last))

    def _pass_inwards(self, search: _Search, passing: Floats) -> None:
        """Add to each node what the farther ones send through it."""
        flat, hops, width = passing.ravel(), search.hops.ravel(), passing.shape[1]
        for distance in range(len(search.fronts), 1, -1):
            front, nearer = search.fronts[distance - 1], search.relaying[distance - 2]
            if self._is_dense(front, width):
                flat[nearer] += self._full_product(front, flat[front], width)[nearer]
                continue
            cells, sums = self._step(front, flat[front], width)
            is_nearer = (hops[cells] == distance - 1) & self._relays[cells // width]
            flat[cells[is_nearer]] += sums[is_nearer]

    def _add_along_arcs(self, search: _Search, *flows_and_loads: tuple[Floats, Floats]) -> None:
        """Add to each array of loads what its nodes send one hop nearer to the search's start."""
        for arcs, ahead in self._arcs_inwards(search):
            for flows, loads in flows_and_loads:
                sent = flows.take(self._tail[arcs], axis=0)
                loads[arcs] += self._weight[arcs] * np.einsum("ij,ij->i", sent, ahead)

    def _arcs_inwards(self, search: _Search) -> Iterator[tuple[slice, Floats]]:
        """Yield batches of arcs, with the weight of the paths after each that leads nearer."""
        if search.inwards:
            yield from search.inwards
            return
        hops, relayed = search.hops, search.paths * self._relays[:, None]
        batch = max(1, _GATHERED_AT_ONCE // hops.shape[1])
        for start in range(0, len(self._tail), batch):
            arcs = slice(start, start + batch)
            tail, head = self._tail[arcs], self._head[arcs]
            ahead = relayed.take(head, axis=0)
            ahead *= hops.take(tail, axis=0) > hops.take(head, axis=0)
            if len(self._tail) <= batch:
                search.inwards.append((arcs, ahead))
            yield arcs, ahead

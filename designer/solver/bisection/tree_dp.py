"""A dynamic programme up a tree of groups of switches: exact on a tree, else a lower bound.

A group's state is how many of its nodes are on the smaller side. The edges between two groups
are cut by at least the difference between the capacities at those nodes, and a count bounds that
capacity by its weakest and its strongest nodes. With one node to a group, nothing is lost.
Nor is it where the groups are small enough for a state to say which nodes are on that side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints, distinct, rows_by_label
from designer.graph.sparse import breadth_first_order
from designer.model.progress import report_progress
from designer.solver.bisection.enumeration import subsets
from designer.solver.bisection.graph import CutGraph
from designer.solver.bisection.hierarchy import Hierarchy

TREE_PROOF = "Working up the tree of switches covered every way to share the GPUs among branches."

# The programme recurses once for each level.
_MAX_DEPTH = 40
_MAX_NODES_TO_NAME = 12
_MAX_TABLE_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Grouping:
    """Nodes in groups, and the groups in a tree. A unit is always a group of its own."""

    group: Ints
    """By node; NONE leaves a node out."""
    parent: Ints
    """By group; NONE for the root."""
    names_nodes: bool = False
    """A state is a subset of a group's nodes, and not only their number."""

    def work(self, graph: CutGraph) -> float:
        """Estimate how many sums the programme takes."""
        shares = graph.gpus.sum() / np.gcd.reduce(graph.gpus[graph.units])
        sizes = np.bincount(self.group[self.group != NONE])
        if not self.names_nodes:
            return float((sizes.max() + 1) * shares * (shares / 2 + sizes.max() + 1))
        if sizes.max() > _MAX_NODES_TO_NAME:
            return np.inf
        states = 2**sizes
        pairs = (states * states[self.parent])[self.parent != NONE]
        if max(states.max() * shares, pairs.sum() / 4) > _MAX_TABLE_CELLS:
            return np.inf
        return float(shares * (states.max() * shares / 2 + pairs.max()))


def as_tree(graph: CutGraph) -> Grouping | None:
    """Return a group for each node, if the (connected) graph is a tree that is not too deep."""
    if len(graph.a) != graph.size - 1:
        return None
    order, before = breadth_first_order(graph.matrix, int(graph.degree.argmax()))
    node, depth = order[-1], 0
    while before[node] >= 0:
        node, depth = before[node], depth + 1
    is_tree = len(order) == graph.size and depth <= _MAX_DEPTH
    return Grouping(np.arange(graph.size), np.maximum(before, NONE)) if is_tree else None


def as_layers(graph: CutGraph, hierarchy: Hierarchy, names_nodes: bool = False) -> Grouping | None:
    """Group the switches of each height in each cluster. Parts inside units are left out."""
    height, top = hierarchy.height, hierarchy.top
    if top == 0:
        return None
    nodes = np.flatnonzero((graph.gpus > 0) | ((height > 0) & (height <= top)))
    clusters = np.array([np.arange(graph.size), *hierarchy.clusters[1:], hierarchy.clusters[-1]])
    keys, own = distinct(height[nodes] * graph.size + clusters[height[nodes], nodes])
    above = (height[nodes] + 1) * graph.size + clusters[height[nodes] + 1, nodes]
    group, parent = np.full(graph.size, NONE), np.full(len(keys), NONE)
    group[nodes] = own
    parent[own] = np.where(height[nodes] < top, np.searchsorted(keys, above), NONE)
    return Grouping(group, parent, names_nodes)


@dataclass(frozen=True, eq=False)
class _Table:
    """The least cut below a group, by its state (rows) and the GPUs on the smaller side."""

    cut: Floats
    units: Callable[[int, int], list[int]]
    """Given a row and a column, lists the units that are on the smaller side."""


def tree_dp_bound(graph: CutGraph, grouping: Grouping) -> tuple[float, Bools]:
    """Return a lower bound on every balanced cut, and the units of the split that sets it."""
    programme = _Programme(graph, grouping)
    table = programme.below(int(np.flatnonzero(grouping.parent == NONE)[0]), is_root=True)
    state = int(table.cut[:, programme.half].argmin())
    chosen = np.zeros(graph.size, bool)
    chosen[table.units(state, programme.half)] = True
    return float(table.cut[state, programme.half]), chosen[graph.units]


class _Programme:
    def __init__(self, graph: CutGraph, grouping: Grouping) -> None:
        step = int(np.gcd.reduce(graph.gpus[graph.units]))
        self._gpus, self.half = graph.gpus // step, graph.half // step
        group, parent = grouping.group, grouping.parent
        self._members = rows_by_label(group, len(parent))
        self._children = rows_by_label(parent, len(parent))
        self._place = np.zeros(graph.size, np.int64)
        for members in self._members:
            if len(members) > 1:
                self._place[members] = np.arange(len(members))
        rises = parent[group[graph.a]] == group[graph.b]
        self._lower = np.where(rises, graph.a, graph.b)
        self._upper = np.where(rises, graph.b, graph.a)
        child, above = group[self._lower], group[self._upper]
        in_tree = (child != NONE) & (above != NONE) & (parent[child] == above)
        self._uplinks = rows_by_label(np.where(in_tree, child, NONE), len(parent))
        self._capacity, self._names_nodes = graph.capacity, grouping.names_nodes

    def below(self, group: int, is_root: bool = False) -> _Table:
        """Return the table of a group and everything under it. The root's is only for a half."""
        report_progress("bisection: working up the tree")
        members = self._members[group]
        tables = [self._own(members)]
        lone_units: dict[int, list[int]] = {}
        for child in self._children[group].tolist():
            gpus = int(self._gpus[self._members[child][0]])
            if gpus and len(self._children[child]) == 0:
                lone_units.setdefault(gpus, []).append(child)
            else:
                uplink_cut = self._uplink_cuts([child], len(members))[:, 0]
                tables.append(_lift(self.below(child), uplink_cut))
        tables += [
            self._sort_units(units, gpus, len(members)) for gpus, units in lone_units.items()
        ]
        return self._combine(tables, is_root)

    def _own(self, members: Ints) -> _Table:
        gpus = int(self._gpus[members[0]])
        cut = np.full(
            (2 ** len(members) if self._names_nodes else len(members) + 1, gpus + 1), np.inf
        )
        cut[0, 0] = cut[1:, gpus] = 0
        return _Table(cut, lambda _, held: [int(members[0])] if held else [])

    def _uplink_cuts(self, children: list[int], parent_size: int) -> Floats:
        """Return the least cut of equal groups' uplinks, by parent's state, group and state."""
        uplinks = [self._uplinks[child] for child in children]
        edges = np.concatenate(uplinks)
        row = np.repeat(np.arange(len(children)), list(map(len, uplinks)))
        child_size = len(self._members[children[0]])
        if self._names_nodes:
            between = np.zeros((len(children), child_size, parent_size))
            lower, upper = self._place[self._lower[edges]], self._place[self._upper[edges]]
            np.add.at(between, (row, lower, upper), self._capacity[edges])
            own, parents = subsets(child_size), subsets(parent_size).T
            return np.moveaxis(own @ between @ ~parents + ~own @ between @ parents, 2, 0)

        def partial_sums(ends: Ints, size: int) -> tuple[Floats, Floats]:
            """Return the least and the most capacity that 0, 1, 2, ... nodes can have."""
            places = row * (size + 1) + self._place[ends[edges]]
            at_nodes = np.bincount(places, self._capacity[edges], len(children) * (size + 1))
            rising = np.sort(at_nodes.reshape(-1, size + 1).astype(float), axis=1)
            return rising.cumsum(axis=1), np.roll(rising[:, ::-1], 1, axis=1).cumsum(axis=1)

        low, high = partial_sums(self._lower, child_size)
        parent_low, parent_high = (s.T[:, :, None] for s in partial_sums(self._upper, parent_size))
        return np.maximum(np.maximum(parent_low - high, low - parent_high), 0)

    def _sort_units(self, children: list[int], gpus: int, parent_size: int) -> _Table:
        """Return the table of some equal units: the cheapest to move always go first."""
        cuts = self._uplink_cuts(children, parent_size)
        order = np.argsort(cuts[:, :, 1] - cuts[:, :, 0], axis=1, kind="stable")
        staying, moving = (np.take_along_axis(cuts[:, :, s], order, axis=1) for s in (0, 1))
        cut = np.full((len(cuts), gpus * len(children) + 1), np.inf)
        cut[:, ::gpus] = 0
        cut[:, gpus::gpus] += np.cumsum(moving, axis=1)
        cut[:, :-gpus:gpus] += np.cumsum(staying[:, ::-1], axis=1)[:, ::-1]
        nodes = np.array([self._members[child][0] for child in children])
        return _Table(cut, lambda state, held: nodes[order[state, : held // gpus]].tolist())

    def _combine(self, tables: list[_Table], is_root: bool = False) -> _Table:
        """Share the GPUs among some branches in the cheapest way."""
        if len(tables) == 1:
            return tables[0]
        halves = (self._combine(tables[::2]), self._combine(tables[1::2]))
        short, long = sorted(halves, key=lambda table: table.cut.shape[1])
        width = min(short.cut.shape[1] + long.cut.shape[1] - 1, self.half + 1)
        cut = np.full((len(long.cut), width), np.inf)

        def shares(held: int) -> Ints:
            return np.arange(
                max(0, held + 1 - long.cut.shape[1]), min(held + 1, short.cut.shape[1])
            )

        if is_root:
            own = shares(self.half)
            cut[:, self.half] = (short.cut[:, own] + long.cut[:, self.half - own]).min(axis=1)
        else:
            for held in np.flatnonzero(np.isfinite(short.cut[:, :width]).any(axis=0)).tolist():
                rest = long.cut[:, : width - held]
                span = cut[:, held : held + rest.shape[1]]
                np.minimum(span, rest + short.cut[:, held, None], out=span)

        def units(state: int, held: int) -> list[int]:
            own = shares(held)
            best = int(own[(short.cut[state, own] + long.cut[state, held - own]).argmin()])
            return short.units(state, best) + long.units(state, held - best)

        return _Table(cut, units)


def _lift(table: _Table, uplink_cut: Floats) -> _Table:
    """Turn a child's table into one by its parent's state."""
    by_own_state = zip(uplink_cut.T, table.cut, strict=True)
    cut = reduce(np.minimum, (np.add.outer(uplink, below) for uplink, below in by_own_state))

    def units(state: int, held: int) -> list[int]:
        return table.units(int((uplink_cut[state] + table.cut[:, held]).argmin()), held)

    return _Table(cut, units)

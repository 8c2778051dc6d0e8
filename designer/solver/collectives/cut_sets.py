"""Sets of components and the capacity round them, found in one piece of each shape."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST, SCALE_UP
from designer.graph.arrays import Bools, Floats, Ints, first_rows, inverse_of, numbered_by_first
from designer.graph.components import connected_labels
from designer.graph.subgraphs import Subgraphs

# Below this many links, it is quicker to look at every piece than to copy one of each shape.
MIN_COPIED_LINKS = 4096
# A ball grows by a hop in two steps.
GROWTH_STEPS = 16


@dataclass(frozen=True, eq=False)
class Partition:
    """The components, split into sets. Only those that hold a GPU are listed."""

    of_rank: Ints
    gpus: Ints
    capacity_GBps: Floats
    """What leaves each set."""
    reduces: Bools
    """Whether a set holds a switch that reduces."""
    reduces_elsewhere: bool
    """Whether one that is not listed does."""

    @cached_property
    def narrowest(self) -> tuple[Ints, Floats]:
        """Each number of GPUs that a set holds, and the least capacity of such a set."""
        least_GBps = np.full(self.gpus.max() + 1, np.inf)
        np.minimum.at(least_GBps, self.gpus, self.capacity_GBps)
        gpus = np.flatnonzero(least_GBps < np.inf)
        return gpus, least_GBps[gpus]


@dataclass(frozen=True, eq=False)
class SetGraph:
    """Sets of components, and the edges between them."""

    a: Ints
    b: Ints
    capacity_GBps: Floats
    gpus: Ints
    """By set: how many it holds."""
    reduces: Bools
    holder: Ints
    """The set of each member that is followed: each rank, or each example component."""

    def merged(self, labels: Ints) -> "SetGraph":
        """Return the graph in which the sets of each label, counted from 0, are one."""
        return self._merge(labels, np.ones(len(self.a), bool))[0]

    def joined(self, by: Bools) -> "SetGraph":
        """Return the graph in which the ends of some edges are one set."""
        return self._join(by)[0] if by.any() else self

    def _join(self, by: Bools) -> tuple["SetGraph", Bools]:
        return self._merge(connected_labels(len(self.gpus), self.a[by], self.b[by]), ~by)

    def _merge(self, labels: Ints, is_left: Bools) -> tuple["SetGraph", Bools]:
        """Keep those of the marked edges that still lie between sets, and unmark the others."""
        a, b = labels.take(self.a[is_left]), labels.take(self.b[is_left])
        if not (apart := a != b).all():
            a, b, is_left[is_left] = a[apart], b[apart], apart
        gpus = np.bincount(labels, self.gpus).astype(np.int64)
        sets = gpus, np.bincount(labels, self.reduces) > 0, labels.take(self.holder)
        return SetGraph(a, b, self.capacity_GBps[is_left], *sets), is_left

    @cached_property
    def _grown(self) -> dict[int, tuple["SetGraph", Bools]]:
        return {}

    @cached_property
    def ends_at_gpus(self) -> Ints:
        """For each edge: how many of its two ends hold a GPU; 0 for a loop."""
        holds = (self.gpus > 0).view(np.int8)
        ends: Ints = (holds.take(self.a) + holds.take(self.b)) * (self.a != self.b)
        return ends

    def balls(
        self, all_gpus: int, first_step: int = 0, matters: Bools | None = None
    ) -> Iterator[tuple[int, "SetGraph"]]:
        """Grow the sets that hold GPUs, and yield each graph with the step that follows it.

        It ends once a set has all the GPUs, or none of the edges that matter can be at a border.
        """
        graph = self
        for step in range(first_step, GROWTH_STEPS):
            # Links among the newest members join before the next members do.
            joining = graph.ends_at_gpus >= 2 - step % 2
            if not joining.any():
                if step % 2:
                    return
                continue
            if matters is not None and not (matters & ~joining).any():
                return
            if step not in graph._grown:
                graph._grown[step] = graph._join(joining)
            graph, is_left = graph._grown[step]
            if graph.gpus.max() == all_gpus:
                return
            matters = None if matters is None else matters[is_left]
            yield step + 1, graph

    @cached_property
    def partition(self) -> Partition:
        is_held, sets = self.gpus > 0, len(self.gpus)
        border_GBps = np.zeros(sets)
        for end in (self.a, self.b):
            border_GBps += np.bincount(end, self.capacity_GBps, sets)
        held = self.gpus[is_held], border_GBps[is_held], self.reduces[is_held]
        number = np.cumsum(is_held) - 1
        return Partition(number.take(self.holder), *held, bool(self.reduces[~is_held].any()))


class InnerSets:
    """The sets that scale-up and host links alone can form. No edit of the network changes them.

    They are found as graphs of the `nodes` and `edges` of one piece of each shape.
    """

    def __init__(self, fabric: Fabric, pieces: Subgraphs, reduces: Bools, is_cabled: Bools) -> None:
        """`reduces` is by part, and `is_cabled` marks the classes of components on a network."""
        inner, components = fabric.graph.inner, fabric.components
        self._gpus = fabric.gpus
        self._pieces, self.is_copied = pieces, len(inner.a) >= MIN_COPIED_LINKS
        if self.is_copied:
            nodes, edges = pieces.example_nodes, pieces.example_edges
            example = inverse_of(nodes, fabric.size).take(pieces.counterparts)
        else:
            nodes = example = np.arange(fabric.size)
            edges = np.arange(len(inner.a))
        self._example = example
        """For each component, the index of `nodes` that stands for it."""
        self.nodes, self.edges = nodes, edges[inner.classes.carries.take(inner.like.take(edges))]
        own, carries = inner.take(self.edges), components.carries[nodes]
        is_gpu = fabric.is_kind("gpu")[nodes] & carries
        self.alone = SetGraph(
            self._example.take(own.a),
            self._example.take(own.b),
            own.capacity_GBps,
            is_gpu.astype(np.int64),
            reduces[components.part[nodes]] & carries,
            np.arange(len(nodes)),
        )
        self._is_cabled = np.zeros(len(nodes), bool)
        self._is_cabled[self._example[is_cabled.take(components.like)]] = True
        self._is_host_edge = own.tier == HOST
        self.is_direct = is_gpu.take(self.alone.a) & is_gpu.take(self.alone.b)
        """Marks the `edges` between two GPUs."""
        self._known: dict[bytes, SetGraph] = {}
        self._partitions: dict[SetGraph, Partition] = {}
        self._graphs: dict[SetGraph, tuple[SetGraph, Ints]] = {}
        tiers = fabric.tiers
        units = (tiers.domain, tiers.domains), (tiers.island, tiers.islands)
        self.units = [self._by_unit(unit[nodes]) for unit, count in units if count > 1]
        """Domains and islands, where there are several."""
        self.balls = [(0, self.alone)]
        """Each stage of growth, with the step that follows it."""
        # In one domain, a ball that holds all its links holds all the GPUs.
        matters = own.tier == SCALE_UP if tiers.domains == 1 else None
        for step, ball in self.alone.balls(len(self._gpus), 0, matters):
            self.balls.append((step, self._unique(ball)))

    def _by_unit(self, unit: Ints) -> SetGraph:
        labels = np.where(unit < 0, unit.max() + 1 + self.alone.holder, unit)
        return self._unique(self.alone.merged(numbered_by_first(labels)))

    def _unique(self, graph: SetGraph) -> SetGraph:
        """Return the first graph with the same sets, so that they are copied once."""
        return self._known.setdefault(graph.holder.tobytes(), graph)

    @cached_property
    def hosts(self) -> SetGraph:
        return self._unique(self.alone.joined(self._is_host_edge))

    @cached_property
    def connected(self) -> SetGraph:
        last = self.balls[-1][1]
        return self._unique(last.joined(np.ones(len(last.a), bool)))

    def meets_network(self, sets: SetGraph) -> bool:
        """Whether a set with a GPU may have a network link."""
        return bool(sets.gpus[sets.holder[self._is_cabled]].any())

    def partition(self, sets: SetGraph) -> Partition:
        """Return the partition of all pieces, if no set with a GPU has a network link."""
        if sets not in self._partitions:
            if not self.is_copied:
                found = replace(sets, holder=sets.holder.take(self._gpus)).partition
            else:
                own, shape = sets.partition, self._shape_of(sets)[sets.gpus > 0]
                copies = _Copies(self._pieces, shape)
                gpus = self._pieces.piece.take(self._gpus), self._example.take(self._gpus)
                found = Partition(
                    copies.number(gpus[0], own.of_rank, gpus[1]),
                    own.gpus.take(copies.item),
                    own.capacity_GBps.take(copies.item),
                    own.reduces.take(copies.item),
                    own.reduces_elsewhere,
                )
            self._partitions[sets] = found
        return self._partitions[sets]

    def graph(self, sets: SetGraph) -> tuple[SetGraph, Ints]:
        """Return the graph of all pieces, which follows the ranks, and each component's set."""
        if not self.is_copied:
            return replace(sets, holder=sets.holder.take(self._gpus)), sets.holder
        if sets not in self._graphs:
            self._graphs[sets] = self._copy(sets)
        return self._graphs[sets]

    def _copy(self, sets: SetGraph) -> tuple[SetGraph, Ints]:
        pieces = self._pieces
        # Sets that count for nothing are left out. Their components get the number of another.
        shape, counts = self._shape_of(sets), (sets.gpus > 0) | sets.reduces
        counts[sets.a] = counts[sets.b] = counts[sets.holder[self._is_cabled]] = True
        nodes, edges = _Copies(pieces, shape[counts]), _Copies(pieces, shape[sets.a])
        item = np.maximum(np.cumsum(counts) - 1, 0)
        of_component = nodes.number(pieces.piece, item.take(sets.holder), self._example)
        a, b = (nodes.number(edges.piece, item[end], edges.item) for end in (sets.a, sets.b))
        gpus, reduces = (column[counts].take(nodes.item) for column in (sets.gpus, sets.reduces))
        capacity_GBps, of_rank = sets.capacity_GBps.take(edges.item), of_component.take(self._gpus)
        return SetGraph(a, b, capacity_GBps, gpus, reduces, of_rank), of_component

    def _shape_of(self, sets: SetGraph) -> Ints:
        pieces = self._pieces
        return pieces.shape[pieces.piece[self.nodes[first_rows(sets.holder)]]]


class _Copies:
    """Some items, each of one shape, repeated in all its pieces and numbered piece by piece."""

    def __init__(self, pieces: Subgraphs, shape: Ints) -> None:
        sizes, order = (
            np.bincount(shape, minlength=len(pieces.copies)),
            shape.argsort(kind="stable"),
        )
        starts, counts = np.cumsum(sizes) - sizes, sizes.take(pieces.shape)
        self._first = np.cumsum(counts) - counts
        self._place = order.argsort() - starts[shape]
        self.piece = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(self.piece)) - self._first.take(self.piece)
        self.item = order.take(starts.take(pieces.shape.take(self.piece)) + place)
        """For each copy, what it is a copy of."""

    def number(self, piece: Ints, items: Ints, chosen: Ints) -> Ints:
        """Return the number of the copy, in each piece, of the one of `items` chosen for it."""
        numbers = self._first.take(piece)
        numbers += self._place.take(items).take(chosen)
        return numbers

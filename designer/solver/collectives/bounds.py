"""Lower bounds on a collective's time that hold for any algorithm, at nominal rates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Bools, Content, Floats, Ints, distinct
from designer.graph.flow import max_flow
from designer.model.cache import remember
from designer.solver.collectives.cut_sets import InnerSets, Partition, SetGraph
from designer.solver.collectives.gating import Gating
from designer.solver.collectives.kinds import CHAINS, EXCHANGES, GATHERS
from designer.solver.collectives.loads import EdgeSample, Loads
from designer.solver.collectives.ranks import Groups
from designer.solver.latency import farthest_ns

_NEARLY_BUSIEST = 0.95
_MAX_RANKS_TIMES_LINKS = 10_000
_SLACK = 1e-9


class Cuts:
    """Cuts of a fabric, and delays across it.

    Definition: any set of components gives a lower bound, the bytes that must cross its border over
    the capacity there. So does the quickest path between two ranks that exchange data.
    Method: the sets tried are single GPUs, domains, islands, balls grown round the GPUs a hop at
    a time (a PCIe switch, a socket, a leaf's nodes, a pod), the halves of a direct network,
    and what the busiest links cut off. A small gather or broadcast also gets its exact worst cut.
    Cost: linear in the network's links and those of one piece of each shape, and a flow for each
    rank for that last cut.
    """

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._graphs: dict[SetGraph, SetGraph] = {}
        self._cuts: dict[Content, Partition] = {}
        self._farthest_ns: dict[Content, float] = {}

    def us_per_byte(self, collective: str, groups: Groups, loads: Loads, gating: Gating) -> float:
        """Return the lower bound for each byte of size. `loads` are those of some schedule."""

        def bound_ns(partition: Partition) -> float:
            return _cut_bound(collective, groups, partition, gating)

        bounds = list(map(bound_ns, [*self._standing, *self._tightest(collective, groups)]))
        # No cut needs longer than the schedule holds its busiest edge, so most need no trying.
        (inward, outward), enough = self._busy_ns(loads), max(bounds) * (1 + _SLACK)
        bounds += map(bound_ns, self._balls_in_network(outward > enough))
        busiest = max(inward.max(initial=0), outward.max(initial=0))
        if busiest > max(bounds) * (1 + _SLACK):
            least = _NEARLY_BUSIEST * busiest * (1 - _SLACK)
            bounds.append(bound_ns(self._cut_at(loads.sample, inward >= least, outward >= least)))
        if collective == "all_to_all" and self._is_one_direct_network:
            # Its routes are then shortest paths, so no others put fewer bytes on the links.
            graph, sent = self._fabric.graph, (loads.inner @ loads.sample.copies).sum()
            bounds.append(sent / (2 * graph.classes.capacity_GBps @ graph.class_sizes))
        return float(max(bounds)) / 1000

    def latency_us(self, collective: str, groups: Groups) -> float:
        """Return the delay from a group's first rank to the farthest one that it must reach."""
        fabric = self._fabric
        ranks = groups.ranks
        if len(groups.sizes) > 1:
            island = fabric.tiers.island[fabric.gpus[ranks]]
            widest = np.bincount(groups.group, island != island[groups.next]).argmax()
            ranks = ranks[groups.group == widest]
        others = ranks[[1, -1]] if collective == "sendrecv" else ranks[1:]
        source, targets = int(fabric.gpus[ranks[0]]), fabric.gpus[others]
        key = Content(source, targets)
        if key not in self._farthest_ns:
            self._farthest_ns[key] = farthest_ns(fabric, source, targets)
        return self._farthest_ns[key] / 1000

    @cached_property
    def _is_one_direct_network(self) -> bool:
        inner, graph = self._inner, self._fabric.graph
        return bool(inner.is_direct.all() and not graph.classes.tier[self._is_live].any())

    @property
    def _is_live(self) -> Bools:
        """Mark the classes of edges that carry."""
        graph = self._fabric.graph
        return graph.classes.carries & (graph.class_sizes > 0)

    @cached_property
    def _marks(self) -> tuple[Bools, Bools]:
        """The parts that reduce, and the classes of components that have network links."""
        fabric, graph = self._fabric, self._fabric.graph
        is_cabled = np.zeros(len(fabric.components.example), bool)
        rows = graph.example[(graph.classes.tier == SCALE_OUT) & self._is_live]
        is_cabled[fabric.components.like[np.append(graph.a[rows], graph.b[rows])]] = True
        return np.array([bool(part.reduces) for part in fabric.parts]), is_cabled

    @cached_property
    def _inner(self) -> InnerSets:
        fabric, marks = self._fabric, self._marks
        key = Content(fabric.inner_key, *marks)
        return remember("inner sets", key, lambda: InnerSets(fabric, fabric.pieces, *marks))

    def _with_network(self, inner: InnerSets, sets: SetGraph) -> SetGraph:
        """Return the graph of these sets in all pieces. Its last edges are the network's."""
        if sets not in self._graphs:
            (own, of_component), graph = inner.graph(sets), self._fabric.graph
            if not len(graph.outer.a):
                return self._graphs.setdefault(sets, own)
            a, b = of_component.take(graph.outer.a), of_component.take(graph.outer.b)
            # An edge that carries nothing keeps its row, as a loop with no capacity.
            a[~graph.outer.carries] = b[~graph.outer.carries] = 0
            capacity_GBps = graph.outer_passable_GBps * (a != b)
            if len(own.a):
                a, b = np.append(own.a, a), np.append(own.b, b)
                capacity_GBps = np.append(own.capacity_GBps, capacity_GBps)
            self._graphs[sets] = replace(own, a=a, b=b, capacity_GBps=capacity_GBps)
        return self._graphs[sets]

    @cached_property
    def _inner_balls(self) -> list[tuple[int, SetGraph]]:
        """The stages of growth up to the first that meets the network."""
        balls = self._inner.balls
        met = (number for number, (_, sets) in enumerate(balls) if self._inner.meets_network(sets))
        return balls[: next(met, len(balls)) + 1]

    @cached_property
    def _standing(self) -> list[Partition]:
        inner = self._inner
        partitions = [
            self._with_network(inner, sets).partition
            if inner.meets_network(sets)
            else inner.partition(sets)
            for sets in dict.fromkeys([*inner.units, *(ball for _, ball in self._inner_balls)])
        ]
        return partitions + [graph.partition for graph in self._halves()]

    def _balls_in_network(self, is_busy: Bools) -> list[Partition]:
        """Return the later stages, while a busy outer edge or an inner one may be at a border."""
        (step, sets), whole = self._inner_balls[-1], self._fabric.graph
        if not self._inner.meets_network(sets):
            return []
        graph = self._with_network(self._inner, sets)
        is_busy = is_busy | (whole.outer_passable_GBps < whole.outer.capacity_GBps)
        matters = np.concatenate([np.ones(len(graph.a) - len(is_busy), bool), is_busy])
        return [ball.partition for _, ball in graph.balls(len(graph.holder), step, matters)]

    def _halves(self) -> Iterator[SetGraph]:
        """Cut a direct network between its early and late ranks, keeping each host whole."""
        fabric, inner = self._fabric, self._inner
        if not inner.is_direct.any():
            is_gpu, outer = fabric.is_kind("gpu"), fabric.graph.outer
            if not (
                inner.meets_network(inner.alone)
                and (is_gpu[outer.a] & is_gpu[outer.b] & outer.carries).any()
            ):
                return
        hosts = self._with_network(inner, inner.hosts)
        is_early = np.zeros(len(hosts.gpus), np.int64)
        is_early[hosts.holder[: len(hosts.holder) // 2]] = 1
        yield hosts.merged(is_early)

    def _busy_ns(self, loads: Loads) -> tuple[Floats, Floats]:
        """Return how long a byte of size holds each inner and each outer edge of the sample."""
        graph, sample = self._fabric.graph, loads.sample
        capacity_GBps = np.where(graph.classes.carries, graph.classes.capacity_GBps, np.inf)
        inward = np.maximum(*loads.inner) / capacity_GBps.take(graph.inner.like[sample.rows])
        if loads.outer is None:
            return inward, np.zeros(sample.outer_rows)
        outward = np.maximum(*loads.outer)
        outward /= capacity_GBps.take(graph.outer.like)
        return inward, outward

    def _cut_at(self, sample: EdgeSample, inside: Bools, outside: Bools) -> Partition:
        """Return what is joined without some inner and some outer edges of a sample."""
        key = Content(outside, *((sample.shape, inside) if inside.any() else ()))
        if key not in self._cuts:
            self._cuts = {key: self._find_cut(sample, inside, outside)}
        return self._cuts[key]

    def _find_cut(self, sample: EdgeSample, inside: Bools, outside: Bools) -> Partition:
        if not inside.any():
            inner, sets = self._inner, self._inner.connected
        else:
            key = Content(self._inner, sample.shape, inside)
            inner, sets = remember(
                "busiest inner links", key, lambda: self._without(sample.spread(inside)), 2
            )
        graph = self._with_network(inner, sets)
        if outside.all():
            return graph.partition
        kept = np.concatenate([np.zeros(len(graph.a) - len(outside), bool), ~outside])
        # What is joined away from the GPUs changes none of their sets.
        return (graph.joined(kept) if graph.ends_at_gpus[kept].any() else graph).partition

    def _without(self, is_cut: Bools) -> tuple[InnerSets, SetGraph]:
        inner = self._inner
        if inner.is_copied:
            inner = InnerSets(
                self._fabric, self._fabric.pieces.split_by_edges(is_cut), *self._marks
            )
        return inner, inner.alone.joined(~is_cut[inner.edges])

    def _tightest(self, collective: str, groups: Groups) -> list[Partition]:
        fabric, inner = self._fabric, self._inner
        if collective not in (*GATHERS, *CHAINS) or len(groups.sizes) > 1:
            return []
        if len(groups.ranks) * np.count_nonzero(fabric.graph.carries) > _MAX_RANKS_TIMES_LINKS:
            return []
        gpus = fabric.gpus[groups.ranks]
        ends = (gpus, gpus) if collective in GATHERS else (gpus[:1], gpus[1:])
        alone, of_component = self._with_network(inner, inner.alone), inner.graph(inner.alone)[1]
        side = np.zeros(len(alone.gpus), np.int64)
        side[of_component[tightest_cut(fabric, *ends)]] = 1
        return [alone.merged(side).partition]


def _cut_bound(collective: str, groups: Groups, partition: Partition, gating: Gating) -> float:
    """Return the most nanoseconds a byte that any one set, or all of them together, imposes."""
    total = len(partition.of_rank)
    if len(partition.gpus) == 1:
        return 0.0
    if groups.sizes[0] == len(groups.ranks) == total and collective not in (*CHAINS, "sendrecv"):
        return _bound_on_all(collective, partition, gating)
    capacity, sets = partition.capacity_GBps, len(partition.capacity_GBps)
    of_entry = partition.of_rank[groups.ranks]
    cells, cell = distinct(groups.group * sets + of_entry)
    group, where = np.divmod(cells, sets)
    inside, ranks = np.bincount(cell), groups.sizes[group]
    is_cut = inside < ranks
    if not is_cut.any():
        return 0.0
    if collective in CHAINS:
        holds_root = where == of_entry[groups.starts][group]
        needs = [holds_root * 1.0, ~holds_root * 1.0]
    elif collective == "sendrecv":
        needs = [np.bincount(cell, of_entry != of_entry[groups.next])]
    else:
        needs = _needs(collective, inside, ranks, gating)
    most = np.max([np.bincount(where, need * is_cut, sets) for need in needs], axis=0)
    bound = float((most[most > 0] / capacity[most > 0]).max())
    if collective == "all_reduce" and not partition.reduces_elsewhere:
        # Where nothing between k parts reduces, they send 2 (k - 1) times the data in all.
        applies = np.bincount(group, partition.reduces[where]) == partition.reduces.sum()
        together = np.maximum(np.bincount(group, capacity[where]), 1e-300)
        bound = max(bound, float((2 * (np.bincount(group) - 1) * applies / together).max()))
    return bound


def _bound_on_all(collective: str, partition: Partition, gating: Gating) -> float:
    """As `_cut_bound`, for one group of all the GPUs, in which their order does not count."""
    inside, least_GBps = partition.narrowest
    needs = _needs(collective, inside, len(partition.of_rank), gating)
    bound = max(float((need / least_GBps).max()) for need in needs)
    if collective == "all_reduce" and not partition.reduces_elsewhere:
        return max(bound, 2 * (len(partition.gpus) - 1) / float(partition.capacity_GBps.sum()))
    return bound


def _needs(collective: str, inside: Ints, ranks: Ints | int, gating: Gating) -> list[Floats]:
    """Return what must leave and what must enter a set that holds some of a group's ranks."""
    if collective in GATHERS:
        return [inside / ranks, 1 - inside / ranks]
    if collective in EXCHANGES:
        return [own * gating.least_copies(1 - own / ranks) for own in (inside, ranks - inside)]
    return [
        inside * (ranks - inside) / ranks if collective == "all_to_all" else np.ones(len(inside))
    ]


def tightest_cut(fabric: Fabric, senders: Ints, receivers: Ints) -> Bools:
    """Return the components of the set with the least capacity out for each sender inside it.

    Definition: every sender's data must reach every receiver, so a set counts if a receiver is
    outside it. Spanning trees can fill that cut, so no other gives a higher bound.
    Method (ForestColl, arXiv 2402.06787): feed each sender at one rate from an added source. If a
    receiver cannot get it all, the minimum cut shows a set that allows less; lower the rate. Exact.
    Cost: about one maximum flow for each receiver.
    """
    live = np.flatnonzero(fabric.graph.passable_GBps)
    a, b, capacity = fabric.graph.a[live], fabric.graph.b[live], fabric.graph.passable_GBps[live]
    source = fabric.size
    tails, heads = np.append(a, np.full(len(senders), source)), np.append(b, senders)

    def rate_of(side: Bools) -> float:
        inside = np.count_nonzero(side[senders])
        return float(capacity[side[a] != side[b]].sum()) / inside if inside else np.inf

    best: Bools = np.arange(source + 1) == senders[0]
    for receiver in receivers.tolist():
        while True:
            rates: Floats = np.append(capacity, np.full(len(senders), rate_of(best)))
            side = max_flow(source + 1, tails, heads, rates, source, receiver).source_side
            if rate_of(side) >= rate_of(best) * (1 - _SLACK):
                break
            best = side
    return best[:source]

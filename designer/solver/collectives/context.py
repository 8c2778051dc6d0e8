"""What all the plans on one fabric share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST, SCALE_OUT
from designer.graph.arrays import Content, Floats, Ints
from designer.model.cache import remember
from designer.model.defaults import stated_or, through_ns
from designer.model.tuning import LinkTuning, PartTuning
from designer.solver.collectives.bounds import Cuts
from designer.solver.collectives.constants import ROOT_COMPLEX_EFFICIENCY, gpu_tuning, link_tuning
from designer.solver.collectives.loads import Loads
from designer.solver.collectives.local_groups import LocalGroup
from designer.solver.collectives.long_links import LongLinks
from designer.solver.collectives.nodes import find_nodes
from designer.solver.collectives.placement import NoCommonPlaneError, RankPlacement
from designer.solver.collectives.ranks import Groups
from designer.solver.collectives.routes.islands import IslandLayout, Islands, lay_out_islands
from designer.solver.collectives.routes.network import Runs

ResultT = TypeVar("ResultT")


class RoutingContext:
    """A fabric's usable rates, delays, island shapes and cuts, each found when first needed."""

    def __init__(self, fabric: Fabric, merge_alike: bool = True, balances: bool = True) -> None:
        self.fabric, self._merge_alike, self._balances = fabric, merge_alike, balances
        self.ignored: Ints = np.empty(0, np.int64)
        """The edges of the design that this context leaves out."""
        self.relays = False
        """Whether hosts relay for each other even where a plane of the network joins them all."""
        self._results: dict[object, Any] = {}
        self._edge_ids: dict[int, str] = {}
        self.cuts = Cuts(fabric)
        self._islands: dict[bool, tuple[Islands, dict[tuple[int, bytes], LocalGroup]]] = {}

    def once(self, compute: Callable[["RoutingContext"], ResultT]) -> ResultT:
        """Return what a function gives, which is called once for all the plans that ask."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        result: ResultT = self._results[compute]
        return result

    def edge_id(self, edge: int) -> str:
        """As `Fabric.edge_id`. Most results on a fabric name the same few edges."""
        if edge not in self._edge_ids:
            self._edge_ids[edge] = self.fabric.edge_id(edge)
        return self._edge_ids[edge]

    def without(self, edges: Ints) -> "RoutingContext":
        """Return the context of the same design with some edges left idle."""
        key = edges.tobytes()
        if key not in self._results:
            self._results[key] = self._vary(self.fabric.without_edges(edges), edges, self._balances)
        other: RoutingContext = self._results[key]
        return other

    @cached_property
    def on_shortest_paths(self) -> "RoutingContext":
        """The same without balancing, which is quicker for a small message."""
        return self._vary(self.fabric, self.ignored, balances=False)

    @cached_property
    def relaying(self) -> "RoutingContext":
        """The same with hosts that relay for each other, which can go round a thin plane."""
        other = self._vary(self.fabric, self.ignored, self._balances)
        other.relays = True
        return other

    def _vary(self, fabric: Fabric, ignored: Ints, balances: bool) -> "RoutingContext":
        other = RoutingContext(fabric, self._merge_alike, balances)
        # Lower bounds are those of the whole design.
        other.cuts, other.ignored, other.relays = self.cuts, ignored, self.relays
        vars(other).update(gpu_tunings=self.gpu_tunings, link_tunings=self.link_tunings)
        return other

    @property
    def network_trunks(self) -> Ints:
        """The edges between the network's switches."""
        return self._islands_of(merged=False)[0].network.trunks

    @cached_property
    def layout(self) -> IslandLayout:
        return lay_out_islands(self.fabric, False, self._merge_alike)

    @property
    def has_detours(self) -> bool:
        """Whether any traffic so far was moved off its shortest paths."""
        return any(islands.has_detours for islands, _ in self._islands.values())

    def place(self, groups: Groups, pooled: bool) -> RankPlacement:
        """Place some groups in islands, or in merged ones if no plane of the network joins them."""
        placement = self.place_in_islands(groups, merged=self.relays)
        try:
            _ = placement.pooled_rails if pooled else placement.own_rails
        except NoCommonPlaneError:
            return self.place_in_islands(groups, merged=True)
        return placement

    def place_in_islands(self, groups: Groups, merged: bool = False) -> RankPlacement:
        """Place some groups, whether or not the network joins them."""
        islands, local_groups = self._islands_of(merged)
        return RankPlacement(islands, groups, local_groups)

    def _islands_of(self, merged: bool) -> tuple[Islands, dict[tuple[int, bytes], LocalGroup]]:
        if merged not in self._islands:
            islands = Islands(
                self.fabric, self.usable_GBps, merged, self._merge_alike, self._balances
            )
            self._islands[merged] = islands, {}
        return self._islands[merged]

    @cached_property
    def gpu_tunings(self) -> dict[int, PartTuning]:
        """By index of `Fabric.parts`."""
        fabric, own = self.fabric, self.fabric.components
        works = fabric.is_kind("gpu")[own.example] & own.carries[own.example]
        parts = sorted(set(own.part[own.example[works]].tolist()))
        specs = {part: (fabric.parts[part], fabric.pools[part]) for part in parts}
        return remember(
            "GPU tunings",
            Content(specs),
            lambda: {part: gpu_tuning(*own) for part, own in specs.items()},
        )

    @cached_property
    def link_tunings(self) -> list[LinkTuning]:
        """By index of `Fabric.link_types`."""
        types = self.fabric.link_types
        return remember("link tunings", Content(types), lambda: list(map(link_tuning, types)))

    @cached_property
    def _end_parts(self) -> Ints:
        """By end and class of links."""
        examples = self.fabric.graph.examples
        parts: Ints = self.fabric.components.part[np.array([examples.a, examples.b])]
        return parts

    @cached_property
    def copy_GBps(self) -> Floats:
        """By class of links: the rate that a transfer can use; inf, so never limiting, if idle."""
        classes = self.fabric.graph.classes
        stated = np.array([stated_or(t.efficiency, np.nan) for t in self.link_tunings], float)
        by_part = np.full(len(self.fabric.parts), np.nan)
        for part, tuning in self.gpu_tunings.items():
            by_part[part] = tuning.link_efficiency
        from_gpus = np.fmin(*by_part[self._end_parts])
        from_gpus[np.isnan(from_gpus)] = np.fmin.reduce(by_part)
        efficiency = stated[classes.type]
        efficiency = np.where(np.isnan(efficiency), from_gpus, efficiency)
        return np.where(classes.carries, classes.capacity_GBps * efficiency, np.inf)

    @cached_property
    def usable_GBps(self) -> Floats:
        """As `copy_GBps`, for traffic between devices, which a root complex slows."""
        fabric, classes = self.fabric, self.fabric.graph.classes
        by_part = [
            (part.tuning and part.tuning.root_complex_efficiency) or ROOT_COMPLEX_EFFICIENCY
            if part.kind == "cpu"
            else 1.0
            for part in fabric.parts
        ]
        coherent = np.array([bool(link_type.coherent) for link_type in fabric.link_types], bool)
        is_slowed = classes.carries & (classes.tier == HOST) & ~coherent[classes.type]
        slowed = classes.capacity_GBps * np.array(by_part)[self._end_parts].min(axis=0)
        return np.where(is_slowed, np.minimum(self.copy_GBps, slowed), self.copy_GBps)

    @cached_property
    def _beyond_ns(self) -> Floats:
        """By direction and class of links: the delay of the switch, NIC or CPU it leads to."""
        by_part = [0 if part.kind == "gpu" else through_ns(part) for part in self.fabric.parts]
        return np.array(by_part, float)[self._end_parts[::-1]]

    @cached_property
    def delay_us(self) -> Floats:
        """By direction and edge: its own delay and that of the part it leads to."""
        return (self._beyond_ns[:, self.fabric.graph.like] + self.fabric.edge_latency_ns) / 1000

    def total_delay_us(self, loads: Loads, runs: Runs) -> float:
        """Return the sum, over all edges and both ways, of the load times `delay_us`."""
        if loads not in self._results:
            sample, fabric = loads.sample, self.fabric
            inner_ns = self._beyond_ns.take(sample.inner.like, axis=1)
            inner_ns += fabric.inner_latency_ns.take(sample.rows)
            total_ns = np.vdot(loads.inner, inner_ns * sample.copies)
            if loads.outer is not None:
                by_run = np.add.reduceat(loads.outer, runs.starts, axis=1)
                total_ns += np.vdot(by_run, self._beyond_ns[:, runs.like])
                total_ns += (loads.outer @ fabric.outer_latency_ns).sum()
            self._results[loads] = float(total_ns) / 1000
        total_us: float = self._results[loads]
        return total_us

    @cached_property
    def longest_ns(self) -> float:
        """The delay of the slowest edge."""
        fabric = self.fabric
        inner_ns = fabric.inner_latency_ns[fabric.timed_pieces.example_edges]
        return float(max(inner_ns.max(initial=0), fabric.outer_latency_ns.max(initial=0)))

    @cached_property
    def long_links(self) -> LongLinks:
        return LongLinks(self.fabric)

    def entries_in_use(self, groups: Groups, loads: Loads) -> tuple[list[int], list[int]]:
        """Return the parts of these GPUs, and the types of the network links with a load."""
        return find_nodes(self.layout, groups).gpu_parts, sorted(self._types_in_use(loads.outer))

    def _types_in_use(self, loads: Floats | None) -> set[int]:
        if loads is None:
            return set()
        graph = self.fabric.graph
        classes = np.flatnonzero(graph.classes.carries & (graph.classes.tier == SCALE_OUT))
        offered = set(graph.classes.type[classes].tolist())
        # Most often the first edge of each class is enough to show that all types are in use.
        is_used = loads[:, graph.outer_edges.searchsorted(graph.example[classes])].any(axis=0)
        if set(graph.classes.type[classes[is_used]].tolist()) == offered:
            return offered
        used = np.bincount(graph.outer.like[np.add(*loads) > 0]).nonzero()
        return set(graph.classes.type[used].tolist())

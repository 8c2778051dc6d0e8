"""Routes inside one island, by the best class of path that joins each pair."""

from collections.abc import Callable, Hashable, Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Bools, Content, Floats, Ints, digest, distinct
from designer.graph.concurrent_flow import FlowGraph
from designer.graph.routing import PairLoads, Router
from designer.model.base import KINDS
from designer.model.cache import remember
from designer.model.errors import InputError
from designer.model.parts import LinkType, Part
from designer.model.progress import batches
from designer.model.traffic import Traffic
from designer.solver.collectives.routes.balancing import MAX_BALANCED_PARTS, Balancer

_GPU, _CPU, _NIC = map(KINDS.index, ("gpu", "cpu", "nic"))

# A distance is a layer and a hop count in one number, so that the better class always wins.
LAYER_DISTANCE = 1e6
NO_PATH = 1e9
MAX_TERMINALS = 12_288
# A router holds matrices over its terminals, so those of a large island are not kept.
_MAX_SHARED_TERMINALS = 512
_MAX_SHARED, _MAX_KEPT = 32, 64
# In an island too large to share, a demand this sparse is routed pair by pair.
_MAX_PAIRS_PER_TERMINAL, _PAIRS_AT_ONCE = 4, 512
_NOT_FORWARDED = (
    "some of these GPUs are joined only by a GPU that does not forward.",
    "Link them, or let that GPU forward.",
)

ValueT = TypeVar("ValueT")


class IslandTooLargeError(InputError):
    """Routing inside an island needs a matrix over its terminals, which must fit in memory."""


class NoPathError(InputError):
    """Only a GPU that does not forward joins two parts which must exchange data."""


class IslandLayer(IntEnum):
    """The links and relays that a path may use, best first."""

    SCALE_UP = 0
    SCALE_UP_RELAYED = 1
    PEER = 2
    """Host links, with no CPU on the way."""
    THROUGH_CPU = 3
    MIXED = 4
    """Scale-up and host links, with GPUs passing data from one to the other."""
    NETWORK = 5
    NETWORK_RELAYED = 6


class IslandGraph(NamedTuple):
    """All that routing knows of an island. It is equal for like islands of different designs."""

    kind: Ints
    """By place, as are the next four. GPUs come first."""
    part: Ints
    only_ends: Bools
    ends_network: Bools
    domain: Ints
    """Counted from that of the first GPU."""
    host: Ints
    """By GPU, likewise."""
    a: Ints
    """By link, as are the next five."""
    b: Ints
    tier: Ints
    type: Ints
    capacity_GBps: Floats
    usable_GBps: Floats
    gateway: Ints
    """By port, as is the rest: the place of the part that owns it."""
    plane: Ints
    port_capacity_GBps: Floats
    port_usable_GBps: Floats


class IslandSpecs(NamedTuple):
    """What an island's `part` and `type` index, and the settings that change routes."""

    parts: tuple[Part, ...]
    link_types: tuple[LinkType, ...]
    traffic: Traffic


def find_interior(
    graph: IslandGraph, specs: IslandSpecs, balances: bool, mark: bytes
) -> "Interior":
    """Return an island's interior: that of an earlier design, if it and its mark were the same."""
    if len(graph.kind) > _MAX_SHARED_TERMINALS:
        return Interior(graph, specs, balances)
    key = digest(*graph, mark), balances, Content(specs)
    return remember("interiors", key, lambda: Interior(graph, specs, balances), _MAX_SHARED)


class Interior:
    """One island's own graph.

    Traffic starts and ends at terminals: the GPUs by local rank, then the CPUs and the parts that
    own ports. A demand is a matrix over terminals, and its loads are over its links.
    """

    def __init__(self, graph: IslandGraph, specs: IslandSpecs, balances: bool) -> None:
        self.graph, self.specs, self._balances = graph, specs, balances
        self.kind, self.a, self.b, self.tier = graph.kind, graph.a, graph.b, graph.tier
        self.gpus = int(np.count_nonzero(self.kind == _GPU))
        is_terminal = (self.kind == _GPU) | (self.kind == _CPU)
        is_terminal[graph.gateway] = True
        self.terminals = np.flatnonzero(is_terminal)
        if len(self.terminals) > MAX_TERMINALS:
            raise IslandTooLargeError(
                f"collectives are not projected where {len(self.terminals):,} GPUs, CPUs and NICs "
                f"reach each other with no switched network; the limit is {MAX_TERMINALS:,}.",
                "Project a smaller instance of the same wiring.",
            )
        self.cpus = np.flatnonzero(self.kind[self.terminals] == _CPU)
        self.port_planes = graph.plane
        self.port_terminals = np.searchsorted(self.terminals, graph.gateway)
        self._routers: dict[IslandLayer, tuple[Router, Ints] | None] = self.share("routers", dict)

    def keep(self, kind: str, key: Hashable, compute: Callable[[], ValueT]) -> ValueT:
        """Compute something once for this island, in every design of a session."""
        if len(self.terminals) > _MAX_SHARED_TERMINALS:
            return compute()
        return remember(f"island {kind}", (self, key), compute, _MAX_KEPT)

    def share(self, kind: str, compute: Callable[[], ValueT], *inputs: Ints | Floats) -> ValueT:
        """Compute something once for all islands so wired, whatever their ports and parts."""
        if len(self.terminals) > _MAX_SHARED_TERMINALS:
            return compute()
        return remember(f"island {kind}", digest(self._key, *inputs), compute, _MAX_SHARED)

    @cached_property
    def _key(self) -> bytes:
        wiring = (self.a, self.b, self.tier, self.graph.capacity_GBps, self.graph.domain)
        parts = (self.kind, self.terminals, self._relays, self._forwards, self._lacks_dma)
        return digest(*wiring, *parts, self.specs.traffic.model_dump_json())

    def is_part(self, has: Callable[[Part], object]) -> Bools:
        """Mark the components whose part passes a test."""
        return np.array([bool(has(part)) for part in self.specs.parts]).take(self.graph.part)

    @cached_property
    def _lacks_dma(self) -> Bools:
        return self.is_part(lambda part: part.peer_dma is False)[: self.gpus]

    def blank(self) -> Floats:
        """Return a demand of nothing."""
        return np.zeros((len(self.terminals),) * 2)

    def route(self, demand: Floats) -> tuple[Floats, bool]:
        """Return the loads of a demand, which is used up, and whether any of it takes a detour."""
        if self.balancer is None:
            return self.route_shortest(demand), False
        np.fill_diagonal(demand, 0)
        shortest = self.route_shortest(demand.copy() if self._has_staging else demand)
        # A detour over host links would slip past the CPU that a setting sends traffic to.
        loads = self.balancer.improve(demand, shortest, may_use_host=not self._has_staging)
        return loads, loads is not shortest

    @cached_property
    def balancer(self) -> Balancer | None:
        """None where routes stay on their shortest paths."""
        if not self._balances or not len(self.a) or len(self.kind) > MAX_BALANCED_PARTS:
            return None
        a, b, links, copies = self._split_nics(np.arange(len(self.a)))
        relays, in_hardware = (
            np.append(own, np.ones(copies, bool)) for own in (self._relays, self._forwards)
        )
        length = (4.0**self.tier).astype(float)
        whole = FlowGraph(a, b, links, self.graph.usable_GBps, length, relays, self.terminals)
        ports = np.bincount(self.port_terminals, self.graph.port_usable_GBps, len(self.terminals))
        is_nic = (ports > 0) & (self.kind[self.terminals] == _NIC)
        on_host = whole.rate * (self.tier != SCALE_UP)
        host_GBps = np.bincount(np.append(self.a, self.b), np.append(on_host, on_host))[
            : self.gpus
        ].max()
        return Balancer(whole, self.tier, in_hardware, np.where(is_nic, ports, np.inf), host_GBps)

    def route_shortest(self, demand: Floats) -> Floats:
        """Return the loads of a demand on the best class's shortest paths. Staging changes it."""
        np.fill_diagonal(demand, 0)
        if self._staged is not None:
            self._send_through_cpus(demand, self._staged)
        elif len(demand) > _MAX_SHARED_TERMINALS:
            cells = np.flatnonzero(demand.ravel() != 0)
            if len(cells) <= _MAX_PAIRS_PER_TERMINAL * len(demand):
                return self._route_pairs(*np.divmod(cells, len(demand)), demand.ravel()[cells])
        loads = np.zeros((2, len(self.a)))
        layers, is_left = self._layers(), bool(demand.any())
        while is_left:
            if (built := next(layers, None)) is None:
                raise NoPathError(*_NOT_FORWARDED)
            _, router, links = built
            is_left = not router.reach.all() and bool(((demand != 0) > router.reach).any())
            reached = demand * router.reach if is_left else demand
            if not is_left or reached.any():
                loads += [np.bincount(links, way, len(self.a)) for way in router.route(reached)]
            demand = demand - reached if is_left else demand
        return loads

    def _route_pairs(self, sources: Ints, targets: Ints, amounts: Floats) -> Floats:
        loads = np.zeros(2 * len(self.a))
        for some in batches(len(sources), _PAIRS_AT_ONCE, "routing"):
            pair, arc, load = self.pair_loads(sources[some], targets[some])
            if len(distinct(pair)[0]) < len(sources[some]):
                raise NoPathError(*_NOT_FORWARDED)
            loads += np.bincount(arc, load * amounts[some][pair], len(loads))
        return loads.reshape(2, -1)

    def pair_loads(self, sources: Ints, targets: Ints) -> PairLoads:
        """Return `route_shortest` of one unit for each pair of terminals that has a path."""
        found = [PairLoads(sources[:0], sources[:0], np.empty(0))]
        left = np.arange(len(sources))
        if self._staged is not None:
            is_staged = self._staged[sources, targets]
            for own in left[is_staged].tolist():
                demand = self.blank()
                demand[sources[own], targets[own]] = 1
                loads = self.route_shortest(demand).ravel()
                arcs = np.flatnonzero(loads)
                found.append(PairLoads(np.full(len(arcs), own), arcs, loads[arcs]))
            left = left[~is_staged]
        layers = self._layers()
        while len(left) and (built := next(layers, None)):
            _, router, links = built
            is_reached = router.reach[sources[left], targets[left]]
            here, left = left[is_reached], left[~is_reached]
            if len(here):
                pair, arc, load = router.pair_loads(sources[here], targets[here])
                way, link = np.divmod(arc, len(links))
                found.append(PairLoads(here[pair], way * len(self.a) + links[link], load))
        return PairLoads(*map(np.concatenate, zip(*found, strict=True)))

    def distance(self, rows: Ints, columns: Ints, nearest_only: bool = False) -> Floats:
        """Return the distances between terminals; with `nearest_only`, far ones may be inf."""
        found = np.where(rows[:, None] == columns, 0.0, np.inf)
        layers = self._layers()
        while np.isinf(found.min(axis=1) if nearest_only else found).any():
            if (built := next(layers, None)) is None:
                return np.minimum(found, NO_PATH)
            layer, router, _ = built
            hops = router.hops.take(rows, axis=0).take(columns, axis=1)
            found = np.minimum(found, np.where(hops > 0, layer * LAYER_DISTANCE + hops, np.inf))
        return found

    def pair_rates(self, ends: Ints, rates: Floats) -> Floats:
        """Return the rate between each two of some terminals, alone on links of these rates."""
        found, layers = np.diag(np.full(len(ends), np.inf)), self._layers()
        while not found.all() and (built := next(layers, None)):
            _, router, links = built
            found = np.where(found > 0, found, router.pair_rates(ends, rates[links]))
        for source, target in np.argwhere(self.is_staged(ends) & np.isfinite(found)):
            demand = self.blank()
            demand[ends[source], ends[target]] = 1
            found[source, target] = 1 / (self.route_shortest(demand) / rates).max()
        return found

    @cached_property
    def nearest_cpus(self) -> Floats:
        """GPUs by CPUs: the share of each GPU's host traffic that goes to each."""
        distance = self.distance(np.arange(self.gpus), self.cpus, nearest_only=True)
        nearest = distance == distance.min(axis=1, keepdims=True)
        shares: Floats = nearest / nearest.sum(axis=1, keepdims=True)
        return shares

    def is_staged(self, ends: Ints) -> Bools:
        """Mark the pairs that a setting sends to a CPU which they could have avoided."""
        if self._staged is None:
            return np.zeros((len(ends), len(ends)), bool)
        staged: Bools = self._staged[np.ix_(ends, ends)]
        return staged

    @cached_property
    def _has_staging(self) -> bool:
        traffic = self.specs.traffic
        is_direct = traffic.peer_dma and traffic.gpudirect_rdma and not traffic.through_root_complex
        return bool(len(self.cpus) and (not is_direct or self._lacks_dma.any()))

    @cached_property
    def _staged(self) -> Bools | None:
        if not self._has_staging:
            return None
        traffic, count = self.specs.traffic, len(self.terminals)
        closed = np.zeros(count, bool)
        closed[: self.gpus] = self._lacks_dma | traffic.through_root_complex
        is_gpu = np.arange(count) < self.gpus
        staged = closed[:, None] | closed
        staged |= (is_gpu[:, None] & is_gpu) & (not traffic.peer_dma)
        staged |= (is_gpu[:, None] != is_gpu) & (not traffic.gpudirect_rdma)
        staged[self.cpus] = staged[:, self.cpus] = False
        for layer, router, _ in self._layers():
            if layer >= IslandLayer.PEER:
                result: Bools = staged & router.reach
                return result if layer == IslandLayer.PEER else None
            staged &= ~router.reach
        return None

    def _send_through_cpus(self, demand: Floats, staged: Bools) -> None:
        """Replace each staged flow by two, which meet at the CPU nearest to its GPU."""
        moved, gpus, nearest = demand * staged, self.gpus, self.nearest_cpus
        demand -= moved
        demand[:gpus, self.cpus] += moved[:gpus].sum(axis=1)[:, None] * nearest
        demand[self.cpus] += nearest.T @ moved[:gpus]
        inbound = moved[gpus:, :gpus]
        demand[gpus:, self.cpus] += inbound @ nearest
        demand[self.cpus, :gpus] += nearest.T * inbound.sum(axis=0)

    def _layers(self) -> Iterator[tuple[IslandLayer, Router, Ints]]:
        for layer in IslandLayer:
            if layer not in self._routers:
                self._routers[layer] = self._build(layer)
            if (built := self._routers[layer]) is not None:
                yield layer, *built

    @cached_property
    def _relays(self) -> Bools:
        """Which components may pass traffic on at all."""
        return ~self.graph.only_ends

    @cached_property
    def _forwards(self) -> Bools:
        """Which components pass traffic on without software's help."""
        in_hardware = self.is_part(lambda part: part.routes_in_hardware)
        forwards: Bools = (self.kind != _GPU) | (in_hardware & self._relays)
        return forwards

    def _build(self, layer: IslandLayer) -> tuple[Router, Ints] | None:
        relays = self._relays
        if layer <= IslandLayer.SCALE_UP_RELAYED:
            chosen = self.tier == SCALE_UP
            ends = np.concatenate([self.a[chosen], self.b[chosen]])
            # Where no part forwards, or all do, the two scale-up layers route alike.
            if layer == IslandLayer.SCALE_UP:
                relays = self._forwards
                if not relays[ends].any() or relays[ends].all():
                    return None
            elif self._routers[IslandLayer.SCALE_UP] and self._switches_join_all_domains():
                return None
        elif layer <= IslandLayer.THROUGH_CPU:
            chosen = self.tier == HOST
            relays = (self.kind != _GPU) & (
                (self.kind != _CPU) | (layer == IslandLayer.THROUGH_CPU)
            )
        else:
            chosen = (self.tier != SCALE_OUT) | (layer > IslandLayer.MIXED)
            relays = self._forwards if layer == IslandLayer.NETWORK else relays
        links = np.flatnonzero(chosen)
        if not len(links):
            return None
        a, b = self.a[links], self.b[links]
        if layer > IslandLayer.MIXED:
            a, b, links, copies = self._split_nics(links)
            relays = np.concatenate([relays, np.ones(copies, bool)])
        return Router(a, b, self.graph.capacity_GBps[links], relays, self.terminals), links

    def _switches_join_all_domains(self) -> bool:
        built = self._routers[IslandLayer.SCALE_UP]
        domain = self.graph.domain[self.terminals]
        wanted = (domain[:, None] == domain) & (domain >= 0)
        np.fill_diagonal(wanted, False)
        return built is not None and bool(built[0].reach[wanted].all())

    def _split_nics(self, links: Ints) -> tuple[Ints, Ints, Ints, int]:
        """Give each network link of a NIC its own copy of the NIC, so none relays between two."""
        ends = np.stack([self.a[links], self.b[links]])
        outward = self.tier[links] == SCALE_OUT
        if not outward.any():
            return ends[0], ends[1], links, 0
        at_nic = self.graph.ends_network[ends] & outward
        several = np.bincount(ends[at_nic], minlength=len(self.kind)) > 1
        inward, added, rows = np.flatnonzero(~outward), [], [links]
        for copy, (side, link) in enumerate(np.argwhere(at_nic & several[ends]), len(self.kind)):
            nic, ends[side, link] = ends[side, link], copy
            own = inward[(ends[:, inward] == nic).any(axis=0)]
            added.append(np.where(ends[:, own] == nic, copy, ends[:, own]))
            rows.append(links[own])
        a, b = np.hstack([ends, *added])
        return a, b, np.concatenate(rows), len(added)

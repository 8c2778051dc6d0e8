"""Each algorithm as loads on the links and a count of steps. No constant enters here."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from designer.fabric.arrays import Floats, Ints
from designer.solver.collectives import flows
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.flows import Flows
from designer.solver.collectives.kinds import CHAINS, GATHERS, PROTOCOLS, SENDS, bus_factor
from designer.solver.collectives.placement import RankPlacement
from designer.solver.collectives.ranks import Groups

_SIMPLE = ("simple",)
_MIN_FOR_NVLS = 2


@dataclass(frozen=True, eq=False)
class Schedule:
    """One algorithm on some groups. Sizes are shares of the collective's; counts are the worst."""

    algorithm: str
    protocols: tuple[str, ...]
    inner: Flows
    outer: Flows | None
    inner_steps: float
    """One after another, within islands."""
    network_steps: float
    sent: float
    """By one GPU."""
    message: float
    """What one step across the network carries."""
    tree_sent: float = 0.0
    """By one GPU to the network."""
    inner_peers: int = 0
    remote_peers: int = 0
    reserved: Flows | None = None
    """What takes time on the links as if it were sent, but is not."""

    @cached_property
    def loads(self) -> Floats:
        return self.inner.loads if self.outer is None else self.inner.loads + self.outer.loads


class Scheduler:
    """Builds the schedules of one collective on some groups that run together."""

    def __init__(self, context: RoutingContext, collective: str, groups: Groups) -> None:
        self.context, self.collective, self.groups = context, collective, groups
        if collective == "sendrecv":
            self.placement = self._place_sends()
        else:
            self.placement = context.place(groups, pooled=collective not in SENDS)
        self.ranks = int(groups.sizes.max())
        self.islands = int(self.placement.nodes_of_group.max())
        self.local_size = int(self.placement.local_sizes.max())
        self.local_groups = self.placement.distinct_local_groups

    def unsupported_reason(self, algorithm: str) -> str | None:
        """Return why an algorithm cannot run here, or None if it can."""
        is_reduce, is_gather = self.collective == "all_reduce", self.collective in GATHERS
        one, several = "the ranks are in one node", "the ranks are in several nodes"
        elsewhere = f"it does not do {self.collective}"
        no_nvls = "the GPUs of a node, two or more, must be joined by switches that reduce"
        no_sharp = "the network's switches do not reduce"
        # Functions, so that a costly question is asked only when the cheap ones pass.
        needs: dict[str, list[tuple[Callable[[], bool], str]]] = {
            "ring": [(lambda: self.collective not in SENDS, elsewhere)],
            "tree": [(lambda: is_reduce, elsewhere)],
            "nvls": [
                (lambda: is_reduce or is_gather, elsewhere),
                (self._reduces_in_nodes, no_nvls),
                (lambda: self.islands == 1 or self._network_reduces(), no_sharp),
            ],
            "nvls_tree": [
                (lambda: is_reduce, elsewhere),
                (lambda: self.islands > 1, one),
                (self._reduces_in_nodes, no_nvls),
            ],
            "sharp": [
                (lambda: is_reduce or is_gather, elsewhere),
                (lambda: self.islands > 1, one),
                (self._network_reduces, no_sharp),
            ],
            "pat": [
                (lambda: is_gather, elsewhere),
                (lambda: self.local_size == 1, "it needs one rank in each node"),
            ],
            "direct": []
            if self.collective in SENDS
            else [
                (lambda: is_reduce or is_gather, elsewhere),
                (lambda: self.islands == 1, several),
                (
                    lambda: all(t.is_full_mesh for t in self.local_groups),
                    "the GPUs are not a full mesh",
                ),
            ],
        }
        return next((reason for holds, reason in needs[algorithm] if not holds()), None)

    def _reduces_in_nodes(self) -> bool:
        return all(t.size >= _MIN_FOR_NVLS and t.reduces_in_switch for t in self.local_groups)

    def _network_reduces(self) -> bool:
        fabric, network = self.context.fabric, self.placement.islands.network
        is_switch = fabric.is_kind("switch")[network.switches]
        parts = np.unique(fabric.components.part[network.switches[is_switch]])
        return len(parts) > 0 and all(fabric.parts[part].reduces for part in parts)

    def build(self, algorithm: str) -> Schedule:
        """Return the schedule of an algorithm that can run here."""
        if self.collective in SENDS:
            return self._all_to_all() if self.collective == "all_to_all" else self._sendrecv()
        builders = {"ring": self._ring, "tree": self._tree, "nvls": self._nvls, "pat": self._pat}
        builders |= {"nvls_tree": self._nvls_tree, "sharp": self._sharp, "direct": self._direct}
        return builders[algorithm]()

    @cached_property
    def off_scale_up(self) -> tuple[float, float]:
        """The shares of the inner steps that leave scale-up links, and that cross a network."""
        if self.collective not in SENDS:
            rings = [local.rings for local in self.local_groups]
            return max(r.off_scale_up for r in rings), max(r.on_network for r in rings)
        tiers, gpus = self.context.fabric.tiers, self.context.fabric.gpus[self.groups.ranks]
        node = self.placement.islands.of_component[gpus]
        inner = node == node[self.groups.next]
        apart = [
            unit[gpus] != unit[gpus][self.groups.next] for unit in (tiers.domain, tiers.island)
        ]
        return float((apart[0] & inner).any()), float((apart[1] & inner).any())

    @cached_property
    def _protocols(self) -> tuple[str, ...]:
        """LL128 needs writes that arrive whole: GPUs able to, scale-up links, and near NICs."""
        fabric = self.context.fabric
        parts = np.unique(fabric.components.part[fabric.gpus[self.groups.ranks]]).tolist()
        is_able = all(self.context.gpu_tunings[part].ll128 is not False for part in parts)
        assignments = set(self.placement.pooled_rails.assignments)
        traffic = fabric.design.traffic
        is_near = all(
            nics is None or (nics.is_near and traffic.gpudirect_rdma) for nics in assignments
        )
        return PROTOCOLS if is_able and is_near and not self.off_scale_up[0] else ("ll", "simple")

    @cached_property
    def _volumes(self) -> Floats:
        """By node: what a ring carries."""
        ranks: Floats = self.groups.sizes[self.placement.group].astype(float)
        return bus_factor(self.collective, ranks)

    @property
    def _passes(self) -> int:
        return 2 if self.collective == "all_reduce" else 1

    def _across(self, sources: Ints, targets: Ints, volumes: Floats) -> Flows | None:
        if not len(sources):
            return None
        placement = self.placement
        return flows.between_nodes(placement, placement.pooled_rails, sources, targets, volumes)

    def _round_the_islands(self, volumes: Floats) -> Flows | None:
        sources, targets = flows.ring_edges(self.placement)
        return self._across(sources, targets, volumes[sources])

    @cached_property
    def _ring_across(self) -> Flows | None:
        return self._round_the_islands(self._volumes)

    def _ring(self) -> Schedule:
        inner = flows.cycles(self.placement, self._volumes, "ring")
        # Data goes all the way round but for one step, so it meets that share of each kind.
        laps, crossings = self._passes * (1 - 1 / self.ranks), self.islands * (self.islands > 1)
        steps = laps * (self.ranks - crossings), laps * crossings
        sent, message = float(self._volumes.max()), 1 / self.ranks
        message = 1.0 if self.collective in CHAINS else message
        return Schedule("ring", self._protocols, inner, self._ring_across, *steps, sent, message)

    @cached_property
    def _tree_across(self) -> tuple[Flows | None, float]:
        """Two trees with half the data each, and the most that one island sends."""
        sources, targets = flows.tree_edges(self.placement)
        most = np.bincount(sources).max(initial=0) / 2
        return self._across(sources, targets, np.full(len(sources), 0.5)), float(most)

    @cached_property
    def _tree_reserve(self) -> Flows | None:
        """Charge an odd island at a tree's root as one in its middle, which sends twice as much.

        The library runs every island at the weakest one's rate, wherever in the tree that one is.
        """
        placement, assignments = self.placement, self.placement.pooled_rails.assignments
        if len(placement.distinct_local_groups) == 1:
            return None
        sent = np.bincount(flows.tree_edges(placement)[0], minlength=len(assignments)) / 2
        spare = np.maximum.reduceat(sent, placement.first_node)[placement.group] - sent
        at_full_load = {assignments[node] for node in np.flatnonzero(spare == 0)}
        odd = np.flatnonzero([nics not in at_full_load for nics in assignments])
        return self._across(odd, odd, spare[odd])

    @cached_property
    def _whole(self) -> Floats:
        return np.ones(len(self.placement.group))

    def _tree(self) -> Schedule:
        inner = flows.cycles(self.placement, self._whole, "chain")
        outer, most = self._tree_across
        steps = 2 * (self.local_size - 1), 2 * math.log2(self.islands)
        heads = int(self.placement.local_sizes.min())
        tree = Schedule("tree", self._protocols, inner, outer, *steps, 2.0, 1.0, most / heads)
        return replace(tree, reserved=self._tree_reserve)

    @cached_property
    def _in_switch(self) -> Flows:
        """Every GPU sends all its data up and gets all back; a head does its slice once more."""
        extra = (self._passes - 1) / self.placement.local_sizes
        return flows.cycles(self.placement, 1 + extra, "loop")

    @cached_property
    def _sharp_across(self) -> Flows | None:
        """One copy goes up from each island and each switch, as much as a ring of them sends."""
        return self._round_the_islands(self._whole)

    def _nvls(self) -> Schedule:
        outer = self._sharp_across
        return Schedule("nvls", _SIMPLE, self._in_switch, outer, 2, 2.0 * bool(outer), 1.0, 1.0)

    def _nvls_tree(self) -> Schedule:
        outer, steps = self._tree_across[0], 2 * math.log2(self.islands)
        tree = Schedule("nvls_tree", _SIMPLE, self._in_switch, outer, 2, steps, 1.0, 1.0)
        return replace(tree, reserved=self._tree_reserve)

    def _sharp(self) -> Schedule:
        inner = flows.cycles(self.placement, self._whole, "chain" if self._passes == 2 else "ring")
        steps = self._passes * (self.local_size - 1)
        return Schedule("sharp", _SIMPLE, inner, self._sharp_across, steps, 2, self._passes, 1.0)

    def _pat(self) -> Schedule:
        """Binomial trees, turned so that the steps with the most data go to the nearest ranks."""
        placement, rounds = self.placement, math.ceil(math.log2(self.islands))
        edges = []
        for distance in (2**power for power in range(rounds)):
            sources, targets = flows.ring_edges(placement, distance)
            peers = placement.peers[sources]
            edges.append((sources, targets, (peers - 1 + distance) // (2 * distance) / peers))
        outer = self._across(*map(np.concatenate, zip(*edges, strict=True)))
        inner = flows.cycles(placement, self._whole, "ring")
        return Schedule(
            "pat", _SIMPLE, inner, outer, 0, rounds, 1.0, 0.25, inner_peers=self.ranks - 1
        )

    def _direct(self) -> Schedule:
        inner = flows.all_pairs_inside(self.placement, self._passes / self.placement.local_sizes)
        sent, peers = float(self._volumes.max()), self.ranks - 1
        return Schedule("direct", PROTOCOLS, inner, None, self._passes, 0, sent, 0, 0, peers)

    def _all_to_all(self) -> Schedule:
        placement = self.placement
        ranks = self.groups.sizes[placement.group]
        inner = flows.all_pairs_inside(placement, 1 / ranks)
        outer = flows.all_pairs_across(placement) if placement.spans_islands else None
        peers = self.local_size - 1, int((ranks - placement.local_sizes).max())
        steps, sent = (float(self.local_size > 1), float(bool(outer))), 1 - 1 / self.ranks
        return Schedule(
            "direct", ("ll", "simple"), inner, outer, *steps, sent, 1 / self.ranks, 0, *peers
        )

    def _place_sends(self) -> RankPlacement:
        """Place each send as a group of two, whose first is the GPU that hands it to a NIC."""
        fabric, groups = self.context.fabric, self.groups
        sources, targets = groups.ranks, groups.ranks[groups.next]
        pairs = np.column_stack([self._relays(sources, targets), targets])
        placement = self.context.place(Groups(pairs.ravel(), np.full(len(pairs), 2)), pooled=False)
        merged = placement.islands.of_component is not fabric.tiers.island
        self._senders = sources if merged else pairs[:, 0]
        return placement

    def _relays(self, sources: Ints, targets: Ints) -> Ints:
        """With PXN, a send leaves by the GPU that is on its destination's rail."""
        fabric = self.context.fabric
        tiers, gpus = fabric.tiers, fabric.gpus
        island = tiers.island[gpus]
        order = np.argsort(island, kind="stable")
        starts = np.searchsorted(island[order], np.arange(tiers.islands + 1))
        place = np.argsort(order) - starts[island]
        wanted = starts[island[sources]] + place[targets]
        relays = order[np.minimum(wanted, starts[island[sources] + 1] - 1)]
        usable = (island[sources] != island[targets]) & fabric.design.traffic.pxn
        for unit in (tiers.domain, tiers.host):
            usable &= unit[gpus[relays]] == unit[gpus[sources]]
        return np.where(usable, relays, sources)

    def _sendrecv(self) -> Schedule:
        placement, gpus = self.placement, self.context.fabric.gpus
        sources, targets = self.groups.ranks, self.groups.ranks[self.groups.next]
        crosses = placement.nodes_of_group > 1
        inner_targets = np.where(crosses, self._senders, targets)
        moves = sources != inner_targets
        inner = flows.pairs_inside(
            placement.islands, gpus[sources[moves]], gpus[inner_targets[moves]]
        )
        outer, first = None, placement.first_node[crosses]
        if len(first):
            rails = placement.own_rails
            outer = flows.between_nodes(placement, rails, first, first + 1, np.ones(len(first)))
        steps = float(moves.any()), float(bool(outer))
        peers = int(outer is None), int(outer is not None)
        return Schedule("direct", ("ll", "simple"), inner, outer, *steps, 1.0, 1.0, 0, *peers)

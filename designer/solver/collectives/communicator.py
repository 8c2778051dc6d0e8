"""One collective's ranks, placed on the fabric: all that an algorithm needs to make a schedule."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.model.parts import Part
from designer.solver.collectives import flows
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.gating import Gating
from designer.solver.collectives.kinds import EXCHANGES, PROTOCOLS, SENDS
from designer.solver.collectives.nodes import Nodes, find_nodes
from designer.solver.collectives.ranks import Groups

ResultT = TypeVar("ResultT")
_PAIRWISE = (*SENDS, *EXCHANGES)


class Communicator:
    """One collective on some groups that run together. Counts are those of the largest group.

    Arrays are by node: one group's part of one island.
    """

    def __init__(
        self, context: RoutingContext, collective: str, groups: Groups, gating: Gating
    ) -> None:
        self.context, self.collective, self.groups = context, collective, groups
        self.fabric = context.fabric
        self.senders = groups.ranks
        """For each rank, the one that hands its send to a NIC."""
        if collective == "sendrecv":
            # Each send is placed as a group of two, from the GPU at its NIC to its target.
            relays = self._find_relays()
            pairs = np.column_stack([relays, groups.ranks[groups.next]]).ravel()
            self.placement = context.place(Groups(pairs, np.full(len(relays), 2)), pooled=False)
            if not self.placement.islands.merged:
                self.senders = relays
        else:
            self.placement = context.place(groups, pooled=collective not in _PAIRWISE)
        self.ranks = int(groups.sizes.max())
        self.nodes = int(self.placement.nodes_of_group.max())
        self.gating = gating.on_nodes(self.nodes)
        """How tokens pick their experts, in a dispatch or a combine."""
        self.local_size = int(self.placement.local_sizes.max())
        """The ranks in one node."""
        self.local_groups = self.placement.distinct_local_groups
        self.network = self.placement.islands.network
        self.passes = 2 if collective == "all_reduce" else 1
        self.group_sizes: Ints = self.placement.groups.sizes[self.placement.group]
        self.whole: Floats = np.ones(len(self.group_sizes))
        """The volumes of nodes that each send the collective's whole size."""
        self._results: dict[object, Any] = {}

    def once(self, compute: Callable[["Communicator"], ResultT]) -> ResultT:
        """Return what a function gives, which is called once for all the algorithms that ask."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        result: ResultT = self._results[compute]
        return result

    def send_to_next_gpu(
        self, volumes: Floats, form: Literal["loop", "ring", "chain"]
    ) -> flows.Flows:
        """Route each node's volume from each of its GPUs to the next. See `flows.cycles`."""
        return flows.cycles(self.placement, volumes, form)

    def send_within_nodes(self, volumes: Floats) -> flows.Flows:
        """Route each node's volume from each of its GPUs to every other."""
        return flows.all_pairs_inside(self.placement, volumes)

    def send_to_remote_ranks(self) -> flows.Flows | None:
        """Route 1/n from each of n ranks to every rank in another node, by its own ports."""
        return flows.all_pairs_across(self.placement) if self.nodes > 1 else None

    def send_between_nodes(
        self, sources: Ints, targets: Ints, volumes: Floats
    ) -> flows.Flows | None:
        """Route volumes from node to node, over all the ports near their GPUs."""
        if not len(sources):
            return None
        rails = self.placement.pooled_rails
        return flows.between_nodes(self.placement, rails, sources, targets, volumes)

    def send_to_next_node(self, volumes: Floats) -> flows.Flows | None:
        sources, targets = flows.ring_edges(self.placement)
        return self.send_between_nodes(sources, targets, volumes[sources])

    @cached_property
    def inner_step_shares(self) -> tuple[float, float]:
        """The shares of the inner steps that leave scale-up links, and that cross a network."""
        if self.collective not in _PAIRWISE:
            rings = [local.rings for local in self.local_groups]
            return max(r.off_scale_up for r in rings), max(r.on_network for r in rings)
        in_two_domains, in_two_islands = self.own_nodes.next_is_apart
        return float(in_two_domains), float(in_two_islands)

    @cached_property
    def own_nodes(self) -> Nodes:
        """Those of `groups`. They are the placement's, unless that is of the pairs of a send."""
        return find_nodes(self.placement.islands.layout, self.groups)

    @cached_property
    def peers(self) -> tuple[int, int]:
        """The most peers that a rank has in its own island, and beyond it, whoever relays."""
        nodes = find_nodes(self.context.layout, self.groups)
        return int(nodes.sizes.max()) - 1, int((self.groups.sizes[nodes.group] - nodes.sizes).max())

    @cached_property
    def gpu_parts(self) -> dict[int, Part]:
        """The ranks' GPUs, by index of `Fabric.parts`."""
        return {part: self.fabric.parts[part] for part in self.own_nodes.gpu_parts}

    @cached_property
    def protocols(self) -> tuple[str, ...]:
        """LL128 needs writes that arrive whole: GPUs able to, scale-up links, and near NICs."""
        fabric = self.fabric
        is_able = all(self.context.gpu_tunings[part].ll128 is not False for part in self.gpu_parts)
        is_near = all(
            nics is None or (nics.is_near and fabric.design.traffic.gpudirect_rdma)
            for nics in self.placement.pooled_rails.assignments
        )
        has_ll128 = is_able and is_near and not self.inner_step_shares[0]
        return PROTOCOLS if has_ll128 else ("ll", "simple")

    def _find_relays(self) -> Ints:
        """With PXN, a send leaves by the GPU that is on its destination's rail."""
        tiers, gpus = self.fabric.tiers, self.fabric.gpus
        sources, targets = self.groups.ranks, self.groups.ranks[self.groups.next]
        island = tiers.island[gpus]
        order = np.argsort(island, kind="stable")
        starts = np.searchsorted(island[order], np.arange(tiers.islands + 1))
        place = np.argsort(order) - starts[island]
        wanted = starts[island[sources]] + place[targets]
        relays = order[np.minimum(wanted, starts[island[sources] + 1] - 1)]
        usable = (island[sources] != island[targets]) & self.fabric.design.traffic.pxn
        usable &= ~self.fabric.graph.only_ends[gpus[relays]]
        for unit in (tiers.domain, tiers.host):
            usable &= unit[gpus[relays]] == unit[gpus[sources]]
        return np.where(usable, relays, sources)

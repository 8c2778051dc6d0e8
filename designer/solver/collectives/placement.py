"""Splits groups into local groups, and pairs the ports of the local groups in different islands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.graph.arrays import Floats, Ints, numbered_by_first
from designer.solver.collectives.local_groups import LocalGroup, NicAssignment, PlaneShares
from designer.solver.collectives.ranks import Groups
from designer.solver.collectives.routes.islands import Islands


class NoCommonPlaneError(Exception):
    """Some group's islands do not all have a port on any one plane of the network."""


@dataclass(frozen=True, eq=False)
class Rails:
    """Traffic between islands, cut into slices. A slice stays on one port of each island."""

    assignments: list[NicAssignment | None]
    """By node; None where its group stays in one island."""
    widths: Floats
    """Each slice's share."""
    ports: Ints
    """Nodes by slices: the network's port."""


class RankPlacement:
    """Where some groups are. A node is one group's part of one island; they are in rank order."""

    def __init__(
        self,
        islands: Islands,
        groups: Groups,
        usable_GBps: Floats,
        known: dict[tuple[int, bytes], LocalGroup],
    ) -> None:
        self.islands, self.groups = islands, groups
        gpus = islands.fabric.gpus[groups.ranks]
        island, place = islands.of_component[gpus], islands.place[gpus]
        node = numbered_by_first(groups.group * islands.count + island)
        order = np.lexsort((place, node))
        self.local_sizes = np.bincount(node)
        ends = np.cumsum(self.local_sizes)
        first = order[ends - self.local_sizes]
        self.island, self.group = island[first], groups.group[first]
        self.nodes_of_group = np.bincount(self.group)
        self.first_node = np.cumsum(self.nodes_of_group) - self.nodes_of_group
        self.position: Ints = np.arange(len(self.group)) - self.first_node[self.group]
        """Each node's place in its group."""
        self.peers: Ints = self.nodes_of_group[self.group]
        """For each node, the number of nodes in its group."""
        places, self.local_groups = place[order], list[LocalGroup]()
        shapes = islands.shape[self.island].tolist()
        for shape, end, size in zip(shapes, ends.tolist(), self.local_sizes.tolist(), strict=True):
            members = places[end - size : end]
            key = shape, members.tobytes()
            if key not in known:
                known[key] = LocalGroup(islands.interior(shape), members.copy(), usable_GBps)
            self.local_groups.append(known[key])
        self.distinct_local_groups = list(dict.fromkeys(self.local_groups))

    def node_at(self, position: Ints) -> Ints:
        """Return, for each node, the one at some position of its group, counted round."""
        nodes: Ints = self.first_node[self.group] + position % self.peers
        return nodes

    @cached_property
    def pooled_rails(self) -> Rails:
        """The slices of rings and trees, which use all of a local group's ports together."""
        return self._rails(pooled=True)

    @cached_property
    def own_rails(self) -> Rails:
        """The slices of sends, in which each GPU uses its own ports."""
        return self._rails(pooled=False)

    def _rails(self, pooled: bool) -> Rails:
        nodes = len(self.local_groups)
        if self.nodes_of_group.max() == 1:
            return Rails([None] * nodes, np.empty(0), np.empty((nodes, 0), int))
        assignments: list[NicAssignment | None] = []
        agreed: dict[frozenset[LocalGroup], dict[LocalGroup, NicAssignment]] = {}
        for first, count in zip(
            self.first_node.tolist(), self.nodes_of_group.tolist(), strict=True
        ):
            local_groups = self.local_groups[first : first + count]
            if count > 1 and (key := frozenset(local_groups)) not in agreed:
                agreed[key] = _agree(list(dict.fromkeys(local_groups)), pooled)
            assignments += map(agreed[key].__getitem__, local_groups) if count > 1 else [None]
        numbers = {nics: number for number, nics in enumerate(dict.fromkeys(assignments))}
        ends = {nics: np.cumsum(nics.shares) for nics in numbers if nics is not None}
        cuts = np.sort(np.concatenate([[0], *ends.values()]))
        cuts = cuts[np.diff(cuts, prepend=-1) > 1e-9]
        middles = (cuts[1:] + cuts[:-1]) / 2
        table = np.zeros((len(numbers), len(middles)), np.int64)
        for nics, end in ends.items():
            table[numbers[nics]] = nics.ports[np.searchsorted(end[:-1], middles)]
        local = table[[numbers[nics] for nics in assignments]]
        return Rails(assignments, np.diff(cuts), local + self.islands.first_port[self.island, None])


def _agree(local_groups: Sequence[LocalGroup], pooled: bool) -> dict[LocalGroup, NicAssignment]:
    """Give all local groups of a group the same share on each plane: what the weakest has there."""
    planes = frozenset.intersection(*(local.planes for local in local_groups))
    if not planes:
        raise NoCommonPlaneError
    shares: PlaneShares = ()
    if len(planes) > 1:
        wishes = [local.plane_rates(planes, pooled) for local in local_groups]
        rates = np.array([[wish.get(plane, 0.0) for plane in sorted(planes)] for wish in wishes])
        weights = rates.min(axis=0) if rates.min(axis=0).any() else rates.mean(axis=0)
        pairs = zip(sorted(planes), (weights / weights.sum()).tolist(), strict=True)
        shares = tuple((plane, share) for plane, share in pairs if share > 0)
    return {local: local.assign_nics(planes, shares, pooled) for local in local_groups}

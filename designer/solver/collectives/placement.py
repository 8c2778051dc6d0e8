"""Splits groups into local groups, and pairs the ports of the local groups in different islands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.hashing import Hashes, alike_rows, hash_rows
from designer.solver.collectives.local_groups import LocalGroup, NicAssignment, PlaneShares
from designer.solver.collectives.nodes import find_nodes
from designer.solver.collectives.ranks import Groups
from designer.solver.collectives.routes.islands import Islands
from designer.solver.collectives.routes.network import NetworkRouter


class NoCommonPlaneError(Exception):
    """Some group's islands do not all have a port on any one plane of the network."""


@dataclass(frozen=True, eq=False)
class Rails:
    """Traffic between islands, cut into slices. A slice stays on one port of each island."""

    assignments: list[NicAssignment | None]
    """The distinct ones; None is that of a group which stays in one island."""
    like: Ints
    """Each node's, as an index of `assignments`."""
    widths: Floats
    """Each slice's share."""
    ports: Ints
    """Nodes by slices: the network's port."""
    network: NetworkRouter

    @cached_property
    def leaf_marks(self) -> Hashes:
        """Equal for nodes that have each slice on the same leaf."""
        leaves = self.network.leaf.take(self.ports, mode="clip").view(np.uint64)
        marks: Hashes = leaves @ hash_rows(np.arange(len(self.widths)))
        return marks

    def by_port(self, volumes: Floats) -> Floats:
        """Share each node's volume among its ports."""
        ports, amounts = len(self.network.leaf), np.outer(volumes, self.widths)
        # A node whose group stays in one island sends nothing, and may have no port.
        sums = np.bincount(self.ports.ravel(), amounts.ravel(), ports)
        return sums[:ports].astype(float, copy=False)

    def of(self, node: int) -> NicAssignment | None:
        nics: NicAssignment | None = self.assignments[self.like[node]]
        return nics


class RankPlacement:
    """Where some groups are. A node is one group's part of one island; they are in rank order."""

    def __init__(
        self, islands: Islands, groups: Groups, known: dict[tuple[int, bytes], LocalGroup]
    ) -> None:
        self.islands, self.groups = islands, groups
        self.nodes = nodes = find_nodes(islands.layout, groups)
        self.local_sizes, self.island, self.group = nodes.sizes, nodes.island, nodes.group
        self.nodes_of_group, self.first_node = nodes.of_group, nodes.first
        self.position = nodes.position
        """Each node's place in its group."""
        self.peers = nodes.peers
        """For each node, the number of nodes in its group."""
        shape = islands.shape[self.island]
        self.like, examples = alike_rows(shape, nodes.membership)
        """Each node's local group, as an index of `distinct_local_groups`."""
        self.distinct_local_groups: list[LocalGroup] = []
        for node in examples.tolist():
            members = nodes.members(node)
            key = int(shape[node]), members.tobytes()
            if key not in known:
                interior = islands.interior(key[0])
                known[key] = interior.keep("groups", key[1], partial(LocalGroup, interior, members))
            self.distinct_local_groups.append(known[key])

    def local_group(self, node: int) -> LocalGroup:
        local: LocalGroup = self.distinct_local_groups[self.like[node]]
        return local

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
        nodes, network = len(self.island), self.islands.network
        if nodes == len(self.nodes_of_group):
            return Rails(
                [None], np.zeros(nodes, int), np.empty(0), np.empty((nodes, 0), int), network
            )
        assignments, like = self._assign(pooled)
        ends = {nics: np.cumsum(nics.shares) for nics in assignments if nics is not None}
        cuts = np.sort(np.concatenate([[0], *ends.values()]))
        cuts = cuts[np.diff(cuts, prepend=-1) > 1e-9]
        middles = (cuts[1:] + cuts[:-1]) / 2
        table = np.zeros((len(assignments), len(middles)), np.int64)
        for row, nics in zip(table, assignments, strict=True):
            if nics is not None:
                row[:] = nics.ports[np.searchsorted(ends[nics][:-1], middles)]
        ports = table.take(like, axis=0)
        ports += self.islands.first_port[self.island, None]
        return Rails(assignments, like, np.diff(cuts), ports, network)

    def _assign(self, pooled: bool) -> tuple[list[NicAssignment | None], Ints]:
        """Return the distinct assignments, and each node's. Like groups agree once."""
        if len(self.nodes_of_group) == 1:
            return list(_agree(self.distinct_local_groups, pooled).values()), self.like
        _, firsts = alike_rows(self.group, self.like)
        marks = np.zeros(len(self.nodes_of_group), np.uint64)
        np.add.at(marks, self.group[firsts], hash_rows(self.like[firsts]))
        mix = alike_rows(marks, self.nodes_of_group > 1)[0][self.group]
        case, examples = alike_rows(mix, self.like)
        mixes: dict[int, list[LocalGroup]] = {}
        for node in examples[self.peers[examples] > 1].tolist():
            mixes.setdefault(int(mix[node]), []).append(self.local_group(node))
        agreed = {own: _agree(local_groups, pooled) for own, local_groups in mixes.items()}
        by_case = [
            agreed.get(int(mix[node]), {}).get(self.local_group(node)) for node in examples.tolist()
        ]
        numbers = {nics: number for number, nics in enumerate(dict.fromkeys(by_case))}
        return list(numbers), np.array([numbers[nics] for nics in by_case])[case]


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

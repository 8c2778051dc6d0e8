"""Splits groups into teams, and pairs the ports of the teams in different islands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.arrays import Floats, Ints, numbered_by_first
from designer.fabric.routes.islands import Islands
from designer.solver.collectives.local_groups import LocalGroup, NicAssignment, PlaneShares
from designer.solver.collectives.ranks import Groups


class NoCommonPlaneError(Exception):
    """Some group's islands do not all have a port on any one plane of the network."""


@dataclass(frozen=True, eq=False)
class Rails:
    """Traffic between islands, cut into slices. A slice stays on one port of each island."""

    accesses: list[NicAssignment | None]
    """By seat; None where its group stays in one island."""
    widths: Floats
    """Each slice's share."""
    ports: Ints
    """Seats by slices: the network's port."""


class RankPlacement:
    """Where some groups are. A seat is one group in one island; seats are in rank order."""

    def __init__(
        self,
        islands: Islands,
        groups: Groups,
        usable_GBps: Floats,
        known_teams: dict[tuple[int, bytes], LocalGroup],
    ) -> None:
        self.islands, self.groups = islands, groups
        gpus = islands.fabric.gpus[groups.ranks]
        island, place = islands.of_component[gpus], islands.place[gpus]
        seat = numbered_by_first(groups.group * islands.count + island)
        order = np.lexsort((place, seat))
        self.team_sizes = np.bincount(seat)
        ends = np.cumsum(self.team_sizes)
        first = order[ends - self.team_sizes]
        self.island, self.group = island[first], groups.group[first]
        self.seats_of_group = np.bincount(self.group)
        self.first_seat = np.cumsum(self.seats_of_group) - self.seats_of_group
        places, self.teams = place[order], list[LocalGroup]()
        shapes = islands.shape[self.island].tolist()
        for shape, end, size in zip(shapes, ends.tolist(), self.team_sizes.tolist(), strict=True):
            members = places[end - size : end]
            key = shape, members.tobytes()
            if key not in known_teams:
                known_teams[key] = LocalGroup(islands.interior(shape), members.copy(), usable_GBps)
            self.teams.append(known_teams[key])
        self.distinct_teams = list(dict.fromkeys(self.teams))
        self.spans_islands = bool(self.seats_of_group.max() > 1)

    @cached_property
    def position(self) -> Ints:
        """Each seat's place in its group."""
        position: Ints = np.arange(len(self.group)) - self.first_seat[self.group]
        return position

    @cached_property
    def peers(self) -> Ints:
        """For each seat, the number of seats in its group."""
        peers: Ints = self.seats_of_group[self.group]
        return peers

    def seat_at(self, position: Ints) -> Ints:
        """Return, for each seat, the one at some position of its group, counted round."""
        seats: Ints = self.first_seat[self.group] + position % self.peers
        return seats

    @cached_property
    def pooled_rails(self) -> Rails:
        """The slices of rings and trees, which use all of a team's ports together."""
        return self._rails(pooled=True)

    @cached_property
    def own_rails(self) -> Rails:
        """The slices of sends, in which each GPU uses its own ports."""
        return self._rails(pooled=False)

    def _rails(self, pooled: bool) -> Rails:
        if not self.spans_islands:
            return Rails([None] * len(self.teams), np.empty(0), np.empty((len(self.teams), 0), int))
        accesses: list[NicAssignment | None] = []
        agreed: dict[frozenset[LocalGroup], dict[LocalGroup, NicAssignment]] = {}
        for first, count in zip(
            self.first_seat.tolist(), self.seats_of_group.tolist(), strict=True
        ):
            teams = self.teams[first : first + count]
            if count > 1 and (key := frozenset(teams)) not in agreed:
                agreed[key] = _agree(list(dict.fromkeys(teams)), pooled)
            accesses += map(agreed[key].__getitem__, teams) if count > 1 else [None]
        numbers = {access: number for number, access in enumerate(dict.fromkeys(accesses))}
        ends = {access: np.cumsum(access.shares) for access in numbers if access is not None}
        cuts = np.sort(np.concatenate([[0], *ends.values()]))
        cuts = cuts[np.diff(cuts, prepend=-1) > 1e-9]
        middles = (cuts[1:] + cuts[:-1]) / 2
        table = np.zeros((len(numbers), len(middles)), np.int64)
        for access, end in ends.items():
            table[numbers[access]] = access.ports[np.searchsorted(end[:-1], middles)]
        local = table[np.fromiter(map(numbers.__getitem__, accesses), np.int64, len(accesses))]
        return Rails(accesses, np.diff(cuts), local + self.islands.first_port[self.island, None])


def _agree(teams: Sequence[LocalGroup], pooled: bool) -> dict[LocalGroup, NicAssignment]:
    """Give all teams of a group the same share on each plane: what the weakest has there."""
    planes = frozenset.intersection(*(team.planes for team in teams))
    if not planes:
        raise NoCommonPlaneError
    shares: PlaneShares = ()
    if len(planes) > 1:
        wishes = [team.plane_rates(planes, pooled) for team in teams]
        rates = np.array([[wish.get(plane, 0.0) for plane in sorted(planes)] for wish in wishes])
        weights = rates.min(axis=0) if rates.min(axis=0).any() else rates.mean(axis=0)
        pairs = zip(sorted(planes), (weights / weights.sum()).tolist(), strict=True)
        shares = tuple((plane, share) for plane, share in pairs if share > 0)
    return {team: team.access(planes, shares, pooled) for team in teams}

"""Chooses each link's build: the cheapest that reaches, and that its cage has room for."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import starmap
from typing import NamedTuple

import numpy as np

from designer.fabric.physical.builds import REACH_TOLERANCE, Build, Demand, build_of
from designer.fabric.physical.media_choice import (
    AUTO_LENGTH_M,
    auto_media,
    handover_lengths_m,
    ladder,
)
from designer.fabric.physical.seating import count_modules, overfull_ends
from designer.fabric.physical.sockets import Sockets
from designer.fabric.physical.sorting import Sorting
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Bools, Content, Floats, Ints, distinct, greatest_by, joint_labels
from designer.model.cache import remember
from designer.model.wiring import AUTO_MEDIUM

_MAX_REPACKINGS = 12
_KEPT_LADDERS = 64


@dataclass(frozen=True, eq=False)
class Ladders:
    """The builds that each kind of link may take, each reaching further than the one before."""

    builds: tuple[Build, ...]
    """Of all the kinds in turn."""
    lowest: Ints
    """For each kind, as the rest are: the index of its first build."""
    limits_m: Floats
    """A row for each rung: the length beyond which it gives way to the next; inf for the last."""
    default_m: Floats
    shares_cages: Bools

    def rungs(self, kind: Ints, length_m: Floats) -> Ints:
        """Return the index of the build that each link takes."""
        chosen = self.lowest.take(kind)
        for limit_m in self.limits_m[:-1]:
            chosen += length_m > limit_m.take(kind)
        return chosen


def find_ladders(fabric: FabricTables, kinds: list[tuple[str | None, Demand]]) -> Ladders:
    """Return the ladders of some kinds of link. That of a named medium has one rung."""
    design = fabric.design
    any_auto = any(medium_id == AUTO_MEDIUM for medium_id, _ in kinds)
    choices = auto_media(design, fabric.catalog) if any_auto else {}
    named = {name: fabric.catalog.medium(name) for name, _ in kinds if name and name != AUTO_MEDIUM}
    listed = [design.economics.prices.get(name) for name in choices]

    def climb(medium_id: str | None, demand: Demand) -> tuple[list[Build], list[float], float]:
        if medium_id != AUTO_MEDIUM:
            build = build_of(demand, medium_id, named.get(medium_id or ""))
            return [build], [], build.default_length_m
        rungs = ladder(design, demand, choices)
        default_m = min(AUTO_LENGTH_M[demand.span], rungs[-1].reach_m)
        return rungs, handover_lengths_m(design, rungs), default_m

    def kept(medium_id: str | None, demand: Demand) -> tuple[list[Build], list[float], float]:
        # A lost cable can make a new kind, which leaves the ladders of the others as they are.
        key = medium_id, demand.ends, demand.span, demand.fills_cages, Content(demand, offered)
        return remember("ladder", key, partial(climb, medium_id, demand), _KEPT_LADDERS)

    offered = choices, named, listed, design.site.auto_media
    key = Content(kinds, offered)
    return remember("ladders", key, lambda: _tabulate(list(starmap(kept, kinds))), keep=4)


def _tabulate(ladders: list[tuple[list[Build], list[float], float]]) -> Ladders:
    heights = np.array([len(rungs) for rungs, _, _ in ladders], np.intp)
    limits_m = np.full((heights.max(initial=1), len(ladders)), np.inf)
    for kind, (_, handovers_m, _) in enumerate(ladders):
        limits_m[: len(handovers_m), kind] = np.multiply(handovers_m, REACH_TOLERANCE)
    most = [max(max(own.links_per_module) for own in rungs) for rungs, _, _ in ladders]
    return Ladders(
        builds=tuple(build for rungs, _, _ in ladders for build in rungs),
        lowest=np.cumsum(heights) - heights,
        limits_m=limits_m,
        default_m=np.array([default_m for _, _, default_m in ladders], float),
        shares_cages=np.array(most, int) > 1,
    )


class Choice(NamedTuple):
    """The links in classes of one build, whose bundles have as many modules each."""

    sorting: Sorting
    former: Ints
    """For each class, as `build` and `modules` are: the one that it was split from."""
    builds: tuple[Build, ...]
    build: Ints
    modules: Floats
    overfull: tuple[Ints, Ints]
    """See `overfull_ends`."""


class MediaChooser:
    """Takes links in classes, each of one kind and length."""

    def __init__(
        self,
        fabric: FabricTables,
        sockets: Sockets,
        sorting: Sorting,
        ladders: Ladders,
        kind: Ints,
        length_m: Floats,
    ) -> None:
        self._fabric, self._sockets, self._ladders = fabric, sockets, ladders
        self._sorting, self._outer, own = sorting, sorting.outer, sorting.outer_classes
        self._rung = ladders.rungs(kind, length_m)
        self._classes = fabric.links.take(sorting.example[own])
        self._kind, self._length_m = kind[own], length_m[own]

    def choose(self) -> Choice:
        """Return the builds and the modules.

        Two media cannot share a cage. So where half-used cages leave a part short of them, its odd
        link on the shorter medium is taken to be as long as the odd one on the longer.
        """
        shared_m = self._length_m[np.logical_or(*self._in_shared_cages)]
        if (shared_m == shared_m[:1]).all():
            choice = self._at_lengths(None)
            if not len(choice.overfull[1]):
                return choice
        needed_m = self._length_m.take(self._outer.like)
        for _ in range(_MAX_REPACKINGS):
            needed_m = self._longest_in_cage(needed_m)
            choice = self._at_lengths(needed_m)
            rows, longest_m = self._to_lengthen(choice, needed_m)
            if not len(rows):
                break
            np.maximum.at(needed_m, rows, longest_m)
        return choice

    @cached_property
    def _in_shared_cages(self) -> list[Bools]:
        """Mark, for each end, the network classes whose parts there share a cage with others."""
        sockets, own = self._sockets, self._classes
        shares = np.array([kind.parts_per_cage > 1 for kind in sockets.kinds], bool)
        return [shares[sockets.kind[end]] & (own.tier == SCALE_OUT) for end in (own.a, own.b)]

    def _longest_in_cage(self, length_m: Floats) -> Floats:
        """Return the length that each outer link's module must reach, where parts share one."""
        longest_m = length_m.copy()
        for holders, shares in zip(self._sorting.holders, self._in_shared_cages, strict=True):
            if shares.any():
                rows = np.flatnonzero(shares.take(self._outer.like))
                holder, in_cage_m = (
                    holders[rows].astype(np.intp),
                    np.zeros(self._sorting.holder_count),
                )
                np.maximum.at(in_cage_m, holder, length_m[rows])
                longest_m[rows] = np.maximum(longest_m[rows], in_cage_m[holder])
        return longest_m

    def _at_lengths(self, needed_m: Floats | None) -> Choice:
        """Choose as if the outer links were so long; by default, as long as they are."""
        fabric, sockets, sorting, rung = self._fabric, self._sockets, self._sorting, self._rung
        former = np.arange(len(rung))
        if needed_m is not None:
            own, like = sorting.outer_classes, self._outer.like
            limit_m = self._ladders.limits_m[
                rung[own] - self._ladders.lowest[self._kind], self._kind
            ]
            rows = np.flatnonzero(needed_m > limit_m.take(like))
            higher = self._ladders.rungs(self._kind[like[rows]], needed_m[rows])
            sorting, former = sorting.split(rows, higher)
            rung = rung[former]
            rung[own][sorting.outer.like[rows]] = higher
        used, build = distinct(rung)
        builds = tuple(self._ladders.builds[number] for number in used.tolist())
        sorting, before, modules = count_modules(fabric, sockets, builds, build, sorting)
        overfull = overfull_ends(fabric, sockets, builds, build[before], modules, sorting)
        return Choice(sorting, former[before], builds, build[before], modules, overfull)

    def _to_lengthen(self, choice: Choice, needed_m: Floats) -> tuple[Ints, Floats]:
        """Return an outer row for each overfull part that a longer medium helps, and the length."""
        (end, odd), own = choice.overfull, self._classes
        like, holder = self._outer.like[odd], self._sorting.holders[end, odd]
        group = joint_labels(holder, own.runs_as[like], own.lanes[like])
        longest_m = greatest_by(group, needed_m[odd], len(odd))[group]
        build = choice.build[choice.sorting.outer_classes][choice.sorting.outer.like[odd]]
        reach_m = np.array([each.reach_m for each in choice.builds])[build]
        can_climb = np.diff(self._ladders.lowest, append=len(self._ladders.builds)) > 1
        short = np.flatnonzero(
            can_climb[self._kind[like]] & (reach_m * REACH_TOLERANCE < longest_m)
        )
        short = short[np.argsort(-needed_m[odd[short]], kind="stable")]
        chosen = short[np.unique(group[short], return_index=True)[1]]
        return odd[chosen], longest_m[chosen]

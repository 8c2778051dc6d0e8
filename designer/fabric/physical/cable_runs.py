"""The physical run of each link: its length, its medium and the modules at its ends."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.physical.builds import REACH_TOLERANCE, Build, margin_line
from designer.fabric.physical.channels import (
    ROUNDING_DB,
    LinkEnds,
    Route,
    least_margin_dB,
    stretch_dB,
)
from designer.fabric.physical.sorting import Sorting
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.spreading import Spread
from designer.model.parts import Medium


@dataclass(frozen=True, eq=False)
class RunClasses:
    """One row for each class of links that are alike in length, build, leads and modules."""

    links: Bundles
    """The first link of each."""
    medium: Ints
    """Index of `media`, or NONE."""
    length_m: Floats
    """The one typed, else the routed one, else a default."""
    signal_m: Floats
    """How far its signal goes: its length, or that of the longest circuit that it is part of."""
    length_is_default: Bools
    length_is_typed: Bools
    delay_ns: Floats
    """The medium's own latency, its retimers' and the time of flight."""
    builds: tuple[Build, ...]
    build: Ints
    """Index of `builds`."""
    modules: Floats
    """A row for each end: the modules or plugs bought for the bundle. Links that share one each
    take their part of it, and of its empty ports."""
    routes: LinkEnds

    def read_spec(self, read: Callable[[Build], float]) -> Floats:
        """Return a spec of each class's build."""
        return np.array([read(build) for build in self.builds], float)[self.build]

    def route(self, classes: Ints, build: Build | None = None) -> Route:
        """Return the route of classes that share a build, or that would share this one."""
        build = build or self.builds[self.build[classes[0]]]
        return self.routes.of(build, classes, self.signal_m[classes])

    @property
    def reach_m(self) -> Floats:
        """Where the leads are known, the rated reach: the margin then judges the loss."""
        return self._judged.reach_m

    @property
    def margin_dB(self) -> Floats:
        """The loss budget less the loss of the worst stretch; inf with no budget."""
        return self._judged.margin_dB

    @cached_property
    def is_failing(self) -> Bools:
        return (self.signal_m > self.reach_m * REACH_TOLERANCE) | (self.margin_dB < -ROUNDING_DB)

    @cached_property
    def _judged(self) -> "_Judged":
        table = np.array([margin_line(build) for build in self.builds], float).reshape(-1, 2)
        margin_dB = table[:, 0][self.build] - table[:, 1][self.build] * self.signal_m
        reach_m = self.read_spec(lambda build: build.reach_m)
        for number, build in enumerate(self.builds):
            if self.routes.shape(build):
                links = np.flatnonzero(self.build == number)
                route = self.route(links, build)
                margin_dB[links] = build.budget_dB - stretch_dB(build, route)
                if build.reach_m < build.rated_reach_m:
                    reach_m[links[route.has_leads & ~route.is_assumed]] = build.rated_reach_m
        return _Judged(margin_dB, reach_m)

    @cached_property
    def energy_share(self) -> Floats:
        """Of its type's `pJ_per_bit`, by the reach class that each channel needs.

        A channel of no known length, or whose Touchstone file is unread, needs the longest.
        """
        share = np.ones(len(self.build))
        for number, build in enumerate(self.builds):
            if classes := build.reach_classes:
                is_known = (self.build == number) & (
                    ~self.length_is_default | build.demand.has_own_loss
                )
                for own in sorted(classes, key=lambda own: -own.energy_share):
                    is_covered = self.margin_dB >= least_margin_dB(build, own)
                    share[is_known & is_covered] = own.energy_share
        return share


class _Judged(NamedTuple):
    margin_dB: Floats
    reach_m: Floats


@dataclass(frozen=True, eq=False)
class CableRuns:
    """The runs of all links. A column of `classes` is spread over the links when first read."""

    medium_ids: tuple[str, ...]
    media: tuple[Medium, ...]
    classes: RunClasses
    sorting: Sorting
    overfull: Ints
    """The components that half-used cages leave short of cages."""

    medium = Spread[Ints]("classes.medium")
    length_m = Spread[Floats]("classes.length_m")
    signal_m = Spread[Floats]("classes.signal_m")
    length_is_default = Spread[Bools]("classes.length_is_default")
    length_is_typed = Spread[Bools]("classes.length_is_typed")
    delay_ns = Spread[Floats]("classes.delay_ns")
    build = Spread[Ints]("classes.build")
    modules = Spread[Floats]("classes.modules")
    reach_m = Spread[Floats]("classes.reach_m")
    margin_dB = Spread[Floats]("classes.margin_dB")
    is_failing = Spread[Bools]("classes.is_failing")
    energy_share = Spread[Floats]("classes.energy_share")

    @property
    def builds(self) -> tuple[Build, ...]:
        return self.classes.builds

    @property
    def routes(self) -> LinkEnds:
        """By class."""
        return self.classes.routes

    @property
    def like(self) -> Ints:
        """Each link's class."""
        return self.sorting.labels.like

    @property
    def class_sizes(self) -> Ints:
        return self.sorting.sizes

    @property
    def example(self) -> Ints:
        """The first link of each class."""
        return self.sorting.example

    @property
    def examples(self) -> Bundles:
        return self.classes.links

    def like_of(self, links: Ints) -> Ints:
        """Return the classes of a few links, with no pass over all."""
        return self.sorting.like_of(links)

    def read_spec(self, read: Callable[[Build], float]) -> Floats:
        """Return a spec of each link's build."""
        return self.classes.read_spec(read).take(self.like)

    def route(self, links: Ints, build: Build | None = None) -> Route:
        """Return the route of links that share a build, or that would share this one."""
        return self.classes.route(self.like_of(links), build)

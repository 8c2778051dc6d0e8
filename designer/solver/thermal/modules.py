"""The temperatures of optical and active modules."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical.builds import Build
from designer.fabric.physical.samples import BoxSample
from designer.fabric.physical.sorting import LinkLabels
from designer.graph.arrays import Floats, Ints
from designer.graph.spreading import Compact
from designer.model.cache import remember
from designer.solver.power import Power
from designer.solver.thermal.streams import Stream, Warming

# A faster link spreads its heat over several modules.
_FASTEST_MODULE_GBPS = 1600


@dataclass(frozen=True, eq=False)
class Modules(Compact):
    """Each link's warmer module, and the extremes among them. What has failed has none."""

    hottest_c: float | None
    margin_c: float | None
    sample: BoxSample
    around_c: Floats
    """The air at each component of the sample."""
    links: LinkLabels
    rise_K: Floats
    """By end (rows) and class of runs; NaN where there is no module."""
    limit_c: Floats
    a: Ints
    b: Ints
    """The ends of the outer links; of all links, if inner ones have modules."""

    @cached_property
    def link_c(self) -> Floats:
        like, celsius = self.links.like, np.full(len(self.links.like), np.nan)
        if self.hottest_c is None:
            return celsius
        rows = slice(None) if len(self.a) == len(like) else self.links.is_outer
        around_c = self.around_c.take(self.sample.like).take([self.a, self.b])
        celsius[rows] = (around_c + self.rise_K.take(like[rows], axis=1)).max(axis=0)
        return celsius


_NONE, _NO_ROWS = np.empty(0), np.empty(0, int)
NO_MODULES = Modules(
    None,
    None,
    BoxSample(*[_NO_ROWS] * 6),
    _NONE,
    LinkLabels(_NO_ROWS > 0, _NO_ROWS, _NO_ROWS, 0),
    np.empty((2, 0)),
    _NONE,
    _NO_ROWS,
    _NO_ROWS,
)


def warm_modules(fabric: Fabric, power: Power, air: Stream, warming: Warming) -> Modules:
    """Return the modules' temperatures.

    Definition: a module sits in its box's half-warmed air, or in that of its part where this is
    warmer.
    """
    runs, sorting = fabric.runs.classes, fabric.runs.sorting
    table = remember("module heat", runs.builds, lambda: list(map(_module_specs, runs.builds)))
    *rises_K, limit_c = np.array(table, float).reshape(-1, 3)[runs.build].T
    rise_K = np.where(runs.links.failed, np.nan, rises_K)
    has_modules, hottest_c, margins_K = ~np.isnan(rise_K[0]), [], []
    if not has_modules.any():
        return replace(NO_MODULES, links=sorting.labels, limit_c=limit_c)
    # The boxes of a class of the power's sample have the same builds at the same places.
    sample = fabric.contents.split(power.sample, warming.sample.box_like, air.rise_K)
    parts = sample.components
    upstream_K = warming.classes.inlet_K[warming.sample.like_of(parts)]
    upstream_K *= ~power.classes.on_liquid[power.sample.like_of(parts)]
    around_c = air.inlet_c + np.maximum(air.rise_K[sample.box[parts]] / 2, upstream_K)
    for links, classes in sorting.groups:
        if has_modules[classes].any():
            for parts, own_K in zip((links.a, links.b), rise_K, strict=True):
                found, rows = sample.find(parts)
                like = classes.start + links.like[found].astype(np.intp)
                celsius = around_c[rows] + own_K[like]
                hottest_c.append(float(np.fmax.reduce(celsius)))
                margins_K.append(float(np.fmin.reduce(limit_c[like] - celsius)))
    ends = fabric.links if has_modules[: len(sorting.inner.sizes)].any() else sorting.outer
    extremes = max(hottest_c, default=None), min(margins_K, default=None)
    return Modules(*extremes, sample, around_c, sorting.labels, rise_K, limit_c, ends.a, ends.b)


def _module_specs(build: Build) -> tuple[float, float, float]:
    """Return the rise of the module at each end, and their limit."""
    medium = build.medium
    if medium is None or medium.max_temperature_c is None:
        return np.nan, np.nan, np.nan
    modules = ceil(build.demand.Gbps / _FASTEST_MODULE_GBPS)
    resistance = (medium.air_resistance_K_per_W or 0.0) / modules
    return resistance * build.module_w(0), resistance * build.module_w(1), medium.max_temperature_c

"""What links draw: in the lanes at their ends, and in their media."""

from collections import defaultdict
from functools import partial

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical import signals
from designer.fabric.physical.builds import Build
from designer.fabric.physical.samples import BoxContents, BoxSample
from designer.fabric.physical.sorting import SortedLinks
from designer.graph.arrays import ROWS_IN_CACHE, Content, Floats, Ints, numbered_by_first
from designer.graph.hashing import hash_rows
from designer.model.cache import remember
from designer.model.defaults import one_lane_w


def retimers_w(build: Build) -> float:
    """Return what the retimers of one link draw."""
    demand = build.demand
    return demand.retimers * signals.retimer_power_w(demand.link_type, demand.lanes)


def lane_end_w(fabric: Fabric) -> Floats:
    """Return what a bundle's lanes draw, by end (rows) and class of runs. A panel has none."""
    links = fabric.runs.examples
    each_w = np.array([one_lane_w(link_type) for link_type in fabric.link_types], float)
    watts: Floats = each_w[links.runs_as] * links.lanes * (links.count * ~links.failed)
    watts *= fabric.runs.classes.energy_share
    return np.stack([watts * ~fabric.passes_through[end] for end in (links.a, links.b)])


def media_end_w(fabric: Fabric) -> Floats:
    """Return what a bundle's medium draws, as `lane_end_w` does. Retimers go half to each end."""
    runs = fabric.runs.classes
    own = np.array(_build_specs(fabric), float).reshape(-1, 4)[runs.build].T
    watts: Floats = (own[:2] * runs.modules + own[2:] * runs.links.count) * ~runs.links.failed
    return watts


def media_w_by_spec(fabric: Fabric, end_w: Floats) -> dict[str, float]:
    """Sum `media_end_w` over the links whose media are said to draw the same."""
    runs, watts = fabric.runs, defaultdict[str, float](float)
    sums = np.bincount(runs.classes.build, end_w.sum(axis=0) * runs.class_sizes, len(runs.builds))
    for specs, total in zip(_build_specs(fabric), sums.tolist(), strict=True):
        watts[f"media at {specs} W"] += total
    return dict(watts)


def _build_specs(fabric: Fabric) -> list[tuple[float, ...]]:
    builds = fabric.runs.builds
    return remember("media power", builds, lambda: list(map(_end_specs, builds)))


def _end_specs(build: Build) -> tuple[float, ...]:
    """Return the watts of a module at each end, then those of each link at each end."""
    retimer_w = retimers_w(build) / 2
    leads_w = [lead.module_w(0) + lead.module_w(1) for lead in build.leads] or [0, 0]
    added_w = [retimer_w + lead_w for lead_w in leads_w]
    if build.medium is not None and (own_w := build.medium.power_w) is not None:
        return 0, 0, *(added_w[end] + (0 if build.is_bare(end) else own_w) for end in (0, 1))
    return build.module_w(0), build.module_w(1), *added_w


def at_components(fabric: Fabric, end_w: Floats) -> tuple[BoxSample, Floats]:
    """Sum some watts, each by end and class of runs, for each component of a sample of the boxes.

    Boxes of one class of the sample have links of the same builds and watts at the same places.
    """
    runs, sample = fabric.runs.classes, fabric.contents.sample
    found = sample, np.zeros((len(end_w), len(sample.components)))
    for number, (links, classes) in enumerate(fabric.runs.sorting.groups):
        own_w = end_w[:, :, classes]
        # Numbered within the group, so that the other's builds do not move them.
        build = numbered_by_first(2 * runs.build[classes] + runs.links.failed[classes])
        key = Content(*found, links.a, links.b, links.like, own_w, build)
        add = partial(_with_ends, fabric.contents, *found, links, own_w, build)
        found = remember(f"link ends {number}", key, add)
    return found


def _with_ends(
    contents: BoxContents,
    before: BoxSample,
    before_w: Floats,
    links: SortedLinks,
    end_w: Floats,
    build: Ints,
) -> tuple[BoxSample, Floats]:
    ends = links.a, links.b
    marks = np.zeros(len(before.box), np.uint64)
    by_end = hash_rows(np.append(2 * build, 2 * build + 1), *end_w.reshape(len(end_w), -1))
    for parts, own in zip(ends, by_end.reshape(2, -1), strict=True):
        for start in range(0, len(parts), ROWS_IN_CACHE):
            rows = slice(start, start + ROWS_IN_CACHE)
            np.add.at(marks, parts[rows].astype(np.intp), own.take(links.like[rows]))
    sample = contents.split(before, contents.hash_boxes(marks))
    watts = before_w.take(before.like_of(sample.components), axis=1)
    for end, parts in enumerate(ends):
        found, at = sample.find(parts)
        for total_w, own_w in zip(watts, end_w[:, end], strict=True):
            total_w += np.bincount(at, own_w.take(links.like[found]), len(total_w))
    return sample, watts

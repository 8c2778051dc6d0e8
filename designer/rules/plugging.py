"""Cables that do not fit what they are plugged into."""

from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical.builds import Build
from designer.fabric.physical.media_choice import (
    carries,
    is_made_for,
    refusing_ends,
    splits_a_twin_cable,
)
from designer.graph.arrays import Ints
from designer.model.edits import Edit
from designer.model.parts import Medium
from designer.model.units import listed, number_text
from designer.model.wiring import AUTO_MEDIUM
from designer.rules.registry import (
    Issue,
    Unchecked,
    alike,
    alike_by_class,
    component_issue,
    link_issue,
    rule,
)
from designer.rules.signals import setting
from designer.solver.solution import Solution

_USE_AUTO = f'Set its medium to "{AUTO_MEDIUM}", which picks among those that fit'


def _links_on(fabric: Fabric, wanted: list[bool]) -> Iterator[tuple[Ints, Build, Medium]]:
    """Yield like links whose builds are marked, with their build and medium."""
    runs = fabric.runs
    if any(wanted):
        own = runs.classes.build
        for links in alike_by_class(runs, np.array(wanted)[own], runs.examples.spec, own):
            build = runs.builds[own[runs.like[links[0]]]]
            if build.medium is not None:
                yield links, build, build.medium


def _to_auto(fabric: Fabric, links: Ints) -> Edit | None:
    return setting(fabric, int(links[0]), "Choose a medium that fits", "medium", AUTO_MEDIUM)


def _part_at(fabric: Fabric, link: int, end: int) -> str:
    component = (fabric.links.a, fabric.links.b)[end][link]
    return fabric.part_ids[int(fabric.components.part[component])]


@rule("medium-cannot-carry", "error")
def media_that_cannot_carry(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A link is of a family or a rate that its medium does not carry."""
    builds = fabric.runs.builds
    is_wrong = [own.medium is not None and not carries(own.medium, own.demand) for own in builds]
    for links, build, medium in _links_on(fabric, is_wrong):
        what = f" {listed(medium.families)}" if medium.families else ""
        rate = f" up to {number_text(medium.max_Gbps)} Gb/s" if medium.max_Gbps else ""
        predicate = (
            f"is {build.demand.link_type.family} at {number_text(build.demand.Gbps)} Gb/s, and "
            f"{build.medium_id} carries only{what or ' links'}{rate}"
        )
        yield link_issue(fabric, links, predicate, f"{_USE_AUTO}.", _to_auto(fabric, links))
    is_unknown = [
        own.medium is not None
        and own.medium.technology is None
        and not (own.medium.optical or is_made_for(own.medium, own.demand))
        and any(end.accepts for end in own.demand.ends)
        for own in builds
    ]
    for links, build, _ in _links_on(fabric, is_unknown):
        predicate = f"runs over {build.medium_id}, which does not say what it carries"
        fix = 'Give the medium "families" and "max_Gbps".'
        yield Unchecked.of(link_issue(fabric, links, predicate, fix))


def _refusing_end(build: Build) -> int | None:
    """Return an end that is known to refuse a medium. Of a bare chip, nothing is known."""
    medium, demand = build.medium, build.demand
    if medium is None or not carries(medium, demand):
        return None
    ends = demand.ends
    known = (
        n for n in refusing_ends(medium, demand) if ends[n].accepts is not None or ends[n].cage
    )
    return next(known, None)


@rule("medium-not-accepted", "warning")
def media_not_accepted(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A part does not take a link's medium at that rate, as one with no linear optics."""
    is_refused = [_refusing_end(own) is not None for own in fabric.runs.builds]
    for links, build, medium in _links_on(fabric, is_refused):
        end = _refusing_end(build) or 0
        fastest_Gbps = build.demand.ends[end].fastest_Gbps(medium.technology)
        limit = f" above {number_text(fastest_Gbps)} Gb/s" if fastest_Gbps else ""
        predicate = (
            f"runs over {build.medium_id}, and {_part_at(fabric, int(links[0]), end)} takes no "
            f"{medium.technology} medium{limit}"
        )
        fix = f'{_USE_AUTO}, or add "{medium.technology}" to what the part accepts.'
        yield link_issue(fabric, links, predicate, fix, _to_auto(fabric, links))


@rule("twin-cable-split", "warning")
def split_twin_cables(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A cable with a twin plug at each end would have to go to two different parts."""
    for links, build, _ in _links_on(fabric, list(map(splits_a_twin_cable, fabric.runs.builds))):
        legs = min(build.links_per_module)
        predicate = (
            f"runs over {build.medium_id}, of which one cable takes {legs} links from one cage to "
            f"one cage, and the links between these parts do not come in sets of {legs}"
        )
        fix = f"{_USE_AUTO}: modules let each link of a cage go its own way."
        yield link_issue(fabric, links, predicate, fix, _to_auto(fabric, links))


@rule("cages-exceeded", "warning")
def cages_exceeded(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A part has ports enough but too few cages, since unlike links cannot share a module."""
    for parts in alike(fabric.runs.overfull, fabric.components.spec):
        predicate = "has too few cages, since links of two media or rates cannot share one"
        fix = "Give the links of a cage one medium and one rate, or use fewer links."
        yield component_issue(fabric, parts, predicate, fix)

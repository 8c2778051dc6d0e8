"""Links that cannot reach, lose too much, or run below their type."""

from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical.builds import REACH_TOLERANCE, Build
from designer.fabric.physical.channels import ROUNDING_DB
from designer.fabric.physical.media_choice import auto_media, cheapest_that_reaches
from designer.fabric.physical.signals import signal_Gbps
from designer.graph.arrays import Ints
from designer.model import defaults
from designer.model.edits import Edit, Put, value_at
from designer.model.units import bandwidth_text, number_text
from designer.model.wiring import AUTO_MEDIUM
from designer.rules.registry import (
    Issue,
    Unchecked,
    alike_by_class,
    as_drawn,
    link_issue,
    rule,
)
from designer.rules.unjudged.runs import unjudged_loss, unjudged_reach
from designer.solver.solution import Solution


def setting(fabric: Fabric, link: int, label: str, key: str, value: object) -> Edit | None:
    """Return the edit that sets a key where a link is written, unless a patch has changed it."""
    path = fabric.link_origin(link).path
    if getattr(value_at(fabric.design, path), key) != getattr(fabric.link_spec(link), key):
        return None
    return Edit(label, (Put((*path, key), value),))


def _cheapest_cure(fabric: Fabric, links: Ints) -> tuple[str, Edit] | None:
    """Word the cures that the board offers, and return the edit of the cheapest."""
    from designer.solver.channels.cures import cures_of

    cures = cures_of(fabric, links)
    if not cures:
        return None
    return ". Or: ".join(map(str, cures)) + ".", cures[0].edit


def _reach_cure(fabric: Fabric, links: Ints, build: Build) -> tuple[str, Edit | None]:
    if not build.has_leads and (cure := _cheapest_cure(fabric, links)):
        return cure
    link, runs, own = int(links[0]), fabric.runs.classes, fabric.runs.like[links[0]]
    length_m, reach_m = float(runs.signal_m[own]), float(runs.reach_m[own])
    shorten = f"shorten it to {number_text(reach_m)} m" if reach_m else "lower its lane rate"
    media = auto_media(fabric.design, fabric.catalog)
    better = cheapest_that_reaches(fabric.design, build.demand, media, length_m)
    if better.medium is None or length_m > better.reach_m * REACH_TOLERANCE:
        return f"No medium reaches that far: put a switch on the way, or {shorten}.", None
    edit = setting(fabric, link, "Choose the medium by length", "medium", AUTO_MEDIUM)
    return f'Use "{better.medium_id}", which "{AUTO_MEDIUM}" would pick, or {shorten}.', edit


@rule("link-beyond-reach", "error")
def links_beyond_reach(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A link is longer than its medium reaches at its lane rate, by rating or by loss budget."""
    yield from unjudged_reach(fabric)
    runs = fabric.runs.classes
    is_beyond = runs.signal_m > runs.reach_m * REACH_TOLERANCE
    for group in alike_by_class(fabric.runs, is_beyond, runs.links.spec, runs.build):
        links = group[np.argsort(-runs.signal_m.take(fabric.runs.like[group]), kind="stable")]
        link = fabric.runs.like[links[0]]
        build = runs.builds[runs.build[link]]
        lane_Gbps, margin_dB = signal_Gbps(build.demand.link_type), runs.margin_dB[link]
        loss = f", so it is {-margin_dB:.1f} dB over its loss budget" if margin_dB < -0.05 else ""
        is_leg = any(end.is_passive for end in build.demand.ends)
        predicate = (
            f"is {'in a circuit that is ' if is_leg else ''}"
            f"{number_text(runs.signal_m[link], 4)} m long, and {build.medium_id} reaches "
            f"{number_text(runs.reach_m[link])} m at {number_text(lane_Gbps)} Gb/s a lane{loss}"
        )
        yield link_issue(fabric, links, predicate, *_reach_cure(fabric, links, build))


def _lossy(fabric: Fabric, are_assumed: bool) -> Iterator[Issue]:
    """Yield the links that reach but lose too much, by what is stated or by what is assumed."""
    runs = fabric.runs
    own = runs.classes
    if not own.is_failing.any():
        return
    is_lossy = (own.margin_dB < -ROUNDING_DB) & (own.signal_m <= own.reach_m * REACH_TOLERANCE)
    for group in alike_by_class(runs, is_lossy, own.links.spec, own.build):
        links = group[runs.route(group).is_assumed == are_assumed]
        if not len(links):
            continue
        links = links[np.argsort(runs.margin_dB[links], kind="stable")]
        build, route = runs.builds[runs.build[links[0]]], runs.route(links[:1])
        loss_dB = build.budget_dB - runs.margin_dB[links[0]]
        predicate = f"loses {loss_dB:.1f} dB, and its budget is {build.budget_dB:.1f} dB"
        usual = "Use fewer connectors or panels, a retimer or a better medium."
        if route.has_leads[0]:
            end = int(np.nanargmax(route.lead_m))
            chip = fabric.component_id(int((fabric.links.a, fabric.links.b)[end][links[0]]))
            predicate += f": {chip} is {1000 * route.lead_m[end][0]:.0f} mm from its connector"
            usual = "Move the chips nearer to their connectors, or lower the lane rate."
        fix, edit = _cheapest_cure(fabric, links) or (usual, None)
        if route.changes_board[0]:
            predicate += ", with a connector assumed between its two boards"
        elif are_assumed:
            predicate += ", which is assumed to be at the rear"
            fix += ' If the connectors are elsewhere, give the enclosure its "backplane_mm".'
        yield link_issue(fabric, links, predicate, fix, edit)


@rule("loss-over-budget", "error")
def losses_over_budget(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """A channel loses more than its budget from chip to chip, or by the link's own `loss_dB`."""
    yield from unjudged_loss(fabric)
    yield from _lossy(fabric, are_assumed=False)


@rule("assumed-loss-over-budget", "warning")
def assumed_losses_over_budget(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A channel is over its budget, if connectors that have no place are where they usually are."""
    return _lossy(fabric, are_assumed=True)


@as_drawn
@rule("link-runs-slower", "warning")
def slower_links(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A link runs below its type, because an end is of an older generation or narrower."""
    links = fabric.links.classes
    drawn_GBps = np.array([link_type.bandwidth_GBps for link_type in fabric.link_types], float)
    is_slower = links.bandwidth_GBps < (drawn_GBps * (1 - 1e-9))[links.type]
    for group in alike_by_class(fabric.links, is_slower, links.spec, links.runs_as, links.lanes):
        link = fabric.links.like[group[0]]
        drawn, runs_as = (fabric.link_types[n[link]] for n in (links.type, links.runs_as))
        reasons = []
        if defaults.lane_GBps(runs_as) < defaults.lane_GBps(drawn):
            reasons.append(f"at the lane rate of {fabric.link_type_ids[links.runs_as[link]]}")
        if links.lanes[link] < defaults.lanes_of(drawn):
            reasons.append(f"on {links.lanes[link]} of {defaults.lanes_of(drawn)} lanes")
        predicate = (
            f"is drawn as {fabric.link_type_ids[links.type[link]]} but runs "
            f"{' and '.join(reasons)}: {bandwidth_text(links.bandwidth_GBps[link])} "
            f"of {bandwidth_text(drawn.bandwidth_GBps)}"
        )
        is_narrowed = fabric.link_spec(group[0]).lanes == links.lanes[link]
        cure = 'Remove its "lanes"' if is_narrowed else "Use a part that matches at the slower end"
        yield link_issue(
            fabric, group, predicate, f"{cure}, or draw it as the type that it runs at."
        )

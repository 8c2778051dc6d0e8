"""Links whose reach and loss cannot be judged."""

from collections.abc import Iterator
from math import inf
from operator import attrgetter

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.builds import Build
from designer.fabric.physical.channels import ROUNDING_DB
from designer.fabric.physical.lengths import Span
from designer.fabric.physical.media_choice import cheapest_that_reaches, usual_media
from designer.fabric.physical.signals import (
    channel_of,
    is_bare_copper,
    lead_allowance_dB,
    lead_loss,
)
from designer.graph.arrays import Bools, Ints
from designer.model.cache import remember
from designer.model.catalog import Catalog
from designer.model.edits import Edit, Extend
from designer.model.units import listed, number_text
from designer.model.wiring import AUTO_MEDIUM
from designer.rules.missing import assume_specs, choose_media
from designer.rules.registry import Unchecked, alike, alike_by_class, link_issue, rows_in
from designer.solver.placement.frames import mount_in_place


def unjudged_reach(fabric: Fabric) -> Iterator[Unchecked]:
    """Yield the links with no medium, with one of no known reach, or of no known length."""
    runs, own, links = fabric.runs, fabric.runs.classes, fabric.runs.examples
    stated = [
        (spec.medium == AUTO_MEDIUM, spec.loss_dB is not None, spec.default_length_m is None)
        for spec in fabric.netlist.specs.links
    ]
    is_auto, has_own_loss, is_guessed = np.array(stated, bool).reshape(-1, 3)[links.spec].T
    is_bare = own.medium == NONE
    for group in alike_by_class(runs, is_bare, links.type, is_auto):
        predicate = "has no medium, so its reach and loss are unknown, and its cable is free"
        if is_auto[runs.like[group[0]]]:
            fix = "Name a medium, or add one that suits it to site.auto_media."
            yield Unchecked.of(link_issue(fabric, group, predicate, fix, _allowing(fabric, group)))
        else:
            yield _offer_auto(fabric, group, predicate, "Name its medium")
    is_endless = ~is_bare & np.isinf(own.reach_m)
    for group in alike_by_class(runs, is_endless & ~has_own_loss, own.medium):
        medium_id = runs.medium_ids[own.medium[runs.like[group[0]]]]
        predicate = f"runs over {medium_id}, which states neither its reach nor its loss"
        yield _offer_auto(fabric, group, predicate, f'Give "{medium_id}" its "reach_m"')
    if (is_unknown := own.length_is_default & is_guessed & ~(is_bare | is_endless)).any():
        yield from _unknown_lengths(fabric, is_unknown, is_auto)


def _unknown_lengths(fabric: Fabric, is_unknown: Bools, is_auto: Bools) -> Iterator[Unchecked]:
    """Yield the runs between boxes, of which a default length within reach proves nothing.

    The masks are by class of runs.
    """
    enclosures, runs = fabric.enclosures, fabric.runs
    a, b = enclosures.box[runs.examples.a], enclosures.box[runs.examples.b]
    in_frame = runs.classes.read_spec(lambda build: build.demand.span) == Span.FRAME
    if not len(links := rows_in(runs, is_unknown & (a != b) & (in_frame | ~is_auto))):
        return
    a, b = (enclosures.box.take(ends[links]) for ends in (fabric.links.a, fabric.links.b))
    frame = np.where(enclosures.is_loose, NONE, enclosures.frame)
    in_one_rack = (frame[a] == frame[b]) & (frame[a] != NONE)
    if in_one_rack.any():
        predicate = "has no length, since its rack does not say at which unit each box is"
        fix = 'Give the rack its "mounts", or the link its "length_m".'
        edit = Edit("Mount the boxes where they are", mount_in_place(fabric, frame[a[in_one_rack]]))
        yield Unchecked.of(link_issue(fabric, links[in_one_rack], predicate, fix, edit))
    links = links[~in_one_rack & ~is_auto.take(runs.like[links])]
    for group in alike(links, runs.medium) if len(links) else ():
        predicate = (
            f"joins two boxes and has no length, and {runs.medium_ids[runs.medium[group[0]]]} "
            f"reaches only {number_text(runs.classes.reach_m[runs.like[group[0]]])} m"
        )
        yield _offer_auto(fabric, group, predicate, 'Place both ends, give its "length_m"')


def unjudged_loss(fabric: Fabric) -> Iterator[Unchecked]:
    """Yield the links with some stretch whose loss is not known, or is held to no budget."""
    runs = fabric.runs
    for number, build in enumerate(runs.builds):
        marked = runs.classes.build == number
        yield from _unused_files(fabric, build, marked)
        if build.demand.loss_dB is not None:
            continue
        if build.has_leads or build.has_unjudged_leads:
            yield from _unplaced_leads(fabric, build, marked)
        if build.has_unjudged_leads:
            yield from _long_leads(fabric, build, marked)
        # One with no reach either is listed for that.
        if build.budget_dB == inf and build.reach_m < inf:
            yield from _lossless_copper(fabric, build, marked)


def _lossless_copper(fabric: Fabric, build: Build, marked: Bools) -> Iterator[Unchecked]:
    """Yield links over copper with no loss. The edit assumes the catalog's worst of its form."""
    medium, name = build.medium, build.medium_id
    if medium is None or name is None or not is_bare_copper(medium):
        return
    dB_per_m = max(
        channel_of(usual, own.demand.link_type).dB_per_m
        for usual in usual_media(Catalog()).values()
        for own in fabric.runs.builds
        if usual.form == medium.form and own.medium_id == name
    )
    label, specs = f"Assume {dB_per_m:.1f} dB/m", {"loss_dB_per_m": round(dB_per_m, 1)}
    predicate = f"runs over {name}, which states a reach and no loss, so its margin is not known"
    edit = assume_specs(fabric, "media", name, label, specs)
    fix = f'Give "{name}" its "loss_dB_per_m".'
    yield Unchecked.of(link_issue(fabric, rows_in(fabric.runs, marked), predicate, fix, edit))


def _unused_files(fabric: Fabric, build: Build, marked: Bools) -> Iterator[Unchecked]:
    demand = build.demand
    for file, error in demand.unread.items():
        predicate = f"takes a loss from {file}, but {error.cause.removesuffix('.')}"
        yield Unchecked.of(link_issue(fabric, rows_in(fabric.runs, marked), predicate, error.fix))
    if demand.measured_dB and (build.channel.budget_dB == inf or demand.loss_dB is not None):
        why = "its medium has no loss" if demand.loss_dB is None else 'its "loss_dB" wins'
        predicate = f"names Touchstone files, which are not used, since {why}"
        fix = 'Remove "touchstone", or use a passive medium and no "loss_dB".'
        yield Unchecked.of(link_issue(fabric, rows_in(fabric.runs, marked), predicate, fix))


def _unplaced_leads(fabric: Fabric, build: Build, marked: Bools) -> Iterator[Unchecked]:
    """Yield the links that leave a box whose connectors have a place, from a chip with none."""
    enclosures, boards = fabric.enclosures, fabric.boards
    key = "backplane_mm" if build.is_backplane else "cages_mm"

    def mark_lost() -> Bools | None:
        is_stated = np.isfinite(enclosures.read_own_spec(attrgetter(key)))
        is_lost: Bools = is_stated.take(enclosures.box) & (boards.instance == NONE)
        return is_lost if is_lost.any() else None

    if (
        is_lost := remember(f"chips with no way to {key}", (enclosures, boards), mark_lost)
    ) is None:
        return
    links = rows_in(fabric.runs, marked)
    for ends, lead in ((fabric.links.a, "lead_a"), (fabric.links.b, "lead_b")):
        if len(own := links[is_lost[ends[links]]]) and not build.demand.is_measured(lead):
            chip = fabric.component_id(int(ends[own[0]]))
            predicate = f"ends at {chip}, which has no place, so its lead is unknown"
            fix = 'Drag it onto its board, or give it a place under "board_mm".'
            yield Unchecked.of(link_issue(fabric, own, predicate, fix))


def _long_leads(fabric: Fabric, build: Build, marked: Bools) -> Iterator[Unchecked]:
    """Yield the links with a module further from its chip than a passive cable's plug may be.

    A lead within that allowance suits any module. Beyond it, only the module's maker can say.
    """
    runs, link_type = fabric.runs, build.demand.link_type
    if np.isnan((leads := runs.routes.leads).spot_to_cages_m).all():
        return
    allowance_dB = lead_allowance_dB(link_type)
    for end, chips in enumerate((runs.examples.a, runs.examples.b)):
        fixed_dB, dB_per_m = lead_loss(build.demand.lead_media[end][1], link_type)
        to_cages_m = leads.spot_to_cages_m[leads.spot[chips]]
        loss_dB = fixed_dB + dB_per_m * to_cages_m
        is_over = marked & (loss_dB > allowance_dB + ROUNDING_DB)
        if is_over.any() and not build.is_bare(end):
            links = rows_in(runs, is_over)
            links = links[np.argsort(-loss_dB.take(runs.like[links]), kind="stable")]
            chip, worst = (fabric.links.a, fabric.links.b)[end][links[0]], runs.like[links[0]]
            predicate = (
                f"loses {loss_dB[worst]:.1f} dB in the {1000 * to_cages_m[worst]:.0f} mm from "
                f"{fabric.component_id(chip)} to its module, whose budget is not known; "
                f"up to {allowance_dB:.1f} dB is safe"
            )
            fix = 'Move it nearer to its cage, or give the link a "lead_media" that loses less.'
            yield Unchecked.of(link_issue(fabric, links, predicate, fix))


def _allowing(fabric: Fabric, links: Ints) -> Edit | None:
    """Return the edit that adds to the site's list the media that `auto` would otherwise pick."""
    design, runs = fabric.design, fabric.runs
    if design.site.auto_media is None:
        return None
    media, wanted = usual_media(fabric.catalog), []
    for own in alike(links, runs.build):
        demand = runs.builds[runs.build[own[0]]].demand
        wanted.append(
            cheapest_that_reaches(design, demand, media, runs.signal_m[own].max()).medium_id
        )
    names = tuple(dict.fromkeys(filter(None, wanted)))
    return (
        Edit(f"Allow {listed(names)}", (Extend(("site", "auto_media"), names),)) if names else None
    )


def _offer_auto(fabric: Fabric, links: Ints, predicate: str, cure: str) -> Unchecked:
    """Where a patch names the medium, changing the declaration would cure nothing."""
    specs = fabric.netlist.specs.links
    both = fabric.links.take(links).spec, fabric.netlist.links.declared[fabric.links.row[links]]
    now, drawn = ({specs[n].medium for n in np.flatnonzero(np.bincount(own))} for own in both)
    is_patched = now != drawn
    edit = None if is_patched else choose_media(fabric, links)
    fix = f'{cure}, or let "{AUTO_MEDIUM}" choose the medium.'
    return Unchecked.of(link_issue(fabric, links, predicate, fix, edit))

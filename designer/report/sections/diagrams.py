"""Each level of the design: its wiring, the cut and the worst path."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from designer.drawing.picture import picture
from designer.fabric.arrays import Ints
from designer.fabric.fabric import Fabric
from designer.model import units
from designer.model.base import Tier
from designer.report.document import Block, Figure, Figures, Heading, Paragraph, Section
from designer.report.plots import WHOLE_PAGE
from designer.report.subject import Subject

_MOST_LEVELS = 5


def diagrams_section(subject: Subject) -> Section:
    fabric, blocks = subject.fabric, list[Block]()
    if not fabric.size:
        return Section("Diagrams", [Paragraph("The design has no parts to draw.")])
    instances = _one_of_each_block(subject)
    for instance in instances[:_MOST_LEVELS]:
        blocks += _level(subject, instance)
    if left_out := [str(fabric.instance_scope(i)) for i in instances[_MOST_LEVELS:]]:
        text = f"Not drawn here: {units.listed(left_out)}. The window exports any level."
        blocks.append(Paragraph(text, is_note=True))
    return Section("Diagrams", blocks)


def wiring_diagram(subject: Subject, instance: int = 0) -> Figures:
    return _figure(subject, instance, "family", "The wiring")


def _one_of_each_block(subject: Subject) -> list[int]:
    """Return the top level, then an instance of each block: one on the worst path if any is."""
    fabric = subject.fabric
    scopes = fabric.netlist.instances.scope
    chosen = {int(scopes[i]): int(i) for i in np.sort(np.unique(scopes, return_index=True)[1])}
    for instance in reversed(_on_worst_path(subject)):
        chosen[int(scopes[instance])] = instance
    return list(chosen.values())


def _on_worst_path(subject: Subject) -> list[int]:
    fabric, found = subject.fabric, []
    for component in subject.solution.latency.path_components:
        instance = int(fabric.components.instance[component])
        while instance > 0:
            found.append(instance)
            instance = int(fabric.netlist.instances.parent[instance])
    return found


def _level(subject: Subject, instance: int) -> Iterator[Block]:
    fabric, solution = subject.fabric, subject.solution
    scopes, scope = fabric.netlist.instances.scope, fabric.instance_scope(instance)
    copies = int((scopes == scopes[instance]).sum())
    yield Heading("The whole design" if scope is None else f"Inside {scope} ({copies:,} in all)")
    yield wiring_diagram(subject, instance)
    cuts = {
        tier: owners[0]
        for tier, cut in solution.bisection.tiers.items()
        if len(owners := _owners(fabric, cut.cut_links, instance))
    }
    if scope is None and solution.bisection.tier is not None:
        cuts[solution.bisection.tier] = instance
    for tier, owner in list(cuts.items())[-1:]:
        yield _figure(subject, owner, "cut", f"The {tier} cut", tier)
    if solution.latency.path and instance in (0, *_on_worst_path(subject)):
        yield _figure(subject, instance, "path", "The worst path")
    if scope is not None and not cuts and solution.bisection.tiers:
        yield Paragraph("No tier's cut crosses the wiring of this level.", is_note=True)


def _owners(fabric: Fabric, links: Ints, like: int) -> list[int]:
    """Return the instances of one block in whose own wiring any of some links are."""
    scopes, owners = fabric.netlist.instances.scope, np.unique(fabric.links.owner[links])
    return [int(owner) for owner in owners[scopes[owners] == scopes[like]]]


def _figure(
    subject: Subject, instance: int, overlay: str, what: str, tier: Tier | None = None
) -> Figures:
    path = subject.fabric.instance_id(instance)
    drawing = picture(
        subject.fabric,
        path,
        overlay=overlay,
        figures=subject.solution,
        tier=tier,
        width_px=1.4 * WHOLE_PAGE,
    )
    caption = f"{what}, inside {path}." if path else f"{what}, at the top level."
    return Figures([Figure(replace(drawing, background=None), caption)])

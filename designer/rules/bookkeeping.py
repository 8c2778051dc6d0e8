"""Rules about the file itself: patches, wiring rules, waivers and the saved catalog."""

from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Content
from designer.model.cache import remember
from designer.model.catalog import NOUNS, user_entries
from designer.model.edits import Drop, Edit, KeyPath, Put
from designer.model.errors import suggest
from designer.model.snapshot import outdated_entries
from designer.rules.registry import RULES, Issue, as_drawn, rule
from designer.solver.solution import Solution


def _found_in_expansion(fabric: Fabric, rule_id: str) -> Iterator[Issue]:
    for found in fabric.netlist.specs.problems:
        if found.rule == rule_id:
            yield Issue(found.where, found.message, found.fix, found.path, found.edit)


@rule("stale-patch", "warning")
def stale_patch(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A patch no longer finds its target, or sets a key that its target does not have."""
    return _found_in_expansion(fabric, "stale-patch")


@rule("uneven-rule", "warning")
def uneven_rule(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A wiring rule makes no links, or pairs two ranges of different sizes one to one."""
    return _found_in_expansion(fabric, "uneven-rule")


@rule("unknown-rule", "error")
def unknown_rule(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A waiver or a severity names a rule that does not exist, so it has no effect."""
    design = fabric.design
    named: list[tuple[str, KeyPath]] = [(i, ("severities", i)) for i in design.severities]
    named += [(waiver.rule, ("waivers", n, "rule")) for n, waiver in enumerate(design.waivers)]
    for rule_id, path in named:
        if rule_id not in RULES:
            message = f'"{path[0]}" names the rule "{rule_id}", and there is none.'
            yield Issue(
                (), message, suggest(rule_id, RULES, "remove it or install its plugin"), path
            )


@as_drawn
@rule("stand-in", "warning")
def stand_in(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A part stands in for hardware that an import could not identify, or the catalog lacks."""
    own = fabric.design.parts
    for index, part in enumerate(fabric.parts):
        rows = np.flatnonzero(fabric.components.part == index) if part.stand_in else ()
        if len(rows):
            part_id = fabric.part_ids[index]
            # A variant takes the flag from the part that it is like.
            while part_id in own and not own[part_id].stand_in and own[part_id].like != part_id:
                part_id = own[part_id].like or ""
            path = ("parts", part_id, "stand_in") if part_id in own else ()
            yield Issue(
                fabric.component_ids(np.asarray(rows)),
                f"{part.name or part_id} is a stand-in: {part.stand_in}. Power, heat, cost, and"
                " the rates and delays through it rest on its specs.",
                'Choose the real part, or check this one\'s specs and remove its "stand_in".',
                path,
                Edit("Confirm the part", (Drop(path),)) if path else None,
            )


@rule("catalog-update", "info")
def catalog_update(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """The catalog has other specs than those saved in the design, which stay in use."""
    design = fabric.design
    if not any(vars(design.catalog).values()):
        return
    key = Content(design.catalog, user_entries())
    if newer := remember("outdated entries", key, lambda: outdated_entries(design)):
        listed = ", ".join(f"{NOUNS[section]} {entry_id}" for section, entry_id in newer)
        steps = tuple(Put(("catalog", *key), entry) for key, entry in newer.items())
        yield Issue(
            (),
            f"The specs saved in this design differ from the catalog's for {listed}.",
            "Keep them, or update the design's catalog.",
            ("catalog",),
            Edit("Update the catalog", steps),
        )

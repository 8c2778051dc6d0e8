"""Boxes and parts whose room or weight in a rack cannot be judged."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints
from designer.model.design import scope_path
from designer.model.edits import Edit, Put
from designer.model.errors import InputError
from designer.model.naming import free_name
from designer.rules.missing import assume_spec
from designer.rules.registry import Unchecked, alike, component_issue
from designer.rules.rooms import places_issue

_CHIPS = ("gpu", "cpu", "nic")


def unjudged_heights(fabric: Fabric) -> Iterator[Unchecked]:
    """Yield the racked boxes that state no height, then the parts that are in no box at all."""
    floor = fabric.floor
    if floor.size:
        words = "states no height, so the {:g}U that it takes of its rack is a guess"
        among = floor.box_rack != NONE
        yield from _guessed(fabric, among, "rack_units", floor.box_units, "{:g}U", words)
        yield from _unboxed(fabric)


def unjudged_weights(fabric: Fabric, is_limited: Bools) -> Iterator[Unchecked]:
    """Yield the boxes in some racks that state no weight, unless their frame states a total."""
    if not is_limited.any():
        return
    enclosures, floor = fabric.enclosures, fabric.floor
    frames_kg = np.array([own.weight_kg for own in enclosures.specs], float)[enclosures.outer]
    among = np.append(is_limited, False)[floor.box_rack] & np.isnan(frames_kg)
    words = "states no weight, so the {:g} kg that it adds to its rack is a guess"
    yield from _guessed(fabric, among, "weight_kg", floor.box_kg, "{:g} kg", words)


def _guessed(
    fabric: Fabric, among: Bools, key: str, guesses: Floats, unit: str, words: str
) -> Iterator[Unchecked]:
    """Yield the boxes that leave a spec out. `unit` and `words` have a {} for the guess."""
    enclosures = fabric.enclosures
    is_part = enclosures.component != NONE
    part = np.where(is_part, fabric.components.part[enclosures.component], NONE)
    of_parts = np.array([*map(attrgetter(key), fabric.parts), None], float)[part]
    stated = np.where(is_part, of_parts, enclosures.read_own_spec(attrgetter(key)))
    unstated = np.flatnonzero(np.isnan(stated) & ~enclosures.is_loose & among)
    for boxes in alike(unstated, enclosures.own, part):
        box, guess = boxes[0], float(guesses[boxes].max())
        label = f"Make it {unit.format(guess)}"
        if is_part[box]:
            path = fabric.component_origin(enclosures.component[box]).path
            edit = assume_spec(fabric, enclosures.component[box], label, key, guess)
        else:
            path = (*scope_path(fabric.instance_scope(enclosures.instance[box])), "enclosure")
            edit = Edit(label, (Put((*path, key), guess),))
        fix = f'Give its "{key}".'
        yield Unchecked.of(places_issue(fabric.box_id, boxes, words.format(guess), fix, path, edit))


def _unboxed(fabric: Fabric) -> Iterator[Unchecked]:
    enclosures, components = fabric.enclosures, fabric.components
    is_missed = enclosures.is_loose & ((enclosures.frame != NONE) | bool(fabric.floor.groups))
    if not is_missed.any():
        return
    # What has no weight of its own, such as a busbar or a shelf's port, is part of the rack itself.
    is_fitting = [
        p.kind == "other" and (p.weight_kg == 0 or not (p.ports or p.weight_kg))
        for p in fabric.parts
    ]
    rows = np.flatnonzero(is_missed[enclosures.box] & ~np.array(is_fitting, bool)[components.part])
    if not len(rows):
        return
    scope = fabric.netlist.instances.scope[components.instance]
    is_in_block = components.instance != enclosures.instance[enclosures.box]
    for parts in alike(rows, scope, np.where(is_in_block, NONE, components.part)):
        predicate = "is in no box with a height, so it takes no room in a rack and weighs nothing"
        fix = 'Put it in a block with an "enclosure", or give the part its "rack_units".'
        issue = component_issue(fabric, parts, predicate, fix)
        yield Unchecked.of(replace(issue, edit=_boxing(fabric, parts, is_in_block[parts[0]])))


def _boxing(fabric: Fabric, parts: Ints, is_in_block: bool) -> Edit | None:
    if is_in_block:
        path = scope_path(fabric.instance_scope(fabric.components.instance[parts[0]]))
        return Edit("Make its block a chassis", (Put((*path, "enclosure", "kind"), "chassis"),))
    if fabric.part_of(parts[0]).kind in _CHIPS:
        return _chassis_around(fabric, int(fabric.components.instance[parts[0]]))
    return assume_spec(fabric, int(parts[0]), "Make it a box of 1U", "rack_units", 1)


def _chassis_around(fabric: Fabric, instance: int) -> Edit | None:
    """Return the edit that makes one chassis of the chips that lie loose in a block instance."""
    from designer.editing.blocks import make_block
    from designer.editing.level import EditScope

    level = EditScope(fabric, fabric.instance_id(instance))
    rows = np.flatnonzero(fabric.components.instance == instance).tolist()
    chips = [fabric.component_id(row) for row in rows if fabric.part_of(row).kind in _CHIPS]
    name = free_name("chassis", fabric.design.blocks)
    try:
        steps = make_block(level, chips, name).edit.steps
    except InputError:
        return None
    boxing = Put(("blocks", name, "enclosure"), {"kind": "chassis"})
    # A block that takes everything takes the rack's own enclosure too, which must stay outside.
    keeping = Put((*scope_path(level.scope), "enclosure"), level.block.enclosure)
    return Edit("Put the loose chips in a chassis", (*steps, boxing, keeping))

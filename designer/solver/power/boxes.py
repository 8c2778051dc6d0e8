"""Which of a box's parts are on cold plates, and the loss in its supplies."""

from functools import partial

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints
from designer.model.cache import remember
from designer.model.placement import Enclosure

SUPPLY_EFFICIENCY = 0.94
_RATED_LOADS = (0.2, 0.5, 1.0)
# Supplies of unknown size are taken to be redundant, and so half loaded at peak.
_USUAL_PEAK_LOAD = 0.5


def mark_on_liquid(fabric: Fabric, components: Ints | slice) -> Bools:
    """Mark those of some parts that are on cold plates.

    In a liquid-cooled box, they are those with a resistance to liquid, and chips that state
    neither. Where no cooling is stated, they are those that state a resistance to liquid alone.
    """
    cooling = fabric.enclosures.read_spec(lambda e: e.cooling == "liquid" if e.cooling else None)
    column = np.where(np.isnan(cooling), 2, cooling).astype(np.int8)
    place = 3 * fabric.components.part[components] + column.take(fabric.enclosures.box[components])
    marked: Bools = np.array(liquid_choices(fabric), bool).take(place)
    return marked


def liquid_choices(fabric: Fabric) -> list[tuple[bool, bool, bool]]:
    """Say if each part is on a cold plate in a box on air, on liquid, or of no stated cooling."""
    by_part = []
    for part in fabric.parts:
        has_air = part.air_resistance_K_per_W is not None
        has_liquid = part.liquid_resistance_K_per_W is not None
        in_liquid_box = has_liquid or (not has_air and part.kind != "other")
        by_part.append((False, in_liquid_box, has_liquid and not has_air))
    return by_part


def supplier(fabric: Fabric) -> Ints:
    """Return the block instance whose stated supplies feed each box, or NONE."""
    find = partial(fabric.enclosures.provider, lambda e: bool(e.supplies or e.supply_efficiency))
    return remember("suppliers", fabric.enclosures, find)


def efficiency(fabric: Fabric, supplied_w: Floats) -> Floats:
    """Return each box's supply efficiency at each load, of which the peak is the last row."""
    usual, groups = remember("supplies", fabric.enclosures, lambda: _supplies(fabric))
    result = np.tile(usual, (len(supplied_w), 1))
    for enclosure, boxes, source in groups:
        shared_w = [np.bincount(source, row).take(source) for row in supplied_w.take(boxes, axis=1)]
        result[:, boxes] = _at_load(enclosure, np.array(shared_w, float))
    return result


def _supplies(fabric: Fabric) -> tuple[Floats, list[tuple[Enclosure, Ints, Ints]]]:
    """Return each box's flat efficiency, and each curve's enclosure, boxes and their suppliers."""
    enclosures, source = fabric.enclosures, supplier(fabric)
    flat, curved = np.where(enclosures.is_complete, 1.0, SUPPLY_EFFICIENCY), []
    scope = np.where(source == NONE, NONE, fabric.netlist.instances.scope[source])
    for number, enclosure in enumerate(enclosures.specs):
        if isinstance(enclosure.supply_efficiency, tuple):
            boxes = np.flatnonzero(scope == number)
            curved.append((enclosure, boxes, source[boxes]))
        elif enclosure.supply_efficiency is not None:
            flat[scope == number] = enclosure.supply_efficiency
    return flat, curved


def _at_load(enclosure: Enclosure, output_w: Floats) -> Floats:
    stated, supplies = enclosure.supply_efficiency or SUPPLY_EFFICIENCY, enclosure.supplies
    rated_w = supplies.count * supplies.each_w if supplies else output_w[-1] / _USUAL_PEAK_LOAD
    load = np.clip(output_w / np.maximum(rated_w, 1e-9), _RATED_LOADS[0], _RATED_LOADS[-1])
    # Input is what runs straight between the stated points; else loss could fall as load rose.
    efficiency: Floats = load / np.interp(load, _RATED_LOADS, np.divide(_RATED_LOADS, stated))
    return efficiency

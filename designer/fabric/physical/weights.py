"""What a rack itself weighs. Each allowance is an estimate; an NVL72's total is published."""

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Floats, Ints
from designer.model.base import TIERS

CABINET_KG = 170.0
_SHELF_KG, _BUSBAR_KG = 25.0, 60.0
# The supply and the return, with their coolant.
_MANIFOLDS_KG = 70.0
# Twinax both ways, with its share of the connectors and the cartridge.
_CARTRIDGE_KG_PER_LANE = 0.07


def structure_kg(
    fabric: FabricTables, enclosures: Enclosures, box_kg: Floats, links: Bundles
) -> Floats:
    """Return what each block instance that is a frame weighs beyond its boxes; 0 for the others.

    kg = cabinet + power shelves + busbar + manifolds + cable cartridges, unless it states a total.
    """
    scope, classes = fabric.netlist.instances.scope, links.classes

    def by_frame(frame: Ints, amount: Floats | Ints) -> Floats:
        return np.bincount(frame + 1, amount, len(scope) + 1)[1:].astype(float)

    specs = enclosures.specs
    shelves = np.array([own.supplies.count if own.supplies else 0 for own in specs])[scope]
    is_liquid = np.array([own.cooling == "liquid" for own in specs])[scope]
    stated_kg = np.array([own.weight_kg for own in specs], float)[scope]
    # Shelves and manifolds that are mounted as parts, which have no ports, are weighed as boxes.
    is_portless = np.array([not own for own in fabric.pools], bool)
    is_fitting = enclosures.is_complete & is_portless[fabric.components.part[enclosures.component]]
    mounted_kg = by_frame(enclosures.frame, box_kg * is_fitting)
    fittings_kg = np.maximum(shelves * _SHELF_KG + is_liquid * _MANIFOLDS_KG - mounted_kg, 0)
    a, b = enclosures.box.take(links.a), enclosures.box.take(links.b)
    frame = enclosures.frame.take(a)
    is_backplane = (a != b) & (frame == enclosures.frame.take(b))
    each = classes.count * classes.lanes * (classes.tier == TIERS.index("scale-up"))
    lanes = by_frame(frame, each.take(links.like) * is_backplane)
    cartridges_kg = lanes * _CARTRIDGE_KG_PER_LANE
    by_rule = CABINET_KG + fittings_kg + (shelves > 0) * _BUSBAR_KG + cartridges_kg
    beyond_boxes = np.maximum(stated_kg - by_frame(enclosures.frame, box_kg), 0)
    return np.where(enclosures.is_frame, np.where(np.isnan(stated_kg), by_rule, beyond_boxes), 0.0)

"""Where components sit on their boards, in millimetres from the left and from the front."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.physical.enclosures import Misplacement, block_uses
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Floats, Ints
from designer.model.block_index import BlockIndex
from designer.model.defaults import USUAL_BOARD_MM, part_size_mm
from designer.model.design import Scope, scope_path
from designer.model.placement import Enclosure

Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Board:
    """One block's placed parts, those of the boards placed on it included."""

    scope: Scope
    instances: Ints
    components: Ints
    """A row for each instance and a column for each place; NONE where a patch removed the part."""
    centre_mm: Floats
    size_mm: Floats


@dataclass(frozen=True, eq=False)
class Boards:
    """Every board, and each component's place on the outermost one that has it."""

    boards: tuple[Board, ...]
    instance: Ints
    """The instance from whose corner a component is measured; NONE if it is not placed."""
    x_mm: Floats
    y_mm: Floats
    misplacements: tuple[Misplacement, ...]


def board_size_mm(enclosure: Enclosure | None) -> Point:
    return (enclosure.size_mm if enclosure else None) or USUAL_BOARD_MM


def lay_boards(fabric: FabricTables) -> Boards:
    """Place the components of every block that has positions. Cost: linear in those components."""
    placed = {
        scope: block.placement.board_mm
        for scope, block in zip(fabric.netlist.specs.scopes, fabric.blocks, strict=True)
        if block.placement and block.placement.board_mm
    }
    instance = np.full(fabric.size, NONE, np.int32)
    x_mm, y_mm = np.zeros((2, fabric.size))
    places: dict[Scope, dict[int, Point]] = {}
    boards: list[Board] = []
    faults: list[Misplacement] = []
    for uses in block_uses(fabric, list(placed)):
        scope = uses.shape.scope
        own = places[scope] = _places(uses.shape, placed[scope], places, faults)
        if not own or not fabric.size:
            continue
        components = fabric.component_at_slot[np.add.outer(uses.first_slots, list(own))]
        centre_mm = np.array(list(own.values()), float)
        sizes = np.array([part_size_mm(part) for part in fabric.parts], float)
        size_mm = sizes[fabric.components.part[components.max(axis=0)]]
        boards.append(Board(scope, uses.instances, components, centre_mm, size_mm))
        row, column = np.nonzero(components != NONE)
        present = components[row, column]
        instance[present] = uses.instances[row]
        x_mm[present], y_mm[present] = centre_mm[column, 0], centre_mm[column, 1]
    return Boards(tuple(boards), instance, x_mm, y_mm, tuple(faults))


def _places(
    shape: BlockIndex,
    board_mm: dict[str, Point],
    inner_places: dict[Scope, dict[int, Point]],
    faults: list[Misplacement],
) -> dict[int, Point]:
    """Return the centre of each placed part, by its slot in the block."""
    carried: dict[int, Point] = {}
    own: dict[int, Point] = {}
    for name, (x, y) in board_mm.items():
        found = shape.select(name)
        if found is None or found.size != 1:
            path = (*scope_path(shape.scope), "placement", "board_mm", name)
            faults.append(
                Misplacement(path, name, "is no single component", tuple(shape.nearby_names(name)))
            )
        elif found.inner is None:
            own[found.first_slot()] = x, y
        else:
            for slot, (dx, dy) in inner_places.get(found.inner.scope, {}).items():
                carried[found.first_slot() + slot] = x + dx, y + dy
    return carried | own

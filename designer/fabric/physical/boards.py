"""Where components sit on their boards, in millimetres from the left and from the front."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.physical.enclosures import Misplacement, block_uses
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Content, Floats, Ints
from designer.model.block_index import BlockIndex
from designer.model.cache import remember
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
    spot: Ints
    """From 1 through the places of all the boards; 0 if it is not placed."""
    spot_mm: Floats
    """A row for each spot: its centre."""
    misplacements: tuple[Misplacement, ...]

    @cached_property
    def x_mm(self) -> Floats:
        return self.spot_mm[:, 0].take(self.spot)

    @cached_property
    def y_mm(self) -> Floats:
        return self.spot_mm[:, 1].take(self.spot)


def board_size_mm(enclosure: Enclosure | None) -> Point:
    return (enclosure.size_mm if enclosure else None) or USUAL_BOARD_MM


def lay_boards(fabric: FabricTables) -> Boards:
    """Place the components of every block that has positions. Cost: linear in those components."""
    placed = {
        scope: block.placement.board_mm
        for scope, block in zip(fabric.netlist.specs.scopes, fabric.blocks, strict=True)
        if block.placement and block.placement.board_mm
    }
    sizes_mm = np.array([part_size_mm(part) for part in fabric.parts], float)
    # The order of the names decides between two that stand for one part.
    key = Content(fabric.parts_key, [(s, *own.items()) for s, own in placed.items()], sizes_mm)
    return remember("boards", key, lambda: _lay(fabric, placed, sizes_mm))


def _lay(fabric: FabricTables, placed: dict[Scope, dict[str, Point]], sizes_mm: Floats) -> Boards:
    # A spare last row takes the places whose parts a patch removed.
    instance, spot = np.full(fabric.size + 1, NONE, np.int32), np.zeros(fabric.size + 1, np.int32)
    spot_mm = np.zeros((1, 2))
    places: dict[Scope, dict[int, Point]] = {}
    boards: list[Board] = []
    faults: list[Misplacement] = []
    for uses in block_uses(fabric, list(placed)):
        scope = uses.shape.scope
        own = places[scope] = _places(uses.shape, placed[scope], places, faults)
        if not own or not fabric.size:
            continue
        components = fabric.component_at_slot.take(np.add.outer(uses.first_slots, list(own)))
        centre_mm = np.array(list(own.values()), float)
        size_mm = sizes_mm[fabric.components.part[components.max(axis=0)]]
        boards.append(Board(scope, uses.instances, components, centre_mm, size_mm))
        rows = components.astype(np.intp)
        instance[rows] = uses.instances.astype(np.int32)[:, None]
        spot[rows] = len(spot_mm) + np.arange(len(own), dtype=np.int32)
        spot_mm = np.concatenate([spot_mm, centre_mm])
    return Boards(tuple(boards), instance[:-1], spot[:-1], spot_mm, tuple(faults))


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

"""Leads: how far each placed chip is from the connectors by which its links leave the board."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.physical.boards import Board, Boards
from designer.fabric.physical.enclosures import Enclosures
from designer.fabric.physical.lengths import TRACE_SLACK_M
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.spreading import Spread
from designer.model.cache import remember
from designer.model.placement import Enclosure

# The room that a layout leaves between its last row of chips and the backplane connectors.
TO_BACKPLANE_MM = 30


@dataclass(frozen=True, eq=False)
class Leads:
    """A length is NaN where the chip or its connectors have no place."""

    spot: Ints
    """For each component: see `Boards`."""
    spot_to_backplane_m: Floats
    spot_to_cages_m: Floats
    spot_backplane_is_assumed: Bools
    card: Ints | None
    """The innermost block instance that is a board, or NONE; None if the design has none."""

    to_cages_m = Spread[Floats]("spot_to_cages_m", "spot")


def lead_m(y_mm: Floats, depth_mm: Floats, connectors_mm: float) -> Floats:
    """Return the way from the nearer edge of a footprint straight to a row of connectors."""
    gap_mm: Floats = np.maximum(abs(y_mm - connectors_mm) - depth_mm / 2, 0)
    return gap_mm / 1000 + TRACE_SLACK_M / 2


def connector_rows_mm(board: Board, enclosure: Enclosure | None) -> tuple[float, float]:
    """Return how far from the front a board's backplane connectors are, and its cages or NaN."""
    enclosure = enclosure or Enclosure()
    rearmost_mm = float((board.centre_mm[:, 1] + board.size_mm[:, 1] / 2).max())
    rear_mm = enclosure.size_mm[1] if enclosure.size_mm else rearmost_mm
    return (
        rear_mm if enclosure.backplane_mm is None else enclosure.backplane_mm,
        np.nan if enclosure.cages_mm is None else enclosure.cages_mm,
    )


def find_leads(fabric: FabricTables, enclosures: Enclosures, boards: Boards) -> Leads:
    """Measure each chip's leads on the outermost board that has it."""
    return remember("leads", (enclosures, boards), lambda: _measure(fabric, boards))


def _measure(fabric: FabricTables, boards: Boards) -> Leads:
    spots, first = len(boards.spot_mm), 1
    lengths_m, is_assumed = np.full((2, spots), np.nan), np.zeros(spots, bool)
    for board in boards.boards:
        enclosure = fabric.design.block(board.scope).enclosure
        own = slice(first, first := first + len(board.centre_mm))
        for own_m, row_mm in zip(lengths_m, connector_rows_mm(board, enclosure), strict=True):
            own_m[own] = lead_m(board.centre_mm[:, 1], board.size_mm[:, 1], row_mm)
        is_assumed[own] = enclosure is None or enclosure.backplane_mm is None
    is_card = np.array([bool(b.enclosure and b.enclosure.kind == "board") for b in fabric.blocks])
    card = None
    if is_card.any():
        cards = fabric.enclosing(is_card[fabric.netlist.instances.scope])
        card = cards.astype(np.int32).take(fabric.components.instance)
    return Leads(boards.spot, lengths_m[0], lengths_m[1], is_assumed, card)

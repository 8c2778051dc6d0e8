"""Boards, rack elevations and the floor, with heat maps, for the window and the reports."""

from designer.drawing.physical.board import BoardScene, board_instances
from designer.drawing.physical.elevation import RackScene, rack_pages
from designer.drawing.physical.floor import FloorScene
from designer.drawing.physical.scene import COLOURINGS, Look, PhysicalScene

__all__ = [
    "COLOURINGS",
    "BoardScene",
    "FloorScene",
    "Look",
    "PhysicalScene",
    "RackScene",
    "board_instances",
    "rack_pages",
]

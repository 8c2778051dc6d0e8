"""The air and coolant through each box, and how parts warm those downstream of them."""

from collections.abc import Callable

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Board, board_size_mm
from designer.graph.arrays import Bools, Floats
from designer.model.placement import Coolant, Direction, Enclosure
from designer.solver.power.result import Power
from designer.solver.thermal.result import Stream

CFM_PER_KW, L_PER_MIN_PER_KW = 108.0, 1.5
_M3_PER_S_PER_CFM, _M3_PER_S_PER_L_PER_MIN = 4.719e-4, 1e-3 / 60
_AIR_KG_PER_M3, _AIR_J_PER_KG_K, _DENSITY_PER_KM = 1.20, 1005.0, 0.89
_COOLANT_J_PER_M3_K: dict[Coolant, float] = {"water": 997 * 4180, "glycol-25": 1018 * 3970}
# The axis that a stream runs along, and its sense.
HEADINGS: dict[Direction, tuple[int, int]] = {
    "front-to-rear": (1, 1),
    "rear-to-front": (1, -1),
    "left-to-right": (0, 1),
    "right-to-left": (0, -1),
}
# Manifolds are at the back of a rack.
COOLANT_DIRECTION: Direction = "rear-to-front"


def air_stream(fabric: Fabric, power: Power) -> Stream:
    """Return the air through each box, which takes all the heat that no cold plate does."""
    site = fabric.design.site
    density = _AIR_KG_PER_M3 * _DENSITY_PER_KM ** (site.altitude_m / 1000)
    capacity = density * _AIR_J_PER_KG_K * _M3_PER_S_PER_CFM
    return _stream(
        fabric, site.inlet_air_c, power.box_air_w, lambda e: e.airflow_cfm, CFM_PER_KW, capacity
    )


def liquid_stream(fabric: Fabric, power: Power) -> Stream:
    """Return the coolant through each box."""
    site = fabric.design.site
    capacity = _COOLANT_J_PER_M3_K[site.coolant] * _M3_PER_S_PER_L_PER_MIN
    return _stream(
        fabric,
        site.coolant_c,
        power.box_liquid_w,
        lambda e: e.coolant_L_per_min,
        L_PER_MIN_PER_KW,
        capacity,
    )


def _stream(
    fabric: Fabric,
    inlet_c: float,
    heat_w: Floats,
    read: Callable[[Enclosure], float | None],
    usual_per_kW: float,
    W_per_K_per_flow: float,
) -> Stream:
    """Rise is heat ÷ (density × cp × flow). A rack's boxes share its flow by their heat."""
    stated = fabric.housing.read_spec(read)
    is_stated, flow = ~np.isnan(stated), heat_w * (usual_per_kW / 1000)
    if is_stated.any():
        source = fabric.housing.provider(lambda enclosure: read(enclosure) is not None) + 1
        shared_w = np.bincount(source, heat_w)[source]
        flow = np.where(is_stated, stated * heat_w / np.maximum(shared_w, 1e-30), flow)
    rise_K = heat_w / np.maximum(flow * W_per_K_per_flow, 1e-30)
    return Stream(float(inlet_c), heat_w, flow, rise_K, is_stated, W_per_K_per_flow)


def preheat_K(fabric: Fabric, power: Power, air: Stream, liquid: Stream) -> Floats:
    """Return how much warmer than the inlet each component's own air or coolant is.

    Definition: the stream is even across the board and does not mix sideways. A part's heat goes
    into the strip that it covers, and reaches the parts downstream as far as they overlap it.
    Cost: the square of one board's parts, times its instances.
    """
    preheat = np.zeros(fabric.size)
    for board in fabric.boards.boards:
        enclosure = fabric.design.block(board.scope).enclosure
        present = board.components != NONE
        wet, box = power.component_on_liquid[board.components], fabric.housing.box[board.components]
        direction = enclosure.airflow if enclosure else "front-to-rear"
        streams: tuple[tuple[Stream, Bools, Direction], ...] = (
            (air, present & ~wet, direction),
            (liquid, present & wet, COOLANT_DIRECTION),
        )
        for stream, cooled, heading in streams:
            if cooled.any():
                heat_w = power.component_w[board.components] * cooled
                W_per_K = np.maximum(stream.flow * stream.W_per_K_per_flow, 1e-30)[box]
                warming_K = (heat_w / W_per_K) @ _shadows(board, enclosure, heading, stream is air)
                preheat[board.components[cooled]] = warming_K[cooled]
    return preheat


def _shadows(
    board: Board, enclosure: Enclosure | None, direction: Direction, is_air: bool
) -> Floats:
    """Return how much each part (a row) warms each other (a column), where 1 is fully mixed."""
    along, sense = HEADINGS[direction]
    depth = sense * board.centre_mm[:, along]
    centre, width = board.centre_mm[:, 1 - along], board.size_mm[:, 1 - along]
    left, right = centre - width / 2, centre + width / 2
    # Air fills the board's width; coolant flows only where there are cold plates.
    whole_mm = max(board_size_mm(enclosure)[1 - along] * is_air, right.max() - left.min())
    overlap = np.maximum(np.minimum.outer(right, right) - np.maximum.outer(left, left), 0)
    share = enclosure.preheat_share if enclosure else 1.0
    shadows: Floats = np.less.outer(depth, depth) * overlap * whole_mm / np.outer(width, width)
    return shadows * share

"""What the power solver gives."""

from dataclasses import dataclass, field

from designer.fabric.arrays import Floats
from designer.model.results import NOT_IN_JSON


@dataclass(frozen=True, eq=False)
class Power:
    """Peak power, from the lanes to the facility."""

    lane_w: float
    media_w: float
    parts_w: float
    wall_w: float
    facility_w: float
    lane_w_by_type: dict[str, float]
    estimated: bool
    explanation: tuple[str, ...]
    component_w: Floats = field(metadata=NOT_IN_JSON)
    component_lane_w: Floats = field(metadata=NOT_IN_JSON)
    link_lane_w: Floats = field(metadata=NOT_IN_JSON)
    """Both ends of the whole bundle."""

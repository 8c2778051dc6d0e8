"""What the power solver gives."""

from dataclasses import dataclass, field

from designer.graph.arrays import Bools, Floats
from designer.model.results import NOT_IN_JSON

LOADS = ("idle", "typical", "peak")


@dataclass(frozen=True)
class Draw:
    """The whole design at one load. Parts, media, fans and conversion loss make `wall_w`."""

    parts_w: float
    media_w: float
    fans_w: float
    conversion_loss_w: float
    wall_w: float
    facility_w: float


@dataclass(frozen=True, eq=False)
class Power:
    """Peak power, from the lanes to the facility. What has failed draws nothing."""

    lane_w: float
    media_w: float
    parts_w: float
    wall_w: float
    facility_w: float
    pue: float
    air_heat_w: float
    liquid_heat_w: float
    by_load: dict[str, Draw]
    """For each of `LOADS`."""
    lane_w_by_type: dict[str, float]
    lane_w_by_tier: dict[str, float]
    parts_w_by_kind: dict[str, float]
    racks: int
    busiest_rack_w: float | None
    estimated: bool
    explanation: tuple[str, ...]
    component_w: Floats = field(metadata=NOT_IN_JSON)
    component_idle_w: Floats = field(metadata=NOT_IN_JSON)
    component_lane_w: Floats = field(metadata=NOT_IN_JSON)
    component_media_w: Floats = field(metadata=NOT_IN_JSON)
    component_wall_w: Floats = field(metadata=NOT_IN_JSON)
    """With its media, and its share of its box's fans and conversion loss."""
    component_on_liquid: Bools = field(metadata=NOT_IN_JSON)
    link_lane_w: Floats = field(metadata=NOT_IN_JSON)
    """Both ends of the whole bundle."""
    link_media_w: Floats = field(metadata=NOT_IN_JSON)
    box_wall_w: Floats = field(metadata=NOT_IN_JSON)
    """A row for each of `LOADS`, and a column for each box of `Fabric.housing`."""
    box_supplied_w: Floats = field(metadata=NOT_IN_JSON)
    """What its supplies deliver at peak."""
    box_liquid_w: Floats = field(metadata=NOT_IN_JSON)

    @property
    def box_peak_w(self) -> Floats:
        peak: Floats = self.box_wall_w[-1]
        return peak

    @property
    def box_air_w(self) -> Floats:
        return self.box_peak_w - self.box_liquid_w

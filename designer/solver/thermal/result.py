"""What the thermal solver gives."""

from dataclasses import dataclass, field

from designer.graph.arrays import Bools, Floats
from designer.model.results import NOT_IN_JSON


@dataclass(frozen=True, eq=False)
class Stream:
    """The air or the coolant that takes heat from each box of `Fabric.housing`."""

    inlet_c: float
    heat_w: Floats
    flow: Floats
    """CFM of air, or L/min of coolant."""
    rise_K: Floats
    is_stated: Bools
    """Its flow is the enclosure's, and not our rule of thumb."""
    W_per_K_per_flow: float

    @property
    def mixed_rise_K(self) -> float | None:
        """The rise of all boxes' exhaust, mixed; None where nothing flows."""
        flow = float(self.flow.sum())
        return float(self.heat_w.sum()) / (flow * self.W_per_K_per_flow) if flow else None


@dataclass(frozen=True, eq=False)
class Thermal:
    """Temperatures at peak power."""

    hottest_c: float | None
    hottest: str | None
    margin_c: float | None
    least_margin: str | None
    """The id of the part that is nearest to its own limit."""
    assumed: bool
    """The hottest part, or that with the least margin, states no resistance."""
    hottest_module_c: float | None
    module_margin_c: float | None
    inlet_air_c: float
    airflow_cfm: float
    air_rise_K: float | None
    coolant_c: float | None
    coolant_L_per_min: float
    coolant_rise_K: float | None
    estimated: bool
    explanation: tuple[str, ...]
    component_c: Floats = field(metadata=NOT_IN_JSON)
    """NaN for a component with no temperature."""
    component_limit_c: Floats = field(metadata=NOT_IN_JSON)
    component_inlet_c: Floats = field(metadata=NOT_IN_JSON)
    """Of the air or coolant that reaches it, warmed by what lies upstream."""
    component_is_assumed: Bools = field(metadata=NOT_IN_JSON)
    link_module_c: Floats = field(metadata=NOT_IN_JSON)
    """The warmer of its modules; NaN for a link with none."""
    link_module_limit_c: Floats = field(metadata=NOT_IN_JSON)
    air: Stream = field(metadata=NOT_IN_JSON)
    liquid: Stream = field(metadata=NOT_IN_JSON)

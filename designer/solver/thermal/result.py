"""What the thermal solver gives."""

from dataclasses import dataclass, field

from designer.fabric.arrays import Floats
from designer.model.results import NOT_IN_JSON


@dataclass(frozen=True, eq=False)
class Thermal:
    """Temperatures at peak power."""

    hottest_c: float | None
    hottest: str | None
    margin_c: float | None
    estimated: bool
    explanation: tuple[str, ...]
    component_c: Floats = field(metadata=NOT_IN_JSON)
    """NaN for a component with no temperature."""
    component_limit_c: Floats = field(metadata=NOT_IN_JSON)

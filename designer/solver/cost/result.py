"""What the cost solver gives."""

from dataclasses import dataclass, field

from designer.fabric.arrays import Floats
from designer.model.results import NOT_IN_JSON


@dataclass(frozen=True, eq=False)
class Cost:
    """What the design costs to buy and to own."""

    capex_usd: float
    tco_usd: float
    estimated: bool
    explanation: tuple[str, ...]
    component_usd: Floats = field(metadata=NOT_IN_JSON)
    link_usd: Floats = field(metadata=NOT_IN_JSON)

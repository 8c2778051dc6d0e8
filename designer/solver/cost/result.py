"""What the cost solver gives."""

from dataclasses import dataclass, field

from designer.graph.arrays import Floats
from designer.model.results import NOT_IN_JSON

# The category of each kind of part is the kind itself.
CATEGORIES = {
    "system": "Quoted systems",
    "gpu": "GPUs",
    "switch": "Switches",
    "cpu": "CPUs",
    "nic": "NICs",
    "memory": "Memory",
    "other": "Other parts",
    "copper": "Copper and retimers",
    "optics": "Optics",
    "margin": "Builder's margin",
    "racks": "Racks",
    "cooling": "Coolant units",
    "spares": "Spares",
    "licences": "Software licences",
}


@dataclass(frozen=True)
class Item:
    """One line of the bill of materials. A price list names it by its id."""

    id: str
    name: str
    category: str
    quantity: int
    unit_usd: float
    total_usd: float
    estimated: bool
    supplier: str | None = None
    lead_time_weeks: float | None = None
    export_flags: str | None = None


@dataclass(frozen=True, eq=False)
class Cost:
    """What the design costs to buy and to own. What has failed is still bought."""

    capex_usd: float
    tco_usd: float
    years: float
    capex_usd_by_category: dict[str, float]
    tco_usd_by_category: dict[str, float]
    """Depreciation, energy, support and licences, over all the years."""
    usd_per_gpu_hour: float | None
    interconnect_usd: float
    """Switches, NICs and media."""
    interconnect_share: float | None
    estimated_usd: float
    """How much of the capital cost is still our estimate."""
    estimated_share: float | None
    estimated: bool
    explanation: tuple[str, ...]
    items: tuple[Item, ...] = field(metadata=NOT_IN_JSON)
    """The bill of materials. Its totals add up to the capital cost."""
    component_usd: Floats = field(metadata=NOT_IN_JSON)
    """Inside a quoted block, its share of the quote."""
    link_usd: Floats = field(metadata=NOT_IN_JSON)
    instance_usd: Floats = field(metadata=NOT_IN_JSON)
    """Each block instance, with all that is in it; racks, spares and licences are in none."""

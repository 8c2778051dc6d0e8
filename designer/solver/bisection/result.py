"""What the bisection solver gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from designer.graph.arrays import Ints
from designer.model.base import Tier
from designer.model.results import NOT_IN_JSON


@dataclass(frozen=True, eq=False)
class Cut:
    """One tier's bisection: a real cut, and a proved lower bound on every cut."""

    GBps: float | None = None
    lower_GBps: float | None = None
    exact: bool | None = None
    tier: Tier | None = None
    side: Sequence[str] | None = None
    """The GPUs on one side."""
    per_gpu_GBps: float | None = None
    oversubscription: float | None = None
    vendor_aggregate_GBps: float | None = None
    """All GPU ports of the tier, both directions added, as vendors quote it."""
    estimated: bool = False
    explanation: tuple[str, ...] = ()
    """How it was computed, a sentence an item."""
    cut_links: Ints = field(default_factory=lambda: np.empty(0, np.int64), metadata=NOT_IN_JSON)
    side_components: Ints = field(
        default_factory=lambda: np.empty(0, np.int64), metadata=NOT_IN_JSON
    )


@dataclass(frozen=True, eq=False)
class Bisection(Cut):
    """The outermost tier's cut, with those of all tiers that are present."""

    tiers: dict[Tier, Cut] = field(default_factory=dict)

"""What the latency solver gives."""

from dataclasses import dataclass, field

from designer.model.base import Tier
from designer.model.results import NOT_IN_JSON


@dataclass(frozen=True)
class Step:
    """One term of a path's latency: an end, a link or a component passed through."""

    what: str
    """`endpoint`, `link` or `through`."""
    id: str
    ns: float


@dataclass(frozen=True)
class WorstPath:
    """The slowest GPU pair's quickest path: hardware only, at zero load."""

    worst_ns: float | None = None
    path: tuple[str, ...] | None = None
    hops: int | None = None
    tier: Tier | None = None
    steps: tuple[Step, ...] = ()
    software_ns: float | None = None
    """An estimate of what software sees."""
    estimated: bool = False
    explanation: tuple[str, ...] = ()
    path_components: tuple[int, ...] = field(default=(), metadata=NOT_IN_JSON)
    path_links: tuple[int, ...] = field(default=(), metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Latency(WorstPath):
    """The worst path of all, with the worst among the pairs that each tier joins."""

    tiers: dict[Tier, WorstPath] = field(default_factory=dict)

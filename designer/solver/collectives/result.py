"""What the collective solver gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Projection:
    """One collective at one size, in nccl-tests conventions."""

    collective: str
    size_bytes: int
    ranks: int
    time_us: float | None
    algbw_GBps: float | None
    busbw_GBps: float | None
    bound_us: float | None
    algorithm: str | None
    bottleneck: str | None
    """The id of the limiting link."""
    low_us: float | None = None
    high_us: float | None = None
    estimated: bool = True
    explanation: tuple[str, ...] = ()

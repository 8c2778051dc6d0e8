"""What the collective solver gives."""

from dataclasses import dataclass
from typing import Literal

Limit = Literal["link", "gpu", "latency"]


@dataclass(frozen=True)
class RunnerUp:
    """An algorithm with a protocol, and what it would take."""

    algorithm: str
    protocol: str
    time_us: float


@dataclass(frozen=True)
class CollectiveEstimate:
    """One collective at one size, in nccl-tests conventions. With no path, times are None."""

    collective: str
    size_bytes: int
    ranks: int
    time_us: float | None = None
    algbw_GBps: float | None = None
    busbw_GBps: float | None = None
    bound_us: float | None = None
    """The lower bound for any algorithm on this graph."""
    algorithm: str | None = None
    bottleneck: str | None = None
    """The id of the busiest link."""
    protocol: str | None = None
    latency_us: float | None = None
    transfer_us: float | None = None
    """With `latency_us`, it adds up to `time_us`."""
    limit: Limit | None = None
    """What takes most of the time: the busiest link, the GPUs' own copy rate, or latency."""
    low_us: float | None = None
    high_us: float | None = None
    measured: bool = False
    """Published runs cover this kind of system and size, so the range rests on them."""
    groups: int = 1
    runners_up: tuple[RunnerUp, ...] = ()
    estimated: bool = True
    explanation: tuple[str, ...] = ()


@dataclass(frozen=True)
class LinkUse:
    """What one collective puts on one link."""

    link: str
    load: float
    """The share of the time for which its busier direction is busy."""
    forward_bytes: float
    back_bytes: float

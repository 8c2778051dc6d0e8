"""Which collective the user is looking at."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CollectiveChoice:
    kind: str = "all_reduce"
    algorithm: str | None = None
    """None lets NCCL's rules pick."""
    size_bytes: int = 2**30
    among: tuple[str, ...] | None = None
    """The components and block instances whose GPUs take part; None for all GPUs."""

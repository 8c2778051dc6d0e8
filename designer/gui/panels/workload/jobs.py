"""What the panel runs in a worker process. Nothing here imports Qt."""

from collections.abc import Callable
from typing import Any

from designer.gui.work.process import fabric_of
from designer.model.design import Design


def study_workload(
    study: Callable[..., object], design: Design, name: str, *options: Any
) -> object:
    """Run a function of a fabric and a workload on one of a design's workloads."""
    return study(fabric_of(design), design.workloads[name], *options)

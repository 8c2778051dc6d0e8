"""How many GPUs work, and the memory and compute that they have."""

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from designer.fabric.fabric import Fabric
from designer.metrics.metric import Metric, Reading
from designer.model import quantities
from designer.model.base import KINDS
from designer.model.parts import Part
from designer.solver.analysis import Analysis

_TFLOPS_PER_PFLOPS = 1000


def _dense_pflops(part: Part) -> float:
    rates = part.tflops or {}
    return (rates.get("bf16") or rates.get("fp16") or np.nan) / _TFLOPS_PER_PFLOPS


def _add_up(fabric: Fabric, spec: str, value_of: Callable[[Part], float | None]) -> Reading:
    """Sum a spec over the working GPUs. If one does not state it, there is no total."""
    own = fabric.components
    is_gpu = (own.kind[own.example] == KINDS.index("gpu")) & own.carries[own.example]
    parts = own.part[own.example[is_gpu]]
    total = float(
        np.array(list(map(value_of, fabric.parts)), float)[parts] @ own.class_sizes[is_gpu]
    )
    estimated = any(fabric.parts[part].is_estimate(spec) for part in set(parts.tolist()))
    return Reading(total, estimated) if total > 0 else Reading(None)


def _total_specs(fabric: Fabric) -> dict[str, Reading]:
    return {
        "memory": _add_up(fabric, "memory_GB", lambda part: part.memory_GB),
        "compute": _add_up(fabric, "tflops", _dense_pflops),
    }


TOTALS = Analysis("gpu_totals", _total_specs, ("graph", "wiring", "specs"), order=11)

GPUS = Metric(
    "gpus",
    "GPUs",
    quantities.number,
    "counts",
    lambda counts: Reading(counts.gpu),
    higher_is_better=True,
    path="counts.gpu",
    is_headline=False,
    adds_up=True,
    bases=("whole", "megawatt", "dollar"),
    uncertainty="It is counted, and exact.",
    order=10,
)
MEMORY = Metric(
    "memory_GB",
    "Memory",
    quantities.measured_in("GB"),
    TOTALS.name,
    itemgetter("memory"),
    higher_is_better=True,
    is_headline=False,
    is_compared=False,
    is_swept=False,
    adds_up=True,
    bases=("gpu",),
    order=11,
)
COMPUTE = Metric(
    "compute_pflops",
    "Compute",
    quantities.measured_in("PFLOP/s"),
    TOTALS.name,
    itemgetter("compute"),
    higher_is_better=True,
    is_headline=False,
    is_compared=False,
    is_swept=False,
    adds_up=True,
    bases=("megawatt", "dollar"),
    contests=("megawatt", "dollar"),
    order=12,
)

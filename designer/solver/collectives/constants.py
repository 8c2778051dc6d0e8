"""Finds the constants of each GPU and link type, borrowing those that an entry does not state."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from designer.bundled import load_once, resource_root
from designer.model.catalog import Catalog
from designer.model.parts import LinkType, Part
from designer.model.pools import LanePool
from designer.model.tuning import LinkTuning, PartTuning

TuningT = TypeVar("TuningT", PartTuning, LinkTuning)
Figures = dict[str, float]

TUNING_FILE = ("catalog", "tuning.json")
CALIBRATION_FILE = ("calibration.json",)

GPU_CONSTANTS = (
    *("launch_us", "step_us", "ramp_us", "link_efficiency", "own_copy_loss", "ll_GBps"),
    *("tree_GBps", "nvls_us", "nvls_ramp_us", "nvls_efficiency", "nvls_tree_efficiency"),
)
NETWORK_CONSTANTS = ("efficiency", "step_us", "long_step_us", "older_host_factor", "message_us")
ROOT_COMPLEX_EFFICIENCY = 0.6

# Figures within a few percent are the same hardware, typed from another data sheet.
_SAME_FIGURES = 0.05**2


@load_once
def stored(*path: str) -> dict[str, Any]:
    """Return the content of one of our files of constants."""
    content: dict[str, Any] = json.loads(resource_root().joinpath(*path).read_bytes())
    return content


def library_constants() -> dict[str, float]:
    """Return the constants that belong to the library, and to no hardware."""
    return dict(stored(*CALIBRATION_FILE)["library"])


def gpu_tuning(part: Part, pools: Iterable[LanePool]) -> PartTuning:
    """Return a GPU's constants, complete."""
    own = part.tuning or PartTuning()
    if all(getattr(own, key) is not None for key in GPU_CONSTANTS):
        return own
    return _borrowed(own, _gpu_figures(part, pools), _known_gpus())


def link_tuning(link_type: LinkType) -> LinkTuning:
    """Return a link type's constants. A scale-up link may have none: its GPUs' then apply."""
    own = link_type.tuning or LinkTuning()
    needed = {"scale-up": (), "host": ("efficiency",)}.get(link_type.tier or "", NETWORK_CONSTANTS)
    if all(getattr(own, key) is not None for key in needed):
        return own
    known = [(other, tuning) for other, tuning in _known_links() if other.tier == link_type.tier]
    related = [(other, tuning) for other, tuning in known if other.family == link_type.family]
    choices = [(_link_figures(other), tuning) for other, tuning in related or known]
    return _borrowed(own, _link_figures(link_type), choices)


def slowest(tunings: Iterable[PartTuning | LinkTuning], keys: Iterable[str]) -> dict[str, float]:
    """Return the worst of each constant: among unlike parts, the slowest sets the pace."""
    listed = list(tunings)
    return {
        key: (max if key.endswith(("_us", "_loss", "_factor")) else min)(
            getattr(tuning, key) for tuning in listed
        )
        for key in keys
    }


def _borrowed(own: TuningT, figures: Figures, known: Iterable[tuple[Figures, TuningT]]) -> TuningT:
    scored = [(_difference(figures, other), tuning) for other, tuning in known]
    difference, nearest = min(scored, key=lambda pair: round(pair[0], 9))
    measured = bool(nearest.measured) and difference <= _SAME_FIGURES
    return nearest.model_copy(update={"measured": measured} | own.model_dump(exclude_none=True))


def _difference(figures: Mapping[str, float], other: Mapping[str, float]) -> float:
    return sum(math.log(value / other[key]) ** 2 for key, value in figures.items() if key in other)


def _gpu_figures(part: Part, pools: Iterable[LanePool]) -> Figures:
    """What tells generations apart. A GPU with no link of a tier counts as having 1 GB/s."""
    total, widest = {"scale-up": 1.0, "host": 1.0}, {"scale-up": 1.0, "host": 1.0}
    for pool in pools:
        link_type = pool.types[0]
        if (tier := link_type.tier) in total:
            rate = link_type.bandwidth_GBps or 0.0
            total[tier] += rate * pool.lanes / (link_type.lanes or 1)
            widest[tier] = max(widest[tier], rate)
    figures = {"scale-up": total["scale-up"], "link": widest["scale-up"]}
    host = widest["host"] if widest["host"] > 1 else None
    stated = {"host": host, "memory": part.memory_GBps, "bf16": (part.tflops or {}).get("bf16")}
    return figures | {key: value for key, value in stated.items() if value}


def _link_figures(link_type: LinkType) -> Figures:
    stated = {"rate": link_type.bandwidth_GBps, "software": link_type.software_latency_ns}
    # Sockets and coherent links behave nothing like PCIe of the same rate.
    figures = {"coherent": 1e6 if link_type.coherent else 1.0}
    figures |= {"lane": link_type.lane_Gbps} if link_type.lane_Gbps else {}
    return figures | {key: value for key, value in stated.items() if value}


@load_once
def _known_gpus() -> list[tuple[Figures, PartTuning]]:
    catalog = Catalog()
    parts = {part_id: catalog.part(part_id) for part_id in stored(*TUNING_FILE)["parts"]}
    return [
        (_gpu_figures(part, catalog.pools(part_id)), part.tuning)
        for part_id, part in parts.items()
        if part.kind == "gpu" and part.tuning and part.tuning.launch_us is not None
    ]


@load_once
def _known_links() -> list[tuple[LinkType, LinkTuning]]:
    link_types = map(Catalog().link_type, stored(*TUNING_FILE)["link_types"])
    return [(link_type, link_type.tuning) for link_type in link_types if link_type.tuning]

"""Finds the constants of each GPU and link type, borrowing those that an entry does not state."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from designer.bundled import load_once, resource_root
from designer.model.catalog import Catalog
from designer.model.parts import LinkType, Part
from designer.model.pools import LanePool
from designer.model.tuning import Constant, LinkTuning, PartTuning, TunedSection

TuningT = TypeVar("TuningT", PartTuning, LinkTuning)
Specs = dict[str, float]

TUNING_FILE = ("catalog", "tuning.json")
CALIBRATION_FILE = ("calibration.json",)

ROOT_COMPLEX_EFFICIENCY = 0.6

# Specs within a few percent are the same hardware, typed from another data sheet.
_SAME_SPECS = 0.05**2


@load_once
def load_resource(*path: str) -> dict[str, Any]:
    """Return the content of one of our files of constants."""
    content: dict[str, Any] = json.loads(resource_root().joinpath(*path).read_bytes())
    return content


@load_once
def shared_constants() -> Mapping[str, Constant]:
    """Return the constants of the time formula and of hardware, at their values before a fit."""
    constants = {}
    for name, keys in load_resource(*CALIBRATION_FILE)["constants"].items():
        model = PartTuning if keys.get("section") == "parts" else LinkTuning
        meaning = keys.get("meaning") or model.model_fields[keys["key"]].description
        constants[name] = Constant(**keys | {"meaning": meaning})
    return constants


@load_once
def tuning_keys(section: TunedSection) -> Mapping[str, str]:
    """Return, by a constant's name, its key in the `tuning` of a GPU or of a network link type."""
    declared = load_resource(*CALIBRATION_FILE)["constants"].items()
    return {name: keys["key"] for name, keys in declared if keys.get("section") == section}


def values_for(
    constants: Mapping[str, Constant], gpus: list[PartTuning], networks: list[LinkTuning]
) -> dict[str, float]:
    """Return each constant's value on some hardware, of which the slowest sets the pace."""
    fitted, values = load_resource(*CALIBRATION_FILE)["fitted"], {}
    for name, constant in constants.items():
        if constant.section is None:
            values[name] = fitted.get(name, constant.value)
        else:
            tunings = gpus if constant.section == "parts" else networks
            slowest = max if constant.higher_is_slower else min
            stated = [getattr(tuning, constant.key) for tuning in tunings]
            values[name] = slowest(stated or [constant.absent])
    return values


def gpu_tuning(part: Part, pools: Iterable[LanePool]) -> PartTuning:
    """Return a GPU's constants, complete."""
    own = part.tuning or PartTuning()
    if all(getattr(own, key) is not None for key in tuning_keys("parts").values()):
        return own
    return _borrow(own, _gpu_specs(part, pools), _known_gpus())


def link_tuning(link_type: LinkType) -> LinkTuning:
    """Return a link type's constants. A scale-up link may have none: its GPUs' then apply."""
    own = link_type.tuning or LinkTuning()
    on_network = tuning_keys("link_types").values()
    needed = {"scale-up": (), "host": ("efficiency",)}.get(link_type.tier or "", on_network)
    if all(getattr(own, key) is not None for key in needed):
        return own
    known = [(other, tuning) for other, tuning in _known_links() if other.tier == link_type.tier]
    related = [(other, tuning) for other, tuning in known if other.family == link_type.family]
    choices = [(_link_specs(other), tuning) for other, tuning in related or known]
    return _borrow(own, _link_specs(link_type), choices)


def _borrow(own: TuningT, specs: Specs, known: Iterable[tuple[Specs, TuningT]]) -> TuningT:
    scored = [(_difference(specs, other), tuning) for other, tuning in known]
    difference, nearest = min(scored, key=lambda pair: round(pair[0], 9))
    measured = bool(nearest.measured) and difference <= _SAME_SPECS
    return nearest.model_copy(update={"measured": measured} | own.model_dump(exclude_none=True))


def _difference(specs: Mapping[str, float], other: Mapping[str, float]) -> float:
    return sum(math.log(value / other[key]) ** 2 for key, value in specs.items() if key in other)


def _gpu_specs(part: Part, pools: Iterable[LanePool]) -> Specs:
    """What tells generations apart. A GPU with no link of a tier counts as having 1 GB/s."""
    total, widest = {"scale-up": 1.0, "host": 1.0}, {"scale-up": 1.0, "host": 1.0}
    for pool in pools:
        link_type = pool.types[0]
        if (tier := link_type.tier) in total:
            rate = link_type.bandwidth_GBps or 0.0
            total[tier] += rate * pool.lanes / (link_type.lanes or 1)
            widest[tier] = max(widest[tier], rate)
    specs = {"scale-up": total["scale-up"], "link": widest["scale-up"]}
    host = widest["host"] if widest["host"] > 1 else None
    stated = {"host": host, "memory": part.memory_GBps, "bf16": (part.tflops or {}).get("bf16")}
    return specs | {key: value for key, value in stated.items() if value}


def _link_specs(link_type: LinkType) -> Specs:
    stated = {"rate": link_type.bandwidth_GBps, "software": link_type.software_latency_ns}
    # Sockets and coherent links behave nothing like PCIe of the same rate.
    specs = {"coherent": 1e6 if link_type.coherent else 1.0}
    specs |= {"lane": link_type.lane_Gbps} if link_type.lane_Gbps else {}
    return specs | {key: value for key, value in stated.items() if value}


@load_once
def _known_gpus() -> list[tuple[Specs, PartTuning]]:
    catalog = Catalog()
    parts = {part_id: catalog.part(part_id) for part_id in load_resource(*TUNING_FILE)["parts"]}
    return [
        (_gpu_specs(part, catalog.pools(part_id)), part.tuning)
        for part_id, part in parts.items()
        if part.kind == "gpu" and part.tuning and part.tuning.launch_us is not None
    ]


@load_once
def _known_links() -> list[tuple[LinkType, LinkTuning]]:
    link_types = map(Catalog().link_type, load_resource(*TUNING_FILE)["link_types"])
    return [(link_type, link_type.tuning) for link_type in link_types if link_type.tuning]

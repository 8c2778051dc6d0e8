"""Solves all figures, quick ones first, and reuses those that an edit cannot have changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from designer.fabric.arrays import digest
from designer.fabric.fabric import Fabric
from designer.model.design import Design
from designer.model.parts import Medium, Part
from designer.model.progress import report_progress
from designer.solver.bisection import solve_bisection
from designer.solver.collectives import default_collectives
from designer.solver.cost import solve_cost
from designer.solver.counts import count
from designer.solver.latency import solve_latency
from designer.solver.limits import check_meshes
from designer.solver.power import solve_power
from designer.solver.solution import LargestGroup, Solution
from designer.solver.thermal import solve_thermal

FigureT = TypeVar("FigureT")
# Told each figure's name, as in Solution, and its value as soon as that is known.
FigureListener = Callable[[str, Any], None]

_PRICED_BLOCK_KEYS = {"layout", "description", "budgets", "price_usd"}
_KEYS_THAT_NO_PHYSICS_READS = _PRICED_BLOCK_KEYS | {
    *("name", "template", "economics", "workloads", "severities", "waivers", "assumptions"),
    *("parts", "link_types", "media", "catalog"),  # These count as resolved, without prices.
}


class FigureSolver:
    """Remembers each figure of the last solve under a key made from all that it depends on."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[bytes, Any]] = {}
        self.recomputed: list[str] = []
        """The figures that the last solve could not reuse."""

    def solve(self, fabric: Fabric, listener: FigureListener | None = None) -> Solution:
        """Return all figures, without findings."""
        check_meshes(fabric.design)
        self.recomputed = []

        def figure(name: str, key: bytes, compute: Callable[[], FigureT]) -> FigureT:
            if self._last.get(name, (None,))[0] != key:
                report_progress(name.replace("_", " "))
                self._last[name] = key, compute()
                self.recomputed.append(name)
            value: FigureT = self._last[name][1]
            if listener is not None:
                listener(name, value)
            return value

        entries = _unpriced_entries(fabric)
        hardware, prices = _hardware_key(fabric, entries), _price_key(fabric)
        counts = figure("counts", hardware, lambda: count(fabric))
        power = figure("power", hardware, lambda: solve_power(fabric))
        thermal = figure("thermal", hardware, lambda: solve_thermal(fabric, power))
        cost = figure("cost", hardware + prices, lambda: solve_cost(fabric, power))
        latency = figure("latency", _latency_key(fabric, entries), lambda: solve_latency(fabric))
        bisection = figure("bisection", _bisection_key(fabric), lambda: solve_bisection(fabric))
        collectives = figure("collectives", hardware, lambda: default_collectives(fabric))
        largest = figure("largest_group", hardware, lambda: _largest_group(fabric))
        name = fabric.design.name
        return Solution(
            name, counts, bisection, latency, power, thermal, cost, collectives, largest
        )


def largest_group_alone(fabric: Fabric) -> Fabric:
    """Return the fabric with only its largest connected group of GPUs carrying traffic."""
    group, links = fabric.tiers.group, fabric.links
    kept = group == np.bincount(group[fabric.gpus]).argmax()
    carries = links.carries & kept[links.a] & kept[links.b]
    return replace(
        fabric,
        components=replace(fabric.components, carries=fabric.components.carries & kept),
        links=replace(links, carries=carries, capacity_GBps=links.capacity_GBps * carries),
    )


def _largest_group(fabric: Fabric) -> LargestGroup | None:
    if fabric.tiers.groups < 2:
        return None
    alone = largest_group_alone(fabric)
    lost = np.setdiff1d(fabric.gpus, alone.gpus)
    return LargestGroup(
        gpus=len(alone.gpus),
        gpus_lost=len(lost),
        lost=fabric.component_ids(lost),
        bisection=solve_bisection(alone),
        latency=solve_latency(alone),
        collectives=default_collectives(alone),
    )


def _unpriced_entries(fabric: Fabric) -> str:
    entries = (*fabric.parts, *fabric.link_types, *fabric.runs.media)
    texts = (entry.model_dump_json(exclude={"price_usd", "estimates"}) for entry in entries)
    marks = [[key for key in entry.estimates or () if key != "price_usd"] for entry in entries]
    return "".join(texts) + repr((marks, fabric.part_ids, fabric.runs.medium_ids))


def _hardware_key(fabric: Fabric, entries: str) -> bytes:
    left_out: dict[str, Any] = dict.fromkeys(_KEYS_THAT_NO_PHYSICS_READS, True)
    left_out["blocks"] = {"__all__": _PRICED_BLOCK_KEYS}
    design = fabric.design.model_dump_json(exclude=left_out, exclude_defaults=True)
    return digest(design, entries, fabric.runs.medium)


def _price_key(fabric: Fabric) -> bytes:
    design: Design = fabric.design
    priced: list[Part | Medium] = [*fabric.parts, *fabric.runs.media]
    entries = [(entry.price_usd, entry.estimates) for entry in priced]
    quotes = [block.price_usd for block in fabric.blocks]
    return digest(repr((entries, quotes)), design.economics.model_dump_json())


def _bisection_key(fabric: Fabric) -> bytes:
    is_estimate = np.array([t.is_estimate("bandwidth_GBps") for t in fabric.link_types], bool)
    guesses = [(part.name, part.estimates) if part.stand_in else None for part in fabric.parts]
    flagged = (fabric.components.part, repr(guesses)) if any(guesses) else ()
    effort = repr(fabric.design.effort)
    return digest(fabric.graph_key, is_estimate[fabric.links.runs_as], effort, *flagged)


def _latency_key(fabric: Fabric, entries: str) -> bytes:
    delays = (fabric.link_latency_ns, fabric.through_ns, fabric.endpoint_ns)
    sources = (fabric.components.part, fabric.runs.medium, fabric.runs.length_is_default)
    return digest(fabric.graph_key, entries, *sources, *delays)

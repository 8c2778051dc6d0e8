"""What any kind of sweep gives, and how it reads as a CSV file and JSON."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from designer.formats.tables import csv_text
from designer.model import units
from designer.model.design import Design
from designer.model.results import to_json_data
from designer.model.units import collective_title
from designer.studies.search import pareto_front
from designer.studies.sweep.axes import Value, Variant
from designer.studies.sweep.points import Study, SweepPoint
from designer.studies.sweep.variants import design_of

COSTS = {"capex_usd": "cost", "wall_w": "power"}


@dataclass(frozen=True)
class Outcome:
    study: Study
    points: Sequence[SweepPoint]
    conclusions: Sequence[str] = ()
    """What was found, a sentence an item."""
    limit: dict[str, Any] | None = None
    """For a search for a limit: `key`, `last_good`, `first_broken` and `broken`."""
    resumed: int = 0
    """How many points had been solved before an interrupt."""

    @cached_property
    def fronts(self) -> dict[str, list[int]]:
        """The Pareto front of time against cost, and against power."""
        return {key: self._front(key) for key in COSTS}

    @property
    def time(self) -> str:
        """What was timed."""
        study = self.study
        if study.workload is None:
            return f"{collective_title(study.collective)}, {units.size_text(study.size_bytes)}"
        return (
            "Time per token"
            if study.design.workloads[study.workload].kind == "inference"
            else "Step time"
        )

    def _front(self, cost: str) -> list[int]:
        """Return the passing points that no other beats on both `cost` and time, cheapest first.

        Points with the same GPUs share their errors. Others must be quicker beyond both ranges.
        """
        scores = {
            index: (spent, time_s)
            for index, point in enumerate(self.points)
            if point.status == "passed"
            and (spent := point.figures.get(cost)) is not None
            and (time_s := point.figures.get("time_s")) is not None
        }
        alike = defaultdict[tuple[str, ...], list[int]](list)
        for index in scores:
            alike[tuple(self.points[index].gpu_parts)].append(index)
        best = []
        for own in alike.values():
            front = pareto_front(*np.array([scores[index] for index in own], float).T).tolist()
            best += [index for at in front for index in own if scores[index] == scores[own[at]]]
        ends = {index: self.points[index].time_range_s or [scores[index][1]] for index in best}

        def is_beaten(index: int) -> bool:
            cheaper = (other for other in best if scores[other][0] <= scores[index][0])
            return any(max(ends[other]) < min(ends[index]) for other in cheaper)

        return sorted(filterfalse(is_beaten, best), key=scores.__getitem__)

    def fronts_of(self, index: int) -> list[str]:
        return [name for key, name in COSTS.items() if index in self.fronts[key]]

    def design_at(self, index: int) -> Design:
        """Return the design of a point."""
        return design_of(self.study.design, self.points[index].variant)

    def front_files(self, folder: Path) -> dict[Path, int]:
        """Name a file for each point on a Pareto front."""
        indices = sorted({index for front in self.fronts.values() for index in front})
        return {folder / f"point-{index + 1}.json": index for index in indices}

    def records(self) -> list[dict[str, object]]:
        """Return a flat row for each point, with all of its metrics."""
        keys = dict.fromkeys(key for point in self.points for key in point.variant)
        metrics = dict.fromkeys(key for point in self.points for key in point.figures)
        return [
            {
                # A template's `gpus` parameter would otherwise share its heading with the metric.
                **{f"set_{k}" if k in metrics else k: point.variant.get(k) for k in keys},
                "status": point.status,
                **{key: point.figures.get(key) for key in metrics},
                "pareto": " ".join(point.pareto),
                "estimated": " ".join(point.estimated),
                "broken": " ".join(point.broken),
                "message": point.message,
            }
            for point in self.points
        ]

    def csv(self) -> str:
        records = self.records()
        return csv_text(list(records[0]), [list(record.values()) for record in records])

    def to_dict(self) -> dict[str, Any]:
        keys = ("time", "conclusions", "limit", "points")
        return {key: to_json_data(getattr(self, key)) for key in keys}


def variant_text(variant: Variant) -> str:
    """Write a variant as `--set` takes it."""
    return " ".join(f"{key}={value_text(value)}" for key, value in variant.items()) or "as it is"


def point_text(point: SweepPoint) -> str:
    """Name a point, and say why it does not pass."""
    return f"{variant_text(point.variant)}: {point.message or 'passes the check.'}"


def value_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)

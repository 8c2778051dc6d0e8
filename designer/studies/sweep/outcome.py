"""What any kind of sweep gives, and how it reads as a table, a CSV file and JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from designer.formats.tables import csv_text
from designer.model import units
from designer.model.results import to_json_data
from designer.studies.headline import collective_title
from designer.studies.sweep.axes import Variant
from designer.studies.sweep.points import Point, Study, pareto_front
from designer.studies.workload_tables import Table, seconds_text

COSTS = {"capex_usd": "cost", "wall_w": "power"}

_SHOWN: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "gpus": ("GPUs", units.number_text),
    "bisection_GBps": ("Bisection", units.bandwidth_text),
    "wall_w": ("Wall power", units.power_text),
    "capex_usd": ("Capital cost", units.money_text),
    "time_s": ("Time", seconds_text),
    "tokens_per_s": ("Tokens/s", units.number_text),
    "gain_percent": ("Gain, %", units.number_text),
    "added_usd": ("Added cost", units.money_text),
    "gain_percent_per_million_usd": ("% per $1M", units.number_text),
}


@dataclass(frozen=True)
class Outcome:
    study: Study
    points: Sequence[Point]
    conclusions: Sequence[str] = ()
    """What was found, a sentence an item."""
    limit: dict[str, Any] | None = None
    """For a search for a limit: `key`, `last_good`, `first_broken` and `broken`."""
    resumed: int = 0
    """How many points had been solved before an interrupt."""

    @cached_property
    def fronts(self) -> dict[str, list[int]]:
        """The Pareto front of time against cost, and against power."""
        return {key: pareto_front(self.points, key) for key in COSTS}

    @property
    def time_title(self) -> str:
        study = self.study
        if study.workload is None:
            return f"{collective_title(study.collective)}, {units.size_text(study.size_bytes)}"
        return (
            "Time per token"
            if study.design.workloads[study.workload].kind == "inference"
            else "Step time"
        )

    def _fronts_of(self, index: int) -> list[str]:
        return [name for key, name in COSTS.items() if index in self.fronts[key]]

    def table(self) -> Table:
        """Return the chief figures of every point."""
        shown = [key for key in _SHOWN if any(p.figures.get(key) is not None for p in self.points)]
        titles = [
            (self.time_title if key == "time_s" else _SHOWN[key][0])
            + " (est.)" * any(key in point.estimated for point in self.points)
            for key in shown
        ]
        rows = [
            (
                variant_text(point.variant),
                *(_SHOWN[key][1](point.figures.get(key)) for key in shown),
                ", ".join(self._fronts_of(index)),
                f"{point.status}: {point.message}" if point.message else point.status,
            )
            for index, point in enumerate(self.points)
        ]
        return Table("", ("Design", *titles, "Pareto", "Check"), rows, range(1, len(shown) + 1))

    def csv(self) -> str:
        """Return every point with all of its figures."""
        keys = list(dict.fromkeys(key for point in self.points for key in point.variant))
        figures = list(dict.fromkeys(key for point in self.points for key in point.figures))
        rows = [
            [
                *map(point.variant.get, keys),
                point.status,
                *map(point.figures.get, figures),
                *(
                    " ".join(words)
                    for words in (self._fronts_of(index), point.estimated, point.broken)
                ),
                point.message,
            ]
            for index, point in enumerate(self.points)
        ]
        # A template's `gpus` parameter would otherwise share its heading with the figure.
        settings = [f"set_{key}" if key in figures else key for key in keys]
        return csv_text(
            [*settings, "status", *figures, "pareto", "estimated", "broken", "message"], rows
        )

    def to_dict(self) -> dict[str, Any]:
        points = [
            to_json_data(p) | {"pareto": self._fronts_of(i)} for i, p in enumerate(self.points)
        ]
        return {
            "time": self.time_title,
            "conclusions": self.conclusions,
            "limit": self.limit,
            "points": points,
        }


def variant_text(variant: Variant) -> str:
    """Write a variant as `--set` takes it."""
    values = (str(v).lower() if isinstance(v, bool) else v for v in variant.values())
    return (
        " ".join(f"{key}={value}" for key, value in zip(variant, values, strict=True)) or "as it is"
    )

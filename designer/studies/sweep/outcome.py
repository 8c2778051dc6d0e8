"""What any kind of sweep gives, and how it reads as a table, a CSV file and JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from designer.formats.tables import csv_text
from designer.model import units
from designer.model.results import to_json_data
from designer.model.text_table import TextTable
from designer.model.units import collective_title
from designer.studies.sweep.axes import Value, Variant
from designer.studies.sweep.points import Study, SweepPoint, pareto_front

COSTS = {"capex_usd": "cost", "wall_w": "power"}

_SHOWN: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "gpus": ("GPUs", units.number_text),
    "bisection_GBps": ("Bisection", units.bandwidth_text),
    "wall_w": ("Wall power", units.power_text),
    "capex_usd": ("Capital cost", units.money_text),
    "time_s": ("Time", units.seconds_text),
    "tokens_per_s": ("Tokens/s", units.number_text),
    "gain_percent": ("Gain", lambda gain: units.number_text(gain) + "%" * (gain is not None)),
    "added_usd": ("Added cost", units.money_text),
    "gain_percent_per_million_usd": ("% per $1M", units.number_text),
}
# Where room is short, these give way in this order.
_SPARE = ("bisection_GBps", "tokens_per_s", "gpus", "wall_w", "pareto")
_SPARE_IN_UPGRADES = ("gpus", "bisection_GBps", "pareto", "tokens_per_s", "wall_w", "capex_usd")
_MAX_REASONS = 5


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

    def table(self) -> TextTable:
        """Return the chief figures of every point."""
        columns = self._variant_columns()
        first_figure = len(columns)
        for key, (title, text) in _SHOWN.items():
            values = [point.figures.get(key) for point in self.points]
            if any(value is not None for value in values):
                mark = " (est.)" * any(key in point.estimated for point in self.points)
                heading = self.time_title if key == "time_s" else title
                columns[key] = (heading + mark, *map(text, values))
        fronts = map(self._fronts_of, range(len(self.points)))
        numeric = range(first_figure, len(columns))
        columns["pareto"] = ("Pareto", *map(", ".join, fronts))
        columns["check"] = ("Check", *(", ".join(p.broken) or p.status for p in self.points))
        headings, *rows = zip(*columns.values(), strict=True)
        spare = (*_SPARE_IN_UPGRADES, "time_s") if "gain_percent" in columns else _SPARE
        places = [list(columns).index(key) for key in spare if key in columns]
        return TextTable("", headings, rows, numeric, places)

    def _variant_columns(self) -> dict[str, tuple[str, ...]]:
        """A column for each key where all points set the same ones; else one of KEY=VALUE."""
        variants = [point.variant for point in self.points]
        if len({tuple(variant) for variant in variants}) != 1 or not variants[0]:
            return {"set": ("Design", *map(variant_text, variants))}
        return {
            f"set {key}": (key, *(_value_text(v[key]) for v in variants)) for key in variants[0]
        }

    def reasons(self) -> list[str]:
        """Say why the first point with each fault did not pass, unless a limit says it."""
        first: dict[object, SweepPoint] = {}
        for point in self.points:
            if point.message and self.limit is None:
                first.setdefault(next(iter(point.broken), point.message), point)
        return [point_text(point) for point in first.values()][:_MAX_REASONS]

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
    return " ".join(f"{key}={_value_text(value)}" for key, value in variant.items()) or "as it is"


def point_text(point: SweepPoint) -> str:
    """Name a point, and say why it does not pass."""
    return f"{variant_text(point.variant)}: {point.message or 'passes the check.'}"


def _value_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)

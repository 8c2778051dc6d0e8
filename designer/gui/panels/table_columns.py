"""The columns of the component and link tables. Only rows in sight are ever turned into text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.graph.arrays import Ints
from designer.gui.document import Document
from designer.model.base import KINDS, ROLES, TIERS
from designer.model.quantities import mark_estimate, quantity_of, round_to_error
from designer.model.units import number_text


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    values: NDArray[Any]
    """One for each row: a number, or an index of `labels`. Rows sort by it."""
    labels: Sequence[str] | None = None
    name: Callable[[int], str] | None = None
    """Turns a value into an id."""
    key: str | None = None
    """The key that editing a cell sets."""
    error: float = 0
    """Of an estimate, which is shown to the precision that it has."""

    @property
    def is_number(self) -> bool:
        return self.labels is None and self.name is None

    def text(self, row: int) -> str:
        value = self.values[row]
        if self.name is not None:
            return self.name(int(value))
        if self.labels is not None:
            return self.labels[int(value)]
        return number_text(
            round_to_error(float(value), self.error) if np.isfinite(value) else None, 4
        )

    def sort_keys(self) -> NDArray[Any]:
        if self.labels is None:
            return self.values
        return np.argsort(np.argsort(self.labels))[self.values.astype(np.intp)]


def _metric_column(document: Document, name: str, array: str, title: str, size: int) -> Column:
    result = document.results.fresh(name)
    if result is None:
        return Column(title, np.full(size, np.nan))
    error = quantity_of(array).error if result.estimated else 0
    return Column(mark_estimate(title, result.estimated), getattr(result, array), error=error)


def component_columns(document: Document) -> list[Column]:
    fabric, components = document.fabric, document.fabric.components
    return [
        Column("Component", np.arange(fabric.size), name=fabric.component_id),
        Column("Part", components.part, fabric.part_ids, key="part"),
        Column("Kind", components.kind, KINDS),
        Column("Role", components.role, ROLES, key="role"),
        Column("Failed", components.failed, ("no", "yes"), key="fail"),
        _metric_column(document, "power", "component_w", "W", fabric.size),
        _metric_column(document, "thermal", "component_c", "°C", fabric.size),
        _metric_column(document, "cost", "component_usd", "$", fabric.size),
    ]


def link_columns(document: Document) -> list[Column]:
    fabric, links, runs = document.fabric, document.fabric.links, document.fabric.runs
    return [
        Column("From", links.a, name=fabric.component_id),
        Column("To", links.b, name=fabric.component_id),
        Column("Type", links.type, fabric.link_type_ids, key="type"),
        Column("Count", links.count, key="count"),
        Column("Medium", runs.medium, (*runs.medium_ids, ""), key="medium"),
        Column("Length, m", runs.length_m, key="length_m"),
        Column("Failed", links.failed, ("no", "yes"), key="fail"),
        Column("Tier", links.tier, TIERS),
        Column("GB/s", links.bandwidth_GBps * links.count),
        _metric_column(document, "power", "link_lane_w", "Lane W", len(links.a)),
        _metric_column(document, "cost", "link_usd", "$", len(links.a)),
    ]


def matching_rows(document: Document, columns: Sequence[Column], query: str) -> Ints:
    """Return the rows in which each word is a path, a range, or part of a name or a label."""
    fabric = document.fabric
    kept = np.ones(len(columns[0].values), bool)
    for word in query.split():
        folded = word.casefold()
        specs = [folded in spec.id.casefold() for spec in fabric.netlist.specs.components]
        named = np.array(specs, bool)[fabric.components.spec]
        named[fabric.find_components(word)] = True
        found = np.zeros_like(kept)
        for column in columns:
            if column.name is not None:
                found |= named[column.values]
            elif column.labels is not None:
                hits = np.array([folded in text.casefold() for text in column.labels], bool)
                found |= hits[column.values.astype(np.intp)]
        kept &= found
    return np.flatnonzero(kept)

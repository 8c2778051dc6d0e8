"""The columns of the component and link tables. Only rows in sight are ever turned into text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.fabric.arrays import Ints
from designer.gui.document import Document
from designer.model.base import KINDS, ROLES, TIERS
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

    @property
    def is_number(self) -> bool:
        return self.labels is None and self.name is None

    def text(self, row: int) -> str:
        value = self.values[row]
        if self.name is not None:
            return self.name(int(value))
        return number_text(float(value), 4) if self.labels is None else self.labels[int(value)]

    def sort_keys(self) -> NDArray[Any]:
        if self.labels is None:
            return self.values
        return np.argsort(np.argsort(self.labels))[self.values.astype(np.intp)]


def _figure(document: Document, name: str, array: str, title: str, size: int) -> Column:
    figure = document.results.fresh(name)
    if figure is None:
        return Column(title, np.full(size, np.nan))
    return Column(f"{title}, est." if figure.estimated else title, getattr(figure, array))


def component_columns(document: Document) -> list[Column]:
    fabric, components = document.fabric, document.fabric.components
    return [
        Column("Component", np.arange(fabric.size), name=fabric.component_id),
        Column("Part", components.part, fabric.part_ids, key="part"),
        Column("Kind", components.kind, KINDS),
        Column("Role", components.role, ROLES, key="role"),
        Column("Failed", components.failed, ("no", "yes"), key="fail"),
        _figure(document, "power", "component_w", "W", fabric.size),
        _figure(document, "thermal", "component_c", "°C", fabric.size),
        _figure(document, "cost", "component_usd", "$", fabric.size),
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
        _figure(document, "power", "link_lane_w", "Lane W", len(links.a)),
        _figure(document, "cost", "link_usd", "$", len(links.a)),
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

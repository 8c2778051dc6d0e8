"""Tables of links and edges, kept by class: a column is spread over the rows when first read."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from designer.graph.arrays import Bools, Floats, Ints, first_rows, joint_labels

ColumnT = TypeVar("ColumnT")


@dataclass(frozen=True, eq=False)
class LinkClasses:
    """A row for each class of bundles, by tier. Rates are those that each cable runs at."""

    count: Ints
    type: Ints
    """Index of `Fabric.link_types`, as drawn."""
    runs_as: Ints
    """Index of `Fabric.link_types`: the type whose lane rate it runs at."""
    tier: Ints
    """Index of `TIERS`."""
    lanes: Ints
    bandwidth_GBps: Floats
    failed: Bools
    """Itself or either end has failed."""
    carries: Bools
    """Carries GPU traffic: it works, is no self-link, and both of its ends carry."""
    pool_a: Ints
    """Index of the pools of the part at `a`; NONE where no pool has the link's family."""
    pool_b: Ints
    spec: Ints

    @cached_property
    def capacity_GBps(self) -> Floats:
        """The whole bundle, one direction; 0 unless it carries."""
        return self.bandwidth_GBps * self.count * self.carries

    @property
    def columns(self) -> list[NDArray[Any]]:
        return [getattr(self, column.name) for column in fields(self)]

    def take(self, classes: Ints | slice) -> "LinkClasses":
        return LinkClasses(*(column[classes] for column in self.columns))


class _Derived(Generic[ColumnT]):
    """An array that is made when first read: by default, a column of `classes` for each row."""

    def __init__(self, derive: "Callable[[Bundles], ColumnT] | None" = None) -> None:
        self._derive = derive

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, table: "Bundles", owner: type) -> ColumnT:
        if self._name not in table.derived:
            table.derived[self._name] = (self._derive or self._spread)(table)
        column: ColumnT = table.derived[self._name]
        return column

    def _spread(self, table: "Bundles") -> Any:
        return getattr(table.classes, self._name).take(table.like)


@dataclass(frozen=True, eq=False)
class Bundles:
    """Parallel connections between two components.

    Rows of one class have the same declaration and values, and ends of the same classes.
    """

    a: Ints
    b: Ints
    like: Ints
    """Each row's class: a row of `classes`."""
    classes: LinkClasses

    count = _Derived[Ints]()
    type = _Derived[Ints]()
    runs_as = _Derived[Ints]()
    tier = _Derived[Ints]()
    lanes = _Derived[Ints]()
    bandwidth_GBps = _Derived[Floats]()
    failed = _Derived[Bools]()
    carries = _Derived[Bools]()
    capacity_GBps = _Derived[Floats]()
    pool_a = _Derived[Ints]()
    pool_b = _Derived[Ints]()
    spec = _Derived[Ints]()

    class_sizes = _Derived[Ints](
        lambda own: np.bincount(own.like, minlength=len(own.classes.count))
    )
    """The rows in each class."""
    example = _Derived[Ints](lambda own: first_rows(own.like, len(own.classes.count)))
    """The first row of each class."""

    @cached_property
    def derived(self) -> dict[str, Any]:
        """The arrays that have been made. Two tables of the same rows can share it."""
        return {}

    @cached_property
    def examples(self) -> "Bundles":
        """The first row of each class, as a table."""
        return self.take(self.example)

    @property
    def columns(self) -> list[NDArray[Any]]:
        """All that the table holds."""
        return [self.a, self.b, self.like, *self.classes.columns]

    def take(self, rows: Ints | Bools) -> "Bundles":
        """Return some rows, with the classes numbered as here: so some may have no row."""
        return Bundles(self.a[rows], self.b[rows], self.like[rows], self.classes)

    def with_values(self, *labels: Ints | Bools, **columns: NDArray[Any]) -> Self:
        """Return the table with other counts, tiers or flags. Classes also split by `labels`."""
        like = joint_labels(columns.get("tier", self.tier), self.like, *labels, *columns.values())
        first = first_rows(like)
        classes = self.classes.take(self.like[first])
        changed = {name: column[first] for name, column in columns.items()}
        return replace(self, like=like, classes=replace(classes, **changed))


@dataclass(frozen=True, eq=False)
class Links(Bundles):
    """The cable list: a row for each bundle that is bought, powered, placed and can fail."""

    owner: Ints
    """The block instance in which it is written."""
    row: Ints
    """Its row in the netlist."""

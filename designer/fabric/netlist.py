"""One block, expanded to tables that still hold what patches removed.

Keeping removed rows is what keeps the link ids and port numbers of the rest from moving.
"""

from copy import copy
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from designer.graph.arrays import Floats, Ints
from designer.model.block_index import BlockIndex
from designer.model.design import Scope, scope_path
from designer.model.edits import KeyPath
from designer.model.finding import Finding
from designer.model.wiring import Cabling, Component

WORKING, SPARE, FAILED, REMOVED = range(4)
NONE = -1


@dataclass(frozen=True)
class Origin:
    """Where in the design file a component or link is written."""

    scope: Scope
    keys: KeyPath
    """Within the scope, such as `("links", 3)`, `("wiring", 0)` or `("patches", 1, ...)`."""

    @property
    def path(self) -> KeyPath:
        return (*scope_path(self.scope), *self.keys)


@dataclass
class Specs:
    """The declarations that table rows point at, shared by all blocks. A patch adds a variant."""

    components: list[Component] = field(default_factory=list)
    component_origins: list[Origin] = field(default_factory=list)
    links: list[Cabling] = field(default_factory=list)
    link_origins: list[Origin] = field(default_factory=list)
    links_by_id: dict[str, list[int]] = field(default_factory=dict)
    cable_sets: list[tuple[int, ...]] = field(default_factory=list)
    scopes: list[Scope] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)

    def copy(self) -> "Specs":
        """Return specs that can be added to without changing these."""
        return Specs(**{name: copy(values) for name, values in vars(self).items()})

    def add_component(self, component: Component, origin: Origin) -> int:
        self.components.append(component)
        self.component_origins.append(origin)
        return len(self.components) - 1

    def add_link(self, cabling: Cabling, origin: Origin) -> int:
        if link_id := cabling.__dict__.get("id"):
            self.links_by_id[link_id] = [*self.links_by_id.get(link_id, ()), len(self.links)]
        self.links.append(cabling)
        self.link_origins.append(origin)
        return len(self.links) - 1

    def add_cables(self, numbers: tuple[int, ...]) -> int:
        self.cable_sets.append(numbers)
        return len(self.cable_sets) - 1


@dataclass
class _Table:
    @classmethod
    def stack(cls, tables: list[Self]) -> Self:
        """Stack one or more tables."""
        return cls(*map(np.concatenate, zip(*(table.columns() for table in tables), strict=True)))

    def columns(self) -> list[NDArray[Any]]:
        return [getattr(self, column.name) for column in fields(self)]

    def with_own(self, *names: str) -> Self:
        """Return the table with copies of some columns, which can then be written to."""
        return replace(self, **{name: getattr(self, name).copy() for name in names})

    def tile(self, times: int) -> Self:
        """Return `times` copies of the rows."""
        return type(self)(*(np.tile(column, times) for column in self.columns()))


@dataclass
class SlotRows(_Table):
    """One row for each part, by slot."""

    spec: Ints
    instance: Ints
    state: Ints
    order: Floats
    """Sorts into expansion order: the slot, but a patch's addition ends its instance."""


@dataclass
class InstanceRows(_Table):
    """One row for each block instance. Those inside an instance directly follow it."""

    parent: Ints
    scope: Ints
    spec: Ints
    state: Ints


@dataclass
class LinkRows(_Table):
    """One row for each bundle, and for each cable that a patch split from its bundle."""

    a: Ints
    b: Ints
    count: Ints
    spec: Ints
    declared: Ints
    """The spec before any patch; it names the link."""
    declared_count: Ints
    """The count before any patch; 0 marks a split cable."""
    owner: Ints
    """The instance in which it is written."""
    state: Ints
    cables: Ints
    """Which cables remain, as an index of `Specs.cable_sets`; NONE for all."""

    @classmethod
    def new(cls, a: Ints, b: Ints, count: Ints, spec: Ints | int, owner: int = 0) -> "LinkRows":
        """Return rows for freshly declared bundles."""
        table = np.empty((9, len(a)), np.int32)
        for row, values in enumerate((a, b, count, spec, spec, count, owner, WORKING, NONE)):
            table[row] = values
        return cls(*table)


@dataclass
class Netlist:
    """The tables of one block and everything inside it."""

    shape: BlockIndex
    specs: Specs
    slots: SlotRows
    instances: InstanceRows
    links: LinkRows
    unpatched_links: LinkRows | None = None
    """The first rows as they were before the block's own patches, if it has any."""
    split_from: dict[int, int] = field(default_factory=dict)
    """The bundle of each row that those patches split from one."""
    known_ids: dict[int, str] = field(default_factory=dict)
    """Some ids of unpatched rows. No patch moves them, so patched copies share this."""

    def cable_numbers(self, row: int) -> tuple[int, ...]:
        """Return the numbers, within their bundle, of the cables that a row holds."""
        cables = int(self.links.cables[row])
        return (
            tuple(range(self.links.count[row])) if cables == NONE else self.specs.cable_sets[cables]
        )

"""What every writer gives, and the facts about a fabric that several of them need."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import SCALE_OUT
from designer.formats.tables import csv_text
from designer.graph.arrays import Bools, Floats
from designer.model.errors import InputError
from designer.model.units import counted


@dataclass(frozen=True)
class DataTable:
    """A sheet of a workbook, or a CSV file."""

    name: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]

    def to_csv(self) -> str:
        return csv_text(self.headings, self.rows)


class LongText:
    """A text that is too long to hold. It is made whenever it is read, some lines at a time."""

    def __init__(self, make: Callable[[], Iterator[str]]) -> None:
        self._make = make
        self._lines: int | None = None

    def __iter__(self) -> Iterator[str]:
        lines = 0
        for piece in self._make():
            lines += piece.count("\n")
            yield piece
        self._lines = lines

    @property
    def lines(self) -> int:
        return sum(piece.count("\n") for piece in self) if self._lines is None else self._lines


@dataclass(frozen=True)
class Exported:
    """A file's text, and what the format could not express, a sentence an item."""

    text: str
    losses: tuple[str, ...]
    tables: tuple[DataTable, ...] = ()
    """The sheets that an .xlsx output gets in place of the text."""
    is_folder: bool = False
    """The tables are files of their own."""
    text_lacks: str = ""
    """What is lost where the text is written in place of the tables."""
    more: LongText | None = None
    """What follows `text` in a long file."""

    @property
    def lines(self) -> int:
        return len(self.text.splitlines()) + (self.more.lines if self.more else 0)

    def pieces(self) -> Iterator[str]:
        yield self.text
        yield from self.more or ()

    def whole(self) -> "Exported":
        """Return the export with all of the file in `text`."""
        return replace(self, text="".join(self.pieces()), more=None)


@dataclass(frozen=True)
class Writer:
    """An export format."""

    name: str
    """As `export --to` takes it."""
    title: str
    suffix: str
    """Empty for a folder."""
    write: Callable[[Fabric], Exported]


def require_gpus(fabric: Fabric, least: int, target: str) -> None:
    if len(fabric.gpus) < least:
        cause = f"{target} needs at least {counted(least, 'working GPU')}."
        raise InputError(cause, "Add GPUs, or export to graphml or dot.")


def require_field_cables(count: int) -> None:
    if not count:
        cause = "no cable of this design is pulled on site."
        raise InputError(cause, "Export a design of several boxes, such as a cluster.")


def capacity_at(fabric: Fabric, tier: int) -> Floats:
    """Return each component's one-way capacity in GB/s over the working links of a tier."""
    graph = fabric.graph
    GBps = graph.capacity_GBps * (graph.tier == tier)
    return np.bincount(np.r_[graph.a, graph.b], np.tile(GBps, 2), fabric.size).astype(float)


def network_edge(fabric: Fabric) -> Bools:
    """Mark the NICs and GPUs that have a working link into the compute network."""
    is_end = fabric.is_kind("nic") | fabric.is_kind("gpu")
    marked: Bools = is_end & (capacity_at(fabric, SCALE_OUT) > 0) & (fabric.tiers.island >= 0)
    return marked


def working_links(fabric: Fabric, tier: int) -> Iterator[tuple[int, int, int]]:
    """Yield the row and both ends of each link of a tier that carries GPU traffic."""
    graph = fabric.graph
    rows = np.flatnonzero(graph.carries & (graph.tier == tier))
    return zip(rows.tolist(), graph.a[rows].tolist(), graph.b[rows].tolist(), strict=True)


def switch_levels(fabric: Fabric) -> tuple[dict[int, int], dict[int, set[int]]]:
    """Return each compute network part's hops from the NICs (which are 0), and its neighbours."""
    neighbours: dict[int, set[int]] = {}
    for _, a, b in working_links(fabric, SCALE_OUT):
        neighbours.setdefault(a, set()).add(b)
        neighbours.setdefault(b, set()).add(a)
    frontier = np.flatnonzero(network_edge(fabric)).tolist()
    levels, is_switch = dict.fromkeys(frontier, 0), fabric.is_kind("switch")
    while frontier:
        level = levels[frontier[0]] + 1
        found = {far for near in frontier for far in neighbours[near] if far not in levels}
        frontier = sorted(far for far in found if is_switch[far])
        levels |= dict.fromkeys(frontier, level)
    return levels, neighbours

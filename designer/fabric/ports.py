"""Lanes in use in each pool, and the port at each end of each cable."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from numpy.typing import NDArray

from designer.fabric.netlist import NONE, LinkRows
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Ints, rows_touching
from designer.model.errors import InputError
from designer.model.parts import LinkType
from designer.model.pools import LanePool, pools_for
from designer.model.wiring import EndPorts, PortName

MAX_LISTED_CABLES = 1_000_000
# Real systems of any size stay below this; a full mesh or a mistyped count does not.
MAX_CABLES_PER_PART = 20


def is_listable(fabric: FabricTables, cables: int, limit: int = MAX_LISTED_CABLES) -> bool:
    return cables <= max(limit, MAX_CABLES_PER_PART * fabric.size)


def check_listable(fabric: FabricTables, cables: int, limit: int = MAX_LISTED_CABLES) -> None:
    """Refuse to go through so many cables one by one that it would take minutes."""
    if not is_listable(fabric, cables, limit):
        raise InputError(
            f"{cables:,} cables are too many to take one by one; the limit is {limit:,}, or "
            f"{MAX_CABLES_PER_PART} for each part if that is more.",
            "Lower a link's count, or wire fewer pairs.",
        )


def lanes_used(fabric: FabricTables) -> Ints:
    """Return the lanes taken from each pool: a row for each component, a column for each pool."""
    links, columns = fabric.links, max(map(len, fabric.pools), default=0) or 1
    split = np.ones((len(fabric.parts), columns), np.int64)
    for part, pools in enumerate(fabric.pools):
        split[part, : len(pools)] = [pool.min_lanes for pool in pools]
    used = np.zeros(fabric.size * columns)
    one, like = links.examples, links.like.astype(np.intp)
    for ends, end, pool in ((links.a, one.a, one.pool_a), (links.b, one.b, one.pool_b)):
        step = split[fabric.components.part[end], pool]
        taken = -(-one.lanes // step) * step * one.count * (pool != NONE)
        cells = ends * np.intp(columns) + np.maximum(pool, 0).take(like)
        used += np.bincount(cells, taken.astype(float).take(like), len(used))
    return used.astype(np.int64).reshape(fabric.size, columns)


def free_links(pools: tuple[LanePool, ...], used: Ints, link_type: LinkType) -> int:
    """Return how many more links of a type a part can take, given its row of `lanes_used`."""
    return sum(
        max(0, pools[i].lanes - int(used[i])) // pools[i].lanes_taken(pools[i].width(link_type))
        for i in pools_for(pools, link_type)
    )


@dataclass(frozen=True)
class PortUse:
    """One end of one cable."""

    link: int
    end: int
    cable: int
    family: str
    port: PortName
    named: bool
    """Written in the design, and not numbered by us."""


class Ports:
    """Says which port each cable uses.

    A named port is kept. The rest are numbered from 1 within each family, in expansion order,
    counting cables that a patch removed, so that a patch moves no other cable. One whose number
    another cable names takes the lowest that is free.
    """

    def __init__(self, fabric: FabricTables, components: Ints | None = None) -> None:
        """With `components`, only their ports can be asked for."""
        self._fabric = fabric
        rows, slots = fabric.netlist.links, fabric.netlist.shape.slots
        self._rows: Ints = (
            np.arange(len(rows.a))
            if components is None
            else (rows_touching(rows.a, rows.b, fabric.components.slot[components], slots))
        )
        self._slots = np.stack([rows.a[self._rows], rows.b[self._rows]], axis=1).ravel()

    @cached_property
    def _by_slot(self) -> tuple[Ints, Ints]:
        order = np.argsort(self._slots, kind="stable")
        return order, self._slots[order]

    def of(self, component: int) -> list[PortUse]:
        """Return the port of every cable at a component."""
        slot, (order, slots) = self._fabric.components.slot[component], self._by_slot
        at, end = np.divmod(order[slots.searchsorted(slot) : slots.searchsorted(slot, "right")], 2)
        ends = zip(self._rows[at].tolist(), end.tolist(), strict=True)
        by_family: dict[str, list[tuple[int, int]]] = {}
        for row, end in ends:
            spec = self._fabric.netlist.specs.links[self._fabric.netlist.links.spec[row]]
            family = self._fabric.catalog.link_type(spec.type).family or spec.type
            by_family.setdefault(family, []).append((row, end))
        return [use for family, own in by_family.items() for use in self._assign(family, own)]

    def of_cables(self, links: Ints, numbers: Ints) -> NDArray[np.object_]:
        """Return the ports of many cables, each a link and a number in it: a row for each end.

        Where no port is named and no bundle is split or widened, counting gives the numbers.
        """
        fabric, specs = self._fabric, self._fabric.netlist.specs
        rows = LinkRows(*(column[self._rows] for column in fabric.netlist.links.columns()))
        types = [fabric.catalog.link_type(spec.type).family or spec.type for spec in specs.links]
        family = np.unique(types, return_inverse=True)[1][rows.spec]
        pool = self._slots.astype(np.int64) * len(types) + np.repeat(family, 2)
        order = np.argsort(pool, kind="stable")
        declared = np.repeat(rows.declared_count, 2)[order]
        before = np.cumsum(declared) - declared
        first = np.empty(len(order), np.int64)
        first[order] = 1 + before - before[np.searchsorted(pool[order], pool[order])]
        own = self._rows.searchsorted(fabric.links.row[links])
        ports = (first.reshape(-1, 2)[own].T + numbers).astype(object)
        names_ports = np.array([bool(spec.__dict__.get("ports")) for spec in specs.links], bool)
        is_odd = names_ports[rows.spec] | names_ports[rows.declared]
        is_odd |= (rows.count > rows.declared_count) | (rows.cables != NONE)
        odd = fabric.component_at_slot[np.union1d(rows.a[is_odd], rows.b[is_odd])]
        ends = np.stack([fabric.links.a[links], fabric.links.b[links]])
        is_asked = np.isin(ends, odd)
        uses = (use for part in np.unique(ends[is_asked]).tolist() for use in self.of(part))
        found = {(use.link, use.end, use.cable): use.port for use in uses}
        for end, cable in np.argwhere(is_asked).tolist():
            ports[end, cable] = found[links[cable], end, numbers[cable]]
        return ports

    def _assign(self, family: str, ends: list[tuple[int, int]]) -> Iterator[PortUse]:
        fabric, rows = self._fabric, self._fabric.netlist.links
        check_listable(fabric, int(rows.declared_count[[row for row, _ in ends]].sum()))
        left = fabric.links_at(np.array([row for row, _ in ends]))
        link_at = dict(zip(fabric.links.row[left].tolist(), left.tolist(), strict=True))
        present = {
            (row, end, cable): self._named(rows.spec[row], end, cable)
            for row, end in ends
            if row in link_at
            for cable in fabric.netlist.cable_numbers(row)
        }
        unnamed = (
            (row, end, cable)
            for row, end in ends
            for cable in range(rows.declared_count[row])
            if self._named(rows.declared[row], end, cable) is None
        )
        names = set(present.values())
        usual = {cable: number for number, cable in enumerate(unnamed, 1) if number not in names}
        keys = {key: (fabric.link_ids.bundle_of(key[0]), *key[1:]) for key in present}
        held = names | {usual.get(keys[key]) for key, name in present.items() if name is None}
        spare = (number for number in count(1) if number not in held)
        for (row, end, cable), name in present.items():
            port = name if name is not None else usual.get(keys[row, end, cable]) or next(spare)
            yield PortUse(link_at[row], end, cable, family, port, name is not None)

    def _named(self, spec: int, end: int, cable: int) -> PortName | None:
        declaration = self._fabric.netlist.specs.links[spec]
        ports: tuple[EndPorts, EndPorts] | None = declaration.__dict__.get("ports")
        return port_of_cable(ports[end], cable) if ports else None


@dataclass(frozen=True, eq=False)
class SingleCables:
    """One row for each single cable, or each leg of a breakout."""

    link: Ints
    number: Ints
    """Within its bundle."""
    ports: NDArray[np.object_]
    """A row for each end."""

    def take(self, rows: Ints) -> "SingleCables":
        return SingleCables(self.link[rows], self.number[rows], self.ports[:, rows])


def split_bundles(fabric: FabricTables, links: Ints, at: Ints | None = None) -> SingleCables:
    """Split some links into single cables. Cost: linear in the cables.

    With `at`, only the ports at those components are right.
    """
    counts, rows = fabric.links.take(links).count, fabric.links.row[links]
    link, first = np.repeat(links, counts), np.cumsum(counts) - counts
    number = np.arange(len(link)) - np.repeat(first, counts)
    for n in np.flatnonzero(fabric.netlist.links.cables[rows] != NONE).tolist():
        number[first[n] : first[n] + counts[n]] = fabric.netlist.cable_numbers(rows[n])
    ports = Ports(
        fabric, np.append(fabric.links.a[links], fabric.links.b[links]) if at is None else at
    )
    return SingleCables(link, number, ports.of_cables(link, number))


def port_of_cable(ports: EndPorts, cable: int) -> PortName | None:
    """Return the port that one end of a bundle names for one of its cables, if any."""
    if isinstance(ports, tuple):
        return ports[cable] if cable < len(ports) else None
    if isinstance(ports, int):
        return ports + cable
    return ports if cable == 0 else None

"""What each part offers a cable: its cages or its box's, and the technologies that it accepts."""

from dataclasses import dataclass
from math import inf

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Content, Ints, place_among_like, runs_by_label
from designer.model.cache import remember
from designer.model.plugging import Cage, Technology

_ONLY_WHERE_STATED = ("linear", "co-packaged")


@dataclass(frozen=True)
class Receptacle:
    """One end of one kind of link."""

    cage: Cage | None = None
    links: int = 1
    """How many such links one cage holds."""
    accepts: tuple[tuple[Technology, float], ...] | None = None
    is_passive: bool = False
    """A panel or a circuit switch, which passes the signal on as it is."""

    @property
    def takes_fibre(self) -> bool:
        """Say whether a fibre plugs straight in, with no module."""
        return self.is_passive or (self.cage is not None and self.cage.takes_fibre)

    def fastest_Gbps(self, technology: Technology | None) -> float:
        """Return the fastest link that it takes over a technology; 0 for none."""
        if technology is None:
            return inf
        if self.accepts is not None:
            return dict(self.accepts).get(technology, 0)
        return 0 if technology in _ONLY_WHERE_STATED and not self.is_passive else inf


@dataclass(frozen=True)
class Socket:
    """The cages of like parts."""

    cages: tuple[Cage, ...]
    cage_lanes: int
    """For a row that states none."""
    pool_lanes: tuple[int, ...]
    accepts: tuple[tuple[Technology, float], ...] | None
    is_passive: bool
    is_on_box: bool
    """The last row of cages is its box's, and is numbered across the box."""
    parts_per_cage: int

    def end(self, pool: int, lanes: int, Gbps: float) -> Receptacle:
        """Return what a link of this width and rate finds here."""
        cage = next((own for own in self.cages if Gbps <= (own.max_Gbps or inf)), None)
        if cage is None:
            return Receptacle(None, 1, self.accepts, self.is_passive)
        wired = inf if pool == NONE else self.pool_lanes[pool] * self.parts_per_cage
        links = int(min(cage.lanes or self.cage_lanes, wired)) // lanes
        return Receptacle(cage, min(max(1, links), cage.max_links), self.accepts, self.is_passive)


@dataclass(frozen=True, eq=False)
class Sockets:
    """One row for each component."""

    kinds: tuple[Socket, ...]
    kind: Ints
    holder: Ints
    """Equal for the parts that share a cage, and for no others. Least for those on networks."""
    ordinal: Ints
    """Its place among the parts on its box's row of cages, counting any that were removed."""


def find_sockets(fabric: FabricTables) -> Sockets:
    """Give every component its cages. Cost: linear in the components."""
    cages = [block.enclosure and block.enclosure.cages for block in fabric.blocks]
    parts = [(own.cages, own.cage_lanes, own.accepts) for own in fabric.parts]
    lanes = [[(pool.lanes, pool.types[0].tier) for pool in pools] for pools in fabric.pools]
    key = Content(fabric.parts_key, cages, parts, lanes, fabric.passes_through)
    return remember("sockets", key, lambda: _find(fabric))


def _find(fabric: FabricTables) -> Sockets:
    components, specs, slots = fabric.components, fabric.netlist.specs, fabric.netlist.slots
    rows: dict[str, int] = {}
    box_cages, spec_row = [], []
    for spec, origin in zip(specs.components, specs.component_origins, strict=True):
        enclosure = fabric.design.block(origin.scope).enclosure
        box_cages.append(enclosure.cages.get(spec.id) if enclosure else None)
        spec_row.append(rows.setdefault(spec.id, len(rows)) if box_cages[-1] else NONE)
    kinds: dict[Socket, int] = {}
    of_spec = np.zeros(len(box_cages), np.int32)
    for own, spec in zip(components.example, components.spec[components.example], strict=True):
        of_spec[spec] = kinds.setdefault(_socket(fabric, own, box_cages[spec]), len(kinds))
    kind = of_spec.take(components.spec)
    # Tables by holder are then short, for the links that they are made for.
    is_on_network = [
        any(own.types[0].tier == "scale-out" for own in pools) for pools in fabric.pools
    ]
    first = np.flatnonzero(np.array(is_on_network, bool).take(components.part))
    holder = np.arange(len(first), len(first) + fabric.size, dtype=np.int32)
    holder[first], ordinal = np.arange(len(first)), np.zeros(fabric.size + 1, np.int32)
    if rows:
        row = np.array(spec_row)
        on_box = np.flatnonzero((row != NONE).take(slots.spec))
        box_row = slots.instance[on_box].astype(np.int64) * len(rows) + row.take(slots.spec[on_box])
        parts, place = fabric.component_at_slot[on_box], place_among_like(box_row)
        ordinal[parts] = place
        if any(own.parts_per_cage > 1 for own in kinds):
            sharing = np.array([own.parts_per_cage for own in kinds]).take(kind.take(parts))
            cage = box_row * (place.max() + 1) + place - place % sharing
            parts, cage = parts[parts != NONE], cage[parts != NONE]
            order, starts = runs_by_label(cage)
            parts = parts[order].astype(np.intp)
            holder[parts] = np.repeat(holder[parts[starts[:-1]]], np.diff(starts))
    return Sockets(tuple(kinds), kind, holder, ordinal[:-1])


def _socket(fabric: FabricTables, component: int, box_cage: Cage | None) -> Socket:
    part, pools = fabric.part_of(component), fabric.pools[fabric.components.part[component]]
    cages = part.cages or ((Cage(),) if part.cage_lanes else ())
    cage_lanes, sharing = part.cage_lanes or 1, 1
    if box_cage is not None:
        cages = (box_cage,)
        lanes = max((pool.lanes for pool in pools if pool.types[0].tier != "host"), default=0)
        sharing = min(max(1, (box_cage.lanes or cage_lanes) // max(1, lanes)), box_cage.max_links)
    return Socket(
        cages=cages,
        cage_lanes=cage_lanes,
        pool_lanes=tuple(pool.lanes for pool in pools),
        accepts=None if part.accepts is None else tuple(part.accepts.items()),
        is_passive=bool(fabric.passes_through[component]),
        is_on_box=box_cage is not None,
        parts_per_cage=sharing,
    )

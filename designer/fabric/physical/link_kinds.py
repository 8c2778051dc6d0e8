"""Sorts links into kinds: those that can be built in the same ways, whatever their length."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.forwarding import Circuit
from designer.fabric.physical.builds import Demand
from designer.fabric.physical.lengths import Span
from designer.fabric.physical.signals import nyquist_GHz
from designer.fabric.physical.sockets import Receptacle, Sockets
from designer.fabric.physical.touchstone import insertion_loss_dB
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Content, Floats, Ints, first_rows, joint_labels, runs_by_label
from designer.model.cache import remember
from designer.model.catalog import built_in_families
from designer.model.defaults import LEAD_MEDIUM
from designer.model.errors import InputError
from designer.model.parts import Medium
from designer.model.physical import Segment
from designer.model.wiring import Cabling

# That of one pair of mated connectors, for a panel that states none.
_PANEL_LOSS_DB = 0.35
_USUAL_LEADS = LEAD_MEDIUM, LEAD_MEDIUM


def link_kinds(
    fabric: FabricTables,
    links: Bundles,
    span: Ints,
    between: Ints,
    sockets: Sockets,
    circuits: list[Circuit],
) -> tuple[list[tuple[str | None, Demand]], Ints]:
    """Return each distinct medium and demand of some links, and each link's index among them.

    `between` is from `lanes_between_parts`. With circuits, the links are all the design's.
    """
    specs = fabric.netlist.specs.links
    seen: dict[object, int] = {}
    said = np.array([seen.setdefault(_what_decides(spec), len(seen)) for spec in specs], np.int64)
    columns = [said[links.spec], links.runs_as, links.lanes, span, between]
    for parts, pool in ((links.a, links.pool_a), (links.b, links.pool_b)):
        columns += [sockets.kind[parts], pool + 1]
    connectors = np.array([s.connectors or 0 for s in specs], float)[links.spec]
    through_dB = np.zeros(len(links.a))
    if circuits:
        panel_dB = fabric.read_part_spec("insertion_loss_dB", _PANEL_LOSS_DB)
        through_dB = along_circuits(through_dB, circuits, panel_dB)
        connectors = along_circuits(connectors, circuits)
        columns += [np.unique(own, return_inverse=True)[1] for own in (through_dB, connectors)]
    kind = joint_labels(*columns)
    first = first_rows(kind)
    lead_media = [
        tuple((name, fabric.catalog.medium(name)) for name in specs[own].lead_media or _USUAL_LEADS)
        for own in links.spec[first].tolist()
    ]

    def demand_of(link: int, leads: tuple[tuple[str, Medium], ...]) -> tuple[str | None, Demand]:
        spec, link_type = specs[links.spec[link]], fabric.link_types[links.runs_as[link]]
        demand = Demand(
            link_type=link_type,
            lanes=int(links.lanes[link]),
            span=Span(span[link]),
            retimers=spec.retimers or 0,
            connectors=int(connectors[link]),
            loss_dB=spec.loss_dB,
            through_dB=float(through_dB[link]),
            is_own_family=link_type.family not in built_in_families(),
            lead_media=leads,
        )
        demand = _with_measured(demand, spec.touchstone or {})
        a = _end(sockets, links.a[link], links.pool_a[link], demand)
        b = _end(sockets, links.b[link], links.pool_b[link], demand)
        fills_cages = bool(between[link] % (min(a.links, b.links) * demand.lanes) == 0)
        return spec.medium, replace(demand, ends=(a, b), fills_cages=fills_cages)

    def demands() -> list[tuple[str | None, Demand]]:
        return list(map(demand_of, first.tolist(), lead_media))

    # A Touchstone file can change while the design does not.
    if circuits or any(spec.touchstone for spec in specs):
        return demands(), kind
    key = Content(
        np.array([own[first] for own in columns]), [*seen], fabric.link_types, sockets, lead_media
    )
    return remember("kinds of links", key, demands), kind


def _what_decides(spec: Cabling) -> tuple[object, ...]:
    files = tuple(spec.touchstone.items()) if spec.touchstone else ()
    return spec.medium, spec.retimers, spec.connectors, spec.loss_dB, spec.lead_media, files


def _with_measured(demand: Demand, files: Mapping[Segment, str]) -> Demand:
    """Read a link's Touchstone files. Our estimate stands in for one that cannot be read."""
    measured_dB, unread = {}, {}
    for segment, file in files.items():
        try:
            measured_dB[segment] = insertion_loss_dB(file, nyquist_GHz(demand.link_type))
        except InputError as error:
            unread[file] = error
    return replace(demand, measured_dB=measured_dB, unread=unread) if files else demand


def _end(sockets: Sockets, part: int, pool: int, demand: Demand) -> Receptacle:
    socket = sockets.kinds[int(sockets.kind[part])]
    if demand.link_type.tier == "host" and socket.accepts is not None:
        # A card's cages are on its network side.
        return Receptacle(is_passive=socket.is_passive)
    return socket.end(pool, demand.lanes, demand.Gbps)


def lanes_between_parts(links: Bundles, holders: Ints, sockets: Sockets) -> Ints:
    """Return the lanes, modulo the widest cage, that join the ends of each network link.

    `holders` has a row for each end: see `Sockets.holder`.
    """
    classes, is_network = links.classes, links.classes.tier == SCALE_OUT
    widest = max((own.lanes or s.cage_lanes for s in sockets.kinds for own in s.cages), default=1)
    own = (classes.count.astype(np.int64) * classes.lanes % widest * is_network).astype(np.int32)
    lanes: Ints = own.take(links.like)
    pair = np.minimum(*holders).astype(np.int64) * (int(holders.max()) + 1) + np.maximum(*holders)
    runs_as = np.where(is_network, classes.runs_as + 1, 0)
    # Inner links come only with all the others.
    if len(np.unique(runs_as[is_network])) > 1 or links.like.min() < np.count_nonzero(~is_network):
        pair = pair * (runs_as.max() + 1) + runs_as.take(links.like)
    order, starts = runs_by_label(pair)
    # Most pairs have one link.
    if len(starts) <= len(pair):
        is_shared = (sizes := np.diff(starts)) > 1
        rows, sizes = order[np.repeat(is_shared, sizes)], sizes[is_shared]
        totals = np.add.reduceat(lanes[rows], np.cumsum(sizes) - sizes)
        lanes[rows] = np.repeat(totals % widest, sizes)
    return lanes


def along_circuits(own: Floats, circuits: list[Circuit], at_parts: Floats | None = None) -> Floats:
    """Sum a value of links, and of the parts between, along each link's worst circuit."""
    if not circuits:
        return own
    links = np.array([link for circuit in circuits for link in circuit.links])
    circuit_of = np.repeat(np.arange(len(circuits)), [len(circuit.links) for circuit in circuits])
    along = np.bincount(circuit_of, own[links])
    if at_parts is not None:
        along += [sum(at_parts[part] for part in circuit.components[1:-1]) for circuit in circuits]
    total = own.copy()
    np.maximum.at(total, links, along[circuit_of].astype(total.dtype))
    return total

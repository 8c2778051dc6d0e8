"""The forwarding graph: what traffic sees of the cables, and who may pass it on."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from designer.fabric.bundles import Bundles, Links
from designer.fabric.ports import check_listable, split_bundles
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Content, Floats, Ints
from designer.model.base import TIERS
from designer.model.cache import remember

_CableEnd = tuple[int, int, int]
"""A link, the number of one of its cables, and an end: 0 at `a` and 1 at `b`."""


class Circuit(NamedTuple):
    """Links in a row, joined by components that only pass the signal through."""

    links: tuple[int, ...]
    components: tuple[int, ...]
    """From end to end: one more than the links."""


def _count_circuits(fabric: FabricTables, ways: list[list[_CableEnd]]) -> Counter[Circuit]:
    """Return each whole circuit, with the number of cables that take it side by side."""
    ends, found = (fabric.links.a, fabric.links.b), Counter[Circuit]()
    for way in ways:
        start = int(ends[1 - way[0][2]][way[0][0]])
        components = (start, *(int(ends[end][link]) for link, _, end in way))
        found[Circuit(tuple(link for link, _, _ in way), components)] += 1
    return found


def _walk_circuits(fabric: FabricTables, passes_through: Bools) -> Iterator[list[_CableEnd]]:
    """Yield the cables of each whole circuit in turn, each by the end that it leads to.

    A cable that ends at a port which is joined to no other cable is part of none.
    Cost: Python runs once for each cable at a pass-through component.
    """
    onward, ends = _join_ports(fabric, passes_through), (fabric.links.a, fabric.links.b)
    for first in sorted(onward):
        link, cable, end = first
        if passes_through[ends[1 - end][link]]:
            continue
        way = [first]
        while way[-1] in onward:
            link, cable, entry = onward[way[-1]]
            end = 1 - entry
            way.append((link, cable, end))
        # Each circuit is walked from both of its ends, and counted from the earlier.
        if not passes_through[ends[end][link]] and first[:2] < (link, cable):
            yield way


def _join_ports(fabric: FabricTables, passes_through: Bools) -> dict[_CableEnd, _CableEnd]:
    """Return the cable end that each one is joined to. Ports are numbered within each family."""
    links, onward = fabric.links, {}
    at_panel = passes_through[links.a] | passes_through[links.b]
    check_listable(fabric, int(links.count[at_panel].sum()))
    cables = split_bundles(fabric, np.flatnonzero(at_panel))
    types = zip(fabric.link_type_ids, fabric.link_types, strict=True)
    families = [own.family or name for name, own in types]
    plugged: dict[int, dict[str, dict[str, _CableEnd]]] = defaultdict(lambda: defaultdict(dict))
    for end, parts in enumerate((links.a[cables.link], links.b[cables.link])):
        columns = parts, links.type[cables.link], cables.ports[end], cables.link, cables.number
        rows = zip(*(column[passes_through[parts]].tolist() for column in columns), strict=True)
        for part, link_type, port, link, cable in rows:
            plugged[part][families[link_type]][str(port)] = link, cable, end
    for component, by_family in plugged.items():
        own = fabric.component_spec(component).circuits
        for near, far in (fabric.part_of(component).circuits if own is None else own) or ():
            for at_port in by_family.values():
                if (one := at_port.get(str(near))) and (other := at_port.get(str(far))):
                    onward[one], onward[other] = other, one
    return onward


@dataclass(frozen=True, eq=False)
class ForwardingGraph(Bundles):
    """A row for each edge between two components. Tiers, latency, cuts and routes all read it.

    An edge is one link, or a circuit of several through patch panels or circuit switches, which
    runs as its slowest link does. With no such device, the columns are the cable list's own arrays.

    Failed parts, storage and management parts and others that do not forward are left out by
    `carries`. The rest may relay, except as `only_ends` and `ends_network` say.
    """

    links: Links
    link: Ints
    """The link that names each edge: its only one, or the slowest of its circuit."""
    circuits: dict[int, Circuit]
    """By edge, for those of several links; each runs from `a` to `b`."""
    ways: list[list[_CableEnd]]
    """The single cables of each whole circuit in turn, each by the end that it leads to."""
    passes_through: Bools
    """By component: a patch panel or a circuit switch, at which no edge ends."""
    only_ends: Bools
    """By component: sends and receives but never relays, as a GPU that does not forward."""
    ends_network: Bools
    """By component: never relays from one scale-out edge to another, as a NIC."""

    @cached_property
    def is_outer(self) -> Bools:
        """Mark the scale-out edges: the network."""
        return self.like >= self._inner_classes

    @cached_property
    def _inner_classes(self) -> int:
        return int(np.count_nonzero(self.classes.tier != TIERS.index("scale-out")))

    @cached_property
    def inner_edges(self) -> Ints:
        return np.flatnonzero(~self.is_outer)

    @cached_property
    def outer_edges(self) -> Ints:
        return np.flatnonzero(self.is_outer)

    def edges_of_inner(self, rows: Ints) -> Ints:
        """Return `inner_edges[rows]`, without listing them all."""
        return rows + self._inner_before_outer.searchsorted(rows, "right") if len(rows) else rows

    @cached_property
    def _inner_before_outer(self) -> Ints:
        return self.outer_edges - np.arange(len(self.outer_edges))

    @cached_property
    def inner(self) -> Bundles:
        """The rows `inner_edges`. It stays the same object while only the network changes."""
        own = replace(
            self.take(~self.is_outer), classes=self.classes.take(slice(self._inner_classes))
        )
        return remember("inner edges", Content(*own.columns), lambda: own)

    @cached_property
    def outer(self) -> Bundles:
        """The rows `outer_edges`, with the classes of the whole graph."""
        # They are read as indices many times over, and numpy would widen them each time.
        a, b, like = (own[self.is_outer].astype(np.intp) for own in (self.a, self.b, self.like))
        return Bundles(a, b, like, self.classes)

    @cached_property
    def inward_GBps(self) -> Floats:
        """By component: the capacity of its scale-up and host edges."""
        inner, size = self.inner, len(self.ends_network)

        def add_up() -> Floats:
            GBps = inner.classes.capacity_GBps.take(inner.like)
            return np.add(
                *(np.bincount(end, GBps, size) for end in (inner.a, inner.b)), dtype=float
            )

        return remember("inward capacity", (inner, size), add_up)

    @cached_property
    def outer_joins(self) -> Bools:
        """Mark the carrying rows of `outer`, less dead ends: those of a NIC with no host side."""
        outer, stranded = self.outer, self.ends_network & (self.inward_GBps == 0)
        joins: Bools = outer.carries & ~(stranded.take(outer.a) | stranded.take(outer.b))
        return joins

    @cached_property
    def joins(self) -> Bools:
        """As `outer_joins`, for every edge."""
        joins = self.carries.copy()
        joins[self.is_outer] = self.outer_joins
        return joins

    @cached_property
    def outer_passable_GBps(self) -> Floats:
        """The capacity in a cut, by row of `outer`. No NIC's port passes more than its host links.

        That keeps a cut from counting on a NIC to relay between two ports. With three or more, it
        can still count on a little, if the host links are narrower than all the ports but one.
        """
        outer = self.outer
        nics = [end[outer.carries & self.ends_network.take(end)] for end in (outer.a, outer.b)]
        is_cabled = np.zeros_like(self.ends_network)
        is_cabled[nics[0]] = is_cabled[nics[1]] = True
        if np.count_nonzero(is_cabled) == sum(map(len, nics)):
            return outer.capacity_GBps
        is_gate = np.bincount(np.concatenate(nics), minlength=len(is_cabled)) > 1
        most = np.where(is_gate, self.inward_GBps, np.inf)
        return np.minimum(outer.capacity_GBps, np.minimum(most.take(outer.a), most.take(outer.b)))

    @cached_property
    def passable_GBps(self) -> Floats:
        """As `outer_passable_GBps`, for every edge."""
        if self.outer_passable_GBps is self.outer.capacity_GBps:
            return self.capacity_GBps
        passable = self.capacity_GBps.copy()
        passable[self.is_outer] = self.outer_passable_GBps
        return passable

    def walk(self, edge: int, start: int) -> Iterator[tuple[int, int]]:
        """Yield each link of an edge, from its end at `start`, with the component it leads to."""
        direct = Circuit((int(self.link[edge]),), (int(self.a[edge]), int(self.b[edge])))
        links, components = self.circuits.get(edge, direct)
        step = 1 if components[0] == start else -1
        return zip(links[::step], components[::step][1:], strict=True)

    def bytes_by_link(self, sent: Floats) -> Floats:
        """Turn what goes from `a` to `b` and back on each edge (rows) into the same by link."""
        if not self.passes_through.any():
            return sent
        by_link = np.zeros((len(self.links.a), 2))
        by_link[self.link[self._is_direct]] = sent[self._is_direct]
        for edge, (links, components) in self.circuits.items():
            for link, start in zip(links, components, strict=False):
                by_link[link] += sent[edge] if self.links.a[link] == start else sent[edge, ::-1]
        return by_link

    def load_by_link(self, load: Floats) -> Floats:
        """Turn each edge's share of time in use into that of each link's busiest cable."""
        by_link = np.zeros(len(self.links.a))
        by_link[self.link[self._is_direct]] = load[self._is_direct]
        for edge, circuit in self.circuits.items():
            links = list(circuit.links)
            used = self.bandwidth_GBps[edge] / self.links.bandwidth_GBps[links]
            np.maximum.at(by_link, links, load[edge] * used)
        return by_link

    @cached_property
    def _is_direct(self) -> Bools:
        return ~np.isin(np.arange(len(self.a)), list(self.circuits))


def derive_graph(fabric: FabricTables) -> ForwardingGraph:
    """Contract the circuits of a cable list, and mark who may relay.

    Cost: a pass over the components, and see `_walk_circuits`.
    """
    components, links = fabric.components, fabric.links
    passes_through = fabric.passes_through
    link: Ints = np.arange(len(links.a), dtype=np.int32)
    edges: Bundles = links
    circuits, ways = {}, []
    if passes_through.any():
        ways = list(_walk_circuits(fabric, passes_through))
        traced = _count_circuits(fabric, ways)
        direct = link[~(passes_through[links.a] | passes_through[links.b])]
        slowest = [min(own.links, key=links.bandwidth_GBps.__getitem__) for own in traced]
        link = np.array([*direct, *slowest], np.int32)
        circuits = dict(enumerate(traced, len(direct)))
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(links, name)[direct], values])
            for name, values in _circuit_columns(links, traced).items()
        }
        edges = Bundles(columns.pop("a"), columns.pop("b"), links.like[link], links.classes)
        edges = edges.with_values(components.like[edges.a], components.like[edges.b], **columns)
    graph = ForwardingGraph(
        a=edges.a,
        b=edges.b,
        like=edges.like,
        classes=edges.classes,
        links=links,
        link=link,
        circuits=circuits,
        ways=ways,
        passes_through=passes_through,
        only_ends=components.carries & ~components.forwards,
        ends_network=fabric.is_kind("nic"),
    )
    vars(graph)["derived"] = edges.derived
    return graph


def _circuit_columns(links: Links, traced: Counter[Circuit]) -> dict[str, Ints | Bools]:
    """Return what each circuit takes from its ends and from all its cables."""
    ends = [(own.components[0], own.components[-1]) for own in traced]
    a, b = np.array(ends, np.int32).reshape(-1, 2).T
    cables = np.array([link for own in traced for link in own.links], int)
    starts = np.cumsum([0, *(len(own.links) for own in traced)])[:-1]
    return {
        "a": a,
        "b": b,
        "count": np.array(list(traced.values()), np.int32),
        "tier": np.maximum.reduceat(links.tier[cables], starts),
        "failed": np.logical_or.reduceat(links.failed[cables], starts),
        "carries": np.logical_and.reduceat(links.carries[cables], starts) & (a != b),
    }

"""Sorts the islands into shapes, so that identical ones are routed once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Content, Floats, Ints, first_rows
from designer.graph.hashing import Hashes, alike_rows, hash_rows
from designer.graph.subgraphs import RowsByPiece, Subgraphs
from designer.model.base import KINDS
from designer.model.cache import remember
from designer.solver.collectives.loads import EdgeSample, Loads
from designer.solver.collectives.routes.inside import (
    Interior,
    IslandGraph,
    IslandSpecs,
    find_interior,
)
from designer.solver.collectives.routes.network import NetworkRouter


class IslandLayout:
    """What the islands are without their ports, which no edit of the network changes.

    Each island has an original: the one in its place in the first piece of its shape.
    """

    def __init__(self, fabric: Fabric, merged: bool, merge_alike: bool) -> None:
        graph, gpus = fabric.graph, fabric.gpus
        self.tiers, self.gpus, self.part = fabric.tiers, gpus, fabric.components.part
        self.of_component = island = self.tiers.group if merged else self.tiers.island
        self.count = self.tiers.groups if merged else self.tiers.islands
        first_gpu = gpus[first_rows(island[gpus], self.count)]
        self.last_gpu = np.zeros(self.count, np.intp)
        self.last_gpu[island[gpus]] = gpus
        host = self.tiers.host[gpus] - self.tiers.host[first_gpu][island[gpus]]
        pieces = fabric.pieces
        if merged or not merge_alike:
            pieces = replace(pieces, shape=np.arange(len(pieces.shape)))
        elif self.count > 1 and host.any():
            pieces = pieces.split_by_nodes(gpus, host)
        self.wired = np.flatnonzero(pieces.edges.sizes)
        """The pieces that have edges."""
        piece = pieces.piece[first_gpu]
        is_wired = pieces.edges.sizes[piece] > 0
        self.piece = np.where(is_wired, self.wired.searchsorted(piece), len(self.wired))
        """By island: an index of `wired`, or its length for a lone GPU."""
        self.place_in_piece = pieces.place[first_gpu].astype(np.int64)
        self.original: Ints = island[pieces.counterparts[first_gpu]]
        # GPUs come first in each island, by rank, so a GPU's place is its local rank.
        nodes = pieces.example_nodes[island[pieces.example_nodes] != NONE]
        nodes = nodes[np.argsort(~fabric.is_kind("gpu")[nodes], kind="stable")]
        self.components = RowsByPiece(nodes, island[nodes], self.count)
        place = np.full(fabric.size, NONE, np.int32)
        place[self.components.rows] = self.components.place
        self.place: Ints = place.take(pieces.counterparts)
        examples = graph.inner.take(pieces.example_edges)
        self.edges: Bundles = graph.take(np.arange(len(graph.a))) if merged else examples
        self.links = self.links_among(self.edges)
        """The originals' rows of `edges`."""
        self.inner_trunks = np.empty(0, np.intp)
        """The rows of `graph.inner` that join parts which the network may use as switches."""
        if self._are_trunks(fabric, examples).any():
            self.inner_trunks = np.flatnonzero(self._are_trunks(fabric, graph.inner))
        self.piece_shape = self._with_own_trunks(pieces)[self.wired]
        self.wiring: Hashes = np.arange(self.count, dtype=np.uint64)
        """By island: equal where the parts and their links are."""
        if merge_alike and self.count > 1:
            self.wiring = self._wiring(fabric)

    def links_among(self, edges: Bundles) -> RowsByPiece:
        """Return the rows of a table that carry traffic inside each island."""
        at_a, at_b = self.of_component.take(edges.a), self.of_component.take(edges.b)
        rows = np.flatnonzero(edges.carries & (at_a == at_b) & (at_a != NONE))
        return RowsByPiece(rows, at_a[rows], self.count)

    def _are_trunks(self, fabric: Fabric, edges: Bundles) -> Bools:
        ends = np.array([edges.a, edges.b])
        at_switch = (self.of_component[ends] == NONE) & ~fabric.graph.ends_network[ends]
        marked: Bools = edges.carries & at_switch[0] & at_switch[1]
        return marked

    def _with_own_trunks(self, pieces: Subgraphs) -> Ints:
        """Return the pieces' shapes, but a class of its own for each with a trunk."""
        if not len(self.inner_trunks):
            return pieces.shape
        ends = pieces.a[self.inner_trunks]
        return pieces.split_by_nodes(ends, ends).shape

    def _wiring(self, fabric: Fabric) -> Hashes:
        components, links, place = self.components, self.links, self.place
        held, edges = components.rows, self.edges.take(links.rows)
        host = self.tiers.host[held]
        own_host = np.where(host == NONE, NONE, host - host[components.starts[components.piece]])
        parts = [place[held], self.part[held], fabric.graph.only_ends[held], own_host]
        wires = [links.place, place[edges.a], place[edges.b], edges.runs_as, edges.capacity_GBps]
        marks = hash_rows(components.hash_pieces(parts), links.hash_pieces(wires))
        return marks.take(self.original)


def lay_out_islands(fabric: Fabric, merged: bool, merge_alike: bool) -> IslandLayout:
    network = fabric.graph.columns if merged else ()
    key = Content(fabric.inner_key, fabric.tiers.host, merge_alike, *network)
    return remember("island layouts", key, lambda: IslandLayout(fabric, merged, merge_alike), 2)


class Islands:
    """A fabric as islands on a network.

    With `merged`, each connected group counts as one island with its network inside it. That
    serves GPUs which no plane joins, such as servers cabled to each other in a ring. Routes are
    the shortest, unless it `balances` them.
    """

    def __init__(
        self, fabric: Fabric, usable_GBps: Floats, merged: bool, merge_alike: bool, balances: bool
    ) -> None:
        """`usable_GBps` is by class of links."""
        self.fabric, self.merged, self._merge_alike = fabric, merged, merge_alike
        self._usable_GBps, self._balances = usable_GBps, balances
        self.has_inner_detours = False
        self.layout = layout = lay_out_islands(fabric, merged, merge_alike)
        self.of_component, self.count, self.place = layout.of_component, layout.count, layout.place
        self.network = NetworkRouter(
            fabric, self.of_component, layout.inner_trunks, usable_GBps if balances else None
        )
        gateway = self.network.gateway
        self._ports = RowsByPiece(np.arange(len(gateway)), self.of_component[gateway], self.count)
        self.first_port = self._ports.starts
        self._marks = layout.wiring, self._port_marks()
        self.shape, self._example = alike_rows(*self._marks)
        self._interiors: dict[int, Interior] = {}
        timed = fabric.timed_pieces.shape.take(layout.wired)
        shape, _ = alike_rows(layout.piece_shape, timed, *self._by_piece(self.shape))
        self._sample = EdgeSample(fabric, layout.wired, shape)
        self._links = layout.links_among(self._sample.inner)

    def _by_piece(self, like: Ints) -> list[Hashes]:
        """Return marks that tell pieces apart by the classes of their islands, if those differ."""
        if not like.any():
            return []
        layout = self.layout
        marks = np.zeros(len(layout.wired) + 1, np.uint64)
        np.add.at(marks, layout.piece, hash_rows(like + self.count * layout.place_in_piece))
        return [marks[:-1]]

    def _port_marks(self) -> Hashes:
        network, classes = self.network, self.fabric.graph.classes
        if self.count == 1 or not len(network.column):
            return np.zeros(self.count, np.uint64)
        cable = hash_rows(classes.runs_as, classes.capacity_GBps)
        cable = cable.take(network.port_classes)
        places = (self.place.take(network.gateway).astype(np.int64) << 32) + self._ports.place
        return self._ports.hash_pieces([places, cable + network.plane.astype(np.uint64)])

    def interior(self, shape: int) -> Interior:
        """Return the routes inside the islands of one shape."""
        if shape not in self._interiors:
            island, fabric = int(self._example[shape]), self.fabric
            specs = IslandSpecs(fabric.parts, fabric.link_types, fabric.design.traffic)
            inputs = self._graph_of(island), specs, self._balances
            mark = b"".join(own[island].tobytes() for own in self._marks)
            self._interiors[shape] = (
                find_interior(*inputs, mark) if self._merge_alike else Interior(*inputs)
            )
        return self._interiors[shape]

    def links_of(self, island: int) -> Bundles:
        """Return the links of an island's original, in the order of its interior."""
        layout = self.layout
        return layout.edges.take(layout.links.of(int(layout.original[island])))

    def _graph_of(self, island: int) -> IslandGraph:
        fabric, layout, network = self.fabric, self.layout, self.network
        held = layout.components.of(int(layout.original[island]))
        edges, ports = self.links_of(island), self._ports.of(island)
        domain, host = fabric.tiers.domain[held], fabric.tiers.host[held]
        is_gpu = fabric.components.kind[held] == KINDS.index("gpu")
        port_classes = network.port_classes[ports]
        return IslandGraph(
            kind=fabric.components.kind[held],
            part=fabric.components.part[held],
            only_ends=fabric.graph.only_ends[held],
            ends_network=fabric.graph.ends_network[held],
            domain=np.where(domain == NONE, NONE, domain - domain[0]),
            host=host[is_gpu] - host[0],
            a=self.place.take(edges.a).astype(np.intp),
            b=self.place.take(edges.b).astype(np.intp),
            tier=edges.tier,
            type=edges.type,
            capacity_GBps=edges.capacity_GBps,
            usable_GBps=self._usable_GBps.take(edges.like),
            gateway=self.place[network.gateway[ports]],
            plane=network.plane[ports],
            port_capacity_GBps=fabric.graph.classes.capacity_GBps[port_classes],
            port_usable_GBps=self._usable_GBps[port_classes],
        )

    @property
    def has_detours(self) -> bool:
        """Whether any traffic so far was moved off its shortest paths."""
        return self.network.has_detours or self.has_inner_detours

    def loads_inside(self, like: Ints, found: Sequence[Floats | None]) -> Loads:
        """Return the loads when each island has those `found` for its class, within a shape."""
        layout, graph, sample = self.layout, self.fabric.graph, self._sample
        if self.merged:
            by_edge = _place_loads(layout.links, len(graph.a), like, found)
            outer = by_edge[:, graph.is_outer] if sample.outer_rows else None
            return Loads(sample, by_edge[:, graph.inner_edges[sample.rows]], outer)
        links = self._links
        if len(found) > len(self._example):
            sample = sample.split_by(*self._by_piece(like))
            links = layout.links_among(sample.inner)
        return Loads(sample, _place_loads(links, len(sample.rows), like, found))

    def loads_across(self, carried: Floats) -> Loads:
        """Return the loads that the network's router found."""
        sample = self._sample
        inner, first_inner = np.zeros((2, len(sample.rows))), sample.outer_rows
        if len(trunks := self.layout.inner_trunks):
            inner[:, sample.columns_of(trunks) - first_inner] = carried[:, first_inner:]
        return Loads(sample, inner, carried[:, :first_inner])


def _place_loads(
    links: RowsByPiece, size: int, like: Ints, found: Sequence[Floats | None]
) -> Floats:
    """Put the loads of each island's class on its rows of a table."""
    loads = np.zeros((2, size))
    for island in np.flatnonzero(links.sizes).tolist():
        if (own := found[like[island]]) is not None:
            rows = links.of(island)
            loads[0][rows], loads[1][rows] = own
    return loads

"""The wiring of one network: its ports, its trunks, and who is joined by them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.enclosures import instance_buildings
from designer.fabric.tiers import HOST, SCALE_OUT
from designer.graph.arrays import Bools, Content, Floats, Ints, distinct, first_rows, inverse_of
from designer.graph.components import connected_labels, merge_labels
from designer.model.base import KINDS, NETWORKS, ROLE_NETWORKS, NetworkName
from designer.model.cache import remember

# A gigabit cable into another network's switch is that switch's management port.
MAX_MANAGEMENT_PORT_GBPS = 0.125
_ALL = slice(None)


def serving(roles: Ints, network: NetworkName) -> Bools:
    """Mark the roles, given as indexes of `ROLES`, that serve a network."""
    serves: Bools = np.array([network in own for own in ROLE_NETWORKS.values()]).take(roles)
    return serves


def mark_switches(fabric: Fabric, components: Ints | slice = _ALL) -> Bools:
    """Mark the working switches that have scale-out ports, among some components or all."""
    tiers = [{pool.types[0].tier or "scale-out" for pool in own} for own in fabric.pools]
    has_ports = _mark_working(fabric, ["scale-out" in own for own in tiers], components)
    is_switch = fabric.components.kind[components] == KINDS.index("switch")
    marked: Bools = has_ports & is_switch & ~fabric.passes_through[components]
    return marked


def mark_arrays(fabric: Fabric, components: Ints | slice = _ALL) -> Bools:
    """Mark the working parts that state a rate of reading or writing."""
    is_rated = [part.read_GBps is not None or part.write_GBps is not None for part in fabric.parts]
    return _mark_working(fabric, is_rated, components)


def _mark_working(fabric: Fabric, by_part: list[bool], components: Ints | slice) -> Bools:
    own = fabric.components
    marked: Bools = np.array(by_part, bool).take(own.part[components]) & ~own.failed[components]
    return marked


def find_devices(fabric: Fabric) -> Ints:
    """Number the device that each component is part of. Nodes come first, as `tiers.host` does.

    A node is a host with working GPUs. A NIC or a controller belongs to the node that it has a
    host link to, or shares a box with, or else to the only node of its block. Any other box, or
    loose part, is a device of its own.
    """
    enclosures, instances = fabric.enclosures, fabric.netlist.instances
    boxes = enclosures.box, enclosures.is_loose
    key = Content(fabric.pieces, fabric.tiers.host, *boxes, instances.parent)
    return remember("devices", key, lambda: _number_devices(fabric))


def _number_devices(fabric: Fabric) -> Ints:
    inner, enclosures, tiers = fabric.graph.inner, fabric.enclosures, fabric.tiers
    is_loose, alone = enclosures.is_loose.take(enclosures.box), np.arange(fabric.size)
    first = np.where(is_loose, alone, first_rows(enclosures.box).take(enclosures.box))
    labels = (np.cumsum(first == alone) - 1).take(first)
    on_host = (inner.classes.tier == HOST).take(inner.like)
    a, b = inner.a[on_host], inner.b[on_host]
    if (apart := labels.take(a) != labels.take(b)).any():
        labels = merge_labels(labels, a[apart], b[apart])
    host = np.full(labels.max(initial=0) + 1, NONE, tiers.host.dtype)
    np.maximum.at(host, labels, tiers.host)
    node = np.where(tiers.host == NONE, host[labels], tiers.host)
    is_stray = (node == NONE) & is_loose & (fabric.component_network > 0)
    is_stray &= ~fabric.is_kind("switch") & (fabric.components.instance > 0)
    if is_stray.any():
        node[is_stray] = _only_node(fabric, node, fabric.components.instance[is_stray])
    return np.where(node == NONE, tiers.hosts + labels, node)


def _only_node(fabric: Fabric, node: Ints, instances: Ints) -> Ints:
    """Return the node that each of some block instances holds, or NONE if not just one."""
    size, known = len(fabric.netlist.instances.scope), node != NONE
    holder = fabric.enclosing(np.isin(np.arange(size), instances))[
        fabric.components.instance[known]
    ]
    lowest, highest = np.full(size + 1, fabric.size), np.full(size + 1, NONE)
    np.minimum.at(lowest, holder, node[known])
    np.maximum.at(highest, holder, node[known])
    return np.where(lowest == highest, highest, NONE)[instances]


@dataclass(frozen=True, eq=False)
class NetworkWiring:
    """A *port* is a working edge from a device to a switch; a *trunk* joins two switches.

    Its switches are numbered among themselves, and include what a node is cabled straight to.
    """

    name: NetworkName
    nodes: int
    device: Ints
    """By component: see `find_devices`."""
    switches: Ints
    """By switch: its component."""
    is_own: Bools
    """By switch: it works, and its role serves this network."""
    is_server: Bools
    """By device: what the nodes have to reach. Only storage has such."""
    port_end: Ints
    """By port: the component that is no switch."""
    port_building: Ints
    """The generated building or site of that, or NONE."""
    port_switch: Ints
    port_GBps: Floats
    trunk_a: Ints
    trunk_b: Ints
    trunk_GBps: Floats
    estimated: bool
    """The rate of one of its link types is an estimate."""

    @cached_property
    def port_device(self) -> Ints:
        return self.device.take(self.port_end)

    @cached_property
    def is_node_port(self) -> Bools:
        return self.port_device < self.nodes

    @cached_property
    def has_node(self) -> Bools:
        """By switch."""
        return np.bincount(self.port_switch[self.is_node_port], minlength=len(self.switches)) > 0

    @cached_property
    def is_in_server(self) -> Bools:
        """By switch."""
        return self.is_server.take(self.device.take(self.switches))

    @cached_property
    def piece(self) -> Ints:
        """By switch: a number that those which trunks join share."""
        return connected_labels(len(self.switches), self.trunk_a, self.trunk_b)

    @cached_property
    def is_live(self) -> Bools:
        """By switch: it is of the piece with the most nodes, or of a plane beside it.

        A plane is another piece that some of the same nodes are cabled to. Where there are
        servers, a piece without one is dead. Each building is judged by itself.
        """
        size, piece = len(self.switches), self.piece[self.port_switch]
        is_useful = np.full(size, not self.is_server.any())
        is_useful[piece[self.is_server[self.port_device]]] = True
        is_useful[self.piece[self.is_in_server]] = True
        node, piece = self.pair_nodes_with(piece)
        node, piece = node[is_useful[piece]], piece[is_useful[piece]]
        home = np.full(self.nodes, NONE)
        home[self.port_device[self.is_node_port]] = self.port_building[self.is_node_port]
        largest = [np.bincount(piece[home[node] == own]).argmax() for own in np.unique(home[node])]
        return np.isin(self.piece, piece[np.isin(node, node[np.isin(piece, largest)])])

    @cached_property
    def is_reached(self) -> Bools:
        """By device: it has a port on a live switch, or is one."""
        reached = np.zeros(len(self.is_server), bool)
        reached[self.port_device[self.is_live[self.port_switch]]] = True
        reached[self.device[self.switches[self.is_live & self.is_in_server]]] = True
        return reached

    @cached_property
    def down_GBps(self) -> Floats:
        """By switch: the nodes' ports on it, if it is live."""
        GBps = np.bincount(self.port_switch, self.port_GBps * self.is_node_port, len(self.switches))
        return np.where(self.is_live, GBps, 0.0)

    @cached_property
    def nodes_on_switches(self) -> tuple[Ints, Ints]:
        """Each distinct pair of a node and a switch that it has a port on."""
        return self.pair_nodes_with(self.port_switch)

    def pair_nodes_with(self, by_port: Ints) -> tuple[Ints, Ints]:
        """Return each distinct pair of a node and a switch or piece that its ports lead to."""
        keys = self.port_device.astype(np.int64) * len(self.switches) + by_port
        keys = np.sort(keys[self.is_node_port])
        return np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(self.switches))


def find_networks(fabric: Fabric) -> dict[NetworkName, NetworkWiring]:
    """Return the wiring of each network beside compute that has a switch, a cable or an array.

    A wiring stays the same object while nothing that it depends on changes.
    Cost: linear in the network's links; none where there is no such network.
    """
    components, edges = fabric.components, fabric.graph.examples
    examples, cabled = components.example, edges.tier == SCALE_OUT
    used = np.concatenate(
        [examples[mark_switches(fabric, examples)], edges.a[cabled], edges.b[cabled]]
    )
    if not (components.role[used].any() or mark_arrays(fabric, examples).any()):
        return {}
    device = find_devices(fabric)
    wired = (_find_wiring(fabric, name, device) for name in NETWORKS[1:])
    return {
        own.name: own
        for own in wired
        if own.is_own.any() or len(own.port_end) or own.is_server.any()
    }


def _find_wiring(fabric: Fabric, name: NetworkName, device: Ints) -> NetworkWiring:
    own, outer = fabric.components, fabric.graph.outer
    edges = outer.take(_mark_classes(fabric, name).take(outer.like))
    by_class = mark_switches(fabric, own.example), mark_arrays(fabric, own.example)
    is_estimate = np.array([t.is_estimate("bandwidth_GBps") for t in fabric.link_types], bool)
    rates = edges.bandwidth_GBps, edges.count, is_estimate.take(edges.runs_as)
    building = instance_buildings(fabric)
    key = Content(own, device, *by_class, building, edges.a, edges.b, *rates)
    return remember(f"{name} wiring", key, lambda: _wire(fabric, name, device, edges))


def _mark_classes(fabric: Fabric, name: NetworkName) -> Bools:
    """Mark the classes of working edges that may hold a port or a trunk of a network."""
    edges = fabric.graph.examples
    ends, works = np.stack([edges.a, edges.b]), (edges.tier == SCALE_OUT) & ~edges.failed
    role, is_switch = fabric.components.role[ends], mark_switches(fabric, ends)
    serves, is_compute = serving(role, name), serving(role, "compute")
    may_relay = serves | serving(role, "in-band") & (name == "out-of-band")
    if (works & serves & ~is_switch & is_compute[::-1]).any():
        may_relay |= is_compute
    marked: Bools = works & (serves.any(axis=0) | (may_relay & is_switch).all(axis=0))
    return marked


def _wire(fabric: Fabric, name: NetworkName, device: Ints, edges: Bundles) -> NetworkWiring:
    role, nodes, is_switch = fabric.components.role, fabric.tiers.hosts, mark_switches(fabric)
    serves, is_compute = serving(role, name), serving(role, "compute")
    edges = edges.take(edges.a != edges.b)
    # The far end of an edge is its switch; with none, the device that a node is cabled straight to.
    claim = is_switch * np.int8(2) + (device >= nodes)
    a, b = edges.a.astype(np.intp), edges.b.astype(np.intp)
    near, far = np.where(claim[a] <= claim[b], (a, b), (b, a))
    is_direct = (claim[near] == 0) & (claim[far] == 1)
    is_borrowed = serves[near] & is_compute[far]
    is_port = ~is_switch[near] & (is_switch[far] | is_direct) & (serves[far] | is_borrowed)
    relays = is_switch & serves
    if (is_port & is_borrowed).any():
        relays |= is_switch & is_compute
    if name == "out-of-band" and relays.any():
        relays |= is_switch & serving(role, "in-band")
    is_management = (role[near] != role[far]) & (edges.bandwidth_GBps <= MAX_MANAGEMENT_PORT_GBPS)
    is_trunk = relays[near] & relays[far] & ~is_management
    GBps = edges.bandwidth_GBps * edges.count
    is_server = np.zeros(device.max() + 1, bool)
    if name == "storage":
        # With no part that states its rates, whatever else is on the network stands for storage.
        is_array = mark_arrays(fabric) & (device >= nodes)
        others = np.concatenate([near[is_port], far[is_port & is_direct]])
        is_server[device[is_array if is_array.any() else others]] = True
        is_server[:nodes] = False
    is_listed = is_switch & serves
    is_listed[far[is_port | is_trunk]] = is_listed[near[is_trunk]] = True
    switches = np.flatnonzero(is_listed)
    switch, types = (
        inverse_of(switches, fabric.size),
        distinct(edges.runs_as[is_port | is_trunk])[0],
    )
    return NetworkWiring(
        name=name,
        nodes=nodes,
        device=device,
        switches=switches,
        is_own=is_switch[switches] & serves[switches],
        is_server=is_server,
        port_end=near[is_port],
        port_building=instance_buildings(fabric)[fabric.components.instance[near[is_port]]],
        port_switch=switch[far[is_port]],
        port_GBps=GBps[is_port],
        trunk_a=switch[near[is_trunk]],
        trunk_b=switch[far[is_trunk]],
        trunk_GBps=GBps[is_trunk],
        estimated=any(fabric.link_types[own].is_estimate("bandwidth_GBps") for own in types),
    )

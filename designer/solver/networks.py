"""Each network's switches, bandwidth and taper, and the path between nodes and storage."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.networks import NetworkWiring, find_networks, mark_arrays, mark_switches
from designer.graph.arrays import Bools, Content, Floats, Ints, distinct
from designer.graph.components import connected_labels
from designer.graph.flow import max_flow
from designer.model.base import NETWORKS, ROLE_NETWORKS, ROLES, NetworkName
from designer.model.cache import remember
from designer.model.results import NOT_IN_JSON
from designer.solver.bisection import Bisection

_ARRAY_SPECS = ("read_GBps", "write_GBps", "capacity_TB")


@dataclass(frozen=True)
class StoragePath:
    """What all nodes together can move to and from storage."""

    arrays: int
    capacity_TB: float | None
    """Of the arrays that the nodes reach."""
    read_GBps: float
    write_GBps: float
    arrays_read_GBps: float | None
    """What the arrays alone could deliver. None unless each states both of its rates."""
    estimated: bool


@dataclass(frozen=True, eq=False)
class CutOff:
    """Components that a network ought to join, and does not."""

    nodes: Ints
    """One component of each node."""
    switches: Ints
    others: Ints
    """One component of each array, head node or other device."""


@dataclass(frozen=True)
class NetworkSummary:
    """One network. A node is a host with working GPUs."""

    switches: int
    """Working ones. One that serves two networks is counted under the first."""
    GBps_per_node: float
    """One way, with all nodes sending through the top of the network; the mean over all nodes."""
    oversubscription: float | None
    """The nodes' ports over what passes. None where nothing does."""
    port_GBps_per_node: float
    devices_cut_off: int
    """Nodes, switches and other devices."""
    estimated: bool
    shares_switches_with: tuple[NetworkName, ...] = ()
    """Networks whose traffic takes from the same bandwidth."""
    path: StoragePath | None = None
    cut_off: CutOff | None = field(default=None, metadata=NOT_IN_JSON, compare=False, repr=False)


Networks = dict[NetworkName, NetworkSummary]


def solve_networks(fabric: Fabric, bisection: Bisection) -> Networks:
    """Return each network that the design has.

    Cost: linear in the links, and up to three flows over the switches of each side network.
    """
    wirings = find_networks(fabric)
    examples = fabric.components.example
    sizes = fabric.components.class_sizes * mark_switches(fabric, examples)
    switches = dict.fromkeys(NETWORKS, 0)
    for role, count in enumerate(np.bincount(fabric.components.role[examples], sizes)):
        switches[ROLE_NETWORKS[ROLES[role]][0]] += int(count)
    users = {name: _users(fabric, wiring) for name, wiring in wirings.items()}
    networks: Networks = {}
    if switches["compute"] or fabric.graph.outer.carries.any():
        guests = tuple(name for name, own in users.items() if "compute" in own)
        networks["compute"] = _compute(fabric, bisection, switches["compute"], guests)
    for name, wiring in wirings.items():
        ports_GBps, GBps = (
            float(wiring.port_GBps[wiring.is_node_port].sum()),
            throughput_GBps(wiring),
        )
        cut_off = remember(f"cut off from {name}", wiring, partial(_cut_off, fabric, wiring))
        nodes = max(wiring.nodes, 1)
        networks[name] = NetworkSummary(
            switches=switches[name],
            GBps_per_node=GBps / nodes,
            oversubscription=ports_GBps / GBps if GBps else None,
            port_GBps_per_node=ports_GBps / nodes,
            devices_cut_off=sum(map(len, vars(cut_off).values())),
            estimated=wiring.estimated,
            shares_switches_with=tuple(own for own in NETWORKS if own in users[name] - {name}),
            path=storage_path(fabric, wiring),
            cut_off=cut_off,
        )
    return networks


def _users(fabric: Fabric, wiring: NetworkWiring) -> set[NetworkName]:
    """Return the networks that the switches at this one's ports serve."""
    roles = set(fabric.components.role[wiring.switches[wiring.has_node]].tolist())
    return {name for role in roles for name in ROLE_NETWORKS[ROLES[role]]}


def _compute(
    fabric: Fabric, bisection: Bisection, switches: int, guests: tuple[NetworkName, ...]
) -> NetworkSummary:
    """Its taper is that of the scale-out bisection, which knows of paths through the nodes."""
    uplinks, tiers = fabric.uplinks, fabric.tiers
    is_used = fabric.graph.outer_joins.take(uplinks.row) & (tiers.island.take(uplinks.near) >= 0)
    ports_GBps = float(uplinks.capacity_GBps[is_used].sum()) / max(tiers.hosts, 1)
    cut = bisection.tiers.get("scale-out")
    taper = None if tiers.groups > 1 or not ports_GBps else cut.oversubscription if cut else 1.0
    apart = fabric.gpus[:0]
    if tiers.groups > 1:
        group = tiers.group[fabric.gpus]
        apart = fabric.gpus[group != np.bincount(group).argmax()]
    return NetworkSummary(
        switches=switches,
        GBps_per_node=ports_GBps / max(taper, 1) if taper else 0.0,
        oversubscription=taper and max(taper, 1.0),
        port_GBps_per_node=ports_GBps,
        devices_cut_off=len(distinct(tiers.host[apart])[0]),
        estimated=bool(cut and cut.estimated),
        shares_switches_with=guests,
    )


def throughput_GBps(wiring: NetworkWiring) -> float:
    """Return the maximum flow from the nodes' ports to the top of the network.

    Definition: leaves are the live switches with a node's port. The top is the first tier above
    them at which they are all joined. With no tier above, a leaf passes what its trunks take and
    what comes from nodes that are on every leaf; or all, if every node of its piece is on it.
    """
    return remember(f"{wiring.name} throughput", wiring, lambda: _throughput_GBps(wiring))


def _throughput_GBps(wiring: NetworkWiring) -> float:
    size, piece, a, b = len(wiring.switches), wiring.piece, wiring.trunk_a, wiring.trunk_b
    down_GBps = wiring.down_GBps
    nodes = np.bincount(wiring.pair_nodes_with(piece[wiring.port_switch])[1], minlength=size)[piece]
    is_top = _mark_top(wiring, down_GBps > 0)
    is_flat = ~np.isin(piece, piece[is_top])
    trunk_GBps = np.bincount(np.r_[a, b], np.tile(wiring.trunk_GBps, 2), size)
    has_all = np.bincount(wiring.nodes_on_switches[1], minlength=size) == nodes
    flat_GBps = np.where(
        has_all, down_GBps, np.minimum(down_GBps, trunk_GBps + _local_GBps(wiring))
    )
    tiered_GBps = _flow(wiring, down_GBps * ~is_flat, is_top * down_GBps.sum())
    return tiered_GBps + float(flat_GBps[is_flat].sum())


def _local_GBps(wiring: NetworkWiring) -> Floats:
    """Return, by switch, the ports of the nodes that are on every leaf of its piece."""
    size, piece = len(wiring.switches), wiring.piece
    node, leaf = wiring.nodes_on_switches
    leaves = np.bincount(piece[distinct(leaf)[0]], minlength=size)
    keys, own_leaves = np.unique(node * size + piece[leaf], return_counts=True)
    port_keys = wiring.port_device.astype(np.int64) * size + piece[wiring.port_switch]
    is_local = np.isin(port_keys, keys[own_leaves == leaves[keys % size]])
    return np.bincount(wiring.port_switch, wiring.port_GBps * is_local, size).astype(float)


def _mark_top(wiring: NetworkWiring, is_leaf: Bools) -> Bools:
    size, piece, a, b = len(is_leaf), wiring.piece, wiring.trunk_a, wiring.trunk_b
    has_server = np.isin(np.arange(size), wiring.port_switch[wiring.is_server[wiring.port_device]])
    is_top, below = np.zeros(size, bool), is_leaf.copy()
    is_open = np.isin(piece, piece[is_leaf])
    while True:
        tier = np.zeros(size, bool)
        tier[b[below[a]]] = tier[a[below[b]]] = True
        tier &= is_open & ~below
        if not tier.any():
            return is_top
        # Leaves of arrays can be as far from the nodes as the cores are.
        cores = tier & ~has_server
        is_top[np.isin(piece, piece[tier])] = False
        is_top |= cores | (tier & ~np.isin(piece, piece[cores]))
        below |= tier
        inside = below[a] & below[b]
        labels = connected_labels(size, a[inside], b[inside])
        one_of_each = np.unique(labels[is_leaf], return_index=True)[1]
        is_open &= np.bincount(piece[is_leaf][one_of_each], minlength=size)[piece] > 1


def _flow(
    wiring: NetworkWiring,
    supply_GBps: Floats,
    demand_GBps: Floats,
    more: tuple[Ints, Ints, Floats] | None = None,
) -> float:
    """Return the maximum flow over the trunks and any `more` edges. The amounts are by vertex."""
    fed, drained = np.flatnonzero(supply_GBps), np.flatnonzero(demand_GBps)
    source = len(demand_GBps)
    if not (len(fed) and len(drained)):
        return 0.0
    edges = [
        (wiring.trunk_a, wiring.trunk_b, wiring.trunk_GBps),
        (np.full(len(fed), source), fed, supply_GBps[fed]),
        (drained, np.full(len(drained), source + 1), demand_GBps[drained]),
        *filter(None, [more]),
    ]
    a, b, GBps = map(np.concatenate, zip(*edges, strict=True))
    used, ends = distinct(np.concatenate([a, b]))
    flow = max_flow(len(used), ends[: len(a)], ends[len(a) :], GBps, len(used) - 2, len(used) - 1)
    return float(f"{flow.value:.12g}")


def storage_path(fabric: Fabric, wiring: NetworkWiring) -> StoragePath | None:
    """Return the maximum flows between the nodes' ports and the arrays; None with no array.

    An array that states no rate is limited by its ports alone.
    """
    if not wiring.is_server.any():
        return None
    specs = [
        [(getattr(part, key), part.is_estimate(key)) for key in _ARRAY_SPECS]
        for part in fabric.parts
    ]
    return remember("storage path", Content(wiring, specs), lambda: _storage_path(fabric, wiring))


def _storage_path(fabric: Fabric, wiring: NetworkWiring) -> StoragePath:
    size, servers = len(wiring.switches), np.flatnonzero(wiring.is_server)
    arrays = np.flatnonzero(mark_arrays(fabric))
    arrays = arrays[wiring.is_server[wiring.device[arrays]]]
    used, kind = distinct(fabric.components.part[arrays])
    parts = [fabric.parts[part] for part in used]
    supply_GBps = wiring.down_GBps
    ports = np.flatnonzero(wiring.is_server[wiring.port_device])
    ports = ports[wiring.is_live[wiring.port_switch[ports]]]
    direct = np.flatnonzero(wiring.is_in_server & (supply_GBps > 0))
    devices = np.concatenate([wiring.port_device[ports], wiring.device[wiring.switches[direct]]])
    to_arrays = (
        np.concatenate([wiring.port_switch[ports], direct]),
        size + servers.searchsorted(devices),
        np.concatenate([wiring.port_GBps[ports], supply_GBps[direct]]),
    )

    def by_server(key: str) -> Floats:
        if not parts:
            return np.full(len(servers), np.nan)
        stated = np.array([getattr(part, key) for part in parts], float)[kind]
        server = servers.searchsorted(wiring.device[arrays])
        return np.bincount(server, stated, len(servers)).astype(float)

    def flow(limit_GBps: Floats) -> float:
        demand_GBps = np.concatenate([np.zeros(size), np.fmin(limit_GBps, supply_GBps.sum())])
        return _flow(wiring, supply_GBps, demand_GBps, to_arrays)

    read_GBps, write_GBps, TB = map(by_server, _ARRAY_SPECS)
    is_rated = not np.isnan(read_GBps + write_GBps).any()
    return StoragePath(
        arrays=len(servers),
        capacity_TB=None if np.isnan(TB).any() else float(TB[wiring.is_reached[servers]].sum()),
        read_GBps=flow(read_GBps),
        write_GBps=flow(write_GBps),
        arrays_read_GBps=float(read_GBps.sum()) if is_rated else None,
        estimated=wiring.estimated
        or not is_rated
        or any(part.is_estimate(key) for part in parts for key in _ARRAY_SPECS[:2]),
    )


def _cut_off(fabric: Fabric, wiring: NetworkWiring) -> CutOff:
    is_lost = wiring.is_server.copy()
    is_lost[wiring.port_device] = is_lost[: wiring.nodes] = True
    is_lost &= ~wiring.is_reached
    members = np.flatnonzero(is_lost.take(wiring.device))
    # A device is best named by its port on this network, and a node with none by a GPU.
    is_port = np.isin(members, wiring.port_end[is_lost[wiring.port_device]])
    likeness = 2 * is_port + fabric.is_kind("gpu")[members]
    members = members[np.argsort(-likeness, kind="stable")]
    lost, first = np.unique(wiring.device[members], return_index=True)
    is_node = lost < wiring.nodes
    switches = wiring.switches[wiring.is_own & ~wiring.is_live]
    return CutOff(members[first[is_node]], switches, members[first[~is_node]])

"""One network as a small graph: a vertex for each switch, and for each device at its ends."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.networks import MAX_MANAGEMENT_PORT_GBPS
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Bools, Floats, Ints, distinct
from designer.model.base import NETWORKS
from designer.topologies.listings import system_title


@dataclass(frozen=True, eq=False)
class DeviceGraph:
    """The ends come first, each kind of vertex in the order of the design."""

    fabric: Fabric
    component: Ints
    """By vertex: itself, or one of its ports."""
    is_switch: Bools
    gpus: Ints
    is_whole: bool
    """An end is a whole device, such as a server, and not one chip."""
    bundles: Bundles
    rows: Ints
    """By edge: its row of `bundles`."""
    a: Ints
    b: Ints
    end_kind: str = ""
    """What every end is, where that is neither a part nor a host."""

    @property
    def size(self) -> int:
        return len(self.component)

    @cached_property
    def working(self) -> Ints:
        """By edge: its cables that have not failed."""
        count: Ints = self.bundles.count[self.rows] * ~self.bundles.failed[self.rows]
        return count

    @cached_property
    def GBps(self) -> Floats:
        return self.working * self.bundles.bandwidth_GBps[self.rows]

    @cached_property
    def failed(self) -> Bools:
        """By vertex. A device has failed if all of its ports have."""
        works, parts = np.zeros(self.size, bool), self.fabric.components
        if not parts.failed.any():
            return works
        for vertex, end in ((self.a, self.bundles.a), (self.b, self.bundles.b)):
            works[vertex[~parts.failed[end[self.rows]]]] = True
        return ~works

    @cached_property
    def _kinds(self) -> tuple[Ints, list[str]]:
        fabric, parts = self.fabric, self.fabric.components
        names = [own.name or id_ for own, id_ in zip(fabric.parts, fabric.part_ids, strict=True)]
        kind = parts.part[self.component].astype(np.int64)
        if self.end_kind:
            kind[~self.is_switch] = len(names)
            names.append(self.end_kind)
        elif self.is_whole:
            boxes, scope = fabric.enclosures, fabric.netlist.instances.scope
            box, host = boxes.box[self.component], fabric.tiers.host_instance[self.component]
            is_boxed = ~boxes.is_loose[box] & (boxes.component[box] == NONE)
            block = np.where(host != NONE, host, np.where(is_boxed, boxes.instance[box], 0))
            is_named = ~self.is_switch & (block > 0)
            kind[~self.is_switch & (self.gpus > 0)] = len(names)
            kind[is_named] = len(names) + scope[block[is_named]]
            names += [system_title(own or "host") for own in fabric.netlist.specs.scopes]
        used, kind = distinct(kind)
        return kind, [names[number] for number in used]

    @property
    def kind(self) -> Ints:
        """By vertex: an index of `kind_names`."""
        return self._kinds[0]

    @property
    def kind_names(self) -> list[str]:
        """The names of the parts, and of the blocks that whole devices are."""
        return self._kinds[1]

    def short_kind(self, vertex: int) -> str:
        """Return the name of a vertex's kind, less whatever follows a comma or a bracket."""
        name: str = self.kind_names[self.kind[vertex]]
        return name.partition(",")[0].partition(" (")[0]

    def name_of(self, vertex: int) -> str:
        component = int(self.component[vertex])
        host = self.fabric.tiers.host_instance[component]
        if self.is_whole and not self.is_switch[vertex] and host > 0:
            return self.fabric.instance_id(host)
        return self.fabric.component_id(component)


def part_of_wiring(wiring: DeviceGraph, edges: Ints) -> DeviceGraph:
    """Return some edges of a wiring, with the vertices that they touch."""
    used, ends = distinct(np.concatenate([wiring.a[edges], wiring.b[edges]]))
    vertices = {key: getattr(wiring, key)[used] for key in ("component", "is_switch", "gpus")}
    a, b = np.split(ends, 2)
    return replace(wiring, rows=wiring.rows[edges], a=a, b=b, **vertices)


def network_edges(fabric: Fabric) -> dict[str, Ints]:
    """Return the scale-out edges of the forwarding graph, by the name of their network."""
    graph = fabric.graph
    outer = np.flatnonzero(graph.tier == SCALE_OUT)
    if not fabric.component_network[np.r_[graph.a[outer], graph.b[outer]]].any():
        return {"compute": outer}
    network = fabric.link_network[graph.link[outer]]
    return {name: outer[network == number] for number, name in enumerate(NETWORKS)}


def switches_of(fabric: Fabric, network: str) -> Bools:
    is_own: Bools = fabric.is_kind("switch") & (fabric.tiers.island == NONE)
    is_own &= fabric.component_network == NETWORKS.index(network)
    return is_own


def network_wiring(fabric: Fabric, network: str, edges: Ints, device: Ints) -> DeviceGraph | None:
    """Return a network's switches and devices; None if it has no links of its own."""
    graph, relays = fabric.graph, switches_of(fabric, network)
    if network != "compute" and relays.any():
        # This leaves out a fabric manager's cable into the fabric that it manages.
        edges = edges[relays[graph.a[edges]] | relays[graph.b[edges]]]
    return device_wiring(fabric, graph, edges, relays, device) if len(edges) else None


def chip_wiring(fabric: Fabric, rows: Ints, relays: Bools) -> DeviceGraph:
    """Return some edges of the forwarding graph, with a vertex for each component."""
    return device_wiring(fabric, fabric.graph, rows, relays, None)


def device_wiring(
    fabric: Fabric, bundles: Bundles, rows: Ints, relays: Bools, device: Ints | None
) -> DeviceGraph:
    """Return some bundles, with a vertex for each component that `relays` and for each device.

    Another network's switch is a device at its management port, and relays at any faster one.
    """
    owner = np.arange(fabric.size) if device is None else device
    devices = int(owner.max()) + 1
    key = np.where(relays, devices + np.arange(fabric.size), owner).astype(np.int32)
    ends = bundles.a[rows], bundles.b[rows]
    keys = [key[end] for end in ends]
    if device is not None and fabric.component_network[relays].any():
        is_trunk = bundles.bandwidth_GBps[rows] > MAX_MANAGEMENT_PORT_GBPS
        is_switch = fabric.is_kind("switch")
        is_trunk &= is_switch[ends[0]] & is_switch[ends[1]]
        keys = [np.where(is_trunk, devices + end, own) for end, own in zip(ends, keys, strict=True)]
    component = np.full(devices + fabric.size, NONE, np.int32)
    for end, own in zip(ends, keys, strict=True):
        component[own] = end
    used = np.flatnonzero(component != NONE)
    vertex = np.cumsum(component != NONE, dtype=np.int32) - 1
    gpus = np.bincount(owner[fabric.is_kind("gpu")], minlength=len(component))[used]
    a, b = vertex[keys[0]], vertex[keys[1]]
    if (is_loop := a == b).any():
        rows, a, b = rows[~is_loop], a[~is_loop], b[~is_loop]
    is_whole = device is not None
    return DeviceGraph(
        fabric, component[used], used >= devices, gpus, is_whole, bundles, rows, a, b
    )

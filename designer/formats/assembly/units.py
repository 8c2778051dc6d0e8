"""The blocks that a network's hosts are made of: a server, or a rack of several hosts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.formats.assembly.context import ImportContext, Needs
from designer.formats.assembly.host_nics import Adapter, assign_adapters
from designer.formats.assembly.racks import TRAY_GPUS
from designer.formats.description import Device, HostDump, NetPort
from designer.formats.devices import at_least, devices
from designer.graph.arrays import Ints
from designer.model.base import ROLES, Role
from designer.model.design import Block, Design
from designer.model.errors import InputError
from designer.model.naming import free_name
from designer.model.wiring import Changes, Component, Patch

_MAX_GPUS_ON_CPUS = 4
_USUAL_GPU_COUNTS = (1, 2, 3, 4, 6, 8)


@dataclass(frozen=True)
class Nic:
    """A part with network ports, named from inside its unit."""

    id: str
    names: tuple[str, ...]
    role: Role
    part: str
    row: int


def nics_by_host(fabric: Fabric, hosts: Ints) -> dict[int, list[Nic]]:
    """Return the NICs (and GPUs with network ports) of each host; `hosts` has each component's."""
    has_ports = np.array(
        [any(t.tier == "scale-out" for pool in own for t in pool.types) for own in fabric.pools],
        bool,
    )
    is_edge = (fabric.is_kind("nic") | fabric.is_kind("gpu")) & has_ports[fabric.components.part]
    found: dict[int, list[Nic]] = {
        host: [] for host in dict.fromkeys(hosts.tolist()) if host != NONE
    }
    for row in np.flatnonzero(is_edge & (hosts != NONE)).tolist():
        name, host = fabric.component_id(row), int(hosts[row])
        inner = name.removeprefix(f"{fabric.instance_id(host)}/")
        stated = fabric.component_spec(row).tags.get("devices", "").split(",")
        role = ROLES[fabric.components.role[row]]
        part = fabric.part_ids[fabric.components.part[row]]
        found[host].append(Nic(name, (*filter(None, stated), inner), role, part, row))
    return found


def expand_block(context: ImportContext, block_name: str) -> Fabric:
    return expand(context.finish(Block()).only(block_name), block_name)


def unit_nics(context: ImportContext, block_name: str) -> list[list[Nic]]:
    """Return the NICs of each host in a block."""
    fabric = expand_block(context, block_name)
    return list(nics_by_host(fabric, fabric.tiers.host_instance).values())


def node_block(context: ImportContext, node: Design) -> str:
    """Define the user's node design as a block; one with no host marked is a host itself."""
    context.adopt(node)
    is_host = node.host or not any(block.host for block in node.blocks.values())
    return context.add_block("node", node.as_block().model_copy(update={"host": is_host}))


def fit_node(context: ImportContext, block_name: str, adapters: Sequence[Adapter]) -> str:
    """Return a variant of a node's block whose NICs are the adapters, by name and by rate."""
    block = context.blocks[block_name]
    patches, added = [], list[Component]()
    for nics in unit_nics(context, block_name):
        by_id = {nic.id: nic for nic in nics}
        matched = assign_adapters(
            context, adapters, {nic.id: (nic.names, nic.role) for nic in nics}
        )
        for adapter in adapters:
            nic = by_id.get(matched.get(adapter.name, ""))
            if nic is not None:
                patches.append(_patch(context, nic, adapter))
            elif adapter.role == "compute" or not block.host:
                cause = f"the node has no NIC left for {adapter.name}, one of {len(adapters)}."
                fix = "Choose a node with more NICs, or set storage or management for that network."
                raise InputError(cause, fix, "node")
            else:
                part = context.fitted(devices().nics[-1].part, *adapter.cases)
                name = free_name(
                    f"{adapter.role}-port", [c.id for c in (*block.components, *added)]
                )
                tags = {"devices": adapter.name}
                added.append(Component(id=name, part=part, role=adapter.role, tags=tags))
    update = {"components": (*block.components, *added), "patches": (*block.patches, *patches)}
    return context.add_block(f"{block_name}-cabled", block.model_copy(update=update))


def _patch(context: ImportContext, nic: Nic, adapter: Adapter) -> Patch:
    part = context.fitted(nic.part, *adapter.cases)
    changes = Changes(
        part=part if part != nic.part else None,
        role=adapter.role if adapter.role != nic.role else None,
        tags={"devices": adapter.name},
    )
    return Patch(target=nic.id, set=changes)


def assumed_dump(
    context: ImportContext, adapters: Sequence[Adapter], has_gpus: bool = True
) -> HostDump:
    """Describe a host that no file does: a GPU for each compute adapter, each beside its NIC."""
    names = [adapter.name for adapter in adapters if adapter.role == "compute" and has_gpus]
    needs: Needs = sum((case for a in adapters if a.name in names for case in a.cases), Counter())
    Gbps = max(
        (8 * context.GBps(type_id) for type_id, _ in needs), default=context.options.link_gbps
    )
    nearest = min(_USUAL_GPU_COUNTS, key=lambda count: (abs(count - len(names)), -count))
    gpus = (context.options.gpus_per_host or nearest) * has_gpus
    dump = HostDump(
        shows_sockets=True, likely_gpu=at_least(devices().gpus_by_network_Gbps, Gbps or 400)
    )
    _add_host(dump, gpus, names if adapters else [f"nic{n}" for n in range(gpus)])
    for position, adapter in enumerate(a for a in adapters if a.name not in names):
        cpu = dump.of_kind("cpu")[position % len(dump.of_kind("cpu"))]
        dump.devices.append(
            Device(f"apart {position}", "nic", cpu.key, ports=(NetPort(adapter.name),))
        )
    return dump


def assumed_tray(context: ImportContext) -> HostDump:
    """Describe a host of a rack that no file does."""
    dump = HostDump(shows_sockets=True, likely_gpu=devices().usual_gpus["rack"])
    gpus = context.options.gpus_per_host or TRAY_GPUS
    _add_host(dump, gpus, [f"nic{n}" for n in range(gpus)])
    return dump


def _add_host(dump: HostDump, gpus: int, nic_names: Sequence[str]) -> None:
    sockets = 2 if gpus > 2 else 1
    cpus = [Device(f"cpu {n}", "cpu", number=n) for n in range(sockets)]
    dump.devices += cpus
    parents = []
    for number in range(gpus):
        parent = cpus[number * sockets // gpus].key
        if gpus > _MAX_GPUS_ON_CPUS:
            dump.devices.append(Device(f"switch {number}", "pcie-switch", parent))
            parent = dump.devices[-1].key
        dump.devices.append(Device(f"gpu {number}", "gpu", parent, number=number))
        parents.append(parent)
    for position, name in enumerate(nic_names):
        parent = parents[position * gpus // len(nic_names)]
        ports = (NetPort(name),)
        dump.devices.append(Device(f"nic {name}", "nic", parent, ports=ports, role="compute"))

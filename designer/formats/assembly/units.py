"""The blocks that a network's hosts are made of: a server, or a rack of several hosts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.formats.assembly.context import ImportContext, Needs
from designer.formats.assembly.folding import merged_runs
from designer.formats.assembly.gpu_model import gpu_parts, link_sums, resolve_shared, scale_up_port
from designer.formats.assembly.host import TRACE_M
from designer.formats.assembly.host_nics import Adapter, assign_adapters
from designer.formats.assembly.scale_up import through_chips
from designer.formats.description import HIDDEN_SWITCH, Device, GpuLink, HostDump, NetPort
from designer.formats.devices import at_least, devices
from designer.graph.arrays import Ints
from designer.model.base import ROLES, Role
from designer.model.design import Block, Design
from designer.model.errors import InputError
from designer.model.naming import free_name
from designer.model.wiring import Changes, Component, Patch, WiringRule

_MAX_GPUS_ON_CPUS = 4
_USUAL_GPU_COUNTS = (1, 2, 3, 4, 6, 8)
TRAY_GPUS = 4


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


@dataclass(frozen=True)
class TrayDump:
    """A host whose NVLinks leave it: its dump without them, and how many each GPU has."""

    dump: HostDump
    gpu_part: str
    links: tuple[int, ...]


def tray_of(context: ImportContext, dump: HostDump) -> TrayDump | None:
    """Return a host as a tray, if its GPUs are made for racks or the user says that it is one."""
    dump = _first_host(dump)
    wanted, gpus = context.options.slurm_blocks, dump.gpus()
    if not gpus or wanted == "leaf" or context.options.scale_up in ("mesh", "none"):
        return None
    trial = ImportContext(context.options)  # Its assumptions are about a host that stands alone.
    if _is_unnamed_tray(trial, dump):
        dump = replace(dump, likely_gpu=devices().usual_gpus["rack"])
    part_id = gpu_parts(trial, dump)[1]
    port, known = scale_up_port(trial, part_id), devices().gpu(part_id)
    # Where no file shows the hosts of a block, they are trays whatever GPU they are given.
    is_said = wanted == "nvlink" or dump.likely_gpu == devices().usual_gpus["rack"]
    if port is None or not (known.always_switched or is_said):
        return None
    cpus = {cpu.key for cpu in dump.of_kind("cpu")}
    to_cpus = [link for link in dump.gpu_links or () if link.peer in cpus]
    shown = link_sums(k for k in resolve_shared(trial, dump, part_id) if k.peer not in cpus)
    # A GPU that shows no link, among peers that show some, has lost them.
    links = tuple(min(shown[gpu.key], port[1]) if +shown else port[1] for gpu in gpus)
    inside = [device for device in dump.devices if device.kind != "gpu-switch"]
    return TrayDump(
        replace(dump, devices=inside, gpu_links=to_cpus, likely_gpu=part_id), part_id, links
    )


def _first_host(dump: HostDump) -> HostDump:
    """NCCL dumps every tray of a job, which may be only some of a rack's."""
    host = next((gpu.host for gpu in dump.gpus()), None)
    if host is None:
        return dump
    own = [replace(device, host=None) for device in dump.devices if device.host == host]
    keys = {device.key for device in own}
    links = dump.gpu_links and [link for link in dump.gpu_links if link.gpu in keys]
    return replace(dump, devices=own, gpu_links=links)


def _is_unnamed_tray(context: ImportContext, dump: HostDump) -> bool:
    """Say whether a host names no GPU, and shows nothing that a rack's tray would not."""
    gpus, port = dump.gpus(), scale_up_port(context, devices().usual_gpus["rack"])
    if dump.likely_gpu or dump.vendor == "amd" or any(gpu.model or gpu.pci_id for gpu in gpus):
        return False
    if dump.gpu_links is None:
        return len(gpus) <= TRAY_GPUS and context.options.slurm_blocks == "nvlink"
    counts = [link.count for link in dump.gpu_links]
    return len(gpus) == TRAY_GPUS and port is not None and port[1] in counts


def rack_block(context: ImportContext, trays: Sequence[tuple[str, TrayDump]]) -> Block:
    """Return a rack of trays, each given with the name of its block, and of their switch chips."""
    gpu_part, rack, hidden = trays[0][1].gpu_part, HostDump(), []
    hosts = [Component(id=f"node[{n}]", block=block) for n, (block, _) in enumerate(trays)]
    for host, (_, tray) in zip(hosts, trays, strict=True):
        for number, count in enumerate(tray.links):
            rack.devices.append(Device(f"{host.id}/gpu{number}", "gpu", host=host.id))
            hidden.append(GpuLink(rack.devices[-1].key, HIDDEN_SWITCH, count))
    dealt = through_chips(context, rack, hidden, gpu_part)
    chips = {chip.key: f"nvswitch{n}" for n, chip in enumerate(rack.of_kind("gpu-switch"))}
    type_id = (scale_up_port(context, gpu_part) or ("", 0))[0]
    needs: dict[str, Needs] = defaultdict(Counter)
    shares: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for link in dealt:
        needs[chips[link.peer]][type_id, None] += link.count or 1
        shares[link.gpu].append((chips[link.peer], link.count or 1))
    runs = [(own, tuple(gpus)) for own, gpus in groupby(shares, shares.__getitem__)]
    wiring = tuple(
        WiringRule(
            pattern="each-to-each",
            sources=gpus,
            targets=tuple(chip for chip, _ in same),
            type=type_id,
            count=count,
            medium="pcb",
            length_m=TRACE_M,
        )
        for own, gpus in runs
        for count, same in groupby(own, itemgetter(1))
    )
    usual = devices().gpu(gpu_part).switch or context.switch_for([type_id])
    part_id = context.fitted(usual, *needs.values())
    switches = (Component(id=name, part=part_id) for name in chips.values())
    return Block(components=(*merged_runs(hosts), *switches), wiring=wiring)

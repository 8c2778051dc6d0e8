"""Builds one host's parts and links from its dump."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import combinations

from designer.formats.assembly.context import ImportContext, Needs, needs_of
from designer.formats.assembly.folding import with_host_blocks
from designer.formats.assembly.gpu_model import gpu_parts, scale_up_port
from designer.formats.assembly.host_nics import Adapter, nic_names, nic_part, settle_nics
from designer.formats.assembly.scale_up import complete_gpu_links, cpu_link_type, note_missing_links
from designer.formats.description import Device, DeviceKind, GpuLink, HostDump, some_of
from designer.formats.devices import devices, identify
from designer.formats.options import matches
from designer.model.arithmetic import ceil_div
from designer.model.design import Block
from designer.model.units import counted
from designer.model.wiring import Component, Link

_STEMS: dict[DeviceKind, str] = {
    "gpu": "gpu",
    "gpu-switch": "nvswitch",
    "cpu": "cpu",
    "pcie-switch": "pcie",
    "nic": "nic",
    "unknown": "device",
}
TRACE_M = 0.2
_FULL_WIDTH = 16


def build_host(context: ImportContext, dump: HostDump, adapters: Sequence[Adapter] = ()) -> Block:
    """Return a dump's hardware. Where it spans several hosts, each is a block inside."""
    dump = deepcopy(dump)
    context.note(dump.notes)
    _identify_unknown(context, dump)
    drop_package_bridges(dump)
    parts, gpu_part = gpu_parts(context, dump)
    _merge_numa_nodes(context, dump)
    nic_of = settle_nics(context, dump, adapters)
    cpu_part = _cpu_part(context, dump, gpu_part)
    gpu_links = complete_gpu_links(context, dump, gpu_part, cpu_part) if parts else []
    ids = _ids(dump)
    for device in dump.devices:
        if device.kind == "nic":
            own = [adapter for adapter in adapters if nic_of[adapter.name] == device.key]
            parts[device.key] = nic_part(context, device, devices().gpu(gpu_part).nic, own)
        elif device.kind in ("cpu", "unknown"):
            parts[device.key] = cpu_part if device.kind == "cpu" else "unknown-pci-device"
    wiring = Wiring(context, dump, ids, parts, gpu_part, cpu_part)
    links = [*wiring.gpu_links(gpu_links), *wiring.uplinks(gpu_links), *wiring.socket_links()]
    note_missing_links(context, gpu_links, {gpu.key: ids[gpu.key] for gpu in dump.gpus()})
    if not dump.shows_nics and not adapters:
        context.assume("The file shows no NICs, so the host has none; a network file adds them.")
    block = Block(host=True, components=wiring.components(links), links=tuple(links))
    paths = {name: name.rpartition("/")[0] for name in ids.values() if "/" in name}
    return with_host_blocks(context, block, paths) if paths else block


def _identify_unknown(context: ImportContext, dump: HostDump) -> None:
    for device in dump.of_kind("unknown"):
        bus_id = device.bus_id or ""
        if matches(context.options.nics, bus_id):
            device.kind = "nic"
        elif matches(context.options.gpus, bus_id):
            device.kind = "gpu"
    unknown = dump.of_kind("unknown")
    if unknown and not dump.gpus() and context.options.gpus is None:
        # Such a file exists to place GPUs, and machines hold as many on each CPU.
        by_cpu = [[d for d in unknown if dump.ancestors(d)[-1] is c] for c in dump.of_kind("cpu")]
        each = min(len(own) for own in by_cpu if own)
        for own in by_cpu:
            for position, device in enumerate(own):
                device.kind = "gpu" if position < each else "nic"
        text = f"The file gives only bus ids: the first {each} of each CPU are taken as GPUs"
        context.assume(f"{text}, and any others as NICs.", "gpus")
        dump.likely_gpu = devices().usual_gpus["no-links"]
    elif unknown:
        names = some_of(device.bus_id or "?" for device in unknown)
        context.assume(f"Nothing says what {names} are: neither GPUs nor NICs.", "gpus")


def drop_package_bridges(dump: HostDump) -> None:
    """Some GPUs show a bridge inside their own package, whose uplink is the real slot."""
    for bridge in dump.of_kind("pcie-switch"):
        below = [device for device in dump.devices if device.parent == bridge.key]
        if bridge.pci_id in devices().bridges_in_gpu_packages and len(below) == 1:
            below[0].parent = bridge.parent
            below[0].uplink = below[0].uplink.narrowed_by(bridge.uplink)
            dump.devices.remove(bridge)


def _merge_numa_nodes(context: ImportContext, dump: HostDump) -> None:
    """Replace NUMA nodes by the sockets that they lie in: two, unless each must be its own."""
    for host in dict.fromkeys(cpu.host for cpu in dump.of_kind("cpu")):
        nodes = sorted(
            (c for c in dump.of_kind("cpu") if c.host == host), key=lambda c: c.number or 0
        )
        is_arm = "arm64" in (nodes[0].model or "")
        sockets = context.options.sockets or (len(nodes) if is_arm else 2)
        if dump.shows_sockets or len(nodes) <= sockets:
            continue
        span = ceil_div((nodes[-1].number or 0) + 1, sockets)
        firsts: dict[int, Device] = {}
        merged = {n.key: firsts.setdefault((n.number or 0) // span, n).key for n in nodes}
        dump.devices = [d for d in dump.devices if merged.get(d.key, d.key) == d.key]
        for device in dump.devices:
            device.parent = merged.get(device.parent or "", device.parent)
        if dump.gpu_links:
            dump.gpu_links = [replace(k, peer=merged.get(k.peer, k.peer)) for k in dump.gpu_links]
        text = f"The {len(nodes)} NUMA nodes are taken to lie in {counted(len(firsts), 'CPU')}."
        context.assume(text, "sockets")


def _cpu_part(context: ImportContext, dump: HostDump, gpu_part: str) -> str:
    model = next((cpu.model for cpu in dump.of_kind("cpu") if cpu.model), None)
    known, usual = identify(devices().cpus, None, model), devices().gpu(gpu_part).cpu
    is_superchip = known is not None and known.part == "grace" and usual == "vera"
    part_id = context.chosen("cpu", "cpu") or (known.part if known and not is_superchip else usual)
    subject = f"The CPU {model} is" if model else "No CPU model is stated: it is"
    text = f"{subject} taken as {context.name_of(part_id)}, with its usual links between sockets."
    context.assume(text, "cpu")
    is_named = context.name_of(part_id).lower().split()[-1] in re.findall(
        r"[\w-]+", (model or "").lower()
    )
    comes_with_gpu = part_id == usual and devices().gpu(gpu_part).superchip
    if not (context.options.cpu or is_named or comes_with_gpu):
        reason = f"the file gives the CPU as {model}" if model else "no file names the CPU"
        context.stand_in(part_id, reason, guesses_links=True)
    return part_id


def _ids(dump: HostDump) -> dict[str, str]:
    hosts = list(dict.fromkeys(device.host for device in dump.devices if device.host))
    ids, counts = {}, Counter[tuple[str | None, str]]()
    for kind, stem in _STEMS.items():
        same = dump.gpus() if kind == "gpu" else dump.of_kind(kind)
        for device in sorted(same, key=lambda d: d.number or 0) if kind == "cpu" else same:
            name = stem if device.role in (None, "compute") else f"{device.role}-{stem}"
            inside = f"node[{hosts.index(device.host)}]/" if device.host else ""
            ids[device.key] = f"{inside}{name}{counts[device.host, name]}"
            counts[device.host, name] += 1
    return ids


@dataclass
class Wiring:
    """One host. `ids` and `parts` are by device key; switches get their parts from their links."""

    context: ImportContext
    dump: HostDump
    ids: dict[str, str]
    parts: dict[str, str]
    gpu_part: str
    cpu_part: str

    def _link(self, a: str, b: str, type_id: str, count: int = 1, lanes: int | None = None) -> Link:
        between = self.ids[a], self.ids[b]
        return Link(
            between=between, type=type_id, count=count, lanes=lanes, medium="pcb", length_m=TRACE_M
        )

    def gpu_links(self, links: list[GpuLink]) -> Iterator[Link]:
        cpus = {cpu.key for cpu in self.dump.of_kind("cpu")}
        port = scale_up_port(self.context, self.gpu_part)
        for link in links:
            to_cpu = link.peer in cpus or port is None
            type_id = cpu_link_type(self.context, self.gpu_part) if to_cpu or not port else port[0]
            yield self._link(link.gpu, link.peer, type_id, link.count or 1)

    def _pcie_generation(self, part_id: str, own_pool_only: bool = False) -> int | None:
        types = [
            type_id
            for pool in self.context.pools(part_id)
            for type_id in pool.type_ids[: 1 if own_pool_only else None]
            if type_id.startswith("pcie") and type_id[4].isdigit()
        ]
        return max((int(type_id[4]) for type_id in types), default=None)

    def uplinks(self, gpu_links: list[GpuLink]) -> Iterator[Link]:
        cpus = {cpu.key for cpu in self.dump.of_kind("cpu")}
        with_cpu_link = {link.gpu for link in gpu_links if link.peer in cpus}
        for device in self.dump.devices:
            is_emulated = False
            if device.kind == "gpu":
                part_id = self.parts[device.key]
                has_pcie = self._pcie_generation(part_id, own_pool_only=True) is not None
                is_superchip = self._is_superchip(part_id)
                if is_superchip and device.key not in with_cpu_link:
                    cpu = self.dump.ancestors(device)[-1]
                    yield self._link(device.key, cpu.key, cpu_link_type(self.context, part_id))
                # Such a GPU's place in the PCIe tree only stands for its own link to the CPU.
                is_emulated = (is_superchip and device.parent in cpus) or (
                    not has_pcie and (is_superchip or device.key in with_cpu_link)
                )
            if device.parent is not None and not is_emulated:
                yield self._pcie_link(device, device.parent)

    def _is_superchip(self, gpu_part: str) -> bool:
        """Say whether a GPU has a link to the CPU of a family other than PCIe."""
        context = self.context
        own, cpu = (
            {context.family(type_id) for type_id, _ in context.ports(part_id, "host")}
            for part_id in (gpu_part, self.cpu_part)
        )
        return bool((own & cpu if "pcie" in own else own) - {"pcie"})

    def _pcie_link(self, device: Device, parent: str) -> Link:
        generation, lanes = device.uplink.generation, device.uplink.lanes or _FULL_WIDTH
        if generation is None:
            newest = (
                self.context.options.pcie_generation or self._pcie_generation(self.gpu_part) or 5
            )
            ends = [self.parts[key] for key in (device.key, parent) if key in self.parts]
            generation = min(
                [newest, *(self._pcie_generation(part_id) or newest for part_id in ends)]
            )
            text = f"PCIe links of no stated speed are x16, up to generation {newest}."
            self.context.assume(text, "pcie_generation")
        self._note_if_slow(device)
        narrowed = lanes if lanes < _FULL_WIDTH else None
        return self._link(device.key, parent, self.context.pcie_type(generation), 1, narrowed)

    def _note_if_slow(self, device: Device) -> None:
        like = (
            d
            for d in self.dump.of_kind(device.kind)
            if (d.pci_id, d.role) == (device.pci_id, device.role)
        )
        best = max((other.uplink for other in like), key=lambda link: link.GBps or 0.0)
        if 0 < (device.uplink.GBps or 0.0) < (best.GBps or 0.0):
            own, name = device.uplink, self.ids[device.key]
            self.context.assume(
                f"{name} runs PCIe {own.generation} x{own.lanes}, where its peers run"
                f" PCIe {best.generation} x{best.lanes}: kept as the file has it.",
                where=[name],
            )

    def socket_links(self) -> Iterator[Link]:
        known = devices().cpu(self.cpu_part)
        own = reversed(self.context.ports(self.cpu_part, "host"))
        type_id, count = (known.socket_link, known.socket_links) if known else next(own, ("qpi", 1))
        cpus = self.dump.of_kind("cpu")
        for a, b in combinations(cpus, 2):
            if a.host == b.host:
                peers = sum(cpu.host == a.host for cpu in cpus) - 1
                yield self._link(a.key, b.key, type_id, max(1, count // peers))

    def components(self, links: list[Link]) -> tuple[Component, ...]:
        context, needs = self.context, needs_of(links)
        by_key = {device.key: device for device in self.dump.devices}
        parts: dict[str, str] = {}
        cases: dict[str, list[Needs]] = {}
        for key, name in self.ids.items():
            kind, own = by_key[key].kind, needs.get(name, Counter())
            parts[key] = self.parts.get(key, "")
            if kind == "pcie-switch":
                like = [needs[self.ids[d.key]] for d in self.dump.of_kind(kind)]
                types = [type_id for case in like for type_id, _ in case]
                parts[key] = context.chosen("pcie_switch", "switch") or context.switch_for(types)
                context.assume(
                    f"Each PCIe switch is taken as {context.name_of(parts[key])}.", "pcie_switch"
                )
            elif kind == "gpu-switch":
                port = scale_up_port(context, self.gpu_part) or ("nvlink4", 0)
                parts[key] = devices().gpu(self.gpu_part).switch or context.switch_for([port[0]])
            cases.setdefault(parts[key], []).append(own)
        fitted = {part_id: context.fitted(part_id, *own) for part_id, own in cases.items()}
        return tuple(
            _component(name, by_key[key], fitted[parts[key]]) for key, name in self.ids.items()
        )


def _component(name: str, device: Device, part_id: str) -> Component:
    tags = {
        "bus_id": device.bus_id,
        "pci_id": device.pci_id,
        "devices": ",".join(nic_names(device)) if device.ports else None,
    }
    return Component(
        id=name,
        part=part_id,
        role=None if device.role == "compute" else device.role,
        tags={key: value for key, value in tags.items() if value},
    )

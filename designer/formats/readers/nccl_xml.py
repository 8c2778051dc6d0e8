"""Reads NCCL and RCCL topology XML: dumps, and the hint files of cloud machines."""

import re
from collections import Counter
from dataclasses import dataclass, field

from designer.formats.description import (
    HIDDEN_SWITCH,
    Device,
    DeviceKind,
    GpuLink,
    HostDump,
    NetPort,
    Pcie,
)
from designer.formats.readers.xml_tree import Tag, parse_xml

SIGN = re.compile(r"<system[\s>]")

GENERATION_OF_GTPS = {2.5: 1, 5.0: 2, 8.0: 3, 16.0: 4, 32.0: 5, 64.0: 6, 128.0: 7}
CPUID_KEYS = ("arch", "vendor", "familyid", "modelid")
SWITCH_CLASS, CPU_CLASS = "0x068000", "0x068001"

_KINDS: dict[str, DeviceKind] = {
    "0x0604": "pcie-switch",
    "0x03": "gpu",
    "0x12": "gpu",
    "0x02": "nic",
}
_HOST_BRIDGE = "0x0600"
_GCN_NUMBERS = {"910": "gfx90a"}
_MAX_LINKS = 1000


@dataclass
class _Reader:
    dump: HostDump = field(default_factory=HostDump)
    by_key: dict[str, Device] = field(default_factory=dict)
    gpu_tags: list[tuple[Device, Device, Tag]] = field(default_factory=list)

    def add(self, device: Device, tag: Tag) -> Device:
        if device.key in self.by_key:
            device.key += f" {len(self.by_key)}"
            if not tag.tags("gpu"):
                text = f"The bus id {device.bus_id} is listed again on line {tag.line}"
                self.dump.assume(f"{text}: both are kept.")
                device.card = device.key
        self.by_key[device.key] = device
        self.dump.devices.append(device)
        return device

    def walk(self, tag: Tag, parent: Device, cpu: Device) -> None:
        for nic in tag.tags("nic"):
            self._add_placeless_nics(nic, parent)
        for pci in tag.tags("pci"):
            if pci.get("class", "").startswith(_HOST_BRIDGE) and not pci.tags("gpu"):
                self.dump.other_pci_ids.append(_pci_id(pci) or "")
                self.walk(pci, parent, cpu)
                continue
            device = self.add(_pci_device(pci, parent), pci)
            if pci.tags("gpu"):
                self.gpu_tags.append((device, cpu, pci.tags("gpu")[0]))
            if device.kind == "pcie-switch":
                self.walk(pci, device, cpu)
            elif pci.tags("pci"):
                raise pci.error(f"{device.bus_id} holds other devices, but is not a switch.")

    def _add_placeless_nics(self, nic: Tag, parent: Device) -> None:
        """A virtual machine lumps adapters together; their GUIDs tell them apart."""
        nets: dict[str | None, list[Tag]] = {}
        for net in nic.tags("net"):
            nets.setdefault(net.get("guid"), []).append(net)
        for own in nets.values():
            key = f"nic {len(self.by_key)}"
            self.add(Device(key, "nic", parent.key, ports=_ports(own), host=parent.host), nic)


def read(text: str) -> HostDump:
    """Read the PCIe tree under each NUMA node, and the links of each GPU."""
    root, reader = parse_xml(text, "system"), _Reader()
    cpus = root.tags("cpu")
    if not cpus:
        raise root.error("<system> holds no <cpu>.", "Use a file from NCCL_TOPO_DUMP_FILE.")
    hosts = list(dict.fromkeys(tag.get("host_hash") for tag in cpus))
    for position, tag in enumerate(cpus):
        host = f"{hosts.index(tag.get('host_hash')):06}" if len(hosts) > 1 else None
        numa = tag.whole("numaid")
        model = " ".join(filter(None, map(tag.get, CPUID_KEYS))) or None
        cpu = Device(f"numa {position}", "cpu", model=model, host=host)
        cpu.number = position if numa is None or numa < 0 else numa
        reader.walk(tag, reader.add(cpu, tag), cpu)
    dump = reader.dump
    dump.vendor = "amd" if root.below("xgmi") or root.get("version") == "2" else "nvidia"
    dump.is_coherent = bool(root.below("c2c"))
    targets = [link.get("target", "?") for link in root.below("pcilink")]
    dump.assume_of(targets, "Cross links between PCIe switches are left out: those to {}.")
    # A dump numbers every GPU; a hint file leaves the links to be found at run time.
    is_dump = any("sm" in gpu.attrib for gpu in root.iter("gpu"))
    if is_dump or root.below("nvlink") or root.below("xgmi"):
        dump.gpu_links = _gpu_links(reader)
    return dump


def _key(host: str | None, bus_id: str) -> str:
    return f"{host or ''} {bus_id.lower()}".strip()


def _pci_id(pci: Tag) -> str | None:
    vendor, number = (pci.get(key, "").lower().removeprefix("0x") for key in ("vendor", "device"))
    return None if vendor in ("", "0000", "ffff") else f"{vendor}:{number}"


def _pci_device(pci: Tag, parent: Device) -> Device:
    bus_id, stated = pci.get("busid", "").lower(), pci.get("class", "")
    if not bus_id:
        raise pci.error("this <pci> has no busid.")
    kind: DeviceKind = next(
        (k for start, k in _KINDS.items() if stated.startswith(start)), "unknown"
    )
    inside: dict[str, DeviceKind] = {"gpu": "gpu", "nic": "nic", "pci": "pcie-switch"}
    kind = next((held for name, held in inside.items() if pci.tags(name)), kind)
    speed = re.match(r"[0-9]{1,3}(?:\.[0-9])?", pci.get("link_speed", ""))
    lanes = pci.whole("link_width") or 0
    generation = GENERATION_OF_GTPS.get(float(speed[0])) if speed else None
    uplink = Pcie(generation, lanes if 0 < lanes <= 32 else None)
    device = Device(_key(parent.host, bus_id), kind, parent.key, uplink, bus_id, host=parent.host)
    device.pci_id = _pci_id(pci)
    device.ports = _ports([net for nic in pci.tags("nic") for net in nic.tags("net")])
    if stated.startswith("0x0207"):
        device.technology = "infiniband"
    elif stated.startswith("0x0200"):
        device.technology = "roce"
    for gpu in pci.tags("gpu")[:1]:
        device.number, gcn = gpu.whole("dev"), gpu.get("gcn")
        if gcn:
            device.model = _GCN_NUMBERS.get(gcn, f"gfx{gcn.removeprefix('gfx')}")
        elif gpu.get("sm"):
            device.model = f"sm{gpu.get('sm')}"
    return device


def _ports(nets: list[Tag]) -> tuple[NetPort, ...]:
    # A plugin for in-network reduction lists the same port a second time.
    speeds = {net.get("name") or f"net{net.get('dev', '')}": net.number("speed") for net in nets}
    return tuple(
        NetPort(name, Mbps / 1000 if Mbps and Mbps > 0 else None) for name, Mbps in speeds.items()
    )


def _gpu_links(reader: _Reader) -> list[GpuLink]:
    dump = reader.dump
    links: dict[frozenset[str], GpuLink] = {}
    absent, repeated, uneven = [], [], []
    own_counts: dict[str, int] = {}
    for gpu, cpu, tag in reader.gpu_tags:
        counts: Counter[str] = Counter()
        for link in tag.tags("nvlink", "xgmi"):
            peer, count = _peer(reader, gpu, cpu, link), _count(link)
            if peer is None:
                absent.append(link.get("target", "?"))
            elif peer == gpu.key:
                own_counts[gpu.key] = count
            elif peer == HIDDEN_SWITCH and _key(gpu.host, link.get("target", "")) in reader.by_key:
                counts[peer] = max(counts[peer], count)
                repeated.append(gpu.key)
            else:
                counts[peer] += count
        for peer, count in (+counts).items():
            pair = frozenset((gpu.key, peer))
            seen = links.setdefault(pair, GpuLink(gpu.key, peer, count))
            if seen.count != count:
                uneven.append(f"{gpu.key} to {peer}")
                links[pair] = GpuLink(gpu.key, peer, min(count, seen.count or 0))
        for c2c in tag.tags("c2c"):
            if GBps := _count(c2c) * max(0.0, c2c.number("bw") or 0.0) / 1000:
                links[frozenset((gpu.key, cpu.key))] = GpuLink(gpu.key, cpu.key, None, GBps)
    paired = list(own_counts)
    for a, b in zip(paired[::2], paired[1::2], strict=False):
        if count := min(own_counts[a], own_counts[b]):
            links.setdefault(frozenset((a, b)), GpuLink(a, b, count))
    text = "The links of {} name the GPU itself, as in a virtual machine: taken as bridges"
    dump.assume_of(paired, f"{text} between neighbouring pairs.")
    dump.assume_of(absent, "Links lead to GPUs that are not in the dump ({}), and are left out.")
    dump.assume_of(repeated, "{} each repeat their switch links for every peer: counted once.")
    dump.assume_of(uneven, "The two ends disagree on the link count of {}: the lower is kept.")
    return list(links.values())


def _count(link: Tag) -> int:
    count = link.whole("count")
    if count is None or not 0 <= count <= _MAX_LINKS:
        raise link.error(f"this <{link.tag}> needs a count from 0 to {_MAX_LINKS}.", "Correct it.")
    return count


def _peer(reader: _Reader, gpu: Device, cpu: Device, link: Tag) -> str | None:
    """Return the key of a link's far end, adding a GPU switch when it is first named."""
    target, target_class = link.get("target", "").lower(), link.get("tclass", "")
    known = reader.by_key.get(_key(gpu.host, target))
    if target_class == CPU_CLASS:
        return cpu.key
    if known is not None and known.kind == "gpu":
        return HIDDEN_SWITCH if target_class == SWITCH_CLASS else known.key
    if not target or target.startswith("fffffff"):
        return HIDDEN_SWITCH
    if target_class != SWITCH_CLASS:
        return None
    key = _key(gpu.host, f"switch {target}")
    if key not in reader.by_key:
        reader.add(Device(key, "gpu-switch", bus_id=target, host=gpu.host), link)
    return key

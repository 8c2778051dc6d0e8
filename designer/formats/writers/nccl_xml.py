"""NCCL and RCCL topology XML for one host, in the strict form that NCCL's own parser needs."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.formats.description import some_of
from designer.formats.devices import Known, KnownGpu, devices
from designer.formats.readers.nccl_xml import (
    CPU_CLASS,
    CPUID_KEYS,
    GENERATION_OF_GTPS,
    SWITCH_CLASS,
)
from designer.formats.writers.exported import Exported, require_gpus
from designer.model.base import KINDS
from designer.model.defaults import lane_Gbps, lanes_of
from designer.model.parts import LinkType

_SWITCH, _NVIDIA_GPU, _AMD_GPU = "0x060400", "0x030200", "0x038000"
_INFINIBAND, _ETHERNET = "0x020700", "0x020000"
_UNSEEN_SWITCH = "fffffff:ffff:ff"
_MAX_ELEMENTS = 256
_UNSAFE = re.compile(r"[^A-Za-z0-9_.:/ -]")
_BUS_ID = re.compile(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-9a-f]")


def write(fabric: Fabric) -> Exported:
    """Write the first host: its PCIe tree under each CPU, and its GPUs' own links."""
    require_gpus(fabric, 1, "an NCCL topology")
    host = _Host(fabric)
    lines = _element("system", {"version": 2 if host.is_amd else 1}, list(host.cpus()))
    losses = [
        "Links between CPUs, NIC roles, the network, power and prices are left out.",
        "Each CPU is written as one NUMA node; NCCL finds what is missing at run time.",
    ]
    if fabric.tiers.hosts > 1:
        losses.insert(0, "The file describes one host: only the first is written.")
    elements = sum(not line.lstrip().startswith("</") for line in lines)
    if elements > _MAX_ELEMENTS and not host.is_amd:
        limit = f"NCCL_TOPO_XML_MAX_NODES, which is {_MAX_ELEMENTS} unless NCCL is rebuilt"
        losses.append(f"NCCL will refuse the file: its {elements} elements are past {limit}.")
    if host.made_up:
        text = "Bus ids must be the real machine's. Set a bus_id tag, or replace these made-up ones"
        losses.append(f"{text}: {some_of(host.made_up)}.")
    if host.unnamed:
        losses.append(
            "Ports with no name are left out, and NCCL finds them by their NIC's bus id. To state "
            f"their rates, set a devices tag, such as mlx5_0, on {some_of(host.unnamed)}."
        )
    return Exported("\n".join([*lines, ""]), tuple(dict.fromkeys([*losses, *host.losses])))


def _element(
    name: str, attributes: dict[str, object], children: list[str] | None = None
) -> list[str]:
    # The parser knows no entities, so a value keeps only characters that need none.
    stated = "".join(
        f' {key}="{_UNSAFE.sub("_", str(value))[:200]}"'
        for key, value in attributes.items()
        if value is not None
    )
    if not children:
        return [f"<{name}{stated}/>"]
    return [f"<{name}{stated}>", *(f"  {line}" for line in children), f"</{name}>"]


def _pcie_speed(link_type: LinkType, lanes: int) -> dict[str, object]:
    GTps = min(GENERATION_OF_GTPS, key=lambda known: abs(known - lane_Gbps(link_type)))
    return {"link_speed": f"{GTps:.1f} GT/s PCIe", "link_width": lanes}


class _Host:
    def __init__(self, fabric: Fabric) -> None:
        self.fabric, self.losses, self.made_up = fabric, list[str](), list[str]()
        tiers, links, first = fabric.tiers, fabric.graph, fabric.gpus[0]
        inside = (tiers.host == tiers.host[first]) & ~fabric.components.failed
        self.kinds = {
            row: KINDS[fabric.components.kind[row]] for row in np.flatnonzero(inside).tolist()
        }
        self.links: dict[int, list[tuple[int, int]]] = {row: [] for row in self.kinds}
        for link in np.flatnonzero((inside[links.a] | inside[links.b]) & ~links.failed).tolist():
            a, b = int(links.a[link]), int(links.b[link])
            for near, far in ((a, b), (b, a)) if a != b else ():
                self.links.get(near, []).append((link, far))
        self.unnamed: list[str] = []
        self.gpus, self.nets = self._of_kind("gpu"), 0
        self.is_amd = (self._known_gpu(first).arch or "").startswith("gfx")
        stated = {
            row: fabric.component_spec(row).tags.get("bus_id", "").lower() for row in self.kinds
        }
        self.bus_ids = {row: own for row, own in stated.items() if _BUS_ID.fullmatch(own)}
        self.below: dict[int | None, list[tuple[int, int | None]]] = {}
        self._grow_tree()

    def _of_kind(self, kind: str) -> list[int]:
        return [row for row, own in self.kinds.items() if own == kind]

    def _part_id(self, row: int) -> str:
        """Return the catalog id that a part is, or is a variant of."""
        part_id = self.fabric.part_ids[self.fabric.components.part[row]]
        own = self.fabric.design.parts.get(part_id)
        return (own.like if own and part_id not in devices().parts else None) or part_id

    def _known_gpu(self, row: int) -> KnownGpu:
        return devices().gpu(self._part_id(row))

    def _is_pcie(self, link: int) -> bool:
        return self.fabric.link_types[int(self.fabric.graph.type[link])].family == "pcie"

    def _grow_tree(self) -> None:
        """Search out from the CPUs; what no PCIe link reaches hangs from its nearest CPU."""
        queue = self._of_kind("cpu")
        placed, cpu_of = set(queue), {cpu: cpu for cpu in queue}
        spare = iter([*self._of_kind("switch"), *self.gpus, *self._of_kind("nic")])
        while True:
            for near in queue:
                for link, far in self.links[near]:
                    if far in self.kinds and far not in placed and self._is_pcie(link):
                        parent = cpu_of.get(near) if near in self.gpus else near
                        self.below.setdefault(parent, []).append((far, link))
                        placed.add(far)
                        queue.append(far)
                        cpu_of |= {far: cpu_of[near]} if near in cpu_of else {}
            root = next((r for r in spare if r not in placed and not self._is_gpu_switch(r)), None)
            if root is None:
                break
            near_cpus = (far for _, far in self.links[root] if self.kinds.get(far) == "cpu")
            cpu = next(near_cpus, next(iter(self._of_kind("cpu")), None))
            self.below.setdefault(cpu, []).append((root, None))
            placed.add(root)
            queue, cpu_of = [root], cpu_of | ({root: cpu} if cpu is not None else {})
        pcie = {link for own in self.links.values() for link, _ in own if self._is_pcie(link)}
        in_tree = {link for own in self.below.values() for _, link in own}
        if pcie - in_tree or any(self.fabric.graph.count[link] > 1 for link in pcie):
            self.losses.append(
                "PCIe is written as a tree: second uplinks and cross links are lost."
            )

    def _is_gpu_switch(self, row: int) -> bool:
        return self.kinds[row] == "switch" and not any(self._is_pcie(k) for k, _ in self.links[row])

    def _bus_id(self, row: int) -> str:
        if row not in self.bus_ids:
            self.bus_ids[row] = self._made_up_id()
        return self.bus_ids[row]

    def _made_up_id(self) -> str:
        domain, bus = divmod(len(self.made_up) + 1, 256)
        self.made_up.append(f"{0xFF00 + domain:04x}:{bus:02x}:00.0")
        return self.made_up[-1]

    def cpus(self) -> Iterator[str]:
        for gpu in self.gpus:
            self._bus_id(gpu)
        cpus: list[int | None] = [*self._of_kind("cpu")] or [None]
        for number, cpu in enumerate(cpus):
            known = devices().cpu(self._part_id(cpu)) if cpu is not None else None
            cpuid = zip(CPUID_KEYS, known.cpuid.split() if known else (), strict=False)
            yield from _element("cpu", {"numaid": number, **dict(cpuid)}, self._children(cpu))

    def _children(self, parent: int | None) -> list[str]:
        return [line for row, link in self.below.get(parent, ()) for line in self._pci(row, link)]

    def _pci(self, row: int, link: int | None) -> list[str]:
        kind, speed, below = self.kinds[row], self._speed(link), self._children(row)
        known: Known | None = self._known_gpu(row)
        if kind == "gpu":
            pci_class, inside = _AMD_GPU if self.is_amd else _NVIDIA_GPU, self._gpu(row)
        elif kind == "nic":
            known = next((nic for nic in devices().nics if nic.part == self._part_id(row)), None)
            pci_class, inside = self._nic(row)
        elif kind == "switch":
            pci_class, inside = _SWITCH, below
        else:
            return below
        stated = self.fabric.component_spec(row).tags.get("pci_id")
        pci_id = stated or next(iter(known.pci_ids if known else ()), "")
        ids = dict(
            zip(("vendor", "device"), (f"0x{n}" for n in pci_id.split(":") if n), strict=False)
        )
        device = {"busid": self._bus_id(row), "class": pci_class, **ids}
        if kind != "nic" or not below:
            return _element("pci", device | speed, inside)
        # An adapter with a PCIe switch of its own meets it at full rate, whatever the uplink's.
        own = _element("pci", device | self._full_speed(row), inside)
        return _element(
            "pci", {"busid": self._made_up_id(), "class": _SWITCH, **speed}, own + below
        )

    def _speed(self, link: int | None) -> dict[str, object]:
        if link is None:
            return {}
        links = self.fabric.graph
        return _pcie_speed(self.fabric.link_types[links.runs_as[link]], int(links.lanes[link]))

    def _full_speed(self, row: int) -> dict[str, object]:
        """Return that of a part's best PCIe port."""
        pools = self.fabric.pools[self.fabric.components.part[row]]
        types = [pool.types[0] for pool in pools if pool.types[0].family == "pcie"]
        best = max(types, key=lambda own: own.bandwidth_GBps or 0.0, default=None)
        return {} if best is None else _pcie_speed(best, lanes_of(best))

    def _gpu(self, row: int) -> list[str]:
        links, arch = self.fabric.graph, self._known_gpu(row).arch or ""
        counts, children = Counter[tuple[str, str]](), []
        for link, far in self.links[row]:
            count, is_switch = int(links.count[link]), self.fabric.is_kind("switch")[far]
            family = self.fabric.link_types[links.type[link]].family or ""
            if self.kinds.get(far) == "cpu" and family.startswith("c2c"):
                MBps = round(1000 * links.bandwidth_GBps[link])
                children += _element("c2c", {"bw": MBps, "count": count})
            elif self.kinds.get(far) == "cpu" and not self._is_pcie(link):
                counts[self._bus_id(far), CPU_CLASS] += count
            elif links.tier[link] == SCALE_UP and is_switch:
                target = self._bus_id(far) if far in self.kinds else _UNSEEN_SWITCH
                counts[target, SWITCH_CLASS] += count
            elif links.tier[link] == SCALE_UP and far in self.gpus:
                counts[self._bus_id(far), _AMD_GPU if self.is_amd else _NVIDIA_GPU] += count
            elif not self._is_pcie(link):
                self.losses.append("A GPU's links to the network or to other hosts are left out.")
        for (target, tclass), count in counts.items():
            attributes: dict[str, object] = {"target": target, "count": count, "tclass": tclass}
            children += _element("xgmi" if self.is_amd else "nvlink", attributes)
        if not arch:
            self.losses.append(
                "NCCL does not know this GPU, and takes link rates from its own table."
            )
        number = self.gpus.index(row)
        named = {"gcn": arch} if self.is_amd else {"sm": arch.removeprefix("sm") or None}
        return _element("gpu", {"dev": number, **named, "rank": number}, children)

    def _nic(self, row: int) -> tuple[str, list[str]]:
        """A NIC with no cable is written with the ports that it has."""
        fabric, links = self.fabric, self.fabric.graph
        ports = [
            (fabric.link_types[links.type[link]].family, float(links.bandwidth_GBps[link]))
            for link, _ in self.links[row]
            if links.tier[link] == SCALE_OUT
            for _ in range(links.count[link])
        ]
        if not ports:
            own = fabric.pools[fabric.components.part[row]]
            pools = [pool for pool in own if pool.types[0].tier == "scale-out"]
            ports = [
                (pool.types[0].family, pool.types[0].bandwidth_GBps or 0.0)
                for pool in pools
                if pool.types[0].family == pools[0].types[0].family
                for _ in range(min(16, pool.lanes // lanes_of(pool.types[0])))
            ]
        # NCCL finds a port by its name before its bus id, so a guessed name would move it. What
        # is stated also overrides what it detects, such as GPUDirect.
        names = fabric.component_spec(row).tags.get("devices", "").split(",")
        nets = []
        for name, (_, GBps) in zip(map(str.strip, names), ports, strict=False):
            if name:
                speed = round(8000 * GBps)
                nets += _element("net", {"name": name, "dev": self.nets, "speed": speed})
                self.nets += 1
        if len(nets) < len(ports):
            self.unnamed.append(fabric.component_id(row))
        is_infiniband = bool(ports) and ports[0][0] == "infiniband"
        return _INFINIBAND if is_infiniband else _ETHERNET, _element("nic", {}, nets)

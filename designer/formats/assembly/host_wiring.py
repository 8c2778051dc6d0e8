"""The links and components of a host whose devices have their parts and ids."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from designer.formats.assembly.context import ImportContext, Needs, needs_of
from designer.formats.assembly.gpu_model import scale_up_port
from designer.formats.assembly.host_nics import nic_names
from designer.formats.assembly.scale_up import (
    cpu_link_type,
)
from designer.formats.description import Device, GpuLink, HostDump
from designer.formats.devices import devices
from designer.model.wiring import Component, Link

TRACE_M = 0.2
_FULL_WIDTH = 16


@dataclass
class Wiring:
    """One host. `ids` and `parts` are by device key; switches get their parts from their links."""

    bench: ImportContext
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
        port = scale_up_port(self.bench, self.gpu_part)
        for link in links:
            to_cpu = link.peer in cpus or port is None
            type_id = cpu_link_type(self.bench, self.gpu_part) if to_cpu or not port else port[0]
            yield self._link(link.gpu, link.peer, type_id, link.count or 1)

    def _pcie_generation(self, part_id: str, own_pool_only: bool = False) -> int | None:
        types = [
            type_id
            for pool in self.bench.pools(part_id)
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
                    yield self._link(device.key, cpu.key, cpu_link_type(self.bench, part_id))
                # Such a GPU's place in the PCIe tree only stands for its own link to the CPU.
                is_emulated = (is_superchip and device.parent in cpus) or (
                    not has_pcie and (is_superchip or device.key in with_cpu_link)
                )
            if device.parent is not None and not is_emulated:
                yield self._pcie_link(device, device.parent)

    def _is_superchip(self, gpu_part: str) -> bool:
        """Say whether a GPU has a link to the CPU of a family other than PCIe."""
        bench = self.bench
        own, cpu = (
            {bench.family(type_id) for type_id, _ in bench.ports(part_id, "host")}
            for part_id in (gpu_part, self.cpu_part)
        )
        return bool((own & cpu if "pcie" in own else own) - {"pcie"})

    def _pcie_link(self, device: Device, parent: str) -> Link:
        generation, lanes = device.uplink.generation, device.uplink.lanes or _FULL_WIDTH
        if generation is None:
            most = self.bench.options.pcie_generation or self._pcie_generation(self.gpu_part) or 5
            ends = [self.parts[key] for key in (device.key, parent) if key in self.parts]
            generation = min([most, *(self._pcie_generation(part_id) or most for part_id in ends)])
            text = f"PCIe links of no stated speed are x16, up to generation {most}."
            self.bench.assume(text, "pcie_generation")
        self._note_if_slow(device)
        narrowed = lanes if lanes < _FULL_WIDTH else None
        return self._link(device.key, parent, self.bench.pcie_type(generation), 1, narrowed)

    def _note_if_slow(self, device: Device) -> None:
        like = (
            d
            for d in self.dump.of_kind(device.kind)
            if (d.pci_id, d.role) == (device.pci_id, device.role)
        )
        best = max((other.uplink for other in like), key=lambda link: link.GBps or 0.0)
        if 0 < (device.uplink.GBps or 0.0) < (best.GBps or 0.0):
            own, name = device.uplink, self.ids[device.key]
            text = (
                f"{name} runs PCIe {own.generation} x{own.lanes}, where its peers run"
                f" PCIe {best.generation} x{best.lanes}: kept as the file has it."
            )
            self.bench.assume(text, where=[name])

    def socket_links(self) -> Iterator[Link]:
        known = devices().cpu(self.cpu_part)
        own = reversed(self.bench.ports(self.cpu_part, "host"))
        type_id, count = (known.socket_link, known.socket_links) if known else next(own, ("qpi", 1))
        cpus = self.dump.of_kind("cpu")
        for a, b in combinations(cpus, 2):
            if a.host == b.host:
                peers = sum(cpu.host == a.host for cpu in cpus) - 1
                yield self._link(a.key, b.key, type_id, max(1, count // peers))

    def components(self, links: list[Link]) -> tuple[Component, ...]:
        bench, needs = self.bench, needs_of(links)
        by_key = {device.key: device for device in self.dump.devices}
        parts: dict[str, str] = {}
        cases: dict[str, list[Needs]] = {}
        for key, name in self.ids.items():
            kind, own = by_key[key].kind, needs.get(name, Counter())
            parts[key] = self.parts.get(key, "")
            if kind == "pcie-switch":
                like = [needs[self.ids[d.key]] for d in self.dump.of_kind(kind)]
                types = [type_id for case in like for type_id, _ in case]
                parts[key] = bench.chosen("pcie_switch", "switch") or bench.switch_for(types)
                bench.assume(
                    f"Each PCIe switch is taken as {bench.name_of(parts[key])}.", "pcie_switch"
                )
            elif kind == "gpu-switch":
                port = scale_up_port(bench, self.gpu_part) or ("nvlink4", 0)
                parts[key] = devices().gpu(self.gpu_part).switch or bench.switch_for([port[0]])
            cases.setdefault(parts[key], []).append(own)
        fitted = {part_id: bench.fitted(part_id, *own) for part_id, own in cases.items()}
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

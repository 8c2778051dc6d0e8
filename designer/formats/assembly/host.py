"""Builds one host's parts and links from its dump."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from designer.formats.assembly.adapters import Adapter
from designer.formats.assembly.context import ImportContext
from designer.formats.assembly.folding import with_host_blocks
from designer.formats.assembly.gpu_model import gpu_parts
from designer.formats.assembly.host_nics import nic_part, settle_nics
from designer.formats.assembly.host_wiring import Wiring
from designer.formats.assembly.scale_up import (
    complete_gpu_links,
    note_missing_links,
)
from designer.formats.description import Device, DeviceKind, HostDump, some_of
from designer.formats.devices import devices, identify
from designer.formats.options import matches
from designer.model.arithmetic import ceil_div
from designer.model.design import Block
from designer.model.units import counted

_STEMS: dict[DeviceKind, str] = {
    "gpu": "gpu",
    "gpu-switch": "nvswitch",
    "cpu": "cpu",
    "pcie-switch": "pcie",
    "nic": "nic",
    "unknown": "device",
}


def build_host(bench: ImportContext, dump: HostDump, adapters: Sequence[Adapter] = ()) -> Block:
    """Return a dump's hardware. Where it spans several hosts, each is a block inside."""
    dump = deepcopy(dump)
    bench.note(dump.notes)
    _identify_unknown(bench, dump)
    drop_package_bridges(dump)
    parts, gpu_part = gpu_parts(bench, dump)
    _merge_numa_nodes(bench, dump)
    nic_of = settle_nics(bench, dump, adapters)
    cpu_part = _cpu_part(bench, dump, gpu_part)
    gpu_links = complete_gpu_links(bench, dump, gpu_part, cpu_part) if parts else []
    ids = _ids(dump)
    for device in dump.devices:
        if device.kind == "nic":
            own = [adapter for adapter in adapters if nic_of[adapter.name] == device.key]
            parts[device.key] = nic_part(bench, device, devices().gpu(gpu_part).nic, own)
        elif device.kind in ("cpu", "unknown"):
            parts[device.key] = cpu_part if device.kind == "cpu" else "unknown-pci-device"
    wiring = Wiring(bench, dump, ids, parts, gpu_part, cpu_part)
    links = [*wiring.gpu_links(gpu_links), *wiring.uplinks(gpu_links), *wiring.socket_links()]
    note_missing_links(bench, gpu_links, {gpu.key: ids[gpu.key] for gpu in dump.gpus()})
    if not dump.shows_nics and not adapters:
        bench.assume("The file shows no NICs, so the host has none; a network file adds them.")
    block = Block(host=True, components=wiring.components(links), links=tuple(links))
    paths = {name: name.rpartition("/")[0] for name in ids.values() if "/" in name}
    return with_host_blocks(bench, block, paths) if paths else block


def _identify_unknown(bench: ImportContext, dump: HostDump) -> None:
    for device in dump.of_kind("unknown"):
        bus_id = device.bus_id or ""
        if matches(bench.options.nics, bus_id):
            device.kind = "nic"
        elif matches(bench.options.gpus, bus_id):
            device.kind = "gpu"
    unknown = dump.of_kind("unknown")
    if unknown and not dump.gpus() and bench.options.gpus is None:
        # Such a file exists to place GPUs, and machines hold as many on each CPU.
        by_cpu = [[d for d in unknown if dump.ancestors(d)[-1] is c] for c in dump.of_kind("cpu")]
        each = min(len(own) for own in by_cpu if own)
        for own in by_cpu:
            for position, device in enumerate(own):
                device.kind = "gpu" if position < each else "nic"
        text = f"The file gives only bus ids: the first {each} of each CPU are taken as GPUs"
        bench.assume(f"{text}, and any others as NICs.", "gpus")
        dump.likely_gpu = devices().usual_gpus["no-links"]
    elif unknown:
        names = some_of(device.bus_id or "?" for device in unknown)
        bench.assume(f"Nothing says what {names} are: neither GPUs nor NICs.", "gpus")


def drop_package_bridges(dump: HostDump) -> None:
    """Some GPUs show a bridge inside their own package, whose uplink is the real slot."""
    for bridge in dump.of_kind("pcie-switch"):
        below = [device for device in dump.devices if device.parent == bridge.key]
        if bridge.pci_id in devices().bridges_in_gpu_packages and len(below) == 1:
            below[0].parent = bridge.parent
            below[0].uplink = below[0].uplink.narrowed_by(bridge.uplink)
            dump.devices.remove(bridge)


def _merge_numa_nodes(bench: ImportContext, dump: HostDump) -> None:
    """Replace NUMA nodes by the sockets that they lie in: two, unless each must be its own."""
    for host in dict.fromkeys(cpu.host for cpu in dump.of_kind("cpu")):
        nodes = sorted(
            (c for c in dump.of_kind("cpu") if c.host == host), key=lambda c: c.number or 0
        )
        is_arm = "arm64" in (nodes[0].model or "")
        sockets = bench.options.sockets or (len(nodes) if is_arm else 2)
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
        bench.assume(text, "sockets")


def _cpu_part(bench: ImportContext, dump: HostDump, gpu_part: str) -> str:
    model = next((cpu.model for cpu in dump.of_kind("cpu") if cpu.model), None)
    known, usual = identify(devices().cpus, None, model), devices().gpu(gpu_part).cpu
    is_superchip = known is not None and known.part == "grace" and usual == "vera"
    part_id = bench.chosen("cpu", "cpu") or (known.part if known and not is_superchip else usual)
    subject = f"The CPU {model} is" if model else "No CPU model is stated: it is"
    text = f"{subject} taken as {bench.name_of(part_id)}, with its usual links between sockets."
    bench.assume(text, "cpu")
    is_named = bench.name_of(part_id).lower().split()[-1] in re.findall(
        r"[\w-]+", (model or "").lower()
    )
    comes_with_gpu = part_id == usual and devices().gpu(gpu_part).superchip
    if not (bench.options.cpu or is_named or comes_with_gpu):
        reason = f"the file gives the CPU as {model}" if model else "no file names the CPU"
        bench.stand_in(part_id, reason, guesses_links=True)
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

"""Joins trays into a rack whose GPUs share one switched NVLink domain."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

from designer.formats.assembly.context import ImportContext, Needs
from designer.formats.assembly.folding import merged_runs
from designer.formats.assembly.gpu_model import gpu_parts, link_sums, resolve_shared, scale_up_port
from designer.formats.assembly.host import TRACE_M
from designer.formats.assembly.scale_up import through_chips
from designer.formats.description import HIDDEN_SWITCH, Device, GpuLink, HostDump
from designer.formats.devices import devices
from designer.model.design import Block
from designer.model.wiring import Component, WiringRule

TRAY_GPUS = 4


@dataclass(frozen=True)
class Tray:
    """A host whose NVLinks leave it: its dump without them, and how many each GPU has."""

    dump: HostDump
    gpu_part: str
    links: tuple[int, ...]


def tray_of(context: ImportContext, dump: HostDump) -> Tray | None:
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
    return Tray(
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


def rack_block(context: ImportContext, trays: Sequence[tuple[str, Tray]]) -> Block:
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

"""Works out which GPU a host holds, and whether link counts mean a mesh or a switch."""

from collections import Counter
from collections.abc import Iterable

from designer.formats.assembly.devices import KnownGpu, at_least, devices, identify
from designer.formats.assembly.workbench import Workbench
from designer.formats.description import HIDDEN_SWITCH, Device, GpuLink, HostDump
from designer.formats.grouping import joined_groups

# No GPU that nvidia-smi shows in a direct mesh has more links than this.
_MOST_MESH_LINKS = 18
# Older GPUs that share a POWER CPU's memory have fewer links to each peer.
_FEWEST_SUPERCHIP_LINKS = 6


def link_sums(links: Iterable[GpuLink]) -> Counter[str]:
    """Return how many links end at each device."""
    sums: Counter[str] = Counter()
    for link in links:
        sums.update({link.gpu: link.count or 0, link.peer: link.count or 0})
    return sums


def shared_counts(links: list[GpuLink]) -> dict[str, int] | None:
    """Return each GPU's links into a switch, if a switch would show these counts between pairs."""
    most: dict[str, int] = {}
    for link in links:
        for gpu in (link.gpu, link.peer):
            most[gpu] = max(most.get(gpu, 0), link.count or 0)
    is_complete = len(links) == len(most) * (len(most) - 1) // 2
    agrees = all(link.count == min(most[link.gpu], most[link.peer]) for link in links)
    return most if links and is_complete and agrees else None


def scale_up_port(bench: Workbench, part_id: str) -> tuple[str, int] | None:
    """Return a GPU's scale-up link type and how many such links it has."""
    return next(iter(bench.ports(part_id, "scale-up")), None)


def _links_of(bench: Workbench, part_id: str) -> int:
    return (scale_up_port(bench, part_id) or ("", 0))[1]


def gpu_parts(bench: Workbench, dump: HostDump) -> dict[str, str]:
    """Return the catalog part of each GPU."""
    chosen, parts, guess = bench.chosen("gpu", "gpu"), {}, None
    for gpu in dump.gpus():
        known = _identified(dump, gpu)
        if chosen is not None:
            parts[gpu.key] = chosen
        elif known is not None:
            parts[gpu.key] = known.part
            if gpu.pci_id not in known.pci_ids:
                text = f"The GPU {_shown(gpu)} is taken as {bench.name_of(known.part)}."
                bench.assume(text, "gpu")
        else:
            parts[gpu.key] = guess = guess or _guessed(bench, dump, gpu)
    return parts


def _identified(dump: HostDump, gpu: Device) -> KnownGpu | None:
    """An architecture alone does not tell a superchip from a board's GPU."""
    known = identify(devices().gpus, gpu.pci_id, gpu.model)
    if not dump.is_coherent or (known and gpu.pci_id in known.pci_ids):
        return known
    return next((own for own in devices().gpus if own.superchip and own.arch == gpu.model), known)


def are_plain_cards(dump: HostDump) -> bool:
    """Say whether the GPUs are named as PCIe cards, or as nothing known to have links."""

    def is_card(gpu: Device) -> bool:
        is_unknown = gpu.pci_id is not None and _identified(dump, gpu) is None
        return is_unknown or "pcie" in (gpu.model or "").lower()

    return not dump.of_kind("gpu-switch") and all(map(is_card, dump.gpus()))


def _shown(gpu: Device) -> str:
    return " ".join(filter(None, (gpu.model, gpu.pci_id and f"[{gpu.pci_id}]")))


def _guessed(bench: Workbench, dump: HostDump, gpu: Device) -> str:
    usual, links = devices().usual_gpus, dump.gpu_links
    fewest_links = min((link.count for link in links or () if link.count), default=_MOST_MESH_LINKS)
    if dump.likely_gpu is not None:
        part_id, reason = dump.likely_gpu, "as usual in such a machine"
    elif dump.is_coherent and fewest_links >= _FEWEST_SUPERCHIP_LINKS:
        is_tray = len(dump.gpus()) > 2 and bool(links) and fewest_links == _MOST_MESH_LINKS
        part_id = usual["rack" if is_tray else "superchip"]
        reason = "since they share memory with their CPUs"
    elif dump.vendor == "amd":
        part_id, reason = usual[_amd_shape(dump)], "from how they are linked"
    elif links is None and are_plain_cards(dump):
        part_id, reason = usual["no-links"], "since nothing shows NVLink"
    elif links is None and gpu.uplink.generation:
        part_id = at_least(devices().gpus_by_pcie_generation, gpu.uplink.generation)
        reason = "from their PCIe generation"
    elif links is None or len(dump.gpus()) < 2:
        part_id, reason = usual["nvidia"], "for want of any sign"
    elif not links:
        part_id, reason = usual["no-links"], "since they have no NVLink"
    else:
        part_id, reason = _by_link_counts(bench, dump, links), "from their link counts"
    named = (
        f"The GPU {_shown(gpu)} is not in the catalog" if _shown(gpu) else "No GPU model is stated"
    )
    bench.assume(f"{named}: taken as {bench.name_of(part_id)}, {reason}.", "gpu")
    return part_id


def _amd_shape(dump: HostDump) -> str:
    gpus, links = dump.gpus(), dump.gpu_links or []
    groups = joined_groups((gpu.key for gpu in gpus), ((k.gpu, k.peer) for k in links))
    if len(links) < sum(len(group) * (len(group) - 1) // 2 for group in groups):
        return "amd-dies"
    if len(gpus) == len(links) - 2 == len({gpu.parent for gpu in gpus}) == 4:
        return "amd-apu"
    are_cards = are_plain_cards(dump) if dump.gpu_links is None else len(groups) > 1
    return "amd-hives" if are_cards else "amd"


def _by_link_counts(bench: Workbench, dump: HostDump, links: list[GpuLink]) -> str:
    """Prefer a GPU whose links the counts use up exactly: as a bridge, a mesh, then a switch."""
    table, gpus = devices(), [gpu.key for gpu in dump.gpus()]
    row_sum = max(link_sums(links)[gpu] for gpu in gpus)
    shared = shared_counts(links) if dump.counts_may_be_shared else None
    to_switch = max(shared.values()) if shared else row_sum
    groups = joined_groups(gpus, ((link.gpu, link.peer) for link in links))
    are_pairs = all(len(group) <= 2 for group in groups) and all(k.peer in gpus for k in links)
    bridged = table.gpus_by_bridge if are_pairs and (len(gpus) > 2 or row_sum < 6) else ()
    switched = [part for part in table.gpus_by_links if table.gpu(part).switch]
    meshed = () if any(link.peer not in gpus for link in links) else table.gpus_by_links
    for parts, count in ((bridged, row_sum), (meshed, row_sum), (switched, to_switch)):
        for part_id in parts:
            if _peek_links(bench, part_id) == count:
                return part_id
    needed = row_sum if row_sum <= _MOST_MESH_LINKS else to_switch
    choices = table.gpus_by_links if needed == row_sum else switched
    enough = [part_id for part_id in choices if _links_of(bench, part_id) >= needed]
    return min(enough, key=lambda part_id: _links_of(bench, part_id), default=choices[0])


def _peek_links(bench: Workbench, part_id: str) -> int:
    """Count a candidate's links without copying its definition into the design."""
    return _links_of(Workbench(bench.options), part_id)


def resolve_shared(bench: Workbench, dump: HostDump, part_id: str) -> list[GpuLink]:
    """Replace counts that all peers share by each GPU's links into a switch."""
    links = dump.gpu_links or []
    shared = shared_counts(links) if dump.counts_may_be_shared else None
    if shared is None:
        return links
    own, wanted = _links_of(bench, part_id), bench.options.scale_up
    too_many = max(link_sums(links).values()) > own
    known = devices().gpu(part_id)
    is_subset = len(shared) == len(dump.gpus()) == 2 and max(shared.values()) == own
    if wanted == "switched" or (wanted is None and (too_many or (is_subset and known.switch))):
        reason = "more than a GPU has for each peer" if too_many else "all that a GPU has"
        text = f"NV{max(shared.values())} between every pair is {reason}: taken as a switch."
        bench.assume(text, "scale_up")
        return [GpuLink(gpu, HIDDEN_SWITCH, count) for gpu, count in shared.items()]
    bench.assume("The NV counts are taken as direct links between each pair.", "scale_up")
    return links

"""Works out which GPU a host holds, and whether link counts mean a mesh or a switch."""

from collections import Counter
from collections.abc import Iterable

from designer.formats.assembly.context import ImportContext
from designer.formats.assembly.gpu_names import (
    exact_part,
    is_named,
    known_gpu,
    new_part,
    related_gpu,
)
from designer.formats.description import HIDDEN_SWITCH, Device, GpuLink, HostDump
from designer.formats.devices import at_least, devices
from designer.graph.components import connected_groups

# No GPU that nvidia-smi shows in a direct mesh has more links than this.
_MAX_MESH_LINKS = 18
# Older GPUs that share a POWER CPU's memory have fewer links to each peer.
_MIN_SUPERCHIP_LINKS = 6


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


def scale_up_port(bench: ImportContext, part_id: str) -> tuple[str, int] | None:
    """Return a GPU's scale-up link type and how many such links it has."""
    return next(iter(bench.ports(part_id, "scale-up")), None)


def _links_of(bench: ImportContext, part_id: str) -> int:
    return (scale_up_port(bench, part_id) or ("", 0))[1]


def gpu_parts(bench: ImportContext, dump: HostDump) -> tuple[dict[str, str], str]:
    """Return the part of each GPU, and the known part that tells how such GPUs are wired."""
    chosen, linked = bench.chosen("gpu", "gpu"), link_sums(dump.gpu_links or ())
    found: dict[tuple[object, ...], tuple[str, str]] = {}
    parts: dict[str, str] = {}
    wired_like = None
    for gpu in sorted(dump.gpus(), key=lambda gpu: gpu.key not in linked):
        facts = gpu.model, gpu.pci_id, gpu.memory_GB, gpu.power_cap_w
        if facts not in found:
            found[facts] = (chosen, chosen) if chosen else _part_of(bench, dump, gpu)
        parts[gpu.key] = found[facts][0]
        wired_like = wired_like or found[facts][1]
    return parts, wired_like or devices().usual_gpus["nvidia"]


def _part_of(bench: ImportContext, dump: HostDump, gpu: Device) -> tuple[str, str]:
    if known := known_gpu(gpu):
        return exact_part(bench, gpu, known), known.part
    related = related_gpu(gpu, dump.is_coherent)
    if related and (not dump.gpu_links or scale_up_port(bench, related.part)):
        part_id, reason = related.part, f"from their architecture, {gpu.model}"
    else:
        part_id, reason = _guessed(bench, dump, gpu)
    if is_named(gpu):
        return new_part(bench, gpu, part_id), part_id
    bench.assume(f"No GPU model is stated: taken as {bench.name_of(part_id)}, {reason}.", "gpu")
    return bench.stand_in(part_id, "no file names the GPU", guesses_links=True), part_id


def are_plain_cards(dump: HostDump) -> bool:
    """Say whether the GPUs are named as PCIe cards, or as nothing known to have links."""

    def is_card(gpu: Device) -> bool:
        is_unknown = is_named(gpu) and not (known_gpu(gpu) or related_gpu(gpu, dump.is_coherent))
        return is_unknown or "pcie" in (gpu.model or "").lower()

    return not dump.of_kind("gpu-switch") and all(map(is_card, dump.gpus()))


def _guessed(bench: ImportContext, dump: HostDump, gpu: Device) -> tuple[str, str]:
    usual, links = devices().usual_gpus, dump.gpu_links
    fewest_links = min((link.count for link in links or () if link.count), default=_MAX_MESH_LINKS)
    if dump.likely_gpu is not None:
        part_id, reason = dump.likely_gpu, "as usual in such a machine"
    elif dump.is_coherent and fewest_links >= _MIN_SUPERCHIP_LINKS:
        is_tray = len(dump.gpus()) > 2 and bool(links) and fewest_links == _MAX_MESH_LINKS
        part_id = usual["rack" if is_tray else "superchip"]
        reason = "since they share memory with their CPUs"
    elif dump.vendor == "amd":
        part_id, reason = usual[_amd_shape(dump)], "from how they are linked"
    elif (links is None or len(dump.gpus()) < 2) and not links and are_plain_cards(dump):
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
    return part_id, reason


def _amd_shape(dump: HostDump) -> str:
    gpus, links = dump.gpus(), dump.gpu_links or []
    groups = connected_groups((gpu.key for gpu in gpus), ((k.gpu, k.peer) for k in links))
    if len(links) < sum(len(group) * (len(group) - 1) // 2 for group in groups):
        return "amd-dies"
    if len(gpus) == len(links) - 2 == len({gpu.parent for gpu in gpus}) == 4:
        return "amd-apu"
    are_cards = are_plain_cards(dump) if dump.gpu_links is None else len(groups) > 1
    return "amd-hives" if are_cards else "amd"


def _by_link_counts(bench: ImportContext, dump: HostDump, links: list[GpuLink]) -> str:
    """Prefer a GPU whose links the counts use up exactly: as a bridge, a mesh, then a switch."""
    table, gpus = devices(), [gpu.key for gpu in dump.gpus()]
    row_sum = max(link_sums(links)[gpu] for gpu in gpus)
    shared = shared_counts(links) if dump.counts_may_be_shared else None
    to_switch = max(shared.values()) if shared else row_sum
    groups = connected_groups(gpus, ((link.gpu, link.peer) for link in links))
    are_pairs = all(len(group) <= 2 for group in groups) and all(k.peer in gpus for k in links)
    bridged = table.gpus_by_bridge if are_pairs and (len(gpus) > 2 or row_sum < 6) else ()
    switched = [part for part in table.gpus_by_links if table.gpu(part).switch]
    meshed = () if any(link.peer not in gpus for link in links) else table.gpus_by_links
    for parts, count in ((bridged, row_sum), (meshed, row_sum), (switched, to_switch)):
        for part_id in parts:
            if _peek_links(bench, part_id) == count:
                return part_id
    needed = row_sum if row_sum <= _MAX_MESH_LINKS else to_switch
    choices = table.gpus_by_links if needed == row_sum else switched
    enough = [part_id for part_id in choices if _links_of(bench, part_id) >= needed]
    return min(enough, key=lambda part_id: _links_of(bench, part_id), default=choices[0])


def _peek_links(bench: ImportContext, part_id: str) -> int:
    """Count a candidate's links without copying its definition into the design."""
    return _links_of(ImportContext(bench.options), part_id)


def resolve_shared(bench: ImportContext, dump: HostDump, part_id: str) -> list[GpuLink]:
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

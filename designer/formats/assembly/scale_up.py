"""The links between a host's GPUs: those that a dump shows, and those that it leaves out."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from itertools import combinations
from typing import TypeVar

from designer.fabric.expand import expand
from designer.formats.assembly.context import ImportContext
from designer.formats.assembly.gpu_model import (
    are_plain_cards,
    link_sums,
    resolve_shared,
    scale_up_port,
)
from designer.formats.description import HIDDEN_SWITCH, Device, GpuLink, HostDump
from designer.formats.devices import devices
from designer.graph.components import connected_groups
from designer.model.arithmetic import ceil_div
from designer.model.errors import InputError
from designer.model.units import counted
from designer.topologies.registry import build_template

_LARGEST_MESH = 4
_GPUS_ON_A_BOARD = 8
EndT = TypeVar("EndT", bound=Hashable)


def complete_gpu_links(
    context: ImportContext, dump: HostDump, gpu_part: str, cpu_part: str
) -> list[GpuLink]:
    """Return every GPU link with its count and a real far end, adding switches to the dump."""
    if dump.gpu_links is None:
        links = list(_assume_links(context, dump, gpu_part, cpu_part))
        if (
            links
            and context.options.scale_up is None
            and (port := scale_up_port(context, gpu_part))
        ):
            context.guess_links(port[0])
    else:
        links = resolve_shared(context, dump, gpu_part)
    cpus = {cpu.key for cpu in dump.of_kind("cpu")}
    if scale_up_port(context, gpu_part) is None and any(link.peer not in cpus for link in links):
        cause = (
            f"the file shows links between GPUs, which {context.name_of(gpu_part)} does not have."
        )
        raise InputError(cause, "Set gpu to a part that has them.", "gpu")
    links = [_with_count(context, dump, link, gpu_part, link.peer in cpus) for link in links]
    links = through_chips(context, dump, _active_only(context, dump, links), gpu_part)
    return links + _between_boards(context, dump, links)


def _active_only(context: ImportContext, dump: HostDump, links: list[GpuLink]) -> list[GpuLink]:
    """Drop the links that the GPUs report as inactive. A superchip's C2C is no NVLink."""
    active = {g.key: g.active_nvlinks for g in dump.gpus() if g.active_nvlinks is not None}
    cpus = {cpu.key for cpu in dump.of_kind("cpu")} if dump.is_coherent else set()
    counts = {(link.gpu, link.peer): link.count or 1 for link in links if link.peer not in cpus}
    left = counts_left(counts, active)
    drawn = link_sums(link for link in links if link.peer not in cpus)
    if any(count > drawn[key] for key, count in active.items()):
        context.assume(
            "Some active NVLinks are not drawn: nothing shows where they lead.", "scale_up"
        )
    if left == counts:
        return links
    context.assume("Inactive NVLinks are left out; their far ends are worked out from the counts.")
    kept = [GpuLink(gpu, peer, count) for (gpu, peer), count in left.items() if count]
    return kept + [link for link in links if link.peer in cpus]


def cpu_link_type(context: ImportContext, gpu_part: str) -> str:
    """Return the type of a GPU's link to its CPU other than PCIe."""
    own = [t for t, _ in context.ports(gpu_part, "host") if context.family(t) != "pcie"]
    port = scale_up_port(context, gpu_part)
    if own or port is None:
        return own[0] if own else "c2c-grace-half"
    lanes = context.catalog.link_type(port[0]).lanes or 1
    return context.link_type(f"{port[0]}-cpu", port[0], context.GBps(port[0]), lanes, tier="host")


def note_missing_links(context: ImportContext, links: list[GpuLink], ids: dict[str, str]) -> None:
    """Point out the GPUs that have fewer links than the others. `ids` names every GPU."""
    sums = link_sums(links)
    widest = max((sums[key] for key in ids), default=0)
    for key, name in ids.items():
        if sums[key] < widest:
            context.assume(
                f"{name} has {sums[key]} of the {widest} links of its peers.", where=[name]
            )


def _assume_links(
    context: ImportContext, dump: HostDump, gpu_part: str, cpu_part: str
) -> Iterator[GpuLink]:
    gpus, known = [gpu.key for gpu in dump.gpus()], devices().gpu(gpu_part)
    port, wanted = scale_up_port(context, gpu_part), context.options.scale_up
    if port is None or wanted == "none" or (len(gpus) < 2 and wanted is None):
        return
    cpu = devices().cpu(cpu_part)
    sockets = {gpu.key: dump.ancestors(gpu)[-1].key for gpu in dump.gpus()}
    copied = None if wanted else _template_links(known.wired_like, gpus)
    has_switch = dump.of_kind("gpu-switch") or len(gpus) > _LARGEST_MESH or known.always_switched
    linked = [gpu for gpu in dump.gpus() if gpu.active_nvlinks]
    if wanted is None and linked and (known.bridged or are_plain_cards(dump)):
        shape = "those with active links are bridged in neighbouring pairs"
        for a, b in zip(linked[::2], linked[1::2], strict=False):
            yield GpuLink(a.key, b.key, a.active_nvlinks)
    elif wanted is None and context.options.gpu is None and are_plain_cards(dump):
        shape = "there are none"
    elif wanted == "switched" or (wanted is None and known.switch and has_switch):
        shape = f"all {port[1]} links of each GPU go to switches"
        yield from (GpuLink(gpu, HIDDEN_SWITCH, port[1]) for gpu in gpus)
    elif copied is not None:
        shape = f"they are wired as in {known.wired_like}"
        yield from copied
        if cpu and cpu.links_to_gpus:
            yield from (GpuLink(gpu, socket, 1) for gpu, socket in sockets.items())
    elif wanted is None and cpu and cpu.links_to_gpus:
        shape = "each CPU and its GPUs form a mesh"
        for socket in dict.fromkeys(sockets.values()):
            own = [gpu for gpu in gpus if sockets[gpu] == socket]
            count = max(1, port[1] // len(own))
            yield from (GpuLink(a, b, count) for a, b in combinations([*own, socket], 2))
    elif wanted is None and (known.bridged or len(gpus) > port[1] + 1):
        shape = "there are none"
    else:
        count = known.links_per_peer or max(1, port[1] // max(1, len(gpus) - 1))
        shape = f"each pair has {counted(count, 'link')}"
        yield from (GpuLink(a, b, count) for a, b in combinations(gpus, 2))
    context.assume(f"No file shows the links between a host's GPUs: {shape}.", "scale_up")


def _template_links(template: str | None, gpus: list[str]) -> list[GpuLink] | None:
    """Return a template's links between GPUs, if it has this many."""
    fabric = expand(build_template(template, {})) if template else None
    if fabric is None or len(fabric.gpus) != len(gpus):
        return None
    key, links = dict(zip(fabric.gpus.tolist(), gpus, strict=True)), fabric.links
    rows = zip(links.a.tolist(), links.b.tolist(), links.count.tolist(), strict=True)
    return [GpuLink(key[a], key[b], count) for a, b, count in rows if a in key and b in key]


def _with_count(
    context: ImportContext, dump: HostDump, link: GpuLink, part: str, to_cpu: bool
) -> GpuLink:
    if link.count is not None:
        return link
    if link.GBps is not None:
        type_id = (
            cpu_link_type(context, part) if to_cpu else (scale_up_port(context, part) or "?")[0]
        )
        count = max(1, round(link.GBps / context.GBps(type_id)))
        if abs(count * context.GBps(type_id) - link.GBps) > 0.05 * link.GBps:
            rate = f"{count} × {type_id}, {count * context.GBps(type_id):g} GB/s"
            context.assume(f"The file's {link.GBps:g} GB/s is nearest to {rate}.", "gpu")
        return GpuLink(link.gpu, link.peer, count)
    known, order = devices().gpu(part), [gpu.key for gpu in dump.gpus()]
    count = known.links_per_peer or 1
    if known.links_between_dies and order.index(link.gpu) // 2 == order.index(link.peer) // 2:
        count = known.links_between_dies
    context.assume(
        f"The file gives no link counts: they are those usual for {context.name_of(part)}.", "gpu"
    )
    return GpuLink(link.gpu, link.peer, count)


def through_chips(
    context: ImportContext, dump: HostDump, links: list[GpuLink], gpu_part: str
) -> list[GpuLink]:
    """Deal the links into a hidden switch over its chips, the odd ones to the middle chips."""
    hidden = [link for link in links if link.peer == HIDDEN_SWITCH]
    if not hidden:
        return links
    chips = [chip.key for chip in dump.of_kind("gpu-switch")]
    known, is_one_host = devices().gpu(gpu_part), len({gpu.host for gpu in dump.gpus()}) == 1
    boards = 2 if len(hidden) == 2 * _GPUS_ON_A_BOARD and is_one_host else 1
    if not chips:
        usual = known.switches * max(1, ceil_div(len(hidden), _GPUS_ON_A_BOARD))
        if not is_one_host:
            widest = max(link.count or 1 for link in hidden)
            usual = next((n for n in range(usual, widest + 1) if widest % n == 0), widest)
        chips = [f"hidden {n}" for n in range(context.options.gpu_switches or usual)]
        dump.devices += [Device(key, "gpu-switch") for key in chips]
        text = f"The GPUs' switch is taken to be {counted(len(chips), 'chip')}, evenly linked."
        context.assume(text, "gpu_switches")
    size = len(chips) // boards if len(chips) % boards == 0 else len(chips)
    dealt: Counter[tuple[str, str]] = Counter()
    for position, link in enumerate(hidden):
        own = chips[position // _GPUS_ON_A_BOARD * size :][:size] if size < len(chips) else chips
        each, odd = divmod(link.count or 0, size)
        for index, chip in enumerate(own):
            dealt[link.gpu, chip] += each + (0 <= index - (size - odd) // 2 < odd)
    shown = [link for link in links if link.peer != HIDDEN_SWITCH]
    return shown + [GpuLink(gpu, chip, count) for (gpu, chip), count in (+dealt).items()]


def _between_boards(context: ImportContext, dump: HostDump, links: list[GpuLink]) -> list[GpuLink]:
    """No dump shows links between switches. Two like boards are joined chip to chip."""
    chips = sorted(dump.of_kind("gpu-switch"), key=lambda chip: chip.bus_id or "")
    keys, sums = [chip.key for chip in chips], link_sums(links)
    groups = connected_groups([*keys, *sums], ((link.gpu, link.peer) for link in links))
    boards = [own for group in groups if (own := [key for key in group if key in keys])]
    is_one_host = len({chip.host for chip in chips}) == 1
    if len(boards) != 2 or len(boards[0]) != len(boards[1]) or not is_one_host:
        return []
    if context.options.scale_up == "none":
        return []
    context.assume(
        "The two boards' switches are taken to be joined in pairs, with a link for each GPU link.",
        "scale_up",
    )
    return [GpuLink(a, b, max(sums[a], sums[b])) for a, b in zip(*boards, strict=True)]


def counts_left(
    counts: Mapping[tuple[EndT, EndT], int], active: Mapping[EndT, int]
) -> dict[tuple[EndT, EndT], int]:
    """Return the link counts between pairs, lowered until no GPU has more than are active.

    A dead link is inactive at both ends, so links between two GPUs that both lack some go first,
    and of those a bundle that accounts for all that they lack. Other losses are spread evenly.
    """
    left, lacking = dict(counts), Counter[EndT]()
    for ends, count in counts.items():
        lacking.update({end: count for end in ends if end in active})
    lacking.subtract(active)

    def rank(ends: tuple[EndT, EndT]) -> tuple[int, bool, int]:
        is_exact = all(lacking[end] == left[ends] for end in ends)
        return sum(lacking[end] > 0 for end in ends), is_exact, left[ends]

    while suspects := [ends for ends in left if left[ends] and rank(ends)[0]]:
        ends = max(suspects, key=rank)
        left[ends] -= 1
        lacking.subtract(ends)
    return left

"""Compares the links between a host's GPUs with the design's."""

from collections import Counter
from collections.abc import Mapping

from designer.fabric.tiers import SCALE_UP
from designer.formats.assembly.scale_up import counts_left
from designer.formats.description import Device, GpuLink, HostDump
from designer.model.base import KINDS
from designer.model.units import bandwidth_text, counted, listed
from designer.model.wiring import Link, Patch
from designer.rules.as_built import EXTRA, MISSING, SLOW
from designer.studies.as_built.index import AsBuiltIndex, is_slower

# The far end of all of a GPU's links into switches, which dumps do not tell apart.
_SWITCHES = -1


def compare_gpu_links(index: AsBuiltIndex, dump: HostDump, gpus: Mapping[str, int]) -> None:
    """Compare the counts between pairs, and each link's state. `gpus` gives each GPU's row."""
    states = {gpus[g.key]: g for g in dump.gpus() if g.key in gpus and g.nvlink_GBps is not None}
    if dump.gpu_links is None and not states:
        return
    links, is_gpu = index.fabric.links, KINDS.index("gpu")
    designed: dict[tuple[int, int], list[int]] = {}
    for row in gpus.values():
        for link, far in index.links_at(row):
            peer = far if index.fabric.components.kind[far] == is_gpu else _SWITCHES
            if links.tier[link] == SCALE_UP and (
                peer == _SWITCHES or (row < far and far in gpus.values())
            ):
                designed.setdefault((row, peer), []).append(link)
    is_switched = any(peer == _SWITCHES for _, peer in designed)
    if is_switched and dump.counts_may_be_shared and len(dump.gpus()) < 2:
        return
    example = next((own[0] for own in designed.values()), None)
    link_GBps = 25.0 if example is None else float(links.bandwidth_GBps[example])
    wanted = {ends: int(links.count[own].sum()) for ends, own in designed.items()}
    active = {row: _active_links(index, row, gpu) for row, gpu in states.items()}
    built = _built_counts(dump, gpus, is_switched, link_GBps)
    if dump.gpu_links is None:
        built = dict(wanted)
        index.unchecked(
            "Where each NVLink leads: an inactive one is traced by the design's wiring.",
            "Add nvidia-smi topo -m.",
        )
        _report_spare_links(index, active)
    built |= counts_left({ends: count for ends, count in built.items() if count}, active)
    for ends in dict.fromkeys([*designed, *built]):
        own, count = designed.get(ends, []), built.get(ends, 0)
        if count is None and own:
            index.unchecked(
                "How many xGMI links join each pair, where the dump shows only that some do."
            )
        index.is_checked[own] = True
        if count is not None or not own:
            inactive = "".join(_inactive_text(index, r, states[r]) for r in ends if r in states)
            _compare_count(index, ends, own, count or int(count is None), example, inactive)
    for row, gpu in states.items():
        own = [link for ends, bundles in designed.items() if row in ends for link in bundles]
        _compare_rates(index, row, gpu, own)


def _active_links(index: AsBuiltIndex, row: int, gpu: Device) -> int:
    """Count a GPU's active NVLinks, less those that the design leads to a CPU."""
    fabric, links = index.fabric, index.fabric.links
    to_cpu = [
        link
        for link, _ in index.links_at(row)
        if links.tier[link] != SCALE_UP
        and (fabric.link_types[links.type[link]].family or "").startswith("nvlink")
    ]
    return max(0, (gpu.active_nvlinks or 0) - int(links.count[to_cpu].sum()))


def _inactive_text(index: AsBuiltIndex, row: int, gpu: Device) -> str:
    rates = gpu.nvlink_GBps or ()
    down = [str(number) for number, GBps in enumerate(rates) if not GBps]
    if not down:
        return ""
    share = f"{len(down)} of its {counted(len(rates), 'NVLink')}"
    return f" {index.label(row)} reports {share} inactive: {listed(down)}."


def _report_spare_links(index: AsBuiltIndex, active: Mapping[int, int]) -> None:
    links = index.fabric.links
    for row, count in active.items():
        own = [link for link, _ in index.links_at(row) if links.tier[link] == SCALE_UP]
        if count > (wanted := int(links.count[own].sum())):
            message = (
                f"Extra: {index.label(row)} has {counted(count, 'active NVLink')}, not {wanted}."
            )
            index.add(EXTRA, (index.fabric.component_id(row),), message, "Correct the design.")


def _compare_rates(index: AsBuiltIndex, row: int, gpu: Device, own: list[int]) -> None:
    """Which bundle a slow link is in is not shown, so each is laid on the next cable in turn."""
    fabric = index.fabric
    GBps = float(min(fabric.links.bandwidth_GBps[own], default=0.0))
    slow = {
        n: rate for n, rate in enumerate(gpu.nvlink_GBps or ()) if rate and is_slower(rate, GBps)
    }
    if slow:
        cables = [(name, link) for link in own for name in fabric.cable_ids(link)]
        message = (
            f"Slow: {index.label(row)} runs NVLink {listed([str(n) for n in slow])} at"
            f" {bandwidth_text(min(slow.values()))}, not {bandwidth_text(GBps)}."
        )
        patches = [
            index.slowed(*cable, rate) for cable, rate in zip(cables, slow.values(), strict=False)
        ]
        fix = "Reset the GPU; else check that the design has its model."
        index.add(SLOW, (fabric.component_id(row),), message, fix, patches)


def _built_counts(
    dump: HostDump, gpus: Mapping[str, int], is_switched: bool, link_GBps: float
) -> dict[tuple[int, int], int | None]:
    def count_of(link: GpuLink) -> int | None:
        return link.count or (max(1, round(link.GBps / link_GBps)) if link.GBps else None)

    kinds = {device.key: device.kind for device in dump.devices}
    shared, counts = Counter[int](), dict[tuple[int, int], int | None]()
    for link in dump.gpu_links or ():
        rows = [gpus[key] for key in (link.gpu, link.peer) if key in gpus]
        if is_switched and dump.counts_may_be_shared:
            shared |= Counter(dict.fromkeys(rows, link.count or 0))
        elif len(rows) == 2:
            counts[min(rows), max(rows)] = count_of(link)
        elif rows and kinds.get(link.peer) in (None, "gpu-switch"):
            shared[rows[0]] += count_of(link) or 0
    return counts | {(row, _SWITCHES): count for row, count in shared.items()}


def _compare_count(
    index: AsBuiltIndex,
    ends: tuple[int, int],
    own: list[int],
    count: int,
    example: int | None,
    inactive: str,
) -> None:
    fabric, (row, peer) = index.fabric, ends
    wanted = int(fabric.links.count[own].sum())
    far = "its switches" if peer == _SWITCHES else index.label(peer)
    if count < wanted:
        # Which links are down is not shown, so the loss is spread over the bundles.
        turns = [
            (n, name) for link in own for n, name in enumerate(reversed(fabric.cable_ids(link)))
        ]
        patches = [Patch(target=name, remove=True) for _, name in sorted(turns)[: wanted - count]]
        message = (
            f"Missing: {index.label(row)} has {count} of its {counted(wanted, 'link')} to {far}."
            + inactive
        )
        where = (
            (fabric.component_id(row),) if peer == _SWITCHES else tuple(map(fabric.link_id, own))
        )
        index.add(MISSING, where, message, "Reset the GPU; else reseat it.", patches, link=own[0])
    elif count > wanted:
        message = f"Extra: {index.label(row)} has {counted(count, 'link')} to {far}, not {wanted}."
        names = tuple(fabric.component_id(end) for end in ends if end != _SWITCHES)
        added = []
        if example is not None and len(names) == 2:
            type_id = fabric.link_type_ids[fabric.links.type[example]]
            added.append(Link(between=(names[0], names[1]), type=type_id, count=count - wanted))
        index.add(EXTRA, names, message, "Correct the design, or the GPUs' order.", links=added)

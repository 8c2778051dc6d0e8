"""Compares one host's dump with that host in the design."""

from collections import Counter
from collections.abc import Mapping

from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.formats.assembly.host import drop_package_bridges
from designer.formats.assembly.host_nics import guessed_roles, match_adapters, nic_names
from designer.formats.assembly.scale_up import counts_left
from designer.formats.description import Device, GpuLink, HostDump
from designer.model.base import KINDS
from designer.model.units import bandwidth_text, counted, listed
from designer.model.wiring import Link, Patch
from designer.rules.comparisons import EXTRA, MISSING, SLOW
from designer.studies.as_built.index import AsBuiltIndex, is_slower

# The far end of all of a GPU's links into switches, which dumps do not tell apart.
_SWITCHES = -1


def compare_host(index: AsBuiltIndex, host: int, dump: HostDump) -> None:
    """Compare the GPUs and their links, the NICs, and the PCIe rates up to the CPU."""
    if any(device.host for device in dump.devices):
        index.unchecked(
            "A dump that spans several hosts, which it does not name.", "Dump each alone."
        )
        return
    if dump.of_kind("unknown") and not dump.gpus():
        index.unchecked("A hint file that gives only bus ids, and not what the devices are.")
        return
    drop_package_bridges(dump)
    gpus = _gpu_rows(index, host, dump)
    compare_gpu_links(index, dump, gpus)
    nics = _nic_rows(index, host, dump) if dump.shows_nics else {}
    for device in dump.devices:
        if device.key in gpus or device.key in nics:
            _compare_pcie(index, dump, device, (gpus | nics)[device.key])
        if device.key in nics:
            _compare_nic_rate(index, device, nics[device.key])


def _host_name(index: AsBuiltIndex, host: int) -> str:
    return index.hostnames.get(host) or index.fabric.instance_id(host) or "the host"


def _gpu_rows(index: AsBuiltIndex, host: int, dump: HostDump) -> dict[str, int]:
    fabric, rows, seen = index.fabric, index.gpus[host], dump.gpus()
    by_bus = {fabric.component_spec(row).tags.get("bus_id"): row for row in rows}
    is_sure = all(gpu.bus_id and gpu.bus_id in by_bus for gpu in seen)
    found = {
        gpu.key: by_bus[gpu.bus_id] if is_sure else row
        for gpu, row in zip(seen, rows, strict=False)
    }
    shown = f"{_host_name(index, host)} shows {counted(len(seen), 'GPU')}, not {len(rows)}"
    if absent := [fabric.component_id(row) for row in rows if row not in found.values()]:
        which = "" if is_sure else "; the dump does not say which, so the last are taken"
        fix = "Find the GPU. Dump outside any job or container, which shows only its own."
        patches = [Patch(target=name, fail=True) for name in absent]
        index.add(MISSING, tuple(absent), f"Missing: {shown}{which}.", fix, patches)
    elif len(seen) > len(rows):
        where = tuple(filter(None, [fabric.instance_id(host)]))
        index.add(EXTRA, where, f"Extra: {shown}.", "Add them to the design.")
    # Without bus ids, GPUs after a missing one are renumbered, and a mesh would seem miswired.
    is_mesh = any(far in rows for row in rows for _, far in index.links_at(row))
    return {} if absent and is_mesh and not is_sure else found


def _nic_rows(index: AsBuiltIndex, host: int, dump: HostDump) -> dict[str, int]:
    nics, roles = index.nics[host], guessed_roles(dump)
    nics = [nic for nic in nics if nic.row not in index.gpus[host]]
    by_name = {nic_names(device)[0]: device for device in dump.of_kind("nic")}
    bus_ids = {nic.row: index.fabric.component_spec(nic.row).tags.get("bus_id", "") for nic in nics}
    known = {nic.row: ((*nic.names, bus_ids[nic.row]), nic.role) for nic in nics}
    matched, by_order = match_adapters({name: roles[d.key] for name, d in by_name.items()}, known)
    name = _host_name(index, host)
    absent = [nic for nic in nics if nic.role == "compute" and nic.row not in matched.values()]
    if absent:
        wanted = sum(nic.role == "compute" for nic in nics)
        which = "the dump does not say which" if by_order else f"no {index.label(absent[0].row)}"
        message = (
            f"Missing: {name} shows {wanted - len(absent)} of its {wanted} compute NICs: {which}."
        )
        patches = [Patch(target=nic.id, fail=True) for nic in absent]
        fix = "Find the adapter. NCCL dumps only those that the job may use."
        index.add(MISSING, tuple(nic.id for nic in absent), message, fix, patches)
    where = tuple(filter(None, [index.fabric.instance_id(host)]))
    for extra, device in by_name.items():
        if extra not in matched and roles[device.key] == "compute":
            index.add(EXTRA, where, f"Extra: {name} has the NIC {extra}.", "Add it to the design.")
    return {} if absent and by_order else {by_name[own].key: row for own, row in matched.items()}


def _pcie_path(index: AsBuiltIndex, row: int) -> list[int]:
    """Return the PCIe links from a component to its nearest CPU."""
    fabric, paths = index.fabric, {row: list[int]()}
    queue = [row]
    for near in queue:
        if KINDS[fabric.components.kind[near]] == "cpu":
            return paths[near]
        for link, far in index.links_at(near):
            if far not in paths and fabric.link_types[fabric.links.type[link]].family == "pcie":
                paths[far] = [*paths[near], link]
                queue.append(far)
    return []


def _compare_pcie(index: AsBuiltIndex, dump: HostDump, device: Device, row: int) -> None:
    """Compare the device's own link, then the narrowest above it: trees differ in depth."""
    fabric, path = index.fabric, _pcie_path(index, row)
    chain = [step.uplink for step in dump.ancestors(device)[:-1]]
    if not path or chain[0].GBps is None:
        return
    own, above = path[:1], path[1:]
    for rows, uplinks in ((own, chain[:1] if above else chain), (above, chain[1:])):
        if not rows or not uplinks or any(uplink.GBps is None for uplink in uplinks):
            continue
        index.is_checked[rows] = True
        link = min(reversed(rows), key=lambda k: fabric.links.bandwidth_GBps[k])
        narrowest = min(uplinks, key=lambda uplink: uplink.GBps or 0.0)
        GBps = float(fabric.links.bandwidth_GBps[link])
        if narrowest.GBps and is_slower(narrowest.GBps, GBps):
            name, what = fabric.link_id(link), "link of" if rows is own else "uplink above"
            message = (
                f"Slow: the PCIe {what} {index.label(row)} runs generation"
                f" {narrowest.generation} x{narrowest.lanes}, {bandwidth_text(narrowest.GBps)},"
                f" not {bandwidth_text(GBps)}."
            )
            fix = "Reseat the card. An idle GPU slows its link, so dump under load."
            index.add(
                SLOW, (name,), message, fix, [index.slowed(name, link, narrowest.GBps)], link=link
            )


def _compare_nic_rate(index: AsBuiltIndex, device: Device, row: int) -> None:
    fabric, links = index.fabric, index.fabric.links
    cabled = [link for link, _ in index.links_at(row) if links.tier[link] == SCALE_OUT]
    pools = fabric.pools[fabric.components.part[row]]
    rates = [float(links.bandwidth_GBps[link]) for link in cabled] or [
        top.bandwidth_GBps or 0.0 for pool in pools for top in pool.types if top.tier == "scale-out"
    ]
    for port in device.ports:
        if port.Gbps and is_slower(port.Gbps / 8, min(rates, default=0.0)):
            name = fabric.link_id(cabled[0]) if cabled else fabric.component_id(row)
            message = (
                f"Slow: {index.label(row)} runs at {port.Gbps:g} Gb/s, not {8 * min(rates):g}."
            )
            patches = [index.slowed(name, link, port.Gbps / 8) for link in cabled[:1]]
            link = cabled[0] if cabled else None
            index.add(SLOW, (name,), message, "Reseat or replace the cable.", patches, link=link)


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

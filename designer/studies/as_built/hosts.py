"""Compares one host's dump with that host in the design."""

from collections import Counter
from collections.abc import Mapping

from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.formats.assembly.adapters import match_adapters
from designer.formats.assembly.host import drop_package_bridges
from designer.formats.assembly.host_nics import guessed_roles, nic_names
from designer.formats.description import Device, GpuLink, HostDump
from designer.model.base import KINDS
from designer.model.units import bandwidth_text, counted
from designer.model.wiring import Link, Patch
from designer.rules.as_built import EXTRA, MISSING, SLOW
from designer.studies.as_built.survey import Survey, is_slower

# The far end of all of a GPU's links into switches, which dumps do not tell apart.
_SWITCHES = -1


def compare_host(survey: Survey, host: int, dump: HostDump) -> None:
    """Compare the GPUs and their links, the NICs, and the PCIe rates up to the CPU."""
    if any(device.host for device in dump.devices):
        survey.unchecked(
            "A dump that spans several hosts, which it does not name.", "Dump each alone."
        )
        return
    if dump.of_kind("unknown") and not dump.gpus():
        survey.unchecked("A hint file that gives only bus ids, and not what the devices are.")
        return
    drop_package_bridges(dump)
    gpus = _gpu_rows(survey, host, dump)
    if dump.gpu_links is not None:
        _compare_gpu_links(survey, dump, gpus)
    nics = _nic_rows(survey, host, dump) if dump.shows_nics else {}
    for device in dump.devices:
        if device.key in gpus or device.key in nics:
            _compare_pcie(survey, dump, device, (gpus | nics)[device.key])
        if device.key in nics:
            _compare_nic_rate(survey, device, nics[device.key])


def _host_name(survey: Survey, host: int) -> str:
    return survey.hostnames.get(host) or survey.fabric.instance_id(host) or "the host"


def _gpu_rows(survey: Survey, host: int, dump: HostDump) -> dict[str, int]:
    fabric, rows, seen = survey.fabric, survey.gpus[host], dump.gpus()
    by_bus = {fabric.component_spec(row).tags.get("bus_id"): row for row in rows}
    is_sure = all(gpu.bus_id and gpu.bus_id in by_bus for gpu in seen)
    found = {
        gpu.key: by_bus[gpu.bus_id] if is_sure else row
        for gpu, row in zip(seen, rows, strict=False)
    }
    shown = f"{_host_name(survey, host)} shows {counted(len(seen), 'GPU')}, not {len(rows)}"
    if absent := [fabric.component_id(row) for row in rows if row not in found.values()]:
        which = "" if is_sure else "; the dump does not say which, so the last are taken"
        fix = "Find the GPU. Dump outside any job or container, which shows only its own."
        patches = [Patch(target=name, fail=True) for name in absent]
        survey.add(MISSING, tuple(absent), f"Missing: {shown}{which}.", fix, patches)
    elif len(seen) > len(rows):
        where = tuple(filter(None, [fabric.instance_id(host)]))
        survey.add(EXTRA, where, f"Extra: {shown}.", "Add them to the design.")
    # Without bus ids, GPUs after a missing one are renumbered, and a mesh would seem miswired.
    is_mesh = any(far in rows for row in rows for _, far in survey.links_at(row))
    return {} if absent and is_mesh and not is_sure else found


def _compare_gpu_links(survey: Survey, dump: HostDump, gpus: Mapping[str, int]) -> None:
    links, is_gpu = survey.fabric.links, KINDS.index("gpu")
    designed: dict[tuple[int, int], list[int]] = {}
    for row in gpus.values():
        for link, far in survey.links_at(row):
            peer = far if survey.fabric.components.kind[far] == is_gpu else _SWITCHES
            if links.tier[link] == SCALE_UP and (
                peer == _SWITCHES or (row < far and far in gpus.values())
            ):
                designed.setdefault((row, peer), []).append(link)
    is_switched = any(peer == _SWITCHES for _, peer in designed)
    if is_switched and dump.counts_may_be_shared and len(dump.gpus()) < 2:
        return
    example = next((own[0] for own in designed.values()), None)
    link_GBps = 25.0 if example is None else float(links.bandwidth_GBps[example])
    built = _built_counts(dump, gpus, is_switched, link_GBps)
    for ends in dict.fromkeys([*designed, *built]):
        own, count = designed.get(ends, []), built.get(ends, 0)
        if count is None and own:
            survey.unchecked(
                "How many xGMI links join each pair, where the dump shows only that some do."
            )
        survey.is_checked[own] = True
        if count is not None or not own:
            _compare_count(survey, ends, own, count or int(count is None), example)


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
    survey: Survey, ends: tuple[int, int], own: list[int], count: int, example: int | None
) -> None:
    fabric, (row, peer) = survey.fabric, ends
    wanted = int(fabric.links.count[own].sum())
    far = "its switches" if peer == _SWITCHES else survey.label(peer)
    if count < wanted:
        # Which links are down is not shown, so the loss is spread over the bundles.
        turns = [
            (n, name) for link in own for n, name in enumerate(reversed(fabric.cable_ids(link)))
        ]
        patches = [Patch(target=name, remove=True) for _, name in sorted(turns)[: wanted - count]]
        message = (
            f"Missing: {survey.label(row)} has {count} of its {counted(wanted, 'link')} to {far}."
        )
        where = (
            (fabric.component_id(row),) if peer == _SWITCHES else tuple(map(fabric.link_id, own))
        )
        survey.add(MISSING, where, message, "Reset the GPU; else reseat it.", patches, link=own[0])
    elif count > wanted:
        message = f"Extra: {survey.label(row)} has {counted(count, 'link')} to {far}, not {wanted}."
        names = tuple(fabric.component_id(end) for end in ends if end != _SWITCHES)
        added = []
        if example is not None and len(names) == 2:
            type_id = fabric.link_type_ids[fabric.links.type[example]]
            added.append(Link(between=(names[0], names[1]), type=type_id, count=count - wanted))
        survey.add(EXTRA, names, message, "Correct the design, or the GPUs' order.", links=added)


def _nic_rows(survey: Survey, host: int, dump: HostDump) -> dict[str, int]:
    nics, roles = survey.nics[host], guessed_roles(dump)
    nics = [nic for nic in nics if nic.row not in survey.gpus[host]]
    by_name = {nic_names(device)[0]: device for device in dump.of_kind("nic")}
    known = {
        nic.row: (
            (*nic.names, survey.fabric.component_spec(nic.row).tags.get("bus_id", "")),
            nic.role,
        )
        for nic in nics
    }
    matched, by_order = match_adapters({name: roles[d.key] for name, d in by_name.items()}, known)
    name = _host_name(survey, host)
    absent = [nic for nic in nics if nic.role == "compute" and nic.row not in matched.values()]
    if absent:
        wanted = sum(nic.role == "compute" for nic in nics)
        which = "the dump does not say which" if by_order else f"no {survey.label(absent[0].row)}"
        message = (
            f"Missing: {name} shows {wanted - len(absent)} of its {wanted} compute NICs: {which}."
        )
        patches = [Patch(target=nic.id, fail=True) for nic in absent]
        fix = "Find the adapter. NCCL dumps only those that the job may use."
        survey.add(MISSING, tuple(nic.id for nic in absent), message, fix, patches)
    for extra in (
        n for n, device in by_name.items() if n not in matched and roles[device.key] == "compute"
    ):
        where = tuple(filter(None, [survey.fabric.instance_id(host)]))
        survey.add(EXTRA, where, f"Extra: {name} has the NIC {extra}.", "Add it to the design.")
    return {} if absent and by_order else {by_name[own].key: row for own, row in matched.items()}


def _pcie_path(survey: Survey, row: int) -> list[int]:
    """Return the PCIe links from a component to its nearest CPU."""
    fabric, paths = survey.fabric, {row: list[int]()}
    queue = [row]
    for near in queue:
        if KINDS[fabric.components.kind[near]] == "cpu":
            return paths[near]
        for link, far in survey.links_at(near):
            if far not in paths and fabric.link_types[fabric.links.type[link]].family == "pcie":
                paths[far] = [*paths[near], link]
                queue.append(far)
    return []


def _compare_pcie(survey: Survey, dump: HostDump, device: Device, row: int) -> None:
    """Compare the device's own link, then the narrowest above it: trees differ in depth."""
    fabric, path = survey.fabric, _pcie_path(survey, row)
    chain = [step.uplink for step in dump.ancestors(device)[:-1]]
    if not path or chain[0].GBps is None:
        return
    own, above = path[:1], path[1:]
    for rows, uplinks in ((own, chain[:1] if above else chain), (above, chain[1:])):
        if not rows or not uplinks or any(uplink.GBps is None for uplink in uplinks):
            continue
        survey.is_checked[rows] = True
        link = min(reversed(rows), key=lambda k: fabric.links.bandwidth_GBps[k])
        narrowest = min(uplinks, key=lambda uplink: uplink.GBps or 0.0)
        GBps = float(fabric.links.bandwidth_GBps[link])
        if narrowest.GBps and is_slower(narrowest.GBps, GBps):
            name, what = fabric.link_id(link), "link of" if rows is own else "uplink above"
            message = (
                f"Slow: the PCIe {what} {survey.label(row)} runs generation"
                f" {narrowest.generation} x{narrowest.lanes}, {bandwidth_text(narrowest.GBps)},"
                f" not {bandwidth_text(GBps)}."
            )
            fix = "Reseat the card. An idle GPU slows its link, so dump under load."
            survey.add(
                SLOW, (name,), message, fix, [survey.slowed(name, link, narrowest.GBps)], link=link
            )


def _compare_nic_rate(survey: Survey, device: Device, row: int) -> None:
    fabric, links = survey.fabric, survey.fabric.links
    cabled = [link for link, _ in survey.links_at(row) if links.tier[link] == SCALE_OUT]
    pools = fabric.pools[fabric.components.part[row]]
    rates = [float(links.bandwidth_GBps[link]) for link in cabled] or [
        top.bandwidth_GBps or 0.0 for pool in pools for top in pool.types if top.tier == "scale-out"
    ]
    for port in device.ports:
        if port.Gbps and is_slower(port.Gbps / 8, min(rates, default=0.0)):
            name = fabric.link_id(cabled[0]) if cabled else fabric.component_id(row)
            message = (
                f"Slow: {survey.label(row)} runs at {port.Gbps:g} Gb/s, not {8 * min(rates):g}."
            )
            patches = [survey.slowed(name, link, port.Gbps / 8) for link in cabled[:1]]
            link = cabled[0] if cabled else None
            survey.add(SLOW, (name,), message, "Reseat or replace the cable.", patches, link=link)

"""Compares one host's dump with that host in the design."""

from designer.fabric.tiers import SCALE_OUT
from designer.formats.assembly.host import drop_package_bridges
from designer.formats.assembly.host_nics import guessed_roles, match_adapters, nic_names
from designer.formats.description import Device, HostDump
from designer.model.base import KINDS
from designer.model.units import bandwidth_text, counted
from designer.model.wiring import Patch
from designer.rules.as_built import EXTRA, MISSING, SLOW
from designer.studies.as_built.gpu_links import compare_gpu_links
from designer.studies.as_built.index import AsBuiltIndex, is_slower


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

"""Turns a scheduler's outline of a network into cables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from math import ceil

from designer.formats.assembly.context import ImportContext
from designer.formats.assembly.units import Nic
from designer.formats.description import End, Network, NetworkCable, Node
from designer.formats.devices import devices
from designer.model.errors import InputError
from designer.model.naming import free_name

# Each is a link of its own in the design.
MAX_HOST_CABLES = 150_000


def cable_outline(
    bench: ImportContext, outline: Network, nics: Mapping[str, Sequence[Nic]]
) -> None:
    """Cable each host's compute NICs to its switches, and give switches uplinks to match."""
    cables = sum(nic.role == "compute" for own in nics.values() for nic in own)
    if cables > MAX_HOST_CABLES:
        cause = f"its hosts need {cables:,} cables, past the limit of {MAX_HOST_CABLES:,}."
        raise InputError(cause, "Import a part, or start from the cluster template.")
    _add_group_switches(bench, outline)
    parents: dict[str, list[str]] = {key: [] for key in outline.nodes}
    for cable in outline.cables:
        parents[cable.a.node].append(cable.b.node)
    for key, own in parents.items():
        parents[key] = [p for p in own if outline.nodes[p].role == "compute"] or own
    outline.cables = []
    below: dict[str, Counter[str]] = {key: Counter() for key in outline.nodes}
    leaves = {parent for host in nics for parent in parents[host]}
    port_of = {part: _port(bench, part) for part in {n.part for own in nics.values() for n in own}}
    for key in reversed(list(TopologicalSorter(parents).static_order())):
        uplinks: list[tuple[str | None, str, int]] = [
            (nic.names[-1], *port_of[nic.part])
            for nic in nics.get(key, ())
            if nic.role == "compute"
        ]
        taper = (bench.options.oversubscription or 1.0) if key in leaves else 1.0
        for type_id, count in below[key].items():
            each = ceil(count / taper / max(1, len(parents[key])))
            uplinks += [(None, type_id, each)] * len(parents[key])
        for position, (adapter, type_id, count) in enumerate(uplinks if parents[key] else ()):
            parent = parents[key][position % len(parents[key])]
            ends = End(key, None, adapter), End(parent)
            outline.cables.append(
                NetworkCable(*ends, "", label=type_id, role="compute", count=count)
            )
            below[parent][type_id] += count
    text = (
        "No file shows cables: every compute NIC goes to its host's switch, and each switch has"
        " as many uplinks as downlinks. One switch may stand for many."
    )
    bench.assume(text, "oversubscription")
    if bench.options.link_gbps is None:
        bench.assume(
            "No technology is stated for the network: that of the NICs is used.", "network"
        )


def _port(bench: ImportContext, part_id: str) -> tuple[str, int]:
    """Return the link type and the number of a NIC's network ports."""
    ports = bench.ports(part_id, "scale-out")
    usual = devices().link_types_by_technology.get(bench.options.network or "")
    wanted = (port for port in ports if usual and bench.family(port[0]) == bench.family(usual[0]))
    return next(wanted, ports[0])


def _add_group_switches(bench: ImportContext, outline: Network) -> None:
    """Give each group that no switch serves a leaf, and join those leaves."""
    served, leaves = {cable.a.node for cable in outline.cables}, []
    for name, hosts in outline.groups.items():
        if own := [host for host in hosts if host not in served]:
            leaves.append(key := free_name(name, outline.nodes))
            outline.nodes[key] = Node(name, "switch", "compute")
            outline.cables += [NetworkCable(End(host), End(key), "") for host in own]
            served.update(own)
    if len(leaves) > 1:
        spine = free_name("spine", outline.nodes)
        outline.nodes[spine] = Node(spine, "switch", "compute")
        outline.cables += [NetworkCable(End(leaf), End(spine), "") for leaf in leaves]
        bench.assume("Blocks show no network: each has one leaf, under one spine.")

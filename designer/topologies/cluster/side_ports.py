"""Gives a node its ports on the side networks."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from designer.fabric.expand import expand
from designer.fabric.ports import free_links
from designer.model.arithmetic import ceil_div
from designer.model.base import ROLE_NETWORKS, Role
from designer.model.catalog import Catalog
from designer.model.design import Assumption, Design, Scope
from designer.model.naming import free_name
from designer.model.parts import Part, Pool
from designer.model.pools import LanePool
from designer.model.units import counted
from designer.model.wiring import AUTO_MEDIUM, Changes, Patch
from designer.topologies.builder import BlockBuilder, CableSpec
from designer.topologies.capacity import has_room, pools_in, ports_at_full_rate
from designer.topologies.cluster.networks import MANAGEMENT_LINK, NetworkPreset, network_of
from designer.topologies.cluster.node import Fitted, SidePorts
from designer.topologies.cluster.side_parts import (
    MANAGEMENT_PORT,
    USUAL_NIC,
    choose_port,
    management_switch,
)
from designer.topologies.cluster.side_request import NetworkRequest, SideRequest
from designer.topologies.cluster.survey import NodeDevice, is_rack, ranges, survey

# A switch tray of an NVL72 has a BMC and two ports of its own CPU.
_SWITCH_TRAY_PORTS = 3
_PATCH_M = 1.5
_SLOT_M = 0.2


def with_side_ports(fitted: Fitted, request: SideRequest) -> Fitted:
    """Return a node that has the ports asked for, on its own NICs where they can serve."""
    if not (request.trees or request.out_of_band):
        return fitted
    node = _Node(fitted.design)
    ports = {}
    if request.trees:
        network = network_of(node.catalog, fitted.kit.link_type)
        ports = node.fit_nics(request.trees, network == "infiniband")
    if request.shares_compute:
        node.mark_converged(nic for own in ports["converged"].hosts for nic in own)
    if request.out_of_band:
        ports["out-of-band"] = node.fit_management(request.out_of_band)
    return replace(fitted, design=node.design, side_ports=ports, added=tuple(node.added.values()))


class _Node:
    """A node, and the changes made to it so far."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._catalog = Catalog(design)
        self.added: dict[str, str] = {}
        self._taken = {item.id for _, block in design.scopes() for item in block.components}

    @property
    def catalog(self) -> Catalog:
        if self._catalog.design is None or self._catalog.design.parts is not self.design.parts:
            self._catalog = Catalog(self.design)
        return self._catalog

    @cached_property
    def _has_several_hosts(self) -> bool:
        return expand(self.design).tiers.hosts > 1

    def fit_nics(self, trees: list[NetworkRequest], is_infiniband: bool) -> dict[Role, SidePorts]:
        """Deal each host's ports of each network round the NICs that are not for compute."""
        hosts = self._hosts()
        bare = {own[0].host_scope: own for own in hosts if not self._side_nics(own)}
        for devices in bare.values():
            self._add_nic(devices)
        hosts = self._hosts() if bare else hosts
        ports: dict[Role, SidePorts] = {}
        needs: dict[str, Counter[NetworkPreset]] = defaultdict(Counter)
        for tree in trees:
            nics = [self._side_nics(devices, tree.role) for devices in hosts]
            kit = choose_port(self.catalog, tree, nics[0][0].part, is_infiniband)
            each = 2 if tree.role == "converged" else 1
            totals = [tree.ports or each * len(own) for own in nics]
            dealt = [
                [own[port * len(own) // total] for port in range(total)]
                for own, total in zip(nics, totals, strict=True)
            ]
            ports[tree.role] = SidePorts(kit, dealt)
            for nic in (nic for own in dealt for nic in own):
                needs[nic.path][kit] += 1
        self._widen([nic for devices in hosts for nic in devices if nic.path in needs], needs)
        return ports

    def mark_converged(self, nics: Iterable[NodeDevice]) -> None:
        """On compute switches, only a NIC's own role says which networks it is for."""
        paths = ranges({nic.path: nic for nic in nics}.values())
        self._append("patches", [Patch(target=t, set=Changes(role="converged")) for t in paths])

    def fit_management(self, request: NetworkRequest) -> SidePorts:
        """Return the management ports; or for a rack, the switches in it that gather them."""
        if not self._managed(switches=False):
            self._add_management_ports(request.ports)
        ports, switch = self._managed(switches=False), management_switch(request)
        if is_rack(self.design) and not request.leaves and not self._managed(switches=True):
            each = ports_at_full_rate(self.catalog, switch, MANAGEMENT_LINK)
            sketch, name = BlockBuilder(), self._new_id("rack-switch")
            sketch.add(name, switch, ceil_div(len(ports), each), "out-of-band")
            cable = CableSpec.unplaced(MANAGEMENT_LINK, AUTO_MEDIUM, _PATCH_M)
            sketch.wire("grouped", ranges(ports), f"{name}[*]", cable)
            self._extend(None, sketch)
        kit = NetworkPreset(MANAGEMENT_LINK, MANAGEMENT_PORT, switch)
        return SidePorts(kit, [self._managed(switches=True) or ports])

    def _hosts(self) -> list[list[NodeDevice]]:
        """Return the devices of each host."""
        catalog, hosts, devices = self.catalog, defaultdict(list), survey(self.design)
        if not any(block.host for _, block in self.design.scopes()) and self._has_several_hosts:
            # No block is marked as a host, so those that hold a CPU stand for them.
            holders = {cpu.holder for cpu in _of_kind(catalog, devices, "cpu")}
            devices = [
                replace(d, host_depth=len(d.steps) - 1) for d in devices if d.holder in holders
            ] or devices
        for device in devices:
            hosts[device.host].append(device)
        return [own for own in hosts.values() if _of_kind(catalog, own, "cpu")] or [
            own for own in hosts.values() if _of_kind(catalog, own, "gpu")
        ]

    def _side_nics(self, devices: list[NodeDevice], role: Role = "converged") -> list[NodeDevice]:
        """Return a host's NICs of a role, or else all that are not for compute."""
        catalog = self.catalog
        nics = [
            nic
            for nic in _of_kind(catalog, devices, "nic")
            if nic.role != "compute"
            and any(pool.type_ids[0] != MANAGEMENT_LINK for pool in _network_pools(catalog, nic))
        ]
        wanted = set(ROLE_NETWORKS[role])
        return [nic for nic in nics if wanted & set(ROLE_NETWORKS[nic.role or role])] or nics

    def _add_nic(self, devices: list[NodeDevice]) -> None:
        """Put a NIC in the widest free slot of a host's CPUs and PCIe switches."""
        catalog, fabric = self.catalog, expand(self.design)
        used, sketch, name = fabric.lanes_used, BlockBuilder(), self._new_id("storage-nic")
        sketch.add(name, USUAL_NIC, None, "storage")
        own = pools_in(catalog, USUAL_NIC, "host")[0].types[0]
        types = [t for t in catalog.ids("link_types") if catalog.link_type(t).family == own.family]
        holders = _of_kind(catalog, devices, "cpu") + _of_kind(catalog, devices, "switch")
        slots = (
            (holder, type_id)
            for type_id in sorted(types, key=lambda t: -(catalog.link_type(t).bandwidth_GBps or 0))
            if not catalog.link_type(type_id).coherent
            for holder in holders
            if all(ports_at_full_rate(catalog, p, type_id) for p in (USUAL_NIC, holder.part))
            and free_links(
                catalog.pools(holder.part),
                used[fabric.find_components(holder.path)[0]],
                catalog.link_type(type_id),
            )
        )
        text = "Each host was given a NIC for the side networks."
        if slot := next(slots, None):
            sketch.link(name, slot[0].path_in_host, CableSpec(slot[1], default_length_m=_SLOT_M))
        else:
            text += " No CPU or PCIe switch has a slot left for it, so it is linked to none."
        self._extend(devices[0].host_scope, sketch)
        self._append("assumptions", [Assumption(text=text)])

    def _widen(self, nics: list[NodeDevice], needs: dict[str, Counter[NetworkPreset]]) -> None:
        """Replace each NIC that lacks the ports by the like card with more."""
        catalog, alike = self.catalog, defaultdict(list)
        for nic in nics:
            alike[nic.part, tuple(needs[nic.path].items())].append(nic)
        for (old, kits), cards in alike.items():
            links = [(kit.link_type, count) for kit, count in kits]
            runs_all = all(ports_at_full_rate(catalog, old, type_id) for type_id, _ in links)
            if runs_all and has_room(catalog, old, links):
                continue
            base = old if runs_all else max(dict(kits), key=lambda kit: kit.gbps(catalog)).nic
            count = sum(count for _, count in links)
            name = free_name(f"{base}-{count}-port", self.catalog.ids("parts"))
            parts = self.design.parts | {name: _card(catalog, old, base, count)}
            self.design = self.design.model_copy(update={"parts": parts})
            self._append(
                "patches", [Patch(target=t, set=Changes(part=name)) for t in ranges(cards)]
            )

    def _managed(self, switches: bool) -> list[NodeDevice]:
        """Return the node's management switches, or else its management ports."""
        catalog = self.catalog
        return [
            device
            for device in survey(self.design)
            if device.role in ("out-of-band", "management")
            and (catalog.part(device.part).kind == "switch") == switches
            and any(pool.type_ids[0] == MANAGEMENT_LINK for pool in _network_pools(catalog, device))
        ]

    def _add_management_ports(self, each_host: int | None) -> None:
        """Every host has some, and in a rack so has each switch tray and power shelf."""
        design, counts = self.design, Counter[Scope]()
        if is_rack(design):
            for name, block in design.blocks.items():
                kinds = {self.catalog.part(c.part).kind for c in block.components if c.part}
                if block.enclosure and not block.host and "switch" in kinds:
                    counts[name] = _SWITCH_TRAY_PORTS
            if design.enclosure and design.enclosure.supplies:
                counts[None] = design.enclosure.supplies.count
        for devices in self._hosts():
            cards = len(self._side_nics(devices)) if is_rack(design) else 0
            counts[devices[0].host_scope] = each_host or 1 + cards
        for scope, count in counts.items():
            sketch = BlockBuilder()
            sketch.add(self._new_id("bmc"), MANAGEMENT_PORT, count if count > 1 else None)
            self._extend(scope, sketch)

    def _new_id(self, wanted: str) -> str:
        """Return an id that is nowhere in the node, so that it can be taken out again by name."""
        return self.added.setdefault(wanted, free_name(wanted, self._taken))

    def _extend(self, scope: Scope, sketch: BlockBuilder) -> None:
        block = self.design.block(scope)
        keys = ("components", "wiring", "links")
        update: dict[str, Any] = {k: (*getattr(block, k), *getattr(sketch, k)) for k in keys}
        if scope is not None:
            update = {"blocks": self.design.blocks | {scope: block.model_copy(update=update)}}
        self.design = self.design.model_copy(update=update)

    def _append(self, key: str, items: Iterable[object]) -> None:
        listed = (*getattr(self.design, key), *items)
        self.design = self.design.model_copy(update={key: listed})


def _of_kind(catalog: Catalog, devices: list[NodeDevice], kind: str) -> list[NodeDevice]:
    return [device for device in devices if catalog.part(device.part).kind == kind]


def _network_pools(catalog: Catalog, device: NodeDevice) -> list[LanePool]:
    return pools_in(catalog, device.part, "scale-out")


def _card(catalog: Catalog, old: str, base: str, count: int) -> Part:
    """Return a NIC like `base` with `count` network ports, that goes in the slot of `old`."""
    own, stated = catalog.part(base), catalog.part(old).ports or {}
    ports = {pool.name: stated[pool.name] for pool in pools_in(catalog, old, "host")}
    for pool in pools_in(catalog, base, "scale-out"):
        top, *also = pool.type_ids
        wider = Pool(type=top, count=count, min_lanes=pool.min_lanes, also=tuple(also))
        ports[free_name(pool.name, ports)] = wider
    name = f"{own.name or base}, {counted(count, 'port')}"
    return Part(like=base, name=name, role=catalog.part(old).role, ports=ports)

"""What a fat tree is made from: groups of nodes, a link rate for each tier, and switches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

from designer.model.catalog import Catalog
from designer.model.defaults import lane_GBps, lanes_of
from designer.topologies.capacity import pools_in, ports_at_full_rate
from designer.topologies.cluster.assembly import Assembly
from designer.topologies.cluster.networks import NetworkPreset, nearest_kits, network_of
from designer.topologies.cluster.node import Fitted
from designer.topologies.cluster.request import Request
from designer.topologies.parameters import cannot_wire


@dataclass(frozen=True)
class LinkRate:
    """The links of one tier."""

    kit: NetworkPreset
    gbps: float
    is_apart: bool = False
    """They are of another family than the nodes' links, and so take ports of their own."""

    def links_for(self, gbps: float) -> int:
        """Return the fewest links that carry so much."""
        return max(1, ceil(gbps / self.gbps - 1e-9))


@dataclass(frozen=True, eq=False)
class NodeGroup:
    """Nodes of one kind."""

    suffix: str
    """Follows the ids of its nodes, leaves and units."""
    block: str
    fitted: Fitted
    nodes: int | None
    """None for the first group, whose count is the request's."""


@dataclass(frozen=True)
class SwitchModel:
    """A switch that is not yet added to the design."""

    chosen: str | None
    kit: NetworkPreset
    """Its fastest links."""
    radix: int
    ports: tuple[tuple[LinkRate, int], ...]
    """How many links it could run, if all were of one rate."""
    spare_ports: int

    def holds(self, links: Sequence[tuple[LinkRate, int]]) -> bool:
        """Return whether these links fit. Spare ports are of the rate of the first."""
        return self.share([(links[0][0], self.spare_ports), *links]) <= 1 + 1e-9

    def share(self, links: Sequence[tuple[LinkRate, int]]) -> float:
        """Return how much of it these links take."""
        shares = [0.0, 0.0]
        for rate, count in links:
            shares[rate.is_apart] += count / self._most[rate]
        return max(shares)

    @cached_property
    def _most(self) -> dict[LinkRate, int]:
        return dict(self.ports)

    def most_down(self, down: LinkRate, up: LinkRate) -> int:
        """Return the most links down that leave room for as much bandwidth up, or else 1."""
        ports = self._most
        is_shared = down.is_apart == up.is_apart
        share = 1 + is_shared * down.gbps / up.gbps * ports[down] / ports[up]
        links = int((ports[down] - self.spare_ports) / share + 1e-9)
        while links > 1 and not self.holds([(down, links), (up, up.links_for(links * down.gbps))]):
            links -= 1
        return max(1, links)


class NetworkHardware:
    """Chooses link types and switches for the groups of one cluster."""

    def __init__(self, assembly: Assembly, groups: Sequence[NodeGroup]) -> None:
        self.groups = groups
        self._assembly = assembly
        self._catalog = Catalog(assembly.fitted.design)

    def node_rate(self, group: NodeGroup) -> LinkRate:
        """Return the rate of a group's network ports."""
        return LinkRate(group.fitted.kit, group.fitted.kit.gbps(self._catalog))

    def uplink_rate(self, request: Request) -> LinkRate:
        """Return the nodes' links or, if the chosen spine cannot run those, ones that it can.

        The leaves of a scheduled fabric have ports of another family for their spines.
        """
        catalog, below = self._catalog, self.node_rate(self.groups[0])
        leaf, spine = request.switch or below.kit.switch, request.spine_switch
        if spine is None or ports_at_full_rate(catalog, spine, below.kit.link_type):
            return below
        family = catalog.link_type(below.kit.link_type).family
        for pool in pools_in(catalog, spine, "scale-out"):
            kit = replace(below.kit, link_type=pool.type_ids[0], switch=spine)
            if pool.types[0].family != family and ports_at_full_rate(catalog, leaf, kit.link_type):
                return LinkRate(kit, kit.gbps(catalog), is_apart=True)
        return below

    def rate(self, below: LinkRate, gbps: float | None, parameter: str) -> LinkRate:
        """Return the links of the rate that a parameter asks for, else those of the tier below."""
        if gbps is None or gbps == below.gbps:
            return below
        network = network_of(self._catalog, below.kit.link_type)
        if network is None:
            cause = f'"{below.kit.link_type}" is of no network that has other rates.'
            raise cannot_wire(cause, **{parameter: "auto"})
        kits = nearest_kits(self._catalog, network, gbps)
        nearest = kits[0].gbps(self._catalog)
        if nearest != gbps:
            raise cannot_wire(f"{network} has no {gbps:g}G link.", **{parameter: f"{nearest:g}"})
        # Lanes of one speed need no gearbox, and waste none of a switch's bandwidth.
        alike = (kit for kit in kits if self._lane_GBps(kit) == self._lane_GBps(below.kit))
        return LinkRate(next(alike, kits[0]), gbps)

    def switch(self, request: Request, level: int, rates: Sequence[LinkRate]) -> SwitchModel:
        """Return the switch of one tier, counted from 0 at the leaves, that runs these links."""
        is_spine_chosen = level > 0 and request.spine_switch is not None
        chosen = request.spine_switch if is_spine_chosen else request.switch
        kit = max(rates, key=lambda rate: (rate.gbps, self._lane_GBps(rate.kit))).kit
        own = self._assembly.own_radix(chosen, kit)
        radix = own if is_spine_chosen else request.radix or own
        ports = {rate: self._ports(chosen or kit.switch, kit, radix, rate.kit) for rate in rates}
        if not all(ports.values()):
            types = " and ".join(f'"{rate.kit.link_type}"' for rate in ports)
            reset: Mapping[str, str] = {
                key: "auto"
                for key, value in vars(request).items()
                if key.endswith("_gbps") and key != "nic_gbps" and value is not None
            }
            cause = f"the switch cannot run {types} at their full rates."
            raise cannot_wire(cause, **reset or {"other_nodes": "auto"})
        return SwitchModel(chosen, kit, radix, tuple(ports.items()), request.spare_ports)

    def leaf_radix(self, request: Request) -> int:
        """Return the ports of the first group's leaf, at the rate of its nodes."""
        return self.switch(request, 0, [self.node_rate(self.groups[0])]).radix

    def _ports(self, base: str, fastest: NetworkPreset, radix: int, kit: NetworkPreset) -> int:
        if ports_at_full_rate(self._catalog, base, fastest.link_type) == radix:
            return ports_at_full_rate(self._catalog, base, kit.link_type)
        top, own = (self._catalog.link_type(k.link_type) for k in (fastest, kit))
        is_slowed = lanes_of(own) > lanes_of(top) or lane_GBps(own) > lane_GBps(top)
        return (
            0 if is_slowed or own.family != top.family else radix * lanes_of(top) // lanes_of(own)
        )

    def _lane_GBps(self, kit: NetworkPreset) -> float:
        return lane_GBps(self._catalog.link_type(kit.link_type))

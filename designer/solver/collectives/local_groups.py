"""The GPUs that one group has in one island: their rings, and the ports that they use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.tiers import HOST, SCALE_UP
from designer.graph.arrays import Bools, Floats, Ints
from designer.model.defaults import lane_Gbps
from designer.solver.collectives.rings import Rings, pack_rings
from designer.solver.collectives.routes.inside import LAYER_DISTANCE, Interior, IslandLayer

PlaneShares = tuple[tuple[int, float], ...]

_MIN_PCIE5_LANE_Gbps = 30


@dataclass(frozen=True, eq=False)
class NicAssignment:
    """How a local group's traffic to and from other islands is shared among the island's ports."""

    interior: Interior
    members: Ints
    ports: Ints
    """Index of the interior's ports, in the order in which they pair with another island's."""
    shares: Floats
    heads: Floats
    """Members by ports: the GPUs nearest to each port. Each column adds up to 1."""
    owners: Floats
    """Members by ports: each GPU's own traffic. Rows are equal; a column adds up to a share."""
    is_near: bool
    """No CPU or other GPU stands between a port and its heads."""


class LocalGroup:
    """Some GPUs of an island of one shape. Those that are alike are one object."""

    def __init__(self, interior: Interior, members: Ints) -> None:
        self.interior, self.members = interior, members
        self.size = len(members)
        owners, is_open = interior.graph.gateway, ~interior.graph.only_ends
        # A GPU that does not forward lends its own ports to no other group.
        is_open[members] = True
        self._ports = np.flatnonzero(is_open[owners])
        self.planes = frozenset(interior.port_planes[self._ports].tolist())
        self._assignments: dict[tuple[frozenset[int], PlaneShares, bool], NicAssignment] = {}

    @cached_property
    def rings(self) -> Rings:
        inputs = self.members, self.interior.graph.usable_GBps
        return self.interior.share("rings", lambda: pack_rings(self.interior, *inputs), *inputs)

    @cached_property
    def is_one_domain(self) -> bool:
        domain = self.interior.graph.domain[self.members]
        return bool((domain == domain[0]).all())

    @cached_property
    def forwards(self) -> Bools:
        """Mark the members that may pass on what others send."""
        return ~self.interior.graph.only_ends[self.members]

    @cached_property
    def can_relay(self) -> bool:
        """Whether a member may send by another's NIC (PXN): one domain, in one host."""
        host = self.interior.graph.host[self.members]
        is_together = self.is_one_domain and bool((host == host[0]).all())
        return self.interior.specs.traffic.pxn and bool(self.forwards.all()) and is_together

    @cached_property
    def has_pre_pcie5_nics(self) -> bool:
        """Whether the ports' host links, as drawn, have slower lanes than PCIe 5."""
        interior = self.interior
        is_gateway = np.zeros(len(interior.kind), bool)
        is_gateway[interior.terminals[interior.port_terminals]] = True
        slots = (is_gateway[interior.a] | is_gateway[interior.b]) & (interior.tier == HOST)
        types = set(interior.graph.type[slots].tolist())
        rates = [lane_Gbps(interior.specs.link_types[link_type]) for link_type in types]
        return max(rates, default=np.inf) < _MIN_PCIE5_LANE_Gbps

    @cached_property
    def is_full_mesh(self) -> bool:
        interior = self.interior
        joined = np.isin(interior.a, self.members) & np.isin(interior.b, self.members)
        ends = np.sort([interior.a, interior.b], axis=0)[:, joined & (interior.tier == SCALE_UP)]
        pairs = np.unique(ends[0] * interior.gpus + ends[1])
        return len(pairs) == self.size * (self.size - 1) // 2

    @cached_property
    def is_switched(self) -> bool:
        """Whether every member has a link to a scale-up switch."""
        interior = self.interior
        at_switch = (interior.tier == SCALE_UP) & (
            np.maximum(interior.a, interior.b) >= interior.gpus
        )
        return bool(np.isin(self.members, np.minimum(interior.a, interior.b)[at_switch]).all())

    @cached_property
    def reduces_in_switch(self) -> bool:
        """Whether scale-up switches alone join the members, and all of them reduce."""
        interior, scale_up = self.interior, self.interior.tier == SCALE_UP
        ends = np.concatenate([interior.a[scale_up], interior.b[scale_up]])
        reduces = interior.is_part(lambda part: part.reduces)[ends[ends >= interior.gpus]]
        if not self.is_one_domain or not len(reduces) or not reduces.all():
            return False
        distance = interior.distance(self.members, self.members)
        return bool(distance.max() < LAYER_DISTANCE and not (distance == 1).any())

    def assign_nics(
        self, planes: frozenset[int], agreed: PlaneShares, pooled: bool
    ) -> NicAssignment:
        """Return its use of the ports on some planes, with the planes' shares if they are agreed.

        `pooled` traffic, a ring's, goes to each port by its rate. Otherwise each GPU has an equal
        part, and sends it by its own nearest ports.
        """
        key = planes & self.planes, agreed, pooled
        if key not in self._assignments:
            self._assignments[key] = self._assign_nics(*key)
        return self._assignments[key]

    def plane_rates(self, planes: frozenset[int], pooled: bool) -> dict[int, float]:
        """Return the weight that it would give each of some planes, if it had the choice."""
        nics = self.assign_nics(planes, (), pooled)
        weights = self._port_GBps(nics.ports, nics.heads) if pooled else nics.shares
        rates: dict[int, float] = {}
        for plane, weight in zip(self.interior.port_planes[nics.ports], weights, strict=True):
            rates[int(plane)] = rates.get(int(plane), 0.0) + float(weight)
        return rates

    def _assign_nics(
        self, planes: frozenset[int], agreed: PlaneShares, pooled: bool
    ) -> NicAssignment:
        interior = self.interior
        allowed = {plane for plane, _ in agreed} or planes
        ports = self._ports[[own in allowed for own in interior.port_planes[self._ports].tolist()]]
        terminals, plane = interior.port_terminals[ports], interior.port_planes[ports]
        distance = interior.distance(self.members, terminals, nearest_only=True)
        nearest: Bools = distance == distance.min(axis=1, keepdims=True)
        used = nearest.any(axis=0)
        for unused in {number for number, _ in agreed} - set(plane[used].tolist()):
            distance = interior.distance(self.members, terminals)
            used |= (plane == unused) & (distance.min(axis=0) == distance[:, plane == unused].min())
        ports, plane = ports[used], plane[used]
        distance, nearest = distance[:, used], nearest[:, used]
        heads = distance == distance.min(axis=0)
        heads = heads / heads.sum(axis=0)
        rates = self._port_GBps(ports, heads)
        owners = nearest * rates
        owners /= owners.sum(axis=1, keepdims=True) * self.size
        shares = rates if pooled else np.where(nearest.any(axis=0), owners.sum(axis=0), rates)
        shares = shares / shares.sum()
        for number, share in agreed:
            shares[plane == number] *= share / shares[plane == number].sum()
        order = np.lexsort(((np.arange(self.size) @ heads).round(9), plane))
        is_near = bool(distance.min(axis=0).max() <= IslandLayer.THROUGH_CPU * LAYER_DISTANCE + 2)
        owners = _fit_to_shares(owners, shares)
        return NicAssignment(
            interior,
            self.members,
            ports[order],
            shares[order],
            heads[:, order],
            owners[:, order],
            is_near,
        )

    def _port_GBps(self, ports: Ints, heads: Floats) -> Floats:
        """Return what each port can carry, given the host links of its NIC and of its heads."""
        interior, inward = self.interior, self.interior.tier == HOST
        widest = np.zeros(len(interior.kind))
        for ends in (interior.a, interior.b):
            np.maximum.at(widest, ends[inward], interior.graph.usable_GBps[inward])
        widest[widest == 0] = np.finfo(float).max / 1e9
        gateway = interior.terminals[interior.port_terminals[ports]]
        own = interior.graph.port_usable_GBps[ports]
        at_gateway = widest[gateway] * (own / np.bincount(gateway, own)[gateway])
        at_heads = widest[self.members] @ (heads / np.maximum(heads.sum(axis=1), 1)[:, None])
        limit = np.where(gateway < interior.gpus, np.inf, np.minimum(at_gateway, at_heads))
        rates: Floats = np.minimum(own, limit)
        return rates


def _fit_to_shares(owners: Floats, shares: Floats) -> Floats:
    """Move what a port cannot take to the ports that have room, keeping each GPU's total."""
    kept: Floats = owners * np.minimum(1, shares / np.maximum(owners.sum(axis=0), 1e-300))
    short = np.maximum(1 / len(owners) - kept.sum(axis=1), 0)
    room = np.maximum(shares - kept.sum(axis=0), 0)
    return kept + np.outer(short, room) / room.sum() if room.sum() > 1e-9 else kept

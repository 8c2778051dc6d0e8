"""What a failure takes from the storage and management networks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.networks import NetworkWiring, find_networks, mark_arrays
from designer.graph.hashing import Hashes, hash_rows
from designer.model.base import NetworkName
from designer.solver.networks import storage_path, throughput_GBps


@dataclass(frozen=True)
class NetworkLoss:
    """What the nodes that still work lose of one side network."""

    nodes_cut_off: int
    bandwidth_loss: float
    """The share lost of a node's mean bandwidth, or of the rate of reading from storage."""


class Service(NamedTuple):
    """What one side network gives the nodes."""

    nodes_cut_off: int
    GBps_per_node: float
    read_GBps_per_node: float


def services(fabric: Fabric) -> dict[NetworkName, Service]:
    return {name: _service(fabric, own) for name, own in find_networks(fabric).items()}


def _service(fabric: Fabric, wiring: NetworkWiring) -> Service:
    path, nodes = storage_path(fabric, wiring), max(wiring.nodes, 1)
    cut_off = int((~wiring.is_reached[: wiring.nodes]).sum())
    return Service(cut_off, throughput_GBps(wiring) / nodes, path.read_GBps / nodes if path else 0)


def network_losses(
    whole: Fabric, healthy: dict[NetworkName, Service], broken: Fabric
) -> dict[NetworkName, NetworkLoss]:
    """Return the loss of each side network that has one. `healthy` is `services(whole)`."""
    if not (healthy and broken.tiers.hosts):
        return {}
    left, losses = services(broken), {}
    if mark_arrays(whole).any() and not mark_arrays(broken).any():
        left.pop("storage", None)
    for name, before in healthy.items():
        after = left.get(name, Service(broken.tiers.hosts, 0.0, 0.0))
        cut_off = max(0, after.nodes_cut_off - before.nodes_cut_off)
        share = max(
            share_lost(before.GBps_per_node, after.GBps_per_node),
            share_lost(before.read_GBps_per_node, after.read_GBps_per_node),
        )
        if cut_off or share:
            losses[name] = NetworkLoss(cut_off, share)
    return losses


def share_lost(before: float, after: float) -> float:
    # Rounding leaves no trace of a loss where nothing changed.
    return max(0.0, round(1 - after / before, 9)) if before else 0.0


def side_duties(fabric: Fabric) -> tuple[Hashes, Hashes]:
    """Return for each component, and each link, a hash of what it carries on the side networks.

    A switch is known by the nodes and arrays on it and by its trunks. Colour refinement would
    tell nearly all management switches apart, by other devices that change no figure here.
    """
    size, a, b = fabric.size, fabric.links.a, fabric.links.b
    parts, links = np.zeros(size, np.uint64), np.zeros(len(a), np.uint64)
    for wiring in find_networks(fabric).values():
        node, switch = wiring.nodes_on_switches
        is_only = np.bincount(node)[node] == 1
        to_arrays = wiring.port_switch[wiring.is_server[wiring.port_device]]
        trunk_ends = np.r_[wiring.trunk_a, wiring.trunk_b]
        is_node_end = np.isin(np.arange(size), wiring.port_end[wiring.is_node_port])
        switches, counted = wiring.switches, (switch, switch[is_only], to_arrays)
        own = hash_rows(
            *(np.bincount(switches[rows], minlength=size) for rows in counted),
            np.bincount(switches[trunk_ends], np.tile(wiring.trunk_GBps, 2), size),
            np.bincount(switches, wiring.down_GBps, size),
            is_node_end & (fabric.component_network > 0),
        )
        trunks = own[switches[wiring.trunk_a]] + own[switches[wiring.trunk_b]]
        is_trunk = np.isin(own[a] + own[b], trunks)
        parts = hash_rows(parts, own)
        links = hash_rows(links, (own[a] + own[b]) * is_trunk, is_node_end[a] | is_node_end[b])
    return parts, links * (fabric.link_network > 0)

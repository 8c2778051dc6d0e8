"""Domains, islands, hosts and connected groups."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.forwarding import ForwardingGraph
from designer.fabric.netlist import NONE
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Ints, numbered_by_first
from designer.graph.components import merge_labels
from designer.model.base import TIERS

SCALE_UP, HOST, SCALE_OUT = map(TIERS.index, ("scale-up", "host", "scale-out"))


@dataclass(frozen=True, eq=False)
class Tiers:
    """Each component's unit in each tier, or NONE if it is joined to no working GPU there.

    Units are numbered in the order of their first GPU.
    """

    domain: Ints
    """Joined by scale-up links."""
    island: Ints
    """Joined by scale-up and host links."""
    group: Ints
    """Joined by any links."""
    host: Ints
    """One operating system: a block marked as a host, else an island."""
    domains: int
    islands: int
    groups: int
    hosts: int
    host_instance: Ints
    """For each component, the marked block instance around it, or NONE."""


def find_tiers(fabric: FabricTables, graph: ForwardingGraph) -> Tiers:
    """Find the units of every tier.

    Method: connected components, each tier on the graph that the one before it contracts.
    Cost: linear in the links.
    """
    gpus = fabric.gpus
    labels: Ints = np.arange(fabric.size)
    units = []
    for tier in (SCALE_UP, HOST, SCALE_OUT):
        chosen = np.flatnonzero(graph.joins & (graph.tier == tier))
        if len(chosen):
            labels = merge_labels(labels, graph.a[chosen], graph.b[chosen])
        units.append(_units(labels, gpus))
    (domain, domains), (island, islands), (group, groups) = units
    is_host = np.array([block.host for block in fabric.blocks])[fabric.netlist.instances.scope]
    host_instance = fabric.enclosing(is_host)[fabric.components.instance]
    host, hosts = _units(
        np.where(host_instance == NONE, island + 1, islands + 1 + host_instance), gpus
    )
    return Tiers(domain, island, group, host, domains, islands, groups, hosts, host_instance)


def _units(labels: Ints, gpus: Ints) -> tuple[Ints, int]:
    numbers = np.full(int(labels.max(initial=0)) + 1, NONE, np.int32)
    of_gpus = numbered_by_first(labels[gpus])
    numbers[labels[gpus]] = of_gpus
    return numbers[labels], int(of_gpus.max(initial=NONE)) + 1

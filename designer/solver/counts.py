"""How many of each thing a design has."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.networks import mark_switches
from designer.model.base import KINDS


@dataclass(frozen=True)
class Counts:
    """Working parts, single links (not bundles) and units."""

    gpu: int
    switch: int
    cpu: int
    nic: int
    memory: int
    other: int
    links: int
    domains: int
    islands: int
    hosts: int
    failed: int
    """Parts that are marked as failed, and are left out of the other counts."""
    network_switch: int = 0
    """Those of `switch` that have scale-out ports or a box of their own. The others are chips."""


def count(fabric: Fabric) -> Counts:
    """Count a fabric's parts, links and units."""
    own, links, tiers = fabric.components, fabric.links, fabric.tiers
    rows, sizes = own.example, own.class_sizes
    in_use = sizes * ~(own.failed[rows] | own.spare[rows])
    is_kind = own.kind[rows] == np.arange(len(KINDS))[:, None]
    is_box = np.array([bool(part.rack_units) for part in fabric.parts], bool)[own.part[rows]]
    is_network = mark_switches(fabric)[rows] | (is_kind[KINDS.index("switch")] & is_box)
    return Counts(
        **dict(zip(KINDS, (is_kind @ in_use).tolist(), strict=True)),
        links=int((links.class_sizes * links.classes.count)[~links.classes.failed].sum()),
        domains=tiers.domains,
        islands=tiers.islands,
        hosts=tiers.hosts,
        failed=int(sizes[own.failed[rows]].sum()),
        network_switch=int(in_use[is_network].sum()),
    )

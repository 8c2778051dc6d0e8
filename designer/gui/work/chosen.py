"""What a generator chose for the parameters that were left to it, read from what it built."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools
from designer.model.base import ROLES, TIERS
from designer.topologies.cluster.networks import network_of
from designer.topologies.parameters import Value

# The ids that generators give to switches, from the lowest tier up.
_SWITCH_TIERS = ("leaf", "spine", "core")


def chosen_values(fabric: Fabric) -> dict[str, Value]:
    """Return values by parameter. Where the hardware has several, none is given."""
    components, links = fabric.components, fabric.links
    is_compute = components.role == ROLES.index("compute")
    ids = np.array([spec.id for spec in fabric.netlist.specs.components], str)[components.spec]
    is_network = links.carries & (links.tier == TIERS.index("scale-out"))
    link_types = [fabric.link_type_ids[each] for each in np.unique(links.type[is_network])]

    def parts(mask: Bools) -> set[Value | None]:
        return {fabric.part_ids[part] for part in np.unique(components.part[mask])}

    found: dict[str, set[Value | None]] = {
        "gpu": parts(fabric.is_kind("gpu")),
        "cpu": parts(fabric.is_kind("cpu")),
        "nic": parts(fabric.is_kind("nic") & is_compute),
        "switch": parts(ids == "leaf") or parts(ids == "switch"),
        "spine_switch": parts(ids == "spine"),
        "tiers": {sum(bool((ids == tier).any()) for tier in _SWITCH_TIERS) or None},
        "network": {network_of(fabric.catalog, each) for each in link_types},
        "nic_gbps": set((8 * np.unique(links.bandwidth_GBps[is_network])).tolist()),
    }
    return {key: only for key, each in found.items() if len(each) == 1 and (only := each.pop())}

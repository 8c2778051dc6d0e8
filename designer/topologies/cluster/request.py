"""The settings of a cluster."""

from dataclasses import dataclass

from designer.model.catalog import Catalog
from designer.topologies.capacity import pools_in
from designer.topologies.cluster.networks import NETWORKS
from designer.topologies.parameters import MEDIUM, Parameter, parts_of_kind


@dataclass(frozen=True)
class Request:
    """The values of `CLUSTER_PARAMETERS`. None is left for the generator to choose."""

    nodes: int
    nics_per_node: int | None
    nic_gbps: float | None
    network: str | None
    oversubscription: float
    core_oversubscription: float
    wiring: str
    planes: int | None
    tiers: int | None
    radix: int | None
    switch: str | None
    spine_switch: str | None
    nodes_per_unit: int | None
    units_per_pod: int | None
    medium: str
    build_for: int | None


def _network_switches(catalog: Catalog) -> list[str]:
    return [
        part for part in parts_of_kind("switch", catalog) if pools_in(catalog, part, "scale-out")
    ]


CLUSTER_PARAMETERS = (
    Parameter("nodes", "int", 32, "How many servers, or racks where the node is a rack."),
    Parameter(
        "nics_per_node",
        "int",
        None,
        "Network ports on each node, spread evenly; else those of its compute NICs.",
        maximum=4096,
    ),
    Parameter("nic_gbps", "float", None, "Each port's rate; else the node's own.", maximum=102_400),
    Parameter("network", "choice", None, "The technology; else the node's own.", tuple(NETWORKS)),
    Parameter("oversubscription", "float", 1, "A leaf's links down per link up.", maximum=512),
    Parameter(
        "core_oversubscription",
        "float",
        1,
        "A spine's links down per link up, in three tiers.",
        maximum=512,
    ),
    Parameter(
        "wiring",
        "choice",
        "rail-optimised",
        "Which ports share a leaf, and which leaves share a network.",
        ("rail-optimised", "rail-only", "top-of-rack", "multi-plane"),
    ),
    Parameter(
        "planes", "int", None, "Separate networks; else 2 for multi-plane wiring.", maximum=64
    ),
    Parameter("tiers", "choice", None, "Switch tiers; else the fewest that will do.", (1, 2, 3)),
    Parameter(
        "radix", "int", None, "Ports on a switch; else the part's own.", minimum=2, maximum=1024
    ),
    Parameter(
        "switch",
        "choice",
        None,
        "The leaf; else the network's usual one.",
        from_catalog=_network_switches,
    ),
    Parameter(
        "spine_switch",
        "choice",
        None,
        "The spine and core; else as the leaf.",
        from_catalog=_network_switches,
    ),
    Parameter(
        "nodes_per_unit", "int", None, "Nodes under one set of leaves; else half a leaf's ports."
    ),
    Parameter(
        "units_per_pod", "int", None, "Units under one set of spines; else half a spine's ports."
    ),
    MEDIUM,
    Parameter(
        "build_for", "int", None, "Nodes to lay out for, so that growing to them moves no cable."
    ),
)

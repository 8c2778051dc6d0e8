"""Rules about the storage and management networks."""

from collections.abc import Iterator

from designer.fabric.fabric import Fabric
from designer.fabric.networks import serving
from designer.fabric.tiers import SCALE_OUT
from designer.model.base import KINDS, NetworkName
from designer.model.units import counted
from designer.rules.examples import split_cables, unlinked
from designer.rules.registry import Issue, Unchecked, alike, component_issue, rows_in, rule
from designer.solver.networks import CutOff
from designer.solver.solution import Solution


def _side_networks(solution: Solution) -> Iterator[tuple[NetworkName, CutOff]]:
    return ((name, own.cut_off) for name, own in solution.networks.items() if own.cut_off)


@rule("node-cut-off", "warning")
def node_cut_off(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """The design has a storage or management network, and a node has no path through it.

    On storage, the path has to reach an array.
    """
    for name, cut_off in _side_networks(solution):
        if len(nodes := cut_off.nodes):
            where = fabric.component_ids(nodes)
            message = (
                f"The {name} network does not reach {len(nodes):,} of "
                f"{counted(fabric.tiers.hosts, 'node')}, such as that of {where[0]}."
            )
            fix = f"Cable each node to a switch whose role is {name}, and that to the rest."
            yield Issue(where, message, fix, fabric.component_origin(nodes[0]).path)


@rule("uplinks-missing", "warning")
def uplinks_missing(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A storage or management switch has no path to the rest of its network."""
    for name, cut_off in _side_networks(solution):
        if len(cut_off.switches):
            ends = "both the nodes and an array" if name == "storage" else "the rest"
            predicate = f"is a switch of the {name} network with no path to {ends}"
            yield component_issue(fabric, cut_off.switches, predicate, "Add its uplinks.")


@rule("device-cut-off", "warning")
def device_cut_off(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A storage array, a head node or another device cannot be reached from the nodes."""
    for name, cut_off in _side_networks(solution):
        if len(cut_off.others):
            predicate = f"has no path to the nodes over the {name} network"
            fix = "Cable it to a switch of that network, and give the switch its uplinks."
            yield component_issue(fabric, cut_off.others, predicate, fix)


@rule("side-nic-unwired", "warning")
def side_nic_unwired(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """A storage or management NIC is cabled to nothing, though the design has such a network."""
    components, first = fabric.components, fabric.components.example
    for name, _ in _side_networks(solution):
        is_nic = components.kind[first] == KINDS.index("nic")
        is_wanted = is_nic & serving(components.role[first], name) & ~components.failed[first]
        cables = split_cables(fabric)[1]
        if cables is fabric.links:
            cables = cables.take(cables.tier == SCALE_OUT)
        for nics in alike(
            unlinked(fabric, rows_in(components, is_wanted), cables), components.part
        ):
            predicate = f"is a NIC for the {name} network, and is cabled to nothing"
            yield component_issue(fabric, nics, predicate, "Cable it, or delete it.")


@rule("no-storage-array", "warning")
def no_storage_array(fabric: Fabric, solution: Solution) -> Iterator[Issue | Unchecked]:
    """The storage network has nothing on it but nodes."""
    if (storage := solution.networks.get("storage")) is None:
        return
    if storage.path is None:
        fix = "Add a part that states read_GBps and write_GBps, and cable it to that network."
        yield Issue((), "The storage network has no array, so nothing can be read or saved.", fix)
    elif storage.path.arrays_read_GBps is None:
        reason = "What stands for storage does not state its rates, so only its links limit it."
        yield Unchecked((), reason, "State read_GBps and write_GBps on each array's part.")

"""Rules about who can reach whom, and how well."""

from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.hosts import mark_hosted
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Floats, Ints
from designer.model.base import ROLES, TIERS
from designer.model.units import bandwidth_text, counted, listed
from designer.rules.registry import Issue, component_issue, rule
from designer.solver.solution import Solution


@rule("no-path", "error")
def no_path(fabric: Fabric, solution: Solution) -> Iterator[Issue]:
    """Some GPUs have no path to others over working, forwarding, compute parts."""
    largest = solution.largest_group
    if largest is not None:
        where = largest.lost
        others = (
            f" and {counted(largest.gpus_lost - 1, 'more GPU')} have" if len(where) > 1 else " has"
        )
        message = (
            f"{where[0]}{others} no path to the largest connected group, of "
            f"{counted(largest.gpus, 'GPU')}. There are {fabric.tiers.groups:,} separate groups."
        )
        fix = "Link the groups, directly or through a switch whose role is compute."
        path = fabric.component_origin(fabric.find_components(where[0])[0]).path
        yield Issue(where, message, fix, path)


@rule("no-host", "warning")
def no_host(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A GPU reaches no CPU over host links, so nothing could drive it."""
    if len(orphans := fabric.gpus[~mark_hosted(fabric)[fabric.gpus]]):
        fix = "Link it to a CPU, directly or through a PCIe switch."
        yield component_issue(
            fabric, orphans, "has no host: it reaches no CPU over host links", fix
        )


@rule("weak-unit", "warning")
def weak_unit(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A GPU, domain or island has under half of its tier's usual bandwidth per GPU.

    A collective runs at the pace of its slowest member. Usual means the higher of the mean and the
    median: of its island for a GPU or a domain, and of the design for an island.
    """
    tiers, gpus = fabric.tiers, fabric.gpus
    if len(gpus) < 2:
        return
    everything, at_gpu = np.arange(fabric.size), np.where(fabric.is_kind("gpu"), 0, -1)
    for tier, unit, among in (
        (SCALE_UP, everything | at_gpu, tiers.island[gpus]),
        (HOST, tiers.domain | at_gpu, tiers.island[gpus]),
        (SCALE_OUT, tiers.island, np.zeros(len(gpus), int)),
    ):
        own = _GBps_per_gpu(fabric, tier, unit)
        usual = _usual(own, among)
        if len(weak := np.flatnonzero(own < usual / 2 * (1 - 1e-9))):
            weak = weak[np.argsort(own[weak] / usual[weak], kind="stable")]
            holder = {
                SCALE_UP: "has",
                HOST: "is in a domain with",
                SCALE_OUT: "is in an island with",
            }
            predicate = (
                f"{holder[tier]} {bandwidth_text(own[weak[0]])} of {TIERS[tier]} links per GPU, "
                f"under half of the usual {bandwidth_text(usual[weak[0]])}"
            )
            fix = "Add the missing links, or leave it out of jobs that span this tier."
            yield component_issue(fabric, gpus[weak], predicate, fix)


def _GBps_per_gpu(fabric: Fabric, tier: int, unit: Ints) -> Floats:
    """Return, for each GPU, its unit's links of a tier per GPU. Outside any unit, `unit` is -1."""
    links, of_gpus = fabric.graph, unit[fabric.gpus] + 1
    chosen = np.flatnonzero(links.tier == tier)
    size, capacity = int(unit.max()) + 2, links.capacity_GBps[chosen]
    total = sum(np.bincount(unit[end[chosen]] + 1, capacity, size) for end in (links.a, links.b))
    per_gpu: Floats = np.asarray(total)[of_gpus] / np.bincount(of_gpus)[of_gpus]
    return per_gpu


def _usual(values: Floats, group: Ints) -> Floats:
    sizes = np.bincount(group)
    middle = np.cumsum(sizes) - sizes + (sizes - 1) // 2
    medians = values[np.lexsort((values, group))][middle]
    usual: Floats = np.maximum(np.bincount(group, values) / sizes, medians)[group]
    return usual


@rule("unlinked-part", "info")
def unlinked_part(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A compute switch, a CPU or a NIC has no links. It still adds to power and cost."""
    idle = fabric.is_kind("switch") | fabric.is_kind("cpu") | fabric.is_kind("nic")
    idle &= fabric.components.role == ROLES.index("compute")
    idle[fabric.links.a] = idle[fabric.links.b] = False
    if idle.any():
        yield component_issue(
            fabric, np.flatnonzero(idle), "has no links", "Link it, or delete it."
        )


@rule("failed-part", "info")
def failed_part(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """Something is marked as failed, so the metrics are those of a degraded system."""
    for scope, block in fabric.design.scopes():
        if targets := tuple(patch.target for patch in block.patches if patch.fail):
            inside = f' in every "{scope}"' if scope else ""
            message = f"The metrics are with {listed(targets, 3)}{inside} failed."
            yield Issue(() if scope else targets, message, "Restore it for the healthy metrics.")

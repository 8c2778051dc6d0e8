"""Rules about who can reach whom, and how well."""

from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.hosts import mark_hosted
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Floats, Ints, greatest_by
from designer.model.base import ROLES, TIERS
from designer.model.cache import remember
from designer.model.units import bandwidth_text, counted, listed
from designer.rules.examples import examples_of, split_cables, sum_at_ends, unlinked
from designer.rules.registry import Issue, as_drawn, component_issue, rule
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
    examples = examples_of(fabric)
    own = examples.components
    is_orphan = examples.is_kind("gpu") & fabric.components.carries[own] & ~mark_hosted(fabric)[own]
    if len(orphans := examples.copies_of(is_orphan)):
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
    gpus = fabric.gpus
    if len(gpus) < 2:
        return
    for tier, own in (*_uneven_inside(fabric), *_uneven_islands(fabric)):
        among = np.zeros(len(gpus), int) if tier == SCALE_OUT else fabric.tiers.island[gpus]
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


def _uneven_inside(fabric: Fabric) -> Iterator[tuple[int, Floats]]:
    """Yield each inner tier in which some GPU may be weak, with what every GPU has of it."""
    examples = examples_of(fabric)
    edges, own, is_gpu = examples.edges, examples.components, examples.is_kind("gpu")
    gpus = np.flatnonzero(is_gpu & fabric.components.carries[own])
    island = fabric.tiers.island[own[gpus]]
    for tier, unit in ((SCALE_UP, gpus), (HOST, fabric.tiers.domain[own[gpus]])):
        GBps = edges.classes.capacity_GBps * (edges.classes.tier == tier)
        at_gpus = sum_at_ends(edges, examples.size, GBps, GBps)[gpus]
        per_gpu = np.bincount(unit, at_gpus)[unit] / np.bincount(unit)[unit]
        if (2 * per_gpu < greatest_by(island, per_gpu, fabric.tiers.islands)[island]).any():
            yield tier, per_gpu.take(gpus.searchsorted(examples.row_of(fabric.gpus)))


def _uneven_islands(fabric: Fabric) -> Iterator[tuple[int, Floats]]:
    """The same for the network, of which a GPU has its share of its island's."""
    tiers = fabric.tiers
    if tiers.islands > 1:
        ports, island = fabric.uplinks, tiers.island
        sizes = remember("island sizes", fabric.pieces, lambda: np.bincount(island[fabric.gpus]))
        GBps = np.bincount(island.take(ports.near) + 1, ports.capacity_GBps, tiers.islands + 1)
        per_gpu = GBps[1:] / sizes
        if 2 * per_gpu.min() < per_gpu.max():
            yield SCALE_OUT, per_gpu.take(island[fabric.gpus])


def _usual(values: Floats, group: Ints) -> Floats:
    sizes = np.bincount(group)
    middle = np.cumsum(sizes) - sizes + (sizes - 1) // 2
    medians = values[np.lexsort((values, group))][middle]
    usual: Floats = np.maximum(np.bincount(group, values) / sizes, medians)[group]
    return usual


@as_drawn
@rule("unlinked-part", "info")
def unlinked_part(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A compute switch, a CPU or a NIC has no links. It still adds to power and cost."""
    examples, (inside, others) = examples_of(fabric), split_cables(fabric)
    idle = examples.is_kind("switch") | examples.is_kind("cpu") | examples.is_kind("nic")
    idle &= fabric.components.role[examples.components] == ROLES.index("compute")
    idle[inside.a] = idle[inside.b] = False
    if len(parts := unlinked(fabric, examples.copies_of(idle), others)):
        yield component_issue(fabric, parts, "has no links", "Link it, or delete it.")


@rule("failed-part", "info")
def failed_part(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """Something is marked as failed, so the metrics are those of a degraded system."""
    for scope, block in fabric.design.scopes():
        if targets := tuple(patch.target for patch in block.patches if patch.fail):
            inside = f' in every "{scope}"' if scope else ""
            message = f"The metrics are with {listed(targets, 3)}{inside} failed."
            yield Issue(() if scope else targets, message, "Restore it for the healthy metrics.")

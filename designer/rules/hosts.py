"""Rules about the inside of a server: starved NICs, and GPUs that favour some switches."""

from collections.abc import Iterator

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Floats, Ints, greatest_by
from designer.graph.components import connected_labels
from designer.model.base import KINDS, ROLES
from designer.model.cache import remember
from designer.model.units import bandwidth_text, listed
from designer.rules.examples import Examples, examples_of, sum_at_ends
from designer.rules.registry import Issue, alike, as_drawn, component_issue, rule
from designer.solver.host_paths import port_GBps
from designer.solver.solution import Solution


@as_drawn
@rule("nic-starved", "warning")
def starved_nics(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A compute NIC's host links are slower than its cables or, while it has none, its ports."""
    examples, outer = examples_of(fabric), fabric.graph.outer
    nics, host_GBps = remember("fed NICs", examples, lambda: _fed_nics(fabric, examples))
    if not len(nics):
        return
    is_nic = [
        fabric.components.kind[end] == KINDS.index("nic")
        for end in (fabric.graph.examples.a, fabric.graph.examples.b)
    ]
    GBps = outer.classes.bandwidth_GBps * outer.classes.count * (outer.classes.tier == SCALE_OUT)
    network_GBps = sum_at_ends(outer, fabric.size, GBps * is_nic[0], GBps * is_nic[1]).take(nics)
    if len(uncabled := np.flatnonzero(network_GBps == 0)):
        network_GBps[uncabled] = port_GBps(fabric, nics[uncabled])
    starved = np.flatnonzero(host_GBps < network_GBps * (1 - 1e-9))
    if not len(starved):
        return
    for own in alike(starved, fabric.components.part[nics], host_GBps, network_GBps):
        predicate = (
            f"has {bandwidth_text(network_GBps[own[0]])} to the network, and its host links "
            f"carry only {bandwidth_text(host_GBps[own[0]])}"
        )
        fix = "Give it a faster or a second host link, or fit a slower NIC."
        yield component_issue(fabric, nics[own], predicate, fix)


def _fed_nics(fabric: Fabric, examples: Examples) -> tuple[Ints, Floats]:
    """Return the compute NICs that have host links, and the rate of those, working or not."""
    edges, is_gpu = examples.edges, examples.is_kind("gpu")
    GBps = edges.classes.bandwidth_GBps * edges.classes.count * (edges.classes.tier == HOST)
    # A NIC that is also its GPU's PCIe switch is fed by that GPU's link alone.
    direct = edges.take(is_gpu[edges.a] | is_gpu[edges.b])
    direct_GBps, all_GBps = (sum_at_ends(own, examples.size, GBps, GBps) for own in (direct, edges))
    is_compute = fabric.components.role[examples.components] == ROLES.index("compute")
    nics = examples.copies_of(examples.is_kind("nic") & is_compute & (all_GBps > 0))
    return nics, np.where(direct_GBps > 0, direct_GBps, all_GBps).take(examples.row_of(nics))


@as_drawn
@rule("uneven-links", "warning")
def unevenly_spread_links(fabric: Fabric, _: Solution) -> Iterator[Issue]:
    """A GPU has two or more scale-up links more to one of its switches than to another.

    One that reaches fewer switches than the GPUs that share them has none to the rest.
    """
    examples = examples_of(fabric)
    (gpu, switch, count), size = _links_to_switches(examples), examples.size
    if not len(gpu):
        return
    reached = np.bincount(gpu, minlength=size)
    if count.max() - count.min() <= 1 and reached[gpu].min() == reached.max():
        return
    board = connected_labels(size, gpu, switch)
    usual = greatest_by(board, reached.astype(float), size)[board]
    most = greatest_by(gpu, count, size)
    least = np.where(reached < usual, 0, -greatest_by(gpu, -count, size))
    for gpus in alike(examples.copies_of(most - least > 1), fabric.components.part):
        first = examples.row_of(gpus[:1])[0]
        counts = [*map(int, count[gpu == first]), *[0] * int(usual[first] - reached[first])]
        predicate = (
            f"spreads its links unevenly over its switches: {listed(list(map(str, counts)), 18)}"
        )
        fix = "Give each switch an equal share, since a peer gets only the lesser through each."
        yield component_issue(fabric, gpus, predicate, fix)


def _links_to_switches(examples: Examples) -> tuple[Ints, Ints, Floats]:
    """Return each GPU and scale-up switch that are joined, with the links that are drawn."""
    edges, is_gpu = examples.edges, examples.is_kind("gpu")
    gpu = np.where(is_gpu[edges.a], edges.a, edges.b).astype(np.int64)
    switch = edges.a - gpu + edges.b
    joins = is_gpu[gpu] & examples.is_kind("switch")[switch] & (edges.tier == SCALE_UP)
    pairs, pair = np.unique((gpu * examples.size + switch)[joins], return_inverse=True)
    return *np.divmod(pairs, examples.size), np.bincount(pair, edges.count[joins]).astype(float)

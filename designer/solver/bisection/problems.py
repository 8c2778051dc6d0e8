"""Turns a domain, an island or the whole design into the graph that is to be cut."""

from dataclasses import dataclass, replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST
from designer.graph.arrays import Bools, Content, Ints
from designer.graph.flow import max_flow
from designer.graph.subgraphs import Subgraph
from designer.model.cache import remember
from designer.solver.bisection.graph import CutGraph
from designer.solver.scopes import Scope

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Problem:
    """A graph to cut, and what its nodes and edges are in the fabric."""

    graph: CutGraph
    is_inside: Bools
    """By node: a unit, or a part of one."""
    components: Ints
    node: Ints
    """For each of `components`."""
    gpus: Ints
    gpu_node: Ints
    inner: Ints
    """The graph's edges are these rows of `graph.inner`, and then those of `graph.outer`."""
    outer: Ints


def problem_inside(fabric: Fabric, tier: int, scope: Scope) -> Problem:
    """Return the problem of one domain or island."""
    piece, unit = scope
    is_inside = (fabric.tiers.domain[piece.nodes] if tier == HOST else unit) != NONE
    return _contracted(fabric, piece, unit, unit != NONE, is_inside, _NO_ROWS)


def problem_across(fabric: Fabric) -> Problem:
    """Return the problem of the whole design, whose units are islands.

    Cost: a few passes over the network's edges, while the rest of the design stays the same.
    """
    graph, island, loose = fabric.graph, fabric.tiers.island, loose_parts(fabric)
    members = fabric.uplinks.members

    def without_network() -> Problem:
        inner, held = graph.inner, island.copy()
        held[loose] = NONE
        nodes, rows = (np.arange(count, dtype=np.int32) for count in (fabric.size, len(inner.a)))
        whole = Subgraph(nodes, rows, inner.a, inner.b)
        is_gpu = fabric.is_kind("gpu") & fabric.components.carries
        idle = np.flatnonzero(~fabric.components.carries | (members.of_component == NONE))
        return _contracted(fabric, whole, held, is_gpu, island != NONE, idle)

    apart = remember(
        "islands as nodes", Content(fabric.pieces, members.piece, island, loose), without_network
    )
    a, b = apart.node.take(graph.outer.a), apart.node.take(graph.outer.b)
    live = (graph.outer_passable_GBps > 0) & (a != b)
    own, added = apart.graph, (a[live], b[live], graph.outer_passable_GBps[live])
    if len(own.a):
        added = tuple(map(np.concatenate, zip((own.a, own.b, own.capacity), added, strict=True)))
    return replace(apart, graph=CutGraph(own.gpus, *added), outer=np.flatnonzero(live))


def problem_of_groups(fabric: Fabric) -> Problem:
    """Return the problem of a design in pieces: a unit for each group, and a node for the rest."""
    node = np.where(fabric.tiers.group == NONE, fabric.tiers.groups, fabric.tiers.group)
    gpu_node, everything = node.take(fabric.gpus), np.arange(fabric.size)
    gpus = np.bincount(gpu_node, minlength=fabric.tiers.groups + 1)
    graph = CutGraph(gpus, _NO_ROWS, _NO_ROWS, np.empty(0))
    return Problem(graph, gpus > 0, everything, node, fabric.gpus, gpu_node, _NO_ROWS, _NO_ROWS)


def _contracted(
    fabric: Fabric, piece: Subgraph, held: Ints, is_gpu: Bools, is_inside: Bools, idle: Ints
) -> Problem:
    """Make one node of all that each unit holds, and one of each other component."""
    inner, is_free, units = fabric.graph.inner, held == NONE, int(held.max()) + 1
    node = held.astype(np.int32)
    # Parts with no edges are twins. Two nodes stand for them all, and are merged like any twins.
    is_free[idle[2:]] = False
    node[is_free] = np.arange(units, size := units + np.count_nonzero(is_free))
    node[idle[2:]] = node[idle[1:2]]
    a, b = node.take(piece.a), node.take(piece.b)
    apart = np.flatnonzero(a != b)
    rows = piece.edges[apart]
    capacity = inner.classes.capacity_GBps.take(inner.like.take(rows))
    live = capacity > 0
    gpu_node, inside = node[is_gpu], np.zeros(size, bool)
    inside[node[is_inside]] = True
    gpus = np.bincount(gpu_node, minlength=size)
    graph = CutGraph(gpus, a[apart[live]], b[apart[live]], capacity[live])
    return Problem(
        graph, inside, piece.nodes, node, piece.nodes[is_gpu], gpu_node, rows[live], _NO_ROWS
    )


def loose_parts(fabric: Fabric) -> Ints:
    """Return the parts of islands that a least cut may have to part from their GPUs.

    The others are inside the least cut between an island's GPUs and the network: by
    submodularity, moving all of them to the GPUs' side never adds to a cut. Where PCIe is slower
    than the NICs behind it, those NICs are loose.
    Cost: one flow, on one piece of each shape.
    """
    uplinks = fabric.uplinks
    examples = uplinks.examples
    nodes, edges = examples.nodes, fabric.graph.inner.take(examples.edges)
    in_island, outward_GBps = (
        fabric.tiers.island[nodes] != NONE,
        uplinks.sum_at_examples(uplinks.passable_GBps),
    )
    free = np.flatnonzero(in_island & ~fabric.is_kind("gpu")[nodes])
    network, gpus = 0, 1
    node = np.full(len(nodes), gpus)
    node[free] = 2 + np.arange(len(free))
    own, exits = edges.carries & in_island[examples.a], free[outward_GBps[free] > 0]
    a = np.concatenate([node[examples.a[own]], node[exits]])
    b = np.concatenate([node[examples.b[own]], np.full(len(exits), network)])
    capacity = np.concatenate([edges.capacity_GBps[own], outward_GBps[exits]])
    flow = 2 + len(free), a, b, capacity, network, gpus
    is_loose = remember("loose parts", Content(*flow), lambda: max_flow(*flow).source_side, keep=4)
    return uplinks.copies_of(nodes[is_loose[node]])

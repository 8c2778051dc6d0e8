"""Turns a domain, an island or the whole design into the graph that is to be cut."""

from dataclasses import dataclass, replace

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import HOST
from designer.graph.arrays import Bools, Content, Ints, distinct
from designer.graph.flow import min_cut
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
    gpus, inside = np.flatnonzero(unit != NONE), np.flatnonzero(is_inside)
    return _contracted(fabric, piece, unit, gpus, inside, _NO_ROWS)


def problem_across(fabric: Fabric) -> Problem:
    """Return the problem of the whole design, whose units are islands.

    Cost: a few passes over the network's edges, while the rest of the design stays the same.
    """
    graph, loose = fabric.graph, loose_parts(fabric)
    key = Content(fabric.pieces, fabric.uplinks.members.piece, loose)
    apart = remember("islands as nodes", key, lambda: _without_network(fabric, loose))
    a, b = apart.node.take(graph.outer.a), apart.node.take(graph.outer.b)
    live = (graph.outer_passable_GBps > 0) & (a != b)
    own, a, b, GBps = apart.graph, a[live], b[live], graph.outer_passable_GBps[live]
    if len(own.a):
        a, b, GBps = np.append(own.a, a), np.append(own.b, b), np.append(own.capacity, GBps)
    return replace(apart, graph=CutGraph(own.gpus, a, b, GBps), outer=np.flatnonzero(live))


def _without_network(fabric: Fabric, loose: Ints) -> Problem:
    inner, pieces, held = fabric.graph.inner, fabric.pieces, fabric.tiers.island.copy()
    held[loose] = NONE
    is_idle = ~fabric.components.carries | (fabric.uplinks.members.of_component == NONE)
    # The edges of any other piece end inside its islands.
    rows = pieces.edges.of_all(distinct(pieces.piece[(held == NONE) & ~is_idle])[0])
    whole = Subgraph(np.arange(fabric.size, dtype=np.int32), rows, inner.a[rows], inner.b[rows])
    return _contracted(fabric, whole, held, fabric.gpus, loose, np.flatnonzero(is_idle))


def problem_of_groups(fabric: Fabric) -> Problem:
    """Return the problem of a design in pieces: a unit for each group, and a node for the rest."""
    node = np.where(fabric.tiers.group == NONE, fabric.tiers.groups, fabric.tiers.group)
    gpu_node, everything = node.take(fabric.gpus), np.arange(fabric.size)
    gpus = np.bincount(gpu_node, minlength=fabric.tiers.groups + 1)
    graph = CutGraph(gpus, _NO_ROWS, _NO_ROWS, np.empty(0))
    return Problem(graph, gpus > 0, everything, node, fabric.gpus, gpu_node, _NO_ROWS, _NO_ROWS)


def _contracted(
    fabric: Fabric, piece: Subgraph, held: Ints, gpus: Ints, inside: Ints, idle: Ints
) -> Problem:
    """Make one node of all that each unit holds, and one of each other component.

    `inside` has the others that belong to a unit, and `idle` those that have no edge.
    """
    inner, is_free, units = fabric.graph.inner, held == NONE, int(held.max()) + 1
    node = held.astype(np.int32)
    # Idle parts are twins. Two nodes stand for them all, and are merged like any twins.
    is_free[idle[2:]] = False
    node[is_free] = np.arange(units, size := units + np.count_nonzero(is_free))
    node[idle[2:]] = node[idle[1:2]]
    a, b = node.take(piece.a), node.take(piece.b)
    apart = np.flatnonzero(a != b)
    rows = piece.edges[apart]
    capacity = inner.classes.capacity_GBps.take(inner.like.take(rows))
    live = capacity > 0
    gpu_node, is_inside = node.take(gpus), np.arange(size) < units
    is_inside[node[inside]] = True
    graph = CutGraph(
        np.bincount(gpu_node, minlength=size), a[apart[live]], b[apart[live]], capacity[live]
    )
    return Problem(
        graph, is_inside, piece.nodes, node, piece.nodes.take(gpus), gpu_node, rows[live], _NO_ROWS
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
    is_loose = remember("loose parts", Content(*flow), lambda: min_cut(*flow)[1], keep=4)
    return uplinks.copies_of(nodes[is_loose[node]])

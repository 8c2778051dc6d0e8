"""Pieces, domains, islands, hosts and connected groups."""

from dataclasses import dataclass, replace

import numpy as np

from designer.fabric.bundles import Bundles
from designer.fabric.forwarding import ForwardingGraph
from designer.fabric.netlist import NONE
from designer.fabric.tables import FabricTables
from designer.graph.arrays import (
    Bools,
    Content,
    Ints,
    first_rows,
    inverse_of,
    numbered_by_first,
    place_among_like,
)
from designer.graph.components import connected_labels, merge_labels
from designer.graph.hashing import alike_rows, hash_rows
from designer.graph.subgraphs import Subgraphs
from designer.model.base import TIERS
from designer.model.cache import remember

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
    joined: Ints
    """As `island`, but in any order, and with a label also for what holds no GPU."""


def find_pieces(fabric: FabricTables, inner: Bundles) -> Subgraphs:
    """Find what scale-up and host edges join, working or not: a server, a rack or a lone switch.

    Every domain and island lies in one piece. Shapes go by values, not by declarations, so a
    design with no blocks has as few as one with them.
    """
    own, classes = fabric.components, inner.classes
    flags = own.failed, own.spare, own.forwards, own.carries, fabric.passes_through
    a, b = inner.a, inner.b
    # A failed part changes values, and leaves these as they are.
    bare = remember(
        "bare pieces",
        Content(fabric.size, a, b),
        lambda: Subgraphs.of(connected_labels(fabric.size, a, b), a, b, None, (), ()),
    )
    if len(bare.shape) < 2:
        return replace(bare)
    parts = alike_rows(*(column[own.example] for column in (own.part, own.role, *flags)))[0]
    marks = [bare.nodes.hash_in_order(hash_rows(parts).take(own.like))]
    if bare.has_copied_edges:
        edges = alike_rows(*replace(classes, spec=np.zeros_like(classes.spec)).columns)[0]
        marks.append(bare.edges.hash_in_order(hash_rows(edges).take(inner.like)))
    return bare.split_by(*marks)


def find_tiers(fabric: FabricTables, graph: ForwardingGraph, pieces: Subgraphs) -> Tiers:
    """Find the units of every tier.

    Method: connected components, in one piece of each shape and then on the network.
    Cost: linear in the components and the network's links.
    """
    is_host = np.array([block.host for block in fabric.blocks])[fabric.netlist.instances.scope]
    apart = remember(
        "tiers",
        Content(pieces, is_host, fabric.netlist.instances.parent),
        lambda: _without_network(fabric, graph.inner, pieces, is_host),
    )
    if not len(graph.outer.a) or not (joins := graph.outer_joins).any():
        return apart
    joined, outer = apart.joined, graph.outer
    a, b = joined.take(outer.a[joins]), joined.take(outer.b[joins])
    merged = connected_labels(int(joined.max()) + 1, a, b)

    def with_groups() -> Tiers:
        group, groups = _units(merged.take(joined), fabric.gpus)
        return replace(apart, group=group, groups=groups)

    return remember("groups", Content(apart, merged), with_groups)


def _without_network(
    fabric: FabricTables, inner: Bundles, pieces: Subgraphs, is_host: Bools
) -> Tiers:
    """Return the tiers as if there were no network."""
    examples = pieces.examples
    tier = np.where(inner.classes.carries, inner.classes.tier, SCALE_OUT)
    tier, a, b = tier.take(inner.like.take(examples.edges)), examples.a, examples.b
    domain = connected_labels(len(examples.nodes), a[tier == SCALE_UP], b[tier == SCALE_UP])
    island = merge_labels(domain, a[tier == HOST], b[tier == HOST])
    # Most failures of a cable part nothing.
    places = pieces.piece, pieces.shape, fabric.components, fabric.netlist.instances.parent
    key = Content(domain, island, is_host, *places)
    return remember("units", key, lambda: _spread_units(fabric, pieces, domain, island, is_host))


def _spread_units(
    fabric: FabricTables, pieces: Subgraphs, domain: Ints, island: Ints, is_host: Bools
) -> Tiers:
    """Return the tiers of all pieces, from labels of the nodes of one of each shape."""
    gpus, nodes = fabric.gpus, pieces.examples.nodes
    row = inverse_of(nodes, fabric.size)
    counterpart, units = row.take(pieces.counterparts), []
    for own in (domain, island):
        # Count each shape's units from 0, then give each piece its own run of numbers.
        first = first_rows(own)
        shape = pieces.shape[pieces.piece[nodes[first]]]
        sizes = np.bincount(shape)[pieces.shape]
        labels = (np.cumsum(sizes) - sizes).take(pieces.piece)
        labels += place_among_like(shape)[own].take(counterpart)
        units.append(_units(labels, gpus))
    (domain, domains), (island, islands) = units
    host_instance = fabric.enclosing(is_host).take(fabric.components.instance)
    host, hosts = _units(
        np.where(host_instance == NONE, island + 1, islands + 1 + host_instance), gpus
    )
    counts = domains, islands, islands, hosts
    return Tiers(domain, island, island, host, *counts, host_instance, labels)


def _units(labels: Ints, gpus: Ints) -> tuple[Ints, int]:
    numbers = np.full(int(labels.max(initial=0)) + 1, NONE, np.int32)
    of_gpus = numbered_by_first(labels[gpus])
    numbers[labels[gpus]] = of_gpus
    return numbers.take(labels), int(of_gpus.max(initial=NONE)) + 1

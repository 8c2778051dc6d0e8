"""Rings on direct links, against known packings and networkx."""

import networkx as nx
import numpy as np
import pytest

from designer.graph.global_cut import smallest_cut
from designer.solver.collectives import island_traffic, plan_collective
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranks import as_groups
from tests.solver.collectives.designs import GIB, direct, template, wire_GBps


def ring_GBps(fabric, ranks=None):
    count = len(fabric.gpus if ranks is None else ranks)
    return wire_GBps(fabric, "all_gather", ranks, "ring") * (count - 1) / count


def edges_of(graph):
    return list(nx.convert_node_labels_to_integers(graph).edges)


def numbered(graph):
    return direct(edges_of(graph))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("dgx-1-v100", 150), ("dgx-1-p100", 80), ("dgx-h100", 450), ("dgx-2", 150), ("gaudi3", 525)],
)
def test_rings_fill_every_link_of_a_known_board(name, expected):
    assert ring_GBps(template(name)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("count", [2, 3, 4, 8])
def test_part_of_a_mesh_has_only_its_own_links(count):
    assert ring_GBps(template("mi300x"), range(count)) == pytest.approx(64 * (count - 1))
    assert ring_GBps(template("dgx-h100"), range(count)) == pytest.approx(450)


@pytest.mark.parametrize(
    ("graph", "links"),
    [
        (nx.path_graph(5), 1),
        (nx.cycle_graph(7), 2),
        (nx.hypercube_graph(3), 3),
        (nx.grid_2d_graph(3, 4, periodic=True), 4),
        (nx.grid_2d_graph(6, 6, periodic=True), 4),
        (nx.grid_2d_graph(6, 6), 2),
        (nx.barbell_graph(4, 0), 1),
        (nx.barbell_graph(12, 0), 1),
    ],
)
def test_rings_reach_the_smallest_cut(graph, links):
    assert ring_GBps(numbered(graph)) == pytest.approx(25 * links, rel=1e-4)


def test_a_graph_with_no_hamiltonian_cycle_pays_for_a_relay():
    # The best closed walk through the Petersen graph has 11 steps, on 30 one-way links.
    assert ring_GBps(numbered(nx.petersen_graph())) == pytest.approx(25 * 30 / 11, rel=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_smallest_cut_equals_stoer_wagner(seed):
    graph = nx.connected_watts_strogatz_graph(14, 4, 0.3, seed=seed)
    graph = nx.disjoint_union(graph, graph)
    graph.add_edges_from((n, 14 + n) for n in range(1 + seed % 6))
    weights = np.random.default_rng(seed).uniform(1, 4, len(graph.edges))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    a, b = np.array(graph.edges).T
    cut, side = smallest_cut(len(graph), a, b, weights)
    assert cut == pytest.approx(nx.stoer_wagner(graph)[0])
    assert weights[side[a] != side[b]].sum() == pytest.approx(cut)


def test_all_to_all_on_an_even_torus_meets_its_bisection():
    fabric = template("torus", x=8, y=8, z=8)
    floor_us = plan_collective(fabric, "all_to_all").project(GIB).bound_us
    link_GBps = fabric.links.capacity_GBps[fabric.links.tier == 0].max()
    assert GIB / floor_us / 1000 == pytest.approx(link_GBps * 2 * 64 / (512 / 4))
    assert wire_GBps(fabric, "all_to_all") == pytest.approx(GIB / floor_us / 1000)


@pytest.mark.parametrize(
    "edges",
    [
        edges_of(nx.grid_2d_graph(8, 4, periodic=True)),
        edges_of(nx.grid_2d_graph(5, 5, periodic=True))[1:],
        edges_of(nx.grid_2d_graph(4, 5)),
        edges_of(nx.complete_bipartite_graph(3, 4)) * 2,
        [(a, b, 1 + a % 2) for a, b in edges_of(nx.random_regular_graph(3, 20, seed=1))],
    ],
)
def test_all_to_all_by_symmetry_equals_routing_every_pair(edges, monkeypatch):
    def on_shortest_paths():
        fabric = direct(edges)
        context = RoutingContext(fabric, balances=False)
        return CollectivePlan(context, "all_to_all", as_groups(fabric, None))

    plain = on_shortest_paths()
    monkeypatch.setattr(island_traffic, "MIN_SYMMETRIC_GPUS", 0)
    reduced = on_shortest_paths()
    assert island_traffic.all_pairs_by_symmetry(reduced.communicator.local_groups[0]) is not None
    assert reduced.link_bytes(GIB) == pytest.approx(plain.link_bytes(GIB))
    assert reduced.time_us(1) == pytest.approx(plain.time_us(1))

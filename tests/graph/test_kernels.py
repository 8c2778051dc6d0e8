"""The graph kernels against networkx."""

import networkx as nx
import numpy as np
import pytest

from designer.graph import components
from designer.graph.components import connected_groups, connected_labels
from designer.graph.flow import max_flow, min_cut
from designer.graph.hashing import (
    alike_rows,
    hash_marked,
    hash_neighbours,
    hash_rows,
    refine_colours,
)


@pytest.mark.parametrize("nodes", [12, 400])
@pytest.mark.parametrize("limit", [{}, {"_MAX_HOOKED_NODES": 0}, {"_DENSE_EDGES": 0}])
def test_components_are_numbered_by_their_first_nodes(nodes, limit, monkeypatch):
    for name, value in limit.items():
        monkeypatch.setattr(components, name, value)
    graph = nx.MultiGraph(nx.gnm_random_graph(nodes, 2 * nodes // 3, seed=1))
    graph.add_edges_from(list(graph.edges()) * 7)
    labels = connected_labels(nodes, *np.array(list(graph.edges())).T)
    found = [set(np.flatnonzero(labels == label)) for label in range(labels.max() + 1)]
    assert found == list(nx.connected_components(graph))


def test_groups_keep_their_order_and_ignore_strangers():
    assert connected_groups("dcba", ["ad", "cx", "xb"]) == [["d", "a"], ["c"], ["b"]]
    assert connected_groups([], []) == []


@pytest.mark.parametrize("seed", range(8))
def test_a_maximum_flow_is_conserved_and_fills_its_cut(seed):
    graph = nx.gnm_random_graph(12, 30, seed=seed)
    a, b = np.array(graph.edges).T
    capacity = 10 ** np.random.default_rng(seed).uniform(-3, 5, len(a))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, capacity, strict=True)), "capacity")
    value, side, flow = max_flow(12, a, b, capacity, 0, 1)
    assert value == pytest.approx(nx.maximum_flow_value(graph, 0, 1), rel=1e-12)
    assert capacity[side[a] != side[b]].sum() == pytest.approx(value, rel=1e-12)
    assert flow.sum(axis=1) == pytest.approx([value, -value] + [0] * 10, abs=1e-9)
    small_value, small_side = min_cut(12, a, b, capacity, 0, 1)
    assert (small_value, list(small_side)) == (pytest.approx(value, rel=1e-12), list(side))


def test_twins_have_like_edges_to_the_same_nodes():
    a, b = np.array(nx.complete_bipartite_graph(3, 2).edges).T
    hashes = hash_neighbours(5, a, b, np.where(a == 2, 25.0, 50.0))
    assert hashes[0] == hashes[1] != hashes[2] != hashes[3] == hashes[4]


@pytest.mark.parametrize(
    "graph",
    [nx.balanced_tree(3, 4), nx.grid_2d_graph(8, 4, periodic=True), nx.cycle_graph(300)],
    ids=["tree", "torus", "long ring"],
)
def test_marks_hashed_together_are_as_each_refined_alone(graph):
    a, b = np.array(nx.convert_node_labels_to_integers(graph).edges).T
    colours, wires = hash_rows(np.zeros(len(graph))), hash_rows(np.zeros(len(a)))
    marks = [np.array(own, int) for own in ([], [0], [len(graph) - 1], [a[5], b[5]], [0, 9, 10])]
    alone = (hash_rows(colours, np.isin(np.arange(len(graph)), own)) for own in marks)
    expected = [int(refine_colours(own, a, b, wires).sum()) for own in alone]
    assert list(hash_marked(colours, a, b, wires, marks)) == expected


@pytest.mark.parametrize("size, values", [(0, 1), (1, 1), (50, 1), (50, 3), (200, 9)])
def test_alike_rows_are_numbered_as_they_first_appear(size, values):
    pick = np.random.default_rng(0)
    columns = pick.integers(values, size=size), pick.integers(values, size=size) / 3
    rows = list(zip(*columns, strict=True))
    seen = list(dict.fromkeys(rows))
    labels, first = alike_rows(*columns)
    assert labels.tolist() == list(map(seen.index, rows))
    assert first.tolist() == list(map(rows.index, seen))

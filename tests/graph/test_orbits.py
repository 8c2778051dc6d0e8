import networkx as nx
import numpy as np
import pytest

from designer.graph.orbits import find_orbits


@pytest.mark.parametrize(
    ("graph", "nodes"),
    [
        (nx.complete_graph(60), 1),
        (nx.complete_multipartite_graph(2, *[1] * 58), 2),
        (nx.lollipop_graph(60, 1), 3),
    ],
    ids=["full mesh", "less one link", "with a tail"],
)
def test_the_members_of_a_mesh_are_alike(graph, nodes):
    a, b = np.array(graph.edges).T
    orbits = find_orbits(np.zeros(len(graph), np.int64), a, b, np.ones(len(a)))
    assert len(set(orbits.node)) == nodes

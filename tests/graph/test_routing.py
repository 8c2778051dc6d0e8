"""The router against a listing of every shortest path."""

import math
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest

from designer.graph import routing
from designer.graph.routing import Router


def random_case(seed):
    """A graph in which nodes 12 to 14 are twins of node 0, and some nodes do not relay."""
    pick = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(12, 20, seed=seed)
    nx.set_edge_attributes(graph, {edge: float(pick.integers(1, 4)) for edge in graph.edges}, "c")
    graph.add_nodes_from(range(12, 15))
    graph.add_edges_from(
        [(twin, *edge[1:]) for twin in (12, 13, 14) for edge in graph.edges(0, data=True)]
    )
    terminals = np.array([0, 1, 2, 3, 4, 12, 13, 14])
    demand = pick.random((8, 8)) * (pick.random((8, 8)) < 0.6) * (1 - np.eye(8))
    return graph, pick.random(15) < 0.8, terminals, demand


def listed_loads(graph, relays, terminals, demand):
    loads, total = dict.fromkeys(graph.to_directed().edges, 0.0), graph.degree(weight="c")
    for (i, source), (j, target) in permutations(enumerate(terminals), 2):
        usable = graph.subgraph([source, target, *np.flatnonzero(relays)])
        if demand[i, j] and nx.has_path(usable, source, target):
            paths = [list(pairwise(p)) for p in nx.all_shortest_paths(usable, source, target)]
            chances = [math.prod(graph[u][v]["c"] / total[u] for u, v in path) for path in paths]
            for path, chance in zip(paths, chances, strict=True):
                for arc in path:
                    loads[arc] += demand[i, j] * chance / sum(chances)
    return np.array([[loads[u, v] for u, v in graph.edges], [loads[v, u] for u, v in graph.edges]])


def router_of(graph, relays, terminals, merge_twins=True):
    a, b, capacity = map(np.array, zip(*graph.edges(data="c"), strict=True))
    return Router(a, b, capacity, relays, terminals, merge_twins), capacity


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("merge_twins", [True, False])
@pytest.mark.parametrize("as_if_large", [True, False])
def test_loads_equal_those_of_listed_paths(seed, merge_twins, as_if_large, monkeypatch):
    if as_if_large:
        limits = {"_DENSE_NODES": 0, "_DENSE_PRODUCTS": 0, "_CELLS_AT_ONCE": 45, "_CELLS_KEPT": 0}
        for name, value in limits.items():
            monkeypatch.setattr(routing, name, value)
    graph, relays, terminals, demand = random_case(seed)
    router, _ = router_of(graph, relays, terminals, merge_twins)
    assert router.route(demand) == pytest.approx(listed_loads(graph, relays, terminals, demand))


@pytest.mark.parametrize("seed", range(8))
def test_pairs_walked_one_by_one_have_the_loads_of_listed_paths(seed):
    graph, relays, terminals, demand = random_case(seed)
    router, capacity = router_of(graph, relays, terminals)
    sources, targets = np.nonzero(demand * router.reach)
    pair, arc, load = router.pair_loads(sources, targets)
    loads = np.bincount(arc, load * demand[sources, targets][pair], 2 * len(capacity))
    assert loads.reshape(2, -1) == pytest.approx(listed_loads(graph, relays, terminals, demand))


@pytest.mark.parametrize("seed", range(4))
def test_pair_rates_equal_routing_each_pair(seed):
    graph, relays, terminals, _ = random_case(seed)
    router, capacity = router_of(graph, relays, terminals)
    rates = router.pair_rates(np.arange(8), capacity)
    for pair in permutations(range(8), 2):
        demand = np.zeros((8, 8))
        demand[pair] = 1
        busiest = (router.route(demand) / capacity).max()
        assert rates[pair] == pytest.approx(1 / busiest if busiest else 0)

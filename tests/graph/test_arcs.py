"""The search of a small graph, against scipy's."""

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from designer.graph.arcs import Arcs


@pytest.mark.parametrize("seed", range(10))
def test_a_small_search_finds_the_distances_of_scipy_and_paths_of_that_length(seed):
    rng = np.random.default_rng(seed)
    tails, heads, lengths = *rng.integers(20, size=(2, 50)), rng.integers(seed % 2, 4, 50) / 3
    arcs, sources = Arcs.of(20, tails, heads, lengths), np.arange(5)
    assert arcs.distances(sources).tolist() == dijkstra(arcs.matrix, indices=sources).tolist()
    distance, before = arcs.search(0)
    assert (before >= 0).tolist() == [False, *np.isfinite(distance[1:])]
    for node in np.flatnonzero(before >= 0):
        last_hop = lengths[(tails == before[node]) & (heads == node)].min()
        assert distance[node] == distance[before[node]] + last_hop

"""Routes on a folded graph against those on the graph itself."""

from itertools import combinations, product

import numpy as np
import pytest

from designer.graph.folding import FoldedGraph
from designer.graph.routing import Router


def fat_tree():
    """Nodes 0 to 11 are leaves in 3 pods; each pod has 4 spines, and each spine 2 cores."""
    lower = [(leaf, 12 + leaf // 4 * 4 + own, 1) for leaf, own in product(range(12), range(4))]
    upper = [(12 + spine, 24 + spine % 4 * 2 + own, 2) for spine, own in product(range(12), (0, 1))]
    return np.array(lower + upper), 12


def dragonfly_plus():
    """Three groups of 3 leaves and 2 spines. Spines are joined to spines, also in their group."""
    lower = [(leaf, 9 + leaf // 3 * 2 + own, 1) for leaf, own in product(range(9), (0, 1))]
    return np.array(lower + [(*pair, 1) for pair in combinations(range(9, 15), 2)]), 9


def dragonfly():
    """Leaves that are joined to each other, and two relays beside them."""
    direct = [(a, b, 1) for a, b in combinations(range(9), 2) if a // 3 == b // 3 or b - a == 4]
    return np.array(direct + list(product((0, 8), (9, 10), [1]))), 9


def long_chains():
    """Two ways between two leaves, which differ only far from both."""
    ways = [[0, *range(first, first + 150), 1] for first in (2, 152)]
    links = np.array([(way[i], way[i + 1], 1) for way in ways for i in range(151)])
    links[75, 2] = 3
    return links, 2


def damaged(links, faults, pick):
    """Lose or widen some links, and then shuffle the links and turn some round."""
    links = links.copy()
    links[pick.choice(len(links), faults), 2] = pick.choice([0, 3], faults)
    links = pick.permutation(links[links[:, 2] > 0])
    turned = pick.random(len(links)) < 0.5
    links[turned, :2] = links[turned, 1::-1]
    return links


@pytest.mark.parametrize("family", [fat_tree, dragonfly_plus, dragonfly, long_chains])
@pytest.mark.parametrize("faults", [0, 1, 2, 8])
def test_folding_changes_no_load_and_no_rate(family, faults):
    pick, (links, leaves) = np.random.default_rng(faults), family()
    size = links[:, :2].max() + 1
    a, b, capacity = damaged(links, faults, pick).T
    number = pick.permutation(size)
    a, b, capacity, terminals = number[a], number[b], capacity * 50.0, number[:leaves]
    whole = Router(a, b, capacity, np.ones(size, bool), terminals, merge_twins=False)
    folded = FoldedGraph(size, a, b, capacity, terminals)
    small = Router(
        folded.a, folded.b, folded.capacity, np.ones(folded.size, bool), folded.terminals
    )
    demand = pick.random((leaves, leaves)) * (1 - np.eye(leaves))
    assert folded.unfold(small.route(demand)) == pytest.approx(whole.route(demand))
    ends, rates = np.arange(leaves), capacity * pick.uniform(0.5, 1, len(a))
    expected = whole.pair_rates(ends, rates)
    assert small.pair_rates(ends, folded.fold_rates(rates)) == pytest.approx(expected)


@pytest.mark.parametrize(("lost", "relays"), [(slice(0), 3 + 1), (0, 2 * 3 + 2)])
def test_a_tree_keeps_a_spine_for_each_pod_and_a_lost_cable_splits_off_its_plane(lost, relays):
    a, b, capacity = np.delete(fat_tree()[0], lost, axis=0).T
    assert FoldedGraph(32, a, b, capacity * 1.0, np.arange(12)).size == 12 + relays

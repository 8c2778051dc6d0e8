"""Each shortcut, bound and exact method on its own, against trying every side for every node."""

import itertools
import threading

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.graph.orbits import find_orbits
from designer.model.progress import Cancelled, watching
from designer.solver.bisection import brute_force, enumeration
from designer.solver.bisection.branching import branch_and_bound
from designer.solver.bisection.graph import CutGraph, Interval, lowest_half, smaller_half
from designer.solver.bisection.hierarchy import find_hierarchy, hops_from
from designer.solver.bisection.hub_flow import contract_nodes, hub_flow_bound
from designer.solver.bisection.multicommodity import PairRouting
from designer.solver.bisection.reduction import merge_twins, reduce_graph
from designer.solver.bisection.search import cut_by_scores
from designer.solver.bisection.spectral import spectral_bound
from designer.solver.bisection.tree_dp import as_layers, as_tree, tree_dp_bound

seeds = st.integers(0, 10**6)


def graph_of(gpus, edges, capacity):
    a, b = np.array(edges).T
    return CutGraph(np.array(gpus), a, b, np.array(capacity, float)).contract(np.arange(len(gpus)))


def random_graph(seed, extra_edges=12, layered=False):
    """A connected graph of 13 nodes, with units of one size or of several."""
    rng = np.random.default_rng(seed)
    units = int(rng.integers(3, 10))
    gpus = [*rng.integers(1, rng.choice([2, 5]), units), *[0] * (13 - units)]
    # Layered graphs join units only to free nodes.
    lowest = units if layered else 0
    edges = [(node, rng.integers(max(node + 1, lowest), 13)) for node in range(12)]
    edges += [(rng.integers(13), rng.integers(lowest, 13)) for _ in range(extra_edges)]
    capacity = rng.uniform(1, 9, len(edges)) if seed % 2 else np.ones(len(edges))
    return graph_of(gpus, edges, capacity)


def true_bisection(graph):
    sides = np.array(list(itertools.product([False, True], repeat=graph.size)))
    smaller = np.minimum(sides @ graph.gpus, ~sides @ graph.gpus)
    sides = sides[smaller == smaller.max()]
    return ((sides[:, graph.a] != sides[:, graph.b]) @ graph.capacity).min()


@given(st.lists(st.sampled_from([1, 2, 3, 7, 8, 72]), min_size=2, max_size=10), seeds)
def test_unequal_units_are_split_as_evenly_as_they_can_be(sizes, seed):
    gpus = np.array(sizes)
    sums = {sum(c) for n in range(len(sizes)) for c in itertools.combinations(sizes, n)}
    half = max(total for total in sums if 2 * total <= sum(sizes))
    assert smaller_half(gpus) == half
    scores = np.random.default_rng(seed).random(len(gpus))
    assert gpus[lowest_half(scores, gpus, half)].sum() == half


@given(seeds, st.integers(0, 10))
def test_merging_keeps_the_bisection(seed, extra_edges):
    graph = random_graph(seed, extra_edges)
    small = reduce_graph(merge_twins(graph)[0])[0]
    assert true_bisection(small) == pytest.approx(true_bisection(graph))


@given(seeds, st.booleans())
def test_no_bound_is_above_the_bisection(seed, layered):
    graph = random_graph(seed, layered=layered)
    is_inside = (graph.gpus > 0) | (np.random.default_rng(seed).random(graph.size) < 0.2)
    hierarchy = find_hierarchy(graph, hops_from(graph, is_inside))
    bounds = [spectral_bound(graph)]
    for work in (3000, 10**6):  # A sample of the sources, then all.
        routing = PairRouting(graph, work)
        bounds.append(routing.lower_bound)
        for _ in range(3):
            routing.improve()
        bounds.append(routing.lower_bound)
    if hierarchy.top > 0:
        bounds.append(hub_flow_bound(graph, hierarchy)[0])
        if flat := contract_nodes(graph, hierarchy):
            for names_nodes in (False, True):
                bounds.append(tree_dp_bound(flat, as_layers(graph, hierarchy, names_nodes))[0])
    assert max(bounds) <= true_bisection(graph) * (1 + 1e-12)


@given(seeds)
def test_the_programme_is_exact_on_trees(seed):
    graph = random_graph(seed, extra_edges=0)
    bound, chosen = tree_dp_bound(graph, as_tree(graph))
    cut = graph.cut(cut_by_scores(graph, np.where(chosen, 0.0, 1.0)))
    assert [bound, cut] == pytest.approx([true_bisection(graph)] * 2)


@given(seeds)
def test_naming_the_switches_is_exact_on_uneven_layers(seed):
    rng = np.random.default_rng(seed)
    # Six units on two pods of two leaves, under three spines.
    edges = [(unit, 6 + 2 * (unit % 2) + leaf) for unit in range(6) for leaf in range(2)]
    edges += itertools.product(range(6, 10), range(10, 13))
    graph = graph_of([*rng.integers(1, 4, 6), *[0] * 7], edges, rng.uniform(0.1, 9, len(edges)))
    hierarchy = find_hierarchy(graph, hops_from(graph, graph.gpus > 0))
    bound, _ = tree_dp_bound(graph, as_layers(graph, hierarchy, names_nodes=True))
    assert bound == pytest.approx(true_bisection(graph))


@pytest.mark.parametrize("seed", range(20))
def test_spare_nodes_are_placed_as_if_listed(seed, monkeypatch):
    graph = random_graph(seed, extra_edges=25)
    monkeypatch.setattr(brute_force, "LISTED_NODES", len(graph.units))
    least = true_bisection(graph)
    for known_cut in (least, graph.capacity.sum()):
        assert graph.cut(brute_force.best_of_all_sides(graph, known_cut)) == pytest.approx(least)
    assert brute_force.best_of_all_sides(graph, least, work=0) is None


def test_branching_can_be_cancelled_while_it_runs(monkeypatch):
    finish, reports = threading.Event(), itertools.count()
    monkeypatch.setattr("scipy.optimize.milp", lambda *_, **__: finish.wait(10))

    def cancel_at_second_report(*_):
        if next(reports):
            raise Cancelled

    with pytest.raises(Cancelled), watching(cancel_at_second_report):
        branch_and_bound(random_graph(0), 100, nodes=1)
    finish.set()


@pytest.mark.parametrize("seed", range(12))
def test_the_exact_methods_agree(seed):
    graph = random_graph(seed, layered=seed < 8)
    ceiling = graph.capacity.sum()
    splits = enumeration.splits_to_try(graph)
    bound, scores = branch_and_bound(graph, ceiling, nodes=10_000)
    sides = [
        brute_force.best_of_all_sides(graph, ceiling),
        enumeration.best_of_splits(graph, splits),
        cut_by_scores(graph, scores),
    ]
    if enumeration.can_sort_units(graph):
        sides.append(cut_by_scores(graph, enumeration.best_of_switch_sides(graph, ceiling)))
    found = [bound, *map(graph.cut, sides)]
    assert found == pytest.approx([true_bisection(graph)] * len(found))


@pytest.mark.parametrize(
    "shape",
    [
        nx.grid_graph((8, 4), periodic=True),
        nx.grid_graph((5, 6)),
        nx.petersen_graph(),
        nx.complete_multipartite_graph(2, 2, 4),
        nx.corona_product(nx.cycle_graph(5), nx.empty_graph(3)),
        nx.random_regular_graph(3, 20, seed=0),
    ],
)
def test_routing_by_symmetry_equals_routing_from_every_unit(shape):
    edges = list(nx.convert_node_labels_to_integers(shape).edges)
    graph = graph_of([1] * len(shape), edges, np.ones(len(edges)))
    orbits = find_orbits(graph.gpus, graph.a, graph.b, graph.capacity)
    assert PairRouting(graph, 10**9, orbits).lower_bound == pytest.approx(
        PairRouting(graph, 10**9).lower_bound
    )


@pytest.mark.parametrize("capacity", [1, 25, 50, 75])
def test_all_mirrors_of_a_large_mesh_are_found(capacity):
    a, b = np.array(nx.convert_node_labels_to_integers(nx.grid_graph((16, 16, 8))).edges).T
    orbits = find_orbits(np.ones(2048, int), a, b, np.full(len(a), float(capacity)))
    # An eighth of the box, folded along its diagonal.
    assert orbits.node.max() + 1 == 4 * (8 * 9 // 2)


@given(seeds)
def test_dividing_one_kind_of_twins_is_enough(seed):
    rng = np.random.default_rng(seed)
    wiring = rng.uniform(0.1, 3, (3, 4))[rng.integers(3, size=9)] ** 2
    edges = [*itertools.product(range(9), range(9, 13)), (9, 10), (11, 12)]
    graph = graph_of([1] * 9 + [0] * 4, edges, [*wiring.ravel(), 5, 7])
    splits = enumeration.splits_to_try(graph)
    assert len(splits) <= 12
    assert graph.cut(enumeration.best_of_splits(graph, splits)) == pytest.approx(
        true_bisection(graph)
    )


@pytest.mark.parametrize(("leaves", "spines", "uplink"), [(2, 2, 1.5), (4, 2, 0.7), (6, 3, 2.0)])
def test_the_hub_bound_is_the_bisection_of_a_healthy_fat_tree(leaves, spines, uplink):
    hosts = 4 * leaves
    down = [(host, hosts + host // 4) for host in range(hosts)]
    up = [(hosts + leaf, hosts + leaves + s) for leaf in range(leaves) for s in range(spines)]
    gpus = [1] * hosts + [0] * (leaves + spines)
    graph = graph_of(gpus, down + up, [1.0] * hosts + [uplink] * len(up))
    hierarchy = find_hierarchy(graph, hops_from(graph, graph.gpus > 0))
    by_hand = leaves / 2 * min(4, spines * uplink)
    assert hub_flow_bound(graph, hierarchy)[0] == pytest.approx(by_hand)


def test_a_bound_above_a_known_cut_is_a_fault_and_never_exact():
    graph, side = graph_of([1, 1], [(0, 1)], [10]), np.array([True, False])
    cut_first, bound_first = Interval(side), Interval(side)
    cut_first.offer_cut(graph, side)
    with pytest.raises(ArithmeticError):
        cut_first.offer_lower_bound(graph, 10.5, "")
    bound_first.offer_lower_bound(graph, 10.5, "")
    with pytest.raises(ArithmeticError):
        bound_first.offer_cut(graph, side)

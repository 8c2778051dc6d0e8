"""Larger designs, written flat in a random order, against closed forms."""

import random

import networkx as nx
import pytest

from designer.fabric.expand import expand
from designer.solver.bisection import bisection_GBps, solve_bisection
from designer.topologies.registry import build_template
from tests.solver.graphs import Sketch, direct, fat_tree


def torus(*sizes):
    return nx.grid_graph(sizes, periodic=True)


@pytest.mark.parametrize(
    ("graph", "links"),
    [
        (nx.complete_graph(33), 16 * 17),
        (nx.complete_graph(64), 32 * 32),
        (nx.hypercube_graph(6), 32),
        (nx.hypercube_graph(9), 256),
        (nx.cycle_graph(101), 2),
        (nx.path_graph(90), 1),
        (torus(8, 4), 8),
        (torus(16, 16), 32),
        (torus(4, 4, 4), 32),
        (torus(6, 10, 4), 48),
        (torus(8, 8, 16), 128),
        (torus(5, 5), 12),
    ],
)
def test_direct_networks_are_proved(graph, links):
    found = solve_bisection(direct(graph).shuffled().fabric())
    assert (found.GBps, found.exact) == (25 * links, True)


def test_a_large_torus_of_switches_is_proved():
    sketch, graph = Sketch(), nx.convert_node_labels_to_integers(torus(12, 12, 10))
    for node in graph:
        for gpu in (f"g{node}a", f"g{node}b"):
            sketch.join(sketch.add(gpu, "gpu"), sketch.add(f"s{node}", "switch"), "scale-out", 99)
    for a, b in graph.edges:
        sketch.join(f"s{a}", f"s{b}", "scale-out", 25)
    found = solve_bisection(sketch.fabric())
    assert (found.GBps, found.exact) == (2 * 120 * 25, True)


def test_a_torus_is_cut_across_its_weakest_direction():
    sketch = direct(torus(12, 8), lambda a, b: 10.1 if a[0] != b[0] else 40)
    found = solve_bisection(sketch.shuffled().fabric())
    assert (found.GBps, found.exact) == (pytest.approx(2 * 12 * 10.1), True)


@pytest.mark.parametrize(
    ("sketch", "GBps"),
    [
        (fat_tree(128, 32, 16, cables=2), 64 * 400),
        (fat_tree(75, 32, 16, cables=2), 37 * 400),
        # One pod's uplinks, and the ports of the nodes that make up the half.
        (fat_tree(96, 32, 8), 3200 + 16 * 400),
        (fat_tree(80, 32, 8), 3200 + 8 * 400),
        (fat_tree(128, 32, 8), 2 * 3200),
        (fat_tree(31, 31, 0), 15 * 400),
        (fat_tree(128, 4, 4, rails=1, leaves_per_pod=4, cores=4), 64 * 50),
        # Three pods: one's four core links, and two leaves of another.
        (fat_tree(48, 4, 4, rails=1, leaves_per_pod=4, cores=1), 200 + 2 * 200),
    ],
)
def test_healthy_fat_trees_are_proved(sketch, GBps):
    found = solve_bisection(sketch.shuffled().fabric())
    assert (found.GBps, found.exact) == (GBps, True)


@pytest.mark.parametrize(
    ("parameters", "GBps"),
    [
        ({"nodes": 96, "oversubscription": 4}, 9600),
        ({"nodes": 80, "oversubscription": 4}, 6400),
        ({"nodes": 128, "wiring": "rail-only"}, 25600),
        ({"nodes": 128, "wiring": "top-of-rack"}, 25600),
        ({"nodes": 128, "planes": 2}, 25600),
        ({"nodes": 701}, 350 * 400),
    ],
)
def test_generated_clusters_are_proved(parameters, GBps):
    found = solve_bisection(expand(build_template("cluster", parameters)))
    assert (found.GBps, found.exact) == (GBps, True)


def test_a_tree_with_uneven_spine_wiring_is_proved():
    sketch = Sketch()
    for leaf in range(30):
        sketch.add(f"leaf{leaf}", "switch")
        for node in range(4):
            sketch.join(sketch.add(f"n{leaf}.{node}", "gpu"), f"leaf{leaf}", "scale-out", 400)
        for cable in range(8 * leaf, 8 * leaf + 8):
            sketch.join(f"leaf{leaf}", sketch.add(f"spine{cable % 5}", "switch"), "scale-out", 50)
    # With whole leaves, each subset of the spines leaves only a choice of the 15 cheapest to move.
    cuts = []
    for moved in range(2**5):
        near = sorted(sum(moved >> c % 5 & 1 for c in range(8 * n, 8 * n + 8)) for n in range(30))
        cuts.append(50 * (sum(near[:15]) + 8 * 15 - sum(near[15:])))
    found = solve_bisection(sketch.shuffled().fabric())
    assert (found.GBps, found.exact) == (min(cuts), True)


def test_the_tapered_cluster_is_proved_at_its_published_taper():
    found = solve_bisection(expand(build_template("tapered-24k", {})))
    assert found.exact
    assert found.GBps == pytest.approx(4 * 3072 * 50 / 7, rel=0.005)


@pytest.mark.parametrize(
    "sketch",
    [
        fat_tree(128, 32, 16, cables=2),
        fat_tree(96, 32, 8),
        fat_tree(256, 32, 32, leaves_per_pod=32, cores=32),
    ],
)
def test_damaged_fat_trees_are_within_three_percent(sketch):
    found = solve_bisection(sketch.damaged(0.01, seed=1).shuffled().fabric())
    assert 0.97 * found.GBps <= found.lower_GBps <= found.GBps


@pytest.mark.parametrize("cable", [0, 3000, -1])
def test_one_lost_cable_costs_exactly_itself(cable):
    sketch = fat_tree(256, 32, 32, leaves_per_pod=32, cores=32)
    del sketch.links[cable]
    assert bisection_GBps(sketch.fabric(), steps=0) == {"scale-out": (128 * 400 - 50,) * 2}


def test_more_effort_narrows_the_interval():
    sketch = direct(nx.random_regular_graph(4, 60, seed=1))
    quick, longer = (solve_bisection(sketch.fabric(steps)) for steps in (1, 60))
    assert not quick.exact
    assert quick.lower_GBps < longer.lower_GBps <= longer.GBps <= quick.GBps


def test_thirty_two_units_are_closed():
    rng = random.Random(0)
    # Two cliques of strong links hide in the weak ones, so the answer is known.
    graph = nx.complete_graph(32)
    weak = {edge: rng.uniform(1, 2) for edge in graph.edges if (edge[0] + edge[1]) % 2}
    sketch = direct(graph, lambda a, b: weak.get((a, b), 3.0))
    # Each switch serves one clique, so it adds nothing to that cut.
    for index in range(6):
        for gpu in range(index % 2, 32, 2):
            sketch.join(f"g{gpu}", sketch.add(f"s{index}", "switch"), "scale-up", rng.random())
    found = solve_bisection(sketch.shuffled().fabric())
    assert (found.GBps, found.exact) == (pytest.approx(sum(weak.values())), True)

"""What latency, bisection and host paths leave out of a large design changes no answer."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import designer
from designer.fabric import link_ids
from designer.fabric.expand import expand
from designer.fabric.networks import find_networks
from designer.graph.flow import max_flow
from designer.model.cache import caching
from designer.model.results import to_json_data
from designer.session import with_failures
from designer.solver.bisection import graph as cut_graph
from designer.solver.bisection import reduction, solve_bisection
from designer.solver.bisection.graph import CutGraph, place_free_nodes
from designer.solver.bisection.problems import problem_across
from designer.solver.host_paths import solve_host_paths
from designer.solver.latency import farthest_ns, pruning, solve_latency, thinning
from tests.solver.graphs import least_cut, random_cluster

SEEDS = range(9)


@cache
def cluster(seed):
    sketch = random_cluster(seed)
    return sketch, sketch.fabric(steps=1)


def always_thin(monkeypatch):
    monkeypatch.setattr(thinning, "_MIN_PORTS", 1)
    monkeypatch.setattr(thinning, "_MIN_TRUNKS", 1)


def each_piece_alone(fabric):
    """The same fabric, in which no two pieces are known to be alike."""
    other, pieces = replace(fabric), fabric.pieces
    vars(other).update(pieces=replace(pieces, shape=np.arange(len(pieces.shape))))
    return other


@pytest.mark.parametrize("seed", SEEDS)
def test_a_thinned_network_has_the_same_worst_and_farthest_gpus(seed, monkeypatch):
    fabric, rng = cluster(seed)[1], np.random.default_rng(seed)
    source, *others = rng.permutation(fabric.gpus)

    def answers():
        farthest = [farthest_ns(fabric, source, np.array(own)) for own in (others, others[:9])]
        return [solve_latency(fabric).worst_ns or np.inf, *farthest]

    with monkeypatch.context() as general:
        general.setattr(pruning, "_ENDS_WORTH_COMPARING", np.inf)
        wanted = answers()
    always_thin(monkeypatch)
    assert answers() == pytest.approx(wanted, rel=1e-12)


def test_thinning_keeps_three_of_each_and_reports_the_same_path(monkeypatch):
    fabric = expand(designer.load("cluster", node="dgx-h100", nodes=128, radix=16))
    monkeypatch.setattr(pruning, "_DELAYS_AT_ONCE", 1000)
    monkeypatch.setattr(thinning, "_MIN_PORTS", np.inf)
    wanted = solve_latency(fabric)
    always_thin(monkeypatch)
    assert solve_latency(fabric) == wanted
    kept = thinning.thin_network(fabric, fabric.timed_pieces, int(fabric.gpus[0])).pieces
    assert np.isin(fabric.pieces.piece[fabric.gpus], kept).sum() == 3 * 3 * 8


def test_with_two_servers_on_a_leaf_whole_leaves_are_left_out(monkeypatch):
    fabric = expand(designer.load("cluster", nodes=24, wiring="top-of-rack", nodes_per_unit=2))
    wanted = solve_latency(fabric)
    always_thin(monkeypatch)
    assert solve_latency(fabric) == wanted
    kept = thinning.thin_network(fabric, fabric.timed_pieces, int(fabric.gpus[0])).pieces
    assert np.isin(fabric.pieces.piece[fabric.gpus], kept).sum() == 3 * 2 * 8


@pytest.mark.parametrize("seed", SEEDS)
def test_solving_each_shape_once_gives_what_solving_every_piece_does(seed):
    fabric = cluster(seed)[1]
    alone = each_piece_alone(fabric)
    for solve in (solve_host_paths, solve_bisection):
        assert to_json_data(solve(fabric)) == to_json_data(solve(alone))


@pytest.mark.parametrize("seed", SEEDS[1:4])
def test_the_cut_is_the_least_for_its_side_and_its_links_part_its_components(seed):
    sketch, fabric = cluster(seed)
    cut, links = pickle.loads(pickle.dumps(solve_bisection(fabric))), fabric.links
    side = set(cut.side)
    assert cut.GBps == pytest.approx(least_cut(sketch, 2, side, set(sketch.gpus) - side))
    is_on_side = np.isin(np.arange(fabric.size), cut.side_components)
    assert list(cut.cut_links) == list(np.flatnonzero(is_on_side[links.a] != is_on_side[links.b]))


@pytest.mark.parametrize("seed", SEEDS)
def test_dropping_exact_twins_first_merges_the_same_switches(seed, monkeypatch):
    graph = problem_across(cluster(seed)[1]).graph
    wanted, wanted_place = reduction.merge_twins(graph)
    monkeypatch.setattr(reduction, "_MIN_EDGES_TO_SHRINK", 0)
    monkeypatch.setattr(cut_graph, "_MIN_EDGES_FOR_MATRIX", 0)
    merged, place = reduction.merge_twins(replace(graph))
    assert list(place) == list(wanted_place)
    assert np.allclose(merged.matrix.toarray(), wanted.matrix.toarray(), rtol=1e-12)


@pytest.mark.parametrize("free", [1, 4, 12, 40])
def test_the_least_cut_among_a_few_nodes_equals_scipys(free):
    rng = np.random.default_rng(free)
    for _ in range(10):
        a, b = rng.integers(0, 2 + free, (2, 3 * free))
        capacity = rng.choice([1, 1, 2, 0.3, 1e6], len(a))
        graph = CutGraph(np.array([1, 1] + [0] * free), a, b, capacity)
        wanted = max_flow(graph.size, a, b, capacity, 0, 1).source_side
        assert list(place_free_nodes(graph, np.array([[True, False]]))[0]) == list(wanted)


def test_a_side_network_is_wired_again_only_when_one_of_its_cables_changes():
    design = designer.load("cluster", node="dgx-h100", nodes=8, side_networks="all")
    with caching({}):
        fabric = expand(design)
        before, in_network = find_networks(fabric), fabric.links.tier == 2
        for network, changed in ((0, []), (1, ["storage"])):
            link = np.flatnonzero(in_network & (fabric.link_network == network))[0]
            after = find_networks(expand(with_failures(design, [fabric.link_id(link)])))
            assert [name for name in before if after[name] is not before[name]] == changed


def test_skipping_spans_of_rows_finds_the_same_link_ids(monkeypatch):
    fabric = cluster(3)[1]
    rows = range(0, len(fabric.links.a), 9)
    wanted = [fabric.link_id(row) for row in rows]
    monkeypatch.setattr(link_ids, "_SPAN", 16)
    assert [link_ids.LinkIds(fabric.netlist).id_of(row) for row in rows] == wanted

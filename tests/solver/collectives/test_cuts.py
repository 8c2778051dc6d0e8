"""The cuts found by shape, against the same sets listed with networkx."""

import random

import networkx as nx
import numpy as np
import pytest

from designer.fabric.expand import expand
from designer.fabric.tiers import HOST
from designer.solver.collectives import cut_sets, plan_collective
from designer.solver.collectives.bounds import Cuts, _cut_bound
from designer.solver.collectives.gating import Gating
from designer.solver.collectives.kinds import COLLECTIVES
from designer.solver.collectives.loads import EdgeSample
from designer.solver.collectives.ranks import Groups, as_groups
from tests.solver.collectives.designs import flat, random_system, template


def damaged_cluster(node, seed):
    pick, whole = random.Random(seed), template("cluster", node=node, nodes=5)
    links = pick.sample(range(len(whole.links.a)), 2 * seed)
    fail = [*map(whole.link_name, links), *map(whole.component_id, range(seed))]
    return template("cluster", fail, node=node, nodes=5)


@pytest.fixture(scope="module")
def fabrics():
    drawn = [expand(flat(*random_system(seed)[:2])) for seed in range(24)]
    nodes = ("dgx-h100", "dgx-1-v100", "dgx-a100")
    return drawn + [damaged_cluster(node, seed) for seed, node in enumerate(nodes)]


@pytest.fixture(scope="module", params=[(1, 1), (8, 1), (1, 8)])
def tapered_tree(request):
    """Two pods of three leaves with eight GPUs, which may be thin at the leaves or at the core."""
    at_leaves, at_core = request.param
    parts = {f"g{n}": "gpu" for n in range(48)} | {f"s{n}": "switch" for n in range(9)}
    links = [(f"g{n}", f"s{n // 8}", "net", 2) for n in range(48)]
    links += [(f"s{n}", f"s{6 + n // 3}", "net", 8 // at_leaves + (n > 0)) for n in range(6)]
    links += [(f"s{n}", "s8", "net", 8 // at_core) for n in (6, 7)]
    return expand(flat(parts, links))


def described(partition):
    """Each set's ranks, capacity and whether it reduces; nothing for a partition that cuts none."""
    ranks = [tuple(np.flatnonzero(partition.of_rank == n)) for n in range(len(partition.gpus))]
    assert list(map(len, ranks)) == partition.gpus.tolist()
    cuts_any = len(ranks) > 1 and partition.capacity_GBps.any()
    sets = zip(ranks, partition.capacity_GBps.round(6), partition.reduces, strict=True)
    return (frozenset(sets), partition.reduces_elsewhere) if cuts_any else None


def listed(fabric, sets):
    graph, found, elsewhere = fabric.graph, set(), False
    for members in sets:
        inside = np.isin(np.arange(fabric.size), list(members))
        reduces = any(fabric.part_of(n).reduces and fabric.components.carries[n] for n in members)
        if ranks := tuple(np.flatnonzero(inside[fabric.gpus])):
            border_GBps = graph.passable_GBps[inside[graph.a] != inside[graph.b]].sum()
            found.add((ranks, border_GBps.round(6), reduces))
        elsewhere |= reduces and not ranks
    return (
        (frozenset(found), elsewhere) if len(found) > 1 and any(own[1] for own in found) else None
    )


def graph_of(fabric, kept):
    graph, kept = nx.empty_graph(fabric.size), kept & fabric.graph.carries
    graph.add_edges_from(np.column_stack([fabric.graph.a, fabric.graph.b])[kept].tolist())
    return graph


def standing_sets(fabric):
    graph, gpus = fabric.graph, fabric.gpus.tolist()
    hops = np.full(fabric.size, np.inf)
    for distance, layer in enumerate(nx.bfs_layers(graph_of(fabric, True), gpus)):
        hops[layer] = distance
    balls = [hops[graph.a] + hops[graph.b] < step for step in range(cut_sets.GROWTH_STEPS + 1)]
    for kept in {own.tobytes(): own for own in [*balls, graph.tier < 1, graph.tier < 2]}.values():
        yield nx.connected_components(graph_of(fabric, kept))
    if (graph.carries & (hops[graph.a] + hops[graph.b] == 0)).any():
        hosts = nx.connected_components(graph_of(fabric, graph.tier == HOST))
        early = set().union(*(own for own in hosts if own & set(gpus[: len(gpus) // 2])))
        yield [early, set(range(fabric.size)) - early]


@pytest.mark.parametrize("min_copied_links", [0, 10**9])
def test_partitions_are_the_listed_sets(fabrics, min_copied_links, monkeypatch):
    monkeypatch.setattr(cut_sets, "MIN_COPIED_LINKS", min_copied_links)
    pick = np.random.default_rng(0)
    for fabric in fabrics:
        cuts, graph = Cuts(fabric), fabric.graph
        sample = EdgeSample(fabric, *[np.arange(len(fabric.pieces.shape))] * 2)
        expected = {listed(fabric, sets) for sets in standing_sets(fabric)}
        found = cuts._standing + cuts._balls_in_network(np.ones(len(graph.outer.a), bool))
        assert {None, *map(described, found)} == {None, *expected}
        for is_cut in (pick.random(len(graph.a)) < 0.6) & [graph.carries, graph.is_outer]:
            found = cuts._cut_at(
                sample, is_cut[graph.inner_edges[sample.rows]], is_cut[graph.is_outer]
            )
            sets = nx.connected_components(graph_of(fabric, ~is_cut))
            assert described(found) == listed(fabric, sets)


@pytest.mark.parametrize("collective", ["all_reduce", "all_to_all", "broadcast", "dispatch"])
def test_no_cut_that_was_passed_over_gives_more(tapered_tree, collective, monkeypatch):
    plan = plan_collective(tapered_tree, collective, np.arange(48))
    loads = plan.schedule_of(plan.basic_algorithm).sampled
    asked = collective, plan.groups, loads, plan.communicator.gating
    found = Cuts(tapered_tree).us_per_byte(*asked)
    busy_ns = Cuts._busy_ns
    monkeypatch.setattr(Cuts, "_busy_ns", lambda *own: [1e9 * ns + 1 for ns in busy_ns(*own)])
    assert found == pytest.approx(Cuts(tapered_tree).us_per_byte(*asked))


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_two_groups_of_all_gpus_take_twice_the_bound_of_one(fabrics, collective):
    """One such group has a shortcut, and two have none."""
    for fabric in (own for own in fabrics if own.tiers.groups == 1 < len(own.gpus)):
        one = as_groups(fabric, None)
        two = Groups(np.tile(one.ranks, 2), np.tile(one.sizes, 2))
        for partition in Cuts(fabric)._standing:
            alone, both = (_cut_bound(collective, own, partition, Gating()) for own in (one, two))
            if collective == "all_reduce":  # All sets together bound each group by itself.
                each = 2 / partition.capacity_GBps.min() if alone else 0
                assert both == pytest.approx(max(alone, each))
            else:
                assert both == pytest.approx(2 * alone)

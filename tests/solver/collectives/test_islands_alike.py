"""Loads by class, against the general path: every island routed alone, and every edge listed."""

import random
from dataclasses import asdict

import numpy as np
import pytest

import designer
from designer.fabric.expand import expand
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.model.cache import caching
from designer.session import with_failures
from designer.solver.collectives import default_collectives
from designer.solver.collectives.contention import OfferedLoad
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.loads import EdgeSample
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranks import as_groups
from designer.solver.collectives.routes.inside import Interior
from tests.solver.collectives.designs import GIB, flat, template


def drawn_servers(seed):
    """Like servers whose links are listed in no order, one with a longer link and one damaged.

    Two CPUs with no GPU lead from one leaf to the other, so their host link is a trunk.
    """
    pick = random.Random(seed)
    parts = {"leaf0": "switch", "leaf1": "switch", "left": "cpu", "right": "cpu"}
    links = [
        ("leaf0", "left", "net", 4),
        ("left", "right", "slot", 1),
        ("right", "leaf1", "net", 4),
    ]
    servers = []
    for n in range(6):
        parts |= {f"g{n}a": "gpu", f"g{n}b": "gpu", f"cpu{n}": "cpu", f"nic{n}": "nic"}
        inside = [(f"cpu{n}", end, "slot", 1) for end in (f"g{n}a", f"g{n}b", f"nic{n}")]
        uplink = (f"nic{n}", f"leaf{n // 3}", "net", 1)
        servers.append([(f"g{n}a", f"g{n}b", "up", 1 if n == seed else 2), *inside, uplink])
    pick.shuffle(servers)
    links += [link for row in zip(*servers, strict=True) for link in row]
    design = flat(parts, links, traffic={"routing": ["spray", "ecmp"][seed % 2]})
    listed = list(design.links)
    listed[3] = listed[3].model_copy(update={"length_m": 40})
    return expand(design.model_copy(update={"links": tuple(listed)}))


def damaged_cluster():
    whole, pick = template("cluster", nodes=7), random.Random(0)
    cables = [pick.choice(np.flatnonzero(whole.links.tier == tier)) for tier in (HOST, SCALE_OUT)]
    fail = [*map(whole.link_name, cables), whole.component_id(whole.gpus[20])]
    return template("cluster", fail, nodes=7)


@pytest.fixture(scope="module", params=["drawn", "hashed", "damaged"])
def fabric(request):
    return (
        damaged_cluster() if request.param == "damaged" else drawn_servers(len(request.param) - 1)
    )


def plan_of(fabric, collective, groups=None, merge_alike=True):
    context = RoutingContext(fabric, merge_alike, balances=False)
    return CollectivePlan(context, collective, as_groups(fabric, groups))


def test_racks_with_switches_that_have_no_host_are_routed_once():
    plan = plan_of(expand(designer.load("cluster", node="gb200-nvl72", nodes=3)), "all_reduce")
    assert plan.communicator.placement.islands.shape.tolist() == [0, 0, 0]


@pytest.mark.parametrize("collective", ["all_gather", "all_to_all", "sendrecv"])
def test_classes_give_what_each_island_gives_alone(fabric, collective):
    ranks = np.arange(len(fabric.gpus))
    for groups in (None, [ranks[:5], ranks[:4:-1]]):
        once, each = (plan_of(fabric, collective, groups, merge) for merge in (True, False))
        np.testing.assert_allclose(once.link_bytes(1), each.link_bytes(1), atol=1e-12)
        np.testing.assert_allclose(once.link_load(GIB), each.link_load(GIB), atol=1e-12)
        found, expected = (asdict(own.project(GIB)) for own in (once, each))
        for key in ("time_us", "bound_us", "bottleneck", "measured"):
            assert found[key] == pytest.approx(expected[key])


def test_sums_and_busiest_links_of_a_sample_are_those_of_all_edges(fabric):
    plan, graph = plan_of(fabric, "all_reduce"), fabric.graph
    context, network = plan.context, plan.communicator.network
    for schedule in {own.schedule for own in plan.candidates}:
        loads, found = schedule.loads, plan.contention(schedule)
        delay_us = context.total_delay_us(schedule.sampled, network.runs)
        assert delay_us == pytest.approx(np.vdot(loads, context.delay_us))
        assert list(map(schedule.sampled.most_on, range(len(graph.a)))) == list(loads.max(axis=0))
        busy_us = found.by_edge()
        if not found.tail_us:
            even_us = OfferedLoad(context, network, schedule).even_us(found.sample)
            assert busy_us == pytest.approx(found.sample.by_edge(even_us.max(axis=0)), abs=0)
        for tier in (SCALE_UP, HOST, SCALE_OUT):
            own = np.where(graph.tier == tier, busy_us, -1)
            assert found.worst_us[tier] == own.max()
            assert found.busiest(tier) == np.argmax(own >= own.max() * (1 - 1e-9))


def test_a_host_link_between_two_leaves_carries_their_traffic():
    fabric = drawn_servers(0)
    sent = plan_of(fabric, "all_to_all").link_bytes(1)[fabric.find_links("left--right:slot")]
    assert sent.tolist() == [pytest.approx([6 * 6 / 12] * 2)]


def test_a_solve_lists_no_edges_and_another_failed_trunk_routes_no_island(monkeypatch):
    design, routed, route = designer.load("cluster", nodes=64), [], Interior.route
    whole = expand(design)
    links, is_switch = whole.links, whole.is_kind("switch")
    trunks = np.flatnonzero(is_switch[links.a] & is_switch[links.b] & (links.tier == SCALE_OUT))
    first, second = (
        expand(with_failures(design, [whole.cable_ids(trunk)[0]])) for trunk in trunks[:2]
    )
    monkeypatch.setattr(Interior, "route", lambda *own: routed.append(own) or route(*own))
    monkeypatch.delattr(EdgeSample, "by_edge")
    with caching({}):
        default_collectives(first)
        assert 0 < len(routed) < 32
        routed.clear()
        warm = default_collectives(second)
    assert not routed
    assert warm == default_collectives(second)


def test_volumes_are_one_for_each_node():
    comm = plan_of(template("cluster", nodes=2), "all_reduce").communicator
    with pytest.raises(ValueError, match="each of 2 nodes"):
        comm.send_within_nodes(np.ones(3))

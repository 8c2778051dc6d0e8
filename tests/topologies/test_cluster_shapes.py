"""Phases, part-filled units, unlike nodes, rates, dual homing, four tiers, buildings and sites."""

import random
from collections import Counter

import networkx as nx
import pytest

import designer
from designer.fabric.expand import expand
from designer.fabric.ports import Ports, lanes_used
from designer.model.errors import InputError
from designer.model.storage import design_to_text, write_design
from designer.studies.regeneration import regenerate
from designer.topologies.cluster import cluster_of
from designer.topologies.parameters import UnwirableError
from designer.topologies.registry import build_template
from tests.topologies.checks import assert_sound, cables_by_roles, fabric_of, graph_of, roles

LEVELS = {"leaf": 1, "spine": 2, "core": 3, "supercore": 4}
SMALL = {"node": "gh200-quad", "radix": 8}


def level_of(name):
    return LEVELS.get(name.rpartition("/")[2].partition("[")[0].partition("-")[0], 0)


def switches(fabric):
    counts = Counter(map(level_of, roles(fabric)))
    return tuple(counts[level] for level in LEVELS.values())


def switch_cables(fabric):
    """Each cable at a switch, as its ends there with their ports, and the id of its link."""
    ports, ends = Ports(fabric), {}
    for row, role in enumerate(roles(fabric)):
        for use in ports.of(row) if level_of(role) else ():
            link = fabric.links.a[use.link], fabric.links.b[use.link]
            key = (*map(fabric.component_id, link), use.cable)
            ends.setdefault(key, []).append((use.end, use.port))
    return {(key, *own) for key, own in ends.items()}


def GBps_by_direction(graph, switch):
    """A switch's bandwidth down (-1), to its peers (0) and up (1)."""
    totals = Counter()
    for other, link in graph[switch].items():
        totals[level_of(other) - level_of(switch)] += link["capacity"]
    return totals


def test_going_from_64_to_128_nodes_keeps_all_512_uplinks():
    before, after = (switch_cables(fabric_of("cluster", nodes=n, build_for=128)) for n in (64, 128))
    assert sum("spine" in key[1] for key, *_ in before & after) == 512
    assert after == switch_cables(fabric_of("cluster", nodes=128))


@pytest.mark.parametrize(
    "shape",
    [
        {"build_for": 14},
        {"build_for": 19, "oversubscription": 2, "core_oversubscription": 2},
        {"build_for": 21, "tiers": 4},
        {"build_for": 10, "buildings": 3, "other_nodes": "frontier-node:2"},
    ],
)
def test_no_step_of_growth_moves_a_cable(shape):
    before = set()
    for nodes in range(1, shape["build_for"] + 1):
        fabric = fabric_of("cluster", nodes=nodes, **SMALL, **shape)
        ids = fabric.component_ids(fabric.gpus)
        assert sum("node[" in name for name in ids) == 4 * nodes
        assert_sound(fabric)
        after = switch_cables(fabric)
        assert before < after
        before = after


def test_a_layout_for_too_few_is_refused():
    with pytest.raises(UnwirableError, match="build_for=40"):
        build_template("cluster", {"nodes": 40, "build_for": 32})
    with pytest.raises(UnwirableError, match="nodes=40 build_for=8192"):
        build_template("cluster", {"nodes": 40, "build_for": 9000, "radix": 64})


@pytest.mark.parametrize("taper", [1.5, 2, 4, 8])
@pytest.mark.parametrize(("key", "level"), [("oversubscription", 1), ("core_oversubscription", 2)])
def test_a_part_filled_unit_or_pod_is_loaded_no_more_than_a_full_one(taper, key, level):
    shape = {"node": "gh200-quad", "radix": 16, key: taper}
    for nodes in range(17, 41):
        graph = graph_of(fabric_of("cluster", nodes=nodes, **shape), "scale-out")
        out, nics = Counter(), Counter()
        for name in graph:
            if level_of(name) == level:
                out[name.rpartition("/")[0]] += GBps_by_direction(graph, name)[1]
        for unit in out:
            nics[unit] = sum(name.startswith(f"{unit}/") and "nic" in name for name in graph)
        # In an all-to-all, n of N NICs send n (N - n) shares out, and one NIC sends N - 4.
        load = {unit: n * (4 * nodes - n) / out[unit] for unit, n in nics.items()}
        full = max(nics, key=nics.get)
        assert max(load.values()) <= max(load[full], (4 * nodes - 4) / 25)


def test_at_4_to_1_an_all_to_all_is_as_quick_on_40_nodes_as_on_34():
    def time_us(nodes):
        design = build_template("cluster", {"nodes": nodes, "oversubscription": 4})
        return designer.collective(design, "all_to_all", size="1GiB").collectives[0].time_us

    assert time_us(40) == pytest.approx(time_us(34), rel=0.05)


@pytest.mark.parametrize(
    ("network", "nodes", "expected"),
    [("roce", 4, (4, 2, 0, 0)), ("infiniband", 4, (8, 4, 0, 0)), ("roce", 64, (64, 32, 0, 0))],
)
def test_a_node_of_many_nics_fills_its_leaves(network, nodes, expected):
    torus = build_template("torus", {"x": 4, "y": 4, "z": 4})
    fabric = expand(cluster_of(torus, {"nodes": nodes, "network": network}))
    assert switches(fabric) == expected
    assert cables_by_roles(fabric)["leaf", "spine"] == 64 * nodes
    assert_sound(fabric)


def test_unlike_nodes_share_one_core():
    design = build_template("cluster", {"other_nodes": "dgx-b200:16, dgx-h200:16"})
    fabric = expand(design)
    assert switches(fabric)[0] == 24
    assert design.name == "32 × NVIDIA DGX H100 + 16 × NVIDIA DGX B200 + 16 × NVIDIA DGX H200"
    assert len(fabric.find_components("su-b[0]/node-b[*]/gpu[*]")) == 128
    assert designer.solve(design).bisection.GBps == 32 * 8 * 50


def test_nodes_whose_blocks_have_the_same_names_stay_themselves():
    def parts(fabric):
        own = (row for row, role in enumerate(roles(fabric)) if not level_of(role))
        return Counter(fabric.parts[fabric.components.part[row]].name for row in own)

    both = fabric_of("cluster", node="gb200-nvl72", nodes=1, other_nodes="gb300-nvl72:1")
    assert parts(both) == parts(fabric_of("gb200-nvl72")) + parts(fabric_of("gb300-nvl72"))
    assert_sound(both)


def test_another_group_may_be_a_file_and_joins_the_first_ones_network(tmp_path):
    path = tmp_path / "a, b: c.json"
    write_design(build_template("gh200-quad"), path)
    fabric = fabric_of("cluster", nodes=2, other_nodes=f"{path}:3")
    assert len(fabric.gpus) == 16 + 12
    assert_sound(fabric)


@pytest.mark.parametrize("other", ["dgx-b200", "gb300-nvl72"])
def test_another_group_outlives_its_file(tmp_path, other):
    path = tmp_path / "other.json"
    write_design(build_template(other), path)
    shape = {"node": "gb200-nvl72", "nodes": 1}
    small, large = (
        build_template("cluster", shape | {"other_nodes": f"{path}:{n}"}) for n in (1, 3)
    )
    path.unlink()
    grown = regenerate(small, {"other_nodes": f"{path}:3"})
    assert not grown.dropped
    assert (grown.design.name, grown.design.blocks) == (large.name, large.blocks)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dgx-b200", "NODE:COUNT"),
        ("dgx-b200:0", "outside the limits"),
        ("dgx-b200:2.5", "whole number"),
        ("dgx-b2000:2", "dgx-b200"),
        ("dgx-b200:1," * 8, "limit of 7"),
    ],
)
def test_bad_groups_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        build_template("cluster", {"other_nodes": text})


def test_uplinks_of_twice_the_rate_are_half_as_many():
    design = build_template("cluster", {"nodes": 128, "network": "roce", "spine_gbps": 800})
    fabric = expand(design)
    assert switches(fabric) == (16, 8, 0, 0)
    assert cables_by_roles(fabric)["leaf", "spine"] == 512
    assert designer.solve(design).bisection.GBps == 25_600
    with pytest.raises(UnwirableError, match=r"(?s)no 700G link.*spine_gbps=800"):
        build_template("cluster", {"spine_gbps": 700})


@pytest.mark.parametrize("wiring", ["rail-optimised", "top-of-rack", "rail-only", "multi-plane"])
@pytest.mark.parametrize("nodes", [2, 70])
def test_each_nic_of_a_dual_homed_host_has_two_leaves(wiring, nodes):
    graph = graph_of(fabric_of("cluster", nodes=nodes, wiring=wiring, dual_homed=True), "scale-out")
    nics = [name for name in graph if not level_of(name)]
    assert len(nics) == 8 * nodes
    assert all([link["capacity"] for link in graph[nic].values()] == [25, 25] for nic in nics)
    if wiring in ("rail-optimised", "top-of-rack"):
        graph.remove_node(next(iter(graph[nics[0]])))
        assert nx.is_connected(graph)


def test_spare_ports_are_free_on_every_switch():
    fabric = fabric_of("cluster", nodes=120, spare_ports=4)
    used = lanes_used(fabric)[:, 0] // 4
    assert {used[row] for row, role in enumerate(roles(fabric)) if role == "leaf"} == {60}
    assert max(used[row] for row, role in enumerate(roles(fabric)) if role == "spine") <= 60


def test_four_tiers_have_the_counts_of_a_full_fat_tree():
    """With k ports there are 2 (k / 2)^4 hosts, and each tier has as many links."""
    design = build_template("cluster", SMALL | {"nodes": 128, "tiers": 4})
    fabric = expand(design)
    assert switches(fabric) == (128, 128, 128, 64)
    cables = cables_by_roles(fabric)
    assert cables["leaf", "spine"] == cables["spine", "core"] == cables["core", "supercore"] == 512
    assert designer.solve(design).bisection.GBps == 256 * 25
    with pytest.raises(UnwirableError, match=r"(?s)fourth tier.*nodes=32"):
        build_template("cluster", SMALL | {"nodes": 128})
    with pytest.raises(UnwirableError, match=r"(?s)more than four tiers.*nodes=128"):
        build_template("cluster", SMALL | {"nodes": 300, "tiers": 4})


def test_131072_gpus_in_four_tiers_on_four_sites_fit_in_a_small_file():
    shape = {"nodes": 16_384, "tiers": 4, "pods_per_zone": 4, "buildings": 4, "sites": 4}
    assert len(design_to_text(build_template("cluster", shape)).encode()) < 200_000


@pytest.mark.parametrize(("km", "optics_ns"), [(1.5, 150), (10, 150), (80, 8000)])
def test_two_sites_have_their_taper_and_their_distance(km, optics_ns):
    shape = {"nodes": 64, "sites": 2, "site_oversubscription": 4}
    near, far = (
        designer.solve(build_template("cluster", shape | {"site_distance_km": own}))
        for own in (0.5, km)
    )
    assert far.bisection.GBps == 32 * 400 / 4
    added_ns = (km - 0.5) * 5000 + optics_ns - 150
    assert far.latency.worst_ns - near.latency.worst_ns == pytest.approx(added_ns, abs=150)
    assert not far.findings


def test_buildings_share_the_nodes_and_are_fully_meshed():
    fabric = fabric_of("cluster", nodes=30, buildings=4, sites=2)
    places = Counter(name.partition("/node")[0] for name in fabric.component_ids(fabric.gpus))
    assert sorted(places.values()) == [24] * 2 + [32] * 6
    peers = graph_of(fabric, "scale-out")["site[0]/building[1]/spine[0]"]
    assert {name for name in peers if "spine" in name} == {
        *(f"site[0]/building[{n}]/spine[0]" for n in (0, 2, 3)),
        "site[1]/building[1]/spine[0]",
    }


def test_buildings_that_are_not_yet_built_leave_a_taper_that_is_stated():
    design = build_template("cluster", {"nodes": 64, "build_for": 128, "buildings": 4})
    assert any("only 1 in 3" in assumption.text for assumption in design.assumptions)


@pytest.mark.parametrize(
    "change",
    [
        {"other_nodes": "gb200-nvl72:1,gb300-nvl72:1"},
        {"dual_homed": True},
        {"sites": 2, "buildings": 2},
        {"build_for": 600},
        {"spine_gbps": 800, "radix": 16},
    ],
)
def test_regenerating_there_and_back_gives_the_fresh_designs(change):
    start = build_template("cluster", {"nodes": 12})
    there = regenerate(start, change).design
    assert design_to_text(there) == design_to_text(
        build_template("cluster", {"nodes": 12} | change)
    )
    grown = regenerate(there, {"nodes": 40}).design
    assert design_to_text(grown) == design_to_text(
        build_template("cluster", {"nodes": 40} | change)
    )
    back = regenerate(there, dict.fromkeys(change, "auto")).design
    assert design_to_text(back) == design_to_text(start)


def test_the_nearest_request_changes_only_what_it_must():
    asked = {"node": "gh200-quad", "nodes": 57, "radix": 12, "dual_homed": True, "site_gbps": 200}
    with pytest.raises(UnwirableError) as refusal:
        build_template("cluster", asked | {"buildings": 3, "sites": 2})
    assert refusal.value.nearest == {"radix": 24}


OPTIONS = {
    "build_for": range(1, 90),
    "other_nodes": ["dgx-b300:3", "frontier-node:9,hgx-a100-4:1", "gaudi3:2"],
    "network": ["roce", "infiniband"],
    "nics_per_node": [1, 3, 4, 16],
    "wiring": ["rail-only", "top-of-rack", "multi-plane"],
    "tiers": [1, 2, 3, 4, 4],
    "switch": ["qm9700", "sn5600"],
    "nodes_per_unit": range(1, 12),
    "units_per_pod": [1, 2, 3],
    "pods_per_zone": [1, 2, 3],
    "dual_homed": [True],
    "spare_ports": [1, 2, 5, 70],
    "buildings": [2, 3, 5],
    "sites": [2, 3],
    "building_distance_m": [30, 3000],
    "site_distance_km": [1, 50, 1000],
    "oversubscription": [1.5, 2, 7],
    **{f"{n}_oversubscription": [2, 3] for n in ("core", "supercore", "building", "site")},
    **{f"{n}_gbps": [100, 400, 800] for n in ("spine", "core", "supercore", "building", "site")},
}


def random_request(seed):
    draw = random.Random(seed)
    request = {key: draw.choice(own) for key, own in OPTIONS.items() if draw.random() < 0.2}
    node = draw.choice(["gh200-quad", "hgx-a100-4", "dgx-h100", "gaudi3"])
    return request | {
        "node": node,
        "nodes": draw.randint(2, 60),
        "radix": draw.choice([None, 6, 8, 12, 16, 33]),
    }


@pytest.mark.parametrize("seed", [*range(30), 78])
def test_a_request_passes_with_its_taper_or_has_a_nearest_that_does(seed):
    request = random_request(seed)
    try:
        design = build_template("cluster", request)
    except UnwirableError as error:
        design = build_template("cluster", request | error.nearest)
    fabric, used = expand(design), design.template.parameters
    assert_sound(fabric)
    assert not [f.rule for f in designer.solve(design).findings if f.severity == "error"]
    graph = graph_of(fabric, "scale-out")
    tapers = [used[f"{tier}oversubscription"] for tier in ("", "core_", "supercore_")]
    for name in filter(level_of, graph):
        GBps = GBps_by_direction(graph, name)
        if GBps[1]:
            assert GBps[-1] <= GBps[1] * tapers[level_of(name) - 1] * (1 + 1e-9)
        if GBps[0] and "build_for" not in used:
            places = [place for place in ("building", "site") if used[f"{place}s"] > 1]
            share = sum(1 / used[f"{place}_oversubscription"] for place in places)
            assert GBps[0] >= GBps[-1] * share * (1 - 1e-9)

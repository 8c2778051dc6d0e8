from collections import Counter
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.fabric.hosts import hostnames
from designer.fabric.patterns import wire
from designer.fabric.ports import Ports, lanes_used
from tests.designs import SERVER, cables, data_of, fabric_of, link, pair, servers


def wired(pattern, sources, targets, count=1, groups=1):
    a, b, counts = wire(pattern, np.arange(sources), 100 + np.arange(targets), count, groups)
    return dict(zip(zip(a.tolist(), b.tolist(), strict=True), counts.tolist(), strict=True))


@given(st.integers(1, 7), st.integers(1, 7), st.integers(1, 20))
def test_patterns_match_their_definitions(n, m, count):
    assert wired("each-to-each", n, m, count) == dict.fromkeys(
        product(range(n), range(100, 100 + m)), count
    )
    assert set(wired("mesh", n, 0)) == set(combinations(range(n), 2))
    assert set(map(frozenset, wired("ring", n, 0))) == {
        frozenset(e) for e in nx.cycle_graph(n).edges if e[0] != e[1]
    }
    assert wired("spread", n, m, count) == Counter(
        (k // count, 100 + k % m) for k in range(n * count)
    )
    assert set(wired("grouped", n * m, m)) == {(k, 100 + k // n) for k in range(n * m)}


def test_groups_are_wired_apart():
    assert set(wired("each-to-each", 4, 2, groups=2)) == {(0, 100), (1, 100), (2, 101), (3, 101)}
    assert set(wired("each-to-each", 3, 2, groups=2)) == {(0, 100), (1, 100), (2, 101)}


def racks(**keys):
    rack = {
        "components": [{"id": "node", "block": "server", "count": 2}, {"id": "tor", "part": "leaf"}]
    }
    rack["wiring"] = [
        {"pattern": "grouped", "sources": "node/nic", "targets": "tor", "type": "net"}
    ]
    uses = [{"id": "rack", "block": "rack", "count": 2, "hostnames": "r[1-2]n[01-02]"}]
    return data_of(blocks={"server": SERVER, "rack": rack}, components=uses, **keys)


def test_nested_blocks_are_named_by_path_and_ranked_in_order():
    fabric = fabric_of(racks())
    expected = [f"rack[{r}]/node[{n}]/gpu[{g}]" for r, n, g in product(range(2), repeat=3)]
    assert fabric.component_ids(fabric.gpus) == expected
    tiers = fabric.tiers
    assert (tiers.domains, tiers.islands, tiers.hosts, tiers.groups) == (4, 4, 4, 2)


def test_hosts_keep_their_names_when_one_is_removed():
    fabric = fabric_of(racks(patches=[{"target": "rack[0]/node[1]", "remove": True}]))
    names = {fabric.instance_id(instance): name for instance, name in hostnames(fabric).items()}
    assert names["rack[1]/node[0]"] == "r2n01"
    assert fabric.tiers.hosts == 3


def test_every_id_finds_its_own_row():
    twins = [
        link("leaf[0]", "leaf[1]", "net"),
        link("leaf[1]", "leaf[0]", "net"),
        link("leaf[0]", "leaf[1]", "net", id="x"),
    ]
    patches = [{"target": "node[1]/gpu[0]--node[1]/sw:fast#2", "set": {"lanes": 1}}]
    fabric = fabric_of(servers(nodes=8, links=twins, patches=patches))
    ids = [fabric.link_id(row) for row in range(len(fabric.links.a))]
    assert len(set(ids)) == len(ids)
    assert {"leaf[1]--leaf[0]:net~2", "x", patches[0]["target"]} <= set(ids)
    assert all(row in fabric.find_links(link_id) for row, link_id in enumerate(ids))
    assert all(
        fabric.find_components(fabric.component_id(c)).tolist() == [c] for c in range(fabric.size)
    )


@pytest.mark.parametrize("name", ["</script>", "a--b:c", "=1+1", "node[3]/gpu[0]", "東京 #1"])
def test_an_id_may_be_any_text(name):
    data = pair(
        components=[{"id": name, "part": "chip"}, {"id": "sw", "part": "hub"}],
        links=[link(name, "sw")],
    )
    fabric = fabric_of(data)
    assert fabric.component_id(0) == name
    assert fabric.find_links(fabric.cable_ids(0)[0]).tolist() == [0]


def test_removing_a_part_rewires_nothing():
    whole, patched = (
        fabric_of(servers()),
        fabric_of(servers(patches=[{"target": "node[0]/nic[0]", "remove": True}])),
    )
    assert cables(patched) == {
        key: n for key, n in cables(whole).items() if "node[0]/nic[0]" not in key
    }


def test_patches_change_one_cable_one_part_or_one_instance():
    bundle = "node[1]/gpu[0]--node[1]/sw:fast"
    patches = [
        {"target": f"{bundle}#0", "remove": True},
        {"target": f"{bundle}#1", "fail": True},
        {"target": f"{bundle}#2", "set": {"lanes": 1}},
        {"target": "node[2]/nic[1]", "set": {"role": "storage"}},
        {
            "target": "node[0]",
            "add_components": [{"id": "extra", "part": "chip"}],
            "add_links": [link("extra", "cpu", "bus")],
        },
    ]
    fabric = fabric_of(servers(patches=patches))
    rows = fabric.find_links(bundle)
    assert (fabric.links.count[rows].sum(), fabric.links.capacity_GBps[rows].sum()) == (3, 37.5)
    assert not fabric.links.carries[fabric.find_links("node[2]/nic[1]--leaf[1]:net")].any()
    assert fabric.component_ids(fabric.gpus[1:4]) == [
        "node[0]/gpu[1]",
        "node[0]/extra",
        "node[1]/gpu[0]",
    ]
    assert fabric.tiers.hosts == 3
    assert not fabric.netlist.specs.problems


def ports_at(fabric, name):
    uses = Ports(fabric).of(fabric.find_components(name)[0])
    return {(fabric.link_id(use.link), use.cable): use.port for use in uses}


def test_ports_are_numbered_around_named_ones_and_survive_a_patch():
    links = [link("gpu0", "sw", count=2), link("gpu1", "sw", count=2, ports=[None, ["a", 1]])]
    before = ports_at(fabric_of(pair(links=links)), "sw")
    assert list(before.values()) == [3, 2, "a", 1]
    after = ports_at(
        fabric_of(pair(links=links, patches=[{"target": "gpu0--sw:fast#0", "remove": True}])), "sw"
    )
    assert after.items() < before.items()


@pytest.mark.parametrize(
    ("a", "b", "drawn", "GBps", "lanes"),
    [
        ("a100-pcie", "pex89104", "pcie5-x16", 31.5, 16),
        ("h100-sxm", "pex89104", "pcie4-x16", 31.5, 16),
    ],
)
def test_a_link_runs_at_the_lower_rate(a, b, drawn, GBps, lanes):
    parts = [{"id": "a", "part": a}, {"id": "b", "part": b}]
    links = fabric_of({"components": parts, "links": [link("a", "b", drawn)]}).links
    assert (links.bandwidth_GBps[0], links.lanes[0]) == (GBps, lanes)


def test_a_port_splits_no_narrower_than_its_pool_allows():
    types = {
        "half": {"like": "net", "lanes": 2, "bandwidth_GBps": 5},
        "one": {"like": "net", "lanes": 1, "bandwidth_GBps": 2.5},
    }
    parts = {"split": {"kind": "switch", "ports": {"net": {"lanes": 8, "min_lanes": 2}}}}
    components = [{"id": "a", "part": "split"}, {"id": "b", "part": "leaf"}]
    links = [link("a", "b", "half", count=2), link("a", "b", "one", count=2)]
    fabric = fabric_of(data_of(link_types=types, parts=parts, components=components, links=links))
    assert lanes_used(fabric)[:, 0].tolist() == [8, 6]


def test_a_full_pool_spills_into_a_slower_one():
    types = {"slow": {"like": "fast", "bandwidth_GBps": 10}}
    parts = {"hub": {"kind": "switch", "ports": {"fast": 4, "slow": 4}}}
    assert fabric_of(pair(link_types=types, parts=parts)).links.bandwidth_GBps.tolist() == [25, 10]


def test_a_nic_with_no_host_does_not_join_two_networks():
    parts = {"dual": {"kind": "nic", "ports": {"net": 2}}}
    data = servers(nodes=2, parts=parts, wiring=[])
    data["components"].append({"id": "bridge", "part": "dual"})
    pairs = [
        ("node[0]/nic[0]", "leaf[0]"),
        ("node[1]/nic[0]", "leaf[1]"),
        ("bridge", "leaf[0]"),
        ("bridge", "leaf[1]"),
    ]
    assert fabric_of(data | {"links": [link(a, b, "net") for a, b in pairs]}).tiers.groups == 2

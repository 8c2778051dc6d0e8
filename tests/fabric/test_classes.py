"""Classes, shapes and a repaired expansion, against the same found link by link."""

from dataclasses import asdict

import networkx as nx
import numpy as np
import pytest

import designer
from designer.fabric import expand as expansion
from designer.fabric.expand import expand
from designer.fabric.netlist import FAILED, NONE, REMOVED, WORKING
from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Content, joint_labels
from designer.model.base import TIERS
from designer.model.cache import caching
from designer.model.pools import pools_for, running_as
from designer.model.storage import design_from_data
from designer.session import with_failures
from tests.designs import fabric_of, link, servers
from tests.random_edits import random_walk

DESIGNS = {
    "servers": lambda: design_from_data(servers(5)),
    "cluster": lambda: designer.load("cluster", node="dgx-h100", nodes=3),
}


@pytest.fixture(scope="module", params=[(name, seed) for name in DESIGNS for seed in range(3)])
def walk(request):
    """Designs with their fabrics, each repaired from the one before. None is read until the end."""
    name, seed = request.param
    designs = list(random_walk(DESIGNS[name](), seed, 12))
    with caching({}):
        fabrics = [expand(design) for design in designs]
        assert all(fabric.tiers for fabric in fabrics)
    return fabrics


def plain_links(fabric):
    rows, at_slot, parts = fabric.netlist.links, fabric.component_at_slot, fabric.components
    for row, (state, count) in enumerate(zip(rows.state, rows.count, strict=True)):
        a, b = ends = [at_slot[rows.a[row]], at_slot[rows.b[row]]]
        if state == REMOVED or count == 0 or NONE in ends:
            continue
        spec = fabric.netlist.specs.links[rows.spec[row]]
        drawn, pools = (
            fabric.catalog.link_type(spec.type),
            [fabric.pools[parts.part[n]] for n in ends],
        )
        best = [own[index] for own in pools for index in pools_for(own, drawn)[:1]]
        runs_as, lanes = running_as(drawn, best)
        lanes = min(lanes, spec.lanes or lanes)
        carries = state == WORKING and a != b and parts.carries[a] and parts.carries[b]
        GBps = runs_as.bandwidth_GBps * (lanes / runs_as.lanes) * count * carries
        failed = state == FAILED or parts.failed[a] or parts.failed[b]
        yield row, a, b, count, TIERS.index(drawn.tier), lanes, failed, carries, GBps


def test_columns_spread_from_classes_are_those_of_each_link(walk):
    names = ["row", "a", "b", "count", "tier", "lanes", "failed", "carries", "capacity_GBps"]
    for fabric in walk[::3]:
        found = zip(*(getattr(fabric.links, name) for name in names), strict=True)
        assert list(found) == list(plain_links(fabric))


def test_a_class_has_its_first_row_its_size_and_ends_of_one_class(walk):
    for fabric in walk:
        for table in (fabric.links, fabric.components):
            _, first, sizes = np.unique(table.like, return_index=True, return_counts=True)
            assert (list(table.example), list(table.class_sizes)) == (list(first), list(sizes))
        links, like = fabric.links, fabric.components.like
        for end in (links.a, links.b):
            assert (like[end] == like[end[links.example[links.like]]]).all()
        assert (fabric.graph.is_outer == (links.tier == SCALE_OUT)).all()


def contents(fabric):
    netlist = fabric.netlist
    tables = (netlist.links, netlist.slots, netlist.instances)
    arrays = [*fabric.links.columns, *fabric.components.columns, *asdict(fabric.tiers).values()]
    return Content(*arrays, *(own for table in tables for own in table.columns()), netlist.specs)


def test_a_repaired_expansion_is_a_new_one_and_spoils_none_before_it(walk):
    for fabric in walk:
        assert contents(fabric) == contents(expand(fabric.design))


def test_tiers_found_by_shape_are_connected_components(walk):
    for fabric in walk:
        links, tiers, joined = fabric.graph, fabric.tiers, nx.empty_graph(fabric.size)
        for tier, units in (
            (SCALE_UP, tiers.domain),
            (HOST, tiers.island),
            (SCALE_OUT, tiers.group),
        ):
            hostless = {n for n in np.flatnonzero(fabric.is_kind("nic")) if not joined[n]}
            own = links.carries & (links.tier == tier)
            pairs = zip(links.a[own].tolist(), links.b[own].tolist(), strict=True)
            joined.add_edges_from(p for p in pairs if tier != SCALE_OUT or hostless.isdisjoint(p))
            expected = np.full(fabric.size, NONE)
            for gpu in fabric.gpus.tolist():
                if expected[gpu] == NONE:
                    expected[list(nx.node_connected_component(joined, gpu))] = expected.max() + 1
            assert units.tolist() == expected.tolist()


def test_a_design_without_blocks_has_as_few_shapes():
    blocks = fabric_of(servers(4))
    parts = [{"id": f"c{n}", "part": blocks.component_spec(n).part} for n in range(blocks.size)]
    rows = enumerate(zip(blocks.links.a, blocks.links.b, blocks.links.count.tolist(), strict=True))
    links = [link(f"c{a}", f"c{b}", blocks.link_spec(n).type, count=k) for n, (a, b, k) in rows]
    flat = fabric_of(servers(components=parts, links=links, wiring=[], blocks={}))
    assert flat.pieces.shape.tolist() == blocks.pieces.shape.tolist() == [0, 0, 0, 0, 1, 1]


def test_a_failed_network_cable_leaves_all_else_as_it_was(monkeypatch):
    design = design_from_data(servers(4))
    with caching({}):
        whole = expand(design)
        assert whole.tiers.groups == 1
        monkeypatch.setattr(expansion, "unroll_unpatched", None)
        cut = expand(with_failures(design, "trunk#0"))
        assert cut.links.capacity_GBps.sum() == whole.links.capacity_GBps.sum() - 10
        assert cut.pieces is whole.pieces and cut.tiers.island is whole.tiers.island


def test_joint_labels_number_the_distinct_rows_in_order():
    rng = np.random.default_rng(0)
    for top in (2, 50, 10**6):
        table = rng.integers(top, size=(5, 300))[:, rng.integers(300, size=900)]
        expected = np.unique(table, axis=1, return_inverse=True)[1]
        assert joint_labels(*table).tolist() == expected.ravel().tolist()


def test_content_compares_arrays_by_value():
    values = np.array([1.0, np.nan, 3.0])
    key = Content("a", values)
    assert key == Content("a", values.copy()) and hash(key) == hash(Content("a", values.copy()))
    others = ("b", values), ("a", values[::-1]), ("a", values[:2]), ("a", list(values)), ("a",)
    assert all(key != Content(*other) for other in others)

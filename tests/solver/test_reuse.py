"""A solver that has seen earlier designs answers as a new one does."""

import random

import pytest

from designer.model.edits import Edit, Put, apply_edit
from designer.model.storage import design_from_data
from designer.session import Session
from tests.designs import link, servers

# Each path into the design, with the values that it may be given.
CHANGES = {
    ("links", 0, "length_m"): (1, 2, 2.9),
    ("links", 0, "count"): (1, 2, 3),
    ("links", 0, "medium"): ("wire", "aoc"),
    ("components", 0, "count"): (2, 3, 4),
    ("blocks", "server", "wiring", 0, "count"): (2, 3, 4),
    ("blocks", "server", "price_usd"): (None, 20_000),
    ("parts", "chip", "endpoint_ns"): (100, 250),
    ("parts", "chip", "power_w"): (300, 450),
    ("parts", "chip", "price_usd"): (5000, 7000),
    ("parts", "hub", "latency_ns"): (100, 300),
    ("parts", "leaf", "forwards"): (True, False),
    ("link_types", "net", "bandwidth_GBps"): (10, 20),
    ("link_types", "fast", "pJ_per_bit"): (3, 5),
    ("media", "wire", "ns_per_m"): (4, 5),
    ("media", "wire", "power_w"): (0.1, 2),
    ("site", "inlet_air_c"): (20, 40),
    ("economics", "years"): (3, 5),
    ("traffic", "gpudirect_rdma"): (True, False),
    ("effort", "bisection_steps"): (1, 50),
    ("budgets", "max_power_w"): (None, 100),
    ("name",): ("a", "b"),
    ("patches",): ((), ({"target": "node[0]/nic[1]", "fail": True},)),
}


def start():
    trunk = link("leaf[0]", "leaf[1]", "net", id="trunk", count=2, medium="wire", length_m=1)
    # Each leaf has whole servers, which puts the trunk on the slowest path.
    wiring = [{"pattern": "grouped", "sources": "node[*]/nic", "targets": "leaf", "type": "net"}]
    return design_from_data(servers(4, links=[trunk], wiring=wiring))


def changed(design, path, value):
    return apply_edit(design, Edit("Change", (Put(path, value),)))


@pytest.mark.parametrize("path", CHANGES, ids=str)
def test_each_single_change_is_seen(path):
    warm = Session()
    for value in CHANGES[path]:
        design = changed(start(), path, value)
        assert warm.solve(design).to_dict() == Session().solve(design).to_dict()


@pytest.mark.parametrize("seed", range(4))
def test_a_warm_answer_equals_a_cold_one_after_random_edits(seed):
    rng, warm, design = random.Random(seed), Session(), start()
    for path in rng.choices(list(CHANGES), k=15):
        design = changed(design, path, rng.choice(CHANGES[path]))
        assert warm.solve(design).to_dict() == Session().solve(design).to_dict()

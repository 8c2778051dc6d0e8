"""Cables through patch panels give the answers of the same design wired directly."""

import random

import numpy as np
import pytest

import designer
from designer.fabric.expand import expand
from designer.fabric.symmetry import equivalence_classes
from designer.model.errors import InputError
from designer.model.storage import (
    design_from_data,
    design_from_text,
    design_to_data,
    design_to_text,
)
from designer.session import SolverSession
from designer.solver.bisection import solve_bisection
from designer.solver.collectives import plan_collective
from designer.solver.latency import solve_latency
from designer.solver.workloads.spill import stores_of
from tests.solver.graphs import fat_tree, random_sketch

PANEL = {"kind": "other", "latency_ns": 0, "ports": {}}
GIB = 2**30


def through_panels(design, seed):
    """Send most links through one or two of three panels, each cable on ports of its own."""
    data, rng = design_to_data(design), random.Random(seed)
    circuits, links = {f"panel{n}": [] for n in range(3)}, []
    for link in data["links"]:
        near, port = link["between"][0], None
        for panel in rng.sample(sorted(circuits), rng.choice([0, 1, 1, 2])):
            entry = 2 * len(circuits[panel]) + 1
            circuits[panel].append([entry, entry + 1])
            links.append(link | {"between": [panel, near], "ports": [entry, port]})
            near, port = panel, entry + 1
        links.append(link | {"between": [near, link["between"][1]], "ports": [port, None]})
    data["parts"]["panel"], data["links"] = PANEL, links
    data["components"] += [{"id": n, "part": "panel", "circuits": c} for n, c in circuits.items()]
    return design_from_data(data)


def network_metrics(fabric):
    found = {}
    for tier, cut in solve_bisection(fabric).tiers.items():
        found |= {(tier, "cut"): cut.GBps, (tier, "taper"): cut.oversubscription}
        assert fabric.links.capacity_GBps[cut.cut_links].sum() == pytest.approx(cut.GBps)
    for tier, path in solve_latency(fabric).tiers.items():
        found[tier, "latency"] = path.worst_ns
    for collective in ("all_reduce", "all_to_all", "sendrecv"):
        plan = plan_collective(fabric, collective)
        found[collective, "time"] = plan.time_us(GIB)
        found[collective, "bound"] = plan.bounds_us([GIB])[0]
    return found


@pytest.mark.parametrize("seed", range(16))
def test_panels_change_no_answer(seed):
    design = (random_sketch(seed) if seed else fat_tree(8, 4, 2, rails=2)).design()
    panelled = expand(through_panels(design, seed))
    assert panelled.graph.circuits
    assert network_metrics(panelled) == pytest.approx(network_metrics(expand(design)))


def switched(circuits, patches=()):
    """Three GPUs, each with a bundle of two cables to a circuit switch; those of `c` are slower."""
    wire = {"tier": "scale-up", "family": "wire", "latency_ns": 100}
    return design_from_data(
        {
            "parts": {
                "gpu": {"kind": "gpu", "endpoint_ns": 250, "latency_ns": 1000, "ports": {}},
                "ocs": PANEL | {"latency_ns": 7},
            },
            "link_types": {
                "fast": wire | {"bandwidth_GBps": 50},
                "slow": wire | {"bandwidth_GBps": 20},
            },
            "components": [
                *({"id": name, "part": "gpu"} for name in "abc"),
                {"id": "ocs", "part": "ocs", "circuits": circuits},
            ],
            "links": [
                {"id": "A", "between": ["a", "ocs"], "type": "fast", "count": 2, "length_m": 2},
                {"id": "B", "between": ["ocs", "b"], "type": "fast", "count": 2, "length_m": 4},
                {"id": "C", "between": ["c", "ocs"], "type": "slow", "count": 2, "length_m": 10},
            ],
            "patches": list(patches),
        }
    )


RING = [[2, 3], [4, 5], [6, 1]]


def edges_of(design):
    fabric = expand(design)
    graph = fabric.graph
    return {
        "".join(sorted(fabric.component_ids(np.array([graph.a[edge], graph.b[edge]])))): (
            graph.capacity_GBps[edge],
            fabric.edge_id(edge),
        )
        for edge in np.flatnonzero(graph.carries)
    }


def test_a_circuit_runs_as_its_slowest_cable_and_is_named_by_it():
    assert edges_of(switched(RING)) == {"ab": (50, "A"), "bc": (20, "C"), "ac": (20, "C")}
    fabric = expand(switched(RING))
    cut = solve_bisection(fabric)
    assert (cut.GBps, list(map(fabric.link_id, cut.cut_links))) == (40, ["C"])
    assert plan_collective(fabric, "all_to_all").project(GIB).bottleneck == "C"


def test_cables_side_by_side_make_one_edge_and_the_rest_stay_dark():
    assert edges_of(switched([[1, 3], [2, 4], [5, 9]])) == {"ab": (100, "A")}
    assert edges_of(switched([[1, 2]])) == edges_of(switched([])) == {}


def test_a_path_lists_every_cable_and_pays_for_one_hop():
    path = solve_latency(expand(switched(RING)))
    assert path.worst_ns == 2 * 250 + 100 + 5 * (4 + 10) + 7
    steps = {step.id: step.ns for step in path.steps}
    assert steps == {"b": 250, "B": 20, "ocs": 7, "C": 150, "c": 250}
    assert path.path[1] == "ocs"


def test_loads_fall_on_every_cable_of_a_circuit_in_its_own_direction():
    fabric = expand(switched(RING))
    assert [c.components for c in fabric.graph.circuits.values()] == [
        (0, 3, 2),
        (0, 3, 1),
        (1, 3, 2),
    ]
    sent = np.array([[1.0, 0], [10, 0], [0, 100]])
    assert fabric.graph.bytes_by_link(sent).tolist() == [[11, 0], [110, 0], [100, 1]]
    plan = plan_collective(fabric, "sendrecv", [0, 2])
    assert plan.link_bytes(GIB).tolist() == [[GIB, GIB], [0, 0], [GIB, GIB]]
    load = plan.link_load(GIB)
    assert load / load.max() == pytest.approx([20 / 50, 0, 1])


def test_a_failure_cuts_only_the_circuits_through_it():
    assert edges_of(switched(RING, [{"target": "C#0", "fail": True}])).keys() == {"ab", "ac"}
    assert edges_of(switched(RING, [{"target": "A#0", "remove": True}])).keys() == {"ab", "bc"}
    dead = designer.solve(switched(RING, [{"target": "ocs", "fail": True}]))
    assert (dead.bisection.GBps, dead.largest_group.gpus) == (0, 1)
    left = designer.solve(switched(RING, [{"target": "C", "fail": True}])).largest_group
    assert (left.gpus, left.bisection.GBps) == (2, 50)


def test_a_session_sees_new_circuits():
    session, rewired = SolverSession(), {"target": "ocs", "set": {"circuits": [[1, 3], [4, 5]]}}
    designs = (switched(RING), switched(RING, [rewired]))
    assert [session.solve(design).bisection.GBps for design in designs] == [40, 20]


def test_host_memory_is_reached_through_a_panel():
    sketch = random_sketch(0, gpus=2, others=0)
    sketch.join("g0", sketch.add("cpu", "cpu", memory_GB=512), "host", 64)
    for seed in range(4):
        fabric = expand(through_panels(sketch.design(), seed))
        assert [store.GBps for store in stores_of(fabric, fabric.gpus[:1])] == [64]


def test_a_dark_cable_does_not_stand_for_a_lit_one_among_failures():
    dark, lit = (equivalence_classes(expand(switched(c))).link for c in ([[1, 5]], [[1, 3]]))
    assert dark[0] != dark[1]
    assert lit[0] == lit[1]


def test_circuits_are_saved():
    for circuits in (RING, []):
        assert edges_of(design_from_text(design_to_text(switched(circuits)))) == edges_of(
            switched(circuits)
        )


def test_a_port_in_two_circuits_is_refused():
    with pytest.raises(InputError, match=r"circuits\[1\].*port 3 is joined twice"):
        expand(switched([[1, 3], [3, 5]]))


def test_circuits_on_a_block_are_refused():
    component = {"id": "box", "block": "empty", "circuits": [[1, 2]]}
    with pytest.raises(InputError, match="this is a block"):
        expand(design_from_data({"blocks": {"empty": {}}, "components": [component]}))


def test_without_circuits_nothing_is_copied():
    fabric = expand(designer.load("dgx-h100"))
    assert fabric.graph.capacity_GBps is fabric.links.capacity_GBps
    assert fabric.edge_latency_ns is fabric.link_latency_ns

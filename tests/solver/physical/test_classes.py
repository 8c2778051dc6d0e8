"""What is solved by class, and kept from edit to edit, against every link and box on its own."""

import pickle
import random
from collections import Counter
from math import ceil
from operator import attrgetter

import numpy as np
import pytest
from pytest import approx

import designer
from designer.fabric.expand import expand
from designer.fabric.physical import choosing, laying, samples, ways
from designer.fabric.physical.lengths import routed_m, spans
from designer.fabric.tiers import SCALE_OUT
from designer.metrics.signals import LEAST_MARGIN
from designer.model.cache import caching
from designer.model.results import to_json_data
from designer.session import with_failures
from designer.solver import thermal
from designer.solver.power import links as link_power
from tests.benchmarks.solves import cluster, written_flat
from tests.random_edits import random_walk
from tests.solver.physical.building import changed, custom, physics, placed

COLUMNS = {
    "runs": "medium length_m length_is_default delay_ns modules reach_m margin_dB overfull",
    "fabric": "inner_latency_ns outer_latency_ns floor.rack_kg",
    "power": "component_w component_idle_w component_lane_w component_media_w component_wall_w "
    "component_on_liquid link_lane_w link_media_w box_wall_w",
    "thermal": "component_c component_inlet_c link_module_c link_module_limit_c "
    "warming.worst_inlet_K warming.own_K warming.is_routed",
    "cost": "component_usd link_usd instance_usd",
}
SPECS = [
    ("parts.chip.core_power_w", 410),
    ("parts.chip.size_mm", (40, 90)),
    ("parts.chip.air_resistance_K_per_W", 0.2),
    ("parts.shelf.rack_units", 3),
    ("link_types.my-link.pJ_per_bit", 9),
    ("media.my-cable.power_w", 2),
    ("media.my-cable.max_temperature_c", 60),
    ("blocks.tray.enclosure.coolant_L_per_min", 2),
    ("blocks.frame.enclosure.airflow_cfm", 900),
    ("blocks.frame.price_usd", 90_000),
    ("blocks.card.placement.board_mm.gpu[1]", (20, 300)),
    ("site.rack_pitch_m", 2.5),
    ("economics.prices", {"dac": {"price_usd": 9000}}),
]


def frames():
    """Trays that share their frame's air and supplies, with cards, loops and a box inside."""
    card = {
        "components": [{"id": "gpu", "part": "chip", "count": 2}],
        "links": [{"between": ["gpu[0]", "gpu[1]"], "type": "my-link", "medium": "pcb"}],
        "enclosure": {"kind": "board"},
        "placement": {"board_mm": {"gpu[0]": [50, 60], "gpu[1]": [50, 200]}},
    }
    tray = {
        "components": [
            {"id": "card", "block": "card", "count": 2},
            {"id": "shelf", "part": "shelf"},
            {"id": "drive", "part": "nvme-drive"},
        ],
        "wiring": [wire("mesh", "card[*]/gpu[0]", None, "my-link", "pcb")],
        "enclosure": {"kind": "chassis", "cooling": "liquid", "cages_mm": 0}
        | {"loops": [{"id": "loop", "stages": ["card[0]/gpu[*]", "card[1]/gpu[*]"]}]},
        "placement": {"board_mm": {"card[0]": [0, 0], "card[1]": [150, 250], "drive": [30, 600]}},
    }
    frame = {
        "components": [{"id": "tray", "block": "tray", "count": 3}],
        "wiring": [wire("mesh", "tray[*]/card[0]/gpu[1]", None, "my-link", "my-cable")],
        "enclosure": {"kind": "rack", "airflow_cfm": 300, "supply_efficiency": [0.9, 0.96, 0.92]},
    }
    return custom(
        {"power_w": None, "core_power_w": 250, "liquid_resistance_K_per_W": 0.03},
        parts={"shelf": {"like": "nvme-drive", "rack_units": 1}},
        blocks={"card": card, "tray": tray, "frame": frame},
        components=[
            {"id": "frame", "block": "frame", "count": 3},
            {"id": "leaf", "part": "qm9700", "count": 2},
        ],
        wiring=[wire("each-to-each", "frame[*]/tray[*]/card[1]/gpu[*]", "leaf[*]")],
        economics={},
    )


def wire(pattern, sources, targets, link_type="ib-ndr", medium="auto", **keys):
    ends = {"sources": sources} | ({"targets": targets} if targets else {})
    return {"pattern": pattern, "type": link_type, "medium": medium} | ends | keys


def crowded():
    """Full switches whose links have odd lengths, so that media must give way to share cages."""
    rng, names = random.Random(3), [f"switch[{n}]" for n in range(5)]
    links = [
        {"between": [a, b], "type": "ib-ndr", "medium": "auto", "count": count}
        | {"length_m": rng.choice([2, 4, 30, 80])}
        for n, a in enumerate(names)
        for b in names[:n]
        for count in (7, 8, 1)
    ]
    links[0]["ports"] = [9, 2]
    chips = [{"id": "gpu", "part": "chip", "count": 2}]
    return custom(components=[*chips, {"id": "switch", "part": "qm9700", "count": 5}], links=links)


def panels():
    links = [
        {"between": [a, b], "type": "ib-ndr", "medium": "dr", "length_m": length_m, "ports": ports}
        for n in (0, 1)
        for a, b, length_m, ports in [
            (f"gpu[{n}]", "panel", 5, [1, n + 1]),
            ("panel", "leaf", 10 + 90 * n, [n + 25, n + 1]),
        ]
    ]
    parts = [{"id": "panel", "part": "patch-panel"}, {"id": "leaf", "part": "qm9700"}]
    return custom(components=[{"id": "gpu", "part": "chip", "count": 2}, *parts], links=links)


DESIGNS = {
    "frames": lambda: placed(frames()),
    "placed servers": lambda: placed(cluster(40)),
    "hand-drawn": lambda: written_flat(cluster(16), 0.1),
    "cabled domain": lambda: designer.load("h100-nvl256"),
    "crowded": crowded,
    "panels": panels,
}


def answers(design):
    figures = physics(design)
    results = [figures.power, figures.thermal, figures.cost, LEAST_MARGIN.compute(figures.fabric)]
    figures.power, figures.thermal, figures.cost = pickle.loads(pickle.dumps(results[:3]))
    names = (f"{name}.{key}" for name, keys in COLUMNS.items() for key in keys.split())
    return {name: attrgetter(name)(figures) for name in names}, to_json_data(results)


def one_by_one(design):
    """The answers with nothing remembered, and each link, way and box in a class of its own."""
    with pytest.MonkeyPatch.context() as patch, caching({}):
        patch.setattr(ways, "joint_labels", lambda rows, *_: np.arange(len(rows)))
        patch.setattr(samples, "alike_rows", lambda rows, *_: [np.arange(len(rows))] * 2)
        patch.setattr(laying._Layer, "_by_way", lambda _, links, rows: np.arange(len(links.a)))
        return answers(design)


def assert_close(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if not isinstance(expected, list):
        assert found == approx(expected)
        return
    for pair in zip(found, expected, strict=True):
        assert_close(*pair)


def assert_as_one_by_one(design):
    (columns, totals), (plain_columns, plain_totals) = answers(design), one_by_one(design)
    for name, column in columns.items():
        assert np.allclose(column, plain_columns[name], rtol=1e-12, equal_nan=True), name
    assert_close(totals, plain_totals)


@pytest.mark.parametrize("name", DESIGNS)
def test_classes_give_the_answers_of_single_links_and_boxes_after_each_edit(name):
    with caching({}):
        for design in random_walk(DESIGNS[name](), seed=1, steps=2 if "domain" in name else 6):
            assert_as_one_by_one(design)


def test_nothing_that_is_kept_outlives_a_spec_that_it_rests_on():
    design = DESIGNS["frames"]()
    with caching({}):
        before = answers(design)[1]
        for path, value in SPECS:
            assert_as_one_by_one(design := changed(design, path, value))
    assert answers(design)[1] != before


@pytest.mark.parametrize("name", ["frames", "placed servers", "crowded"])
def test_lengths_twin_cables_modules_and_watts_are_those_of_plain_counting(name):
    design = DESIGNS[name]()
    if design.links:
        design = changed(design, "links.0.ports", None)
    fabric = expand(design)
    figures = physics(with_failures(design, [fabric.cable_ids(len(fabric.links.a) - 2)[0]]))
    fabric, runs, links = figures.fabric, figures.runs, figures.fabric.links
    where = fabric.enclosures, fabric.boards, fabric.floor, design.site
    is_routed = ~runs.length_is_default & ~runs.length_is_typed
    assert runs.length_m[is_routed] == approx(routed_m(links.a, links.b, *where)[is_routed])
    builds, holders = (
        [runs.builds[n] for n in runs.build],
        fabric.sockets.holder[[links.a, links.b]],
    )
    lanes, cables, media_w = Counter(), Counter(), np.zeros(fabric.size)

    def cage(link, end):
        own = builds[link]
        far = (
            own.is_whole and own.links_per_module[1 - end],
            own.joins_two_cages and holders[1 - end, link] + 1,
        )
        return holders[end, link], own.medium_id, own.demand.Gbps, own.demand.ends[end], *far

    for link, count in enumerate(links.count):
        lanes[frozenset(holders[:, link])] += count * links.lanes[link]
        cables.update({cage(link, 0): count, cage(link, 1): count})
    for link, build in enumerate(builds):
        ends, is_network = (
            np.array([[links.a[link]], [links.b[link]]]),
            links.tier[link] == SCALE_OUT,
        )
        assert build.demand.span == spans(*ends, fabric.enclosures, is_network)[0]
        narrowest = min(end.links for end in build.demand.ends) * build.demand.lanes
        between = lanes[frozenset(holders[:, link])] * is_network
        assert build.demand.fills_cages == (between % narrowest == 0)
        for end, per in enumerate(build.links_per_module):
            together = cables[cage(link, end)]
            assert runs.modules[end, link] == approx(
                links.count[link] * ceil(together / per) / together
            )
            media_w[ends[end]] += (
                build.module_w(end) * runs.modules[end, link] * ~links.failed[link]
            )
    assert figures.power.component_media_w == approx(media_w)


def test_an_edit_redoes_only_what_it_changes(monkeypatch):
    design, calls = placed(cluster(64)), Counter()
    stages = [
        (ways, "_sort"),
        (choosing.MediaChooser, "choose"),
        (link_power, "_with_ends"),
        (thermal, "warm"),
    ]
    for owner, name in stages:
        work = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, n=name, f=work: (calls.update([n]), f(*a))[1])

    def redone(edited):
        physics(design)
        calls.clear()
        physics(edited)
        return dict(calls)

    fabric = expand(design)
    failed = with_failures(design, [fabric.cable_ids(len(fabric.links.a) - 1)[0]])
    with caching({}):
        assert redone(changed(design, "economics.prices", {"h100-sxm": {"price_usd": 1}})) == {}
        assert redone(changed(design, "site.inlet_air_c", 30)) == {"warm": 1}
        weaker = {"like": "h100-sxm", "power_w": 500}
        assert redone(changed(design, "parts.h100-sxm", weaker)) == {"warm": 1}
        assert redone(failed) == {"choose": 1, "_with_ends": 1, "warm": 1}


def test_a_solve_spreads_no_column_over_the_rows_and_pickles_small():
    figures = physics(cluster(2048))
    fabric, results = figures.fabric, (figures.power, figures.thermal, figures.cost)
    assert len(fabric.runs.class_sizes) < 100 and len(figures.power.sample.components) < 50
    assert "like" not in vars(fabric.runs.sorting.labels) | vars(figures.power.sample)
    size = len(pickle.dumps(results))
    assert figures.power.component_w.sum() == approx(figures.power.parts_w)
    assert len(pickle.dumps(results)) == size < 30 * len(fabric.links.a)

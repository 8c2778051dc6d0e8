"""Designs and short cuts for the tests of placement, power, heat and cost."""

from types import SimpleNamespace

from hypothesis import strategies as st

import designer
from designer.fabric.expand import expand
from designer.model.edits import Edit, Put, apply_edit
from designer.model.storage import design_from_data
from designer.solver.cost import solve_cost
from designer.solver.placement.racks import place_racks
from designer.solver.power import solve_power
from designer.solver.thermal import solve_thermal

CHIP = {
    "kind": "gpu",
    "ports": {"my-link": 4, "ib-ndr": 4, "pcie5-x16": 1},
    "power_w": 300,
    "price_usd": 5000,
}
LINK = {"tier": "scale-up", "bandwidth_GBps": 25, "lanes": 2, "lane_Gbps": 106.25, "pJ_per_bit": 5}
CABLE = {"ns_per_m": 5, "latency_ns": 0, "reach_m": 3, "power_w": 0.1, "price_usd": 200}


def custom(chip=(), **keys):
    """A design with one kind of chip, link and cable of our own."""
    own = {k: v for k, v in (CHIP | dict(chip)).items() if v is not None}
    return design_from_data(
        keys
        | {
            "parts": {"chip": own} | keys.get("parts", {}),
            "link_types": {"my-link": LINK} | keys.get("link_types", {}),
            "media": {"my-cable": CABLE} | keys.get("media", {}),
        }
    )


def pair(chip=(), link=(), **keys):
    """Two chips with one link between them."""
    return custom(
        chip,
        components=[{"id": "a", "part": "chip"}, {"id": "b", "part": "chip"}],
        links=[{"between": ["a", "b"], "type": "my-link"} | dict(link)],
        **keys,
    )


def physics(design):
    fabric = expand(design)
    power = solve_power(fabric)
    thermal, cost = solve_thermal(fabric, power), solve_cost(fabric, power)
    return SimpleNamespace(fabric=fabric, runs=fabric.runs, power=power, thermal=thermal, cost=cost)


def changed(design, path, value):
    keys = tuple(int(key) if key.isdigit() else key for key in path.split("."))
    return apply_edit(design, Edit("Change", (Put(keys, value),)))


def placed(design):
    return apply_edit(design, place_racks(expand(design)))


def findings(design, rule=None):
    """The findings of one rule, or else all errors."""
    found = designer.solve(design).findings
    return [f for f in found if f.rule == rule or (rule is None and f.fails)]


def media_of(design):
    runs = expand(design).runs
    return [runs.medium_ids[number] for number in runs.medium]


def _some(**choices):
    return st.fixed_dictionaries({}, optional=choices)


def _enclosures(kind):
    return _some(
        cooling=st.sampled_from(["air", "liquid"]),
        airflow_cfm=st.integers(50, 2000),
        coolant_L_per_min=st.integers(1, 100),
        fan_share=st.floats(0, 0.3),
        supply_efficiency=st.sampled_from([0.9, [0.94, 0.96, 0.91]]),
        builder_margin_usd=st.integers(0, 9000),
    ).map(lambda keys: keys | {"kind": kind})


@st.composite
def random_designs(draw):
    """Servers in racks on a few switches, with odd enclosures, media, quotes and failures."""
    media = st.sampled_from([None, "auto", "my-cable", "dac", "aoc", "dr", "cpo"])
    gpus, servers, racks = (draw(st.integers(1, 3)) for _ in range(3))
    quote = _some(price_usd=st.integers(0, 10**6))
    spots = st.tuples(st.integers(0, 400), st.integers(0, 700))
    server = {
        "components": [
            {"id": "gpu", "part": "chip", "count": gpus},
            {"id": "fan", "part": "nvme-drive"},
        ],
        "wiring": [
            {"pattern": "mesh", "sources": "gpu[*]", "type": "my-link", "medium": draw(media)}
            | draw(_some(retimers=st.integers(0, 2)))
        ],
        "placement": {"board_mm": {f"gpu[{n}]": draw(spots) for n in range(gpus)}},
        **draw(_some(enclosure=_enclosures("chassis"), host=st.just(True))),
        **draw(quote),
    }
    rack = {
        "components": [{"id": "server", "block": "server", "count": servers}],
        **draw(_some(enclosure=_enclosures("rack"))),
        **draw(quote),
    }
    targets = st.sampled_from(["rack[0]/server[0]", "rack[0]/server[0]/gpu[0]", "leaf[0]"])
    patches = st.builds(
        lambda t, k: {"target": t, k: True}, targets, st.sampled_from(["fail", "remove"])
    )
    chip = draw(_some(air_resistance_K_per_W=st.just(0.1), liquid_resistance_K_per_W=st.just(0.03)))
    design = custom(
        chip | draw(st.sampled_from([{}, {"power_w": None, "core_power_w": 250}])),
        blocks={"server": server, "rack": rack},
        components=[
            {"id": "rack", "block": "rack", "count": racks},
            {"id": "leaf", "part": "qm9700", "count": draw(st.integers(1, 2))},
        ],
        wiring=[
            {
                "pattern": "each-to-each",
                "sources": "rack[*]/server[*]/gpu[*]",
                "targets": "leaf[*]",
                "type": "ib-ndr",
                "medium": draw(media),
            }
        ],
        patches=draw(st.lists(patches, max_size=1)),
        site=draw(_some(altitude_m=st.integers(0, 3000), coolant=st.just("water"))),
        economics=draw(_some(spares=st.just({"optics": 0.1, "gpu": 0.02}))),
    )
    can_place = (~expand(design).enclosures.is_loose).any()
    return placed(design) if can_place and draw(st.booleans()) else design

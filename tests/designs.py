"""Small designs of our own, with round figures, shared by the tests."""

import copy
import json

from designer.fabric.expand import expand
from designer.model.storage import design_from_data

HARDWARE = {
    "parts": {
        "chip": {
            "kind": "gpu",
            "ports": {"fast": 4, "bus": 1},
            "latency_ns": 1000,
            "endpoint_ns": 250,
            "power_w": 300,
            "price_usd": 5000,
        },
        "hub": {
            "kind": "switch",
            "ports": {"fast": 8},
            "latency_ns": 100,
            "power_w": 50,
            "price_usd": 900,
        },
        "host": {"kind": "cpu", "ports": {"bus": 8}},
        "card": {"kind": "nic", "ports": {"bus": 1, "net": 1}},
        "leaf": {"kind": "switch", "ports": {"net": 16}},
    },
    "link_types": {
        "fast": {
            "tier": "scale-up",
            "bandwidth_GBps": 25,
            "lanes": 2,
            "lane_Gbps": 106.25,
            "latency_ns": 80,
            "pJ_per_bit": 5,
        },
        "bus": {"tier": "host", "bandwidth_GBps": 32, "lanes": 16},
        "net": {"tier": "scale-out", "bandwidth_GBps": 10, "lanes": 4},
    },
    "media": {
        "wire": {"ns_per_m": 5, "latency_ns": 0, "reach_m": 3, "power_w": 0.1, "price_usd": 200}
    },
}

SERVER = {
    "host": True,
    "components": [
        {"id": "gpu", "part": "chip", "count": 2},
        {"id": "sw", "part": "hub"},
        {"id": "cpu", "part": "host"},
        {"id": "nic", "part": "card", "count": 2},
    ],
    "wiring": [
        {"pattern": "each-to-each", "sources": "gpu", "targets": "sw", "type": "fast", "count": 4},
        {"pattern": "each-to-each", "sources": ["gpu", "nic"], "targets": "cpu", "type": "bus"},
    ],
}


def link(a, b, type="fast", **keys):
    return {"between": [a, b], "type": type, **keys}


def data_of(**keys):
    """Design data on the hardware above; `parts`, `link_types` and `media` add to it."""
    tables = {section: entries | keys.pop(section, {}) for section, entries in HARDWARE.items()}
    return copy.deepcopy({"format": 1, **tables, **keys})


def pair(**keys):
    """Two GPUs on one switch, four links each."""
    parts = {"gpu0": "chip", "gpu1": "chip", "sw": "hub"}
    cabling = {"count": 4, "medium": "wire"}
    contents = {
        "components": [{"id": name, "part": part} for name, part in parts.items()],
        "links": [
            link("gpu0", "sw", length_m=1, **cabling),
            link("gpu1", "sw", length_m=2, **cabling),
        ],
    }
    return data_of(**contents | keys)


def servers(nodes=3, **keys):
    """Servers of two GPUs and two NICs, on two rails that one link joins."""
    contents = {
        "blocks": {"server": SERVER},
        "components": [
            {"id": "node", "block": "server", "count": nodes},
            {"id": "leaf", "part": "leaf", "count": 2},
        ],
        "wiring": [
            {"pattern": "spread", "sources": "node[*]/nic", "targets": "leaf", "type": "net"}
        ],
        "links": [link("leaf[0]", "leaf[1]", "net", id="trunk", count=2)],
    }
    return data_of(**contents | keys)


def fabric_of(data):
    return expand(design_from_data(data))


def written(folder, data, name="design.json"):
    path = folder / name
    path.write_text(json.dumps(data, indent=2))
    return path


def cables(fabric):
    """Every bundle as {(end, end, type): count}, whichever way round it is written."""
    found = {}
    for row, (a, b) in enumerate(zip(fabric.links.a, fabric.links.b, strict=True)):
        key = (*sorted(map(fabric.component_id, (a, b))), fabric.link_spec(row).type)
        found[key] = found.get(key, 0) + int(fabric.links.count[row])
    return found

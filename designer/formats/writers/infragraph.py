"""InfraGraph JSON: each kind of host is a device, and so is each kind of part outside the hosts."""

import re
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.ports import check_listable
from designer.formats.writers.exported import Exported
from designer.model.base import KINDS
from designer.model.errors import InputError
from designer.model.naming import free_name
from designer.model.storage import json_text

_CHOICES = {"gpu": "xpu", "other": "custom"}
_LOSSES = (
    "Parallel links are written as one of their summed rate, since InfraGraph merges them.",
    "Failed parts and links, ports, circuits, media, latency, power and prices are left out.",
)

_Json = dict[str, Any]


def write(fabric: Fabric) -> Exported:
    """Write every working part as a component, and every linked pair as an edge."""
    check_listable(fabric, len(fabric.links.a))
    units = _units(fabric)
    if not units:
        raise InputError("the design has no working parts.", "Add some.")
    unit_of = {row: unit for unit, rows in enumerate(units) for row in rows}
    local, contents = _components(fabric, units)
    inner: list[list[tuple[str, str, str]]] = [[] for _ in units]
    outer, rates = [], dict[str, float]()
    link_name = cache(lambda type_id, GBps: _name(f"{type_id}-{8 * GBps:g}G"))
    for (a, b), (type_id, GBps) in _pairs(fabric).items():
        link = link_name(type_id, GBps)
        rates[link] = 8 * GBps
        if unit_of[a] == unit_of[b]:
            inner[unit_of[a]].append((local[a], local[b], link))
        else:
            outer.append((a, b, link))
    devices: dict[tuple[object, ...], _Json] = {}
    instances, counts = [], Counter[str]()
    for rows, content, edges in zip(units, contents, inner, strict=True):
        key = tuple(content.items()), tuple(edges)
        if key not in devices:
            stem = "host" if len(rows) > 1 else fabric.part_ids[fabric.components.part[rows[0]]]
            devices[key] = _device(free_name(_name(stem), counts), content, edges, rates)
        name = devices[key]["name"]
        instances.append(f"{name}[{counts[name]}]")
        counts[name] += 1
    data = {
        "name": _name(fabric.design.name or "design"),
        "devices": list(devices.values()),
        "instances": [{"name": n, "device": n, "count": count} for n, count in counts.items()],
        "links": _links([link for _, _, link in outer], rates),
        "edges": [
            _edge(
                *({"instance": instances[unit_of[r]], "component": local[r]} for r in (a, b)),
                link=link,
            )
            for a, b, link in outer
        ],
    }
    return Exported(json_text(data), _LOSSES)


def _name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)


def _units(fabric: Fabric) -> list[list[int]]:
    units: dict[int, list[int]] = {}
    for row, host in enumerate(fabric.tiers.host_instance.tolist()):
        if not fabric.components.failed[row]:
            units.setdefault(host if host >= 0 else -1 - row, []).append(row)
    return list(units.values())


def _components(
    fabric: Fabric, units: list[list[int]]
) -> tuple[dict[int, str], list[Counter[tuple[str, str]]]]:
    """Return each part's name inside its device, and each device's counts by name and kind."""
    names: list[str] = []
    for part_id in fabric.part_ids:
        names.append(free_name(_name(part_id), names))
    local, contents = {}, []
    for rows in units:
        contents.append(content := Counter[tuple[str, str]]())
        for row in rows:
            key = names[fabric.components.part[row]], KINDS[fabric.components.kind[row]]
            local[row] = f"{key[0]}[{content[key]}]"
            content[key] += 1
    return local, contents


def _pairs(fabric: Fabric) -> dict[tuple[int, int], tuple[str, float]]:
    links, pairs = fabric.links, dict[tuple[int, int], tuple[str, float]]()
    live = links.take(~links.failed & (links.a != links.b))
    ends = zip(*np.sort([live.a, live.b], axis=0).tolist(), strict=True)
    rates = (live.bandwidth_GBps * live.count).tolist()
    for pair, link_type, own in zip(ends, live.type.tolist(), rates, strict=True):
        type_id, GBps = pairs.get(pair, (fabric.link_type_ids[link_type], 0.0))
        pairs[pair] = type_id, GBps + own
    return pairs


def _device(
    name: str,
    content: Counter[tuple[str, str]],
    edges: list[tuple[str, str, str]],
    rates: dict[str, float],
) -> _Json:
    components = [
        {
            "name": own,
            "count": count,
            "choice": choice,
            choice: {"type": kind} if choice == "custom" else {},
        }
        for (own, kind), count in content.items()
        for choice in [_CHOICES.get(kind, kind)]
    ]
    return {
        "name": name,
        "components": components,
        "links": _links([link for _, _, link in edges], rates),
        "edges": [_edge({"component": a}, {"component": b}, link=link) for a, b, link in edges],
    }


def _links(names: list[str], rates: dict[str, float]) -> list[_Json]:
    unit = "gigabits_per_second"
    return [
        {"name": name, "physical": {"bandwidth": {"choice": unit, unit: rates[name]}}}
        for name in dict.fromkeys(names)
    ]


def _edge(*ends: _Json, link: str) -> _Json:
    return {"ep1": ends[0], "ep2": ends[1], "scheme": "one2one", "link": link}

"""Takes failed blocks out of a fabric by setting new circuits, so that no cable is moved."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from designer.editing.components import set_components
from designer.editing.level import EditScope
from designer.editing.patches import with_patches
from designer.fabric.fabric import Fabric
from designer.fabric.ports import Ports
from designer.graph.arrays import Ints
from designer.model.design import Design
from designer.model.edits import apply_edit
from designer.model.wiring import PortName, PortPairs

_Plugs = dict[tuple[int, int, int], PortName]
"""A unit's ports at the switches: by switch, the place of its own part in it, and cable."""


@dataclass(frozen=True)
class Swap:
    """One block instance that leaves the circuits."""

    failed: str
    spare: str | None
    """What takes its place. With none, its neighbours are joined to each other."""

    def __str__(self) -> str:
        return (
            f"put {self.spare} in the place of {self.failed}"
            if self.spare
            else f"bypass {self.failed}"
        )


def swap_failed(fabric: Fabric) -> tuple[Design, list[Swap]]:
    """Return the design with new circuits, and what they swap.

    A unit is a block instance that is cabled to circuit switches. One in which anything has failed
    gives way to a sound spare that is cabled alike, and then stands by itself. With no such spare,
    it is bypassed if none of its GPUs works.
    """
    parts, links = fabric.components, fabric.links
    if not (fabric.passes_through.any() and links.classes.failed.any()):
        return fabric.design, []
    stated = {
        switch: circuits
        for switch in np.flatnonzero(fabric.passes_through).tolist()
        if (circuits := fabric.component_spec(switch).circuits)
    }
    joined = {switch: _peers(circuits) for switch, circuits in stated.items()}
    unit_of = _units(fabric, list(stated))
    plugs = _plugs(fabric, list(stated), unit_of)
    # A failed switch is no fault of the units on it.
    dark = fabric.passes_through & parts.failed
    lost = links.failed & ~dark[links.a] & ~dark[links.b]
    broken = set(unit_of[np.r_[links.a[lost], links.b[lost]]].tolist())
    in_use = {u for u, own in plugs.items() if any(p in joined[s] for (s, *_), p in own.items())}
    working = set(unit_of[fabric.gpus].tolist())
    spares = [unit for unit in plugs if unit not in in_use | broken]
    swaps = []
    for unit in sorted(in_use & broken):
        spare = next((own for own in spares if _are_alike(fabric, plugs, unit, own)), None)
        if spare is not None:
            spares.remove(spare)
            for key, port in plugs[unit].items():
                _move(joined[key[0]], port, plugs[spare][key])
        elif unit in working or not _bypass(joined, plugs[unit]):
            continue
        swaps.append(Swap(fabric.instance_id(unit), fabric.instance_id(spare) if spare else None))
    return _with_circuits(fabric, stated, joined, swaps), swaps


def _peers(circuits: PortPairs) -> dict[PortName, PortName]:
    return {one: other for pair in circuits for one, other in (pair, pair[::-1])}


def _units(fabric: Fabric, switches: list[int]) -> Ints:
    """Return each component's outermost block instance that holds none of the switches."""
    parent = fabric.netlist.instances.parent
    holds = np.zeros(len(parent), bool)
    around = np.r_[0, fabric.components.instance[switches]]
    while len(around):
        holds[around] = True
        around = np.unique(parent[around[around > 0]])
    return fabric.enclosing(~holds & holds[parent])[fabric.components.instance]


def _plugs(fabric: Fabric, switches: list[int], unit_of: Ints) -> dict[int, _Plugs]:
    ports, ends, found = (
        Ports(fabric),
        (fabric.links.b, fabric.links.a),
        defaultdict[int, _Plugs](dict),
    )
    units, first = np.unique(unit_of, return_index=True)
    start = dict(zip(units.tolist(), first.tolist(), strict=True))
    for switch in switches:
        for use in ports.of(switch):
            part = int(ends[use.end][use.link])
            if (unit := int(unit_of[part])) > 0:
                found[unit][switch, part - start[unit], use.cable] = use.port
    return dict(sorted(found.items()))


def _are_alike(fabric: Fabric, plugs: dict[int, _Plugs], unit: int, other: int) -> bool:
    is_same_block = fabric.instance_scope(unit) == fabric.instance_scope(other)
    return is_same_block and plugs[unit].keys() == plugs[other].keys()


def _move(peers: dict[PortName, PortName], old: PortName, new: PortName) -> None:
    if (peer := peers.pop(old, None)) is not None:
        peers[new], peers[peer] = peer, new


def _bypass(joined: dict[int, dict[PortName, PortName]], plugs: _Plugs) -> bool:
    """Join the two neighbours on each switch. Say whether the unit has just two ports on each."""
    by_switch = defaultdict[int, list[PortName]](list)
    for (switch, *_), port in plugs.items():
        by_switch[switch].append(port)
    if any(len(ports) != 2 for ports in by_switch.values()):
        return False
    for switch, ports in by_switch.items():
        peers = joined[switch]
        beside = [peers.pop(port) for port in ports if port in peers]
        outer = [peer for peer in beside if peer not in ports]
        for peer in outer:
            del peers[peer]
        if len(outer) == 2:
            peers.update(_peers(((outer[0], outer[1]),)))
    return True


def _with_circuits(
    fabric: Fabric,
    stated: dict[int, PortPairs],
    joined: dict[int, dict[PortName, PortName]],
    swaps: list[Swap],
) -> Design:
    alike = defaultdict[PortPairs, list[str]](list)
    for switch, peers in joined.items():
        if peers != _peers(stated[switch]):
            kept = [pair for pair in stated[switch] if peers.get(pair[0]) == pair[1]]
            new = peers.keys() - _peers(tuple(kept)).keys()
            order = {port: n for n, port in enumerate(peers)}
            added = [(p, peers[p]) for p in peers if p in new and order[p] < order[peers[p]]]
            alike[*kept, *added].append(fabric.component_id(switch))
    level = EditScope(fabric)
    for circuits, ids in alike.items():
        level = level.after(apply_edit(level.design, set_components(level, ids, circuits=circuits)))
    states = {own.failed: {"spare": True} for own in swaps}
    states |= {own.spare: {"spare": False} for own in swaps if own.spare}
    return with_patches(level.design, None, states)

"""Follows cables through patch panels and circuit switches, from one real end to the other."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from designer.fabric.ports import Ports, PortUse
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools

_CableEnd = tuple[int, int, int]
"""A link, the number of one of its cables, and an end: 0 at `a` and 1 at `b`."""


class Circuit(NamedTuple):
    """Links in a row, joined by components that only pass the signal through."""

    links: tuple[int, ...]
    components: tuple[int, ...]
    """From end to end: one more than the links."""


def trace_circuits(fabric: FabricTables, passes_through: Bools) -> Counter[Circuit]:
    """Return each whole circuit, with the number of cables that take it side by side.

    A cable that ends at a port which is joined to no other cable is part of none.
    Cost: Python runs once for each cable at a pass-through component.
    """
    onward, ends = _join_ports(fabric, passes_through), (fabric.links.a, fabric.links.b)
    found: Counter[Circuit] = Counter()
    for first in sorted(onward):
        link, cable, end = first
        start = int(ends[1 - end][link])
        if passes_through[start]:
            continue
        links, components = [link], [start, int(ends[end][link])]
        while (link, cable, end) in onward:
            link, cable, entry = onward[link, cable, end]
            end = 1 - entry
            links.append(link)
            components.append(int(ends[end][link]))
        # Each circuit is walked from both of its ends, and counted from the earlier.
        if not passes_through[components[-1]] and first[:2] < (link, cable):
            found[Circuit(tuple(links), tuple(components))] += 1
    return found


def _join_ports(fabric: FabricTables, passes_through: Bools) -> dict[_CableEnd, _CableEnd]:
    """Return the cable end that each one is joined to. Ports are numbered within each family."""
    ports, onward = Ports(fabric), {}
    for component in np.flatnonzero(passes_through).tolist():
        plugged: dict[str, dict[str, PortUse]] = {}
        for use in ports.of(component):
            plugged.setdefault(use.family, {})[str(use.port)] = use
        for circuit in fabric.component_spec(component).circuits or ():
            for at_port in plugged.values():
                uses = [at_port[port] for port in map(str, circuit) if port in at_port]
                if len(uses) == 2:
                    one, other = ((use.link, use.cable, use.end) for use in uses)
                    onward[one], onward[other] = other, one
    return onward

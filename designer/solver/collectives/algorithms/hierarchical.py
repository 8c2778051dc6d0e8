"""Hierarchical all-reduce: reduce in each node, then in each building, then between buildings.

Each level leaves a rank with a smaller slice, so a building sends one reduced copy to the others.
The gathers retrace those steps.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from designer.graph.arrays import Floats, Ints, numbered_by_first, place_among_like
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.algorithms import ring
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.kinds import bus_factor
from designer.solver.collectives.long_links import MIN_LONG_NS, sites_of

# Links with these delays join buildings and, from 12 km of fibre, sites.
_LONG_LINKS_NS = (MIN_LONG_NS, 60_000)

Edges = tuple[Ints, Ints, Floats]


def _levels(comm: Communicator) -> list[Ints]:
    """Number each node's building, then its site, then its group. Levels that add nothing go."""
    fabric, placement = comm.fabric, comm.placement
    levels = [placement.group]
    for long_ns in reversed(_LONG_LINKS_NS):
        if long_ns <= comm.context.longest_ns:
            gpus = placement.islands.layout.last_gpu[placement.island]
            place = sites_of(fabric, gpus, long_ns, any_tier=True)
            units = numbered_by_first(placement.group * fabric.size + place)
            if levels[0].max() < units.max() < len(units) - 1:
                levels.insert(0, units)
    return levels


class _Members:
    """The members of some units, each unit's in their own order."""

    def __init__(self, unit: Ints) -> None:
        self.counts, self.place = np.bincount(unit), place_among_like(unit)
        self._order = np.argsort(unit, kind="stable")
        self._starts = np.cumsum(self.counts) - self.counts

    def at(self, unit: Ints, place: Ints) -> Ints:
        """Return the member at a place of each unit, counted round."""
        members: Ints = self._order[self._starts[unit] + place % self.counts[unit]]
        return members


def _ring_edges(unit: Ints) -> Edges:
    nodes = _Members(unit)
    sources = np.flatnonzero(nodes.counts[unit] > 1)
    volumes = bus_factor("all_reduce", nodes.counts[unit].astype(float))
    return sources, nodes.at(unit, nodes.place + 1)[sources], volumes[sources]


def _exchange_edges(unit: Ints, parent: Ints) -> Iterator[Edges]:
    """Each node sends a part of its slice to its like in every sister unit, and gets it back."""
    parent_of_unit = np.zeros(unit.max() + 1, np.int64)
    parent_of_unit[unit] = parent
    nodes, units = _Members(unit), _Members(parent_of_unit)
    sisters = units.counts[parent]
    volumes = 1 / (nodes.counts[unit] * sisters)
    for shift in range(1, int(sisters.max())):
        other = units.at(parent, units.place[unit] + shift)
        like = nodes.at(other, nodes.place * nodes.counts[other] // nodes.counts[unit])
        sources = np.flatnonzero(sisters > shift)
        yield sources, like[sources], volumes[sources]
        yield like[sources], sources, volumes[sources]


def _schedule(comm: Communicator) -> Schedule:
    levels = comm.once(_levels)
    outer = comm.send_between_nodes(*_ring_edges(levels[0]))
    for unit, parent in pairwise(levels):
        edges = map(np.concatenate, zip(*_exchange_edges(unit, parent), strict=True))
        far = comm.send_between_nodes(*edges)
        outer = outer.with_long_haul(far) if outer and far else outer or far
    in_node = bus_factor("all_reduce", comm.placement.local_sizes.astype(float))
    in_building = int(np.bincount(levels[0]).max())
    return Schedule(
        inner=comm.send_to_next_gpu(in_node, "loop"),
        outer=outer,
        inner_steps=2 * (comm.local_size - 1),
        network_steps=2 * (in_building - 1) + 2 * (len(levels) - 1),
        crossings=2,
        sent=bus_factor("all_reduce", float(comm.ranks)),
        message=1 / (in_building * comm.local_size),
        protocols=comm.protocols,
        factors=ring.ring_factors,
    )


HIERARCHICAL = Algorithm(
    name="hierarchical",
    collectives=("all_reduce",),
    schedule=_schedule,
    unsupported_reason=lambda comm: "the ranks are in one node" if comm.nodes == 1 else None,
    is_default=lambda comm: comm.nodes > 1 and len(comm.once(_levels)) > 1,
    order=11,
)

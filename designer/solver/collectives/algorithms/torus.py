"""Dimension by dimension: data goes both ways along every line of one axis, then of the next.

Slices start on different axes, so all links are busy at once, as with rings. But a pass takes only
as many steps as the network's diameter: half of each axis, added up. A breadth-first schedule does
the same on a twisted, damaged or irregular direct network (arXiv 2202.03356), so the diameter is
all that is looked for.
"""

import numpy as np

from designer.fabric.tiers import SCALE_UP
from designer.graph.matrices import capacity_matrix
from designer.graph.sparse import dijkstra
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.algorithms import ring
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.kinds import GATHERS, bus_factor
from designer.solver.collectives.local_groups import LocalGroup

# On boards of up to this many GPUs, nccl-tests is known to run rings instead.
_MAX_RING_GPUS = 8
_MAX_SEARCHED_GPUS, _SWEEPS = 256, 4


def _diameter(local: LocalGroup) -> float:
    """Return the most hops between two members over their own links; inf if some have no path.

    Method: a search from every member. Among many, a few searches, each from the member that the
    last found farthest; that is exact on tori and grids, and otherwise may fall short.
    """
    interior = local.interior
    place = np.full(len(interior.kind), -1)
    place[local.members] = np.arange(local.size)
    a, b = place[interior.a], place[interior.b]
    own = (a >= 0) & (b >= 0) & (interior.tier == SCALE_UP)
    if own.sum() < local.size - 1:
        return np.inf
    graph = capacity_matrix(local.size, a[own], b[own], np.ones(own.sum()))
    if local.size <= _MAX_SEARCHED_GPUS:
        return float(dijkstra(graph, unweighted=True).max())
    hops = np.zeros(1)
    for _ in range(_SWEEPS):
        hops = dijkstra(graph, indices=int(hops.argmax()), unweighted=True)
    return float(hops.max())


def _steps(comm: Communicator) -> float:
    return max(map(_diameter, comm.local_groups))


def _unsupported_reason(comm: Communicator) -> str | None:
    is_direct = 0 < comm.once(_steps) < np.inf
    return None if is_direct else "the GPUs of a node are not all joined by links between them"


def _schedule(comm: Communicator) -> Schedule:
    """Several such networks are joined by a ring, in which each GPU handles its own slice."""
    smallest = comm.placement.local_sizes.min() / comm.group_sizes
    return Schedule(
        inner=comm.send_to_next_gpu(comm.passes * (1 - 1 / comm.group_sizes), "loop"),
        outer=comm.send_to_next_node(comm.passes * (1 - smallest)),
        inner_steps=comm.passes * comm.once(_steps),
        network_steps=comm.passes * (comm.nodes - 1),
        crossings=comm.passes,
        sent=bus_factor(comm.collective, float(comm.ranks)),
        message=1 / comm.ranks,
        protocols=comm.protocols,
        factors=ring.ring_factors,
    )


TORUS = Algorithm(
    name="torus",
    collectives=("all_reduce", *GATHERS),
    schedule=_schedule,
    unsupported_reason=_unsupported_reason,
    is_default=lambda comm: comm.local_size > _MAX_RING_GPUS,
    title="by dimension",
    aliases=("dimensions", "dimension_by_dimension"),
    order=12,
)

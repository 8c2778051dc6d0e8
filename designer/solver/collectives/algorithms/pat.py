"""Parallel aggregated trees: binomial trees, in which the nearest ranks exchange the most data."""

import math

import numpy as np

from designer.model.tuning import SHARE, Constant, Constants
from designer.solver.collectives import flows
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.kinds import GATHERS
from designer.solver.collectives.nccl_model import NcclCost, NcclModel
from designer.solver.collectives.timing import Factors, Terms

# The first two rounds carry a half and a quarter of the size; this stands for a typical one.
_TYPICAL_MESSAGE = 0.25


def _unsupported_reason(comm: Communicator) -> str | None:
    return None if comm.local_size == 1 else "it needs one rank in each node"


def _schedule(comm: Communicator) -> Schedule:
    rounds = math.ceil(math.log2(comm.nodes))
    edges = []
    for distance in (2**power for power in range(rounds)):
        sources, targets = flows.ring_edges(comm.placement, distance)
        peers = comm.placement.peers[sources]
        edges.append((sources, targets, (peers - 1 + distance) // (2 * distance) / peers))
    return Schedule(
        inner=comm.send_to_next_gpu(comm.whole, "ring"),
        outer=comm.send_between_nodes(*map(np.concatenate, zip(*edges, strict=True))),
        network_steps=rounds,
        message=_TYPICAL_MESSAGE,
        inner_peers=comm.ranks - 1,
        factors=_factors,
    )


def _factors(terms: Terms, c: Constants) -> Factors:
    return Factors(network_efficiency=c["pat_efficiency"])


def _nccl_cost(m: NcclModel) -> list[NcclCost]:
    return [(8 + 4 * m.levels + 2.8 * m.ranks, 0.75 * m.rate / m.bus_factor)]


PAT = Algorithm(
    name="pat",
    collectives=GATHERS,
    schedule=_schedule,
    unsupported_reason=_unsupported_reason,
    constants={
        "pat_efficiency": Constant(0.75, "Its rate over a ring's, as NCCL has it.", SHARE, spread=0)
    },
    title="PAT",
    nccl_cost=_nccl_cost,
    is_calibrated=True,
    order=5,
)

"""SHARP: a chain in each node, and the network's switches reduce between nodes."""

import numpy as np

from designer.model.tuning import SHARE, Constant, Constants
from designer.solver.collectives import flows
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.kinds import GATHERS
from designer.solver.collectives.nccl_model import NcclCost, NcclModel
from designer.solver.collectives.timing import Factors, Terms


def why_network_cannot_reduce(comm: Communicator) -> str | None:
    fabric, switches = comm.fabric, comm.network.switches
    parts = np.unique(fabric.components.part[switches[fabric.is_kind("switch")[switches]]])
    reduces = len(parts) > 0 and all(fabric.parts[part].reduces for part in parts)
    return None if reduces else "the network's switches do not reduce"


def route_network_reduction(comm: Communicator) -> flows.Flows | None:
    """One copy goes up from each node and each switch, as much as a ring of them sends."""
    return comm.send_to_next_node(comm.whole)


def _unsupported_reason(comm: Communicator) -> str | None:
    return "the ranks are in one node" if comm.nodes == 1 else why_network_cannot_reduce(comm)


def _schedule(comm: Communicator) -> Schedule:
    return Schedule(
        inner=comm.send_to_next_gpu(comm.whole, "chain" if comm.passes == 2 else "ring"),
        outer=comm.once(route_network_reduction),
        inner_steps=comm.passes * (comm.local_size - 1),
        network_steps=2,
        sent=comm.passes,
        factors=_factors,
    )


def _factors(terms: Terms, c: Constants) -> Factors:
    return Factors(inner_efficiency=c["sharp_efficiency"])


def _nccl_cost(m: NcclModel) -> list[NcclCost]:
    return [(2 * (m.local_size - 1) * 2.8 + 30, min(m.inner / 2, m.outer))]


SHARP = Algorithm(
    name="sharp",
    collectives=("all_reduce", *GATHERS),
    schedule=_schedule,
    unsupported_reason=_unsupported_reason,
    is_default=lambda comm: comm.fabric.design.traffic.sharp,
    constants={
        "sharp_efficiency": Constant(0.85, "Its rate in a node over a ring's.", SHARE, spread=0.2)
    },
    title="SHARP",
    # As NCCL_ALGO has it.
    aliases=("collnet", "collnetchain", "collnetdirect"),
    nccl_cost=_nccl_cost,
    is_calibrated=True,
    order=4,
)

"""Tree: a chain in each node, and two binary trees of nodes that carry half of the data each."""

import math
from typing import NamedTuple

import numpy as np

from designer.model.tuning import SHARE, Constant, Constants
from designer.solver.collectives import flows
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.algorithms.ring import end_steps_loss
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.nccl_model import TREE_US, NcclCost, NcclModel
from designer.solver.collectives.timing import Factors, Terms

# NCCL's share of a tree's rate, in tenths, by protocol, for 64 B, 128 B, ... 256 MiB.
_NCCL_TENTHS = (
    (10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10),
    (10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10),
    (9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9),
)

# NCCL splits channels that are quicker than this, if it has few.
_CHANNEL_GBps, _MOST_SPLIT_CHANNELS = 25, 8


class DoubleTree(NamedTuple):
    """The part of a tree algorithm that is between nodes."""

    outer: flows.Flows | None
    reserved: flows.Flows | None
    steps: float
    crossings: int
    max_sent: float
    """By one node."""


def route_double_tree(comm: Communicator) -> DoubleTree:
    placement, reserved = comm.placement, None
    sources, targets = flows.tree_edges(placement)
    sent = np.bincount(sources, minlength=len(placement.group)) / 2
    if len(comm.local_groups) > 1:
        # NCCL runs every node at the weakest one's rate, wherever in the tree that one is. So a
        # node at a root, if none like it is in the middle, is charged as if it were there.
        like = placement.pooled_rails.like
        spare = np.maximum.reduceat(sent, placement.first_node)[placement.group] - sent
        unlike = np.flatnonzero(np.bincount(like, spare == 0)[like] == 0)
        reserved = comm.send_between_nodes(unlike, unlike, spare[unlike])
    return DoubleTree(
        outer=comm.send_between_nodes(sources, targets, np.full(len(sources), 0.5)),
        reserved=reserved,
        steps=2 * math.log2(comm.nodes),
        # Among like links the steps' mean delay is enough, but it hides one long link.
        crossings=2 if comm.nodes > 1 and len(comm.context.long_links.rows) else 1,
        max_sent=float(sent.max()),
    )


def _count_channels(comm: Communicator) -> float:
    """Return the fewest of any node: one for each port with a GPU, or more for a few quick ones."""
    counts = []
    for nics in comm.placement.pooled_rails.assignments:
        if nics is not None:
            by_rate = nics.interior.graph.port_capacity_GBps[nics.ports].sum() / _CHANNEL_GBps
            with_gpu = min(len(nics.ports), len(nics.members))
            counts.append(max(with_gpu, min(by_rate, _MOST_SPLIT_CHANNELS)))
    return float(min(counts, default=np.inf))


def _schedule(comm: Communicator) -> Schedule:
    trees, channels = comm.once(route_double_tree), _count_channels(comm)
    return Schedule(
        inner=comm.send_to_next_gpu(comm.whole, "chain"),
        outer=trees.outer,
        reserved=trees.reserved,
        inner_steps=2 * (comm.local_size - 1),
        network_steps=trees.steps,
        crossings=trees.crossings,
        sent=2,
        network_sent=trees.max_sent / channels,
        channels=channels,
        protocols=comm.protocols,
        factors=_factors,
    )


def _factors(terms: Terms, c: Constants) -> Factors:
    # Between two nodes it is a plain exchange; beyond, a node waits for both of its children.
    branched = np.where(terms.nodes > 2, c["tree_network_efficiency"], 1)
    return Factors(
        network_efficiency=branched,
        inner_efficiency=c["tree_efficiency"],
        # Within one PCIe server, the chain runs over the host links.
        host_efficiency=np.where(terms.network_steps == 0, c["tree_efficiency"], branched),
        kernel_loss=end_steps_loss(terms, c),
        kernel_ns_per_byte=np.maximum(
            terms.network_sent / c["tree_GBps"], 1 / (terms.channels * c["tree_channel_GBps"])
        ),
        ramp_us=c["ramp_us"] * c["tree_ramp_factor"],
    )


def _nccl_cost(m: NcclModel) -> list[NcclCost]:
    base, inner, outer = TREE_US
    latency = base + 2 * ((m.local_size - 1) * inner + m.levels * outer)
    width = min(m.inner, 2 * m.outer) if m.nodes <= 2 else m.rate
    simple = min(0.92 * width, m.channels * m.caps.tree[m.span])
    ll128 = simple * (7 / 9 if m.nodes == 1 else 15 / 16)
    ll128 = min(ll128, m.channels * m.caps.tree_ll128[m.span])
    rates = min(simple / 3.8, m.ll), ll128, simple
    column = np.log2(np.maximum(m.sizes_bytes, 64)).astype(int) - 6
    tenths = [np.array([*row, 10])[np.minimum(column, len(row))] for row in _NCCL_TENTHS]
    return [(latency[p], rates[p] * tenths[p] / 20) for p in range(3)]


TREE = Algorithm(
    name="tree",
    collectives=("all_reduce",),
    schedule=_schedule,
    constants={
        "tree_efficiency": Constant(0.75, "Its rate in a node over a ring's.", SHARE, spread=0.2),
        "tree_network_efficiency": Constant(
            0.92,
            "The share of the network's rate that it gets beyond two nodes.",
            SHARE,
            spread=0.1,
        ),
        "tree_ramp_factor": Constant(2, "A tree's ramp over a ring's.", spread=1),
    },
    nccl_cost=_nccl_cost,
    is_calibrated=True,
    order=1,
)

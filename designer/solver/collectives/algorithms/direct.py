"""Direct: each rank sends straight to the rank that needs the data."""

import math

import numpy as np

from designer.model.tuning import SHARE, Constant, Constants
from designer.solver.collectives import flows
from designer.solver.collectives.algorithm import Algorithm, Schedule
from designer.solver.collectives.algorithms import ring
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.kinds import GATHERS, PROTOCOLS, SENDS, bus_factor
from designer.solver.collectives.nccl_model import RING_US, NcclCost, NcclModel
from designer.solver.collectives.timing import Factors, Terms

# NCCL's channels for sends across a network: the most to one peer, and the most of a node.
_REMOTE_CHANNELS, _NODE_CHANNELS = 4, 16
_PEERS_A_CHANNEL = 8
# Within a node: those that the ranks share out at first, and what each takes before more start.
_LOCAL_CHANNELS, _MIN_LOCAL_CHANNELS = 32, 2
_FULL_CHANNEL_BYTES = 16 * 2**20
# As on an H100. A channel of a quicker GPU is taken to be as much quicker.
_CHANNELS_THAT_FILL_A_GPU = 24
_SEND_PROTOCOLS = ("ll", "simple")


def _unsupported_reason(comm: Communicator) -> str | None:
    if comm.collective in SENDS:
        return None
    if comm.nodes > 1:
        return "the ranks are in several nodes"
    is_mesh = all(local.is_full_mesh for local in comm.local_groups)
    return None if is_mesh else "the GPUs are not a full mesh"


def _is_default(comm: Communicator) -> bool:
    tunings = comm.context.gpu_tunings.values()
    return comm.collective in SENDS or all(tuning.direct_schedules for tuning in tunings)


def _schedule(comm: Communicator) -> Schedule:
    if comm.collective in SENDS:
        return _all_to_all(comm) if comm.collective == "all_to_all" else _sendrecv(comm)
    return Schedule(
        inner=comm.send_within_nodes(comm.passes / comm.placement.local_sizes),
        inner_steps=comm.passes,
        sent=bus_factor(comm.collective, float(comm.ranks)),
        inner_peers=comm.ranks - 1,
        protocols=PROTOCOLS,
    )


def _all_to_all(comm: Communicator) -> Schedule:
    inner_peers, remote_peers = comm.peers
    return Schedule(
        inner=comm.send_within_nodes(1 / comm.group_sizes),
        outer=_on_send_channels(comm, comm.send_to_remote_ranks(), usual=1),
        inner_steps=int(comm.local_size > 1),
        network_steps=int(remote_peers > 0),
        sent=1 - 1 / comm.ranks,
        message=1 / comm.ranks,
        inner_peers=inner_peers,
        remote_peers=remote_peers,
        channels=_channels_to_remote_peer(comm),
        protocols=_SEND_PROTOCOLS,
        factors=_send_factors,
    )


def _sendrecv(comm: Communicator) -> Schedule:
    placement, groups, gpus = comm.placement, comm.groups, comm.fabric.gpus
    crosses = placement.nodes_of_group > 1
    inner_targets = np.where(crosses, comm.senders, groups.ranks[groups.next])
    moves = groups.ranks != inner_targets
    outer = None
    if len(first := placement.first_node[crosses]):
        rails = placement.own_rails
        outer = flows.between_nodes(placement, rails, first, first + 1, np.ones(len(first)))
    # A send that a host relays crosses the network once more, besides its inner step.
    is_remote = outer is not None or comm.inner_step_shares[1] > 0
    local_channels = max(_MIN_LOCAL_CHANNELS, _LOCAL_CHANNELS >> (comm.ranks - 1).bit_length())
    return Schedule(
        inner=flows.pairs_inside(
            placement.islands, gpus[groups.ranks[moves]], gpus[inner_targets[moves]]
        ),
        outer=_on_send_channels(comm, outer, usual=2),
        inner_steps=int(moves.any()),
        network_steps=int(is_remote),
        inner_peers=int(not is_remote),
        remote_peers=int(is_remote),
        channels=_channels_to_remote_peer(comm) if is_remote else local_channels,
        protocols=_SEND_PROTOCOLS,
        factors=_send_factors if is_remote else _local_send_factors,
    )


def _on_send_channels(
    comm: Communicator, routed: flows.Flows | None, usual: int
) -> flows.Flows | None:
    channels = comm.fabric.design.traffic.send_channels
    return routed.on_channels(channels / usual) if routed and channels else routed


def _channels_to_remote_peer(comm: Communicator) -> int:
    """NCCL halves a peer's channels until all the peers fit on the node's in one round."""
    if stated := comm.fabric.design.traffic.send_channels:
        return stated
    of_node = min(_NODE_CHANNELS, _REMOTE_CHANNELS * int(comm.own_nodes.sizes.max()))
    fitting = max(1, of_node // math.ceil(comm.ranks / _PEERS_A_CHANNEL))
    return min(_REMOTE_CHANNELS, 1 << (fitting.bit_length() - 1))


def _send_factors(terms: Terms, c: Constants) -> Factors:
    connection_ns = np.where(terms.remote_peers > 0, terms.message / c["connection_GBps"], 0)
    # A channel keeps a share of a faster port.
    connection_ns = np.minimum(connection_ns, 1000 * terms.network_us / c["connection_least_share"])
    share = 1 / (1 + c["many_peers_loss"] * np.log2(np.maximum(terms.remote_peers, 1)))
    return Factors(
        host_efficiency=share,
        network_efficiency=share,
        setup_us=terms.by_protocol(ll=0, ll128=0, simple=c["send_setup_us"]),
        # The part of an all-to-all that a GPU keeps is copied by the same kernel.
        kernel_loss=c["own_copy_loss"] * (1 - terms.sent) ** 2,
        kernel_ns_per_byte=connection_ns * (2 / terms.channels) ** c["channel_scaling"],
        ll_GBps=c["ll_GBps"] * c["send_ll_share"],
        ramp_us=c["ramp_us"] * c["send_ramp_factor"],
        fill_us=c["send_fill_us"],
        overlap=c["overlap"],
    )


def _local_send_factors(terms: Terms, c: Constants) -> Factors:
    """A send within a node starts on few channels, and gets more only when those are full."""
    channel_ns = np.minimum(
        1 / c["local_channel_GBps"], 1000 * terms.scale_up_us * _CHANNELS_THAT_FILL_A_GPU
    )
    return _send_factors(terms, c) | Factors(
        kernel_ns_per_byte=channel_ns / terms.channels,
        kernel_most_bytes=_FULL_CHANNEL_BYTES * terms.channels,
    )


def _nccl_cost(m: NcclModel) -> list[NcclCost]:
    if m.collective not in SENDS:
        return ring.nccl_cost(m)
    rounds = math.ceil((m.ranks - 1) / 8) if m.collective == "all_to_all" else 1
    base, inner, outer = RING_US[:, 2]
    return [(base + rounds * (outer if m.nodes > 1 else inner), m.rate / m.bus_factor)]


DIRECT = Algorithm(
    name="direct",
    collectives=("all_reduce", *GATHERS, *SENDS),
    schedule=_schedule,
    unsupported_reason=_unsupported_reason,
    is_default=_is_default,
    constants={
        "send_setup_us": Constant(2, "The handshake before a send with Simple.", spread=1),
        "send_ramp_factor": Constant(1, "A send's ramp over a ring's.", spread=1),
        "send_fill_us": Constant(3, "To fill a send's pipeline across the network.", spread=1.2),
        "send_ll_share": Constant(0.2, "The share of ll_GBps that a send gets.", SHARE, spread=1),
        "connection_GBps": Constant(30, "The most that two channels carry to a peer.", spread=0.2),
        "channel_scaling": Constant(
            0.8, "That grows as channels to this power.", SHARE, spread=0.2
        ),
        "many_peers_loss": Constant(0.01, "The loss for each doubling of remote peers.", spread=1),
        "local_channel_GBps": Constant(20, "What a channel sends within a node.", spread=0.2),
        "connection_least_share": Constant(
            0.4, "The share of a faster port that two channels get anyway.", SHARE, spread=0
        ),
    },
    nccl_cost=_nccl_cost,
    is_calibrated=True,
    order=6,
)

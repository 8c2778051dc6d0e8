"""The time formulas: a schedule's terms and the constants give a curve of time against size.

Everything is elementwise, so one plan and a whole calibration use the same code. Time rises with
size because every term does, and stays above the lower bound because no efficiency exceeds 1.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from designer.fabric.arrays import Floats
from designer.solver.collectives.kinds import ALGORITHMS, PROTOCOLS

Constants = Mapping[str, float | Floats]
_Cases = dict[str, Any]

# LL spends half of its bytes on flags, and LL128 8 of every 128.
_PAYLOAD = np.array([0.5, 120 / 128, 1.0])
_USUAL_TEAM = 8
_USUAL_GBPS, _BUSY_GBPS = 450, 300
# NCCL gives a remote peer two channels, and one once there are more ranks than this.
_MAX_RANKS_WITH_TWO_CHANNELS = 64
_US_PER_BYTE_AT_1_GBPS = 1e-3


class Terms(NamedTuple):
    """What the graph says about each way to run a collective: one entry for each way."""

    algorithm: Floats
    """Index of ALGORITHMS."""
    protocol: Floats
    is_send: Floats
    is_chain: Floats
    scale_up_us: Floats
    """For each byte, on the tier's busiest link at its nominal rate."""
    host_us: Floats
    """Likewise, but at its usable rate, which no fit changes."""
    network_us: Floats
    inner_steps: Floats
    off_scale_up: Floats
    network_steps: Floats
    older_host: Floats
    wire_us: Floats
    """The drawn delay of all the steps."""
    local_size: Floats
    ranks: Floats
    sent: Floats
    message: Floats
    tree_sent: Floats
    inner_peers: Floats
    remote_peers: Floats


class TimeCurve(NamedTuple):
    """The parts of the time that do not depend on size, and the slopes of those that do."""

    fixed_us: Floats
    steps_us: Floats
    widening_us: Floats
    """Added as the size grows past one channel's worth, and more channels start."""
    widening_per_byte: Floats
    long_steps_us: Floats
    """Added as messages across the network grow too long to send eagerly."""
    long_per_byte: Floats
    inner_us: Floats
    inner_ramp_us: Floats
    outer_us: Floats
    outer_ramp_us: Floats
    gpu_us: Floats
    overlap: Floats
    """The norm that joins steps and transfer: 1 adds them, and more lets one hide the other."""

    def on_links_us(self, size: float | Floats) -> Floats:
        """A pipeline with the best chunk size loses the root of its length times its fill."""
        inner, outer = size * self.inner_us, size * self.outer_us
        inner = inner + np.sqrt(inner * self.inner_ramp_us)
        return np.maximum(inner, outer + np.sqrt(outer * self.outer_ramp_us))

    def time_us(self, size: float | Floats) -> Floats:
        wide, long = size * self.widening_per_byte, np.sqrt(size * self.long_per_byte)
        stepping = self.steps_us + self.long_steps_us * long / (1 + long)
        moving = np.maximum(self.on_links_us(size), size * self.gpu_us)
        joined: Floats = (moving**self.overlap + stepping**self.overlap) ** (1 / self.overlap)
        return self.fixed_us + self.widening_us * wide / (1 + wide) + joined


def curve_of(terms: Terms, c: Constants) -> TimeCurve:
    """Apply the constants to the terms."""
    is_: _Cases = {name: terms.algorithm == number for number, name in enumerate(ALGORITHMS)}
    is_ |= {name: terms.protocol == number for number, name in enumerate(PROTOCOLS)}
    is_ |= {"send": terms.is_send > 0, "chain": terms.is_chain > 0}
    is_["switch"] = is_["nvls"] | is_["nvls_tree"]
    # Back-to-back broadcasts overlap, so each shows only a share of its steps.
    shown = _only(is_["chain"], c["chain_step_share"])
    crossings = terms.network_steps * _only(is_["ring"], c["ring_crossing_factor"])
    steps_us = _inner_steps_us(terms, c, is_) + _crossings_us(terms, c, is_, crossings)
    long_KiB = np.where(is_["ring"], c["ring_long_message_KiB"], c["long_message_KiB"])
    long_us = c["network_long_step_us"] * _only(is_["ring"], c["ring_long_step_factor"])
    every = np.ones(len(terms.sent))
    return TimeCurve(
        fixed_us=c["launch_us"] + (is_["send"] & is_["simple"]) * c["send_setup_us"],
        steps_us=shown * steps_us + terms.wire_us,
        widening_us=every * c["step_us"] * c["widening_steps"],
        widening_per_byte=every / (1024 * c["widening_KiB"]),
        long_steps_us=shown * terms.network_steps * long_us,
        long_per_byte=terms.message / (1024 * long_KiB),
        inner_us=terms.scale_up_us / _inner_efficiency(terms, c, is_),
        inner_ramp_us=_inner_ramp_us(terms, c, is_),
        outer_us=_outer_us(terms, c, is_),
        outer_ramp_us=_outer_ramp_us(terms, c, is_),
        gpu_us=_gpu_us(terms, c, is_),
        overlap=_only((terms.network_steps > 0) & (is_["ring"] | is_["send"]), c["overlap"]),
    )


def _only(where: Any, factor: float | Floats) -> Floats:
    return np.where(where, factor, 1.0)


def _doublings(terms: Terms) -> Floats:
    """Return how many times the GPUs in a node have doubled beyond the usual eight."""
    return np.log2(np.maximum(terms.local_size, _USUAL_TEAM) / _USUAL_TEAM)


def _scale_up_GBps(terms: Terms) -> Floats:
    """Return the nominal rate at which one GPU sends over its scale-up links."""
    return terms.sent * _US_PER_BYTE_AT_1_GBPS / np.maximum(terms.scale_up_us, 1e-30)


def _inner_steps_us(terms: Terms, c: Constants, is_: _Cases) -> Floats:
    step = c["step_us"] * (1 + terms.off_scale_up * (c["host_step_factor"] - 1))
    step *= _only(is_["ll128"], c["ll128_step_factor"])
    step *= _only(is_["simple"], c["simple_step_factor"])
    in_switch = c["nvls_us"] * 2 ** (_doublings(terms) * c["nvls_growth"])
    in_switch *= _only(is_["nvls_tree"], c["nvls_tree_step_factor"])
    peers = terms.inner_peers * c["peer_us"]
    return np.where(is_["switch"], in_switch, terms.inner_steps * step) + peers


def _crossings_us(terms: Terms, c: Constants, is_: _Cases, crossings: Floats) -> Floats:
    step = c["network_step_us"] * _only(is_["ll128"], c["ll128_crossing_factor"])
    step *= _only(is_["simple"], c["simple_crossing_factor"])
    step *= _only(terms.older_host > 0, c["network_older_host_factor"])
    total: Floats = crossings * step + terms.remote_peers * c["network_message_us"]
    return total


def _inner_efficiency(terms: Terms, c: Constants, is_: _Cases) -> Floats:
    share = c["link_efficiency"] * _PAYLOAD[terms.protocol.astype(int)]
    crowding = 1 + c["nvls_loss"] * _doublings(terms)
    share *= _only(is_["switch"], c["nvls_efficiency"] / crowding)
    # NVLS tree has two phases in the switches, a reduction and a multicast, with the tree between.
    share /= _only(is_["nvls_tree"], crowding)
    for algorithm in ("nvls_tree", "tree", "sharp"):
        share *= _only(is_[algorithm], c[f"{algorithm}_efficiency"])
    # A ring's first step only sends and its last only receives, which tells when there are few.
    steps = np.maximum(terms.inner_steps + terms.network_steps, 1)
    loss = ((is_["ring"] | is_["tree"]) & ~is_["chain"]) * c["few_steps_loss"] / steps**2
    # The part of an all-to-all that a GPU keeps is copied by the same kernel.
    loss += is_["send"] * (1 - terms.sent) ** 2 * c["own_copy_loss"]
    # Both losses are in the GPU, so they shrink on links too slow to keep it busy.
    efficiency: Floats = share / (1 + loss * np.minimum(1, _scale_up_GBps(terms) / _BUSY_GBPS))
    return efficiency


def _inner_ramp_us(terms: Terms, c: Constants, is_: _Cases) -> Floats:
    in_switch = c["nvls_ramp_us"] * 2 ** (_doublings(terms) * c["nvls_ramp_growth"])
    ramp: Floats = np.where(is_["switch"], in_switch, c["ramp_us"]) * ~is_["ll"]
    for case in ("ll128", "chain", "send", "tree", "nvls_tree"):
        ramp *= _only(is_[case], c[f"{case}_ramp_factor"])
    # The ramp is in the GPU, so it is a smaller part of a transfer on slower links.
    ramp *= _scale_up_GBps(terms) / _USUAL_GBPS
    return np.where(terms.scale_up_us > 0, ramp, 0.0)


def _outer_us(terms: Terms, c: Constants, is_: _Cases) -> Floats:
    share = c["network_efficiency"] * _only(is_["pat"], c["pat_efficiency"])
    share *= _only(terms.older_host > 0, c["older_host_efficiency"])
    # Several nodes that send to one at once lose more than a single one does.
    from_others = 1 - terms.local_size / np.maximum(terms.remote_peers, terms.local_size)
    share /= 1 + c["incast_loss"] * from_others
    share *= _only(is_["ll"], c["ll_crossing_efficiency"])
    share *= _only(is_["nvls_tree"] & (terms.network_steps > 2), c["deep_tree_efficiency"])
    is_inner_tree = is_["tree"] & (terms.network_steps == 0)
    on_host = terms.host_us / _only(is_inner_tree, c["tree_efficiency"])
    slowest: Floats = np.maximum(on_host, terms.network_us / share)
    slowest /= _PAYLOAD[terms.protocol.astype(int)]
    return slowest


def _outer_ramp_us(terms: Terms, c: Constants, is_: _Cases) -> Floats:
    """A pipeline across the network takes longer to fill the more steps it has."""
    by_step = np.where(is_["ring"], c["ring_fill_us"], c["tree_fill_us"]) * terms.network_steps
    ramp: Floats = np.where(is_["send"], c["send_fill_us"], by_step) * ~is_["ll"]
    return ramp


def _gpu_us(terms: Terms, c: Constants, is_: _Cases) -> Floats:
    """Return the time for each byte that the GPUs' own kernels need, whatever the links."""
    ll_GBps = c["ll_GBps"] * _only(is_["send"], c["send_ll_share"])
    one_connection = (terms.remote_peers > 0) * terms.message / c["connection_GBps"]
    # The library opens more channels for a faster port, so a connection keeps a share of it.
    by_port = terms.network_us / _US_PER_BYTE_AT_1_GBPS / c["connection_least_share"]
    one_connection = np.minimum(one_connection, by_port)
    one_connection *= _only(terms.ranks > _MAX_RANKS_WITH_TWO_CHANNELS, 2.0)
    slowest = np.maximum(is_["ll"] * terms.sent / ll_GBps, terms.tree_sent / c["tree_GBps"])
    limit: Floats = np.maximum(slowest, one_connection) * _US_PER_BYTE_AT_1_GBPS
    return limit

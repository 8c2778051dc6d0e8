"""The time formulas: a schedule's terms and the constants give a curve of time against size.

Everything is elementwise, so one plan and a whole calibration use the same code. Time rises with
size because every term does, and stays above the floor because no efficiency exceeds 1.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from designer.fabric.arrays import Floats
from designer.solver.collectives.kinds import ALGORITHMS, PROTOCOLS

Constants = Mapping[str, float | Floats]

# LL spends half of its bytes on flags, and LL128 8 of every 128.
_PAYLOAD = np.array([0.5, 120 / 128, 1.0])
_USUAL_TEAM = 8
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
    wire_us: Floats
    """The drawn delay of all the steps."""
    team_size: Floats
    sent: Floats
    message: Floats
    tree_sent: Floats
    inner_peers: Floats
    remote_peers: Floats


class Curve(NamedTuple):
    """The parts of the time that do not depend on size, and the slopes of those that do."""

    fixed_us: Floats
    steps_us: Floats
    long_steps_us: Floats
    """Added to `steps_us` as messages across the network grow long."""
    long_per_byte: Floats
    inner_us: Floats
    inner_ramp_us: Floats
    outer_us: Floats
    outer_ramp_us: Floats
    gpu_us: Floats
    overlap: Floats
    """The norm that joins steps and transfer: 1 adds them, and more lets one hide the other."""

    def stepping_us(self, size: float | Floats) -> Floats:
        grown = np.sqrt(size * self.long_per_byte)
        stepping: Floats = self.steps_us + self.long_steps_us * grown / (1 + grown)
        return stepping

    def on_links_us(self, size: float | Floats) -> Floats:
        """A pipeline with the best chunk size loses the root of its length times its fill."""
        inner, outer = size * self.inner_us, size * self.outer_us
        inner = inner + np.sqrt(inner * self.inner_ramp_us)
        return np.maximum(inner, outer + np.sqrt(outer * self.outer_ramp_us))

    def time_us(self, size: float | Floats) -> Floats:
        moving, stepping = (
            np.maximum(self.on_links_us(size), size * self.gpu_us),
            self.stepping_us(size),
        )
        total: Floats = (moving**self.overlap + stepping**self.overlap) ** (1 / self.overlap)
        return self.fixed_us + total


def curve_of(terms: Terms, c: Constants) -> Curve:
    """Apply the constants to the terms."""
    is_ = {name: terms.algorithm == number for number, name in enumerate(ALGORITHMS)}
    is_ |= {name: terms.protocol == number for number, name in enumerate(PROTOCOLS)}
    is_ |= {"send": terms.is_send > 0, "chain": terms.is_chain > 0}
    is_["switch"] = is_["nvls"] | is_["nvls_tree"]
    crosses = terms.network_steps > 0
    return Curve(
        *_latencies(terms, c, is_),
        terms.message / (1024 * c["long_message_KiB"]),
        *_slopes(terms, c, is_),
        _gpu_limit(terms, c, is_),
        np.where(crosses & (is_["ring"] | is_["send"]), c["overlap"], 1.0),
    )


def _only(where: Floats, factor: float | Floats) -> Floats:
    return np.where(where, factor, 1.0)


def _latencies(terms: Terms, c: Constants, is_: dict[str, Floats]) -> tuple[Floats, Floats, Floats]:
    step = c["step_us"] * (1 + terms.off_scale_up * (c["host_step_factor"] - 1))
    step = (
        step
        * _only(is_["ll128"], c["ll128_step_factor"])
        * _only(is_["simple"], c["simple_step_factor"])
    )
    growth = (np.maximum(terms.team_size, _USUAL_TEAM) / _USUAL_TEAM) ** c["nvls_growth"]
    in_switch = c["nvls_us"] * growth * _only(is_["nvls_tree"], c["nvls_tree_step_factor"])
    inner = np.where(is_["switch"], in_switch, terms.inner_steps * step)
    inner = inner + terms.inner_peers * c["peer_us"]
    crossings = terms.network_steps * _only(is_["ring"], c["ring_crossing_factor"])
    by_protocol = _only(is_["ll128"], c["ll128_crossing_factor"]) * _only(
        is_["simple"], c["simple_crossing_factor"]
    )
    outer = crossings * by_protocol * c["network_step_us"]
    outer = outer + terms.remote_peers * c["network_message_us"]
    # Back-to-back broadcasts overlap, so each shows only a share of its steps.
    shown = _only(is_["chain"], c["chain_step_share"])
    long_steps = shown * crossings * c["network_long_step_us"]
    fixed = c["launch_us"] + (is_["send"] & is_["simple"]) * c["send_setup_us"]
    return fixed, shown * (inner + outer) + terms.wire_us, long_steps


def _slopes(
    terms: Terms, c: Constants, is_: dict[str, Floats]
) -> tuple[Floats, Floats, Floats, Floats]:
    payload = _PAYLOAD[terms.protocol.astype(int)]
    doublings = np.log2(np.maximum(terms.team_size, _USUAL_TEAM) / _USUAL_TEAM)
    inner = c["link_efficiency"] * payload * _only(is_["send"], c["send_efficiency"])
    inner = inner * _only(is_["switch"], c["nvls_efficiency"] / (1 + c["nvls_loss"] * doublings))
    inner = inner * _only(is_["nvls_tree"], c["nvls_tree_efficiency"])
    inner = (
        inner
        * _only(is_["tree"], c["tree_efficiency"])
        * _only(is_["sharp"], c["sharp_efficiency"])
    )
    # A ring's first step only sends and its last only receives, which tells when there are few.
    steps = np.maximum(terms.inner_steps + terms.network_steps, 1)
    few = np.where(is_["ring"] | is_["tree"], c["few_steps_loss"] / steps**2, 0.0)
    few = np.where(is_["chain"], 0.0, few)
    few = few + is_["send"] * (1 - terms.sent) ** 2 * c["own_copy_loss"]
    ramp = np.where(
        is_["switch"], c["nvls_ramp_us"] * 2 ** (doublings * c["nvls_ramp_growth"]), c["ramp_us"]
    )
    ramp = ramp * _only(is_["ll128"], c["ll128_ramp_share"]) * ~is_["ll"]
    ramp = (
        ramp
        * _only(is_["chain"], c["chain_ramp_factor"])
        * _only(is_["send"], c["send_ramp_factor"])
    )
    network = c["network_efficiency"] * _only(is_["send"], c["send_network_efficiency"])
    network = (
        network
        * _only(is_["ll"], c["ll_network_efficiency"])
        * _only(is_["pat"], c["pat_efficiency"])
    )
    network = network * _only(
        is_["nvls_tree"] & (terms.network_steps > 2), c["deep_tree_efficiency"]
    )
    outer = np.maximum(terms.host_us, terms.network_us / network) / payload
    outer_ramp = (
        np.where(is_["ring"] | is_["send"], c["network_ramp_us"], c["tree_ramp_us"]) * ~is_["ll"]
    )
    return terms.scale_up_us * (1 + few) / inner, ramp, outer, outer_ramp


def _gpu_limit(terms: Terms, c: Constants, is_: dict[str, Floats]) -> Floats:
    """Return the time for each byte that the GPUs' own kernels need, whatever the links."""
    ll_GBps = c["ll_GBps"] * _only(is_["send"], c["send_ll_share"])
    one_connection = is_["send"] * (terms.remote_peers > 0) * terms.message / c["connection_GBps"]
    slowest = np.maximum(is_["ll"] * terms.sent / ll_GBps, terms.tree_sent / c["tree_GBps"])
    limit: Floats = np.maximum(slowest, one_connection) * _US_PER_BYTE_AT_1_GBPS
    return limit

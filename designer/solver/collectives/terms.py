"""From a schedule to the terms of the time formula, and from those back to what limits it."""

import numpy as np

from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.model.tuning import Constants
from designer.solver.collectives.algorithm import Schedule
from designer.solver.collectives.communicator import Communicator
from designer.solver.collectives.contention import NEARLY_ALL, Contention
from designer.solver.collectives.result import Limit
from designer.solver.collectives.timing import Terms, TimeCurve, TimeModel


def tier_terms(constants: Constants, found: Contention) -> dict[str, float]:
    """Return the terms that the busiest link of each tier sets."""
    scale_up, host, network = found.worst_us
    return {
        "scale_up_us": scale_up * constants["link_efficiency"],
        "host_us": host,
        "network_us": network * constants["network_efficiency"],
    }


def step_terms(
    comm: Communicator, schedule: Schedule, ranks: int, least_latency_us: float
) -> dict[str, float]:
    """Return the other terms: a schedule's steps and messages, and the delay of its wires."""
    wire_us = 0.0
    for flows, steps in (
        (schedule.inner, schedule.inner_steps),
        (schedule.outer, schedule.network_steps),
    ):
        if flows is not None and flows.sent:
            wire_us += (
                steps * comm.context.total_delay_us(flows.sampled, comm.network.runs) / flows.sent
            )
    off_scale_up, on_network = comm.inner_step_shares
    copied = ("sent", "network_sent", "channels", "message", "inner_peers", "remote_peers")
    return {
        **{key: getattr(schedule, key) for key in copied},
        "inner_steps": schedule.inner_steps * (1 - on_network),
        "network_steps": schedule.network_steps + schedule.inner_steps * on_network,
        "off_scale_up": off_scale_up,
        "has_pre_pcie5_nics": any(local.has_pre_pcie5_nics for local in comm.local_groups),
        "wire_us": max(wire_us, schedule.crossings * least_latency_us),
        "local_size": comm.local_size,
        "ranks": ranks,
        "nodes": comm.nodes,
        "memory_GBps": min(
            (p.memory_GBps for p in comm.gpu_parts.values() if p.memory_GBps), default=0
        ),
    }


def transfer(
    constants: Constants, size_bytes: int, terms: Terms, curve: TimeCurve, row: int
) -> tuple[float, Limit, int]:
    """Return one candidate's transfer time, what sets it, and the tier of its busiest link."""
    on_links_us = curve.on_links_us(size_bytes)[row]
    in_gpus_us = curve.in_gpus_us(size_bytes)[row]
    limit: Limit = "link" if on_links_us >= in_gpus_us else "gpu"
    # Ports are loaded by their rates, so a slow slot ties with the other ports; it is named.
    on_host = terms.host_us[row] * constants["network_efficiency"]
    outer = HOST if on_host >= terms.network_us[row] * NEARLY_ALL else SCALE_OUT
    tier = SCALE_UP if curve.inner_us[row] >= curve.outer_us[row] else outer
    return float(max(on_links_us, in_gpus_us)), limit, tier


def unlucky_time_us(
    model: TimeModel, constants: Constants, size_bytes: int, tail_us: float, row: int
) -> float:
    """Return a candidate's time with an unlucky hash; 0 if there is no hash."""
    if not tail_us:
        return 0.0
    terms = model.terms
    worst_us = np.maximum(terms.network_us, tail_us * constants["network_efficiency"])
    unlucky = TimeModel(terms._replace(network_us=worst_us), model.factors)
    return float(unlucky.curve(constants).time_us(size_bytes)[row])

"""Estimates any other code from its compute time and its list of collectives."""

from dataclasses import replace
from math import isinf

from designer.graph.arrays import Ints
from designer.model.workload import CollectiveCall, CollectiveList
from designer.solver.workloads.choices import Choices, require
from designer.solver.workloads.exchanges import (
    NO_PATH,
    Exchange,
    groups_of,
    link_use,
    seconds_by_purpose,
    traffic_of,
)
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.result import StepEstimate


def estimate_collective_list(machine: Machine, job: CollectiveList) -> StepEstimate:
    """Return the step's time: compute, each collective in turn, and what overlap cannot hide."""
    fabric = machine.fabric
    choices = Choices(job)
    ranks = machine.first(choices.take("gpus", machine.size))
    exchanges = [_exchange(ranks, call, index) for index, call in enumerate(job.collectives)]
    hidden = [replace(exchange, is_hidden=False) for exchange in exchanges if exchange.is_hidden]
    breakdown_s = {"compute": float(job.compute_s)}
    for purpose, seconds in seconds_by_purpose(fabric, exchanges).items():
        breakdown_s[purpose] = breakdown_s.get(purpose, 0.0) + seconds
    if hidden:
        excess_s = sum(seconds_by_purpose(fabric, hidden).values()) - job.compute_s
        breakdown_s["overlapped"] = breakdown_s.get("overlapped", 0.0) + max(0.0, excess_s)
    step_s = sum(breakdown_s.values())
    return StepEstimate(
        kind=job.kind,
        name=job.description or "Collectives",
        gpus=len(ranks),
        step_time_s=step_s,
        breakdown_s=breakdown_s,
        **machine.power_and_cost(len(ranks)),
        link_use=link_use(fabric, exchanges, step_s),
        traffic=traffic_of(fabric, exchanges),
        settings=choices.settings,
        explanation=(*([NO_PATH] if isinf(step_s) else []), *choices.explanation()),
    )


def _exchange(ranks: Ints, call: CollectiveCall, index: int) -> Exchange:
    size = call.ranks or max(1, len(ranks) // call.stride)
    require(
        len(ranks) % (size * call.stride) == 0,
        f"collectives[{index}]",
        f"{len(ranks):,} GPUs do not split into groups of {size:,} with stride {call.stride:,}.",
        "Make ranks × stride divide the job's GPUs.",
    )
    groups = groups_of(ranks, size, call.stride)
    return Exchange(
        call.name or call.collective,
        call.collective,
        groups,
        call.size_bytes,
        call.count,
        call.overlap,
    )

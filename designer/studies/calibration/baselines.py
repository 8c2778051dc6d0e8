"""Two simpler predictors, against which our error is judged. Both take rates from the graph."""

import numpy as np

from designer.graph.arrays import Floats
from designer.solver.collectives import CollectivePlan
from designer.solver.collectives.nccl_model import NcclModel


def _nominal_GBps(plan: CollectivePlan) -> tuple[float, float]:
    """Return the algorithm bandwidth of the basic schedule, inside nodes and between them."""
    loads = plan.schedule_of(plan.basic_algorithm).loads.max(axis=0)
    busy = loads / np.maximum(plan.fabric.graph.capacity_GBps, 1e-300)
    scale_up, host, network = (busy[rows].max(initial=1e-12) for rows in plan.context.links_by_tier)
    return 1 / scale_up, 1 / max(host, network)


def textbook_ring_us(plan: CollectivePlan, sizes_bytes: Floats) -> Floats:
    """Return 8 µs, 1 µs for each step, and the transfer at nominal rates."""
    steps = {"all_reduce": 2 * (plan.ranks - 1), "sendrecv": 1}.get(plan.collective, plan.ranks - 1)
    return 8 + steps + sizes_bytes / (1000 * min(_nominal_GBps(plan)))


def nccl_formulas_us(plan: CollectivePlan, sizes_bytes: Floats) -> Floats:
    """Return the least time by NCCL's own cost model; what NCCL lacks counts as the basic one."""
    generation = plan.tunings[0][0].generation
    model = NcclModel(plan.communicator, generation, _nominal_GBps(plan), sizes_bytes)
    formulas = {
        own.algorithm.nccl_cost or plan.basic_algorithm.nccl_cost for own in plan.candidates
    }
    costs = [cost for formula in formulas if formula for cost in formula(model)]
    least: Floats = np.min([us + sizes_bytes / (1000 * GBps) for us, GBps in costs], axis=0)
    return least

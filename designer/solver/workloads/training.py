"""Estimates a training job."""

from dataclasses import replace
from math import isinf

from designer.model.workload import Training
from designer.solver.workloads.choices import Choices
from designer.solver.workloads.constants import constants_of, error_estimate
from designer.solver.workloads.exchanges import (
    NO_PATH,
    Exchange,
    link_use,
    placement_notes,
    rival_seconds,
    seconds_by_purpose,
    traffic_of,
)
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.result import Memory, TrainingEstimate
from designer.solver.workloads.spill import memory_fit, offload_notes, read_spill_s
from designer.solver.workloads.training_choices import plan_training
from designer.solver.workloads.training_plan import TrainingPlan
from designer.solver.workloads.training_step import StepWork, step_breakdown_s, step_work
from designer.solver.workloads.training_traffic import training_exchanges

_UNQUANTISED = "Training keeps whole weights, so the checkpoint's quantization has no effect."


def routed_work(machine: Machine, plan: TrainingPlan) -> StepWork:
    """Return a step's work, with its traffic timed on the machine's links."""
    return _with_traffic(machine, plan, training_exchanges(machine, plan))


def _with_traffic(machine: Machine, plan: TrainingPlan, exchanges: list[Exchange]) -> StepWork:
    return replace(
        step_work(plan),
        traffic_s=seconds_by_purpose(machine.fabric, exchanges),
        rivals_s=rival_seconds(machine.fabric, exchanges),
    )


def estimate_training(machine: Machine, job: Training) -> TrainingEstimate:
    """Return a training job's step time, its parts, and its memory, power and cost."""
    fabric = machine.fabric
    choices = Choices(job)
    plan = plan_training(machine, job, choices)
    exchanges = training_exchanges(machine, plan)
    breakdown_s = step_breakdown_s(_with_traffic(machine, plan, exchanges), constants_of(job))
    alone = replace(plan, tp=1, pp=1, dp=1, cp=1, ep=1, interleave=1)
    memory = memory_fit(
        fabric,
        machine.components(plan.gpus),
        plan.memory_by_use_GB(),
        plan.device.memory_GB,
        unsharded_GB=sum(alone.memory_by_use_GB().values()),
    )
    spill_s = _spill_s(plan, memory)
    breakdown_s["spill"] = spill_s if job.offload else 0.0
    step_s = sum(breakdown_s.values())
    tokens_per_s = plan.global_batch * plan.seq_len / step_s
    flops_per_gpu = plan.model_flops / (step_s * plan.gpus)
    unmeasured = {
        "precision": plan.device.operand_bytes not in (1, 2),
        "Ulysses traffic": plan.cp_method == "ulysses",
        "power cap": plan.device.speed < 1,
        "offloading": breakdown_s["spill"],
    } | plan.model.unmeasured(plan.seq_len)
    typical_error, basis = error_estimate("experts" if plan.model.experts else "dense", unmeasured)
    return TrainingEstimate(
        kind=job.kind,
        name=plan.model.name,
        gpus=plan.gpus,
        step_time_s=step_s,
        breakdown_s=breakdown_s,
        parameters=plan.model.parameters,
        active_parameters=plan.model.active_parameters,
        mfu=flops_per_gpu / plan.device.flops,
        tflops_per_gpu=flops_per_gpu / 1e12,
        fits=plan.fits() or bool(job.offload and not memory.unplaced_GB),
        memory_GB=sum(memory.by_use_GB.values()),
        memory=memory,
        **machine.power_and_cost(plan.gpus, job.power_cap_w, tokens_per_s),
        link_use=link_use(fabric, exchanges, step_s),
        traffic=traffic_of(fabric, exchanges),
        settings=choices.settings,
        typical_error=typical_error,
        explanation=(
            *([NO_PATH] if isinf(step_s) else []),
            *placement_notes(machine, exchanges, plan.gpus),
            *offload_notes(memory, job.offload, spill_s, "step"),
            *([_UNQUANTISED] if job.quantization else []),
            *choices.explanation(),
            basis,
        ),
    )


def _spill_s(plan: TrainingPlan, memory: Memory) -> float:
    """The optimiser's state spills first, and is fetched once a step; the rest, in every pass."""
    spilled_GB = sum(store.used_GB for store in memory.spill)
    cold = min(1.0, memory.by_use_GB["optimiser"] / spilled_GB) if spilled_GB else 1.0
    return read_spill_s(memory) * (cold + (1 - cold) * 2 * plan.micro_batches)

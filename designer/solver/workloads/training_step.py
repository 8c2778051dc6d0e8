"""The time of a training step, from its work, its traffic and the fitted constants.

Definition: the slowest pipeline stage computes each micro-batch in turn and waits for the traffic
that it cannot hide; the pipeline fills and drains once; then gradients meet and the optimiser runs.
Method: closed form (arXiv 2104.04473). Traffic that runs beside compute is exposed where it
outlasts it, and still costs a share of its time because both use the same cores and memory.
Kinds of traffic that meet on a link take turns on it, tensor first and data last.
Cost: constant.
"""

from dataclasses import dataclass, field
from math import log2

from designer.solver.workloads.constants import Constants
from designer.solver.workloads.kernels import (
    Work,
    layer_work,
    optimiser_work,
    output_work,
    unit_costs,
)
from designer.solver.workloads.training_plan import TrainingPlan


@dataclass(frozen=True, eq=False)
class StepWork:
    """All that a step's time depends on, other than the constants."""

    plan: TrainingPlan
    layer: Work
    """Forward and backward, for one micro-batch, as are the next three."""
    recomputed: Work
    attention: Work
    output: Work
    optimiser: Work
    traffic_s: dict[str, float] = field(default_factory=dict)
    """By purpose, before any is hidden."""
    rivals_s: dict[str, float] = field(default_factory=dict)
    """By purpose, how long more urgent traffic holds the same links."""


def step_work(plan: TrainingPlan) -> StepWork:
    """Return a step's work, as yet without its traffic."""
    model, device, is_flash = plan.model, plan.device, plan.flash_attention
    layer = layer_work(model, device, plan.split, plan.tokens, plan.seq_len, is_flash)
    recomputed = {
        "none": 0 * layer.attention,
        "elementwise": layer.recomputable,
        "selective": layer.attention,
        "full": layer.forward,
    }
    return StepWork(
        plan=plan,
        layer=layer.forward + layer.backward(is_flash),
        recomputed=recomputed[plan.recompute],
        attention=3 * layer.attention,
        output=3 * output_work(model, device, plan.tp, plan.tokens),
        optimiser=optimiser_work(device, plan.parameters_at(1)),
    )


def step_breakdown_s(work: StepWork, constants: Constants) -> dict[str, float]:
    """Return the parts of a step, which sum to its time."""
    plan = work.plan
    costs = unit_costs(constants)
    passes, layers = plan.micro_batches, plan.stage_layers
    layer_s, output_s = float(work.layer @ costs), float(work.output @ costs)
    # Where the layers do not divide evenly, the stage with the output layer gets fewer.
    output_stage_s = plan.model.layers // plan.pp * layer_s + output_s
    parts = {
        "compute": passes * max(layers * layer_s, output_stage_s),
        "recompute": passes * layers * float(work.recomputed @ costs),
    }
    busy_s = sum(parts.values())
    attention_s = passes * layers * float(work.attention @ costs)

    def free_s(purpose: str) -> float:
        """The compute time for which more urgent traffic leaves this purpose's links free."""
        return max(0.0, min(busy_s, sum(parts.values()) - work.rivals_s.get(purpose, 0.0)))

    for purpose in ("tensor", "context", "expert", "pipeline"):
        window_s = free_s(purpose) * (attention_s / busy_s if purpose == "context" else 1)
        parts[purpose] = _exposed_s(work, purpose, window_s, constants)
    data_window_s = free_s("data") * _data_window(plan)
    fill = (plan.pp - 1) / (plan.interleave * passes)
    parts["bubble"] = fill * sum(parts.values()) if fill else 0.0
    parts["data"] = _exposed_s(work, "data", data_window_s, constants)
    parts["optimiser"] = float(work.optimiser @ costs)
    parts["host"] = 1e-3 * constants["step_ms"]
    parts["stragglers"] = busy_s * constants["straggling_per_doubling"] * log2(plan.replicas)
    return parts


def _data_window(plan: TrainingPlan) -> float:
    """The share of a step's compute that the replicas' traffic can run beside."""
    if plan.zero >= 2:
        return 1.0
    # Gradients are complete only in the last micro-batch: with virtual stages, the last round.
    return min(1.0, (plan.pp if plan.interleave > 1 else 1) / plan.micro_batches)


def _exposed_s(work: StepWork, purpose: str, window_s: float, constants: Constants) -> float:
    plan = work.plan
    total_s = work.traffic_s.get(purpose, 0.0)
    blocks = (purpose == "tensor" and not plan.sequence_parallel) or (
        purpose == "context" and plan.cp_method == "ulysses"
    )
    if blocks or not plan.overlap:
        return total_s
    kind = "sharded" if purpose == "data" and plan.zero == 3 else purpose
    share = constants.get(f"{kind}_exposure", constants["data_exposure"])
    return max(total_s - window_s, 0.0) + share * min(total_s, window_s)

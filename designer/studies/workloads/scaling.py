"""How well a training job scales as data-parallel replicas are added."""

from dataclasses import dataclass, replace

from designer.fabric.fabric import Fabric
from designer.model.progress import report_progress
from designer.model.workload import Training
from designer.solver.workloads.choices import Choices
from designer.solver.workloads.constants import constants_of
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.training import routed_work
from designer.solver.workloads.training_choices import plan_training
from designer.solver.workloads.training_plan import TrainingPlan
from designer.solver.workloads.training_step import step_breakdown_s


@dataclass(frozen=True)
class ScalingPoint:
    """The job on some number of GPUs. Efficiency is speed per GPU over that of the first point."""

    gpus: int
    step_time_s: float | None
    """With the job's own batch; None where that is too small for so many replicas."""
    strong_efficiency: float | None
    weak_efficiency: float
    """With the batch of each replica kept, so that the whole batch grows."""
    fits: bool


def scaling_curve(fabric: Fabric, job: Training) -> tuple[ScalingPoint, ...]:
    """Estimate the job with doubling numbers of replicas, from the fewest to a full machine."""
    machine = Machine(fabric, job.per_node)
    constants = constants_of(job)
    base = plan_training(machine, job, Choices(job))

    def step_s(plan: TrainingPlan) -> float:
        return sum(step_breakdown_s(routed_work(machine, plan), constants).values())

    counts = _replica_counts(base, machine.size)
    points = []
    first_strong = first_weak = None
    for dp in counts:
        report_progress("scaling", dp / counts[-1])
        plan = replace(base, dp=dp)
        grown = replace(plan, global_batch=dp * base.micro_batches * base.micro_batch)
        strong_s = step_s(plan) if dp * base.micro_batch <= base.global_batch else None
        weak_s = step_s(grown)
        first_strong = first_strong or dp * (strong_s or 0)
        first_weak = first_weak or weak_s
        strong = first_strong / (dp * strong_s) if strong_s else None
        points.append(ScalingPoint(plan.gpus, strong_s, strong, first_weak / weak_s, plan.fits()))
    return tuple(points)


def _replica_counts(base: TrainingPlan, gpus: int) -> list[int]:
    stage_gpus = base.tp * base.cp
    least = next(dp for dp in range(1, base.dp + 1) if dp * stage_gpus % base.ep == 0)
    most = gpus // (stage_gpus * base.pp) // least
    return sorted({base.dp, least * most, *(least << power for power in range(most.bit_length()))})

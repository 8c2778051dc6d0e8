"""How fast a training or inference job runs on a design, and what it needs."""

from dataclasses import replace

from designer.fabric.fabric import Fabric
from designer.model.errors import InputError
from designer.model.workload import Inference, Training, Workload
from designer.solver.stand_ins import stand_in_notes
from designer.solver.workloads.collective_list import estimate_collective_list
from designer.solver.workloads.inference import estimate_inference
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.result import Estimate
from designer.solver.workloads.training import estimate_training


def estimate_workload(fabric: Fabric, workload: Workload) -> Estimate:
    """Estimate a workload on the first GPUs that it needs. Raises InputError if it cannot run."""
    return estimate_on(Machine(fabric, workload.per_node), workload)


def estimate_on(machine: Machine, workload: Workload) -> Estimate:
    """Estimate a workload on the first of a machine's ranks."""
    estimate: Estimate
    if isinstance(workload, Training):
        estimate = estimate_training(machine, workload)
    elif isinstance(workload, Inference):
        estimate = estimate_inference(machine, workload)
    else:
        estimate = estimate_collective_list(machine, workload)
    return replace(estimate, explanation=(*estimate.explanation, *stand_in_notes(machine.fabric)))


def estimate_saved(fabric: Fabric) -> dict[str, Estimate | InputError]:
    """Estimate each workload of a design, by name. One that cannot run gives the reason."""
    outcomes: dict[str, Estimate | InputError] = {}
    for name, workload in fabric.design.workloads.items():
        try:
            outcomes[name] = estimate_workload(fabric, workload)
        except InputError as error:
            outcomes[name] = error.with_traceback(None)
    return outcomes

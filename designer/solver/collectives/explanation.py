"""Says in words where a projected time comes from."""

from dataclasses import replace

from designer.model.units import bandwidth_text, counted, size_text, time_text
from designer.solver.collectives.ranges import SYSTEM_KINDS, Coverage
from designer.solver.collectives.result import CollectiveEstimate
from designer.solver.collectives.schedules import Schedule, Scheduler
from designer.solver.stand_ins import stand_in_notes


def explain(
    result: CollectiveEstimate,
    scheduler: Scheduler,
    schedule: Schedule,
    link: int,
    coverage: Coverage,
) -> CollectiveEstimate:
    """Return the projection with its explanation."""
    fabric = scheduler.context.fabric
    together = f", {result.groups:,} groups at once" if result.groups > 1 else ""
    steps = counted(round(schedule.inner_steps + schedule.network_steps), "step")
    carried = size_text(schedule.loads[:, link].max() * result.size_bytes)
    usable, nominal = scheduler.context.usable_GBps[link], fabric.graph.capacity_GBps[link]
    lines = [
        f"{result.algorithm} with {result.protocol} on {counted(result.ranks, 'rank')}{together}: "
        f"{time_text(result.latency_us)} of latency ({steps}) and "
        f"{time_text(result.transfer_us)} of transfer.",
        f"The busiest link is {result.bottleneck}, with {carried} at a usable "
        f"{bandwidth_text(usable)} of its {bandwidth_text(nominal)}.",
    ]
    if result.limit == "gpu":
        lines.append("The GPUs' own rate for this algorithm, not a link, sets the transfer time.")
    if result.limit == "latency":
        lines.append("At this size latency rules, so faster links would gain little.")
    lines.append(f"No algorithm can take less than {time_text(result.bound_us)} on these links.")
    span = f"{time_text(result.low_us)} to {time_text(result.high_us)}"
    if beyond := coverage.beyond(result.size_bytes):
        lines.append(f"Estimate: {span}. Outside anything measured: {'; '.join(beyond)}.")
    else:
        kind = SYSTEM_KINDS[coverage.kind]
        lines.append(f"Estimate: {span}, the spread of four in five published runs on {kind}.")
    return replace(result, explanation=(*lines, *stand_in_notes(fabric)))

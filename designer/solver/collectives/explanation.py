"""Says in words where a projected time comes from."""

from dataclasses import replace

from designer.model.quantities import bandwidth, duration
from designer.model.units import bandwidth_text, counted, size_text, time_text
from designer.solver.collectives.algorithm import Schedule
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.ranges import SYSTEM_KINDS, Coverage
from designer.solver.collectives.result import CollectiveEstimate
from designer.solver.stand_ins import stand_in_notes


def explain(
    result: CollectiveEstimate,
    context: RoutingContext,
    schedule: Schedule,
    link: int,
    coverage: Coverage,
) -> CollectiveEstimate:
    """Return the projection with its explanation."""
    fabric = context.fabric
    together = f", {result.groups:,} groups at once" if result.groups > 1 else ""
    steps = counted(round(schedule.inner_steps + schedule.network_steps), "step")
    carried = size_text(schedule.loads[:, link].max() * result.size_bytes)
    usable, nominal = context.usable_GBps[link], fabric.graph.capacity_GBps[link]
    lines = [
        f"{result.algorithm} with {result.protocol} on {counted(result.ranks, 'rank')}{together}: "
        f"{duration(result.latency_us, True)} of latency ({steps}) and "
        f"{duration(result.transfer_us, True)} of transfer.",
        f"The busiest link is {result.bottleneck}, with {carried} at a usable "
        f"{bandwidth(usable, True)} of its {bandwidth_text(nominal)}.",
    ]
    if result.limit == "gpu":
        lines.append("The GPUs' own rate for this algorithm, not a link, sets the transfer time.")
    if result.limit == "latency":
        lines.append("At this size latency rules, so faster links would gain little.")
    lines.append(f"No algorithm can take less than {time_text(result.bound_us)} on these links.")
    span = f"{duration(result.low_us, True)} to {duration(result.high_us, True)}"
    if beyond := coverage.beyond(result.size_bytes):
        lines.append(f"Estimate: {span}. Outside anything measured: {'; '.join(beyond)}.")
    else:
        kind = SYSTEM_KINDS[coverage.kind]
        lines.append(f"Estimate: {span}, the spread of four in five published runs on {kind}.")
    return replace(result, explanation=(*lines, *stand_in_notes(fabric)))

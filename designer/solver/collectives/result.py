"""What the collective solver gives, and the sentences that say where its time comes from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from designer.graph.arrays import Bools
from designer.graph.concurrent_flow import NEAR_ENOUGH
from designer.model.defaults import BUFFER_MB
from designer.model.quantities import bandwidth, duration, share
from designer.model.units import bandwidth_text, counted, listed, size_text, time_text
from designer.solver.collectives.algorithm import Schedule
from designer.solver.collectives.contention import Contention
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.gating import Gating
from designer.solver.collectives.kinds import EXCHANGES, SENDS
from designer.solver.collectives.ranges import SYSTEM_KINDS, Coverage
from designer.solver.stand_ins import stand_in_notes

Limit = Literal["link", "gpu", "latency"]


@dataclass(frozen=True)
class RunnerUp:
    """An algorithm with a protocol, and what it would take."""

    algorithm: str
    protocol: str
    time_us: float


@dataclass(frozen=True)
class CollectiveEstimate:
    """One collective at one size, in nccl-tests conventions. With no path, times are None."""

    collective: str
    size_bytes: int
    ranks: int
    time_us: float | None = None
    algbw_GBps: float | None = None
    busbw_GBps: float | None = None
    bound_us: float | None = None
    """The lower bound for any algorithm on this graph."""
    algorithm: str | None = None
    bottleneck: str | None = None
    """The id of the busiest link."""
    protocol: str | None = None
    latency_us: float | None = None
    transfer_us: float | None = None
    """With `latency_us`, it adds up to `time_us`."""
    limit: Limit | None = None
    """What takes most of the time: the busiest link, the GPUs' own copy rate, or latency."""
    low_us: float | None = None
    high_us: float | None = None
    tail_us: float | None = None
    """19 hashes in 20 take no longer, where `time_us` is their mean. Without ECMP, the same."""
    measured: bool = False
    """Published runs cover this kind of system and size, so the range rests on them."""
    groups: int = 1
    runners_up: tuple[RunnerUp, ...] = ()
    estimated: bool = True
    explanation: tuple[str, ...] = ()
    tokens: int | None = None
    """From each GPU, in a dispatch or a combine that was sized by them."""


@dataclass(frozen=True)
class LinkUse:
    """What one collective puts on one link."""

    link: str
    load: float
    """The share of the time for which its busier direction is busy."""
    forward_bytes: float
    back_bytes: float


def explain(
    result: CollectiveEstimate,
    context: RoutingContext,
    schedule: Schedule,
    link: int,
    coverage: Coverage,
    causes: Contention,
    gating: Gating,
) -> CollectiveEstimate:
    """Return the projection with its explanation."""
    fabric = context.fabric
    together = f", {result.groups:,} groups at once" if result.groups > 1 else ""
    steps = counted(round(schedule.inner_steps + schedule.network_steps), "step")
    load, like = schedule.sampled.most_on(link), fabric.graph.like[link]
    carried = size_text(load * result.size_bytes)
    usable, nominal = context.usable_GBps[like], fabric.graph.classes.capacity_GBps[like]
    lines = [
        f"{result.algorithm} with {result.protocol} on {counted(result.ranks, 'rank')}{together}: "
        f"{duration(result.latency_us, True)} of latency ({steps}) and "
        f"{duration(result.transfer_us, True)} of transfer.",
        f"The busiest link is {result.bottleneck}, with {carried} at a usable "
        f"{bandwidth(usable, True)} of its {bandwidth_text(nominal)}.",
    ]
    lines += _explain_network(result, context, link, causes)
    lines += _explain_staging(schedule, link, load / (1000 * usable))
    if result.collective in EXCHANGES:
        limit = f", in at most {counted(gating.top_groups, 'node')}" if gating.top_groups else ""
        lines.append(
            f"Each token picks {gating.top_k:,} of {counted(gating.experts, 'expert')} evenly"
            f"{limit}, and the size counts a copy for each."
        )
        if gating.experts < result.ranks:
            lines.append("The ranks outnumber the experts, so replicas share each one's tokens.")
    if result.limit == "gpu":
        lines.append("The GPUs' own rate for this algorithm, not a link, sets the transfer time.")
        if result.collective in SENDS and schedule.remote_peers:
            lines.append("Its few channels can hide a taper; traffic.send_channels opens more.")
    if result.limit == "latency":
        lines.append("At this size latency rules, so faster links would gain little.")
    lines.append(f"No algorithm can take less than {time_text(result.bound_us)} on these links.")
    span = f"{duration(result.low_us, True)} to {duration(result.high_us, True)}"
    kind, error = SYSTEM_KINDS[coverage.kind], coverage.mean_error(result.size_bytes)
    if beyond := coverage.beyond(result.size_bytes):
        lines.append(
            f"Estimate: {span}. Outside anything measured: {'; '.join(beyond)}. On the nearest "
            f"runs, those on {kind}, the mean error is {error:.0%}."
        )
    else:
        lines.append(
            f"Estimate: {span}, the spread of four in five published runs on {kind}. The mean "
            f"error on them at such sizes is {error:.0%}."
        )
    return replace(result, explanation=(*lines, *stand_in_notes(fabric)))


def _explain_network(
    result: CollectiveEstimate, context: RoutingContext, link: int, causes: Contention
) -> Iterator[str]:
    long = context.long_links
    if causes.tail_us:
        method = f"over {causes.draws} seeded draws" if causes.draws else "in closed form"
        yield (
            f"ECMP hashes its flows: the time is the mean {method}. Its tail, which 19 hashes in "
            f"20 do not exceed, is {duration(result.tail_us, True)}."
        )
    if causes.is_window_limited:
        window = size_text(context.fabric.design.traffic.in_flight_MiB * 2**20)
        yield (
            f"A channel keeps only {window} in flight over the round trip of a long link, which "
            "sets its rate. Raise traffic.in_flight_MiB."
        )
    elif len(long.rows):
        yield from _explain_buffers(context, long.rows == causes.sample.column_of(link))


def _explain_buffers(context: RoutingContext, is_busiest: Bools) -> Iterator[str]:
    long = context.long_links
    if (slowdown := long.slowdown[:, is_busiest].max(initial=1)) > 1:
        yield (
            f"That link is long and lossless, and its switches' buffers let it run at only "
            f"{share(1 / slowdown, True)} of its rate."
        )
        switches = long.receiver[long.slowdown * is_busiest == slowdown].tolist()
        if any(context.fabric.part_of(switch).buffer_MB is None for switch in switches):
            yield f"That assumes a buffer of {BUFFER_MB:g} MB. State the switch's buffer_MB."


def _explain_staging(schedule: Schedule, link: int, on_link_us: float) -> Iterator[str]:
    if schedule.outer is None:
        return
    loads = schedule.outer.sampled
    sample, staging = loads.sample, loads.sample.staging
    at = staging.rows + sample.outer_rows == sample.column_of(link)
    if at.any() and staging.busy_us(loads.inner)[:, at].max() > on_link_us:
        yield (
            "Network traffic is staged in the memory of that link's CPU, whose "
            f"{bandwidth(staging.memory_GBps[at][0], True)} of reads and writes set the rate. "
            "A PCIe switch that joins the GPUs to their NICs would avoid that."
        )


def explain_routes(
    result: CollectiveEstimate, context: RoutingContext, shortest_us: float
) -> CollectiveEstimate:
    """Say what the time owes to routes other than the shortest paths over all the links."""
    if shortest_us <= NEAR_ENOUGH * (result.time_us or 0):
        return result
    idle = [context.fabric.edge_id(edge) for edge in context.ignored.tolist()]
    tuned = f"leaves {listed(idle)} idle" if idle else "spreads traffic over longer paths"
    line = (
        f"This needs routing that {tuned}. On the shortest paths over all links it would take "
        f"{duration(shortest_us, True)}."
    )
    return replace(result, explanation=(*result.explanation, line))

"""Bisection and latency, tier by tier, with how each was found."""

from collections.abc import Iterator

from designer.model import quantities, units
from designer.present import prose
from designer.present.document import Block, Heading, Paragraph, Row, Section, Table
from designer.report.subject import Subject
from designer.solver.bisection.result import Bisection
from designer.solver.latency.result import Latency

_STEPS = {"endpoint": "Inside the GPU", "link": "Link", "through": "Through"}
_MAX_STEPS = 25
_to_one = quantities.Quantity("to 1", lambda ratio: f"{units.number_text(ratio)}:1")


def network_section(subject: Subject) -> Section:
    solution, blocks = subject.solution, list[Block]()
    if not solution.bisection.tiers:
        blocks.append(Paragraph("With fewer than two working GPUs there is no cut and no path."))
    else:
        blocks += [*_bisection(solution.bisection), *_latency(solution.latency)]
    if (group := solution.largest_group) is not None:
        text = (
            f"{units.counted(group.gpus_lost, 'GPU')} cannot reach the largest connected group, "
            f"of {group.gpus:,}: {units.listed(group.lost)}. These are that group's figures."
        )
        blocks += [Heading("The largest connected group alone"), Paragraph(text)]
        if group.bisection.tiers:
            blocks += [_cuts(group.bisection), _paths(group.latency)]
    return Section("Bandwidth and latency", blocks)


def _bisection(bisection: Bisection) -> Iterator[Block]:
    yield Paragraph(
        "Bisection is the least bandwidth, one way, between two equal halves of the GPUs. Vendors "
        "often quote a larger figure, all ports in both directions, which is shown beside it."
    )
    yield _cuts(bisection)
    yield prose.explained(bisection.explanation)


def _cuts(bisection: Bisection) -> Table:
    rows = [
        (
            tier.capitalize(),
            quantities.bandwidth(cut.GBps, cut.estimated),
            quantities.bandwidth(cut.lower_GBps, cut.estimated),
            quantities.bandwidth(cut.per_gpu_GBps, cut.estimated),
            _to_one(cut.oversubscription),
            quantities.bandwidth(cut.vendor_aggregate_GBps, cut.estimated),
        )
        for tier, cut in bisection.tiers.items()
    ]
    headings = ("Tier", "Cut", "Proved floor", "Per GPU", "Oversubscription", "Two-way aggregate")
    return Table("Bisection by tier", headings, rows)


def _paths(latency: Latency) -> Table:
    rows = [
        (
            tier.capitalize(),
            f"{path.path[0]} to {path.path[-1]}" if path.path else "No path",
            quantities.number(path.hops),
            quantities.latency(path.worst_ns, path.estimated),
            quantities.latency(path.software_ns, estimated=True),
        )
        for tier, path in latency.tiers.items()
    ]
    headings = ("Tier", "Slowest pair", "Hops", "Hardware", "Software sees")
    return Table("Worst-case latency by tier", headings, rows)


def _latency(latency: Latency) -> Iterator[Block]:
    yield _paths(latency)
    yield prose.explained(latency.explanation)
    rows, total_ns = list[Row](), 0.0
    for step in latency.steps:
        total_ns += step.ns
        times = (quantities.latency(ns, latency.estimated) for ns in (step.ns, total_ns))
        rows.append((_STEPS[step.what], step.id, *times))
    if rows:
        yield Table("The worst path", ("Step", "At", "Adds", "So far"), rows, _MAX_STEPS)

"""Bisection and latency, tier by tier, with how each was found."""

from collections.abc import Iterator

from designer.model import units
from designer.present import prose
from designer.present.details import bisection_table, latency_table, path_table
from designer.present.document import Block, Heading, Paragraph, Section
from designer.report.subject import Subject
from designer.solver.bisection import Bisection
from designer.solver.latency.paths import Latency


def network_section(subject: Subject) -> Section:
    solution, blocks = subject.solution, list[Block]()
    if not solution.bisection.tiers:
        blocks.append(Paragraph("With fewer than two working GPUs there is no cut and no path."))
    else:
        blocks += [*_bisection(solution.bisection), *_latency(solution.latency)]
    if (group := solution.largest_group) is not None:
        text = (
            f"{units.counted(group.gpus_lost, 'GPU')} cannot reach the largest connected group, "
            f"of {group.gpus:,}: {units.listed(group.lost)}. These are that group's metrics."
        )
        blocks += [Heading("The largest connected group alone"), Paragraph(text)]
        if group.bisection.tiers:
            blocks += [bisection_table(group.bisection), latency_table(group.latency)]
    return Section("Bandwidth and latency", blocks)


def _bisection(bisection: Bisection) -> Iterator[Block]:
    yield Paragraph(
        "Bisection is the least bandwidth, one way, between two equal halves of the GPUs. Vendors "
        "often quote a larger number, all ports in both directions, which is shown beside it."
    )
    yield bisection_table(bisection)
    yield prose.explained(bisection.explanation)


def _latency(latency: Latency) -> Iterator[Block]:
    yield latency_table(latency)
    yield prose.explained(latency.explanation)
    if latency.steps:
        yield path_table(latency)

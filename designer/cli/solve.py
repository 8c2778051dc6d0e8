"""`solve`: all figures and findings of one design."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import designer
from designer.cli.console import (
    DesignArgument,
    JsonOption,
    print_json,
    progress,
    show,
    styled,
    table,
)
from designer.cli.findings import budget_table, finding_lines
from designer.model import units
from designer.model.units import collective_title
from designer.rules.budgets import judge_budgets
from designer.solver.bisection.result import Bisection
from designer.solver.collectives.result import CollectiveEstimate
from designer.solver.latency.result import Latency
from designer.solver.solution import Solution

if TYPE_CHECKING:
    from rich.console import RenderableType

Lines = Iterator["RenderableType"]


def command(
    file: DesignArgument,
    fail: Annotated[
        list[str] | None,
        typer.Option("--fail", metavar="ID", help="Fail a part, block, link, cable or LINK@lane."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say how each figure was found.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print bisection, latency, power, heat, cost, collective times and findings."""
    design = designer.load(file)
    with progress():
        solution = designer.solve(design, fail or ())
    if as_json:
        print_json(solution.to_dict())
        return
    lines = [
        styled(solution.name or file, "bold"),
        _counts_text(solution),
        *_figures(solution, explain),
    ]
    if verdicts := judge_budgets(design.budgets, solution):
        lines += ["", budget_table(verdicts)]
    lines += _heading("Findings" if solution.findings else "No findings")
    show(*lines, *(line for finding in solution.findings for line in finding_lines(finding)))


def _counts_text(solution: Solution) -> str:
    counts = solution.counts
    parts = {"GPU": counts.gpu, "switch": counts.switch, "CPU": counts.cpu, "NIC": counts.nic}
    groups = {"domain": counts.domains, "island": counts.islands, "host": counts.hosts}
    return "; ".join(
        ", ".join(units.counted(n, noun) for noun, n in row.items())
        for row in (parts | {"link": counts.links}, groups)
    )


def _heading(title: str, estimated: bool = False) -> list["RenderableType"]:
    return ["", styled(title, "bold") + styled(" (estimate)" if estimated else "", "dim")]


def _explained(sentences: Sequence[str], wanted: bool) -> Lines:
    for sentence in dict.fromkeys(sentences) if wanted else ():
        yield styled(f"  {sentence}", "dim")


def _figures(solution: Solution, explain: bool) -> Lines:
    yield from _bisection(solution.bisection, explain)
    yield from _latency(solution.latency, explain)
    yield from _physical(solution, explain)
    yield from _collectives(solution.collectives, explain)
    if (largest := solution.largest_group) is not None:
        gpus, lost = units.counted(largest.gpus, "GPU"), f"{largest.gpus_lost:,} lost"
        yield from _heading(f"The largest connected group alone: {gpus}, {lost}")
        yield from _bisection(largest.bisection, explain)
        yield from _latency(largest.latency, explain)
        yield from _collectives(largest.collectives, explain)


def _bisection(bisection: Bisection, explain: bool) -> Lines:
    yield from _heading(
        f"Bisection, one way: {units.bandwidth_text(bisection.GBps)}", bisection.estimated
    )
    rows = [
        (
            tier,
            units.bandwidth_text(cut.GBps),
            "exact" if cut.exact else f"at least {units.bandwidth_text(cut.lower_GBps)}",
            units.bandwidth_text(cut.per_gpu_GBps),
            f"{units.number_text(cut.oversubscription)}:1"
            if cut.oversubscription
            else units.MISSING,
            units.bandwidth_text(cut.vendor_aggregate_GBps),
        )
        for tier, cut in bisection.tiers.items()
    ]
    if rows:
        headings = ("Tier", "Cut", "Proof", "Per GPU", "Oversubscription", "Two-way aggregate")
        yield table(headings, rows, right=(1, 3, 4, 5))
    cuts = (*bisection.tiers.values(), bisection)
    yield from _explained([sentence for cut in cuts for sentence in cut.explanation], explain)


def _latency(latency: Latency, explain: bool) -> Lines:
    title = (
        f"Worst-case latency, hardware only at zero load: {units.latency_text(latency.worst_ns)}"
    )
    yield from _heading(title, latency.estimated)
    rows = [
        (
            tier,
            units.latency_text(path.worst_ns),
            str(path.hops),
            units.latency_text(path.software_ns),
        )
        for tier, path in latency.tiers.items()
        if path.worst_ns is not None
    ]
    if rows:
        yield table(("Tier", "Latency", "Hops", "Software sees (estimate)"), rows, right=(1, 2, 3))
    if latency.path:
        yield f"Path: {' > '.join(latency.path)}"
    if explain and latency.steps:
        steps = ((step.what, step.id, units.latency_text(step.ns)) for step in latency.steps)
        yield table(("Step", "At", "Adds"), steps, right=[2])
    yield from _explained(latency.explanation, explain)


def _physical(solution: Solution, explain: bool) -> Lines:
    power, thermal, cost = solution.power, solution.thermal, solution.cost
    yield from _heading(f"Power at the wall: {units.power_text(power.wall_w)}", power.estimated)
    by_type = ", ".join(f"{i} {units.power_text(w)}" for i, w in power.lane_w_by_type.items())
    rows = [
        ("Lanes", units.power_text(power.lane_w), by_type),
        ("Parts", units.power_text(power.parts_w), "lanes included"),
        ("Media", units.power_text(power.media_w), "optics and active cables"),
        ("Facility", units.power_text(power.facility_w), "with cooling"),
    ]
    yield table(("", "", ""), rows, right=[1])
    yield from _explained(power.explanation, explain)
    yield from _heading(
        f"Hottest chip: {units.temperature_text(thermal.hottest_c)}", thermal.estimated
    )
    if thermal.hottest is not None:
        margin = units.temperature_text(thermal.margin_c)
        yield f"{thermal.hottest}; the least margin of any part to its limit is {margin}"
    yield from _explained(thermal.explanation, explain)
    yield from _heading(f"Capital cost: {units.money_text(cost.capex_usd)}", cost.estimated)
    yield f"Total cost of ownership: {units.money_text(cost.tco_usd)}"
    yield from _explained(cost.explanation, explain)


def _collectives(runs: Sequence[CollectiveEstimate], explain: bool) -> Lines:
    runs = [run for run in runs if run.time_us is not None]
    yield from _heading("Collectives" if runs else f"Collectives: {units.MISSING}", bool(runs))
    rows = [
        (
            collective_title(run.collective),
            units.size_text(run.size_bytes),
            units.time_text(run.time_us),
            units.time_text(run.bound_us),
            units.bandwidth_text(run.busbw_GBps),
            run.algorithm or "",
            run.bottleneck or "",
        )
        for run in runs
    ]
    if rows:
        headings = ("Kind", "Size", "Time", "Floor", "Bus bandwidth", "Algorithm", "Busiest link")
        yield table(headings, rows, right=(1, 2, 3, 4))
    yield from _explained([sentence for run in runs for sentence in run.explanation], explain)

"""How the design's saved jobs would run."""

from collections.abc import Iterator
from functools import partial
from math import isfinite

from designer.formats.workload_file import workload_from_data
from designer.model import quantities, units
from designer.model.errors import InputError
from designer.model.quantities import Cell
from designer.model.results import to_json_data
from designer.present import prose
from designer.present.document import (
    Block,
    Figure,
    Figures,
    Heading,
    Listing,
    Paragraph,
    Row,
    Section,
    Table,
)
from designer.report.plots import WHOLE_PAGE, bar_chart
from designer.report.subject import Subject
from designer.solver.workloads import estimate_saved, estimate_workload
from designer.solver.workloads.result import Estimate, StepEstimate
from designer.studies.headline import collective_title
from designer.studies.workloads import tables as workload_tables

_MAX_IN_DETAIL, _MAX_JOBS, _MAX_TRAFFIC = 2, 15, 8
_SMALL_EXAMPLE, _LARGE_EXAMPLE, _GPUS_FOR_LARGE = "llama-3-8b", "llama-3-70b", 64
_HEADINGS = ("Job", "GPUs", "Step or token", "Throughput", "Energy", "A million tokens", "Standing")
_price = quantities.Quantity("USD", lambda usd: f"${units.number_text(usd)}")


def workloads_section(subject: Subject) -> Section:
    outcomes, blocks = estimate_saved(subject.fabric), list[Block]()
    if not outcomes:
        outcomes = _example(subject)
        text = "The design has no saved workload."
        text += " As an example, this is a common training job on its GPUs." * bool(outcomes)
        blocks.append(Paragraph(text))
    estimates = {name: own for name, own in outcomes.items() if isinstance(own, Estimate)}
    if subject.design.workloads:
        rows = [_row(subject, name, outcome) for name, outcome in outcomes.items()]
        blocks.append(Table("Saved jobs", _HEADINGS, rows, _MAX_JOBS))
    for name, estimate in list(estimates.items())[:_MAX_IN_DETAIL]:
        blocks += _detail(estimate, f"{name} · " * bool(subject.design.workloads))
    if estimates:
        headings = ("Job", "Figure, with its unit", "Estimate")
        blocks.append(Listing("Workload figures", headings, partial(_every_figure, estimates)))
    return Section("Workloads", blocks)


def _example(subject: Subject) -> dict[str, Estimate | InputError]:
    """Return a job to illustrate the design with, if one runs on it."""
    fabric = subject.fabric
    preset = _LARGE_EXAMPLE if len(fabric.gpus) >= _GPUS_FOR_LARGE else _SMALL_EXAMPLE
    try:
        job = workload_from_data({"kind": "training", "preset": preset})
        estimate = estimate_workload(fabric, job)
    except InputError:
        return {}
    return {preset: estimate} if estimate.fits and estimate.tokens_per_s else {}


def _row(subject: Subject, name: str, outcome: Estimate | InputError) -> Row:
    if isinstance(outcome, InputError):
        return name, *[units.MISSING] * 5, Cell(f"Cannot run: {outcome.cause}", tone="error")
    faults = workload_tables.broken_budgets(subject.design.workloads[name].budgets, outcome)
    time_s = sum(outcome.breakdown_s.values())
    faults += ["Does not fit in memory."] * (not outcome.fits)
    faults += ["Its GPUs have no path."] * (not isfinite(time_s))
    return (
        Cell(name, note=outcome.kind),
        quantities.number(outcome.gpus),
        quantities.duration(1e6 * time_s, estimated=True),
        quantities.measured_in("tokens/s")(outcome.tokens_per_s, estimated=True),
        quantities.measured_in("J/token")(outcome.joules_per_token, estimated=True),
        _price(outcome.usd_per_million_tokens, estimated=True),
        Cell(" ".join(faults), tone="error") if faults else Cell("Runs", tone="good"),
    )


def _detail(estimate: Estimate, prefix: str) -> Iterator[Block]:
    yield Heading(prefix + workload_tables.title_of(estimate))
    yield Table("", ("Figure", "Estimate"), workload_tables.headline(estimate).rows)
    parts = workload_tables.time_parts(estimate)
    if parts and all(isfinite(seconds) for _, seconds in parts):
        title = "Step time" if isinstance(estimate, StepEstimate) else "Time per token"
        chart = bar_chart(title, parts, units.seconds_text, WHOLE_PAGE)
        caption = "Where the time goes, estimated. Traffic counts only where it is not hidden."
        yield Figures([Figure(chart, caption)])
    rows: list[Row] = [
        (
            run.purpose.capitalize(),
            collective_title(run.collective),
            *map(quantities.number, (run.ranks, run.groups)),
            *(quantities.size(run.size_bytes), quantities.number(run.calls)),
            quantities.duration(run.time_us, estimated=True),
        )
        for run in estimate.traffic
    ]
    if rows:
        headings = ("For", "Collective", "Ranks", "Groups", "Size", "Calls", "Each")
        yield Table(f"Traffic of {estimate.name}", headings, rows, _MAX_TRAFFIC)
    yield prose.explained(estimate.explanation)


def _every_figure(estimates: dict[str, Estimate]) -> Iterator[tuple[object, ...]]:
    for name, estimate in estimates.items():
        yield from ((name, *pair) for pair in prose.flattened(to_json_data(estimate)))

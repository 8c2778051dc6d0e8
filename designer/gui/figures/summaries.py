"""Words each of the six figures for the results panel."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from designer.gui.state.view_state import Overlay
from designer.model.base import Tier
from designer.model.units import (
    MISSING,
    bandwidth_text,
    collective_title,
    counted,
    latency_text,
    money_text,
    number_text,
    power_text,
    size_text,
    temperature_text,
    time_text,
)
from designer.solver.bisection.result import Bisection, Cut
from designer.solver.collectives.result import CollectiveEstimate
from designer.solver.cost.result import Cost
from designer.solver.counts import Counts
from designer.solver.latency.result import Latency
from designer.solver.power.result import Power
from designer.solver.solution import Solution
from designer.solver.thermal.result import Thermal

_NEEDS_TWO = "Needs two GPUs with a path between them"
_MAX_STEPS = 40


@dataclass(frozen=True)
class Line:
    """One row of a breakdown. Clicking it shows its tier, or else its place."""

    cells: tuple[str, ...]
    tier: Tier | None = None
    place: str | None = None


@dataclass(frozen=True)
class Summary:
    value: float | None
    note: str
    estimated: bool = False
    table: tuple[Line, ...] = ()
    """Always in sight, headings first."""
    breakdown: tuple[Line, ...] = ()
    explanation: tuple[str, ...] = ()


@dataclass(frozen=True)
class Figure:
    name: str
    """As in Solution; also its icon."""
    title: str
    overlay: Overlay
    summarise: Callable[[Any], Summary]
    text: Callable[[float | None], str]
    budgets: tuple[str, ...] = ()
    """The first is on the value itself."""
    more_is_better: bool = False


def marked(text: str, is_estimate: bool) -> str:
    return f"est. {text}" if is_estimate and text != MISSING else text


def _tier_line(tier: Tier, cut: Cut) -> Line:
    ratio = f"{number_text(cut.oversubscription, 2)}:1" if cut.oversubscription else MISSING
    GBps = marked("≤ " * (not cut.exact) + number_text(cut.GBps, 4), cut.estimated)
    per_gpu, vendor = number_text(cut.per_gpu_GBps), number_text(cut.vendor_aggregate_GBps)
    return Line((tier, GBps, per_gpu, ratio, vendor), tier)


def _bisection(bisection: Bisection) -> Summary:
    if bisection.GBps is None:
        return Summary(None, "Needs two GPUs")
    proof = "proved" if bisection.exact else f"at least {bandwidth_text(bisection.lower_GBps)}"
    note = f"One way, {proof}" if bisection.GBps else "Some GPUs have no path between them"
    headings = Line(("Tier", "GB/s", "/GPU", "Oversub.", "Vendor"))
    tiers = [_tier_line(tier, cut) for tier, cut in bisection.tiers.items()]
    inner = [s for cut in bisection.tiers.values() for s in cut.explanation]
    vendor = "Vendor is the figure that vendors quote: all GPU ports, both directions added."
    explanation = tuple(dict.fromkeys([*bisection.explanation, *inner, vendor]))
    return Summary(bisection.GBps, note, bisection.estimated, (headings, *tiers), (), explanation)


def _latency(latency: Latency) -> Summary:
    tiers = tuple(
        Line((f"Worst in {tier}", marked(latency_text(path.worst_ns), path.estimated)), tier)
        for tier, path in latency.tiers.items()
    )
    if latency.worst_ns is None:
        return Summary(None, _NEEDS_TWO, breakdown=tiers, explanation=latency.explanation)
    software_us = None if latency.software_ns is None else latency.software_ns / 1000
    note = (
        f"Idle hardware, {counted(latency.hops or 0, 'hop')} · "
        f"in software {marked(time_text(software_us), True)}"
    )
    steps = tuple(
        Line((f"{step.what.capitalize()} {step.id}", latency_text(step.ns)), place=step.id)
        for step in latency.steps[:_MAX_STEPS]
    )
    breakdown = steps + (tiers if len(tiers) > 1 else ())
    return Summary(latency.worst_ns, note, latency.estimated, (), breakdown, latency.explanation)


def _power(power: Power) -> Summary:
    watts = {f"Lanes of {link_type}": w for link_type, w in power.lane_w_by_type.items() if w}
    watts |= {"Parts, lanes included": power.parts_w, "Cables and optics": power.media_w}
    watts |= {"At the wall": power.wall_w, "Facility": power.facility_w}
    texts = {name: marked(power_text(w), power.estimated) for name, w in watts.items()}
    breakdown = tuple(map(Line, texts.items()))
    note = f"Wall {texts['At the wall']} · facility {texts['Facility']}"
    return Summary(power.lane_w, note, power.estimated, (), breakdown, power.explanation)


def _thermal(thermal: Thermal) -> Summary:
    if thermal.hottest_c is None:
        return Summary(None, "No part has a temperature")
    note = str(thermal.hottest)
    if thermal.margin_c is not None:
        note += f" · least margin {marked(temperature_text(thermal.margin_c), thermal.estimated)}"
    return Summary(thermal.hottest_c, note, thermal.estimated, explanation=thermal.explanation)


def _cost(cost: Cost) -> Summary:
    # Years of energy and upkeep are a forecast, however sure the prices are.
    note = f"Total cost of ownership {marked(money_text(cost.tco_usd), bool(cost.tco_usd))}"
    return Summary(cost.capex_usd, note, cost.estimated, explanation=cost.explanation)


def _collectives(projections: Sequence[CollectiveEstimate]) -> Summary:
    all_reduces = [p for p in projections if p.collective == "all_reduce" and p.time_us]
    if not all_reduces:
        return Summary(None, _NEEDS_TWO)
    main = max(all_reduces, key=lambda projection: projection.size_bytes)
    bus = marked(bandwidth_text(main.busbw_GBps), main.estimated)
    note = f"{size_text(main.size_bytes)} · bus {bus} · {main.algorithm}"
    breakdown = tuple(
        Line(
            (
                f"{collective_title(p.collective)}, {size_text(p.size_bytes)}",
                marked(time_text(p.time_us), p.estimated),
            ),
            place=p.bottleneck,
        )
        for p in projections
    )
    return Summary(main.time_us, note, main.estimated, (), breakdown, main.explanation)


FIGURES = (
    Figure(
        "bisection", "Bisection", "cut", _bisection, bandwidth_text, ("min_bisection_GBps",), True
    ),
    Figure("latency", "Worst latency", "path", _latency, latency_text, ("max_latency_ns",)),
    Figure(
        "power", "Lane power", "lane_power", _power, power_text, ("max_lane_power_w", "max_power_w")
    ),
    Figure(
        "thermal", "Hottest chip", "temperature", _thermal, temperature_text, ("max_temperature_c",)
    ),
    Figure("cost", "Capital cost", "cost", _cost, money_text, ("max_cost_usd",)),
    Figure("collectives", "All-reduce", "load", _collectives, time_text),
)


def change_of(figure: Figure, now: float | None, before: float | None) -> tuple[str, bool] | None:
    """Word how a figure has changed, and say whether for the better; None if it has not."""
    if now is None or before is None or abs(now - before) <= 1e-9 * abs(before):
        return None
    text = f"{'▲' if now > before else '▼'} {figure.text(abs(now - before))}"
    if before and figure.name != "thermal":  # A share of degrees Celsius means nothing.
        text += f" ({number_text(abs(now / before - 1) * 100, 2)}%)"
    return text, (now > before) == figure.more_is_better


def counts_text(counts: Counts) -> str:
    named = (
        counted(counts.switch, "switch"),
        counted(counts.cpu, "CPU"),
        counted(counts.nic, "NIC"),
        counted(counts.links, "link"),
        f"{counts.failed:,} failed",
    )
    return " · ".join([counted(counts.gpu, "GPU"), *(n for n in named if not n.startswith("0"))])


def verdict_text(solution: Solution) -> str:
    findings = solution.findings
    nouns = Counter("waiver" if f.waived else f.severity.replace("info", "note") for f in findings)
    listed = ", ".join(counted(count, noun) for noun, count in nouns.items())
    return f"{'Passes' if solution.passed else 'Fails'} check{': ' * bool(listed)}{listed}"

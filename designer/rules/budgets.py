"""Judges the figures against the design's budgets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from designer.fabric.fabric import Fabric
from designer.fabric.ids import Ids
from designer.model.base import Tier
from designer.model.design import Budgets
from designer.model.results import NOT_IN_JSON
from designer.model.units import (
    bandwidth_text,
    latency_text,
    money_text,
    power_text,
    temperature_text,
)
from designer.rules.registry import Issue, rule
from designer.solver.solution import Solution

Status = Literal["met", "broken", "unproved", "skipped"]

# A figure that equals its budget but for the rounding of a sum meets it.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Verdict:
    """One budget against its figure."""

    budget: str
    """Its key under `budgets`."""
    tier: Tier | None
    title: str
    limit: float
    value: float | None
    status: Status
    text: Callable[[float | None], str] = field(metadata=NOT_IN_JSON)
    """Writes a value with its unit."""

    @property
    def fails(self) -> bool:
        return self.status in ("broken", "unproved")

    @property
    def limit_text(self) -> str:
        return (
            f"{'at least' if self.budget.startswith('min_') else 'at most'} {self.text(self.limit)}"
        )


def judge_budgets(budgets: Budgets, figures: Solution) -> list[Verdict]:
    """Return a verdict for each budget on one of the six figures. A missing figure is skipped."""
    verdicts = []
    for tier, limit in _by_tier(budgets.min_bisection_GBps):
        cut = figures.bisection if tier is None else figures.bisection.tiers.get(tier)
        GBps, floor = (cut.GBps, cut.lower_GBps or 0.0) if cut else (None, 0.0)
        status: Status = "skipped"
        if GBps is not None:
            status = (
                "broken" if _above(limit, GBps) else "unproved" if _above(limit, floor) else "met"
            )
        title = _titled("bisection", tier)
        verdicts.append(
            Verdict("min_bisection_GBps", tier, title, limit, GBps, status, bandwidth_text)
        )
    for tier, limit in _by_tier(budgets.max_latency_ns):
        path = figures.latency if tier is None else figures.latency.tiers.get(tier)
        ns, title = path.worst_ns if path else None, _titled("worst-case latency", tier)
        verdicts.append(
            Verdict("max_latency_ns", tier, title, limit, ns, _at_most(ns, limit), latency_text)
        )
    for key, title, value, text in (
        ("max_lane_power_w", "Lane power", figures.power.lane_w, power_text),
        ("max_power_w", "Wall power", figures.power.wall_w, power_text),
        ("max_temperature_c", "Hottest chip", figures.thermal.hottest_c, temperature_text),
        ("max_cost_usd", "Capital cost", figures.cost.capex_usd, money_text),
    ):
        if (most := getattr(budgets, key)) is not None:
            verdicts.append(Verdict(key, None, title, most, value, _at_most(value, most), text))
    return verdicts


def _by_tier(budget: float | Mapping[Tier, float] | None) -> list[tuple[Tier | None, float]]:
    if isinstance(budget, Mapping):
        return list(budget.items())
    return [] if budget is None else [(None, budget)]


def _titled(figure: str, tier: Tier | None) -> str:
    return f"{tier or ''} {figure}".strip().capitalize()


def _above(value: float, limit: float) -> bool:
    return value > limit + _ROUNDING * abs(limit)


def _at_most(value: float | None, limit: float) -> Status:
    return "skipped" if value is None else "broken" if _above(value, limit) else "met"


def _failing(fabric: Fabric, figures: Solution, key: str) -> list[Verdict]:
    if getattr(fabric.design.budgets, key) is None:
        return []
    return [v for v in judge_budgets(fabric.design.budgets, figures) if v.budget == key and v.fails]


def _issue(verdict: Verdict, where: Sequence[str], fix: str, message: str = "") -> Issue:
    value, limit = verdict.text(verdict.value), verdict.text(verdict.limit)
    if value == limit:
        value = f"{verdict.value:,.10g}"
    message = message or f"{verdict.title} is {value}, and the budget is {verdict.limit_text}."
    path = ("budgets", verdict.budget, *filter(None, [verdict.tier]))
    return Issue(where, message, f"{fix}, or change {verdict.budget}.", path)


@rule("budget-bisection", "error")
def bisection_budget(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """The proved floor of the bisection is under `min_bisection_GBps`.

    A budget between the floor and the best cut found fails as unproved.
    """
    for verdict in _failing(fabric, figures, "min_bisection_GBps"):
        cut = figures.bisection if verdict.tier is None else figures.bisection.tiers[verdict.tier]
        where = Ids(fabric.link_id, cut.cut_links)
        if verdict.status == "broken":
            yield _issue(verdict, where, "Add links across the cut")
        else:
            message = (
                f"{verdict.title} lies between {bandwidth_text(cut.lower_GBps)} and "
                f"{bandwidth_text(cut.GBps)}, so the budget of {verdict.limit_text} is unproved."
            )
            yield _issue(
                verdict, where, "Raise effort.bisection_steps, add links across the cut", message
            )


@rule("budget-latency", "error")
def latency_budget(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """The worst-case latency is over `max_latency_ns`."""
    for verdict in _failing(fabric, figures, "max_latency_ns"):
        worst = figures.latency if verdict.tier is None else figures.latency.tiers[verdict.tier]
        yield _issue(verdict, worst.path or (), "Take a hop or some cable out of this path")


@rule("budget-lane-power", "error")
def lane_power_budget(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """The power of all lanes is over `max_lane_power_w`."""
    for verdict in _failing(fabric, figures, "max_lane_power_w"):
        by_type = figures.power.lane_w_by_type
        largest = max(by_type, key=by_type.__getitem__)
        yield _issue(
            verdict, (), f"Use fewer {largest} links, which draw {power_text(by_type[largest])}"
        )


@rule("budget-power", "error")
def power_budget(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """The power at the wall, fans and conversion loss included, is over `max_power_w`."""
    for verdict in _failing(fabric, figures, "max_power_w"):
        over = power_text(figures.power.wall_w - verdict.limit)
        yield _issue(verdict, (), f"Save {over} by capping or removing parts")


@rule("budget-temperature", "error")
def temperature_budget(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """The hottest chip is over `max_temperature_c`."""
    for verdict in _failing(fabric, figures, "max_temperature_c"):
        hottest = figures.thermal.hottest or ""
        yield _issue(verdict, (hottest,), f"Cool the inlet, or cap the power of {hottest}")


@rule("budget-cost", "error")
def cost_budget(fabric: Fabric, figures: Solution) -> Iterator[Issue]:
    """The capital cost is over `max_cost_usd`."""
    for verdict in _failing(fabric, figures, "max_cost_usd"):
        over = money_text(figures.cost.capex_usd - verdict.limit)
        yield _issue(verdict, (), f"Save {over} on parts or media")

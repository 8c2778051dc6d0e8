"""A solution's headline figures as one flat list, for tables and comparisons."""

from collections.abc import Callable
from dataclasses import dataclass, field

from designer.model import units
from designer.model.results import NOT_IN_JSON
from designer.model.units import collective_title
from designer.solver.solution import Solution


@dataclass(frozen=True)
class Figure:
    """One number, with what it takes to show it and to say which way is better."""

    key: str
    """Its path in `solve --json`, such as `bisection.tiers.host.GBps`."""
    title: str
    value: float | None
    estimated: bool
    higher_is_better: bool
    write: Callable[[float | None], str] = field(metadata=NOT_IN_JSON)

    @property
    def text(self) -> str:
        return self.write(self.value)


def headline_figures(solution: Solution) -> list[Figure]:
    """Return the six figures, bisection and latency tier by tier."""
    power, thermal, cost = solution.power, solution.thermal, solution.cost
    figures = [Figure("counts.gpu", "GPUs", solution.counts.gpu, False, True, units.number_text)]
    for tier, cut in solution.bisection.tiers.items():
        key, title = f"bisection.tiers.{tier}.GBps", f"Bisection, {tier}"
        figures.append(Figure(key, title, cut.GBps, cut.estimated, True, units.bandwidth_text))
    for tier, path in solution.latency.tiers.items():
        key, title = f"latency.tiers.{tier}.worst_ns", f"Worst-case latency, {tier}"
        figures.append(Figure(key, title, path.worst_ns, path.estimated, False, units.latency_text))
    for key, title, value, estimated, write in (
        ("power.lane_w", "Lane power", power.lane_w, power.estimated, units.power_text),
        ("power.wall_w", "Wall power", power.wall_w, power.estimated, units.power_text),
        (
            "thermal.hottest_c",
            "Hottest chip",
            thermal.hottest_c,
            thermal.estimated,
            units.temperature_text,
        ),
        ("cost.capex_usd", "Capital cost", cost.capex_usd, cost.estimated, units.money_text),
        ("cost.tco_usd", "Cost of ownership", cost.tco_usd, cost.estimated, units.money_text),
    ):
        figures.append(Figure(key, title, value, estimated, False, write))
    for run in solution.collectives:
        key = f"collectives.{run.collective}.{run.size_bytes}.time_us"
        title = f"{collective_title(run.collective)}, {units.size_text(run.size_bytes)}"
        figures.append(Figure(key, title, run.time_us, run.estimated, False, units.time_text))
    return figures

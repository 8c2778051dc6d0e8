"""Solves one variant, and keeps the few figures that a sweep compares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.progress import Cancelled
from designer.model.results import to_json_data
from designer.session import Session
from designer.solver.collectives import plan_collective
from designer.solver.solution import Solution
from designer.solver.workloads import estimate_workload
from designer.studies.sweep.axes import Variant
from designer.studies.sweep.variants import design_of

Figures = dict[str, float | None]

_WORKLOAD_FIGURES = ("step_time_s", "ttft_ms", "tpot_ms", "tokens_per_s", "usd_per_million_tokens")


@dataclass(frozen=True)
class Study:
    """A design, and the time by which its variants are compared."""

    design: Design
    workload: str | None = None
    """The name of one of its workloads; else the collective is timed."""
    collective: str = "all_reduce"
    size_bytes: int = 2**30


@dataclass(frozen=True)
class SweepPoint:
    """One variant's outcome: it `passed` check, `failed` it, or could not be solved (`error`)."""

    variant: Variant
    status: Literal["passed", "failed", "error"]
    figures: Figures = field(default_factory=dict)
    estimated: Sequence[str] = ()
    """The figures that are estimates."""
    broken: Sequence[str] = ()
    """The ids of the rules that it breaks."""
    message: str = ""


def solve_point(study: Study, variant: Variant) -> SweepPoint:
    """Solve a variant. Whatever goes wrong is recorded, so that the sweep goes on."""
    try:
        fabric = expand(design_of(study.design, variant))
        solution = Session().solve_fabric(fabric)
        figures, estimated = _figures(solution)
        timed = _timed(study, fabric)
    except Cancelled:
        raise
    except InputError as error:
        return SweepPoint(variant, "error", message=" ".join(str(error).splitlines()))
    except Exception as error:
        return SweepPoint(variant, "error", message=f"Unexpected {type(error).__name__}: {error}")
    errors = [finding for finding in solution.findings if finding.fails]
    return SweepPoint(
        variant,
        "failed" if errors else "passed",
        to_json_data(figures | timed),
        [*estimated, *timed],
        list(dict.fromkeys(finding.rule for finding in errors)),
        errors[0].message if errors else "",
    )


def _figures(solution: Solution) -> tuple[Figures, list[str]]:
    figures: Figures = {"gpus": solution.counts.gpu}
    estimated = []
    for key, result, attribute in (
        ("bisection_GBps", solution.bisection, "GBps"),
        ("bisection_lower_GBps", solution.bisection, "lower_GBps"),
        ("latency_ns", solution.latency, "worst_ns"),
        ("lane_w", solution.power, "lane_w"),
        ("wall_w", solution.power, "wall_w"),
        ("hottest_c", solution.thermal, "hottest_c"),
        ("capex_usd", solution.cost, "capex_usd"),
        ("tco_usd", solution.cost, "tco_usd"),
    ):
        figures[key] = getattr(result, attribute)
        estimated += [key] * result.estimated
    return figures, estimated


def _timed(study: Study, fabric: Fabric) -> Figures:
    """Return `time_s`, which is a step's, a token's or the collective's, and what goes with it."""
    if study.workload is None:
        if len(fabric.gpus) < 2:
            return {"time_s": None}
        projection = plan_collective(fabric, study.collective).project(study.size_bytes)
        return {
            "time_s": projection.time_us and projection.time_us / 1e6,
            "busbw_GBps": projection.busbw_GBps,
        }
    try:
        estimate = estimate_workload(fabric, fabric.design.workloads[study.workload])
    except InputError:
        return {"time_s": None}  # A finding says why it cannot run.
    figures: Figures = {
        key: getattr(estimate, key) for key in _WORKLOAD_FIGURES if hasattr(estimate, key)
    }
    token_ms = figures.get("tpot_ms")
    return {"time_s": token_ms / 1000 if token_ms else figures.get("step_time_s")} | figures


def pareto_front(points: Sequence[SweepPoint], cost: str) -> list[int]:
    """Return the passing points that no other beats on both `cost` and time, cheapest first."""
    scored = sorted(
        (spent, time_s, index)
        for index, point in enumerate(points)
        if point.status == "passed"
        and (spent := point.figures.get(cost)) is not None
        and (time_s := point.figures.get("time_s")) is not None
    )
    front: list[tuple[float, float, int]] = []
    for entry in scored:
        if not front or entry[1] < front[-1][1] or entry[:2] == front[-1][:2]:
            front.append(entry)
    return [index for *_, index in front]

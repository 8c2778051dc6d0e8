"""`faults`: what failures cost."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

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
from designer.cli.text_tables import fitted
from designer.model import units
from designer.model.errors import InputError
from designer.model.text_table import TextTable
from designer.model.units import percent_text
from designer.model.validation import validate
from designer.solver.failures import wording
from designer.solver.failures.impact import FailureAnalyzer, FailureImpact, State
from designer.solver.failures.ranking import Ranking, rank_failures
from designer.solver.failures.reliability import Operations, Reliability, solve_reliability
from designer.solver.limits import expand_to_solve

if TYPE_CHECKING:
    from rich.console import RenderableType


def _setting(key: str, metavar: str) -> Any:
    field = Operations.model_fields[key]
    text = f"{field.description or 'For the random faults.'} By default {field.default}."
    return typer.Option(f"--{key.replace('_', '-')}", metavar=metavar, help=text)


def command(
    file: DesignArgument,
    fail: Annotated[
        list[str] | None,
        typer.Option("--fail", metavar="ID", help="Show the harm of just these, failed together."),
    ] = None,
    top: Annotated[int, typer.Option("--top", metavar="N", min=1, help="Rows to print.")] = 25,
    checkpoint_s: Annotated[float | None, _setting("checkpoint_s", "S")] = None,
    restart_s: Annotated[float | None, _setting("restart_s", "S")] = None,
    repair_h: Annotated[float | None, _setting("repair_h", "H")] = None,
    software_fit_per_gpu: Annotated[float | None, _setting("software_fit_per_gpu", "FIT")] = None,
    samples: Annotated[int | None, _setting("samples", "N")] = None,
    seed: Annotated[int | None, _setting("seed", "N")] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank every single failure by harm, and estimate interruptions from failure rates."""
    values = (checkpoint_s, restart_s, repair_h, software_fit_per_gpu, samples, seed)
    operations = _operations(dict(zip(Operations.model_fields, values, strict=True)))
    fabric = expand_to_solve(designer.load(file))
    with progress():
        if fail:
            damage = FailureAnalyzer(fabric)
            harm = damage.of(fail)
            result: dict[str, Any] = {"failed": fail, "healthy": damage.healthy, "harm": harm}
            lines = _harm_lines(damage.healthy, harm)
        else:
            ranking, reliability = rank_failures(fabric), solve_reliability(fabric, operations)
            result = vars(ranking) | {"worst": ranking.worst, "reliability": reliability}
            lines = _ranking_lines(ranking, reliability, top)
    if as_json:
        print_json(result)
    else:
        show(*lines)


def _operations(options: dict[str, Any]) -> Operations:
    try:
        return validate(
            Operations, {key: value for key, value in options.items() if value is not None}
        )
    except InputError as error:
        raise InputError(error.cause, error.fix, f"--{error.place.replace('_', '-')}") from None


def _harm_lines(healthy: State, harm: FailureImpact) -> Iterator["RenderableType"]:
    yield styled(f"Loss: {percent_text(harm.loss)} {wording.loss_text(harm)}", "bold")
    states = (healthy, harm.left)
    rows = [("Usable GPUs", *(f"{state.usable_gpus:,}" for state in states))]
    for tier in healthy.bisection | harm.left.bisection:
        cuts = (state.bisection.get(tier) for state in states)
        rows.append(
            (
                f"Bisection, {tier}",
                *(units.bandwidth_text(cut.GBps if cut else None) for cut in cuts),
            )
        )
    busbw = (units.bandwidth_text(state.all_reduce_busbw_GBps) for state in states)
    rows.append(("All-reduce bus bandwidth at 1 GiB (estimate)", *busbw))
    yield table(("", "Healthy", "Failed"), rows, right=(1, 2))
    if harm.domains:
        left = ((d.domain, str(d.gpus), str(d.usable)) for d in harm.domains)
        yield from ("", table(("Domain of", "GPUs", "Usable"), left, right=(1, 2)))


def _ranking_lines(
    ranking: Ranking, reliability: Reliability, top: int
) -> Iterator["RenderableType"]:
    yield styled("Single failures, worst first", "bold")
    yield from wording.ranking_sentences(ranking)
    yield from (wording.LOSS_MEANING, "", *fitted(wording.failure_table(ranking, top)))
    if len(ranking.failures) > top:
        yield f"And {len(ranking.failures) - top:,} lesser ones; see --top."
    yield from ("", styled("A job on all GPUs, from failure rates (estimate)", "bold"))
    yield from fitted(TextTable("", ("", "", ""), wording.reliability_rows(reliability), [1]))

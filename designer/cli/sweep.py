"""`sweep`: many variants of a design."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    DesignArgument,
    JsonOption,
    note,
    print_json,
    progress,
    show,
    styled,
)
from designer.cli.text_tables import fitted
from designer.formats.workload_file import find_workload_data, workload_from_data
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.files import check_outputs, write_atomically
from designer.model.inputs import note_input
from designer.model.units import counted, parse_size_bytes
from designer.solver.collectives import COLLECTIVES
from designer.studies.sweep.axes import grid, parse_axis
from designer.studies.sweep.outcome import Outcome
from designer.studies.sweep.points import Study
from designer.studies.sweep.questions import Question, answer
from designer.studies.sweep.variants import check_key, design_of

_MAX_ROWS = 100


def command(
    file: DesignArgument,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            "--vary", metavar="KEY=VALUES", help="Such as nodes=4..64:x2 or part:h100-sxm=h200-sxm."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change the design first."),
    ] = None,
    workload: Annotated[
        str | None,
        typer.Option(
            "--workload", metavar="JOB", help="Time this workload file, saved workload or preset."
        ),
    ] = None,
    collective: Annotated[
        str, typer.Option("--collective", metavar="KIND", help="With no workload, time this.")
    ] = "all_reduce",
    size: Annotated[
        str, typer.Option("--size", metavar="SIZE", help="The collective's size.")
    ] = "1GiB",
    limit: Annotated[
        bool, typer.Option("--limit", help="Find where the first rule or budget breaks.")
    ] = False,
    propose: Annotated[
        bool, typer.Option("--propose", help="Find the cheapest clusters that pass.")
    ] = False,
    upgrades: Annotated[
        bool, typer.Option("--upgrades", help="Rank upgrades by gain per dollar.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUT.csv", help="Write every point.")
    ] = None,
    designs: Annotated[
        Path | None,
        typer.Option("--designs", metavar="FOLDER", help="Save the designs of the Pareto fronts."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option("--workers", metavar="N", min=1, max=1024, help="Processes; else all cores."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Vary a design and compare cost and power with time. Run it again to resume after Ctrl-C."""
    flags: dict[Question, bool] = {"limit": limit, "propose": propose, "upgrades": upgrades}
    asked = [question for question, wanted in flags.items() if wanted]
    if len(asked) > 1:
        raise InputError(
            f"--{asked[0]} and --{asked[1]} are different questions.", "Ask one at a time."
        )
    if collective not in COLLECTIVES:
        raise InputError(
            f'"{collective}" is no collective.', suggest(collective, COLLECTIVES), "--collective"
        )
    if output is not None and (output.suffix.lower() != ".csv" or not output.parent.is_dir()):
        raise InputError(
            "the points are written as CSV.",
            "Name a .csv file in a folder that exists.",
            file=str(output),
        )
    design, name = _with_workload(designer.load(file), workload)
    note_input(Path(file), "source")
    check_outputs(output, designs)
    study = Study(_with_settings(design, settings or []), name, collective, parse_size_bytes(size))
    question: Question = asked[0] if asked else "sweep"
    axes = list(map(parse_axis, vary or ()))
    try:
        with progress():
            outcome = answer(question, study, axes, workers, scheduler)
    except KeyboardInterrupt:
        note("Stopped. Run the same command again to go on from here.")
        raise
    if outcome.resumed:
        note(f"Resumed: {counted(outcome.resumed, 'point')} had been solved by an unfinished run.")
    if as_json:
        print_json(outcome.to_dict())
    else:
        _show(outcome)
    fronts = {} if designs is None else _front_designs(outcome, designs)
    check_outputs(output, designs=fronts)
    if output is not None:
        write_atomically(output, outcome.csv())
    if designs is not None:
        _save_designs(fronts, designs)


def _with_workload(design: Design, workload: str | None) -> tuple[Design, str | None]:
    if workload is None or workload in design.workloads:
        return design, workload
    try:
        job = workload_from_data(find_workload_data(design, workload))
    except InputError as error:
        raise error.in_file(workload) from None
    name = Path(workload).stem
    return design.model_copy(update={"workloads": design.workloads | {name: job}}), name


def _with_settings(design: Design, settings: list[str]) -> Design:
    axes = list(map(parse_axis, settings))
    for axis in axes:
        check_key(design, axis.key)
        if len(axis.values) > 1:
            raise InputError("--set takes one value.", "Use --vary for several.", axis.key)
    return design_of(design, grid(axes)[0])


def _show(outcome: Outcome) -> None:
    points = outcome.table()
    show(*fitted(points._replace(rows=points.rows[:_MAX_ROWS])))
    if len(points.rows) > _MAX_ROWS:
        show(f"And {len(points.rows) - _MAX_ROWS:,} more; -o writes them all.")
    show("", *(styled(sentence, "bold") for sentence in outcome.conclusions))
    show(*outcome.reasons())


def _front_designs(outcome: Outcome, folder: Path) -> dict[Path, Design]:
    base = outcome.study.design
    return {
        folder / f"point-{index + 1}.json": design_of(base, outcome.points[index].variant)
        for index in sorted({index for front in outcome.fronts.values() for index in front})
    }


def _save_designs(designs: dict[Path, Design], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"the folder cannot be made: {error.strerror}.", "Name another.", file=str(folder)
        ) from None
    for path, design in designs.items():
        designer.save(design, path)
        note(f"Wrote {path}")

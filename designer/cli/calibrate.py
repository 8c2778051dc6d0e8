"""`calibrate`: a design against its owner's logs, or the model against published runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli import console
from designer.fabric.expand import expand
from designer.formats.nccl_tests import read_log
from designer.model.edits import apply_edit
from designer.model.errors import InputError
from designer.model.units import counted, fixed_percent_text, number_text
from designer.studies.calibration import DesignFit, Overlay, fit_design, overlay
from designer.studies.calibration.accuracy import Score, Trial
from designer.studies.calibration.published import read_runs
from designer.studies.calibration.refit import write_constants


def command(
    file: Annotated[str | None, typer.Argument(help="A design file or template.")] = None,
    logs: Annotated[
        list[Path] | None, typer.Argument(help="nccl-tests or rccl-tests logs, as text or JSON.")
    ] = None,
    collective: Annotated[str | None, typer.Option(help="For logs that do not name it.")] = None,
    algorithm: Annotated[str | None, typer.Option(help="The one that the runs forced.")] = None,
    fit: Annotated[bool, typer.Option("--fit", help="Fit the constants, and show them.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the design with fitted constants.")
    ] = None,
    published: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Score the model on these runs instead.")
    ] = None,
    resources: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="With --published: write refitted built-in constants."),
    ] = None,
    json: console.JsonOption = False,
) -> None:
    """Lay measured times over the projection, and say where the machine falls short."""
    if published is not None and file is None:
        _score(published, resources, json)
        return
    if file is None or not logs or published is not None or resources is not None:
        fix = "Write `calibrate FILE LOG...`, or `calibrate --published FOLDER`."
        raise InputError("give a design and its logs, or else a folder of published runs.", fix)
    with console.progress():
        design = designer.load(file)
        fabric = expand(design)
        sweeps = [sweep for path in logs for sweep in read_log(path, collective)]
        overlays = [overlay(fabric, sweep, algorithm) for sweep in sweeps]
        fitted = fit_design(design, sweeps, algorithm) if fit or output else None
    if not json:
        for each in overlays:
            _show_overlay(each)
    if fitted is not None and output is not None:
        fitted.require_sound()
        designer.save(apply_edit(design, fitted.edit), output)
    if json:
        console.print_json({"sweeps": overlays, "fit": fitted})
    elif fitted is not None:
        _show_fit(fitted, output)


def _show_overlay(found: Overlay) -> None:
    headings = ("size (B)", "measured (us)", "projected (us)", "low", "high", "ratio", "")
    columns = found.measured_us, found.projected_us, found.low_us, found.high_us
    rows = []
    for size, judged, measured, projected, low, high in zip(
        found.sizes_bytes, found.judged, *columns, strict=True
    ):
        mark = "slow" if measured > high else "fast" if measured < low else ""
        times = (f"{time_us:.2f}" for time_us in (measured, projected, low, high))
        rows.append(
            (str(size), *times, f"{measured / projected:.2f}", mark if judged else "not judged")
        )
    title = f"{found.source}: {found.collective} on {found.ranks_text}"
    console.show(title, "", console.table(headings, rows, right=range(6)), "")
    console.show(*found.verdicts, f"Mean error: {fixed_percent_text(found.error)}", "")


def _show_fit(fitted: DesignFit, output: Path | None) -> None:
    rows = [
        (c.entry, c.constant, number_text(c.before), number_text(c.after)) for c in fitted.changes
    ]
    console.show(
        console.table(("entry", "constant", "before", "fitted"), rows, right=(2, 3)),
        "",
        f"On the {counted(fitted.points, 'point')} fitted, the mean error goes from "
        f"{fixed_percent_text(fitted.error_before)} to {fixed_percent_text(fitted.error_after)}.",
    )
    if fitted.refusals:
        console.show("These cannot be saved:", *fitted.refusals)
    elif output:
        console.show(f"Saved in {output}.")
    else:
        console.show("Nothing was saved; -o saves the design with these.")


def _score(folder: Path, resources: Path | None, json: bool) -> None:
    with console.progress():
        trial = Trial(read_runs(folder))
        accuracy = trial.accuracy()
        if resources is not None:
            write_constants(trial, resources)
    if json:
        console.print_json(accuracy)
        return
    console.show(
        "Mean error, each publisher weighing the same. Left out: by a fit without them.", ""
    )
    _show_scores("runs", accuracy.overall)
    _show_scores("system", accuracy.by_system)
    _show_scores("collective", accuracy.by_collective)
    _show_scores("size", accuracy.by_size)


def _show_scores(heading: str, scores: Sequence[Score]) -> None:
    headings = (
        *(heading, "publishers", "points", "left out", "as shipped"),
        *("NCCL's formulas", "textbook ring", "between publishers"),
    )
    rows = [
        (
            *(s.name, str(s.publishers), f"{s.points:,}"),
            *map(
                fixed_percent_text,
                (s.left_out, s.shipped, s.nccl_formulas, s.textbook_ring, s.between_publishers),
            ),
        )
        for s in scores
    ]
    console.show(console.table(headings, rows, right=range(1, len(headings))), "")

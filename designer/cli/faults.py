"""`faults`: what failures cost."""

from typing import Annotated, Any

import typer

import designer
from designer.cli.console import DesignArgument, JsonOption, progress
from designer.cli.terminal import print_result
from designer.model.operations import Operations


def _setting(key: str, metavar: str) -> Any:
    field = Operations.model_fields[key]
    text = f"{field.description or 'For the random faults.'} By default {field.default}."
    return typer.Option(f"--{key.replace('_', '-')}", metavar=metavar, help=text)


def command(
    file: DesignArgument,
    fail: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Show the impact of just these, failed together."),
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
    """Rank every single failure by its impact, and estimate interruptions from failure rates."""
    with progress():
        result = designer.faults(
            file,
            fail=fail,
            top=top,
            checkpoint_s=checkpoint_s,
            restart_s=restart_s,
            repair_h=repair_h,
            software_fit_per_gpu=software_fit_per_gpu,
            samples=samples,
            seed=seed,
        )
    print_result(result, as_json)

"""`calibrate`: a design against its owner's logs, or the model against published runs."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli import console
from designer.cli.terminal import print_result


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
    as_json: console.JsonOption = False,
) -> None:
    """Lay measured times over the projection, and say where the machine falls short."""
    with console.progress():
        result = designer.calibrate(
            file,
            logs,
            collective=collective,
            algorithm=algorithm,
            fit=fit,
            output=output,
            published=published,
            resources=resources,
        )
    print_result(result, as_json)
    if result.design is not None and not as_json:
        unsaved = "Nothing was saved; -o saves the design with these."
        console.show(unsaved if output is None else f"Saved in {output}.")

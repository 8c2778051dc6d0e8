"""`workload`: how fast a model trains or serves on a design."""

from typing import Annotated

import typer

import designer
from designer.cli import console
from designer.cli.terminal import print_result


def command(
    file: console.DesignArgument,
    workload: Annotated[
        str,
        typer.Argument(
            metavar="WORKLOAD",
            help="A workload file, a Hugging Face config.json, a saved workload or a preset.",
        ),
    ],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as tp=8."),
    ] = None,
    per_node: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use the first N GPUs of each island.")
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="Find the best layout, or way to serve, and use it.")
    ] = False,
    scaling: Annotated[
        bool, typer.Option("--scaling", help="Show training efficiency as GPUs are added.")
    ] = False,
    place: Annotated[
        bool, typer.Option("--place", help="Choose the best GPUs; show what careless ones cost.")
    ] = False,
    busy: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="GPUs, blocks or hosts that are in use. Sets --place."),
    ] = None,
    partition: Annotated[
        list[str] | None,
        typer.Option(metavar="IDS", help="Ids, with spaces, that a job stays in. Sets --place."),
    ] = None,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep the workload in FILE by this name.")
    ] = None,
    as_json: console.JsonOption = False,
) -> None:
    """Estimate a training or inference job: its speed, memory, energy and cost."""
    with console.progress():
        result = designer.workload(
            file,
            workload,
            set=settings,
            per_node=per_node,
            search=search,
            scaling=scaling,
            place=place,
            busy=busy,
            partition=partition,
            save=save,
        )
    if save is not None:
        console.note(f'Saved as "{save}" in {file}.')
    print_result(result, as_json)

"""`catalog`: lists parts, link types, media and templates, and updates a design's saved entries."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import JsonOption, output_option
from designer.cli.terminal import print_result

command = typer.Typer(rich_markup_mode=None)


@command.callback(invoke_without_command=True)
def list_entries(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the parts, link types and media, your own included."""
    context.obj = as_json
    if context.invoked_subcommand is None:
        print_result(designer.catalog(), as_json)


@command.command()
def search(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="WORD...")],
    as_json: JsonOption = False,
) -> None:
    """List the entries that have every word in their id, name, vendor, kind or ports."""
    print_result(designer.catalog_search(words), as_json or context.obj)


@command.command()
def show(
    context: typer.Context,
    entry_id: Annotated[str, typer.Argument(metavar="ID")],
    as_json: JsonOption = False,
) -> None:
    """Show every spec of one entry, with its source and which specs are estimates."""
    print_result(designer.catalog_show(entry_id), as_json or context.obj)


@command.command()
def templates(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[TEMPLATE]")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the templates, or the parameters of one."""
    print_result(designer.catalog_templates(name), as_json or context.obj)


@command.command()
def folder(context: typer.Context, as_json: JsonOption = False) -> None:
    """Print the folder whose JSON files add your own entries to the catalog."""
    print_result(designer.catalog_folder(), as_json or context.obj)


@command.command()
def update(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A design file.")],
    output: Annotated[Path | None, output_option("Else FILE is replaced.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the changes.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Replace the catalog entries saved in a design with today's."""
    updated = designer.catalog_update(file, output=output, dry_run=dry_run)
    print_result(updated, as_json or context.obj)

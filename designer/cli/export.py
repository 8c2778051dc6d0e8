"""`export`: writes a design in another tool's format."""

from pathlib import Path
from typing import Annotated

import typer

import designer
from designer.cli.console import (
    DesignArgument,
    JsonOption,
    NamingOption,
    output_option,
    progress,
    write,
)
from designer.cli.terminal import print_notes, print_result
from designer.formats.exporting import WRITERS


def command(
    file: DesignArgument,
    to: Annotated[str, typer.Option(metavar="FORMAT", help=f"{', '.join(WRITERS)}.")],
    output: Annotated[Path, output_option("The file to write, or -. For netbox, a folder.")],
    naming: NamingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a design for another tool. What the format cannot express goes to standard error."""
    is_piped = output == Path("-")
    with progress():
        exported = designer.export(file, to, output=None if is_piped else output, naming=naming)
    if is_piped:
        print_notes(exported)
        for piece in exported._exported.pieces():
            write(piece)
    else:
        print_result(exported, as_json)

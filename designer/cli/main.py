"""Finds the command, runs it, and turns bad input into a message and exit status 2."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from designer import __version__
from designer.model.errors import InputError, nearest

PROGRAM = "fabric-designer"

# Each is a module of this folder with a function, or a typer app, named `command`. Only the one
# that is run gets imported.
COMMANDS = {
    "new": "new",
    "solve": "solve",
    "check": "check",
    "collective": "collective",
    "workload": "workload",
    "import": "import_",
    "export": "export",
    "report": "report",
    "catalog": "catalog",
    "calibrate": "calibrate",
    "diff": "diff",
    "faults": "faults",
    "sweep": "sweep",
    "place": "place",
    "hall": "hall",
    "power": "power",
    "links": "links",
    "cables": "cables",
    "bom": "bom",
    "prices": "prices",
}

_BAD_INPUT, _INTERRUPTED = 2, 130


def is_for_window(arguments: list[str]) -> bool:
    """Say whether the arguments are at most some files to open, and no (misspelt) command."""
    if any(name.endswith("_FABRIC_DESIGNER_COMPLETE") for name in os.environ):
        return False
    if not arguments:
        return True
    first = arguments[0]
    if first in COMMANDS or any(argument.startswith("-") for argument in arguments):
        return False
    if Path(first).is_file() or Path(first).suffix:
        return True
    from designer.topologies.registry import template_names

    return first in template_names() or nearest(first, COMMANDS) is None


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Design GPU systems. With no command, `fabric-designer FILE` opens the window.

    FILE is a design file or a template's name. Exit status: 0 done, 1 check failed, 2 bad input.
    """


def build_app(names: list[str]) -> typer.Typer:
    """Return the program with the named commands."""
    app = typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_program)
    for name in names:
        command = import_module(f"designer.cli.{COMMANDS[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    first = arguments[0] if arguments else ""
    names = [first] if first in COMMANDS else [] if first == "--version" else list(COMMANDS)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        build_app(names)(arguments, prog_name=PROGRAM)
    except SystemExit as exit_:
        return exit_.code if isinstance(exit_.code, int) else 0
    except InputError as error:
        print(error, file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0

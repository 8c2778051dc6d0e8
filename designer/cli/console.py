"""Terminal output shared by the commands. Users' text is never read as markup."""

import errno
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from designer.model.errors import InputError
from designer.model.progress import watching

# Pieces of text, each with its rich style.
Line = list[tuple[str, str]]


def complete_templates(incomplete: str) -> list[str]:
    """Offer the templates to a shell, unless a file matches: it offers those itself."""
    from designer.topologies.registry import template_names

    if any(path.name.startswith(incomplete) for path in Path().iterdir()):
        return []
    return [name for name in template_names() if name.startswith(incomplete)]


DesignArgument = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A design file or template.", autocompletion=complete_templates
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
NamingOption = Annotated[
    list[str] | None,
    typer.Option(
        "--naming",
        metavar="KEY=PATTERN",
        help="How a row, rack, device, end or label is named, as in device={rack}-{role}{number}.",
    ),
]
MwOption = Annotated[
    float | None, typer.Option("--mw", help="The hall's power for equipment, at the wall.")
]
FacilityMwOption = Annotated[
    float | None, typer.Option("--facility-mw", help="Its power with cooling included.")
]
PositionsOption = Annotated[int | None, typer.Option("--positions", help="Its rack positions.")]
AirMwOption = Annotated[float | None, typer.Option("--air-mw", help="Its air cooling.")]
LiquidMwOption = Annotated[float | None, typer.Option("--liquid-mw", help="Its liquid cooling.")]
RackKwOption = Annotated[float | None, typer.Option("--rack-kw", help="The power limit of a rack.")]
FloorLoadOption = Annotated[
    float | None,
    typer.Option("--floor-kg-per-m2", metavar="KG", help="What a square metre of floor bears."),
]
RackUnitsOption = Annotated[int | None, typer.Option("--rack-units", help="The room in a rack.")]

# Without a terminal nothing is wrapped, so that a log can be searched by line.
_PIPE_WIDTH = 2000
_COLOUR_VARIABLES = ("FORCE_COLOR", "TTY_COMPATIBLE")
_QUIET_SECONDS = 0.5
# Windows reports a closed pipe as an invalid argument.
_CLOSED_ON_WINDOWS = ("win32", errno.EINVAL)
_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), *range(127, 160)), "�")


def output_option(help_text: str) -> Any:
    return typer.Option("--output", "-o", metavar="OUT", help=help_text)


def write(text: str) -> None:
    """Write to standard output. A closed pipe changes nothing, not even the exit status."""
    try:
        _send(text, sys.stdout)
    except OSError as error:
        if isinstance(error, BrokenPipeError) or (sys.platform, error.errno) == _CLOSED_ON_WINDOWS:
            return
        cause = f"it cannot be written: {error.strerror}."
        raise InputError(cause, "Send it elsewhere.", file="standard output") from None


def _send(text: str, stream: TextIO) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Python would otherwise try again at exit, and then complain and change the status.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def print_json(result: Any) -> None:
    """Print a result as one JSON object."""
    from designer.model.results import to_json_data

    write(json.dumps(to_json_data(result), indent=2, allow_nan=False) + "\n")


def printable(text: str) -> str:
    """Return text with nothing in it that a terminal would act on."""
    return text.translate(_CONTROLS).expandtabs()


def styled(text: str, style: str = "") -> Line:
    """Return text to show as it is, in a rich style."""
    return [(printable(text), style)]


def show(*items: Line | str) -> None:
    """Print lines, wrapped and in colour on a terminal unless NO_COLOR is set."""
    lines = [styled(item) if isinstance(item, str) else item for item in items]
    if sys.stdout.isatty() or any(name in os.environ for name in _COLOUR_VARIABLES):
        text = _for_terminal(lines)
    else:
        text = "".join("".join(piece for piece, _ in line) + "\n" for line in lines)
    write("".join(f"{line.rstrip()}\n" for line in text.splitlines()))


def _for_terminal(lines: list[Line]) -> str:
    from rich.console import Console, detect_legacy_windows
    from rich.text import Text

    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    # Windows' older console would print the colour codes as text.
    plain = bool(os.environ.get("NO_COLOR")) or detect_legacy_windows()
    console = Console(width=width, color_system=None if plain else "auto", highlight=False)
    with console.capture() as capture:
        for line in lines:
            console.print(Text.assemble(*line))
    return capture.get()


def note(text: str) -> None:
    """Tell the user something on standard error, apart from the result."""
    with suppress(OSError):
        _send(f"{text.translate(_CONTROLS)}\n", sys.stderr)


@contextmanager
def progress() -> Iterator[None]:
    """Show the progress of long work on a terminal's standard error. Ctrl-C cancels it."""
    next_time, drawn = time.monotonic() + _QUIET_SECONDS, 0

    def draw(stage: str, fraction: float | None) -> None:
        nonlocal next_time, drawn
        if time.monotonic() >= next_time:
            line = stage if fraction is None else f"{stage} {fraction:.0%}"
            line = f"Working: {line} (Ctrl-C cancels)"[:79]
            print(f"\r{line:<{drawn}}", end="", file=sys.stderr, flush=True)
            next_time, drawn = time.monotonic() + 0.1, len(line)

    try:
        with watching(draw if sys.stderr.isatty() else None):
            yield
    finally:
        if drawn:
            print(f"\r{'':<{drawn}}\r", end="", file=sys.stderr, flush=True)

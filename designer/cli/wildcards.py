"""Expands `*`, `?` and `~` on Windows, whose shells leave that to the program."""

import glob
import os
import sys


def expand_wildcards(arguments: list[str]) -> list[str]:
    """Return the arguments as a Unix shell would pass them; what matches no file stays as it is."""
    if sys.platform != "win32":
        return arguments
    return [name for argument in arguments for name in _matches(argument)]


def _matches(argument: str) -> list[str]:
    if argument.startswith(("~/", "~\\")):
        argument = os.path.expanduser("~") + argument[1:]  # noqa: PTH111 - Path would respell it.
    # Brackets are no wildcard on Windows, and ids such as node[0] hold them.
    pattern = argument.replace("[", "[[]")
    return sorted(glob.glob(pattern, recursive=True)) or [argument]  # noqa: PTH207

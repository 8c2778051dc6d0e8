"""What every form of a check's outcome shares."""

from contextlib import suppress
from pathlib import Path

BAD_INPUT = "bad-input"


def repository_path(file: str) -> Path:
    """Return a path from the working folder where it is inside it, as code hosts want it."""
    with suppress(ValueError):
        return Path(file).absolute().relative_to(Path.cwd())
    return Path(file)

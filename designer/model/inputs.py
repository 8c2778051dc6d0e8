"""Remembers which files a piece of work has read, so that it writes over none of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

# A "source" is a design that another is made from, and so is not rewritten in place.
InputRole = Literal["read", "source"]
# Device and inode, which every link to a file and every spelling of its path share.
FileKey = tuple[int, int] | str

_inputs: ContextVar[dict[FileKey, InputRole] | None] = ContextVar("inputs", default=None)


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Refuse to write over any file that is read inside the `with`, or the decorated function."""
    outer = _inputs.get()
    token = _inputs.set({} if outer is None else outer)
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: Path, role: InputRole = "read") -> None:
    """Count a file as an input of the work under way. `files.read_bytes` does this itself."""
    inputs = _inputs.get()
    if inputs is not None and path.exists() and inputs.get(key := file_key(path)) != "source":
        inputs[key] = role


def input_role(path: Path) -> InputRole | None:
    """Say how the work under way has used a file, if at all."""
    return (_inputs.get() or {}).get(file_key(path))


def file_key(path: Path) -> FileKey:
    """Return what tells a file from all others; for one yet to be made, its full path."""
    real = Path(os.path.realpath(path))
    with suppress(OSError):
        if (status := real.stat()).st_ino:  # Some network drives number no files.
            return status.st_dev, status.st_ino
    return os.path.normcase(real)

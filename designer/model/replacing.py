"""Swaps a file's content through a draft beside it, and keeps who may use the file."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def replace_content(path: Path, pieces: Iterable[bytes]) -> None:
    """Give a file new content, so that a full disk or a kill leaves a whole copy."""
    prefix = f".{path.name[:50]}."  # At four bytes a character, this still fits in a file name.
    _clear_drafts(path.parent, prefix)
    with _new_draft(path.parent, prefix) as (draft, stream):
        can_swap = not path.exists() or _take_on_access(draft, path)
        stream.writelines(pieces)
        stream.flush()
        os.fsync(stream.fileno())
        if sys.platform == "win32":
            stream.close()  # Windows renames no open file.
        if can_swap:
            draft.replace(path)
        else:
            _overwrite(path, draft.read_bytes())


@contextmanager
def _new_draft(folder: Path, prefix: str) -> Iterator[tuple[Path, BinaryIO]]:
    """A draft is locked while its save runs, and the system unlocks that of a killed one."""
    while True:
        draft = folder / f"{prefix}{secrets.token_hex(4)}.tmp"
        try:
            with draft.open("xb") as stream:
                with suppress(OSError):  # Where there are no locks, no draft is cleared either.
                    _lock(stream, wait=True)
                if draft.exists():  # Another save may have cleared it just before the lock.
                    yield draft, stream
                    return
        finally:
            with suppress(OSError):
                draft.unlink()


def _clear_drafts(folder: Path, prefix: str) -> None:
    is_draft = re.compile(rf"{re.escape(prefix)}[0-9a-f]{{8}}\.tmp").fullmatch
    for draft in folder.glob(".*.tmp"):
        if is_draft(draft.name):
            with suppress(OSError), draft.open("r+b") as stream:
                _lock(stream, wait=False)
                if sys.platform == "win32":
                    stream.close()  # There, a file that a save has open cannot be removed.
                draft.unlink()


def _lock(stream: BinaryIO, wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _take_on_access(draft: Path, path: Path) -> bool:
    """Copy owner, group, mode and access lists. Say whether the draft can stand in for the file."""
    old = path.stat()
    if sys.platform != "win32":
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):  # Some network drives have no modes.
        shutil.copystat(path, draft)
        os.utime(draft)
    return old.st_nlink <= 1 and draft.stat().st_gid == old.st_gid


def _overwrite(path: Path, data: bytes) -> None:
    """Write into the file itself, since a swap would part it from its hard links or its group."""
    old = path.read_bytes()
    try:
        _write_into(path, data)
    except BaseException:
        _write_into(path, old)
        raise


def _write_into(path: Path, data: bytes) -> None:
    with path.open("r+b") as stream:
        stream.write(data)
        stream.truncate()
        stream.flush()
        os.fsync(stream.fileno())

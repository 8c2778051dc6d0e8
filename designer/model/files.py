"""Reads text and JSON as people really save them, and writes files whole or not at all."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from designer.model.errors import InputError, naming_file
from designer.model.inputs import file_key, input_role, note_input
from designer.model.replacing import replace_content

MAX_FILE_BYTES = 256_000_000

_DESIGN_KEYS = {"format", "components", "blocks"}
# White space and byte order marks, in any Unicode encoding.
_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"
_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))


def read_bytes(path: Path) -> bytes:
    """Return a file's content, refusing one past the size limit before reading it."""
    try:
        note_input(path)
        too_large = path.stat().st_size > MAX_FILE_BYTES
        with path.open("rb") as stream:
            content = b"" if too_large else stream.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise InputError("there is no such file.", "Check the path.", file=str(path)) from None
    except IsADirectoryError:
        raise InputError("this is a folder.", "Name a file in it.", file=str(path)) from None
    except OSError as error:
        cause = f"it cannot be read: {error.strerror}."
        raise InputError(cause, "Check the path and its permissions.", file=str(path)) from None
    if too_large or len(content) > MAX_FILE_BYTES:
        cause = "the file is past the size limit of 256 MB."
        raise InputError(cause, "Describe repeated hardware with counted blocks.", file=str(path))
    return content


def decode(content: bytes) -> str:
    """Return the text in UTF-8, UTF-16, UTF-32, Windows-1252 or Latin-1 bytes."""
    from charset_normalizer import from_bytes  # JSON does without it, and so starts sooner.

    # With no sample to score, the first candidate that fits is taken. Scoring is made for prose,
    # and takes a short UTF-8 table with one accent for Windows-1252.
    candidates = [json.detect_encoding(content).removesuffix("-sig"), "cp1252", "latin_1"]
    matches = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=candidates, preemptive_behaviour=False
    )
    return _plain(str(matches.best()))


def _plain(text: str) -> str:
    """Return text without a BOM, in lines that end in a line feed."""
    if "\0" in text:
        cause = "this is a binary file, or damaged text."
        raise InputError(cause, "Check that it is the right file, and whole.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """Return a file's text, with lines that end in a line feed."""
    with naming_file(path):
        return decode(read_bytes(path))


def read_json_text(path: Path) -> str:
    """Return the text of a JSON file, which is always Unicode."""
    content = read_bytes(path)
    try:
        return _plain(content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        cause = f"this is not {error.encoding.upper()} text: it is binary or otherwise encoded."
        raise InputError(cause, "Save it as UTF-8.", f"line {line}", str(path)) from None
    except InputError as error:
        raise error.in_file(path) from None


def parse_json(text: str) -> Any:
    """Parse JSON, refusing a repeated key since one of its values would be lost."""
    if not text.strip():
        raise InputError("the file is empty.", "Restore it from a copy, or start a new one.")
    try:
        return json.loads(text, object_pairs_hook=_unique_keys, parse_float=_number)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(*_json_fault(text, error), place) from None
    except RecursionError:
        raise InputError(
            "the JSON is nested too deeply.", "Check that it is the right file."
        ) from None
    except InputError:
        raise
    except ValueError:
        raise InputError("a number has too many digits.", "Write an ordinary number.") from None


def read_json(path: Path) -> Any:
    """Return the data of a JSON file."""
    with naming_file(path):
        return parse_json(read_json_text(path))


def _number(text: str) -> float:
    """JSON has one kind of number, so 8.0 and 1e3, as scripts write them, are whole."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        place = f"the object with keys {', '.join(list(data)[:4])}"
        raise InputError(f'the key "{key}" is given twice.', "Remove or rename one.", place)
    return data


def _json_fault(text: str, error: json.JSONDecodeError) -> tuple[str, str]:
    before, rest = text[: error.pos].rstrip(), text[error.pos :].lstrip()
    if rest.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "the file holds a merge conflict marker.", "Finish the merge."
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments.", 'Remove it, or move the text to a "description".'
    if rest.startswith(("'", "\u201c", "\u201d")):
        return "JSON takes only straight double quotes.", 'Replace the quotes with ".'
    if rest.startswith("\u00a0") or text[error.pos : error.pos + 1] == "\u00a0":
        return "there is a no-break space here.", "Replace it with an ordinary space."
    if (before.endswith(",") and rest[:1] in ("]", "}")) or "trailing comma" in error.msg:
        return "there is a comma before a closing bracket.", "Remove the comma."
    if not before:
        return "this is not JSON.", "The file must start with {. Check that it is the right one."
    if not rest or error.msg.startswith("Unterminated") or text.count("{") > text.count("}"):
        return "the JSON is cut short.", "Close its brackets, or restore the file from a copy."
    return f"this is not valid JSON ({error.msg.removesuffix(' at')}).", "Correct it there."


def write_atomically(
    path: Path, content: str | bytes | Iterable[str], is_design: bool = False
) -> None:
    """Replace a file in one step, unless `check_outputs` refuses it. Text may come in pieces."""
    pieces = [content] if isinstance(content, str | bytes) else content
    data = (
        own.encode(errors="backslashreplace") if isinstance(own, str) else own for own in pieces
    )
    try:
        _check_output(path, is_design)
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.writelines(data)
        else:
            replace_content(Path(os.path.realpath(path)), data)
    except OSError as error:
        cause = f"it cannot be written: {error.strerror or error}."
        fix = (
            "Any earlier file is unchanged. Check the folder and its free space, or save elsewhere."
        )
        raise InputError(cause, fix, file=str(path)) from None


def check_outputs(*paths: Path | None, designs: Iterable[Path] = ()) -> None:
    """Refuse to lose a file. Work with several outputs calls this before it writes the first.

    No output replaces a read-only file, another output, or a file read under `guarding_inputs`,
    but a design may be rewritten in place. Only a design replaces a design.
    """
    keys = set()
    outputs = [(path, False) for path in paths if path] + [(path, True) for path in designs]
    for path, is_design in outputs:
        _check_output(path, is_design)
        if (key := file_key(path)) in keys and not _is_stream(path):
            raise InputError("two outputs name this file.", "Give each its own.", file=str(path))
        keys.add(key)


def _check_output(path: Path, is_design: bool) -> None:
    old = Path(os.path.realpath(path))
    if not old.is_file():
        return
    role, fix = input_role(old), "Name another file to write."
    if not is_design and _holds_design(old):
        cause = "this is a design, and the output would replace it."
    elif role == "source" or (role == "read" and not _holds_design(old)):
        cause = "this is one of the inputs, and the output would replace it."
    elif not (old.stat().st_mode & 0o222 and os.access(old, os.W_OK)):
        cause, fix = "the file is read-only.", "Make it writable, or name another file."
    else:
        return
    raise InputError(cause, fix, file=str(path))


def _holds_design(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            # An earlier export can be hundreds of megabytes, and its first character tells.
            is_other = stream.read(4096).lstrip(_BEFORE_JSON)[:1] not in b"{"
        too_large = path.stat().st_size > MAX_FILE_BYTES
        data = None if too_large or is_other else json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(data, dict) and not _DESIGN_KEYS.isdisjoint(data)


def _is_stream(path: Path) -> bool:
    """A device or a pipe is added to and not replaced: /dev/stdout may lead to a log."""
    return path.parent in _DEVICE_FOLDERS or (path.exists() and not path.is_file())

"""Reads and writes design files, and gives their JSON Schema for editors and other tools."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from designer.model.design import FORMAT, Design
from designer.model.edits import Put, apply_unchecked
from designer.model.errors import InputError, naming_file
from designer.model.files import parse_json, read_json_text, write_atomically
from designer.model.inputs import note_input
from designer.model.snapshot import cablings_of, with_catalog
from designer.model.structure import check_structure
from designer.model.validation import validate

_LINE_WIDTH = 140
_one_line = json.JSONEncoder(ensure_ascii=False).encode
_FIRST_KEYS = (
    "format",
    "name",
    "description",
    "template",
    "parts",
    "link_types",
    "media",
    "blocks",
)
_LAST_KEYS = ("layout", "catalog")


def design_from_data(data: object) -> Design:
    """Build and check a design from JSON data."""
    if isinstance(data, dict):
        version = data.get("format")
        if isinstance(version, int) and version > FORMAT:
            cause = f"this file is in format {version}, newer than this release's format {FORMAT}."
            raise InputError(cause, "Upgrade Fabric Designer to open it.", "format")
        if "format" in data and type(version) is not int:
            raise InputError("expected a whole number.", f'Write "format": {FORMAT}.', "format")
        data = {key: value for key, value in data.items() if key != "$schema"}
    design = validate(Design, data)
    check_structure(design)
    return design


def design_from_text(text: str) -> Design:
    """Build and check a design from JSON text."""
    return design_from_data(parse_json(text))


def read_design(path: Path) -> Design:
    """Read and check a design file."""
    with naming_file(path):
        design = design_from_text(read_json_text(path))
        return _with_files(design, lambda file: os.path.normpath(path.absolute().parent / file))


def _with_files(design: Design, respell: Callable[[str], str]) -> Design:
    """Respell the paths in a design: on disk they start at its folder, in memory at the root."""
    steps = [
        Put((*where, "touchstone"), {key: respell(file) for key, file in own.touchstone.items()})
        for where, own in cablings_of(design)
        if own.touchstone
    ]
    return apply_unchecked(design, steps)


def _from_folder(folder: Path, file: str) -> str:
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # It is on another drive.
        return file


def read_source_design(path: Path) -> Design:
    """Read a design that another is built from, and that the result must not replace."""
    note_input(path, "source")
    return read_design(path)


def design_to_data(design: Design) -> dict[str, Any]:
    """Return a design as JSON data in a stable order, leaving out what is at its default."""
    data = design.model_dump(mode="json", exclude_defaults=True) | {"format": FORMAT}
    middle = [key for key in data if key not in _FIRST_KEYS + _LAST_KEYS]
    return {key: data[key] for key in (*_FIRST_KEYS, *middle, *_LAST_KEYS) if key in data}


def design_to_text(design: Design) -> str:
    """Return the text of a design's file, with the catalog entries that it uses."""
    return json_text(design_to_data(with_catalog(design)))


def write_design(design: Design, path: Path) -> None:
    """Save a design, whole or not at all."""
    design = _with_files(design, partial(_from_folder, path.parent))
    write_atomically(path, design_to_text(design), is_design=True)


def json_text(data: Any) -> str:
    """Indent JSON for people and diffs: a short object, such as a link, stays on one line."""
    return _indent(whole_numbers(data), "", expand=2) + "\n"


def whole_numbers(value: Any) -> Any:
    """Return JSON data with 25 in place of 25.0, as a person would write it."""
    if isinstance(value, dict):
        return {key: whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _indent(value: Any, margin: str, expand: int) -> str:
    """`expand` is how many more levels are spread over lines even when they would fit on one."""
    if not value or not isinstance(value, dict | list):
        return _one_line(value)
    is_table = isinstance(value, list) and isinstance(value[0], dict)
    if expand <= 0 and not is_table:
        line = _one_line(value)
        if len(margin) + len(line) <= _LINE_WIDTH:
            return line
    inner = margin + "  "
    if isinstance(value, list):
        rows = [inner + _indent(item, inner, expand - 1) for item in value]
        return "[\n" + ",\n".join(rows) + f"\n{margin}]"
    rows = [
        f"{inner}{_one_line(key)}: {_indent(item, inner, expand - 1)}"
        for key, item in value.items()
    ]
    return "{\n" + ",\n".join(rows) + f"\n{margin}}}"


class _WithoutTitles(GenerateJsonSchema):
    """A title made from a key's name says nothing that the key does not."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def design_schema() -> dict[str, Any]:
    """Return the schema. It checks keys, types and ranges, but not that names resolve."""
    schema = Design.model_json_schema(schema_generator=_WithoutTitles)
    schema["properties"]["$schema"] = {"type": "string", "description": "Ignored when read."}
    return {"$schema": _WithoutTitles.schema_dialect} | schema | {"title": "Fabric Designer design"}

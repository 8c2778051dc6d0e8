"""Turns JSON data into records, and pydantic's complaints into errors that a person can act on."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from designer.model.base import annotation_of
from designer.model.errors import InputError, Place, place_text, suggest

RecordT = TypeVar("RecordT", bound=BaseModel)

_EXPECTED = {
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "float_type": "a number",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "tuple_type": "a list in [ ]",
    "dict_type": "an object in { }",
    "model_type": "an object in { }",
    "model_attributes_type": "an object in { }",
    "finite_number": "a finite number",
    "string_pattern_mismatch": "a name with no line breaks or control characters",
    "string_too_short": "text that is not empty",
    "string_unicode": "valid Unicode text",
}


def validate(model: type[RecordT], data: object, within: Place = ()) -> RecordT:
    """Build a record from JSON data, or raise an InputError that names place, cause and fix."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise _explain(model, data, error.errors(), within) from None


def _explain(
    model: type[BaseModel], data: object, errors: list[ErrorDetails], within: Place
) -> InputError:
    located = [(_place_in(data, error), error) for error in errors]
    # A misspelt key also shows up as a missing one, and the misspelling is the cause.
    place, error = next((e for e in located if e[1]["type"] == "extra_forbidden"), located[0])
    # Each member of a union complains; the one that got furthest is the one that was meant.
    rivals = [entry for entry in located if entry[0][: len(place)] == place]
    if error["type"] != "extra_forbidden":
        place, error = max(rivals, key=lambda e: (len(e[0]), not e[1]["type"].endswith("_type")))
    cause, fix = _cause_and_fix(model, place, error)
    return InputError(cause, fix, place_text([*within, *place]) or "top level")


def _place_in(data: Any, error: ErrorDetails) -> list[str | int]:
    """Follow an error's location through the data, dropping pydantic's union labels."""
    place: list[str | int] = []
    for step in error["loc"]:
        in_list = isinstance(data, list | tuple) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, dict) and step in data):
            place.append(step)
            data = data[step]
    return place


def _cause_and_fix(model: type[BaseModel], place: Place, error: ErrorDetails) -> tuple[str, str]:
    kind, context = error["type"], error.get("ctx", {})
    found = _shown(error["input"])
    if kind == "extra_forbidden":
        key = str(place[-1])
        return f'"{key}" is not a key here.', suggest(key, _keys_at(model, place[:-1]), "remove it")
    if kind == "missing":
        step = error["loc"][-1]
        if isinstance(step, int):
            return f"{found} has too few items.", "Add the missing item."
        return f'"{step}" is missing.', f'Add "{step}".'
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"]) or [context["expected"]]
        return f"{found} is not allowed here.", suggest(str(error["input"]), choices)
    if isinstance(error["input"], float) and error["input"] - error["input"] != 0:
        return f"{found} is not a finite number.", "Write an ordinary number."
    if kind in ("greater_than", "greater_than_equal"):
        least = float(context.get("ge", context.get("gt", 0)))
        above = kind == "greater_than" or 0 < least < 1e-6
        wanted = f"above {round(least, 6):g}" if above else f"of {least:g} or more"
        cause = "negative" if error["input"] < 0 else "too small"
        return f"{found} is {cause}.", f"Use a number {wanted}."
    if kind in ("less_than", "less_than_equal"):
        limit = context.get("le", context.get("lt"))
        return f"{found} is past the limit of {limit:,.15g}.", "Use a smaller number."
    if kind == "too_long":
        return f"{found} has too many items.", f"Keep {context['max_length']}."
    if kind == "string_too_long":
        return f"{found} is past the limit of {context['max_length']:,} characters.", "Shorten it."
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, found {found}.", f"Write {_EXPECTED[kind]}."
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{message[:1].lower()}{message[1:]}.", "Correct the value."


def _shown(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
    except (ValueError, RecursionError):
        text = "this value"
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= 60 else f"{text[:57]}..."


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    """Return the keys that the record at `place` accepts."""
    annotations: list[Any] = [model]
    for step in place:
        annotations = [inner for outer in annotations for inner in _step_into(outer, step)]
    records = (record for annotation in annotations for record in _alternatives(annotation))
    return [key for record in records for key in getattr(record, "model_fields", ())]


def _alternatives(annotation: Any) -> Iterator[Any]:
    if getattr(annotation, "__origin__", None) in (dict, tuple) or not get_args(annotation):
        yield annotation
    else:
        for member in get_args(annotation):
            yield from _alternatives(member)


def _step_into(annotation: Any, step: str | int) -> Iterator[Any]:
    for member in _alternatives(annotation):
        if isinstance(member, type) and issubclass(member, BaseModel):
            if step in member.model_fields:
                yield annotation_of(member, str(step))
        else:
            yield from get_args(member)

"""Values that a script passes, read as a design file's are."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from designer.model.errors import InputError
from designer.model.files import parse_json


def as_json_value(value: object) -> Any:
    """Return a value as JSON data: numpy's numbers become Python's, and 8.0 becomes 8."""
    return parse_json(json.dumps(value, default=_convert))


def _convert(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    fix = "Give a number, text, True or False, a list or a dict."
    raise InputError(f"a design cannot hold a {type(value).__name__}.", fix)

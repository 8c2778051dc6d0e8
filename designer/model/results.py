"""How results, which are plain dataclasses, become JSON."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from designer.model.base import Record

# Field metadata for per-part arrays and edits, which the window needs and `--json` leaves out.
NOT_IN_JSON = {"json": False}

# Twelve digits drop the noise that the order of a sum leaves, and nothing that anyone measured.
_DIGITS = 12


def to_json_data(value: Any) -> Any:
    """Return a result as JSON data, in which a number that is not finite is null."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return float(f"{value:.{_DIGITS}g}") if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Sequence):
        return [to_json_data(item) for item in value]
    if dataclasses.is_dataclass(value):
        shown = (field for field in dataclasses.fields(value) if field.metadata.get("json", True))
        return {f.metadata.get("key", f.name): to_json_data(getattr(value, f.name)) for f in shown}
    if isinstance(value, Record):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return {str(key): to_json_data(item) for key, item in value.items()}
    raise TypeError(f"{type(value).__name__} is not a result")

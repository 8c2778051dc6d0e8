"""Reads what to vary: `nodes=8,16,32`, `site.inlet_air_c=20..45:5`, `nodes=4..256:x2`."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from designer.model.errors import InputError
from designer.model.units import counted

Value = bool | int | float | str
# The settings that make one design of a sweep, by key.
Variant = dict[str, Value]
Axes = str | Iterable[str] | Mapping[str, object]

MAX_POINTS = 100_000
_STEPS_OF_A_REAL_RANGE = 10
_NUMBER = r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:e-?[0-9]{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})(?:\s*:\s*(x?)({_NUMBER}))?", re.I)


@dataclass(frozen=True)
class Axis:
    key: str
    values: tuple[Value, ...]


def parse_axis(text: str) -> Axis:
    """Read `KEY=VALUES`, where the values are a list of values and ranges."""
    key, _, listed = (piece.strip() for piece in text.partition("="))
    pieces = [piece.strip() for piece in listed.split(",") if piece.strip()]
    if not key or not pieces:
        fix = "Write it as nodes=8,16,32 or nodes=4..256:x2 or site.inlet_air_c=20..45:5."
        raise InputError(f'"{text}" is not KEY=VALUES.', fix)
    return Axis(key, tuple(dict.fromkeys(value for piece in pieces for value in _values(piece))))


def read_axes(given: Axes) -> list[Axis]:
    """Read `KEY=VALUES` texts, or a mapping of each key to a list, a value or such a text."""
    if not isinstance(given, Mapping):
        return [parse_axis(str(text)) for text in ([given] if isinstance(given, str) else given)]
    return [_axis_of(str(key), values) for key, values in given.items()]


def _axis_of(key: str, values: object) -> Axis:
    if isinstance(values, str):
        return parse_axis(f"{key}={values}")
    listed = values if isinstance(values, Iterable) else [values]
    plain = [value.item() if isinstance(value, np.generic) else value for value in listed]
    usable = [
        v for v in plain if isinstance(v, str | int) or (isinstance(v, float) and math.isfinite(v))
    ]
    if not plain or len(usable) < len(plain):
        fix = "Give one or more finite numbers, names, or True and False."
        raise InputError(f"{plain} is no list of values.", fix, key)
    return Axis(key, tuple(dict.fromkeys(usable)))


def grid(axes: Sequence[Axis]) -> list[Variant]:
    """Return every combination of the axes' values, the last axis changing fastest."""
    keys = [axis.key for axis in axes]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f'"{twice[0]}" is given twice.', "List all of its values in one place.")
    if (size := math.prod(len(axis.values) for axis in axes)) > MAX_POINTS:
        raise _too_many(size)
    return [dict(zip(keys, values, strict=True)) for values in product(*(a.values for a in axes))]


def _too_many(size: int) -> InputError:
    cause = f"that is {counted(size, 'point')}, past the limit of {MAX_POINTS:,}."
    return InputError(cause, "Use fewer values, or larger steps.")


def _value(text: str) -> Value:
    if re.fullmatch(_NUMBER, text, re.I):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    return json.loads(text.lower()) if text.lower() in ("true", "false") else text


def _values(text: str) -> list[Value]:
    match = _RANGE.fullmatch(text)
    if match is None:
        return [_value(text)]
    first, last, is_factor = float(match[1]), float(match[2]), bool(match[3])
    whole = all(isinstance(_value(number), int) for number in (match[1], match[2], match[4] or "1"))
    usual = 1 if whole else abs(last - first) / _STEPS_OF_A_REAL_RANGE or 1
    step = abs(float(match[4] or usual))
    if step == 0 or (is_factor and (step <= 1 or min(first, last) <= 0)):
        raise InputError(
            f'the range "{text}" never ends.', "Use a step above 0, or a factor above 1."
        )
    size = abs(math.log(last / first, step) if is_factor else (last - first) / step) + 1e-9
    if size > MAX_POINTS:
        raise _too_many(int(size) + 1)
    sign = 1 if last >= first else -1
    numbers = (
        first * step ** (sign * n) if is_factor else first + sign * n * step
        for n in range(int(size) + 1)
    )
    return [round(number) if whole else float(f"{number:.12g}") for number in numbers]

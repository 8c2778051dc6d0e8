"""Checks on arguments that the command line's parser makes for itself."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from designer.model.errors import InputError


def as_list(value: object) -> list[Any]:
    """Return the values of a repeated option, which may be given as one value or as several."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    return [] if value is None else [value]


def check_counts(**counts: object) -> None:
    """Refuse an argument that is given, and is not a whole number from 1 up."""
    for name, value in counts.items():
        is_count = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1
        if value is not None and not is_count:
            raise InputError(f"{value!r} is not a count.", "Use a whole number from 1 up.", name)


def parse_pairs(settings: str | Iterable[str] | None) -> dict[str, str]:
    """Return the keys and values of `--set` options. The last of a repeated key wins."""
    values = {}
    for setting in as_list(settings):
        key, equals, value = str(setting).partition("=")
        if not equals:
            raise InputError(f'"{setting}" has no value.', f"Write {setting}=VALUE.", "--set")
        values[key.strip().replace("-", "_")] = value
    return values

"""Values that are kept by class, and spread over all rows only when they are read."""

from dataclasses import fields
from operator import attrgetter
from typing import Any, Generic, TypeVar

import numpy as np

_LONG = 10_000

ColumnT = TypeVar("ColumnT")


class Spread(Generic[ColumnT]):
    """An attribute with a value for each row: its owner's `values`, taken at its owner's `like`."""

    def __init__(self, values: str, like: str = "like") -> None:
        self._read = attrgetter(values, like)

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, table: object, owner: type) -> ColumnT:
        if table is None:
            return self  # type: ignore[return-value]
        values, like = self._read(table)
        column: ColumnT = values.take(like, axis=-1)
        vars(table)[self._name] = column
        return column


class Compact:
    """A dataclass that pickles its fields, and nothing that has been derived from them.

    Its long integer arrays must serve only as indices, since they are pickled as narrow as can be.
    """

    def __getstate__(self: Any) -> dict[str, Any]:
        return {own.name: _narrowed(getattr(self, own.name)) for own in fields(self)}


def _narrowed(value: object) -> object:
    if isinstance(value, np.ndarray) and value.dtype.kind == "i" and value.size > _LONG:
        return value.astype(np.min_scalar_type(-1 - int(value.max())), copy=False)
    return value

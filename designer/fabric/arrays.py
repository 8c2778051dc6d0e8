"""Array types and small array helpers."""

from designer.graph.arrays import (
    Bools,
    Floats,
    Ints,
    digest,
    distinct,
    greatest_by,
    numbered_by_first,
    rows_by_label,
)

__all__ = [
    "Bools",
    "Floats",
    "Ints",
    "digest",
    "distinct",
    "greatest_by",
    "numbered_by_first",
    "rows_by_label",
]

"""Ids, made on demand so that a large result stays an array."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import overload

from designer.graph.arrays import Ints


@dataclass(frozen=True, eq=False)
class Ids(Sequence[str]):
    """The ids of some rows of a table. It equals any sequence of the same strings."""

    name: Callable[[int], str]
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Ids": ...
    def __getitem__(self, index: int | slice) -> "str | Ids":
        if isinstance(index, slice):
            return Ids(self.name, self.rows[index])
        return self.name(int(self.rows[index]))

    def __iter__(self) -> Iterator[str]:
        return map(self.name, self.rows.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:8]))}{', ...' if len(self) > 8 else ''}]"

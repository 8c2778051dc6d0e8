"""Component ids, made on demand so that a large result stays an array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

from designer.fabric.arrays import Ints
from designer.model.shape import Shape


@dataclass(frozen=True, eq=False)
class Ids(Sequence[str]):
    """The ids of some components. It equals any sequence of the same strings."""

    shape: Shape
    slots: Ints

    def __len__(self) -> int:
        return len(self.slots)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Ids": ...
    def __getitem__(self, index: int | slice) -> "str | Ids":
        if isinstance(index, slice):
            return Ids(self.shape, self.slots[index])
        return self.shape.slot_name(int(self.slots[index]))

    def __iter__(self) -> Iterator[str]:
        return map(self.shape.slot_name, self.slots.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:8]))}{', ...' if len(self) > 8 else ''}]"

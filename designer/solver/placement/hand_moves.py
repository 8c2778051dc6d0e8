"""Follows the boxes and racks that were moved by hand, as their names change."""

from collections.abc import Iterator, Mapping

import numpy as np

from designer.fabric.netlist import NONE
from designer.graph.arrays import Ints
from designer.model.placement import Mount, Placement
from designer.solver.placement.ranges import name_item, select_items
from designer.solver.placement.stock import Stock

Loss = tuple[str, str, str]
"""Where, what and why, of a line of a placement that no longer applies."""


class HandMoves:
    """A placement's `mounts` and `floor_m`, under the names of the `new` design."""

    def __init__(self, placement: Placement, old: Stock, new: Stock, moved: Ints) -> None:
        self._old, self._new, self._moved = old, new, moved
        self.losses: list[Loss] = []
        self.mounts = dict(
            line for name, own in placement.mounts.items() for line in self._follow(name, own)
        )
        self.floor_m = {self._rack_name(name): at for name, at in placement.floor_m.items()}

    def racks_mounted_in(self, group_id: str) -> list[int]:
        racks = (_split(mount.rack) for mount in self.mounts.values() if mount.rack)
        return [number for own, number in racks if own == group_id]

    def keep_standing(self, counts: Mapping[str, int]) -> None:
        """Drop what names a rack that is gone, given how many each group has."""

        def is_gone(rack: str) -> bool:
            group_id, number = _split(rack)
            return number >= counts.get(group_id, 0) and not self._new.shape.select(rack)

        for name in [name for name, own in self.mounts.items() if own.rack and is_gone(own.rack)]:
            self._lose(f"mounts.{name}", "Its rack is gone.")
            del self.mounts[name]
        for name in list(filter(is_gone, self.floor_m)):
            self._lose(f"floor_m.{name}", "The rack is gone.")
            del self.floor_m[name]

    def _lose(self, key: str, reason: str) -> None:
        self.losses.append((f"placement.{key}", "a move by hand", reason))

    def _follow(self, name: str, mount: Mount) -> Iterator[tuple[str, Mount]]:
        before = select_items(self._old.shape, [name])
        items = self._moved[before]
        if mount.rack is not None:
            mount = mount.model_copy(update={"rack": self._rack_name(mount.rack)})
        if np.array_equal(select_items(self._new.shape, [name]), items):
            yield name, mount
            return
        heights = np.nan_to_num(self._old.units[before])
        units = mount.unit + np.cumsum(heights) - heights
        for item, unit in zip(items.tolist(), units.tolist(), strict=True):
            if item != NONE:
                yield name_item(self._new.shape, item), mount.model_copy(update={"unit": unit})
        if (items == NONE).any():
            self._lose(f"mounts.{name}", "The box is gone.")

    def _rack_name(self, name: str) -> str:
        """Return a rack's new name, which differs only for one that is a block instance."""
        items = self._moved[select_items(self._old.shape, [name])]
        remains = len(items) == 1 and items[0] != NONE
        return name_item(self._new.shape, int(items[0])) if remains else name


def _split(rack: str) -> tuple[str, int]:
    """Return the group and the number in a rack's name, such as `node-rack[3]`."""
    group_id, bracket, number = rack.removesuffix("]").rpartition("[")
    return (group_id, int(number)) if bracket and number.isdecimal() else (rack, 0)

"""Boxes sorted into classes, so that the parts of one box of each stand for all."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.fabric.netlist import NONE
from designer.fabric.physical.enclosures import Enclosures, block_uses
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Floats, Ints, runs_by_label
from designer.graph.hashing import Hashes, alike_rows, hash_rows
from designer.graph.spreading import Compact
from designer.model.cache import remember


@dataclass(frozen=True, eq=False)
class BoxSample(Compact):
    """The components of one box of each class. Each is the first of those that it stands for."""

    box: Ints
    rank: Ints
    """For every component of the design: its box, and how many come before it there."""
    box_like: Ints
    """For every box: its class. Classes are numbered in the order of their first boxes."""
    boxes: Ints
    """For each class: the box that stands for it."""
    components: Ints
    """Those of `boxes`, box by box."""
    owner: Ints
    """For each of `components`: the class of its box."""

    @cached_property
    def like(self) -> Ints:
        """For every component of the design: the row that stands for it."""
        return self.like_of(slice(None))

    def like_of(self, components: Ints | slice) -> Ints:
        """Return the rows that stand for some components."""
        rows: Ints = self._box_starts.take(self.box[components]) + self.rank[components]
        return rows

    @cached_property
    def _box_starts(self) -> Ints:
        return self.owner.searchsorted(np.arange(len(self.boxes))).take(self.box_like)

    @cached_property
    def class_sizes(self) -> Ints:
        """How many components each row stands for."""
        return np.bincount(self.box_like).take(self.owner)

    def totals(self, by_row: Floats) -> Floats:
        """Sum a value of the components for every box."""
        return np.bincount(self.owner, by_row, len(self.boxes)).astype(float).take(self.box_like)

    def find(self, components: Ints) -> tuple[Ints, Ints]:
        """Return which of some components are in the sample, and their rows in it."""
        is_sampled = np.zeros(len(self.box), bool)
        is_sampled[self.components] = True
        found = np.flatnonzero(is_sampled.take(components))
        return found, self.like_of(components[found])

    def has_boxes(self, boxes: Ints) -> Bools:
        marks: Bools = self.boxes.take(self.box_like.take(boxes)) == boxes
        return marks


class BoxContents:
    """What is in each box, and a sample of the boxes that differ in that."""

    def __init__(self, fabric: FabricTables, enclosures: Enclosures) -> None:
        self._box = enclosures.box
        order, self._starts = runs_by_label(enclosures.box)
        self._order, self._sizes = order.astype(np.int32), np.diff(self._starts)
        self._rank = np.empty(fabric.size, np.int32)
        first = np.repeat(self._starts[:-1].astype(np.int32), self._sizes)
        self._rank[order] = np.arange(fabric.size, dtype=np.int32) - first
        # Places go by slot, so that two boxes which lack different parts differ.
        first_slots = np.zeros(len(enclosures.is_frame), np.int64)
        for uses in block_uses(fabric, fabric.netlist.specs.scopes):
            first_slots[uses.instances] = uses.first_slots
        own, is_part = fabric.components, enclosures.component != NONE
        origin = np.where(is_part, own.slot[enclosures.component], first_slots[enclosures.instance])
        place = own.slot - origin.take(enclosures.box)
        place *= len(own.example)
        place += own.like
        held = np.zeros(enclosures.size, np.uint64)
        np.add.at(held, enclosures.box, hash_rows(place))
        self.sample = self._sample_by(held, enclosures.own, enclosures.outer)

    def split(self, sample: BoxSample, *by_box: NDArray[Any]) -> BoxSample:
        """Return a sample whose classes are also alike in some values of the boxes."""
        stands_for = sample.boxes.take(sample.box_like)
        varied = [own for own in by_box if (own.take(stands_for) != own).any()]
        return self._sample_by(sample.box_like, *varied) if varied else sample

    def hash_at(self, components: Ints, marks: Hashes) -> Hashes:
        """Return a hash for each box of the marks at each of its places. It uses up `marks`."""
        places = hash_rows(np.arange(self._sizes.max(initial=0))) | np.uint64(1)
        components = components.astype(np.intp)
        marks *= places.take(self._rank.take(components))
        hashes = np.zeros(len(self._sizes), np.uint64)
        np.add.at(hashes, self._box.take(components), marks)
        return hashes

    def _sample_by(self, *by_box: NDArray[Any]) -> BoxSample:
        box_like, firsts = alike_rows(*by_box)
        earliest = np.full(len(firsts), len(self._box), np.int32)
        np.minimum.at(earliest, box_like, self._order.take(self._starts[:-1]))
        boxes = self._box[earliest]
        sizes = self._sizes[boxes]
        owner = np.repeat(np.arange(len(boxes)), sizes)
        places = np.arange(len(owner)) + (self._starts[boxes] + sizes - np.cumsum(sizes))[owner]
        return BoxSample(self._box, self._rank, box_like, boxes, self._order[places], owner)


def find_contents(fabric: FabricTables, enclosures: Enclosures) -> BoxContents:
    """Sort the boxes by what is in them. Cost: linear in the components, when they change."""
    return remember("box contents", enclosures, lambda: BoxContents(fabric, enclosures))

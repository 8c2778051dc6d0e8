"""Boxes sorted into classes, so that the parts of one box of each stand for all."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.fabric.netlist import NONE
from designer.fabric.physical.enclosures import Enclosures, block_uses
from designer.fabric.tables import FabricTables
from designer.graph.arrays import Bools, Content, Floats, Ints, concatenate_ranges, runs_by_label
from designer.graph.hashing import Hashes, alike_rows, factors_for, hash_rows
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

        def look_up() -> tuple[Ints, Ints]:
            is_sampled = np.zeros(len(self.box), bool)
            is_sampled[self.components] = True
            found = np.flatnonzero(is_sampled.take(components))
            return found, self.like_of(components[found])

        return remember("sampled ends", Content(self, components), look_up, keep=2)

    def has_boxes(self, boxes: Ints) -> Bools:
        marks: Bools = self.boxes.take(self.box_like.take(boxes)) == boxes
        return marks


class BoxContents:
    """What is in each box, and a sample of the boxes that differ in that."""

    def __init__(self, fabric: FabricTables, enclosures: Enclosures) -> None:
        self._box = enclosures.box
        # The components of a box follow each other in one stretch, or in a few.
        self._starts = np.flatnonzero(np.diff(self._box, prepend=np.int32(NONE)) != 0)
        self._lengths = np.diff(self._starts, append=fabric.size)
        self._stretch_box = self._box[self._starts]
        order, bounds = runs_by_label(self._stretch_box)
        self._first = self._starts[order[bounds[:-1]]]
        before = np.cumsum(self._lengths[order]) - self._lengths[order]
        shift = self._starts.astype(np.int32)
        shift[order] -= before - np.repeat(before[bounds[:-1]], np.diff(bounds))
        self._rank = np.arange(fabric.size, dtype=np.int32) - np.repeat(shift, self._lengths)
        self._marks = factors_for(self._rank)
        # Places go by slot, so that two boxes which lack different parts differ.
        first_slots = np.zeros(len(enclosures.is_frame), np.int64)
        for uses in block_uses(fabric, fabric.netlist.specs.scopes):
            first_slots[uses.instances] = uses.first_slots
        own, is_part = fabric.components, enclosures.component != NONE
        origin = np.where(is_part, own.slot[enclosures.component], first_slots[enclosures.instance])
        place = own.slot - np.repeat(origin[self._stretch_box], self._lengths)
        place *= len(own.example)
        place += own.like
        held = self.hash_boxes(hash_rows(place))
        self.sample = self._sample_by(held, enclosures.own, enclosures.outer)

    def split(self, sample: BoxSample, *by_box: NDArray[Any]) -> BoxSample:
        """Return a sample whose classes are also alike in some values of the boxes."""
        stands_for = sample.boxes.take(sample.box_like)
        varied = [own for own in by_box if (own.take(stands_for) != own).any()]
        return self._sample_by(sample.box_like, *varied) if varied else sample

    def hash_boxes(self, marks: Hashes) -> Hashes:
        """Return a hash of each box's components' marks, in their order. It uses up `marks`."""
        marks *= self._marks
        hashes = np.zeros(len(self._first), np.uint64)
        np.add.at(hashes, self._stretch_box, np.add.reduceat(marks, self._starts))
        return hashes

    def _sample_by(self, *by_box: NDArray[Any]) -> BoxSample:
        box_like, firsts = alike_rows(*by_box)
        earliest = np.full(len(firsts), len(self._box))
        np.minimum.at(earliest, box_like, self._first)
        boxes, like = self._box[earliest], box_like.take(self._stretch_box)
        own = np.flatnonzero(boxes.take(like) == self._stretch_box)
        own = own[np.argsort(like[own], kind="stable")]
        lengths = self._lengths[own]
        components = concatenate_ranges(self._starts[own], lengths)
        owner = np.repeat(like[own], lengths)
        return BoxSample(self._box, self._rank, box_like, boxes, components, owner)


def find_contents(fabric: FabricTables, enclosures: Enclosures) -> BoxContents:
    """Sort the boxes by what is in them. Cost: linear in the components, when they change."""
    return remember(
        "box contents", (enclosures, fabric.components), lambda: BoxContents(fabric, enclosures)
    )

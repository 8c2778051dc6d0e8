"""Links sorted into classes, the inner ones apart, so that an edit of the network leaves those."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from designer.fabric.bundles import Bundles
from designer.graph.arrays import Bools, Ints, first_rows, joint_labels
from designer.graph.spreading import Compact


@dataclass(frozen=True, eq=False)
class SortedLinks:
    """Some links, each in a class. No class is empty."""

    a: Ints
    b: Ints
    like: Ints
    example: Ints
    """The first of each class."""
    sizes: Ints

    @classmethod
    def of(cls, links: "Bundles | SortedLinks", labels: Ints) -> "SortedLinks":
        """Sort links by labels, which are not negative and not much greater than their number."""
        sizes = np.bincount(like := labels.astype(np.intp, copy=False))
        if not sizes.all():
            like, sizes = (np.cumsum(sizes > 0) - 1).take(like), sizes[sizes > 0]
        return cls(links.a, links.b, like, first_rows(like, len(sizes)), sizes)

    def narrowed(self) -> "SortedLinks":
        """Return the same in less memory, for links that are kept long and seldom read."""
        return replace(
            self, like=self.like.astype(np.int16 if len(self.sizes) < 2**15 else np.int32)
        )


@dataclass(frozen=True, eq=False)
class LinkLabels(Compact):
    """Each link's class, in the form that a result keeps."""

    is_outer: Bools
    inner: Ints
    outer: Ints
    inner_classes: int

    @cached_property
    def like(self) -> Ints:
        like = np.empty(len(self.is_outer), np.intp)
        like[~self.is_outer] = self.inner
        like[self.is_outer] = np.add(self.outer, self.inner_classes, dtype=np.intp)
        return like


@dataclass(frozen=True, eq=False)
class Sorting:
    """Every link in a class. Those of `outer` are numbered after those of `inner`."""

    inner: SortedLinks
    """Scale-up and host links; none if they share cages, or if there are circuits."""
    outer: SortedLinks
    is_outer: Bools
    outer_rows: Ints
    holders: Ints
    """A row for each end of the outer links: see `Sockets.holder`."""

    @cached_property
    def holder_count(self) -> int:
        return int(self.holders.max(initial=0)) + 1

    @property
    def outer_classes(self) -> slice:
        return slice(len(self.inner.sizes), None)

    @cached_property
    def groups(self) -> list[tuple[SortedLinks, slice]]:
        """The inner and the outer links, if there are any, with their classes."""
        both = (self.inner, slice(0, len(self.inner.sizes))), (self.outer, self.outer_classes)
        return [(links, classes) for links, classes in both if len(links.a)]

    @cached_property
    def example(self) -> Ints:
        """The first link of each class."""
        inner, rows = self.inner.example, self.outer_rows
        before = (rows - np.arange(len(rows))).searchsorted(inner, "right")
        return np.concatenate([inner + before, rows[self.outer.example]])

    @cached_property
    def sizes(self) -> Ints:
        return np.concatenate([self.inner.sizes, self.outer.sizes])

    @cached_property
    def labels(self) -> LinkLabels:
        return LinkLabels(self.is_outer, self.inner.like, self.outer.like, len(self.inner.sizes))

    def like_of(self, links: Ints) -> Ints:
        """Return the classes of a few links, with no pass over all."""
        before, is_outer = self.outer_rows.searchsorted(links), self.is_outer[links]
        like = np.empty(len(links), np.intp)
        like[is_outer] = len(self.inner.sizes) + self.outer.like[before[is_outer]]
        like[~is_outer] = self.inner.like[(links - before)[~is_outer]]
        return like

    def split(self, rows: Ints, *labels: Ints) -> tuple["Sorting", Ints]:
        """Take some outer rows out of their classes, by labels. Also return each former class."""
        if not len(rows):
            return self, np.arange(len(self.sizes))
        outer = SortedLinks.of(self.outer, set_apart(self.outer.like, rows, *labels))
        inner = len(self.inner.sizes)
        former = np.concatenate([np.arange(inner), inner + self.outer.like[outer.example]])
        return replace(self, outer=outer), former


def set_apart(like: Ints, rows: Ints, *labels: Ints) -> Ints:
    """Return classes in which some rows have new ones, by their old ones and their labels."""
    if not len(rows):
        return like
    split = like.astype(np.intp)
    split[rows] = like.max() + 1 + joint_labels(like[rows], *labels)
    return split

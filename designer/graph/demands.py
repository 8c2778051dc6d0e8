"""What terminals send to each other, in forms that need no matrix of all their pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from designer.graph.arrays import Floats, Ints
from designer.graph.sparse import coo_array, csr_array

# A difference this much smaller than its terms is rounding.
_ROUNDING = 1e-12
# Up to here, a product is quicker than sorting a matrix by class.
_FEW_CLASSES = 16
# Up to here, a dense product is quicker than making a sparse one.
_DENSE_PRODUCTS = 1 << 18


class FlowDemand(Protocol):
    """Traffic between terminals. None of it goes from a terminal to itself."""

    def between(self, sources: Ints, targets: Ints) -> Floats:
        """Return what each source sends to its target."""

    def is_only_between(self, sources: Ints, targets: Ints) -> bool:
        """Whether it is plain that no other pairs send anything."""

    def by_class(self, classes: Ints, count: int) -> tuple[Floats, Floats]:
        """Return what each terminal (rows) sends to each class, and what it receives from each.

        Terminals of class `count` are left out of the columns.
        """


@dataclass(frozen=True, eq=False)
class MatrixDemand:
    """Terminals by terminals, with a diagonal of zeros."""

    matrix: Floats

    def between(self, sources: Ints, targets: Ints) -> Floats:
        return self.matrix[sources, targets]

    def is_only_between(self, sources: Ints, targets: Ints) -> bool:
        others = self.matrix != 0
        others[sources, targets] = False
        return not others.any()

    def by_class(self, classes: Ints, count: int) -> tuple[Floats, Floats]:
        if count <= _FEW_CLASSES:
            member = (classes[:, None] == np.arange(count)).astype(float)
            return self.matrix @ member, self.matrix.T @ member
        order = np.argsort(classes, kind="stable")
        starts = np.searchsorted(classes[order], np.arange(count + 1))
        members = order[: starts[-1]]
        sent, received = self.matrix[:, members], self.matrix[members]
        if len(members) > count:
            sent = np.add.reduceat(sent, starts[:-1], axis=1)
            received = np.add.reduceat(received, starts[:-1])
        return sent, received.T


class ListedDemand:
    """Flows from sources to targets. Those of one pair add up."""

    def __init__(self, size: int, sources: Ints, targets: Ints, amounts: Floats) -> None:
        kept = np.flatnonzero((sources != targets) & (amounts > 0))
        self.size = size
        self._sources, self._targets, self._amounts = sources[kept], targets[kept], amounts[kept]

    @cached_property
    def pairs(self) -> csr_array:
        """Terminals by terminals, with an entry for each pair that sends."""
        return csr_array((self._amounts, (self._sources, self._targets)), (self.size, self.size))

    def has_more_pairs_than(self, count: int) -> bool:
        return bool(self.pairs.nnz > count)

    @property
    def is_empty(self) -> bool:
        return not len(self._sources)

    @property
    def senders(self) -> int:
        return int(np.count_nonzero(np.bincount(self._sources)))

    @property
    def least_senders(self) -> int:
        return self.senders

    def between(self, sources: Ints, targets: Ints) -> Floats:
        return np.asarray(self.pairs[sources, targets], float)

    def is_only_between(self, sources: Ints, targets: Ints) -> bool:
        own = self._sources * self.size + self._targets
        return bool(np.isin(own, sources * self.size + targets).all())

    def by_class(self, classes: Ints, count: int) -> tuple[Floats, Floats]:
        def summed(near: Ints, far: Ints) -> Floats:
            cells = near * (count + 1) + classes[far]
            sums = np.bincount(cells, self._amounts, self.size * (count + 1))
            return np.asarray(sums, float).reshape(self.size, -1)[:, :count]

        return summed(self._sources, self._targets), summed(self._targets, self._sources)


class ProductDemand:
    """Sets in which each terminal sends to each other one the product of their weights.

    Both matrices are sets by terminals. The products of `spared` are taken off those of `weights`,
    whose sets it divides into parts.
    """

    def __init__(self, weights: csr_array, spared: "csr_array | None" = None) -> None:
        self.size: int = weights.shape[1]
        self._weights, self._spared = weights, spared

    @cached_property
    def pairs(self) -> csr_array:
        """Terminals by terminals, with an entry for each pair that sends."""
        whole = self._weights.T @ self._weights
        if self._spared is not None:
            left = whole - self._spared.T @ self._spared
            whole = left.multiply(left > _ROUNDING * whole)
        every = coo_array(whole)
        return ListedDemand(self.size, every.row, every.col, every.data).pairs

    def has_more_pairs_than(self, count: int) -> bool:
        return self.least_pairs > count or bool(self.pairs.nnz > count)

    @property
    def least_pairs(self) -> int:
        """No more than the entries of `pairs`, and quick to count."""
        return int(self._least_targets.sum())

    @property
    def least_senders(self) -> int:
        """No more than `senders`, and quick to count."""
        return int(np.count_nonzero(self._least_targets))

    @cached_property
    def _least_targets(self) -> Ints:
        sizes, widest = np.diff(self._weights.indptr), np.zeros(self.size, np.int64)
        np.maximum.at(widest, self._weights.indices, np.repeat(sizes, sizes).astype(np.int64))
        spared = 1 if self._spared is None else np.diff(self._spared.indptr).max()
        targets: Ints = np.maximum(widest - max(spared, 1), 0)
        return targets

    @property
    def is_empty(self) -> bool:
        if self._spared is None:
            return bool(np.diff(self._weights.indptr).max() < 2)
        return not (self.least_senders or self.senders)

    @cached_property
    def senders(self) -> int:
        return int(np.count_nonzero(self.by_class(np.zeros(self.size, np.int64), 1)[0]))

    def between(self, sources: Ints, targets: Ints) -> Floats:
        def products(weights: csr_array) -> Floats:
            rows = weights.T.tocsr()
            return np.asarray(rows[sources].multiply(rows[targets]).sum(axis=1), float)

        whole = products(self._weights) * (sources != targets)
        left = whole if self._spared is None else whole - products(self._spared)
        return np.where(left > _ROUNDING * whole, left, 0.0)

    def is_only_between(self, sources: Ints, targets: Ints) -> bool:
        return False

    def by_class(self, classes: Ints, count: int) -> tuple[Floats, Floats]:
        own = np.flatnonzero(classes < count)

        def products(weights: csr_array) -> tuple[Floats, Floats]:
            """Return the sums by class, and what of them each terminal sends to itself."""
            to_itself = np.bincount(weights.indices, weights.data**2, self.size).astype(float)
            return _products_by_class(weights, classes, count), to_itself[own]

        sums, to_itself = products(self._weights)
        least = _ROUNDING * sums
        if self._spared is not None:
            spared, spared_itself = products(self._spared)
            sums, to_itself = sums - spared, to_itself - spared_itself
        sums[own, classes[own]] -= to_itself
        sums[sums < least] = 0
        return sums, sums


def _products_by_class(weights: csr_array, classes: Ints, count: int) -> Floats:
    """Return, by terminal and class, the products of its weights with those of the class."""
    sets, size = weights.shape
    if max(sets, weights.nnz) * count > _DENSE_PRODUCTS:
        own = np.flatnonzero(classes < count)
        member = csr_array((np.ones(len(own)), (own, classes[own])), (size, count))
        return np.asarray((weights.T @ (weights @ member)).toarray())
    firsts = np.arange(sets).repeat(np.diff(weights.indptr)) * (count + 1)
    by_set = np.bincount(firsts + classes.take(weights.indices), weights.data, sets * (count + 1))
    return np.asarray(weights.T @ by_set.reshape(sets, -1)[:, :count])

"""Edge lists as the sparse matrices that scipy's graph routines take."""

import numpy as np

from designer.graph.arrays import Floats, Ints, distinct
from designer.graph.sparse import csr_array


def capacity_matrix(size: int, a: Ints, b: Ints, capacity: Floats) -> csr_array:
    """Return undirected edges as a symmetric matrix, in which parallel ones add up."""
    ends = np.concatenate([a, b, a], dtype=np.int32)
    entries = np.concatenate([capacity, capacity]), (ends[: 2 * len(a)], ends[len(a) :])
    return csr_array(entries, shape=(size, size))


def summed_matrix(shape: tuple[int, int], rows: Ints, columns: Ints, values: Floats) -> csr_array:
    """Return the matrix in which the values of one cell add up. It suits many for each cell."""
    cells, cell = distinct(rows * np.int64(shape[1]) + columns)
    starts = cells.searchsorted(np.arange(shape[0] + 1) * shape[1])
    return csr_array((np.bincount(cell, values).astype(float), cells % shape[1], starts), shape)

"""Each form of demand against its matrix."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from designer.graph import demands
from designer.graph.demands import ListedDemand, MatrixDemand, ProductDemand

SIZE = 9


def listed(pick):
    ends, amounts = pick.integers(SIZE - 1, size=(2, 30)), pick.random(30)
    matrix = np.zeros((SIZE, SIZE))
    np.add.at(matrix, tuple(ends), amounts)
    return ListedDemand(SIZE, *ends, amounts), matrix


def products(pick):
    weights = pick.random((3, SIZE)) * (pick.random((3, SIZE)) < 0.3)
    return ProductDemand(csr_array(weights)), weights.T @ weights


def products_between_nodes(pick):
    """Two sets of three nodes, each of which sends to the other two and not to itself."""
    nodes = pick.random((2, 3, SIZE)) * (pick.random((2, 3, SIZE)) < 0.2)
    matrix = sum(
        np.outer(own[i], own[i - step]) for own in nodes for i in range(3) for step in (1, 2)
    )
    return ProductDemand(csr_array(nodes.sum(axis=1)), csr_array(nodes.reshape(6, SIZE))), matrix


@pytest.mark.parametrize("form", [listed, products, products_between_nodes])
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("is_small", [True, False])
def test_a_demand_answers_as_its_matrix_does_and_keeps_its_zeros(form, seed, is_small, monkeypatch):
    if not is_small:
        monkeypatch.setattr(demands, "_FEW_CLASSES", 0)
        monkeypatch.setattr(demands, "_DENSE_PRODUCTS", 0)
    pick = np.random.default_rng(seed)
    demand, matrix = form(pick)
    np.fill_diagonal(matrix, 0)
    classes = pick.permutation(SIZE) % 5
    member = classes[:, None] == np.arange(4)
    expected = np.array([matrix @ member, matrix.T @ member])
    for own in (demand, MatrixDemand(matrix)):
        assert np.array(own.by_class(classes, 4)) == pytest.approx(expected, abs=0, rel=1e-9)
        every = np.divmod(np.arange(SIZE * SIZE), SIZE)
        assert own.between(*every) == pytest.approx(matrix.ravel(), abs=0, rel=1e-9)
        assert not own.is_only_between(*np.array(matrix.nonzero())[:, 1:])
    assert demand.pairs.nnz == np.count_nonzero(matrix)
    assert form is listed or demand.least_pairs <= demand.pairs.nnz
    counts = demand.pairs.nnz - 1, demand.pairs.nnz
    assert list(map(demand.has_more_pairs_than, counts)) == [True, False]
    assert demand.is_empty == (not matrix.any())
    assert demand.least_senders <= demand.senders == matrix.any(axis=1).sum()

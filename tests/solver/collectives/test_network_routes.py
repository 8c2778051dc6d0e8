"""The demands and the planes of the network, against listings and closed forms."""

from itertools import permutations, product
from types import SimpleNamespace

import numpy as np
import pytest

from designer.solver.collectives.routes.planes import plane_scales
from designer.solver.collectives.routes.rail_demand import rail_demand


@pytest.mark.parametrize("railed", [True, False])
def test_rail_demand_is_the_sum_over_pairs_of_nodes(railed):
    pick, ports = np.random.default_rng(0), np.arange(7 * 3).reshape(7, 3)
    plane, widths = np.array([0, 0, 1]), np.array([0.2, 0.3, 0.5])
    leaf = pick.integers(3, size=ports.shape) + 3 * plane
    group, weights = np.array([0, 0, 0, 0, 1, 1, 1]), pick.random(7)
    network = SimpleNamespace(leaves=6, leaf=leaf.ravel(), plane=np.tile(plane, 7))
    rail, expected = np.arange(3) if railed else plane, np.zeros((6, 6))
    for (one, other), out, back in product(permutations(range(7), 2), range(3), range(3)):
        ends = leaf[one, out], leaf[other, back]
        if group[one] == group[other] and rail[out] == rail[back] and ends[0] != ends[1]:
            share = widths[out] * widths[back] / widths[rail == rail[out]].sum()
            expected[ends] += weights[one] * weights[other] * share
    demand = rail_demand(network, ports, widths, group, weights, railed)
    assert demand.pairs.toarray() == pytest.approx(expected)


def test_planes_end_together_only_where_every_nic_is_on_each():
    """NICs 5 and 6 share planes 0 and 1. NIC 8 lacks plane 3, and plane 4 is idle."""
    nic, plane = np.array([(5, 0), (5, 1), (6, 0), (6, 1), (7, 2), (7, 3), (8, 2)]).T
    scales = plane_scales(np.array([1.0, 3.0, 1.0, 3.0, 0.0]), nic, plane, np.ones(7))
    assert scales == pytest.approx([1.5, 0.5, 1, 1, 1])

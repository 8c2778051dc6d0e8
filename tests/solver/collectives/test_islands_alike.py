import pytest

import designer
from designer.fabric.expand import expand
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranks import as_groups


def test_racks_with_switches_that_have_no_host_are_routed_once():
    fabric = expand(designer.load("cluster", node="gb200-nvl72", nodes=3))
    assert RoutingContext(fabric).place_in_islands(
        as_groups(fabric, None)
    ).islands.shape.tolist() == [0, 0, 0]
    once, each = (
        CollectivePlan(
            RoutingContext(fabric, merge_alike=merge), "all_reduce", as_groups(fabric, None)
        )
        for merge in (True, False)
    )
    assert once.project(2**30).time_us == pytest.approx(each.project(2**30).time_us)

import pytest

import designer
from tests.accuracy.physical import RISES_K, SYSTEMS
from tests.solver.physical.building import physics


@pytest.mark.parametrize("system", SYSTEMS, ids=lambda system: system.template)
def test_power_and_price_follow_from_the_parts(system):
    figures = system.figures()
    assert figures.power.wall_w == pytest.approx(1000 * system.max_kw, rel=0.10)
    assert figures.cost.capex_usd == pytest.approx(1000 * system.price_k_usd, rel=0.15)


@pytest.mark.parametrize(("name", "key", "stated_K"), RISES_K)
def test_air_and_coolant_warm_as_the_vendor_states(name, key, stated_K):
    assert getattr(physics(designer.load(name)).thermal, key) == pytest.approx(stated_K, rel=0.10)

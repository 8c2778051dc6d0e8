import pytest

import designer
from designer.drawing.overlays import OVERLAYS
from designer.metrics.metric import METRICS
from designer.model.design import Budgets
from designer.model.storage import design_from_data
from designer.model.workload import WorkloadBudgets
from designer.solver.analyses import ANALYSES
from designer.studies.search import find_boundary
from tests.designs import data_of, pair, servers


def priced(usd, estimated, **keys):
    chip = pair()["parts"]["chip"] | {
        "price_usd": usd,
        "estimates": ["price_usd"] if estimated else [],
    }
    return designer.solve(design_from_data(pair(parts={"chip": chip}, **keys)))


def test_what_a_metric_names_exists():
    for metric in METRICS.values():
        assert metric.analysis in ANALYSES
        assert metric.overlay in (None, *OVERLAYS)
        assert set(metric.contests) <= set(metric.bases)
        if metric.budget:
            assert metric.budget.key in Budgets.model_fields
            assert metric.budget.key.startswith("min" if metric.higher_is_better else "max")


def test_each_workload_budget_says_what_it_limits():
    for key in WorkloadBudgets.model_fields:
        limits = WorkloadBudgets.limits_of(key)
        assert key == f"{'min' if limits.is_minimum else 'max'}_{limits.metric}"


@pytest.mark.parametrize("data", [data_of(), pair(), servers()], ids=["empty", "pair", "servers"])
def test_every_value_lies_in_its_range(data):
    for own in designer.solve(design_from_data(data)).metrics.values():
        assert own.value is None or own.low <= own.value <= own.high, own


def test_only_the_estimated_part_of_a_price_is_in_doubt():
    solution = priced(1_234_567, estimated=True)
    capital = solution.metrics["capex_usd"]
    assert capital.high - capital.value == pytest.approx(0.3 * solution.cost.estimated_usd)


def test_a_quoted_price_keeps_its_digits_and_an_estimate_does_not():
    metric = METRICS["capex_usd"]
    quoted, guessed = (metric.measure(priced(34_432_321, guess)) for guess in (False, True))
    assert str(metric.cell(quoted)) == f"${quoted.value:,.0f}"
    assert str(metric.cell(guessed)) == "≈\xa0$69 million"


@pytest.mark.parametrize("short_usd", [1, 100_000])
def test_a_narrow_miss_shows_the_digits_that_miss(short_usd):
    capital_usd = priced(34_632_321, estimated=True).cost.capex_usd
    budgets = {"max_cost_usd": capital_usd - short_usd}
    [finding] = [f for f in priced(34_632_321, True, budgets=budgets).findings if f.fails]
    assert f"is ≈\xa0${capital_usd:,.0f}, and the budget" in finding.message


@pytest.mark.parametrize("last_good", [0, 1, 37, 99])
def test_the_boundary_is_found(last_good):
    def middle(low, high):
        return (low + high) // 2 if high - low > 1 else None

    assert find_boundary(0, 100, middle, lambda n: n <= last_good) == (last_good, last_good + 1)

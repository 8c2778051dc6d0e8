"""The fitter, against least squares solved on paper."""

import numpy as np
import pytest

from designer.model.tuning import SHARE, Constant
from designer.studies.calibration.fitting import Fitter
from designer.studies.calibration.workload_fit import WorkloadRun, left_out_errors


def fit(constant, measured, weight=1e6, **runs):
    """Fit one constant to direct measurements of itself."""
    fitter = Fitter({"x": constant}, range(len(measured)), **runs)
    shifts = fitter.fit(lambda c: np.log(c["x"] / np.array(measured)), lambda e: weight * e**2)
    return lambda generation="": fitter.value(shifts, "x", generation)


def test_a_prior_counts_as_a_measurement_of_its_spread():
    # In logarithms to base 2, the mean of the prior's 0 and of 2 and 4.
    value = fit(Constant(7, "A rate.", prior=1, spread=0.5), [4, 16], weight=1 / 0.5**2)
    assert value() == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize(("start", "measured", "wanted"), [(0.5, 3, 1), (1, 0.2, 0.2)])
def test_a_constant_stays_within_its_limits_and_can_leave_one(start, measured, wanted):
    assert fit(Constant(start, "A share.", SHARE), [measured])() == pytest.approx(wanted, rel=1e-3)


def test_an_unseen_generation_gets_what_the_others_share():
    constant = Constant(1, "A delay.", spread=100, section="parts", generation_spread=1)
    value = fit(constant, [2, 8], generations={"parts": ["old", "new"]})
    assert [value(name) for name in ("old", "new", "next")] == pytest.approx([2, 8, 4], rel=1e-2)


def test_a_slow_site_is_fitted_and_thrown_away():
    constant = Constant(1, "A delay.", spread=0.01, section="parts", site_spread=10)
    value = fit(constant, [1, 5], generations={"parts": ["new", "new"]}, sites=["good", "slow"])
    assert value("new") == pytest.approx(1, rel=1e-2)


def test_a_publisher_that_is_left_out_is_judged_by_the_others_constants():
    runs = [
        WorkloadRun("run", publisher, "dense", measured, lambda c: c["step_s"] * c["fixed"])
        for publisher, measured in (("a", 2.0), ("b", 2.2))
    ]
    errors = left_out_errors(runs, {"step_s": Constant(1, "A step.", spread=100)}, {"fixed": 2})
    assert errors == pytest.approx([2.2 / 2 - 1, 2 / 2.2 - 1], abs=1e-3)

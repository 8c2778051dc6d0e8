"""Fails if the collective model gets worse on the published runs.

`fabric-designer calibrate --published FOLDER` prints the same tables.
"""

import pytest

from designer.studies.calibration.accuracy import Trial
from designer.studies.calibration.published import read_runs

# Each publisher left out, then with the shipped constants: today's errors, rounded up.
LIMITS = {
    "one node, from 256 MiB": (0.038, 0.033),
    "one node, all sizes": (0.073, 0.059),
    "across nodes, from 256 MiB": (0.100, 0.093),
    "across nodes, all sizes": (0.147, 0.115),
}
# Five points from one publisher, all of 8 GiB or more, which NCCL's plain rates meet to 1.5%.
BEHIND_NCCL = {"dgx-b300"}


@pytest.fixture(scope="module")
def runs(shared):
    return read_runs(shared / "measurements")


@pytest.fixture(scope="module")
def accuracy(runs):
    return Trial(runs).accuracy()


def test_no_scored_run_across_nodes_is_said_to_be_beyond_the_measured_ones(runs):
    coverages = [run.plan.coverage for run in runs]
    assert {own.departures for own in coverages if own.kind == "network"} == {()}


def test_the_error_has_not_grown(accuracy):
    assert [score.name for score in accuracy.overall] == list(LIMITS)
    for score in accuracy.overall:
        left_out, shipped = LIMITS[score.name]
        assert score.left_out <= left_out, score
        assert score.shipped <= shipped, score


def test_every_system_beats_both_baselines(accuracy):
    assert len(accuracy.by_system) >= 13
    for score in accuracy.by_system:
        assert score.left_out < score.textbook_ring, score
        assert score.left_out < (0.02 if score.name in BEHIND_NCCL else score.nccl_formulas), score

"""Makes the built-in files of constants from a trial of the published runs."""

import json
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from designer.bundled import resource_root
from designer.graph.arrays import Bools
from designer.solver.collectives.constants import CALIBRATION_FILE, TUNING_FILE, load_resource
from designer.solver.collectives.kinds import COLLECTIVES
from designer.solver.collectives.ranges import BAND_STARTS_BYTES
from designer.studies.calibration.accuracy import Trial
from designer.studies.calibration.constants_files import rounded, write_resource

_RANGE_QUANTILES = (0.1, 0.9)


def write_constants(trials: Sequence[Trial], resources: Path) -> None:
    """Write both files under `resources`, with the constants fitted to all of each trial's runs."""
    tuning = deepcopy(load_resource(*TUNING_FILE))
    calibration = deepcopy(load_resource(*CALIBRATION_FILE))
    for trial in trials:
        _put_fit(trial, tuning, calibration)
    for path, content in ((TUNING_FILE, tuning), (CALIBRATION_FILE, calibration)):
        write_resource(
            resource_root().joinpath(*path), resources, json.dumps(content, indent=2) + "\n"
        )


def _put_fit(trial: Trial, tuning: dict[str, Any], calibration: dict[str, Any]) -> None:
    fitter, shifts = trial.points.fitter, trial.fit()

    def fitted(name: str, generation: str = "") -> float:
        return rounded(fitter.value(shifts, name, generation))

    for name, constant in fitter.constants.items():
        if constant.section is None:
            calibration["fitted"][name] = fitted(name)
            continue
        for entry in tuning[constant.section].values():
            if generation := entry["tuning"].get("generation"):
                entry["tuning"][constant.key] = fitted(name, generation)
    kinds = np.array([run.plan.coverage.kind for run in trial.runs])[trial.run]
    for kind in np.unique(kinds):
        calibration["ranges"][str(kind)] = _range(trial, kinds == kind)


def _range(trial: Trial, chosen: Bools) -> dict[str, Any]:
    """Return measured over projected times at two quantiles, each publisher weighing the same."""
    ends, errors = [], []
    for band in range(len(BAND_STARTS_BYTES)):
        own = chosen & (trial.band == band)
        own = own if own.any() else chosen
        weights = 1 / np.bincount(trial.publisher[own])[trial.publisher[own]]
        ratios = (trial.measured_us / trial.left_out_us)[own]
        ends.append(np.quantile(ratios, _RANGE_QUANTILES, weights=weights, method="inverted_cdf"))
        errors.append(round(trial.error(trial.left_out_us, own), 3))
    low, high = np.array(ends).round(3).T
    plans = [trial.runs[run].plan for run in np.unique(trial.run[chosen])]
    tunings = [own for plan in plans for entries in plan.tunings for own in entries]
    return {
        "low": np.minimum(low, 1).tolist(),
        "high": np.maximum(high, 1).tolist(),
        "mean_error": errors,
        "most_ranks": max(plan.ranks for plan in plans),
        "largest_bytes": int(trial.sizes_bytes[chosen].max()),
        "collectives": [name for name in COLLECTIVES if any(p.collective == name for p in plans)],
        "generations": sorted({own.generation or "" for own in tunings}),
    }

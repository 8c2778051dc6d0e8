"""Lays logs over a design's projections and fits constants to them, as the workers do it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from designer.formats.nccl_tests import Sweep, read_log
from designer.gui.work.collective_jobs import Curves
from designer.gui.work.process import fabric_of
from designer.model.design import Design
from designer.model.progress import report_progress
from designer.solver.collectives.kinds import bus_factor
from designer.studies.calibration.overlays import Overlay, overlay
from designer.studies.calibration.own_fit import DesignFit, fit_design


@dataclass(frozen=True)
class Logs:
    paths: Sequence[Path]
    collective: str | None
    """For logs that do not name theirs."""
    algorithm: str | None
    """The one that the runs forced."""

    def sweeps(self) -> list[Sweep]:
        return [sweep for path in self.paths for sweep in read_log(path, self.collective)]


def compare(design: Design, logs: Logs) -> list[tuple[Overlay, Curves]]:
    found = []
    sweeps = logs.sweeps()
    for number, sweep in enumerate(sweeps):
        report_progress("comparing", number / len(sweeps))
        run = overlay(fabric_of(design), sweep, logs.algorithm)
        lines = (run.sizes_bytes, run.projected_us, run.bound_us, run.low_us, run.high_us)
        sizes, time_us, bound_us, low_us, high_us = np.array(lines, float)
        measured_us, factor = np.array(run.measured_us), bus_factor(run.collective, run.ranks)
        found.append((run, Curves(sizes, time_us, bound_us, low_us, high_us, measured_us, factor)))
    return found


def fit(design: Design, logs: Logs) -> DesignFit:
    found = fit_design(design, logs.sweeps(), logs.algorithm)
    found.require_sound()
    return found

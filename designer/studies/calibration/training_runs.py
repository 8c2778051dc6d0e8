"""Scores and fits the training model on a folder's published step times.

Each run's traffic is routed once; the fits then only repeat closed forms.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from designer.model.errors import InputError
from designer.model.storage import json_text
from designer.model.workload import Training, Workload
from designer.solver.workloads.choices import Choices
from designer.solver.workloads.constants import Reach, calibration, calibration_path, constants_of
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.regimes import Regime
from designer.solver.workloads.training_choices import plan_training
from designer.solver.workloads.training_plan import TrainingPlan
from designer.solver.workloads.training_regimes import family_of, regime_of
from designer.solver.workloads.training_step import routed_work, step_time_s
from designer.studies.calibration.constants_files import rounded, write_resource
from designer.studies.calibration.job_tables import read_jobs
from designer.studies.calibration.workload_fit import (
    WorkloadRun,
    fit_by_architecture,
    left_out_errors,
)

_NEEDED_COLUMNS = ("run_id", "publisher", "system", "gpus", "step_time_s")
# The tables have no column for the software's date, so their README and notes give these.
_BEFORE_FLASH_ATTENTION = ("arxiv-2205.05198", "arxiv-2104.04473")
_OLDER_EXPERT_SOFTWARE = ("dgxc-benchmarking", "deepseek")
OLDER = "experts, older software"


@dataclass(frozen=True, kw_only=True)
class TrainingRun(WorkloadRun):
    """A published step time, with the plan that it is modelled by."""

    plan: TrainingPlan


@dataclass(frozen=True)
class TrainingScore:
    """The mean error of the step time over some runs."""

    name: str
    publishers: int
    runs: int
    left_out: float
    shipped: float
    not_fitting: int
    """Runs that are said not to fit in memory, though they ran."""


def read_training_runs(folder: Path) -> list[TrainingRun]:
    """Return the runs of every `training*.csv`, whose columns are a workload's keys."""
    return read_jobs(sorted(folder.glob("training*.csv")), "training", _NEEDED_COLUMNS, _run)


def _run(_: Path, job: Workload, machine: Machine) -> TrainingRun:
    assert isinstance(job, Training)
    publisher, measured_s = job.publisher or "", job.step_time_s
    if not measured_s:
        raise InputError("step_time_s is empty or 0.", "Give the measured time.")
    if job.flash_attention is None:
        job = job.model_copy(update={"flash_attention": publisher not in _BEFORE_FLASH_ATTENTION})
    plan = plan_training(machine, job, Choices(job))
    is_older = plan.model.experts and publisher in _OLDER_EXPERT_SOFTWARE
    return TrainingRun(
        name=job.run_id or "",
        publisher=publisher,
        family=OLDER if is_older else family_of(plan),
        measured=measured_s,
        predict=partial(step_time_s, routed_work(machine, plan)),
        architecture=plan.device.architecture,
        plan=plan,
    )


class TrainingTrial:
    """The runs, and their errors with the shipped constants and with each publisher left out."""

    def __init__(self, runs: Sequence[TrainingRun]) -> None:
        self.runs = runs
        usual = Training(kind="training")
        self.shipped = np.array([run.error(constants_of(usual, run.architecture)) for run in runs])

    @cached_property
    def left_out(self) -> list[float]:
        return left_out_errors(self.runs, calibration().training, {})

    def scores(self) -> tuple[TrainingScore, ...]:
        """Return the errors by family, by regime, and by publisher."""
        groups = (
            *self._groups(lambda run: run.family),
            *self._regimes(),
            *self._groups(lambda run: f"{run.publisher}: {run.family}"),
        )
        return tuple(
            TrainingScore(
                name=name,
                publishers=len({self.runs[n].publisher for n in own}),
                runs=len(own),
                left_out=float(np.abs(self.left_out)[own].mean()),
                shipped=float(np.abs(self.shipped[own]).mean()),
                not_fitting=sum(not self.runs[n].plan.fits() for n in own),
            )
            for name, own in groups
        )

    def _groups(self, name_of: Callable[[TrainingRun], str]) -> Iterator[tuple[str, list[int]]]:
        groups = defaultdict(list)
        for index, run in enumerate(self.runs):
            groups[name_of(run)].append(index)
        yield from sorted(groups.items())

    def _regimes(self) -> Iterator[tuple[str, list[int]]]:
        """An answer is for today's software, so the older runs are in no regime."""
        groups = self._groups(lambda run: "" if run.family == OLDER else regime_of(run.plan))
        return (group for group in groups if group[0])

    def write_constants(self, resources: Path) -> None:
        """Write the constants fitted to all the runs, and what an answer quotes of their errors."""
        data, free = json.loads(calibration_path().read_bytes()), calibration().training
        fits = fit_by_architecture(self.runs, free, {})
        for name, value in fits.pop("").items():
            data["training"][name]["value"] = rounded(value)
        data["architectures"] = {
            key: {name: rounded(own[name]) for name in free if free[name].generation_spread}
            for key, own in sorted(fits.items())
        }
        data["regimes"] = {
            name: Regime.of(
                [self.left_out[n] for n in own], [self.runs[n].publisher for n in own]
            ).model_dump()
            for name, own in self._regimes()
        }
        for family, own in self._groups(lambda run: family_of(run.plan)):
            data["reach"][family] = _reach([self.runs[n].plan for n in own]).model_dump(mode="json")
        write_resource(calibration_path(), resources, json_text(data))


def _reach(plans: Sequence[TrainingPlan]) -> Reach:
    return Reach(
        gpus=max(plan.gpus for plan in plans),
        seq_len=max(plan.seq_len for plan in plans),
        tflops=tuple(sorted({plan.device.wide_flops / 1e12 for plan in plans})),
    )

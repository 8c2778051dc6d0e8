"""Fits a design's constants to its owner's logs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.formats.nccl_tests import Sweep
from designer.model.design import Design
from designer.model.edits import Edit, Put, apply_edit
from designer.model.errors import InputError
from designer.model.parts import LinkType, Part
from designer.model.results import NOT_IN_JSON
from designer.model.tuning import LinkTuning, PartTuning
from designer.solver.collectives.constants import GPU_CONSTANTS, NETWORK_CONSTANTS
from designer.solver.collectives.survey import Survey
from designer.studies.calibration.fitting import Fitter, Prior, limited
from designer.studies.calibration.overlays import judged_sizes, plan_of
from designer.studies.calibration.published import Run

# Looser than for the catalog: these are the very machine's own times.
_STIFFNESS = 1e-3
_SPREAD, _EFFICIENCY_SPREAD = 1.0, 0.4
_LEAST_CHANGE = 0.005
_NETWORK = "network_"


@dataclass(frozen=True)
class Change:
    """One constant of one part or link type."""

    entry: str
    constant: str
    before: float
    after: float


@dataclass(frozen=True)
class DesignFit:
    """Fitted constants. The errors are on the fitted points, so they flatter."""

    changes: tuple[Change, ...]
    points: int
    error_before: float
    error_after: float
    edit: Edit = field(metadata=NOT_IN_JSON)
    """Stores the constants in the design."""


def fit_design(design: Design, sweeps: Sequence[Sweep], algorithm: str | None = None) -> DesignFit:
    """Fit the constants of the GPUs and network links that the sweeps used."""
    fabric = expand(design)
    runs = _runs(fabric, sweeps, algorithm)
    # The widest run has the network's constants, if any has.
    start = max(runs, key=lambda run: len(run.plan.tunings[1])).plan.constants
    names = (*GPU_CONSTANTS, *(_NETWORK + key for key in NETWORK_CONSTANTS))
    priors = {
        name: Prior(start[name], _EFFICIENCY_SPREAD if name.endswith("efficiency") else _SPREAD)
        for name in names
        if start[name] > 0
    }
    fitter = Fitter(runs, priors, _STIFFNESS)
    shifts = fitter.fit(np.ones(len(fitter.measured_us)))
    factors = {name: fitter.value(shifts, name) / start[name] for name in priors}
    changes: list[Change] = []
    steps = []
    for section, entry_id, tuning in _entries_used(fabric, runs):
        if moved := _moved(tuning, factors):
            changes += [Change(entry_id, key, getattr(tuning, key), moved[key]) for key in moved]
            steps.append(_stored(design, section, entry_id, moved))
    edit = Edit("Store fitted constants", tuple(steps))
    after = _runs(expand(apply_edit(design, edit)), sweeps, algorithm)
    return DesignFit(tuple(changes), len(fitter.measured_us), _error(runs), _error(after), edit)


def _runs(fabric: Fabric, sweeps: Sequence[Sweep], algorithm: str | None) -> list[Run]:
    runs = []
    for sweep in sweeps:
        if (judged := judged_sizes(sweep)).any() and not sweep.wrong_results:
            sizes, times = np.array([sweep.sizes_bytes, sweep.times_us], float)[:, judged]
            runs.append(Run(plan_of(fabric, sweep, algorithm), sizes, times))
    if not runs:
        fix = "Give a run that passed its check, with one process for each GPU or large sizes."
        raise InputError("no time in these logs can be fitted.", fix)
    return runs


def _error(runs: Sequence[Run]) -> float:
    ratios = [run.plan.times_us(run.sizes_bytes) / run.measured_us for run in runs]
    return float(np.abs(np.concatenate(ratios) - 1).mean())


def _entries_used(
    fabric: Fabric, runs: Sequence[Run]
) -> Iterator[tuple[str, str, PartTuning | LinkTuning]]:
    survey = Survey(fabric)
    used = [survey.entries_in_use(run.plan.groups, run.plan.ways[0][0].loads) for run in runs]
    for part in sorted({part for parts, _ in used for part in parts}):
        yield "parts", fabric.part_ids[part], survey.gpu_tunings[part]
    for link_type in sorted({link_type for _, types in used for link_type in types}):
        yield "link_types", fabric.link_type_ids[link_type], survey.link_tunings[link_type]


def _moved(tuning: PartTuning | LinkTuning, factors: Mapping[str, float]) -> dict[str, float]:
    is_part = isinstance(tuning, PartTuning)
    moved = {}
    for key in GPU_CONSTANTS if is_part else NETWORK_CONSTANTS:
        name = key if is_part else _NETWORK + key
        if abs(factors.get(name, 1) - 1) >= _LEAST_CHANGE:
            moved[key] = float(f"{limited(name, getattr(tuning, key) * factors[name]):.4g}")
    return moved


def _stored(design: Design, section: str, entry_id: str, moved: dict[str, float]) -> Put:
    """Put the constants in the design's own entry, which is made `like` the shared one if new."""
    model = Part if section == "parts" else LinkType
    entry = getattr(design, section).get(entry_id) or model(like=entry_id)
    data = entry.model_dump(mode="json", exclude_none=True)
    data["tuning"] = data.get("tuning", {}) | moved
    return Put((section, entry_id), model.model_validate(data))

"""Fits a design's constants to its owner's logs."""

from collections.abc import Iterator, Sequence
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
from designer.model.tuning import Constant, LinkTuning, PartTuning, TunedSection
from designer.solver.collectives.constants import shared_constants
from designer.solver.collectives.ranges import band_of
from designer.studies.calibration.collective_fit import CollectiveFit
from designer.studies.calibration.overlays import judged_sizes, plan_of, span_text
from designer.studies.calibration.published import Run

# Looser than for the catalog: these are the very machine's own times.
_STIFFNESS = 1e-3
_SPREAD, _SHARE_SPREAD = 1.0, 0.4
_MIN_CHANGE = 0.005

# Judgements of what tuning cannot explain. Slowdowns are over the slow end of the range; launch
# and software delays differ far more between sound machines than rates do.
MAX_TRANSFER_SLOWDOWN = 2
MAX_LATENCY_SLOWDOWN = 10
MIN_EFFICIENCY = 0.3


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
    """Stores the constants in the design; empty if they are refused."""
    refusals: tuple[str, ...]
    """Why the constants describe a fault or another machine, and must not be stored."""

    def require_sound(self) -> None:
        if self.refusals:
            cause = f"the fit is not stored. {' '.join(self.refusals)}"
            fix = "Mend the machine or draw it as it is, or leave that run out."
            raise InputError(cause, fix)


def fit_design(design: Design, sweeps: Sequence[Sweep], algorithm: str | None = None) -> DesignFit:
    """Fit the constants of the GPUs and network links that the sweeps used."""
    fabric = expand(design)
    sweeps = _fittable(sweeps)
    runs = [_run(fabric, sweep, algorithm) for sweep in sweeps]
    # The widest run has the network's constants, if any has.
    start = max(runs, key=lambda run: len(run.plan.tunings[1])).plan.constants
    hardware = {name: own for name, own in shared_constants().items() if own.section}
    free = {
        name: Constant(
            start[name], own.meaning, own.limits, spread=_SHARE_SPREAD if own.is_share else _SPREAD
        )
        for name, own in hardware.items()
        if start[name] > 0
    }
    points = CollectiveFit(runs, free)
    values = points.fitter.values(points.fit(np.ones(len(points.run)), _STIFFNESS))
    changes: list[Change] = []
    absurd: list[str] = []
    steps = []
    for section, entry_id, tuning in _entries_used(fabric, runs):
        moved = {}
        for name, value in values.items():
            own, factor = hardware[name], value / start[name]
            if own.section != section or abs(factor - 1) < _MIN_CHANGE:
                continue
            before = getattr(tuning, own.key)
            after = moved[own.key] = float(f"{np.clip(before * factor, *own.limits):.4g}")
            changes.append(Change(entry_id, own.key, before, after))
            if own.is_share and after < min(before, MIN_EFFICIENCY):
                absurd.append(
                    f"{entry_id} would have {own.key} {after:g}, which no sound link has."
                )
        if moved:
            steps.append(_store(design, section, entry_id, moved))
    edit = Edit("Store fitted constants", tuple(steps))
    fitted = expand(apply_edit(design, edit))
    errors = _error(runs), _error([_run(fitted, sweep, algorithm) for sweep in sweeps])
    faults = [
        f"{s.source}, {text}" for s, r in zip(sweeps, runs, strict=True) for text in _faults(r)
    ]
    refusals = tuple(faults or absurd)
    kept = Edit(edit.label) if refusals else edit
    return DesignFit(tuple(changes), len(points.run), *errors, kept, refusals)


def _fittable(sweeps: Sequence[Sweep]) -> list[Sweep]:
    fittable = [sweep for sweep in sweeps if judged_sizes(sweep).any() and not sweep.wrong_results]
    if not fittable:
        fix = "Give a run that passed its check, with one process for each GPU or large sizes."
        raise InputError("no time in these logs can be fitted.", fix)
    return fittable


def _run(fabric: Fabric, sweep: Sweep, algorithm: str | None) -> Run:
    sizes, times = np.array([sweep.sizes_bytes, sweep.times_us], float)[:, judged_sizes(sweep)]
    return Run(plan_of(fabric, sweep, algorithm), sizes, times)


def _faults(run: Run) -> Iterator[str]:
    """Yield each band of sizes that no sound machine of this design would give."""
    plan, band = run.plan, band_of(run.sizes_bytes)
    for number in np.unique(band):
        sizes, measured = run.sizes_bytes[band == number], run.measured_us[band == number]
        is_latency = number == 0 or plan.project(int(sizes.max())).limit == "latency"
        limit = MAX_LATENCY_SLOWDOWN if is_latency else MAX_TRANSFER_SLOWDOWN
        if np.median(measured / plan.bounds_us(sizes)) < 1:
            yield f"{span_text(sizes)}: quicker than the design's links allow at any efficiency."
        elif np.median(measured / plan.range_us(sizes)[1]) > limit:
            ratio = np.median(measured / plan.times_us(sizes))
            yield f"{span_text(sizes)}: {ratio:.1f} times the projection is a fault, not tuning."


def _error(runs: Sequence[Run]) -> float:
    ratios = [run.plan.times_us(run.sizes_bytes) / run.measured_us for run in runs]
    return float(np.abs(np.concatenate(ratios) - 1).mean())


def _entries_used(
    fabric: Fabric, runs: Sequence[Run]
) -> Iterator[tuple[TunedSection, str, PartTuning | LinkTuning]]:
    context = runs[0].plan.context
    used = [
        context.entries_in_use(run.plan.groups, run.plan.candidates[0].schedule.sampled)
        for run in runs
    ]
    for part in sorted({part for parts, _ in used for part in parts}):
        yield "parts", fabric.part_ids[part], context.gpu_tunings[part]
    for link_type in sorted({link_type for _, types in used for link_type in types}):
        yield "link_types", fabric.link_type_ids[link_type], context.link_tunings[link_type]


def _store(design: Design, section: str, entry_id: str, moved: dict[str, float]) -> Put:
    """Put the constants in the design's own entry, which is made `like` the shared one if new."""
    model = Part if section == "parts" else LinkType
    entry = getattr(design, section).get(entry_id) or model(like=entry_id)
    data = entry.model_dump(mode="json", exclude_none=True)
    data["tuning"] = data.get("tuning", {}) | moved
    return Put((section, entry_id), model.model_validate(data))

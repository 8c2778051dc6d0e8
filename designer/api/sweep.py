"""`sweep`: many variants of a design."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from designer.api.files import DesignSource, FilePath, as_design, save
from designer.api.result import Result
from designer.formats.workload_file import find_workload_data, workload_from_data
from designer.model.cache import caching
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.files import check_outputs, write_atomically
from designer.model.inputs import guarding_inputs, note_input
from designer.model.units import counted, parse_size_bytes
from designer.present.document import Block
from designer.present.sweep import sweep_blocks
from designer.solver.collectives.kinds import COLLECTIVES
from designer.studies.regeneration import Regeneration
from designer.studies.sweep.axes import Axes, grid, read_axes
from designer.studies.sweep.outcome import Outcome
from designer.studies.sweep.points import Study
from designer.studies.sweep.questions import Question, answer
from designer.studies.sweep.runner import MAX_WORKERS
from designer.studies.sweep.variants import apply_variant, check_key


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult(Result, Outcome):
    """The points of a sweep, and what they show. `design_at(n)` makes the design of one."""

    def to_dict(self) -> dict[str, Any]:
        return Outcome.to_dict(self)

    def _records(self) -> Iterable[object]:
        return self.records()

    def _summary(self) -> str:
        return self.conclusions[0]

    def _blocks(self) -> Iterable[Block]:
        return sweep_blocks(self)

    def _notes(self) -> Iterable[str]:
        if self.resumed:
            yield f"Resumed: {counted(self.resumed, 'point')} had been solved by an unfinished run."


@guarding_inputs()
@caching()
def sweep(
    design: DesignSource,
    vary: Axes = (),
    *,
    set: Axes = (),
    workload: FilePath | None = None,
    collective: str = "all_reduce",
    size: str | int = "1GiB",
    limit: bool = False,
    propose: bool = False,
    upgrades: bool = False,
    output: FilePath | None = None,
    designs: FilePath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: object,
) -> SweepResult:
    """Solve variants of a design, and compare their cost and power with their time.

    `vary` is `"nodes=4..64:x2"`, a list of such texts, or `{"nodes": [4, 8]}`. Other keywords
    change the design first; so does `set`, which also takes keys that are no Python names.
    After an interrupt, the same call goes on from where it stopped.
    """
    question = _choose_question({"limit": limit, "propose": propose, "upgrades": upgrades})
    csv, folder = (None if name is None else Path(name) for name in (output, designs))
    _check_options(collective, csv, workers)
    base, name = _add_workload(as_design(design), None if workload is None else str(workload))
    if isinstance(design, str | PathLike):
        note_input(Path(design), "source")
    check_outputs(csv, folder)
    changed = _apply(base, [set, settings])
    study = Study(changed.design, name, collective, parse_size_bytes(str(size)))
    keep = partial(_write, csv=csv, folder=folder)
    outcome = answer(question, study, read_axes(vary), workers, scheduler, keep)
    outcome = replace(outcome, conclusions=[*outcome.conclusions, *map(str, changed.dropped)])
    return SweepResult(**{own.name: getattr(outcome, own.name) for own in fields(outcome)})


def _choose_question(flags: Mapping[Question, bool]) -> Question:
    asked = [question for question, wanted in flags.items() if wanted]
    if len(asked) > 1:
        cause = f"--{asked[0]} and --{asked[1]} are different questions."
        raise InputError(cause, "Ask one at a time.")
    return asked[0] if asked else "sweep"


def _check_options(collective: str, csv: Path | None, workers: int | None) -> None:
    if collective not in COLLECTIVES:
        fix = suggest(collective, COLLECTIVES)
        raise InputError(f'"{collective}" is no collective.', fix, "--collective")
    if csv is not None and (csv.suffix.lower() != ".csv" or not csv.parent.is_dir()):
        fix = "Name a .csv file in a folder that exists."
        raise InputError("the points are written as CSV.", fix, file=str(csv))
    if workers is not None and workers not in range(1, MAX_WORKERS + 1):
        fix = f"Give 1 to {MAX_WORKERS:,}."
        raise InputError(f"{workers} is no number of processes.", fix, "--workers")


def _add_workload(design: Design, workload: str | None) -> tuple[Design, str | None]:
    if workload is None or workload in design.workloads:
        return design, workload
    try:
        job = workload_from_data(find_workload_data(design, workload))
    except InputError as error:
        raise error.in_file(workload) from None
    name = Path(workload).stem
    return design.model_copy(update={"workloads": design.workloads | {name: job}}), name


def _apply(design: Design, settings: Sequence[Axes]) -> Regeneration:
    axes = [axis for given in settings for axis in read_axes(given)]
    for axis in axes:
        check_key(design, axis.key)
        if len(axis.values) > 1:
            raise InputError("--set takes one value.", "Use --vary for several.", axis.key)
    return apply_variant(design, grid(axes)[0])


def _write(outcome: Outcome, csv: Path | None, folder: Path | None) -> None:
    files = outcome.front_files(folder) if folder else {}
    check_outputs(csv, designs=files)
    if csv is not None:
        write_atomically(csv, outcome.csv())
    if folder is not None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"the folder cannot be made: {error.strerror}."
            raise InputError(cause, "Name another.", file=str(folder)) from None
    for path, index in files.items():
        save(outcome.design_at(index), path)

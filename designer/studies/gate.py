"""Checks one design file: its rules and budgets, a baseline, and the machine as built."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.files import read_json_text
from designer.model.finding import Finding
from designer.model.locations import LineIndex, line_of_place
from designer.rules.baseline import WORSE_THAN_BASELINE
from designer.rules.budgets import Verdict, judge_budgets
from designer.rules.checking import finding_of, in_order
from designer.rules.registry import Issue
from designer.session import Session
from designer.solver.solution import Solution
from designer.studies.figure_diff import FigureChange, compare
from designer.topologies.registry import load_design

DEFAULT_TOLERANCE_PERCENT = 1.0


@dataclass(frozen=True)
class Gate:
    """What a design is checked against, besides its own rules and budgets."""

    baseline: Solution | None = None
    tolerance_percent: float = DEFAULT_TOLERANCE_PERCENT
    built: Sequence[Path] = ()
    warnings_as_errors: bool = False


@dataclass(frozen=True)
class Checked:
    """The outcome for one file. One that could not be read has only `error`."""

    file: str
    solution: Solution | None = None
    findings: tuple[Finding, ...] = ()
    lines: tuple[int, ...] = ()
    """The line in the file of each finding, or of the error."""
    budgets: tuple[Verdict, ...] = ()
    changes: tuple[FigureChange, ...] = ()
    error: InputError | None = None

    @property
    def passed(self) -> bool:
        return self.error is None and not any(finding.fails for finding in self.findings)

    @property
    def located(self) -> Iterator[tuple[Finding, int]]:
        return zip(self.findings, self.lines, strict=False)


def check_file(file: str, gate: Gate) -> Checked:
    """Check a design file or a template. Bad input is returned, so that other files still run."""
    try:
        design = load_design(file)
        solution = Session().solve(design)
        as_built = _as_built(design, gate.built)
    except InputError as error:
        line = line_of_place(_text_of(file), error.place) if error.file in ("", file) else 1
        return Checked(file, lines=(line,), error=error.in_file(file))
    changes = tuple(compare(gate.baseline, solution)) if gate.baseline else ()
    findings = [
        *solution.findings,
        *_regressions(design, changes, gate.tolerance_percent),
        *as_built,
    ]
    if gate.warnings_as_errors:
        findings = [
            replace(f, severity="error") if f.severity == "warning" else f for f in findings
        ]
    ordered, lines = in_order(findings), LineIndex(_text_of(file) or "{}")
    budgets = tuple(judge_budgets(design.budgets, solution))
    return Checked(
        file, solution, ordered, tuple(lines.of(f.path) for f in ordered), budgets, changes
    )


def _as_built(design: Design, sources: Sequence[Path]) -> tuple[Finding, ...]:
    if not sources:
        return ()
    # Its readers are slow to import, and most checks have no dumps.
    from designer.studies.as_built import compare_as_built

    return compare_as_built(design, sources)


def _regressions(
    design: Design, changes: Sequence[FigureChange], tolerance: float
) -> Iterator[Finding]:
    for change in changes:
        if change.is_worse_beyond(tolerance):
            old, new = change.figure.write(change.old), change.figure.write(change.new)
            message = (
                f"{change.title} went from {old} in the baseline to {new} ({change.change_text}), "
                f"beyond the tolerance of {tolerance:g}%."
            )
            fix = "Undo the change that `diff` shows, waive this figure, or take a new baseline."
            yield finding_of(design, WORSE_THAN_BASELINE, Issue((change.key,), message, fix))


def _text_of(file: str) -> str:
    """Return a file's text for finding lines in it; a template or an unreadable file has none."""
    try:
        return read_json_text(Path(file)) if Path(file).is_file() else ""
    except InputError:
        return ""
